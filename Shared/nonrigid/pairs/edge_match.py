"""How well a transform lines up the edges of two images. No stage optimises it, so it can judge all."""

import weakref
from functools import cached_property

import numpy as np

from ..images.edges import cosines, gradients, prominence
from ..images.pyramid import Pyramid
from ..parallel import parallel_map
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..tuning import tuned
from .pair import Pair
from .problem import Problem

_LEAST_PROBES, _ENOUGH_PROBES = 20, 1000


def match_sigma(problem: Problem) -> float:
    return max(tuned().match_sigma[problem.ndim] * problem.scale, 0.7 * problem.voxel)


class Probes:
    """Random `points` that both images show, and where the transform takes them."""

    def __init__(self, pair: Pair, transform: Transform) -> None:
        # The pair remembers its probes, and a cycle would keep its images in memory after the run.
        self._pair: Pair = weakref.proxy(pair)
        self._transform, self.sigma = transform, match_sigma(pair.problem)
        points, edges = pair.remembered("probes", self._fixed_side)
        mapped = transform.map_points(points)
        shared = pair.moving.covers(mapped)
        self.points, self.mapped, self._fixed = (
            each.swapaxes(-1, -2).compress(shared, -1).swapaxes(-1, -2) for each in (points, mapped, edges)
        )
        self._seen = float(shared.sum() / max(1, len(points)))

    @classmethod
    def of(cls, pair: Pair, transform: Transform) -> "Probes":
        """Several choices rest on the same figures, which are measured once."""
        return pair.remembered(transform.steps, lambda: cls(pair, transform))

    @cached_property
    def jacobians(self) -> np.ndarray:
        """Smoothed edges turn with the transform's mean slope across them, not with its finest ripples."""
        steps = 2 * self.sigma * np.eye(self._transform.ndim)
        columns = [self._transform.map_points(self.points + step) - self.mapped for step in steps]
        return np.stack([column.T for column in columns]).T / (2 * self.sigma)

    @cached_property
    def overlap(self) -> float:
        """The share of the smaller image that the other covers."""
        pair, rng = self._pair, np.random.default_rng(0)
        ours, theirs = (
            image.covers(box.random_points(4000, rng)).mean() * np.prod(box.extent)
            for image, box in ((pair.fixed, pair.domain), (pair.moving, pair.moving.grid))
        )
        growth = np.abs(np.linalg.det(self.jacobians[:2000])).mean() if len(self.points) else 0
        return float(min(1, self._seen * max(1, growth * ours / (theirs + 1e-30))))

    @property
    def match(self) -> float:
        """From 0, for what a displaced image reaches by chance, to 1."""
        return float(self.matches.mean())

    @cached_property
    def matches(self) -> np.ndarray:
        """The same for each kind of edge, the finest first."""
        if len(self.points) < _LEAST_PROBES:
            return np.zeros(len(self._fixed))
        astray = np.random.default_rng(0).normal(size=self.points.shape)
        astray *= 8 * self.sigma / np.linalg.norm(astray, axis=1, keepdims=True)
        found, chance = (np.average(v, 1, w) for v, w in self._agreements([0 * astray, astray]))
        trust = min(1, len(self.points) / _ENOUGH_PROBES)  # a sliver can match by luck
        return trust * (found - chance) / np.maximum(1 - chance, 1e-6)

    @cached_property
    def deformation(self) -> float:
        """How far the fixed image's edges move beyond any affine map, on average, as a share of the scale."""
        return self._beyond_affine(self.points, self.mapped)

    @property
    def whole_deformation(self) -> float:
        """The same, with that of a deformable start."""
        problem = self._pair.problem
        if not problem.starts_deformed:
            return self.deformation
        points = problem.restored_points(self.points)
        return self._beyond_affine(points, problem.restored(self._transform).map_points(points))

    def regions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each of some regions: its centre, its share of the edges, and how much better it matches than
        random edges would, and than it would itself if moved a little in any direction."""
        ndim, cuts = self._transform.ndim, tuned().verdict_cuts[self._transform.ndim]
        borders = np.quantile(self.points, np.arange(1, cuts) / cuts, axis=0)
        cells = np.ravel_multi_index(tuple((self.points[:, None] > borders).sum(axis=1).T), (cuts,) * ndim)
        numbers = np.unique(cells, return_inverse=True)[1]
        offsets = 2 * self.sigma * np.vstack([np.zeros(ndim), np.eye(ndim), -np.eye(ndim)])
        (values, weights), *others = self._agreements(list(offsets))
        here, *moved = (
            np.bincount(numbers, (v * w).sum(axis=0)) / np.bincount(numbers, w.sum(axis=0) + 1e-30)
            for v, w in ((values, weights), *others)
        )
        shares = np.bincount(numbers, weights.sum(axis=0) + 1e-30)
        centres = np.column_stack([np.bincount(numbers, x * weights.sum(axis=0)) for x in self.points.T])
        return centres / shares[:, None], shares / shares.sum(), here - 1 / ndim, here - np.max(moved, axis=0)

    def _beyond_affine(self, points: np.ndarray, mapped: np.ndarray) -> float:
        if len(points) < _LEAST_PROBES:
            return 0.0
        weights = prominence(self._fixed[-1]) ** 2
        misses = Affine.fitted(points, mapped, weights).map_points(points) - mapped
        return float(np.average(np.linalg.norm(misses, axis=1), weights=weights) / self._pair.scale)

    def _agreements(self, offsets: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each offset, kind of edge and probe: the squared cosine between the images, and its weight."""
        jacobians = self.jacobians

        def agreement(offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, weights = cosines(
                self._fixed, self._edges(self._pair.moving, self.mapped + offset, jacobians)
            )
            return values**2, weights

        self._pair.moving.at(4 * self.sigma)  # here, so that the threads do not each make the levels
        return parallel_map(agreement, offsets)

    def _fixed_side(self) -> tuple[np.ndarray, np.ndarray]:
        pair = self._pair
        share = np.clip(np.prod(pair.moving.grid.extent) / np.prod(pair.domain.extent), 0.2, 1)
        points = pair.fixed.random_points(
            round(tuned().match_probes / share), pair.domain, np.random.default_rng(0)
        )
        return points, self._edges(pair.fixed, points)

    def _edges(self, image: Pyramid, points: np.ndarray, jacobians: np.ndarray | None = None) -> np.ndarray:
        """Gradients in two bands, which shading does not reach, and plain ones: (3, n, ndim)."""
        fine, middle, coarse = (gradients(image.at(k * self.sigma), points, jacobians) for k in (1, 2, 4))
        return np.stack([(fine - middle).T, (middle - coarse).T, middle.T]).swapaxes(1, 2)


def clearest(pair: Pair, transform: Transform) -> int:
    """The number of the channel whose edges match best."""
    return int(np.argmax([Probes.of(c, transform).match for c in pair.channels])) if pair.further else 0
