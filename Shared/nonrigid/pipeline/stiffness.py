"""The default penalty on a spline: roughness, drift and crushed cells."""

from __future__ import annotations

from functools import cached_property
from math import prod

import numpy as np

from ..images.grid import Grid
from ..separable import apply_along, inner
from ..transforms.folds import cofactor_row
from .bending import Bending

_ORDER_WEIGHTS = (0, 0.14, 6e-3, 5e-4)  # of the squared n-th derivatives, with the scale as unit of length
_SLIGHT_ENERGY = {2: 0.1, 3: 0.02}  # below this, the stiffness rises no further
_ANCHOR = 1.0  # of the mean squared displacement; it matters only where the images say nothing
_LEAST_VOLUME = 0.2
_CRUSH_WEIGHT = 2.0


class Stiffness:
    """`weight` times the *logarithm* of the roughness, so that the pair itself sets the stiffness: a nearly
    affine pair stays so, and a large deformation is not held back in proportion to its size."""

    def __init__(
        self, control: Grid, scale: float, weight: float, slight_energy: float | None = None
    ) -> None:
        self._control, self._scale, self._weight = control, scale, weight
        self._slight = slight_energy or _SLIGHT_ENERGY[control.ndim]
        self._anchor = _ANCHOR / (scale**2 * control.size)

    @cached_property
    def _crushing(self) -> _Crushing:
        return _Crushing(self._control)

    @cached_property
    def bending(self) -> Bending:
        return Bending(self._control, [w * self._scale ** (2 * n - 2) for n, w in enumerate(_ORDER_WEIGHTS)])

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        pull = self.bending.times(x)
        energy = inner(x, pull) + self._slight
        cost = self._weight * float(np.log(energy / self._slight)) + self._anchor * inner(x, x)
        gradient = 2 * self._weight / energy * pull + 2 * self._anchor * x
        squeeze, push = self._crushing(x)
        return cost + squeeze, gradient + push

    def smoothing(self, energies: np.ndarray, curvature: float, x: np.ndarray) -> np.ndarray:
        return 2 * self._weight / (inner(x, self.bending.times(x)) + self._slight) * energies / curvature


class _Crushing:
    """A penalty on control cells squeezed towards a fold."""

    def __init__(self, control: Grid) -> None:
        self._to_cells = np.linalg.inv(control.axes)
        # Neighbours are found by offsets in the flattened grid, which keeps every array contiguous.
        self._offsets = [prod(control.shape[axis + 1 :]) for axis in range(control.ndim)]
        is_corner = np.pad(np.ones(np.subtract(control.shape, 1)), (0, 1))
        self._weights = _CRUSH_WEIGHT / is_corner.sum() * is_corner.ravel()[: -self._offsets[0]]
        self._rest = np.indices(control.shape, float).reshape(control.ndim, -1)

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray | float]:
        places, count = apply_along(x, self._to_cells, 0).reshape(len(x), -1) + self._rest, len(self._weights)
        edges = [places[:, offset : offset + count] - places[:, :count] for offset in self._offsets]
        lack = np.maximum(_LEAST_VOLUME - np.einsum("kn,kn->n", edges[0], cofactor_row(edges, 0)), 0)
        crushed = np.flatnonzero(lack * self._weights > 0)
        if not crushed.size:
            return 0.0, 0.0
        gradient, pressure = np.zeros_like(places), lack[crushed] * self._weights[crushed]
        edges = [edge[:, crushed] for edge in edges]
        for k, offset in enumerate(self._offsets):
            push = 2 * pressure * cofactor_row(edges, k)
            gradient[:, crushed] += push
            gradient[:, crushed + offset] -= push
        return inner(pressure, lack[crushed]), apply_along(gradient, self._to_cells.T, 0).reshape(x.shape)
