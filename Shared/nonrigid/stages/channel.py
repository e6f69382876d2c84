"""Stages that can compare only one pair of images, among several channels."""

from dataclasses import dataclass

from ..pairs.edge_match import clearest
from ..pairs.pair import Pair
from .stage import Decision, Estimate, Monitor, Stage


@dataclass(frozen=True)
class OnClearestChannel(Stage):
    stage: Stage

    @property
    def work(self) -> float:
        return self.stage.work

    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate:
        number, names = (
            clearest(pair, estimate.transform),
            tuple(str(k + 1) for k in range(len(pair.channels))),
        )
        if pair.further:
            estimate = estimate.deciding(Decision("Channel for fine motion", names[number], names))
        return self.stage(pair.channels[number], estimate, monitor)
