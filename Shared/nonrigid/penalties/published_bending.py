"""The regulariser of both papers."""

import numpy as np

from ..images.grid import Grid
from ..separable import inner
from .bending import Bending


class PublishedBending:
    """λ times the bending energy. Neither paper gives a unit of length; here it is the grid spacing.

    `smoothing` shapes the optimiser's steps. It changes the path, not the cost.
    """

    def __init__(self, control: Grid, weight: float, smoothing: tuple[float, float]) -> None:
        self._cell, self._weight, self._smoothing = float(control.spacing.max()), weight, smoothing
        self.bending = Bending(control, [0, 0, self._cell**2])

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        pull = self._weight * self.bending.times(x)
        return inner(x, pull), 2 * pull

    def smoothing(self, energies: np.ndarray, curvature: float, x: np.ndarray) -> np.ndarray:
        return self._smoothing[0] + self._smoothing[1] * self._cell**2 * energies
