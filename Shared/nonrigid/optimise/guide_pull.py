"""The term of the objective for guiding landmarks."""

from collections.abc import Callable

import numpy as np

from ..pairs.guides import Guides
from ..tuning import tuned
from .block import Block
from .model import Model


class GuidePull:
    """Quadratic in a pair's distance up to a tolerance, and linear beyond it."""

    def __init__(self, guides: Guides, scale: float, factor: float, model: Model) -> None:
        self._weight = tuned().guide_pull / (scale**2 * len(guides.fixed)) * factor
        self._tolerance, self._model, self._block = (
            tuned().guide_tolerance * scale,
            model,
            Block.at(guides.fixed),
        )
        self._basis, self._targets = (
            model.basis(self._block),
            model.outer.inverse().map_points(guides.moving).T,
        )

    def jobs(self, coefficients: np.ndarray) -> list[Callable[[], np.ndarray]]:
        return [lambda: self._basis.evaluate(coefficients) - self._targets]

    def total(self, results: list[np.ndarray]) -> tuple[float, np.ndarray]:
        (misses,) = results
        excess = np.sqrt(1 + (misses**2).sum(axis=0) / self._tolerance**2)
        cost = self._weight * self._tolerance**2 * float((excess - 1).sum())
        return cost, self._basis.adjoint(self._weight * misses / excess)

    def curvature(self) -> np.ndarray:
        ndim, count = self._targets.shape
        forces = np.multiply.outer(np.eye(ndim) * self._weight**0.5, np.ones(count))
        return np.sum([self._model.curvature(self._block, self._basis, each) for each in forces], axis=0)
