"""The algorithms as published. docs/jensen-arimoto.md and docs/psr.md say which numbers the papers state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..measures.histogram import Binning
from ..measures.measure import Measure
from ..measures.pcanet import FilterBank
from ..measures.psr_published import PublishedPSR
from ..optimise.sampling import Sampling
from ..pairs.problem import Problem
from ..penalties.published_bending import PublishedBending
from ..settings import Settings
from ..stages.combinators import NOTHING, InOrder
from ..stages.spline_level import SplineLevel, control_grid
from ..tuning import Range, tuned
from .measures import named_measure, pcanet
from .recipe import (
    Recipe,
    abridged,
    guide_terms,
    linear_stages,
    pyramid_sigmas,
    start,
    unless_equal,
    with_reserve,
)


def li_2015(problem: Problem, settings: Settings, banks: Sequence[FilterBank]) -> Recipe:
    """The divergence at new random samples for each iteration, plus the bending energy."""
    measure, tuning = published_measure(settings, banks), tuned()
    sampling = Sampling(settings.samples, favour_edges=False, redrawn=not measure.region_samples)
    cost = _Cost(measure, sampling, bending=0.005, smoothing=tuning.li_smoothing)
    return cost.minimised(problem, settings, tuning.li_levels, spacing=16, step_decay=tuning.li_step_decay)


def zhu_2018(problem: Problem, settings: Settings, banks: Sequence[FilterBank]) -> Recipe:
    """Squared differences of the structural representations, plus the bending energy."""
    measure, tuning = published_measure(settings, banks), tuned()
    bending = 0.01 * tuning.zhu_rival_weights.get(settings.method, 1)
    cost = _Cost(measure, Sampling(settings.samples, favour_edges=False), bending, tuning.zhu_smoothing)
    return cost.minimised(problem, settings, tuning.zhu_levels, spacing=tuning.zhu_spacing, step_decay=1)


def published_measure(settings: Settings, banks: Sequence[FilterBank] = ()) -> Measure:
    psr = PublishedPSR(pcanet(settings), settings.c1, settings.c2, banks)
    return named_measure(settings, Binning(settings.bins, settings.regional), psr, in_nats=False)


@dataclass(frozen=True)
class _Cost:
    measure: Measure
    sampling: Sampling
    bending: float  # λ
    smoothing: Range

    def minimised(
        self,
        problem: Problem,
        settings: Settings,
        pyramid: Sequence[Range],
        spacing: float,
        step_decay: float,
    ) -> Recipe:
        """By L-BFGS on a spline whose last grid has this `spacing` in voxels."""
        levels, count, steps, voxel = [], len(pyramid), settings.iterations, problem.voxel
        for k, (sigma, widening) in enumerate(pyramid, 1):
            control = control_grid(problem.domain, settings.grid_spacing or spacing * voxel, widening)
            bending = PublishedBending(control, self.bending * settings.smoothness, self.smoothing)
            terms = guide_terms(problem, (count - k) / (count - 1))
            common = f"B-spline {k}/{count}", [self.measure], sigma * voxel, self.sampling, steps, terms
            levels.append(SplineLevel(*common, control, bending, step_decay=step_decay))
        # Neither paper has a start or linear stages, but the settings may ask for them.
        sigmas = pyramid_sigmas(problem, settings.preset)
        linear = linear_stages(problem, settings, sigmas, self.measure, self.sampling)
        splines = InOrder(*levels) if settings.bspline else NOTHING
        stage = unless_equal(start(problem, settings), with_reserve(linear, splines))
        following = abridged(levels, lambda k: replace(levels[k], iterations=(steps + 1) // 2))
        return Recipe(stage, following if settings.bspline else linear, sigmas[-1], equalise=False)
