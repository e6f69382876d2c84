"""What a registration reports while it runs, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

import SimpleITK as sitk

from ..files.images import ImageSource, as_image_file
from ..files.itk import to_sitk
from ..images.grid import Grid
from ..pairs.verdict import Verdict
from ..settings import Settings
from ..stages.stage import Decision
from ..stages.stage import StageHistory as StageHistory
from ..transforms.chain import Transform


@dataclass(frozen=True)
class Progress:
    """`fraction` runs from 0 to 1. `transform()` builds the result so far, on any thread and at any time."""

    stage: str
    fraction: float
    transform: Callable[[], Transform]


@dataclass(frozen=True, eq=False)
class Result:
    transform: Transform
    fixed_grid: Grid
    settings: Settings
    verdict: Verdict
    history: tuple[StageHistory, ...]
    seconds: float
    stopped_early: bool = False
    decisions: tuple[Decision, ...] = ()

    def resample(
        self, moving: ImageSource, interpolation: str = "auto", background: float | None = None
    ) -> sitk.Image:
        """`moving`, or any image in its space, on the fixed grid. Pixel types and labels are kept."""
        file = as_image_file(moving, "The image to resample")
        return to_sitk(file.resampled(self.transform, self.fixed_grid, interpolation, background))
