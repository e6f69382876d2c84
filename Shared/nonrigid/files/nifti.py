"""NIfTI files that SimpleITK misplaces or cannot open. The sform, where there is one, places the voxels."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..limits import check_voxels
from .image_file import FrameIndex, ImageFile
from .itk import frame_grid, has_drifted, metadata
from .paths import library, reading
from .units import SECONDS

LABEL_INTENTS = (1002, 1003)
_RAS_VECTORS = 1006
_RAS = np.array([-1, -1, 1])
_MILLIMETRES = {1: 1e3, 3: 1e-3}  # by unit code


def departs_from_sform(header: sitk.ImageFileReader) -> bool:
    """ITK takes the qform or pixdim where the sform is sheared, or disagrees with them."""
    fields = metadata(header)
    if int(fields.get("sform_code", 0)) <= 0 or "srow_x" not in fields:
        return False
    sform = np.array([fields[f"srow_{axis}"].split() for axis in "xyz"], float)
    found = frame_grid(header)
    if found.ndim == 2 and sform[2, :2].any():  # a picture has no room for its plane's tilt
        return False
    stated = _grid(found.shape, sform, int(fields.get("xyzt_units", 0)))
    return bool(np.linalg.det(stated.axes)) and has_drifted(found, stated)


def read_nifti(path: Path, name: str) -> ImageFile:
    nibabel = library("nibabel", name)
    with reading(name):
        file = nibabel.load(path)
        check_voxels(file.shape, name)
        array, header = np.asanyarray(file.dataobj).T, file.header
        intent, ndim = header["intent_code"], min(3, array.ndim)
        grid = _grid(array.shape[-ndim:], file.affine[:3], int(header["xyzt_units"]))
    if ndim < 2 or not np.linalg.det(grid.axes):
        raise RegistrationError(f"{name} has no valid geometry: give a 2D or 3D image with a sform or qform.")
    count = array.shape[-4] if array.ndim > 3 else 1
    if array.dtype.names:
        array = np.stack([array[colour] for colour in array.dtype.names])
    array = np.moveaxis(array.reshape(-1, count, *grid.shape), 0, -1)
    if intent == _RAS_VECTORS and array.shape[-1] == 3:
        array = array * _RAS.astype(np.int8)
    array = np.array(
        array[..., 0] if array.shape[-1] == 1 else array, array.dtype.newbyteorder("="), order="C"
    )
    seconds = SECONDS.get(header.get_xyzt_units()[1], 1)
    index = FrameIndex.regular(count, seconds * (header["pixdim"][4] or 1), seconds * header["toffset"])
    frames = [Image(frame, grid) for frame in array]
    return ImageFile(frames, index if count > 1 else None, labelled=intent in LABEL_INTENTS)


def _grid(shape: tuple[int, ...], affine: np.ndarray, units: int) -> Grid:
    ndim = len(shape)
    matrix = (_RAS[:, None] * affine * _MILLIMETRES.get(units & 7, 1))[:ndim]
    return Grid(shape, matrix[:, :ndim][:, ::-1], matrix[:, 3])
