"""Writing images, in formats that can hold them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..transforms.resampling import is_label_map
from .outputs import staged, writing
from .paths import PathLike, suffix_of

VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")
_LOSSY_SUFFIXES = (".jpg", ".jpeg")
_IMAGE_SUFFIXES = (*VOLUME_SUFFIXES, ".png", ".tif", ".tiff", ".bmp", *_LOSSY_SUFFIXES)


def check_image_format(path: PathLike, grid: Grid, like: Image | None = None) -> None:
    """Refuse a format that would alter `grid`, or pixels like those of `like` (by default float32).

    Formats differ in many ways, so this writes a few voxels and sees what comes back.
    """
    suffix = suffix_of(path)
    if suffix not in _IMAGE_SUFFIXES:
        raise RegistrationError(
            f"The output '{path}' names no image format: use {', '.join(_IMAGE_SUFFIXES)}."
        )
    pixel = like.array[(0,) * like.grid.ndim] if like else np.float32(0)
    corner = grid.crop([slice(3)] * grid.ndim)
    sample = Image(np.zeros(corner.shape + pixel.shape, pixel.dtype), corner).to_sitk()
    copy = _written_and_read(sample, Path(path).name[-len(suffix) :])
    if copy is None or (copy.GetPixelID(), copy.GetSize()) != (sample.GetPixelID(), sample.GetSize()):
        lost = f"a {grid.ndim}D image of {sample.GetPixelIDTypeAsString()} pixels"
    elif _has_drifted(Image.from_sitk(copy).grid, grid):
        lost = "a sheared grid" if grid.is_sheared else "this image's spacing, origin and direction"
    elif like and suffix in _LOSSY_SUFFIXES and is_label_map(like):
        lost = "exact labels"
    else:
        return
    remedy = "try .png, or use .nrrd" if suffix in (*_LOSSY_SUFFIXES, ".bmp") else "use .nrrd"
    raise RegistrationError(f"The format of the output '{path}' cannot hold {lost}: {remedy}.")


def write_image(image: Image, path: PathLike) -> None:
    check_image_format(path, image.grid, image)
    _write(image.to_sitk(), path)


def write_in_slabs(part_on: Callable[[Grid], np.ndarray], grid: Grid, path: PathLike) -> None:
    """Write the image whose pixels `part_on` gives for any part of `grid`, holding only one copy."""
    whole = None
    for slab in grid.slabs(2_000_000):
        part_grid = grid.crop([slab])
        part = Image(part_on(part_grid), part_grid).to_sitk()
        if whole is None:
            whole = sitk.Image(grid.shape[::-1], part.GetPixelID(), part.GetNumberOfComponentsPerPixel())
            whole.SetOrigin(part.GetOrigin())
            whole.SetSpacing(part.GetSpacing())
            whole.SetDirection(part.GetDirection())
        whole[..., slab] = part
    _write(whole, path)


def check_sequence_format(path: PathLike, frame: Image) -> None:
    if suffix_of(path) not in VOLUME_SUFFIXES:
        raise RegistrationError(f"The output '{path}' names no 4D format: use {', '.join(VOLUME_SUFFIXES)}.")
    check_image_format(path, frame.grid, frame)


def write_frames(frames: Sequence[Image], path: PathLike, timed_like: PathLike) -> None:
    """Frames on one grid, as a file with one more dimension, which keeps the frame times of `timed_like`."""
    check_sequence_format(path, frames[0])
    header = sitk.ImageFileReader()
    header.SetFileName(str(timed_like))
    header.ReadImageInformation()
    times = header.GetOrigin()[3:4] + header.GetSpacing()[3:4]
    _write(sitk.JoinSeries([frame.to_sitk() for frame in frames], *times), path)


def _write(image: sitk.Image, path: PathLike) -> None:
    with staged(path) as draft, writing(path):
        sitk.WriteImage(image, str(draft))


def _written_and_read(image: sitk.Image, suffix: str) -> sitk.Image | None:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "trial" + suffix))
        try:
            sitk.WriteImage(image, path)
            return sitk.ReadImage(path)
        except RuntimeError:
            return None


def _has_drifted(corner: Grid, grid: Grid) -> bool:
    """Whether `corner`, continued, strays from `grid` by more than headers of five digits explain."""
    drift = np.abs(Grid(grid.shape, corner.axes, corner.origin).corners - grid.corners).max()
    return bool(drift > 0.01 * grid.spacing.min() + 5e-5 * grid.extent.max())
