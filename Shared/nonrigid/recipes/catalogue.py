"""Which recipe the settings ask for."""

from dataclasses import replace

from ..errors import RegistrationError
from ..measures.pcanet import FilterBank
from ..pairs.edge_match import match_sigma
from ..pairs.pair import Pair
from ..pairs.problem import Inputs, Problem
from ..settings import LI_METHODS, Settings
from ..stages.combinators import NOTHING, Findings, InOrder, Kept
from ..stages.correction import Correction
from ..stages.stage import Estimate
from .default import default
from .published import li_2015, zhu_2018
from .recipe import Recipe


def problem_for(inputs: Inputs, settings: Settings) -> Problem:
    return Problem(inputs, cuts=settings.preset != "paper")


def recipe_for(
    problem: Problem,
    settings: Settings,
    bank: FilterBank | None = None,
    moving_bank: FilterBank | None = None,
) -> Recipe:
    make = (li_2015 if settings.method in LI_METHODS else zhu_2018) if settings.preset == "paper" else default
    if moving_bank and (not bank or make is default):
        raise RegistrationError(
            'moving_filters needs filters for the fixed image too, and the preset "paper": the other presets '
            "compare the images filter by filter, so give them one bank."
        )
    if bank and settings.method != "psr":
        raise RegistrationError(
            f'The method {settings.method!r} takes no filters: use "psr", or leave them out.'
        )
    banks = (bank, moving_bank or bank) if bank else ()
    for given in banks:
        given.check_dimension(problem.ndim)
    if settings.correct_only:
        if not problem.steered:
            raise RegistrationError(
                "correct_only has nothing to correct: give guiding landmarks, or guiding or rigid structures."
            )
        return Recipe(Correction(), NOTHING, match_sigma(problem))
    recipe = make(problem, settings, banks)
    stage = recipe.stage
    if problem.fixed.outlines and settings.search and not problem.landmarks:
        again = make(problem, replace(settings, search=False), banks).stage
        stage = Kept("Start", stage, _near_the_outlines, ("searched", "from the outlines"), otherwise=again)
    return replace(
        recipe, stage=InOrder(stage, Correction() if problem.steered and settings.bspline else None)
    )


def _near_the_outlines(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    miss = pair.problem.anchors.mean_miss(after.transform) if pair.problem.anchors else 0
    return miss < pair.problem.allowed_miss, {"miss": miss, "most": pair.problem.allowed_miss}
