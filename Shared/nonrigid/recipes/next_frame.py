"""A frame of a sequence, which starts from its neighbour's result."""

from dataclasses import replace
from functools import partial

from ..pairs.pair import Pair
from ..pairs.verdict import verdict_on
from ..stages.combinators import Amended, InOrder, Kept
from ..stages.fold_repair import repaired
from ..stages.stage import Estimate
from ..tuning import tuned
from .recipe import Recipe, unless_equal


def next_frame(recipe: Recipe, neighbour: Estimate, neighbours_match: float) -> Recipe:
    """A frame that cannot follow its neighbour, as after a jump, is solved from the start."""

    def holds_up(pair: Pair, before: Estimate, after: Estimate) -> tuple[bool, dict[str, float]]:
        verdict, needed = (
            verdict_on(pair, repaired(after).transform),
            tuned().neighbour_match * neighbours_match,
        )
        return verdict.status != "failed" and verdict.match > needed, {
            "edge match": verdict.match,
            "least edge match": needed,
        }

    start = Amended(partial(replace, affine=neighbour.affine, spline=neighbour.spline))
    names = "from the neighbour", "afresh"
    stage = Kept("Start", InOrder(start, recipe.following), holds_up, names, otherwise=recipe.stage)
    return replace(recipe, stage=unless_equal(stage))
