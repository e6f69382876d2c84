"""A folder of DICOM slices, or a file of DICOM frames, as one volume."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..limits import check_voxels
from ..parallel import parallel_map
from .dicom_frames import read_slices
from .image_file import ImageFile
from .itk import itk_path
from .paths import explained, parts_of

_POSITION_TOLERANCE = 0.1  # in slices; scanners round the positions that they record


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        marked = file.read(132)[128:] == b"DICM"  # older files lack the mark
    return marked or sitk.ImageFileReader.GetImageIOFromFileName(itk_path(path)) == "GDCMImageIO"


def read_dicom_file(path: Path, name: str) -> ImageFile:
    slices, index = read_slices(path, name)
    image = _stacked(slices, name)
    if index is None:
        return ImageFile([image])
    return ImageFile([Image(frame[None], image.grid.crop([slice(1)])) for frame in image.array], index)


def read_dicom_folder(folder: Path, name: str) -> Image:
    """The folder's only series."""
    with explained(f"{name} cannot be read", "give a folder with one whole DICOM series"):
        files = _series_files(folder, name)
    first = _read_slices(files[0], name)
    check_voxels((len(files), len(first), *first[0].grid.shape), name)
    others = parallel_map(lambda file: _read_slices(file, name), files[1:])
    return _stacked([image for images in (first, *others) for image in images], name)


def _stacked(slices: list[Image], name: str) -> Image:
    """The slices in the order of their positions. A tilted gantry gives a sheared grid."""
    first = slices[0]
    if len(slices) == 1:
        return first
    if first.grid.shape[0] > 1 or any(
        s.array.shape != first.array.shape
        or not np.allclose(s.grid.axes[:, 1:], first.grid.axes[:, 1:], atol=1e-3)
        for s in slices
    ):
        raise RegistrationError(
            f"{name} holds {len(slices)} images that are not slices of one volume: export one volume alone."
        )
    normal = np.cross(first.grid.axes[:, 2], first.grid.axes[:, 1])
    slices.sort(key=lambda s: float(s.grid.origin @ normal))
    origins = np.array([s.grid.origin for s in slices])
    axes = np.column_stack([_slice_step(origins, name), first.grid.axes[:, 1:]])
    array = np.concatenate([s.array for s in slices])
    return Image(array, Grid(array.shape[:3], axes, origins[0]))


def _series_files(folder: Path, name: str) -> list[str]:
    series = {
        uid: sitk.ImageSeriesReader.GetGDCMSeriesFileNames(itk_path(folder), uid)
        for uid in sitk.ImageSeriesReader.GetGDCMSeriesIDs(itk_path(folder))
    }
    if not series:
        raise RegistrationError(f"{name} is a folder with no DICOM images: give the folder of the slices.")
    if len(series) > 1:
        listing = "; ".join(
            f"{len(files)} files from '{Path(files[0]).name}' ({uid})" for uid, files in series.items()
        )
        raise RegistrationError(
            f"{name} holds {len(series)} series ({listing}): put one in a folder of its own."
        )
    (files,) = series.values()
    # GDCM leaves out a slice that it cannot parse, which would shorten the volume unnoticed.
    first, listed = Path(files[0]), {Path(file).name for file in files}
    for skipped in (part for part in parts_of(folder) if part.name not in listed and part.name[0] != "."):
        kind = _storage_class(skipped)
        if (
            kind == _storage_class(first)
            if kind
            else skipped.suffix.lower() == first.suffix.lower() == ".dcm"
        ):
            raise RegistrationError(
                f"{name} has a truncated or damaged slice, '{skipped.name}': copy it again."
            )
    return list(files)


def _storage_class(path: Path) -> bytes | None:
    """What a DICOM file says that it is: a CT slice, say, or a structure set."""
    with path.open("rb") as file:
        found = re.search(rb"DICM.*?(1\.2\.840\.10008\.[\d.]+)", file.read(256), re.DOTALL)
    return found[1] if found else None


def _read_slices(file: str, name: str) -> list[Image]:
    name = f"{name}, in its file '{Path(file).name}',"
    slices, index = read_slices(file, name)
    if index:
        raise RegistrationError(f"{name} holds a film: give that file and not its folder.")
    return slices


def _slice_step(origins: np.ndarray, name: str) -> np.ndarray:
    gaps = np.linalg.norm(np.diff(origins, axis=0), axis=1)
    positions = 1 + np.count_nonzero(gaps > 1e-3 * gaps.max())
    if positions < len(origins):
        raise RegistrationError(
            f"{name} has {len(origins)} slices at {positions} positions, so several frames or copies: "
            "export one frame alone."
        )
    step = (origins[-1] - origins[0]) / (len(origins) - 1)
    strays = origins - origins[0] - np.outer(range(len(origins)), step)
    if np.linalg.norm(strays, axis=1).max() > _POSITION_TOLERANCE * np.linalg.norm(step):
        raise RegistrationError(
            f"{name} has slices from {gaps.min():.4g} to {gaps.max():.4g} mm apart: add the missing ones, "
            "or load it in Slicer, which corrects uneven spacing."
        )
    return step
