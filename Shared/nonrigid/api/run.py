"""One recipe on one pair, from the caller's inputs and callbacks to a result."""

import time
import warnings
from collections.abc import Callable

from numpy.typing import ArrayLike

from ..errors import RegistrationWarning
from ..files.filters import FilterSource, as_filter_bank
from ..files.images import ImageSource, as_image
from ..images.grid import Grid
from ..measures.pcanet import FilterBank
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..pairs.scan import Scan
from ..pairs.verdict import verdict_on
from ..recipes.recipe import Recipe
from ..settings import Settings
from ..stages.fold_repair import repaired
from ..stages.stage import Estimate, Monitor
from ..transforms.affine import Affine
from .result import Progress, Result


def read_scan(
    role: str, image: ImageSource, mask: ImageSource | None = None, guides: ArrayLike | None = None
) -> Scan:
    mask_name = f"The {role.removesuffix(' image')} mask"
    return Scan.checked(
        role, as_image(image, f"The {role}"), None if mask is None else as_image(mask, mask_name), guides
    )


def read_banks(*sources: FilterSource | None) -> list[FilterBank | None]:
    return [None if source is None else as_filter_bank(source) for source in sources]


def run(
    recipe: Recipe,
    problem: Problem,
    settings: Settings,
    fixed_grid: Grid,
    progress: Callable[[Progress], None] | None,
    stop: Callable[[], bool] | None,
    like: Pair | None = None,
) -> tuple[Result, Pair, Estimate]:
    """`like` is an earlier pair with the same fixed image. The pair and estimate can start another run."""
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
    show("Preparing", 0, estimate)
    pair = Pair(problem, recipe.sigma, recipe.equalise, like)
    estimate = repaired(recipe.stage(pair, estimate, Monitor(show, stopped, 0.04, 0.97)))
    show("Checking", 0.97, estimate)
    verdict, transform = verdict_on(pair, estimate.transform), problem.restored(estimate.transform)
    show("Done", 1.0, estimate)
    if verdict.status == "failed":  # so that a failure cannot pass unseen
        warnings.warn(str(verdict), RegistrationWarning, stacklevel=3)
    seconds = time.perf_counter() - began
    result = Result(
        transform, fixed_grid, settings, verdict, estimate.history, seconds, has_stopped, estimate.decisions
    )
    return result, pair, estimate
