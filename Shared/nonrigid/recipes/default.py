"""The presets "default", "fast" and "accurate", which differ in their settings and rows of the tuning."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..measures.pcanet import FilterBank
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..settings import Settings
from ..stages.combinators import Amended, Findings, InOrder, Kept, exceeds
from ..stages.consensus import Consensus
from ..stages.discrete_search import DiscreteSearch
from ..stages.evidence import deformation, edge_match
from ..stages.fold_repair import repaired
from ..stages.stage import Estimate, Stage
from ..tuning import overridden, tuned
from .plan import Plan
from .recipe import FROM_RESERVE, Recipe, abridged, start, unless_equal, with_reserve


def default(problem: Problem, settings: Settings, banks: Sequence[FilterBank]) -> Recipe:
    def varied(rows: Mapping[str, Any]) -> Stage:
        with overridden(**rows):
            return InOrder(*Plan(problem, settings, banks).levels())

    plan = Plan(problem, settings, banks)
    pose, linear, levels, sigma = start(problem, settings), plan.linear, plan.levels(), plan.sigmas[-1]
    if not settings.bspline:
        return Recipe(unless_equal(pose, linear), linear, sigma)
    middle = (len(levels) - 1) // 2
    descent, fine = InOrder(*levels[: middle + 1]), InOrder(*levels[middle + 1 :])
    rounds = plan.search()
    search = InOrder(*rounds, levels[middle])
    sure = partial(Kept, "Minimum", test=_is_sure, names=("by descent", "in doubt"))
    splines: Stage
    if problem.ndim == 3:
        pays = partial(_explains, rounds[0])
        tried = Kept("Search", InOrder(*rounds), pays, then=levels[middle], otherwise=descent)
        splines = InOrder(sure(InOrder(linear, descent), otherwise=with_reserve(linear, tried)), fine)
    else:  # a slice holds too little evidence to rank minima, and affords several attempts
        attempts = {
            "search": InOrder(linear, search, fine),
            "search in place": InOrder(FROM_RESERVE, search, fine),
            "sharp descent": InOrder(FROM_RESERVE, varied(tuned().sharp_levels)),
        }
        stiff = InOrder(linear, varied(tuned().stiff_levels))  # as for tissue sections
        agreed = Kept("Spline", Consensus(attempts), _deforms, ("usual", "stiff"), otherwise=stiff)
        # One part of a slice can be far out although the whole matches well.
        second = Kept("Search", InOrder(Amended(partial(replace, spline=None)), search), _matches_better)
        splines = sure(with_reserve(linear, descent), then=InOrder(second, fine), otherwise=agreed)
    finish = InOrder(Amended(repaired), plan.flow(), plan.fine_detail())
    following = InOrder(abridged(levels, partial(plan.level, brief=True)), finish)
    return Recipe(unless_equal(pose, splines, finish), following, sigma)


def _is_sure(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    return exceeds("edge match", edge_match(pair, after), tuned().sure_match[pair.problem.ndim])


def _matches_better(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    return exceeds("edge match", edge_match(pair, after), edge_match(pair, before) + tuned().match_noise)


def _explains(search: DiscreteSearch, pair: Pair, before: Estimate, after: Estimate) -> Findings:
    """A search moves something even where nothing has moved, or nothing corresponds."""
    first, second = (search.agreement(pair, estimate) for estimate in (before, after))
    least = max(first + tuned().search_gain, tuned().search_agreement)
    return second > least, {"agreement before": first, "after": second, "least": least}


def _deforms(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    return exceeds("deformation in %", 100 * deformation(pair, after), 100 * tuned().nearly_affine)
