"""One registration from start to result: the coarse-to-fine loop."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from ..api.result import Progress, Result, StageHistory
from ..evaluation.verdict import LEAST_MATCH, Verdict, judge_pyramids
from ..images.grid import Grid
from ..measures.catalogue import MeasureFactory, pose_measure
from ..settings import Settings
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..transforms.folds import unfolded
from ..transforms.spline import Spline
from .detail import find_detail
from .lbfgs import StepLimits, descend
from .level import Level
from .linear_model import LinearModel
from .objective import Model
from .pair import Pair
from .problem import Problem
from .schedule import Schedule
from .spline_model import SplineModel, regridded
from .start import find_starts


class Run:
    """Holds the estimate so far, an affine map and perhaps a spline before it, in the working frame."""

    pair: Pair

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        measures: MeasureFactory,
        progress: Callable[[Progress], None] | None,
        stop: Callable[[], bool] | None,
    ) -> None:
        self._began = time.perf_counter()
        self._problem, self._settings, self._measures = problem, settings, measures
        self._progress, self._stop, self._stopped = progress, stop, False
        self._best_likeness = self._fraction = 0.0
        self._history: list[StageHistory] = []
        self.schedule = Schedule(problem, settings)
        self.affine = Affine.identity(self.schedule.domain.ndim)
        self.spline: Spline | None = None

    @property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, len(self._history)])

    def prepare(self, like: Run | None = None) -> None:
        """`like` is an earlier run with the same fixed image, whose preparation is reused."""
        self._report("Preparing", 0)
        same = like and like.schedule.finest_blur == self.schedule.finest_blur
        self.pair = Pair(self._problem, self.schedule, like.pair.fixed if like and same else None)

    def solve(self) -> None:
        """Find a start, then go through every level."""
        if self.pair.coincide():
            return
        self._report("Finding a start", 0.04)
        guides, settings = self.pair.guides, self._settings
        starts = [self.affine]
        if settings.rigid or settings.affine:
            if guides and guides.fix_the_pose:
                starts = [guides.rigid_fit()]
            elif settings.search:
                starts = find_starts(self.pair, self._problem.scanner, self._rng)
        outcomes = []
        # A strong warp can make a wrong pose the best linear fit, so the reserve goes straight to the spline.
        splines = [level for level in self.schedule.levels if level.control]
        for start, levels in zip(starts if splines else starts[:1], (self.schedule.levels, splines)):
            self.affine, self.spline, self._history, self._best_likeness = start, None, [], 0.0
            self._refine(levels)
            match = self._judge(self._estimate()).match if len(starts) > 1 else np.inf
            outcomes.append((match, self.affine, self.spline, self._history, self._best_likeness))
            if match > 1.5 * LEAST_MATCH[start.ndim]:
                break
        best = max(outcomes, key=lambda outcome: outcome[0])
        _, self.affine, self.spline, self._history, self._best_likeness = best

    def follow(self, neighbour: Run) -> None:
        """Start from the result of a similar pair."""
        self.affine, self.spline = neighbour.affine, neighbour.spline
        self._refine(self.schedule.following_levels)

    def finish(self, fixed_grid: Grid) -> Result:
        transform = self._detailed()
        self._report("Checking", 0.97)
        verdict = self._judge(transform)
        restored = self._problem.restored(transform)
        if self._progress:
            self._progress(Progress("Done", 1.0, lambda: restored))
        seconds = time.perf_counter() - self._began
        return Result(
            restored, fixed_grid, self._settings, verdict, tuple(self._history), seconds, self._stopped
        )

    def _refine(self, levels: list[Level], may_restart: bool = True) -> None:
        work = np.cumsum([0, *(level.samples * level.iterations for level in levels)])
        for level, fractions in zip(levels, itertools.pairwise(0.1 + 0.8 * work / max(work[-1], 1))):
            if self._should_stop():
                return
            is_first_spline = may_restart and level.control and not self.spline
            self._optimise(level, *fractions)
            costs = self._history[-1].costs
            if (
                is_first_spline
                and not self._stopped
                and (stiffer := self.schedule.stiffer_levels(costs[0] - costs[-1]))
            ):
                self.spline, self._history = None, self._history[:-1]
                return self._refine(stiffer, may_restart=False)

    def _detailed(self) -> Transform:
        """The finished transform, with fine detail where that pays."""
        if not self.spline:
            return Transform(self.affine)
        spline, plan = unfolded(self.spline.tapered()), self.schedule.detail(self._best_likeness)
        if plan and not self._should_stop():
            self._report("Fine detail", 0.9)
            if detail := find_detail(self.pair, self.affine, spline, plan, self._rng):
                return Transform(detail, spline, self.affine)
        return Transform(spline, self.affine)

    def _optimise(self, level: Level, first: float, last: float) -> None:
        if self.schedule.adapts(level):
            likeness = self.pair.likeness(self._estimate(), level.blur)
            self._best_likeness = max(self._best_likeness, likeness)
            level = self.schedule.adapted(level, likeness, self._best_likeness)
        model = self._model(level)
        posing = level.control is None and level.coarseness > 0
        measure = pose_measure() if posing else self._measures(level.coarseness)
        objective, redraw = self.pair.objective(model, measure, level, self._rng)
        limits = StepLimits(
            level.iterations, model.length, self.schedule.scale / 40, level.blur / 100, level.step_decay
        )
        steps = descend(objective, model.start, objective.preconditioner, limits, redraw)
        costs = []
        for number, (x, cost) in enumerate(steps):
            costs.append(cost)
            self.affine, self.spline = model.parts(x)
            self._report(level.stage, first + (last - first) * number / level.iterations)
            if self._should_stop():
                break
        self._history.append(StageHistory(level.stage, tuple(costs)))

    def _model(self, level: Level) -> Model:
        scale, control = self.schedule.scale, level.control
        if control is None or level.penalty is None:
            return LinearModel(self.affine, self.schedule.domain.centre, scale / 3, level.stage == "Rigid")
        flat = Spline(np.zeros((control.ndim, *control.shape)), control)
        start = regridded(self.spline, control) if self.spline else flat
        return SplineModel(start, self.affine, level.penalty)

    def _estimate(self) -> Transform:
        return Transform(self.spline, self.affine) if self.spline else Transform(self.affine)

    def _judge(self, transform: Transform) -> Verdict:
        schedule = self.schedule
        return judge_pyramids(self.pair.fixed, self.pair.moving, transform, schedule.domain, schedule.scale)

    def _report(self, stage: str, fraction: float) -> None:
        if self._progress:
            self._fraction = max(self._fraction, float(fraction))
            estimate = partial(_finished, self.affine, self.spline)
            self._progress(Progress(stage, self._fraction, lambda: self._problem.restored(estimate())))

    def _should_stop(self) -> bool:
        self._stopped = self._stopped or bool(self._stop and self._stop())
        return self._stopped


def _finished(affine: Affine, spline: Spline | None) -> Transform:
    return Transform(unfolded(spline.tapered()), affine) if spline else Transform(affine)
