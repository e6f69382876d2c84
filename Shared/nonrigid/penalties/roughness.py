"""The default regulariser of a spline."""

import numpy as np

from ..images.grid import Grid
from ..separable import inner
from ..tuning import tuned
from .bending import Bending


class Roughness:
    """`weight` times the *logarithm* of the roughness, so that the pair itself sets the stiffness: a nearly
    affine pair stays so, and a large deformation is not held back in proportion to its size."""

    def __init__(self, control: Grid, scale: float, weight: float) -> None:
        self._weight, self._slight = weight, tuned().slight_roughness
        self._anchor = tuned().anchor / (scale**2 * control.size)
        self.bending = Bending(
            control, [w * scale ** (2 * n - 2) for n, w in enumerate(tuned().order_weights)]
        )

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        pull = self.bending.times(x)
        energy = inner(x, pull) + self._slight
        cost = self._weight * float(np.log(energy / self._slight)) + self._anchor * inner(x, x)
        return cost, 2 * self._weight / energy * pull + 2 * self._anchor * x

    def smoothing(self, energies: np.ndarray, curvature: float, x: np.ndarray) -> np.ndarray:
        return 2 * self._weight / (inner(x, self.bending.times(x)) + self._slight) * energies / curvature
