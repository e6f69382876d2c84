"""Displacements on a grid, in the form in which the dense stages work on them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import ndimage

from ..images.filtering import filtered, transfer
from ..images.grid import Grid
from ..images.interpolation import Interpolator
from ..parallel import parallel_map
from ..separable import apply_along, apply_separable
from .spline import Spline
from .step import Step

_MARGIN_CELLS = 8


@dataclass(frozen=True, eq=False)
class Shifts:
    """`values` (ndim, *shape) are float32 millimetres along the axes of an orthogonal `grid`. Beyond its
    edge, the edge's shifts go on."""

    values: np.ndarray
    grid: Grid

    @classmethod
    def zero(cls, grid: Grid) -> Shifts:
        return cls(np.zeros((grid.ndim, *grid.shape), np.float32), grid)

    @classmethod
    def of(cls, step: Step, grid: Grid) -> Shifts:
        def within(slab: slice) -> np.ndarray:
            part = grid.crop([slab])
            return apply_along(np.moveaxis(step.map_grid(part) - part.points(), -1, 0), grid.direction.T, 0)

        return cls(np.concatenate(parallel_map(within, grid.slabs()), axis=1, dtype=np.float32), grid)

    def on(self, grid: Grid) -> Shifts:
        return Shifts(apply_separable(self.values, transfer(self.grid, grid)), grid)

    def after(self, first: np.ndarray) -> Shifts:
        """The shifts `first`, on the same grid, followed by these."""
        interpolator, voxels = Interpolator(self.values), in_voxels(first, self.grid)

        def composed(slab: slice) -> np.ndarray:
            return first[:, slab] + interpolator.values(displaced(voxels[:, slab].copy(), slab))

        return Shifts(np.concatenate(parallel_map(composed, self.grid.slabs(20_000)), axis=1), self.grid)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.sqrt(np.einsum("c...,c...->...", self.values, self.values))

    def fading(self, slope: float) -> Shifts:
        """With each shift cut to what can fade to nothing at this slope, within a few cells of the edge."""
        lines = np.indices(self.grid.shape, sparse=True)
        depths = [np.minimum(i, n - 1 - i) * h for i, n, h in zip(lines, self.grid.shape, self.grid.spacing)]
        longest = slope * (reduce(np.minimum, depths) + _MARGIN_CELLS * self.grid.spacing.min())
        return Shifts(self.values / np.maximum(1, self.lengths / longest.astype(np.float32)), self.grid)

    @cached_property
    def spline(self) -> Spline:
        """The spline through the shifts. It holds over the grid's whole box."""
        matrices = [_to_coefficients(count) for count in self.grid.shape]
        parts = [filtered(part, matrices) for part in self.values]
        control = Grid.centred(parts[0].shape, self.grid.axes, self.grid.centre)
        return Spline(apply_along(np.stack(parts, dtype=float), self.grid.direction, 0), control)


def _to_coefficients(count: int) -> np.ndarray:
    """From values on a line to the coefficients of the spline through them, with two more at each end."""
    matrix = ndimage.spline_filter1d(np.pad(np.eye(count), [(2, 2), (0, 0)], "edge"), axis=0, mode="nearest")
    return np.where(np.abs(matrix) < 1e-7, 0, matrix).astype(np.float32)


def in_voxels(values: np.ndarray, grid: Grid) -> np.ndarray:
    return values / grid.spacing.astype(np.float32).reshape(-1, *[1] * grid.ndim)


def displaced(voxels: np.ndarray, slab: slice) -> np.ndarray:
    """A slab's shifts in voxels, turned in place into the indices that they lead to."""
    for axis, count in enumerate(voxels.shape[1:]):
        line = np.arange(count, dtype=np.float32) + (slab.start if axis == 0 else 0)
        voxels[axis] += line.reshape(-1, *[1] * (len(voxels) - axis - 1))
    return voxels
