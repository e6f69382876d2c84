"""The entry point for a sequence of frames."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..errors import RegistrationError
from ..evaluation.verdict import Verdict
from ..files.filters import FilterSource
from ..files.images import ImageSource
from ..parallel import workers
from ..pipeline.problem import Problem, Scan
from ..pipeline.run import Run
from ..settings import Settings
from .register import flagged, measures_for
from .result import Progress, Result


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
    chosen = Settings.create(**settings)
    if reference not in range(len(frames)):
        raise RegistrationError(
            f"The reference frame is {reference}: give a number from 0 to {len(frames) - 1}."
        )
    runs: dict[int, Run] = {}
    results: dict[int, Result] = {}

    def report(step: Progress) -> None:
        if progress:
            stage, fraction = f"Frame {number}: {step.stage}", (len(results) + step.fraction) / len(frames)
            progress(replace(step, stage=stage, fraction=fraction))

    with workers(threads, cancel):
        fixed = Scan.checked("reference frame", frames[reference], fixed_mask)
        for number in (*range(reference, len(frames)), *range(reference - 1, -1, -1)):
            moving = fixed if number == reference else Scan.checked(f"frame {number}", frames[number])
            problem = Problem(fixed, replace(moving, mask=None))
            measures = measures_for(problem, chosen, filters, moving_filters)
            previous = number - 1 if number > reference else number + 1
            neighbour = runs.get(reference) if previous == reference else runs.pop(previous, None)
            # A frame that cannot follow its neighbour, as after a jump, is solved from the start.
            for follows in (True, False) if neighbour and previous != reference else (False,):
                run = runs[number] = Run(problem, chosen, measures, report, stop)
                run.prepare(like=neighbour)
                if neighbour and follows:
                    run.follow(neighbour)
                elif neighbour:
                    run.solve()
                result = run.finish(fixed.image.grid)
                if not follows or _holds_up(result.verdict, results[previous].verdict):
                    break
            results[number] = flagged(result)
    return [results[number] for number in range(len(frames))]


def _holds_up(verdict: Verdict, neighbours: Verdict) -> bool:
    return verdict.status != "failed" and verdict.match > 0.85 * neighbours.match
