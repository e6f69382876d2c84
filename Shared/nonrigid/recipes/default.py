"""The presets "default", "fast" and "accurate", which differ in their settings and rows of the tuning."""

from collections.abc import Sequence
from functools import partial

from ..measures.pcanet import FilterBank
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..settings import Settings
from ..stages.combinators import NOTHING, Amended, InOrder, Kept
from ..stages.fold_repair import repaired
from ..stages.stage import Estimate, Stage
from ..tuning import tuned
from .plan import Plan
from .recipe import Recipe, abridged, from_the_start


def default(problem: Problem, settings: Settings, banks: Sequence[FilterBank]) -> Recipe:
    plan = Plan(problem, settings, banks[0] if banks else None)
    linear, sigma = plan.linear, plan.sigmas[-1]
    if not settings.bspline:
        return Recipe(from_the_start(problem, settings, linear, NOTHING), linear, sigma)
    first, *rest = levels = plan.levels()
    splines: Stage = InOrder(*levels)
    if problem.ndim == 2:  # tissue sections are nearly affine, and only roughly alike
        stiff = InOrder(*plan.levels(tuned().nearly_affine_roughness))
        splines = Kept("Spline", first, _fits_more_than_noise, ("usual", "stiff"), InOrder(*rest), stiff)
    finish = InOrder(Amended(repaired), plan.fine_detail())
    following = InOrder(abridged(levels, partial(plan.level, brief=True)), finish)
    return Recipe(InOrder(from_the_start(problem, settings, linear, splines), finish), following, sigma)


def _fits_more_than_noise(pair: Pair, before: Estimate, after: Estimate) -> tuple[bool, dict[str, float]]:
    costs, needed = after.history[-1].costs, tuned().nearly_affine_gain
    return costs[0] - costs[-1] > needed, {"gain in nats": costs[0] - costs[-1], "needed": needed}
