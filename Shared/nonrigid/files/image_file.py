"""All that an image file holds: its voxels, and what gives them their meaning."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..images.grid import Grid
from ..images.image import Image
from ..transforms.chain import Transform
from ..transforms.resampling import resample_frames
from .units import SECONDS


@dataclass(frozen=True)
class FrameIndex:
    """What tells the frames of a sequence apart. The values are text, as in Slicer."""

    values: tuple[str, ...]
    name: str = "time"
    unit: str = "s"

    @classmethod
    def regular(cls, count: int, step: float = 1, start: float = 0, unit: str = "s") -> FrameIndex:
        return cls(tuple(f"{start + k * step:.9g}" for k in range(count)), unit=unit)

    def start_and_step(self) -> tuple[float, float] | None:
        """In seconds, if the values are times. None unless they are numbers that rise evenly."""
        try:
            times = np.array(self.values, float) * SECONDS.get(self.unit, 1)
        except ValueError:
            return None
        step = (times[-1] - times[0]) / (len(times) - 1)
        return (times[0], step) if step > 0 and np.allclose(np.diff(times), step, 1e-3, 0) else None


@dataclass(frozen=True, eq=False)
class ImageFile:
    """`images` share a grid. Several are frames if there is an `index`, and else layers of segments.

    `keys` are the fields in which Slicer describes segments and sequences. With a `palette`, (n, 3 or 4),
    the voxels number its colours. `labelled` is whether the file says that they are labels.
    """

    images: Sequence[Image]
    index: FrameIndex | None = None
    keys: Mapping[str, str] = field(default_factory=dict)
    palette: np.ndarray | None = None
    labelled: bool = False

    @property
    def grid(self) -> Grid:
        return self.images[0].grid

    def in_colour(self) -> ImageFile:
        if self.palette is None:
            return self
        images = [Image(self.palette.take(i.array, axis=0, mode="clip"), i.grid) for i in self.images]
        return replace(self, images=images, palette=None)

    def resampled(
        self, transform: Transform, grid: Grid, interpolation: str = "auto", background: float | None = None
    ) -> ImageFile:
        """As `resample`, for every frame or layer."""
        source = self
        if self.labelled and interpolation in ("auto", "nearest"):
            interpolation = "nearest"
        else:
            source = replace(self.in_colour(), labelled=False)
        background = 0 if background is None and self.labelled else background
        return replace(
            source, images=resample_frames(source.images, transform, grid, interpolation, background)
        )
