"""Cubic B-spline deformations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..images.grid import Grid
from ..images.image import Image
from ..parallel import parallel_map, spans
from ..separable import apply_separable
from .cubic import basis_matrix, cell_weights
from .step import Inverse, Step

ZERO_LAYERS = 3  # with this many outer layers at zero, Slicer and ITK agree everywhere
_TAPER_SLOPE = 0.35
_INVERSE_TOLERANCE = {2: 3e-4, 3: 2e-3}  # in cells, which span more pixels in 2D
_MOST_INVERSE_POINTS = 2_000_000


@dataclass(frozen=True, eq=False)
class Spline(Step):
    """x -> x + u(x). `coefficients` (ndim, *shape) are world vectors at the control points of `grid`."""

    coefficients: np.ndarray
    grid: Grid

    @property
    def ndim(self) -> int:
        return self.grid.ndim

    def map_points(self, points: np.ndarray) -> np.ndarray:
        return points + self._evaluate(points, slopes=False)[:, 0]

    def linearise(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = self._evaluate(points, slopes=True)
        slopes = np.einsum("nkc,kj->ncj", parts[:, 1:], np.linalg.inv(self.grid.axes))
        return points + parts[:, 0], np.eye(self.ndim) + slopes

    def map_grid(self, grid: Grid) -> np.ndarray:
        steps = np.linalg.solve(self.grid.axes, grid.axes)
        order = np.abs(steps).argmax(axis=0)  # the control axis along which each axis of `grid` runs
        along = steps[order, range(self.ndim)]
        stray = (np.abs(steps).sum(axis=0) - np.abs(along)) * grid.shape
        if len(set(order)) < self.ndim or stray.max() > 1e-5:
            return super().map_grid(grid)
        start = self.grid.to_index(grid.origin)
        matrices = [
            basis_matrix(start[k] + step * np.arange(n), self.grid.shape[k])
            for k, step, n in zip(order, along, grid.shape)
        ]
        mapped = grid.points()
        mapped += np.moveaxis(apply_separable(self.coefficients.transpose(0, *order + 1), matrices), 0, -1)
        return mapped

    def tapered(self) -> Spline:
        """The same deformation within the grid, fading to nothing over a margin round it."""
        coefficients, margins = self.coefficients, []
        for axis, spacing in enumerate(self.grid.spacing, 1):
            edge = np.linalg.norm(coefficients.take([0, -1], axis), axis=0).max()
            ramp = np.linspace(0, 1, min(int(edge / (_TAPER_SLOPE * spacing)), max(self.grid.shape)) + 2)[:-1]
            fade = np.concatenate([np.zeros(ZERO_LAYERS - 1), ramp])
            count = coefficients.shape[axis]
            weights = np.concatenate([fade, np.ones(count), fade[::-1]])
            extended = coefficients.take(np.arange(-len(fade), count + len(fade)), axis, mode="clip")
            coefficients = extended * weights.reshape(-1, *[1] * (self.ndim - axis))
            margins.append(len(fade))
        origin = self.grid.origin - self.grid.axes @ margins
        return Spline(coefficients, Grid(coefficients.shape[1:], self.grid.axes, origin))

    def explicit_inverse(self) -> Spline:
        """A spline through the exact inverse, on a grid refined until it also fits between its points."""
        cells = np.array(self.grid.shape) - 3
        tolerance = _INVERSE_TOLERANCE[self.ndim] * self.grid.spacing.min()
        # The spline of a single slice is the same in every layer, and so is its inverse.
        varies = np.array([np.diff(self.coefficients, axis=k + 1).any() for k in range(self.ndim)])
        probes = self.grid.to_world(1 + cells * np.random.default_rng(0).random((20_000, self.ndim)))
        mapped, fitted = self.map_points(probes), Spline(-self.coefficients, self.grid)
        for factor in (1, 2, 3, 4, 6, 8, 12, 16):
            factors = np.where(varies, factor, 1)
            lattice = Grid.centred(cells * factors + 1, self.grid.axes / factors, self.grid.centre)
            if factor > 2 and lattice.size > _MOST_INVERSE_POINTS:
                break
            fitted = _interpolating(self._inverse_moves(lattice, fitted, tolerance / 10), lattice, varies)
            if np.linalg.norm(fitted.map_points(mapped) - probes, axis=1).max() < tolerance:
                break
        return fitted

    def to_sitk(self) -> sitk.Transform:
        return sitk.BSplineTransform([Image(c, self.grid).to_sitk() for c in self.coefficients], 3)

    def _inverse_moves(self, lattice: Grid, guess: Spline, tolerance: float) -> np.ndarray:
        """The inverse's displacements on `lattice`, (ndim, *shape)."""

        def solve(slab: slice) -> np.ndarray:
            part = lattice.crop([slab])
            points, trial = (p.reshape(-1, self.ndim) for p in (part.points(), guess.map_grid(part)))
            return (Inverse(self).solve(points, trial, tolerance) - points).T

        return np.hstack(parallel_map(solve, lattice.slabs(30_000))).reshape(-1, *lattice.shape)

    @cached_property
    def _rows(self) -> np.ndarray:
        """For each control point, its vector and those of the next three along the last axis."""
        vectors = np.pad(self.coefficients.reshape(self.ndim, -1).T, [(0, 3), (0, 0)])
        return np.hstack([vectors[k : len(vectors) - 3 + k] for k in range(4)])

    def _evaluate(self, points: np.ndarray, slopes: bool) -> np.ndarray:
        """The displacement, then if asked its slope along each control axis: (n, 1 or 1 + ndim, ndim)."""
        rows, shape = self._rows, self.grid.shape
        offsets = np.ravel_multi_index(np.indices((4,) * (self.ndim - 1) + (1,)), shape).ravel()

        def evaluate(span: slice) -> np.ndarray:
            indices = self.grid.to_index(points[span]).T
            count = indices.shape[1]
            firsts, weights = zip(*[cell_weights(i, n) for i, n in zip(indices, shape)])
            values = rows.take(np.add.outer(np.ravel_multi_index(firsts, shape), offsets), axis=0)
            values = values.reshape(count, 1, 4**self.ndim * self.ndim)
            for axis, weight in enumerate(weights):
                values = values.reshape(count, values.shape[1], 4, values.shape[2] // 4)
                reduced = np.matmul(np.ascontiguousarray(weight.T)[:, None, None], values)[:, :, 0]
                if slopes:
                    slope = np.ascontiguousarray(cell_weights(indices[axis], shape[axis], 1)[1].T)
                    reduced = np.concatenate([reduced, np.matmul(slope[:, None], values[:, 0])], axis=1)
                values = reduced
            return values

        return np.concatenate(parallel_map(evaluate, spans(len(points), 2048)))


def _interpolating(moves: np.ndarray, lattice: Grid, varies: np.ndarray) -> Spline:
    """The spline through `moves`, fading to zero along the axes that vary and constant along the others."""
    for axis, varying in enumerate(varies, 1):
        layer = [(int(k == axis),) * 2 for k in range(moves.ndim)]
        if varying:
            border = np.multiply(layer, ZERO_LAYERS)
            moves = np.pad(ndimage.spline_filter1d(np.pad(moves, border), axis=axis), border)
        else:
            moves = np.pad(moves, layer, "edge")
    return Spline(moves, Grid.centred(moves.shape[1:], lattice.axes, lattice.centre))
