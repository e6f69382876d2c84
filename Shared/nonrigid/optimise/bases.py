"""Linear maps from a model's coefficients (k, ...) to values at samples (k, n), with their adjoints."""

from collections.abc import Sequence
from math import prod
from typing import Protocol

import numpy as np
from scipy import sparse

from ..images.grid import Grid
from ..scatter import scatter_add
from ..separable import apply_along, apply_separable
from ..transforms.cubic import basis_matrix, cell_weights


class Basis(Protocol):
    def evaluate(self, coefficients: np.ndarray) -> np.ndarray: ...

    def adjoint(self, values: np.ndarray) -> np.ndarray: ...


class DenseBasis:
    """A few basis functions, tabulated at the samples as (functions, n)."""

    def __init__(self, table: np.ndarray) -> None:
        self._table = np.ascontiguousarray(table, np.float32)

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        return apply_along(self._table, coefficients, 0)

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("kn,fn->kf", values, self._table)


class LatticeBasis:
    """A spline at the `chosen` points of a lattice whose `lines` run along the control axes."""

    def __init__(self, lines: Sequence[np.ndarray], chosen: np.ndarray, shape: Sequence[int]) -> None:
        self._matrices = [basis_matrix(line, n).astype(np.float32) for line, n in zip(lines, shape)]
        self._transposed = [np.ascontiguousarray(matrix.T) for matrix in self._matrices]
        self._lattice, self._chosen = tuple(map(len, lines)), chosen.astype(np.int32)

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        values = apply_separable(coefficients, self._matrices)
        return values.reshape(len(values), -1).take(self._chosen, axis=1, mode="wrap")

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        size = prod(self._lattice)
        places = self._chosen + np.arange(0, len(values) * size, size, dtype=np.int32)[:, None]
        dense = scatter_add(places, values.astype(np.float32, copy=False), len(values) * size)
        return apply_separable(dense.reshape(-1, *self._lattice), self._transposed)


class ScatteredBasis:
    """A spline at any points."""

    def __init__(self, points: np.ndarray, grid: Grid) -> None:
        columns, weights = np.zeros((len(points), 1), np.intp), np.ones((len(points), 1), np.float32)
        for positions, count in zip(grid.to_index(points).T, grid.shape):
            first, weight = cell_weights(positions, count)
            reach = first[:, None] + np.arange(4)
            columns = (columns[:, :, None] * count + reach[:, None]).reshape(
                len(points), 4 * columns.shape[1]
            )
            weights = (weights[:, :, None] * weight.T[:, None].astype(np.float32)).reshape(columns.shape)
        starts = np.arange(len(points) + 1) * weights.shape[1]
        self._matrix = sparse.csr_array((weights.ravel(), columns.ravel(), starts), (len(points), grid.size))
        self._shape = grid.shape

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((self._matrix @ coefficients.reshape(len(coefficients), -1).T).T)

    def adjoint(self, values: np.ndarray) -> np.ndarray:
        return (self._matrix.T @ values.T).T.reshape(len(values), *self._shape)
