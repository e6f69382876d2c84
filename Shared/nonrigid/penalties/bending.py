"""The bending energy of a spline (Li et al. eq. 14, Zhu et al. eq. 17), as an exact quadratic form."""

from collections.abc import Sequence
from math import comb, prod

import numpy as np
from scipy import linalg

from ..images.grid import Grid
from ..separable import apply_along, apply_separable
from ..transforms.cubic import gram_matrix, natural_ends


class Bending:
    """The sum over n of `weights[n]` times the mean, over the domain, of all squared n-th derivatives.

    Weights (0, 0, 1) give the papers' bending energy, in 1/mm².
    """

    def __init__(self, grid: Grid, weights: Sequence[float]) -> None:
        self._weights, self._lengths = weights, grid.extent
        self._grams = [
            [gram_matrix(n, order) / ((n - 3) * h ** (2 * order)) for order in range(len(weights))]
            for n, h in zip(grid.shape, grid.spacing)
        ]
        self._stages = self._stacked(self._grams)

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """K c, where the energy is c · K c."""
        return _through(self._stages, coefficients)

    def modes(self) -> tuple[list[np.ndarray], np.ndarray]:
        """For each axis, modes of unit mean square in which K is nearly diagonal; and that diagonal.

        The modes are straight at their ends. The outermost control points barely reach the domain, and
        would swing wildly if they were free.
        """
        modes = []
        for grams, length in zip(self._grams, self._lengths):
            ends = natural_ends(len(grams[0]))
            g0, g1, g2 = (apply_separable(gram, [ends.T, ends.T]) for gram in grams[:3])
            modes.append(apply_along(linalg.eigh(g2 + g1 / length**2, g0)[1], ends, 0))
        diagonals = [
            [np.einsum("ik,ik->k", m, apply_along(m, g, 0))[:, None] for g in grams]
            for m, grams in zip(modes, self._grams)
        ]
        energies = _through(self._stacked(diagonals), np.ones((1,) * (len(modes) + 1)))
        return modes, np.maximum(energies[0], 0)

    def _stacked(self, matrices: list[list[np.ndarray]]) -> list[np.ndarray]:
        """From each axis's matrix for each order, one array (row, orders after, orders before, column) for
        each axis. Chained, they sum over every way to share the derivatives among the axes."""
        orders = range(len(self._weights))
        shares = np.array([[[comb(n, k) * (m + k == n) for k in orders] for m in orders] for n in orders])
        stages = [np.einsum("nmk,kij->inmj", shares, np.array(each)) for each in matrices]
        stages[0] = stages[0][:, :, :1]
        stages[-1] = np.einsum("n,inmj->imj", self._weights, stages[-1])[:, None]
        return [np.ascontiguousarray(stage) for stage in stages]


def _through(stages: list[np.ndarray], array: np.ndarray) -> np.ndarray:
    """One product for each axis. The count of derivatives so far travels as an index beside that axis."""
    shape = len(array), *map(len, stages)
    for axis, stage in enumerate(stages, 1):
        matrix = stage.reshape(prod(stage.shape[:2]), -1)
        array = apply_along(array.reshape(prod(shape[:axis]), matrix.shape[1], -1), matrix, 1)
    return array.reshape(shape)
