"""Comparison by the sum of squared differences, for representations that look alike in every modality."""

import numpy as np

from ..separable import inner
from .measure import Comparison, Measure


class SquaredDifferences(Measure):
    """The sum of the squares (Zhu et al. eq. 15); or `in_nats`, its logarithm, which has the same minimum and
    lets the stiffness mean the same as for every other measure."""

    patch_based = True

    def __init__(self, in_nats: bool = False) -> None:
        self._in_nats = in_nats

    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        count, floor = fixed.shape[1], 1e-3 * fixed.size * float(fixed.var()) + 1e-12

        def comparison(warped: np.ndarray) -> tuple[float, np.ndarray]:
            residual = warped - fixed
            squares = inner(residual, residual)
            if not self._in_nats:
                return squares, 2 * residual
            return count / 2 * float(np.log(squares + floor)), residual * (count / (squares + floor))

        return comparison
