"""Which part of an image was measured. Where a scan was cut off, its edge is not anatomy."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..parallel import parallel_map
from ..tuning import tuned
from .filtering import thinned
from .image import Image
from .outline import convex_share, eroded, faces, opened, within_cuts


@dataclass(frozen=True, eq=False)
class FieldOfView:
    kind: str
    mask: Image
    share: float


def fields_of_view(first: Image, second: Image, cuts: bool = True) -> list[FieldOfView | None]:
    """Blank surroundings are air, unless their edge was drawn with ruler or compass, or they leave an island
    much smaller than the body in the other image, as they do of a stripped brain."""

    def field(image: Image, other: Image) -> FieldOfView | None:
        array, theirs, tuning = image.array.squeeze(), other.array.squeeze(), tuned()
        shown = _not_blank(array, tuning.blank_tolerance[array.ndim])
        # Vessels, or scattered parts, fill little of their hull.
        if not 0.002 < shown.mean() < 0.99 or shown.mean() < (convex := convex_share(shown)) / 2:
            return None
        inside, kind = within_cuts(shown, image.grid.spacing[np.greater(image.grid.shape, 1)]), "cut off"
        island = faces(shown).mean() < tuning.island_contact and array[~shown].mean() < array.mean()
        if island and theirs.ndim == array.ndim and (body := _body(theirs)).any():
            sizes = convex * _size(image), convex_share(body) * _size(other)
            if sizes[0] < tuning.stripped_ratio * sizes[1]:
                inside = inside & _not_blank(array, tuning.stripped_tolerance)
                kind = "an island"
        if kind == "cut off" and not cuts:
            return None
        for _ in range(max(1, round(max(inside.shape) * tuning.field_margin))):
            inside = narrower if _width(narrower := eroded(inside)) > 2 else inside
        if inside.all() or _width(inside) < 2:
            return None
        mask = Image(inside.reshape(image.grid.shape), image.grid).trimmed()
        return FieldOfView(kind, mask, float(inside.mean()))

    both = parallel_map(lambda image: _coarse(image.upright()), (first, second))
    return parallel_map(lambda images: field(*images), (both, both[::-1]))


def _size(image: Image) -> float:
    return float(np.prod(image.grid.extent[np.greater(image.grid.shape, 1)]))


def _width(mask: np.ndarray) -> int:
    return min(
        (s.stop - s.start for box in ndimage.find_objects(mask.view(np.uint8)) for s in box), default=0
    )


def _coarse(image: Image) -> Image:
    strides = np.divide(image.grid.shape, tuned().outline_voxels[image.array.squeeze().ndim]).round().clip(1)
    coarse = image.crop(tuple(slice(int(s) // 2, None, int(s)) for s in strides))
    array = np.nan_to_num(coarse.array.astype(np.float32), posinf=0, neginf=0)
    step = np.ptp(np.quantile(thinned(array, 20_000), [0.01, 0.99])) / 1000 or 1
    return Image(np.round(array / step), coarse.grid)  # interpolation leaves a blank not quite even


def _not_blank(array: np.ndarray, tolerance: float) -> np.ndarray:
    """What one value surrounds. Drawings and label maps are kept whole: their outline is all there is."""
    blank, share = _commonest(faces(array))
    some = thinned(array, 20_000)
    if share < 0.1 or not (some := some[some != blank]).size or _commonest(some)[1] > 0.2:
        return np.ones(array.shape, bool)
    return _enclosed(np.abs(array - blank) <= tolerance * np.median(np.abs(some - blank)))


def _body(array: np.ndarray) -> np.ndarray:
    air, mean = np.quantile(thinned(array), 0.05), array.mean()
    return _enclosed(array < air + (mean - air) / 3)


def _enclosed(empty: np.ndarray) -> np.ndarray:
    """All that the emptiness does not reach from the image's faces, less specks and lettering."""
    regions, count = ndimage.label(opened(empty))
    outer = np.bincount(faces(regions), minlength=count + 1) > 0
    outer[0] = False
    parts, _ = ndimage.label(opened(~outer[regions]))
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    return (sizes > sizes.max() / 20)[parts]


def _commonest(values: np.ndarray) -> tuple[float, float]:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()]), counts.max() / values.size
