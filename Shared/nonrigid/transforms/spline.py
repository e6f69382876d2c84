"""Cubic B-spline deformations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import SimpleITK as sitk
from numpy.lib.stride_tricks import sliding_window_view

from ..images.grid import Grid
from ..images.image import Image
from ..parallel import parallel_map, spans
from ..separable import apply_along, apply_separable
from .cubic import basis_matrix, cell_weights
from .step import Step

ZERO_LAYERS = 3  # with this many outer layers at zero, Slicer and ITK agree everywhere
_TAPER_SLOPE = 0.35


@dataclass(frozen=True, eq=False)
class Spline(Step):
    """x -> x + u(x). `coefficients` (ndim, *shape) are world vectors at the control points of `grid`."""

    coefficients: np.ndarray
    grid: Grid

    @property
    def ndim(self) -> int:
        return self.grid.ndim

    def map_points(self, points: np.ndarray) -> np.ndarray:
        return points + self._evaluate(points, slopes=False)[0].T

    def linearise(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = self._evaluate(points, slopes=True)
        parts[1:] += self.grid.axes.T[..., None]
        return points + parts[0].T, apply_along(parts[1:], self.grid.inverse_axes.T, 0).T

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

    def to_sitk(self) -> sitk.Transform:
        return sitk.BSplineTransform([Image(c, self.grid).to_sitk() for c in self.coefficients], 3)

    @cached_property
    def _runs(self) -> np.ndarray:
        """For each control point, its vector and the next three as one item, which is fetched at once."""
        flat = np.ascontiguousarray(np.moveaxis(self.coefficients, 0, -1), float).ravel()
        return sliding_window_view(flat, 4 * self.ndim)[:: self.ndim].view(f"V{32 * self.ndim}")[:, 0]

    def _evaluate(self, points: np.ndarray, slopes: bool) -> np.ndarray:
        """The displacement, then if asked its slope along each control axis: (1 or 1 + ndim, ndim, n)."""
        runs, shape, ndim, to_cells = self._runs, self.grid.shape, self.ndim, self.grid.inverse_axes
        offsets = np.ravel_multi_index(np.indices((4,) * (ndim - 1) + (1,)), shape).ravel()
        result = np.empty((1 + slopes * ndim, ndim, len(points)))

        def evaluate(span: slice) -> None:
            indices = to_cells @ (points[span].T - self.grid.origin[:, None])
            firsts, weights = zip(*map(cell_weights, indices, shape))
            rates = [cell_weights(i, n, 1)[1] for i, n in zip(indices, shape) if slopes]
            # One small product for each point sums over all axes but the last.
            factors = [
                weights[:-1],
                *[(*weights[:k], r, *weights[k + 1 : -1]) for k, r in enumerate(rates[:-1])],
            ]
            across = np.stack([reduce(lambda a, b: a[:, None] * b, f) for f in factors])
            across = np.ascontiguousarray(across.reshape(len(factors), len(offsets), -1).transpose(2, 0, 1))
            near = runs[np.add.outer(np.ravel_multi_index(firsts, shape), offsets)].view(float)
            sums = np.matmul(across, near.reshape(-1, len(offsets), 4 * ndim))
            sums = np.ascontiguousarray(sums.transpose(1, 2, 0)).reshape(len(factors), 4, ndim, -1)
            result[: len(factors), :, span] = np.einsum("skcn,kn->scn", sums, weights[-1])
            if slopes:
                result[-1, :, span] = np.einsum("kcn,kn->cn", sums[0], rates[-1])

        parallel_map(evaluate, spans(len(points), 4096) if len(points) else [])
        return result
