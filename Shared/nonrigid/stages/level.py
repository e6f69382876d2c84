"""One run of the optimiser, whatever the model."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..measures.measure import Measure
from ..optimise.lbfgs import StepLimits, descend
from ..optimise.model import Model
from ..optimise.objective import Objective, Term
from ..optimise.sampling import Sampling
from ..optimise.similarity import Similarity
from ..pairs.pair import Pair
from ..tuning import tuned
from .stage import Estimate, Monitor, Stage, StageHistory


@dataclass(frozen=True)
class Level(Stage):
    """Compares the images, smoothed by `sigma` millimetres. `terms` add to that cost."""

    label: str
    measure: Measure
    sigma: float
    sampling: Sampling
    iterations: int
    terms: Sequence[Callable[[Model], Term]]

    step_decay = 1.0  # each iteration multiplies the longest step allowed by this

    @property
    def work(self) -> float:
        return self.sampling.count * self.iterations

    @abstractmethod
    def model(self, pair: Pair, estimate: Estimate) -> Model: ...

    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate:
        model = self.model(pair, estimate)
        similarity = Similarity.of(pair, model, self.measure, self.sigma, self.sampling, estimate.rng())
        objective = Objective(model, [similarity, *(term(model) for term in self.terms)])
        longest, shortest = pair.scale / tuned().longest_step, self.sigma / tuned().shortest_step
        limits = StepLimits(self.iterations, model.length, longest, shortest, self.step_decay)
        redraw, costs = similarity.redraw if self.sampling.redrawn else None, list[float]()
        for x, cost in descend(objective, model.start, objective.preconditioner, limits, redraw):
            affine, spline = model.parts(x)
            estimate = replace(estimate, affine=affine, spline=spline, warps=())
            monitor.report(self.label, estimate, len(costs) / self.iterations)
            costs.append(cost)
            if monitor.stopped():
                break
        return replace(estimate, history=(*estimate.history, StageHistory(self.label, tuple(costs))))
