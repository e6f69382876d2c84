"""The entry point for a sequence of frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..errors import RegistrationError
from ..files.filters import FilterSource
from ..files.images import ImageSource
from ..pairs.problem import Inputs
from ..parallel import workers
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

    The reference is prepared once, and each frame starts from the result of its neighbour nearer the
    reference, which spares it the coarse levels. The keywords are those of `register`.
    """
    chosen = Settings(**settings)
    if reference not in range(len(frames)):
        raise RegistrationError(
            f"The reference frame is {reference}: give a number from 0 to {len(frames) - 1}."
        )
    estimates: dict[int, Estimate] = {}
    pair = None
    results: dict[int, Result] = {}

    def report(step: Progress) -> None:
        if progress:
            stage, fraction = f"Frame {number}: {step.stage}", (len(results) + step.fraction) / len(frames)
            progress(replace(step, stage=stage, fraction=fraction))

    with workers(threads, cancel):
        fixed = read_scan("reference frame", frames[reference], fixed_mask)
        banks = read_banks(filters, moving_filters)
        for number in (*range(reference, len(frames)), *range(reference - 1, -1, -1)):
            moving = fixed if number == reference else read_scan(f"frame {number}", frames[number])
            problem = problem_for(Inputs([(fixed, replace(moving, mask=None))]), chosen)
            recipe = recipe_for(problem, chosen, *banks)
            previous = number - 1 if number > reference else number + 1
            if number == reference:
                recipe = replace(recipe, stage=NOTHING)
            elif previous != reference:
                recipe = next_frame(recipe, estimates.pop(previous), results[previous].verdict.match)
            results[number], pair, estimates[number] = run(recipe, problem, chosen, report, stop, pair)
    return [results[number] for number in range(len(frames))]
