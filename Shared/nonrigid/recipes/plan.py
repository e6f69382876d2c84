"""The stages of the default recipe. Every length derives from the images' extent and spacing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..measures.histogram import Binning
from ..measures.jensen_arimoto import JensenArimoto
from ..measures.measure import Measure
from ..measures.pcanet import FilterBank
from ..measures.psr import PSR
from ..optimise.sampling import Sampling
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..penalties.compression import Compression
from ..penalties.roughness import Roughness
from ..settings import ABOUT, PRESETS, Settings
from ..stages.combinators import NOTHING, Chosen, Findings, InOrder, Kept, exceeds
from ..stages.discrete_search import DiscreteSearch
from ..stages.evidence import gain
from ..stages.fine_detail import FineDetail
from ..stages.spline_level import SplineLevel, control_grid
from ..stages.stage import Decision, Estimate, Stage
from ..tuning import overridden, tuned
from .dense import dense_flow
from .measures import named_measure, pcanet
from .recipe import guide_terms, linear_stages, pyramid_sigmas

_LEAST_DETAIL_VOXELS = 8  # along each axis


class Plan:
    """A level's height in the pyramid is 1 on the first, where reach matters most, and 0 on the last."""

    def __init__(self, problem: Problem, settings: Settings, banks: Sequence[FilterBank]) -> None:
        self.problem, self.settings, self.banks, self._bank = (
            problem,
            settings,
            banks,
            next(iter(banks), None),
        )
        thick = min(problem.domain.shape) >= _LEAST_DETAIL_VOXELS
        self._has_flow = settings.detail and not settings.grid_spacing
        self._has_detail = self._has_flow and thick
        self.sigmas = pyramid_sigmas(problem, settings.preset, tuned().sharpness[problem.ndim])
        self._judge = JensenArimoto(self._binning(Settings(), 0), Settings.alpha)
        sampling = Sampling(settings.samples)
        self.linear = linear_stages(problem, settings, self.sigmas, self.measures(0)[0], sampling)

    def measures(self, height: float) -> list[Measure]:
        """On coarse levels PSR has the histogram beside it, which knows which layer belongs to which."""
        settings, binning = self.settings, self._binning(self.settings, height)
        blur = self._blur(height)
        helped = settings.method == "psr" and (height > tuned().psr_height or blur > 1)
        net, weight = pcanet(settings), tuned().psr_coarse_weight / max(1, blur) ** 3 if helped else 1
        if helped:  # smoothing leaves little but edges, to which the first filters respond
            net = replace(net, first_filters=min(net.first_filters, self.problem.ndim))
        psr = PSR(net, settings.c2, self._bank, weight)
        if helped and self.problem.ndim == 3:
            psr.sample_share = tuned().psr_coarse_samples
        own = named_measure(settings, binning, psr, in_nats=True)
        return [own, JensenArimoto(binning, settings.alpha)] if helped else [own]

    def levels(self, rows: Mapping[str, Any] | None = None, **settings: Any) -> list[Stage]:
        """With these rows of the tuning, and these settings, in place of the usual."""
        with overridden(**rows or {}):
            plan = Plan(self.problem, replace(self.settings, **settings), self.banks)
            return [plan.level(k) for k in range(len(plan.sigmas))]

    def rough_levels(self, rows: Mapping[str, Any]) -> list[Stage]:
        """The first, middle and last level, each in brief."""
        shares = zip(("samples", "bins", "iterations"), tuned().rough_shares)
        fewer = {
            n: max((ABOUT[n].limits or [1])[0], round(share * getattr(self.settings, n)))
            for n, share in shares
        }
        preset = self.settings.preset.replace("accurate", "default")  # sharper levels would follow speckle
        levels = self.levels({"histogram_lines": dict.fromkeys(PRESETS, 1), **rows}, preset=preset, **fewer)
        return [levels[0], levels[(len(levels) - 1) // 2], levels[-1]]

    def split_levels(self) -> tuple[Stage, Stage, Stage]:
        """The coarse levels, for which a search can stand in; the middle one; and the fine ones."""
        levels, middle = self.levels(), (len(self.sigmas) - 1) // 2
        return InOrder(*levels[:middle]), levels[middle], InOrder(*levels[middle + 1 :])

    def level(self, k: int, brief: bool = False) -> Stage:
        """In 3D, only like contrasts can be trusted with a soft spline on a fine grid, which sliding organs
        need. Smoothing shifts the edges of unlike ones against each other."""
        level = partial(self.spline_level, k, brief)
        # More smoothing leaves little but the outline, which has one polarity in every contrast.
        sigma = self.sigmas[-1 if k and self._blur(0) > 1 else k]

        def by_polarity(pair: Pair, estimate: Estimate) -> tuple[Decision, Stage]:
            polarity = float(np.mean([c.polarity(estimate.transform, sigma) for c in pair.channels]))
            stage = level(polarity, max([polarity, *estimate.figures("polarity")]))
            names = "stiff", "medium", "soft"
            figures = {"polarity": polarity, "grid in mm": float(stage.control.spacing.max())}
            choice = names[np.searchsorted(tuned().like_polarity, polarity)]
            return Decision(stage.label, choice, names, figures), stage

        return level(0, 0) if self.problem.ndim == 2 else Chosen(by_polarity, level(0, 0))

    def fine_detail(self) -> Stage | None:
        """Volumes of unlike contrasts have none, since it would take their differences for motion. Nor do
        those that have had dense flow."""
        if not self._has_detail:
            return None
        problem, tuning, ndim = self.problem, tuned(), self.problem.ndim
        affordable = problem.domain.spacing_for(tuning.detail_most_cells)
        spacing = max(
            problem.scale / tuning.detail_cells[ndim], tuning.detail_least_cell * problem.voxel, affordable
        )
        sigma = max(self.sigmas[-1], problem.scale / tuning.detail_resolution[ndim])
        damping = tuning.detail_damping[ndim] * self.settings.smoothness
        detail = FineDetail(sigma, control_grid(problem.domain, spacing), damping, alike=ndim == 3)

        def pays(pair: Pair, before: Estimate, after: Estimate) -> Findings:
            return exceeds(
                "gain in nats", gain(self._judge, sigma, pair, before, after), tuning.detail_gain[ndim]
            )

        tried = Kept("Fine detail", detail, pays)

        def choose(pair: Pair, estimate: Estimate) -> tuple[Decision | None, Stage]:
            if estimate.flow and estimate.flow.lengths.mean() > tuning.idle_flow * problem.voxel:
                return None, NOTHING
            polarity = max(
                [pair.polarity(estimate.transform, self.sigmas[-2]), *estimate.figures("polarity")]
            )
            rho, options = (
                max(estimate.figures("local correlation")),
                {"left out": NOTHING, "tried": tried, "added": detail},
            )
            choice = (
                "left out"
                if polarity < tuning.like_polarity[1]
                else "tried"
                if rho < tuning.detail_same
                else "added"
            )
            figures = {"polarity": polarity, "local correlation": rho}
            return Decision("Fine detail", choice, tuple(options), figures), options[choice]

        return tried if ndim == 2 else Chosen(choose, detail)

    def search(self) -> list[DiscreteSearch]:
        tuning, fast = tuned(), self.settings.preset == "fast"
        rounds = (
            tuning.search_2d
            if self.problem.ndim == 2
            else (tuning.fast_search,)
            if fast
            else tuning.search_3d
        )
        return [DiscreteSearch(self._bank, row) for row in rounds]

    def flow(self) -> Stage | None:
        choose = partial(dense_flow, self.settings, self._judge)
        return Chosen(choose, InOrder(*self.levels()[-2:])) if self._has_flow else None

    def spline_level(
        self, k: int, brief: bool = False, polarity: float = 0, best_polarity: float = 0
    ) -> SplineLevel:
        problem, settings, tuning, count = self.problem, self.settings, tuned(), len(self.sigmas)
        height, preset = 1 - k / (count - 1), settings.preset
        freedom, fineness = np.interp([polarity, best_polarity], tuning.like_polarity, [0, 1]).tolist()
        first_cells, last_cells, most_cells = tuning.cells[problem.ndim]
        finest = settings.grid_spacing or max(problem.scale / most_cells, tuning.least_cell * problem.voxel)
        last = settings.grid_spacing or max(
            problem.scale / _between(last_cells, most_cells, fineness), finest
        )
        spacing = _between(last, max(problem.scale / first_cells, last), height)
        control = control_grid(problem.domain, finest, spacing / finest)
        first, last = (
            _between(*both, freedom) for both in zip(tuning.stiffness[problem.ndim], tuning.like_stiffness)
        )
        weight = settings.smoothness * _between(last, first * tuning.first_stiffness[preset], height)
        weight *= 1 + len(problem.further)  # channels of one scan are no independent evidence
        samples = _between(settings.samples, min(tuning.first_samples, settings.samples / 2), height)
        iterations = settings.iterations
        if problem.ndim == 2:
            samples /= tuning.thinning_2d[preset]
            iterations = round(iterations * tuning.iterations_2d[preset])
        else:
            iterations = max(
                1, round(iterations * np.interp(height, [0, 0.5], [tuning.last_iterations[preset], 1]))
            )
        if settings.preset == "fast":  # few voxels afford more
            iterations = round(iterations * np.clip(self._blur(height), 1, 2))
        if self._has_detail and best_polarity >= tuning.like_polarity[1]:
            samples = _between(tuning.samples_before_detail, 1, height) * round(samples)
        return SplineLevel(
            f"B-spline {k + 1}/{count}", self.measures(height), self.sigmas[k], Sampling(round(samples)),
            (iterations + 1) // 2 if brief else iterations, guide_terms(problem, height),
            control, Roughness(control, problem.scale, weight), [Compression(control)],
        )  # fmt: skip

    def _blur(self, height: float) -> float:
        """A level's sigma over the usual first level's. Large voxels leave even the last coarse."""
        return (
            _between(self.sigmas[-1], self.sigmas[0], height) * tuned().first_resolution / self.problem.scale
        )

    def _binning(self, settings: Settings, height: float) -> Binning:
        bins = round(settings.bins * min(1, tuned().first_bins / settings.bins) ** height)
        dense = self.problem.ndim == 2 and settings.regional and height < tuned().histogram_lines_height
        return Binning(bins, settings.regional, tuned().histogram_lines[settings.preset] if dense else None)


def _between(start: float, end: float, share: float) -> float:
    return start * (end / start) ** share
