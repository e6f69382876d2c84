"""Images from files, DICOM folders and SimpleITK: which reader takes which."""

from __future__ import annotations

import os
from dataclasses import replace

import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from .dicom import is_dicom, read_dicom_file, read_dicom_folder
from .image_file import ImageFile
from .integrity import NIFTI_SUFFIXES, is_nifti
from .itk import MOST_CHANNELS, frame_grid, from_sitk, metadata, read_header, read_voxels
from .nifti import LABEL_INTENTS, departs_from_sform, read_nifti
from .nrrd import NRRD_SUFFIXES, nrrd_grid, read_nrrd
from .paths import PathLike, existing, suffix_of
from .pictures import PICTURE_SUFFIXES, picture_grid, read_grey_with_alpha, read_picture
from .segments import merged_layers, segment_keys
from .tiff import TIFF_SUFFIXES, read_tiff

type ImageSource = Image | ImageFile | sitk.Image | PathLike


def as_image(source: ImageSource, name: str = "The image") -> Image:
    """One 2D or 3D image. `name` begins a sentence, as in "The fixed image"."""
    if isinstance(source, Image):
        return source
    file = as_one_frame(source, name).in_colour()
    return merged_layers(file) if len(file.images) > 1 else file.images[0]


def as_one_frame(source: ImageSource, name: str = "The image") -> ImageFile:
    file = as_image_file(source, name)
    if file.index:
        count = len(file.images)
        raise RegistrationError(
            f"{titled(source, name)} holds {count} frames, numbered 0 to {count - 1}: extract one, or "
            "register them to each other with `nonrigid sequence`."
        )
    return file


def as_image_file(source: ImageSource, name: str = "The image") -> ImageFile:
    """Every frame or layer, with what the header says of them."""
    if isinstance(source, ImageFile):
        return source
    if isinstance(source, Image):
        return ImageFile([source])
    if isinstance(source, sitk.Image):
        if not source.GetNumberOfPixels():
            raise RegistrationError(f"{name} is empty: give a 2D or 3D image.")
        keys = segment_keys(metadata(source))
        file = from_sitk(source, frame_grid(source), listed=bool(keys))
        return ImageFile(file.images, keys=keys, labelled=True) if keys else file
    header, name = _opened(source, name), titled(source, name)
    if isinstance(header, ImageFile):
        return header
    if suffix_of(source) in NRRD_SUFFIXES:
        return read_nrrd(header, name)
    if suffix_of(source) in PICTURE_SUFFIXES:
        return read_picture(header, name)
    listed = header.GetNumberOfComponents() > MOST_CHANNELS
    file = from_sitk(read_voxels(header, name), frame_grid(header), listed)
    return replace(file, labelled=int(metadata(header).get("intent_code", 0)) in LABEL_INTENTS)


def read_sequence(path: PathLike, name: str = "The sequence") -> ImageFile:
    """A 4D file, or a volume sequence as Slicer saves it."""
    file = as_image_file(path, name)
    if not file.index:
        raise RegistrationError(
            f"{titled(path, name)} is not a 4D file of several frames: give a 4D NIfTI or NRRD file."
        )
    return file


def read_grid(path: PathLike, name: str = "The image") -> Grid:
    """The geometry of an image or its frames, without reading the voxels where the format allows."""
    header = _opened(path, name)
    if isinstance(header, ImageFile):
        return header.grid
    if suffix_of(path) in NRRD_SUFFIXES:
        return nrrd_grid(header, titled(path, name))
    return picture_grid(header) if suffix_of(path) in PICTURE_SUFFIXES else frame_grid(header)


def _opened(source: PathLike, name: str) -> sitk.ImageFileReader | ImageFile:
    """The header of a file whose voxels SimpleITK reads right, or else the whole file."""
    if not isinstance(source, str | os.PathLike):
        raise RegistrationError(
            f"{name} is of type {type(source).__name__}: give a SimpleITK image, a nonrigid.Image or a path."
        )
    path, name = existing(source, name), titled(source, name)
    if path.is_dir():
        return ImageFile([read_dicom_folder(path, name)])
    if suffix_of(path) in TIFF_SUFFIXES:
        return read_tiff(path, name)
    if is_dicom(path):
        return read_dicom_file(path, name)
    if picture := read_grey_with_alpha(path, name):
        return picture
    try:
        header = read_header(path, name)
    except RegistrationError:
        if suffix_of(path).startswith(NIFTI_SUFFIXES):  # sheared with no qform, or NIfTI-2
            return read_nifti(path, name)
        raise
    return read_nifti(path, name) if is_nifti(header) and departs_from_sform(header) else header


def titled(source: object, name: str) -> str:
    return f"{name} '{source}'" if isinstance(source, str | os.PathLike) else name
