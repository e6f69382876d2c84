"""A B-spline deformation as parameters to optimise."""

from collections.abc import Callable
from math import prod
from typing import Protocol

import numpy as np

from ..images.grid import Grid
from ..penalties.bending import Bending
from ..separable import apply_along, apply_separable, inner
from ..transforms.affine import Affine
from ..transforms.cubic import basis_matrix, gram_matrix, natural_ends, quadrature
from ..transforms.spline import Spline
from ..tuning import tuned
from .bases import Basis, LatticeBasis, ScatteredBasis
from .block import Block

Penalty = Callable[[np.ndarray], tuple[float, np.ndarray | float]]  # coefficients to cost and gradient


class Regulariser(Protocol):
    """The penalty that keeps a spline smooth, which also shapes the optimiser's steps."""

    bending: Bending

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]: ...

    def smoothing(self, energies: np.ndarray, curvature: float, x: np.ndarray) -> np.ndarray:
        """How stiff the preconditioner takes modes of these energies to be at `x`, as a multiple of the
        images' mean `curvature`."""


def regridded(spline: Spline, grid: Grid) -> Spline:
    """The least-squares fit of `spline`, with straight ends, on a parallel control grid."""
    matrices, rules = [], [quadrature(count) for count in grid.shape]
    lines = spline.grid.lines_of(grid, [positions for positions, _ in rules])
    for count, old_count, line, (positions, weights) in zip(grid.shape, spline.grid.shape, lines, rules):
        old = basis_matrix(line, old_count)
        projection = np.einsum("qi,qj->ij", basis_matrix(positions, count) * weights[:, None], old)
        ends = natural_ends(count)
        matrices.append(ends @ np.linalg.solve(ends.T @ gram_matrix(count, 0) @ ends, ends.T @ projection))
    return Spline(apply_separable(spline.coefficients, matrices), grid)


class SplineModel:
    """x -> outer(x + u(x)). The parameters are u's coefficients."""

    def __init__(self, start: Spline, outer: Affine, regulariser: Regulariser, *penalties: Penalty) -> None:
        self.start, self.outer, self._grid = start.coefficients, outer, start.grid
        self._regulariser, self._penalties, self.trust = regulariser, penalties, tuned().spline_trust
        self._rest = np.moveaxis(self._grid.points(), -1, 0)  # splines reproduce x itself from these
        self._pairs = np.triu_indices(self._grid.ndim)
        # Values at the control points; the outermost ones stand for the edge of the domain.
        self._at_knots = [basis_matrix(np.clip(np.arange(n), 1, n - 2), n) for n in self._grid.shape]

    def coefficients(self, x: np.ndarray) -> np.ndarray:
        return self._rest + x

    def shifted(self, coefficients: np.ndarray, offset: np.ndarray) -> np.ndarray:
        return coefficients + offset.reshape(-1, *[1] * self._grid.ndim)

    def start_slopes(self) -> np.ndarray:
        along_axes = np.gradient(self._rest + self.start, axis=range(1, self._grid.ndim + 1))
        return np.einsum("ki...,kj->ij...", along_axes, self._grid.inverse_axes)

    def basis(self, block: Block) -> Basis:
        if block.lattice is None:
            return ScatteredBasis(block.points, self._grid)
        lines = self._grid.lines_of(block.lattice.frame, block.lattice.lines)
        return LatticeBasis(lines, block.lattice.chosen, self._grid.shape)

    def parts(self, x: np.ndarray) -> tuple[Affine, Spline]:
        return self.outer, Spline(x, self._grid)

    def penalty(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = self._regulariser(x)
        for price, push in (penalty(x) for penalty in self._penalties):
            cost, gradient = cost + price, gradient + push
        return cost, gradient

    def by_parameters(self, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient

    def curvature(self, block: Block, basis: Basis, forces: np.ndarray) -> np.ndarray:
        return basis.adjoint(forces[self._pairs[0]] * forces[self._pairs[1]])

    def preconditioner(self, curvature: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A Gauss-Newton solve: the images' curvature, lumped at the control points, plus the bending."""
        ndim, shape = self._grid.ndim, self._grid.shape
        modes, energies = self._regulariser.bending.modes()
        unit = float(np.mean(curvature[self._pairs[0] == self._pairs[1]])) * prod(shape) + 1e-30
        tensor = np.empty((ndim, ndim, *shape), np.float32)
        tensor[self._pairs] = tensor[self._pairs[::-1]] = curvature / unit
        diagonal = (self._regulariser.smoothing(energies, unit, self.start) + tuned().solver_damping).astype(
            np.float32
        )
        to_knots = [apply_along(m, at, 0).astype(np.float32) for at, m in zip(self._at_knots, modes)]
        from_knots = [np.ascontiguousarray(matrix.T) for matrix in to_knots]
        from_modes = [m.astype(np.float32) for m in modes]
        to_modes = [np.ascontiguousarray(m.T) for m in from_modes]
        guess = 1 / (diagonal + 1)

        def solve(gradient: np.ndarray) -> np.ndarray:
            size = float(np.abs(gradient).max()) or 1.0
            residual = apply_separable((gradient / size).astype(np.float32), to_modes)
            solution, direction = np.zeros_like(residual), guess * residual
            fit = inner(residual, direction)
            for _ in range(tuned().solver_steps):
                if not fit > 1e-20:
                    break
                pull = np.einsum("ij...,j...->i...", tensor, apply_separable(direction, to_knots))
                product = apply_separable(pull, from_knots) + diagonal * direction
                distance = fit / inner(direction, product)
                solution += distance * direction
                residual -= distance * product
                smoothed, previous = guess * residual, fit
                fit = inner(residual, smoothed)
                direction = smoothed + fit / previous * direction
            return apply_separable(solution, from_modes).astype(float) * (size / unit)

        return solve

    def length(self, step: np.ndarray) -> float:
        moves = apply_separable(step, self._at_knots)
        return 2 * (inner(moves, moves) / moves[0].size) ** 0.5
