"""What a stage is given and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..pairs.pair import Pair
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..transforms.shifts import Shifts
from ..transforms.spline import Spline


@dataclass(frozen=True)
class Decision:
    """One choice of the engine: what it was about, what was chosen among what, and on which figures."""

    subject: str
    choice: str
    options: tuple[str, ...]
    figures: Mapping[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        others = " or ".join(option for option in self.options if option != self.choice)
        figures = ", ".join(f"{name} {value:.3g}" for name, value in self.figures.items())
        return f"{self.subject}: {self.choice}{others and f', not {others}'}{figures and f' ({figures})'}"


@dataclass(frozen=True)
class StageHistory:
    """The cost at the start of one level and after each of its iterations."""

    stage: str
    costs: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Estimate:
    """The result so far, in the working frame."""

    affine: Affine
    seed: int = 0
    spline: Spline | None = None  # as the last level left it: it may fold, and ends with the domain
    warps: tuple[Spline, ...] = ()  # finished splines, which take its place
    flow: Shifts | None = None  # dense shifts before the warps, which may fold
    reserve: Affine | None = None  # the given pose, if it is a near rival of the one found
    history: tuple[StageHistory, ...] = ()
    decisions: tuple[Decision, ...] = ()

    @property
    def transform(self) -> Transform:
        steps = [self.flow.spline if self.flow else None, *(self.warps or [self.spline])]
        return Transform(*[step for step in steps if step], self.affine)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.history)])

    def deciding(self, decision: Decision) -> Estimate:
        return replace(self, decisions=(*self.decisions, decision))

    def figures(self, name: str) -> list[float]:
        """Every value of this figure on which a decision rested so far."""
        return [decision.figures[name] for decision in self.decisions if name in decision.figures]


@dataclass(frozen=True)
class Monitor:
    """All that a stage knows of its caller. The stage has the part of the progress from `first` to `last`."""

    show: Callable[[str, float, Estimate], None] = lambda *_: None
    stopped: Callable[[], bool] = bool
    first: float = 0.0
    last: float = 1.0

    def report(self, label: str, estimate: Estimate, share: float = 0.0) -> None:
        self.show(label, self.first + share * (self.last - self.first), estimate)

    def part(self, start: float, end: float) -> Monitor:
        first, last = np.interp([start, end], [0, 1], [self.first, self.last]).tolist()
        return replace(self, first=first, last=last)


class Stage(ABC):
    @property
    def work(self) -> float:
        """About how many samples the stage compares, which sizes its part of the progress."""
        return 500_000

    @abstractmethod
    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate: ...
