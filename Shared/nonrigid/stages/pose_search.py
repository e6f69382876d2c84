"""The automatic start: try many rigid poses, polish the most promising, and keep the best."""

import itertools
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ..images.image import Image
from ..images.interpolation import Interpolator
from ..measures.measure import Measure
from ..optimise.lbfgs import StepLimits, descend
from ..optimise.linear_model import LinearModel, rotation_matrix
from ..optimise.objective import Objective
from ..optimise.sampling import LEAST_SAMPLES, Sampling
from ..optimise.similarity import Similarity
from ..pairs.pair import Pair
from ..transforms.affine import Affine
from ..tuning import tuned
from .stage import Decision, Estimate, Monitor, Stage


@dataclass(frozen=True)
class PoseSearch(Stage):
    """Sets the best pose; and the given one as a reserve, if that is a near rival."""

    measure: Measure

    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate:
        monitor.report("Finding a start", estimate)
        search, given = _Search(pair, self.measure, estimate.rng()), estimate.affine
        guesses = sorted(_guesses(pair, search.sigma), key=search.score, reverse=True)[: tuned().finalists]
        scanner = [pair.problem.scanner] if pair.problem.scanner else []
        best = {
            name: max(map(search.polish, starts), key=search.score)
            for name, starts in (("given", [given]), ("scanner's", scanner), ("searched", guesses))
            if starts
        }
        scores = {name: search.score(pose) for name, pose in best.items()}
        scores["given"] *= tuned().loyalty
        winner = max(scores, key=scores.__getitem__)
        if not scores[winner] > 0:
            raise pair.no_overlap()
        reserve = given if search.score(given) > scores[winner] * tuned().reserve_score else None
        decision = Decision("Pose", winner, tuple(scores), {f"score of {k}": v for k, v in scores.items()})
        return replace(estimate, affine=best[winner], reserve=reserve).deciding(decision)


def mirrored_pose(pair: Pair, measure: Measure, pose: Affine) -> Affine | None:
    """The best pose of the other hand, if it is a rival, as it is for a body that is nearly symmetric."""
    search = _Search(pair, measure, np.random.default_rng(0))
    centre = _centroid(pair.fixed.at(search.sigma))
    flips = (np.eye(pose.ndim) - 2 * np.outer(axis, axis) for axis in pair.domain.direction.T)
    best = max((Affine.taking(centre, centre, flip).then(pose) for flip in flips), key=search.score)
    return search.polish(best) if search.score(best) > tuned().mirror_rival[0] * search.score(pose) else None


class _Search:
    """Scores poses on smoothed images by one joint histogram, which no rotation affects."""

    def __init__(self, pair: Pair, measure: Measure, rng: np.random.Generator) -> None:
        self.sigma = max(pair.scale / tuned().search_resolution, pair.sigma)
        fixed, moving = pair.fixed.at(self.sigma), pair.moving.at(self.sigma)
        channels, moving_channels = measure.represent(fixed, moving)
        self._pair, self._measure = pair, measure
        self._moving, self._grid = Interpolator(moving_channels), moving.grid
        share = np.clip(np.prod(moving.grid.extent) / np.prod(pair.domain.extent), 0.25, 1)
        (self._block,) = Sampling(round(tuned().search_samples / share), redrawn=True).draw(
            channels, fixed, pair.domain, measure, lambda b: b.subset(pair.fixed.covers(b.points)), rng
        )
        if len(self._block.points) < LEAST_SAMPLES:
            raise pair.no_overlap()

    def score(self, pose: Affine) -> float:
        """Shared information beyond chance, discounted where the overlap is small or the turn large."""
        mapped = pose.map_points(self._block.points)
        inside = self._pair.moving.covers(mapped)
        count = int(inside.sum())
        if count < LEAST_SAMPLES:
            return 0.0
        warped, _ = self._moving(self._grid.to_index(mapped[inside]).T.astype(np.float32))
        compare = self._measure.compare(self._block.values[:, inside], self._block.regions[inside])
        half_turns = (pose.ndim - np.trace(pose.matrix)) / 4
        doubt = 1 + tuned().turn_doubt * float(np.clip(half_turns, 0, 1))
        return max(-compare(warped)[0] - tuned().chance_information, 1e-6 * count) / count**0.5 / doubt

    def polish(self, pose: Affine) -> Affine:
        scale, (count, longest, shortest) = self._pair.scale, tuned().polishing
        for _ in range(2):  # the overlap changes as the pose does
            block = self._block.subset(self._pair.moving.covers(pose.map_points(self._block.points)))
            if len(block.points) < 10 * LEAST_SAMPLES:
                break
            model = LinearModel(pose, block.points.mean(axis=0), scale / 3, rigid=True)
            objective = Objective(
                model, [Similarity(model, self._measure, self._moving, self._grid, [block].copy)]
            )
            limits = StepLimits(count, model.length, scale / longest, scale / shortest)
            steps = descend(objective, model.start, objective.preconditioner, limits)
            pose = model.affine(deque(steps, maxlen=1)[0][0])
        return pose


def _guesses(pair: Pair, sigma: float) -> list[Affine]:
    """Each rotation with each likely pair of corresponding points."""
    fixed, moving = pair.fixed.at(sigma), pair.moving.at(sigma)
    if guides := pair.problem.landmarks:
        anchors = [(guides.points.mean(axis=0), guides.targets.mean(axis=0))]
    else:
        source, target = _centroid(fixed), _centroid(moving)
        anchors = [(source, target), (fixed.grid.centre, moving.grid.centre)]
        anchors += [(source + shift, target) for shift in _slides(fixed, moving)]
        anchors += [(source, target + shift) for shift in _slides(moving, fixed)]
        if pair.fixed.masks and pair.moving.masks:
            anchors.append((pair.fixed.masks[0].grid.centre, pair.moving.masks[0].grid.centre))
    return [Affine.taking(a, b, matrix) for matrix in _rotations(fixed.grid.ndim) for a, b in anchors]


def _centroid(image: Image) -> np.ndarray:
    """The centre of whatever differs from the image's border."""
    border = np.concatenate(
        [
            image.array.take([0, -1], k).ravel()
            for k, n in enumerate(image.grid.shape)
            if n == max(image.grid.shape)
        ]
    )
    weights = np.abs(image.array - np.median(border))
    weights = np.minimum(weights, weights.mean()) + 1e-12
    return image.grid.to_world(np.array([np.average(i, weights=weights) for i in np.indices(weights.shape)]))


def _slides(small: Image, large: Image) -> list[np.ndarray]:
    """Shifts that slide a slab, or a smaller field of view, through the larger image."""
    steps, width = [], float(np.median(large.grid.extent))
    for direction, extent in zip(small.grid.direction.T, small.grid.extent):
        room = (min(np.ptp(large.grid.corners @ direction), large.grid.extent.max()) - extent) / 2
        steps.append((direction, room if room > max(np.multiply(tuned().least_room, (extent, width))) else 0))
    most = (7, 2, 1)[max(0, sum(room > 0 for _, room in steps) - 1)]
    lines = [
        np.outer(np.linspace(-room, room, 2 * min(most, int(np.ceil(tuned().slides * room / width))) + 1), d)
        for d, room in steps
    ]
    shifts = np.sum(list(itertools.product(*lines)), axis=1)
    return list(shifts[shifts.any(axis=1)])


def _rotations(ndim: int) -> list[np.ndarray]:
    """In 2D the whole circle; in 3D no turn, and one about each of an icosahedron's twelve corners."""
    angle = tuned().search_angle[ndim]
    if ndim == 2:
        return [rotation_matrix(np.array([turn])) for turn in np.radians(range(0, 360, angle))]
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b * golden], k) for a in (-1, 1) for b in (-1, 1) for k in range(3)]
    return [np.eye(3), *(rotation_matrix(np.radians(angle) * c / np.linalg.norm(c)) for c in corners)]
