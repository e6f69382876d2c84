"""Where an array's voxels lie in the world."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..parallel import spans
from ..separable import affinely


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice whose voxel `index` lies at `origin + axes @ index`.

    Indices are in *array* order, so column k of `axes` is the world step along array axis k. ITK and
    Slicer list the same columns last to first. The axes may be sheared.
    """

    shape: tuple[int, ...]
    axes: np.ndarray
    origin: np.ndarray

    @classmethod
    def centred(cls, shape: Sequence[int], axes: np.ndarray, centre: np.ndarray) -> Grid:
        return cls(tuple(int(n) for n in shape), axes, centre - axes @ (np.array(shape) - 1) / 2)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @cached_property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.axes, axis=0)

    @cached_property
    def inverse_axes(self) -> np.ndarray:
        return np.linalg.inv(self.axes)

    @property
    def direction(self) -> np.ndarray:
        return self.axes / self.spacing

    @property
    def extent(self) -> np.ndarray:
        return self.spacing * self.shape

    @property
    def centre(self) -> np.ndarray:
        return self.origin + self.axes @ (np.array(self.shape) - 1) / 2

    @property
    def corners(self) -> np.ndarray:
        """The outer corners of the outermost voxels, (2**ndim, ndim)."""
        return self.to_world(np.array(list(itertools.product(*[(-0.5, n - 0.5) for n in self.shape]))))

    @property
    def is_sheared(self) -> bool:
        return not np.allclose(self.direction.T @ self.direction, np.eye(self.ndim), rtol=0, atol=1e-5)

    @property
    def orthonormal_direction(self) -> np.ndarray:
        """The shear-free direction nearest to this grid's."""
        left, _, right = np.linalg.svd(self.direction)
        return left @ right

    def to_world(self, indices: np.ndarray) -> np.ndarray:
        """World points of continuous indices, both (..., ndim)."""
        return affinely(np.asarray(indices, float), self.axes, self.origin)

    def to_index(self, points: np.ndarray) -> np.ndarray:
        """Continuous indices of world points, both (..., ndim)."""
        return affinely(points, self.inverse_axes, -self.inverse_axes @ self.origin)

    def lines_of(self, other: Grid, lines: Sequence[np.ndarray] | None = None) -> list[np.ndarray]:
        """Positions along each axis of a parallel grid, by default its voxels, as indices of this one."""
        lines = lines or [np.arange(n) for n in other.shape]
        start, steps = self.to_index(other.origin), other.spacing / self.spacing
        return [first + step * line for first, step, line in zip(start, steps, lines)]

    def contains(self, indices: np.ndarray) -> np.ndarray:
        """Whether continuous indices (..., ndim) fall within a voxel."""
        within = [(indices[..., k] >= -0.5) & (indices[..., k] < n - 0.5) for k, n in enumerate(self.shape)]
        return np.logical_and.reduce(within)

    def points(self) -> np.ndarray:
        """Every voxel's world position, (*shape, ndim). Each component is contiguous in memory."""
        lines = np.indices(self.shape, sparse=True)
        planes = np.empty((self.ndim, *self.shape))
        for plane, start, steps in zip(planes, self.origin, self.axes):
            across = sum(step * line for step, line in zip(steps[1:], lines[1:]))
            np.add(start + steps[0] * lines[0], across, out=plane)
        return np.moveaxis(planes, 0, -1)

    def random_points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniform random points between the outermost voxel centres, (count, ndim)."""
        return self.to_world(rng.random((count, self.ndim)) * (np.array(self.shape) - 1))

    def crop(self, region: Sequence[slice]) -> Grid:
        """The grid of `array[region]`."""
        whole = [slice(None)] * self.ndim
        kept = [range(n)[part] for n, part in zip(self.shape, [*region, *whole])]
        axes = self.axes * [r.step for r in kept]
        return Grid(tuple(map(len, kept)), axes, self.origin + self.axes @ [r.start for r in kept])

    def covering(self, points: np.ndarray, margin: int | Sequence[int] = 0) -> Grid:
        """This lattice, cut or continued to the voxels that the points' box reaches, and `margin` more."""
        low, high = self._reach(points)
        low, high = low - margin, high + margin
        return Grid(tuple(map(int, high - low)), self.axes, self.to_world(low))

    def region(self, points: np.ndarray) -> tuple[slice, ...]:
        """This grid's own voxels that the points' box reaches."""
        low, high = np.clip(self._reach(points), 0, self.shape).tolist()
        return tuple(map(slice, low, high))

    def _reach(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        edges = self.to_index(points) + 0.5
        return np.floor(edges.min(axis=0) + 1e-3).astype(int), np.ceil(edges.max(axis=0) - 1e-3).astype(int)

    def slabs(self, voxels: int = 131_072) -> list[slice]:
        """Slices of the first axis, each holding about this many voxels."""
        return spans(self.shape[0], voxels * self.shape[0] // self.size)

    def spacing_for(self, count: float) -> float:
        """The side of the cubes of which this many fill the box."""
        return float(prod(self.extent) / count) ** (1 / self.ndim)

    def respaced(self, spacing: float | np.ndarray) -> Grid:
        """A grid over the same box, with about this spacing."""
        shape = np.maximum(1, np.round(self.extent / spacing + 1e-6)).astype(int)
        return Grid.centred(shape.tolist(), self.axes * (np.array(self.shape) / shape), self.centre)

    def coarsened(self, spacing: float) -> Grid:
        """A grid over the same box. Axes finer than `spacing` get about that, but keep three voxels."""
        wanted = np.where(spacing > 1.15 * self.spacing, np.minimum(spacing, self.extent / 3), 0)
        return self.respaced(np.maximum(wanted, self.spacing))

    def unsheared(self) -> Grid:
        """This grid, or if it is sheared, an orthogonal one of the same spacing that covers it."""
        if not self.is_sheared:
            return self
        direction = self.orthonormal_direction
        extent = np.ptp(self.corners @ direction, axis=0)
        return Grid.centred(np.round(extent / self.spacing).tolist(), direction * self.spacing, self.centre)

    def matches(self, other: Grid) -> bool:
        """Whether both put the same voxels at the same places."""
        tolerance = 1e-4 * self.spacing.min()
        return self.shape == other.shape and np.allclose(self.corners, other.corners, rtol=0, atol=tolerance)
