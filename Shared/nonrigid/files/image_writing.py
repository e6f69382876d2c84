"""Writing images, in formats that can hold them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..transforms.pixel_values import is_label_map
from .image_file import ImageFile
from .images import as_image, as_image_file
from .integrity import NIFTI_SUFFIXES, is_cut_short
from .itk import has_drifted, itk_path, read_header, to_sitk
from .nrrd import write_list
from .outputs import check_room, staged, writing
from .paths import PathLike, suffix_of
from .pictures import LOSSY_SUFFIXES, PICTURE_SUFFIXES, pixel_grid, write_picture
from .tiff import TIFF_SUFFIXES

VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")
_IMAGE_SUFFIXES = (*VOLUME_SUFFIXES, *TIFF_SUFFIXES, *PICTURE_SUFFIXES)


def check_image_format(path: PathLike, grid: Grid, like: Image | ImageFile | None = None) -> None:
    """Refuse a format that would alter `grid`, or contents like those of `like` (by default float32).

    Formats differ in many ways, so this writes a few voxels and sees what comes back.
    """
    suffix = suffix_of(path)
    if suffix not in _IMAGE_SUFFIXES:
        raise RegistrationError(
            f"The output '{path}' names no image format: use {', '.join(_IMAGE_SUFFIXES)}."
        )
    file = as_image_file(like) if like else None
    if file:
        _check_list(file, path)
    pixel = np.asarray(file.images[0].array[(0,) * file.grid.ndim] if file else np.float32(0))
    pixel = pixel if file is None or file.palette is None else file.palette[0]
    corner = grid.crop([slice(5)] * grid.ndim)
    sample = Image(np.zeros(corner.shape + pixel.shape, pixel.dtype), corner).to_sitk()
    copy = _written_and_read(sample, path)
    if suffix in LOSSY_SUFFIXES and pixel.shape not in ((), (3,)):
        copy = None
    if copy is None or (copy.to_sitk().GetPixelID(), copy.grid.shape) != (sample.GetPixelID(), corner.shape):
        lost = f"a {grid.ndim}D image of {sample.GetPixelIDTypeAsString()} pixels"
    elif has_drifted(copy.grid, grid):
        lost = "a sheared grid" if grid.is_sheared else "this image's spacing, origin and direction"
    elif file and suffix in LOSSY_SUFFIXES and is_label_map(file.images[0]):
        lost = "exact labels"
    else:
        return
    remedy = "try .png, or use .nrrd" if suffix in (*LOSSY_SUFFIXES, ".bmp") else "use .nrrd"
    raise RegistrationError(f"The format of the output '{path}' cannot hold {lost}: {remedy}.")


def write_image(image: Image | ImageFile, path: PathLike) -> None:
    file = as_image_file(image)
    check_image_format(path, file.grid, file)
    unscaled = file.grid.matches(pixel_grid(file.grid.shape))
    with staged(path) as draft, writing(path):
        if _is_list(file, path):
            write_list(file.in_colour(), draft)
        elif file.palette is not None and suffix_of(path) == ".png" and unscaled:
            write_picture(file.images[0], draft, file.palette)
        elif suffix_of(path) in LOSSY_SUFFIXES:  # on a full disk, ITK's writer ends the process
            write_picture(as_image(file), draft)
        else:
            _write_checked(lambda: to_sitk(file), draft)


def write_in_slabs(part_on: Callable[[Grid], np.ndarray], grid: Grid, path: PathLike) -> None:
    """Write the image whose pixels `part_on` gives for any part of `grid`, holding only one copy."""

    def assembled() -> sitk.Image:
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
        return whole

    with staged(path) as draft, writing(path):
        _write_checked(assembled, draft)


def _is_list(file: ImageFile, path: PathLike) -> bool:
    """Whether to write Slicer's form of NRRD. A plain 4D image stays one unless it is named .seq.nrrd."""
    if suffix_of(path) != ".nrrd":
        return False
    if file.index:
        return bool(file.keys) or ".seq." in Path(path).name.lower() or file.grid.ndim == 2
    return bool(file.keys) or len(file.images) > 1


def _check_list(file: ImageFile, path: PathLike) -> None:
    if "DWMRI_b-value" in file.keys:
        raise RegistrationError(
            f"The output '{path}' would lose the diffusion gradients' frame: carry the volume in Slicer."
        )
    if _is_list(file, path) or len(file.images) == 1:
        return
    if not file.index:
        lost, remedy = "overlapping segments", ".seg.nrrd"
    elif suffix_of(path) not in VOLUME_SUFFIXES or file.grid.ndim == 2:
        lost, remedy = f"{file.grid.ndim}D frames", ".seq.nrrd"
    elif not file.index.start_and_step():
        lost, remedy = f"frames whose {file.index.name} does not rise evenly", ".seq.nrrd"
    else:
        return
    raise RegistrationError(f"The format of the output '{path}' cannot hold {lost}: use {remedy}.")


def _write_checked(make: Callable[[], sitk.Image], path: Path) -> None:
    """Several of ITK's writers pass over a full disk, so the file is read back once the image is freed."""
    sitk.WriteImage(make(), itk_path(path))
    if not _is_whole(path):
        raise OSError("it was cut short")


def _is_whole(path: Path) -> bool:
    try:
        if suffix_of(path).startswith(NIFTI_SUFFIXES):  # its size tells, which spares unpacking it
            return not is_cut_short(read_header(path, "The output"))
        return bool(as_image_file(path))
    except RegistrationError:
        return False


def _written_and_read(image: sitk.Image, like: PathLike) -> Image | None:
    with writing(like), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trial" + Path(like).name[-len(suffix_of(like)) :])
        check_room(path, 8192)  # a full disk must not pass for a fault of the format
        try:
            sitk.WriteImage(image, itk_path(path))
            file = as_image_file(path)
        except (RuntimeError, RegistrationError):
            return None
        return (
            Image(np.stack([i.array for i in file.images], -1), file.grid) if file.index else as_image(file)
        )
