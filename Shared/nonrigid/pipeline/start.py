"""The automatic start: try many rigid poses, polish the most promising, and keep the best."""

from __future__ import annotations

import itertools
from collections import deque

import numpy as np

from ..images.image import Image
from ..images.interpolation import Interpolator
from ..measures.catalogue import pose_measure
from ..transforms.affine import Affine
from .lbfgs import StepLimits, descend
from .linear_model import LinearModel, rotation_matrix
from .objective import Objective
from .pair import LEAST_SAMPLES, Pair
from .sampling import random_samples

_SAMPLES = 2500
_FINALISTS = 4
_LOYALTY = 1.08  # a pose far from the given one must score this much better to replace it
_TURN_DOUBT = 0.4  # a head upside down matches nearly as well, so a half turn must score this much more
_TILT = np.radians(32)


def find_starts(pair: Pair, scanner: Affine | None, rng: np.random.Generator) -> list[Affine]:
    """The best pose; then the given one as a reserve, if that is another pose and a near rival.

    The identity is the given start, and `scanner` the alignment before that was applied.
    """
    search = _Search(pair, rng)
    trusted = [Affine.identity(pair.fixed.grid.ndim), *([scanner] if scanner else [])]
    guesses = sorted(_guesses(pair), key=search.score, reverse=True)[:_FINALISTS]
    poses = [search.polish(pose) for pose in trusted + guesses]
    scores = [search.score(pose) * (_LOYALTY if k == 0 else 1) for k, pose in enumerate(poses)]
    if not max(scores) > 0:
        raise pair.no_overlap()
    best, corners = poses[int(np.argmax(scores))], pair.schedule.domain.corners
    apart = np.abs(best.map_points(corners) - corners).max() > pair.schedule.scale / 10
    return [best, trusted[0]] if apart and search.score(trusted[0]) > max(scores) / 2 else [best]


class _Search:
    """Scores poses on blurred images by one joint histogram, which no rotation affects."""

    def __init__(self, pair: Pair, rng: np.random.Generator) -> None:
        self._pair, schedule = pair, pair.schedule
        fixed, moving = pair.fixed.at(schedule.search_blur), pair.moving.at(schedule.search_blur)
        self._measure = pose_measure()
        channels, moving_channels = map(Interpolator, self._measure.represent(fixed, moving))
        self._moving, self._grid = moving_channels, moving.grid
        share = np.clip(np.prod(moving.grid.extent) / np.prod(schedule.domain.extent), 0.25, 1)
        self._block = random_samples(
            channels,
            fixed.grid,
            schedule.domain,
            round(_SAMPLES / share),
            lambda b: b.subset(pair.fixed.covers(b.points)),
            rng,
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
        chance = 40.0  # about what unrelated samples score in a histogram of this size
        half_turns = (pose.ndim - np.trace(pose.matrix)) / 4
        doubt = 1 + _TURN_DOUBT * float(np.clip(half_turns, 0, 1))
        return max(-compare(warped)[0] - chance, 1e-6 * count) / count**0.5 / doubt

    def polish(self, pose: Affine) -> Affine:
        scale = self._pair.schedule.scale
        for _ in range(2):  # the overlap changes as the pose does
            block = self._block.subset(self._pair.moving.covers(pose.map_points(self._block.points)))
            if len(block.points) < 10 * LEAST_SAMPLES:
                break
            model = LinearModel(pose, block.points.mean(axis=0), scale / 3, rigid=True)
            objective = Objective(model, self._measure, self._moving, self._grid, [block])
            limits = StepLimits(8, model.length, scale / 16, scale / 500)
            steps = descend(objective, model.start, objective.preconditioner, limits)
            pose = model.affine(deque(steps, maxlen=1)[0][0])
        return pose


def _guesses(pair: Pair) -> list[Affine]:
    """Each rotation with each likely pair of corresponding points."""
    fixed, moving = pair.fixed.at(pair.schedule.search_blur), pair.moving.at(pair.schedule.search_blur)
    if pair.guides:
        anchors = [(pair.guides.fixed.mean(axis=0), pair.guides.moving.mean(axis=0))]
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
        steps.append((direction, room if room > 0.25 * extent and room > 0.18 * width else 0))
    most = (7, 2, 1)[max(0, sum(room > 0 for _, room in steps) - 1)]
    lines = [
        np.outer(np.linspace(-room, room, 2 * min(most, int(np.ceil(14 * room / width))) + 1), d)
        for d, room in steps
    ]
    shifts = np.sum(list(itertools.product(*lines)), axis=1)
    return list(shifts[shifts.any(axis=1)])


def _rotations(ndim: int) -> list[np.ndarray]:
    """In 2D the whole circle; in 3D no turn, and one about each of an icosahedron's twelve corners."""
    if ndim == 2:
        return [rotation_matrix(np.array([angle])) for angle in np.radians(range(0, 360, 20))]
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b * golden], k) for a in (-1, 1) for b in (-1, 1) for k in range(3)]
    return [np.eye(3), *(rotation_matrix(_TILT * c / np.linalg.norm(c)) for c in corners)]
