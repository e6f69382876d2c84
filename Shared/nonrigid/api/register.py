"""The entry point for one pair of images."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ..files.filters import FilterSource
from ..files.images import ImageSource
from ..files.structures import StructureSource
from ..files.transforms import TransformSource
from ..parallel import workers
from ..recipes.catalogue import problem_for, recipe_for
from ..settings import Settings
from .result import Progress, Result
from .run import run
from .scans import read_banks, read_inputs


def register(
    fixed: ImageSource | Sequence[ImageSource],
    moving: ImageSource | Sequence[ImageSource],
    *,
    method: str = "ja",
    preset: str = "default",
    fixed_mask: ImageSource | None = None,
    moving_mask: ImageSource | None = None,
    initial_transform: TransformSource | None = None,
    guides: tuple[ArrayLike, ArrayLike] | None = None,
    guide_labels: tuple[StructureSource, StructureSource] | None = None,
    rigid_labels: StructureSource | None = None,
    filters: FilterSource | None = None,
    moving_filters: FilterSource | None = None,
    threads: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    cancel: Callable[[], bool] | None = None,
    stop: Callable[[], bool] | None = None,
    **settings: Any,
) -> Result:
    """Find the fold-free transform that takes each point of `fixed` to its match in `moving`.

    Parameters
    ----------
    fixed, moving
        2D or 3D images, on any grids: SimpleITK images, `nonrigid.Image` objects or paths. Two equally
        long lists are channels, matched pair by pair under one transform, on the first fixed grid.
    method
        "ja" (Li et al. 2015), "psr" (Zhu et al. 2018), or one of the measures that they compare with.
    preset
        "default", "fast", "accurate", or "paper" for the algorithm as published.
    fixed_mask, moving_mask
        Images on any grid. Only where they are nonzero is the match measured.
    initial_transform
        A first guess, from fixed to moving. The result includes it.
    guides
        Fixed and moving landmarks, each (n, ndim). Three or more give the start. All pull the result,
        which is corrected at the end to meet them.
    guide_labels
        Structures on the fixed and the moving image, whose surfaces are brought together: two label maps,
        paired by value, or two .seg.nrrd files or dictionaries of masks, paired by name.
    rigid_labels
        Structures on the fixed image, in the same forms. Each moves as one rigid body.
    filters, moving_filters
        For "psr", trained filters in place of those learned from the pair. Only the published form takes
        a second bank for the moving image.
    threads
        By default every core. The result does not depend on it.
    progress, cancel, stop
        Called often. `cancel()` raises `Cancelled` when true; `stop()` keeps the result so far.
    **settings
        Fields of `Settings`, which replace the preset's values.

    Examples
    --------
    >>> result = register("t1.nrrd", "t2.nrrd")
    >>> aligned = result.resample("t2.nrrd")
    """
    chosen = Settings(method, preset, **settings)
    with workers(threads, cancel):
        inputs = read_inputs(
            fixed, moving, fixed_mask, moving_mask, initial_transform, guides, guide_labels, rigid_labels
        )
        problem = problem_for(inputs, chosen)
        return run(
            recipe_for(problem, chosen, *read_banks(filters, moving_filters)), problem, chosen, progress, stop
        )[0]
