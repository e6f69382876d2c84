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
    """The cost is the sum of the `measures`, on images smoothed by `sigma` mm, and the other `terms`."""

    label: str
    measures: Sequence[Measure]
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
        rng = estimate.rng()
        similarities = [
            Similarity.of(channel, model, measure, self.sigma, self.sampling.times(measure.sample_share), rng)
            for channel in pair.channels
            for measure in self.measures
        ]
        objective = Objective(model, [*similarities, *(term(model) for term in self.terms)])
        longest, shortest = pair.scale / tuned().longest_step, self.sigma / tuned().shortest_step
        limits = StepLimits(self.iterations, model.length, longest, shortest, self.step_decay)
        redraw, costs = similarities[0].redraw if self.sampling.redrawn else None, list[float]()
        for x, cost in descend(objective, model.start, objective.preconditioner, limits, redraw):
            affine, spline = model.parts(x)
            estimate = replace(estimate, affine=affine, spline=spline, warps=())
            monitor.report(self.label, estimate, len(costs) / self.iterations)
            costs.append(cost)
            if monitor.stopped():
                break
        return replace(estimate, history=(*estimate.history, StageHistory(self.label, tuple(costs))))
