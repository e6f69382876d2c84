"""The entry point for a sequence of frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import RegistrationError
from ..files.filters import FilterSource
from ..files.images import ImageSource
from ..pairs.pair import Pair
from ..pairs.problem import Inputs
from ..parallel import side_by_side, workers
from ..recipes.catalogue import problem_for, recipe_for
from ..recipes.next_frame import next_frame
from ..settings import Settings
from ..stages.combinators import NOTHING
from ..stages.stage import Estimate
from .result import Progress, Result
from .run import run
from .scans import read_banks, read_scan


def register_sequence(
    frames: Sequence[ImageSource],
    reference: int = 0,
    *,
    fixed_mask: ImageSource | None = None,
    filters: FilterSource | None = None,
    moving_filters: FilterSource | None = None,
    threads: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    cancel: Callable[[], bool] | None = None,
    stop: Callable[[], bool] | None = None,
    **settings: Any,
) -> list[Result]:
    """Register every frame to `frames[reference]`, whose own result is the identity.

    The reference is prepared once. Two chains of frames leave it side by side, in opposite directions round
    the cycle, and each frame starts from its neighbour's result. The keywords are those of `register`.
    """
    chosen = Settings(**settings)
    if reference not in range(len(frames)):
        raise RegistrationError(
            f"The reference frame is {reference}: give a number from 0 to {len(frames) - 1}."
        )
    results: dict[int, Result] = {}
    estimates: dict[int, Estimate] = {}
    reached = 0.0

    def report(number: int, step: Progress) -> None:
        nonlocal reached
        reached = max(reached, (len(results) + step.fraction) / len(frames))
        if progress:
            progress(replace(step, stage=f"Frame {number}: {step.stage}", fraction=reached))

    def solve(number: int, step: int, like: Pair | None) -> Pair:
        moving = fixed if number == reference else read_scan(f"frame {number}", frames[number])
        problem = problem_for(Inputs([(fixed, replace(moving, mask=None))]), chosen)
        recipe, previous = recipe_for(problem, chosen, *banks), number - step
        if number == reference:
            recipe = replace(recipe, stage=NOTHING)
        elif previous != reference and previous in estimates:
            recipe = next_frame(recipe, estimates.pop(previous), results[previous].verdict.match)
        shown = partial(report, number) if step > 0 else None  # only on the caller's thread
        results[number], pair, estimates[number] = run(recipe, problem, chosen, shown, stop, like)
        return pair

    def chain(step: int) -> None:
        for k in range(1, (len(frames) + 1) // 2):
            solve((reference + step * k) % len(frames), step, prepared)

    with workers(threads, cancel):
        fixed = read_scan("reference frame", frames[reference], fixed_mask)
        banks = read_banks(filters, moving_filters)
        prepared = solve(reference, 1, None)
        side_by_side(partial(chain, 1), partial(chain, -1))
        if len(frames) % 2 == 0:
            solve((reference + len(frames) // 2) % len(frames), 1, prepared)
    if progress and reached < 1:
        progress(Progress("Done", 1.0, lambda: results[reference].transform))
    return [results[number] for number in range(len(frames))]
