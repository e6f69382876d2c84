"""Images whose surroundings were blanked, as by skull stripping."""

import numpy as np

from ..tuning import tuned
from .filtering import blurred
from .image import Image


def supports(first: Image, second: Image) -> tuple[Image | None, Image | None]:
    """For each image, a mask of what was kept, if the other image shows much that was blanked in it.

    Left unmasked, the edge of a stripped brain would be drawn out to the other image's scalp.
    """
    kept = _kept(first), _kept(second)
    volumes = [mask.array.mean() * np.prod(mask.grid.extent) if mask else np.inf for mask in kept]
    first_kept, second_kept = np.less(volumes, tuned().support_ratio * np.flip(volumes))
    return kept[0] if first_kept else None, kept[1] if second_kept else None


def _kept(image: Image) -> Image | None:
    """The textured part, with a narrow rim, of an image that is otherwise exactly zero."""
    rim = float(np.median(image.grid.extent)) / 100
    coarse = image.crop(tuple(slice(None, None, max(1, round(rim / s))) for s in image.grid.spacing))
    kept = coarse.array != 0
    if not 0.01 < kept.mean() < 0.85:
        return None
    values = coarse.array[kept][:: max(1, kept.sum() // 20_000)]
    if np.unique(values, return_counts=True)[1].max() > 0.2 * len(values):
        return None  # a drawing or a label map, whose outline is all there is
    mask = blurred(Image(kept.astype(np.float32), coarse.grid), rim).array > 0.15
    return Image(mask, coarse.grid) if mask.mean() < 0.85 else None
