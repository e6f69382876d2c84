"""The presets "default", "fast" and "accurate", which differ in their settings and rows of the tuning."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..measures.pcanet import FilterBank
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..settings import Settings
from ..stages.channel import OnClearestChannel
from ..stages.combinators import NOTHING, Amended, BestOf, Findings, InOrder, Kept, Remembered, exceeds
from ..stages.consensus import Consensus
from ..stages.correction import RoughCorrection
from ..stages.discrete_search import DiscreteSearch
from ..stages.evidence import deformation, edge_match, matches_better, sparseness, worth
from ..stages.fold_repair import repaired
from ..stages.stage import Estimate, Monitor, Stage
from ..tuning import tuned
from .by_edges import posed_by_edges, warped_by_edges
from .plan import Plan
from .recipe import FROM_RESERVE, Recipe, start, unless_equal, with_reserve


def default(problem: Problem, settings: Settings, banks: Sequence[FilterBank]) -> Recipe:
    plan = Plan(problem, settings, banks)
    linear = Remembered(Kept("Linear stages", InOrder(start(problem, settings), plan.linear), _no_worse))
    sigma = plan.sigmas[-1]
    options = {"start": NOTHING, "linear": linear}
    if not settings.bspline:
        best = BestOf("Result", options | {"linear by edges": posed_by_edges(plan)}, "worth", worth)
        return Recipe(unless_equal(best), plan.linear, sigma)
    splines = (_for_volumes if problem.ndim == 3 else _for_pictures)(plan, linear)
    best = BestOf("Result", {"spline": splines} | options, "worth", worth)
    finish = InOrder(
        Amended(repaired), RoughCorrection(), OnClearestChannel(InOrder(plan.flow(), plan.fine_detail()))
    )
    # A neighbour's result stands in for the coarse levels.
    following = InOrder(plan.level((len(plan.sigmas) - 1) // 2, brief=True), plan.split_levels()[2], finish)
    return Recipe(unless_equal(best, finish), following, sigma)


def _for_volumes(plan: Plan, linear: Stage) -> Stage:
    """Descent; in doubt, a search for large motion; and if that explains nothing, the edges may lead."""
    (coarse, middle, fine), rounds = plan.split_levels(), plan.search()
    descent, edges = Remembered(InOrder(coarse, middle)), Remembered(warped_by_edges(plan))
    descended = InOrder(linear, descent)
    search = Kept(
        "Search",
        InOrder(*rounds),
        partial(_explains, rounds[0]),
        then=middle,
        otherwise=descent,
    )

    def holds(pair: Pair, before: Estimate, after: Estimate) -> Findings:
        found = any(each.subject == "Search" and each.choice == "kept" for each in after.decisions)
        if found or edge_match(pair, after) > tuned().reserve_match[3]:
            return True, {"edge match": edge_match(pair, after)}
        return exceeds("worth", worth(pair, after), worth(pair, edges(pair, before, Monitor())))

    searched = InOrder(linear, with_reserve(search))
    doubtful = Kept("Guide", searched, holds, ("intensities", "edges"), then=fine, otherwise=edges)
    return Kept("Minimum", descended, _is_sure, _SURE, then=fine, otherwise=doubtful)


def _for_pictures(plan: Plan, linear: Stage) -> Stage:
    """Descent; in doubt, the edges lead if they do clearly better; and else several attempts are averaged,
    since a slice holds too little evidence to rank minima."""
    tuning, (coarse, middle, fine) = tuned(), plan.split_levels()
    descent = Remembered(with_reserve(InOrder(coarse, middle)))
    descended = InOrder(linear, descent)

    def leads(lead: float, pair: Pair, before: Estimate, after: Estimate) -> Findings:
        return exceeds("worth", worth(pair, after), worth(pair, descended(pair, before, Monitor())) + lead)

    # Their mean has less of each attempt's noise, so each may be rough.
    rough, sharp = (plan.rough_levels(rows) for rows in ({}, tuning.sharp_levels))
    ways = {
        "search": InOrder(*plan.search(), *rough[1:]),
        "search in place": InOrder(FROM_RESERVE, *plan.search(), *rough[1:]),
        "sharp descent": InOrder(FROM_RESERVE, *sharp),
    }
    rounds = range(tuning.attempt_rounds[plan.settings.preset])
    attempts = {f"{name} {k + 1}" if k else name: stage for k in rounds for name, stage in ways.items()}
    stiff = InOrder(*plan.levels(tuning.stiff_levels)[::2])  # as for tissue sections
    refined = Kept("Attempts", NOTHING, _is_sure, ("refined", "settled"), then=fine, otherwise=rough[1])
    agreed = InOrder(
        linear, Kept("Spline", Consensus(attempts), _deforms, ("usual", "stiff"), refined, stiff)
    )
    posed, warped = Remembered(posed_by_edges(plan)), warped_by_edges(plan)
    edges = Kept("Pose by edges", posed, partial(leads, -tuning.edge_lag), then=warped, otherwise=descended)
    doubtful = Kept(
        "Guide", edges, partial(leads, tuning.edge_lead), ("edges", "intensities"), otherwise=agreed
    )
    # One part of a slice can be far out although the whole matches well.
    again = InOrder(Amended(partial(replace, spline=None)), *plan.search(), middle)
    second = Kept("Search", again, matches_better)
    repeats = [middle] * (tuning.psr_repeats if plan.settings.method == "psr" else 0)
    sure = InOrder(second, *repeats, fine)
    usual = Kept("Minimum", descended, _is_sure, _SURE, then=sure, otherwise=doubtful)
    if plan.problem.landmarks:  # which can make descent sure of a match that is wrong far from them
        return BestOf("Guide", {"intensities": usual, "edges": InOrder(posed, warped)}, "worth", worth)
    return usual


_SURE = "by descent", "in doubt"


def _no_worse(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    return exceeds("worth", worth(pair, after), worth(pair, before) - tuned().linear_loss * sparseness(pair))


def _is_sure(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    return exceeds("edge match", edge_match(pair, after), tuned().sure_match[pair.problem.ndim])


def _explains(search: DiscreteSearch, pair: Pair, before: Estimate, after: Estimate) -> Findings:
    """A search moves something even where nothing has moved, or nothing corresponds."""
    first, second = (search.agreement(pair, estimate) for estimate in (before, after))
    least = max(first + tuned().search_gain * sparseness(pair) ** 0.5, tuned().search_agreement)
    return second > least, {"agreement before": first, "after": second, "least": least}


def _deforms(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    gained = edge_match(pair, after) - edge_match(pair, before)
    least = tuned().nearly_affine[gained < 0]
    passed, figures = exceeds("deformation in %", 100 * deformation(pair, after), 100 * least)
    return passed, {**figures, "gain in edge match": gained}
