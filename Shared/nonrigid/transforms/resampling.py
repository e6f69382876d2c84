"""Carry an image onto another grid, keeping its pixel type and its labels."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..parallel import parallel_map
from .chain import Transform
from .fitting import quick_over

INTERPOLATIONS = ("auto", "nearest", "linear", "cubic")


def resample(
    image: Image,
    transform: Transform,
    grid: Grid,
    interpolation: str = "auto",
    background: float | None = None,
) -> Image:
    """The value of `image` at `transform(x)`, for every voxel x of `grid`.

    Parameters
    ----------
    interpolation
        "auto" is "nearest" for label maps and "linear" for everything else.
    background
        The value outside `image`. By default 0, or the image's least value if that is negative, so that
        a CT is surrounded by air and not by water.
    """
    if interpolation not in INTERPOLATIONS:
        raise RegistrationError(f"Unknown interpolation {interpolation!r}: use one of {INTERPOLATIONS}.")
    if not image.grid.ndim == transform.ndim == grid.ndim:
        raise RegistrationError(
            f"The image is {image.grid.ndim}D, the transform {transform.ndim}D and the reference "
            f"{grid.ndim}D: use inputs of one dimension."
        )
    check_background(image, background)
    labelled = interpolation == "auto" and is_label_map(image)
    if background is None:
        least = np.fmin.reduce(image.array, axis=None)
        background = least if -np.inf < least < 0 and not labelled else 0
    order = 0 if labelled else {"nearest": 0, "cubic": 3}.get(interpolation, 1)
    source = image.array.reshape(*image.grid.shape, -1)
    channels = [source[..., c] for c in range(source.shape[-1])]
    if order == 3:
        channels = parallel_map(lambda c: ndimage.spline_filter(np.nan_to_num(c), mode="mirror"), channels)
    result = np.empty((*grid.shape, len(channels)), source.dtype)
    to_index = quick_over(transform, grid).then_index_of(image.grid)

    def fill(slab: slice) -> None:
        indices = to_index.map_grid(grid.crop([slab]))
        outside = ~image.grid.contains(indices)
        for c, channel in enumerate(channels):
            values = _interpolate(channel, np.moveaxis(indices, -1, 0), order, source.dtype)
            values[outside] = background
            result[slab, ..., c] = values

    parallel_map(fill, grid.slabs())
    return Image(result if image.is_vector else result[..., 0], grid)


def check_background(image: Image, background: float | None) -> None:
    dtype = image.array.dtype
    if background is not None and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not (limits.min <= background <= limits.max and background == int(background)):
            raise RegistrationError(
                f"The background is {background:g} and the pixels are {dtype}: "
                f"give a whole number from {limits.min} to {limits.max}."
            )


def is_label_map(image: Image) -> bool:
    """Whether the image holds whole numbers in flat patches, which must not be averaged."""
    if image.is_vector:
        return False
    array = np.moveaxis(image.array, int(np.argmax(image.grid.shape)), -1)
    for stride in (max(1, round((array.size / 1e6) ** (1 / (array.ndim - 1)))), 1):
        lines = array[(slice(None, None, stride),) * (array.ndim - 1)]
        if (lines != lines.flat[0]).any():
            break
    if array.dtype.kind == "f" and not np.array_equal(lines, np.round(lines)):
        return False
    steps = lines[..., 1:] != lines[..., :-1]
    # A scan changes value at most steps within its foreground; a label map only at its borders.
    foreground = lines[..., 1:] != np.median(lines[..., ::4])
    return bool(
        (steps & foreground).sum() <= 0.4 * foreground.sum() or len(np.unique(lines[..., 1:][steps])) <= 16
    )


def _interpolate(channel: np.ndarray, indices: np.ndarray, order: int, dtype: np.dtype) -> np.ndarray:
    if order == 0:  # indexing is exact for every pixel type
        nearest = [np.clip(i + 0.5, 0, n - 1).astype(np.intp) for i, n in zip(indices, channel.shape)]
        return channel[tuple(nearest)]
    mode = "nearest" if order == 1 else "mirror"
    values = ndimage.map_coordinates(channel, indices, np.float64, order, mode, prefilter=False)
    if dtype.kind in "iu":
        return np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values
