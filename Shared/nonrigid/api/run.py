"""One recipe on one pair, from the caller's inputs and callbacks to a result."""

import time
import warnings
from collections.abc import Callable

from ..errors import RegistrationWarning
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..pairs.verdict import verdict_on
from ..recipes.recipe import Recipe
from ..settings import Settings
from ..stages.fold_repair import repaired
from ..stages.stage import Decision, Estimate, Monitor
from ..transforms.affine import Affine
from .result import Progress, Result
from .verdicts import whole_verdict


def run(
    recipe: Recipe,
    problem: Problem,
    settings: Settings,
    progress: Callable[[Progress], None] | None,
    stop: Callable[[], bool] | None,
    like: Pair | None = None,
) -> tuple[Result, Pair, Estimate]:
    """`like` is an earlier pair of the same sequence. The pair and estimate can start another run."""
    began, reached, has_stopped = time.perf_counter(), 0.0, False

    def show(label: str, fraction: float, shown: Estimate) -> None:
        nonlocal reached
        reached = max(reached, fraction)
        if progress:
            progress(Progress(label, reached, lambda: problem.restored(repaired(shown).transform)))

    def stopped() -> bool:
        nonlocal has_stopped
        has_stopped = has_stopped or bool(stop and stop())
        return has_stopped

    estimate = Estimate(Affine.identity(problem.ndim), settings.seed)
    for scan in (problem.fixed, problem.moving):
        if scan.field:
            names, figures = (scan.field.kind, "whole"), {"share of the box": scan.field.share}
            estimate = estimate.deciding(Decision(f"{scan.name}'s field of view", names[0], names, figures))
    show("Preparing", 0, estimate)
    pair = Pair(problem, recipe.sigma, recipe.equalise, like)
    estimate = repaired(recipe.stage(pair, estimate, Monitor(show, stopped, 0.04, 0.97)))
    show("Checking", 0.97, estimate)
    # No frame of a sequence is mirrored, and the trial would add a third to a fast run.
    verdict = (verdict_on if like or settings.preset == "fast" else whole_verdict)(pair, estimate.transform)
    transform = problem.restored(estimate.transform)
    show("Done", 1.0, estimate)
    if verdict.status == "failed":  # so that a failure cannot pass unseen
        warnings.warn(str(verdict), RegistrationWarning, stacklevel=3)
    seconds = time.perf_counter() - began
    grid, history = problem.inputs.channels[0][0].image.grid, estimate.history
    result = Result(
        transform,
        grid,
        settings,
        verdict,
        history,
        seconds,
        has_stopped,
        estimate.decisions,
        problem.outline_names,
        problem.inputs,
    )
    return result, pair, estimate
