"""The cost of a model's parameters on one level, with its gradient."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol

import numpy as np

from ..parallel import parallel_map
from .model import Model


class Term(Protocol):
    """A part of the cost that depends on where the model sends some points."""

    def jobs(self, coefficients: np.ndarray) -> list[Callable[[], Any]]:
        """The work of one evaluation, in pieces that may run side by side."""

    def total(self, results: list[Any]) -> tuple[float, np.ndarray]:
        """From the jobs' results, the cost and its gradient by the coefficients."""

    def curvature(self) -> np.ndarray:
        """The term's share of the model's curvature, where it was last evaluated."""


class Objective:
    """The sum of the terms and the model's penalty."""

    def __init__(self, model: Model, terms: Sequence[Term]) -> None:
        self.model, self._terms = model, terms

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = self.model.coefficients(x)
        groups = [term.jobs(coefficients) for term in self._terms]
        jobs: list[Callable[[], Any]] = [partial(self.model.penalty, x), *chain(*groups)]
        # A lone block of samples is too small to be worth waking a thread for the rest.
        results = iter(parallel_map(lambda job: job(), jobs, alone=len(jobs) == len(groups) + 1))
        penalty, penalty_gradient = next(results)
        totals = [term.total(list(islice(results, len(group)))) for term, group in zip(self._terms, groups)]
        costs, gradients = zip(*totals)
        return sum(costs) + penalty, self.model.by_parameters(x, np.sum(gradients, axis=0)) + penalty_gradient

    def preconditioner(self) -> Callable[[np.ndarray], np.ndarray]:
        """An estimate of the inverse Hessian at the point last evaluated."""
        return self.model.preconditioner(
            self.model.trust * np.sum([t.curvature() for t in self._terms], axis=0)
        )
