"""A penalty on control cells squeezed towards a fold."""

from math import prod

import numpy as np

from ..images.grid import Grid
from ..matrices import cofactor_row, determinants
from ..separable import apply_along, inner
from ..tuning import tuned


class Compression:
    def __init__(self, control: Grid) -> None:
        self._to_cells = control.inverse_axes
        # Neighbours are found by offsets in the flattened grid, which keeps every array contiguous.
        self._offsets = [prod(control.shape[axis + 1 :]) for axis in range(control.ndim)]
        is_corner = np.pad(np.ones(np.subtract(control.shape, 1)), (0, 1))
        self._weights = tuned().compression_weight / is_corner.sum() * is_corner.ravel()[: -self._offsets[0]]
        self._rest = np.indices(control.shape, float).reshape(control.ndim, -1)

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray | float]:
        places, count = apply_along(x, self._to_cells, 0).reshape(len(x), -1) + self._rest, len(self._weights)
        edges = [places[:, offset : offset + count] - places[:, :count] for offset in self._offsets]
        lack = np.maximum(tuned().least_volume - determinants(edges), 0)
        squeezed = np.flatnonzero(lack * self._weights > 0)
        if not squeezed.size:
            return 0.0, 0.0
        gradient, pressure = np.zeros_like(places), lack[squeezed] * self._weights[squeezed]
        edges = [edge[:, squeezed] for edge in edges]
        for k, offset in enumerate(self._offsets):
            push = 2 * pressure * cofactor_row(edges, k)
            gradient[:, squeezed] += push
            gradient[:, squeezed + offset] -= push
        return inner(pressure, lack[squeezed]), apply_along(gradient, self._to_cells.T, 0).reshape(x.shape)
