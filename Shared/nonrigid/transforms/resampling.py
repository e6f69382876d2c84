"""Carry an image onto another grid, keeping its pixel type and its labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..parallel import parallel_map
from .chain import Transform
from .fitting import quick_over
from .pixel_values import background_of, is_label_map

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
        The value outside `image`. By default 0 for a label map, and else `background_of(image)`.
    """
    return resample_frames([image], transform, grid, interpolation, background)[0]


def resample_frames(
    frames: Sequence[Image],
    transform: Transform,
    grid: Grid,
    interpolation: str = "auto",
    background: float | None = None,
) -> list[Image]:
    """`resample` for images of one grid and pixel type. All are treated alike, and mapped only once."""
    first = frames[0]
    if interpolation not in INTERPOLATIONS:
        raise RegistrationError(f"Unknown interpolation {interpolation!r}: use one of {INTERPOLATIONS}.")
    if not first.grid.ndim == transform.ndim == grid.ndim:
        raise RegistrationError(
            f"The image is {first.grid.ndim}D, the transform {transform.ndim}D and the reference "
            f"{grid.ndim}D: use inputs of one dimension."
        )
    check_background(first, background)
    labelled = interpolation == "auto" and all(map(is_label_map, frames))
    if background is None:
        background = 0 if labelled else background_of(first)
    order = 0 if labelled else {"nearest": 0, "cubic": 3}.get(interpolation, 1)
    dtype, pixel = first.array.dtype, first.array.shape[grid.ndim :]
    results = [np.empty(grid.shape + pixel, dtype) for _ in frames]
    channels = [frame.array[(..., *c)] for frame in frames for c in np.ndindex(pixel)]
    targets = [result[(..., *c)] for result in results for c in np.ndindex(pixel)]
    if order == 3:
        channels = parallel_map(lambda c: ndimage.spline_filter(np.nan_to_num(c), mode="mirror"), channels)
    to_index = quick_over(transform, grid).then_index_of(first.grid)

    def fill(slab: slice) -> None:
        indices = to_index.map_grid(grid.crop([slab]))
        outside = ~first.grid.contains(indices)
        for channel, target in zip(channels, targets):
            values = _interpolate(channel, np.moveaxis(indices, -1, 0), order, dtype)
            values[outside] = background
            target[slab] = values

    parallel_map(fill, grid.slabs())
    return [Image(result, grid) for result in results]


def check_background(image: Image, background: float | None) -> None:
    dtype = image.array.dtype
    if background is not None and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not (limits.min <= background <= limits.max and background == int(background)):
            raise RegistrationError(
                f"The background is {background:g} and the pixels are {dtype}: "
                f"give a whole number from {limits.min} to {limits.max}."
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
