"""Transforms in ITK's file formats, and displacement fields as vector images."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..transforms.chain import Transform
from ..transforms.field import DisplacementField
from ..transforms.fitting import quick_over
from ..transforms.step import Step
from .image_writing import VOLUME_SUFFIXES, check_image_format, write_in_slabs
from .images import as_image
from .outputs import staged, writing
from .paths import PathLike, existing, explained, read_text, suffix_of

TransformSource: TypeAlias = Step | sitk.Transform | PathLike
_TEXT_SUFFIXES = (".tfm", ".txt")
_TRANSFORM_SUFFIXES = (".h5", ".hdf5", *_TEXT_SUFFIXES)
_CONVERT = (
    "give a whole ITK transform file, or convert it to a displacement field in the program that made it"
)


def as_transform(source: TransformSource, name: str = "The transform") -> Transform:
    """A file may be an ITK transform or a displacement field. `name` begins a sentence."""
    if isinstance(source, Step):
        return source if isinstance(source, Transform) else Transform(source)
    if isinstance(source, sitk.Transform):
        return Transform.from_sitk(source)
    if not isinstance(source, str | os.PathLike):
        raise RegistrationError(f"{name} is of type {type(source).__name__}: give a transform or a path.")
    path = existing(source, name)
    if suffix_of(path) in VOLUME_SUFFIXES:
        return _read_field(path, name)
    if suffix_of(path) in _TEXT_SUFFIXES:
        _check_text(read_text(path, name), f"{name} '{path}'")
    with explained(f"{name} '{path}' cannot be read", _CONVERT):
        return Transform.from_sitk(sitk.ReadTransform(str(path)))


def check_transform_format(path: PathLike) -> None:
    if Path(path).suffix not in _TRANSFORM_SUFFIXES:
        raise RegistrationError(
            f"The output '{path}' names no format for a transform: use {', '.join(_TRANSFORM_SUFFIXES)}."
        )


def write_transform(transform: Transform, path: PathLike) -> None:
    """Write a file that Slicer and plain ITK read."""
    check_transform_format(path)
    with staged(path) as draft, writing(path):
        sitk.WriteTransform(transform.to_sitk(), str(draft))


def check_field_format(path: PathLike, grid: Grid) -> None:
    if suffix_of(path) not in VOLUME_SUFFIXES:
        raise RegistrationError(
            f"The output '{path}' names no format for a displacement field: use {', '.join(VOLUME_SUFFIXES)}."
        )
    check_image_format(path, grid, Image(np.broadcast_to(0.0, (*grid.shape, grid.ndim)), grid))


def write_field(transform: Transform, grid: Grid, path: PathLike) -> None:
    """Write the LPS vector from each voxel of `grid` to its point in the moving image."""
    check_field_format(path, grid)
    quick = quick_over(transform, grid, faithful=True)
    write_in_slabs(lambda part: quick.as_field(part).vectors, grid, path)


def _read_field(path: Path, name: str) -> Transform:
    image = as_image(path, name)
    vectors = image.array
    if vectors.shape[image.grid.ndim :] != (image.grid.ndim,) or vectors.dtype.kind != "f":
        raise RegistrationError(f"{name} '{path}' is an image, not a displacement field: give a transform.")
    if not np.isfinite(vectors).all():
        raise RegistrationError(f"{name} '{path}' has NaN or infinite vectors: replace them.")
    return Transform(DisplacementField(vectors, image.grid))


def _check_text(text: str, name: str) -> None:
    """Refuse what SimpleITK would read only in part."""
    if "(Transform " in text:
        raise RegistrationError(
            f"{name} is an elastix parameter file: give the displacement field from `transformix -def all`."
        )
    kinds = re.findall(r"^Transform: *([A-Za-z0-9]+)", text, re.MULTILINE)
    if len(kinds) > 1 and kinds[0] != "CompositeTransform":
        raise RegistrationError(f"{name} lists {' and '.join(kinds)} in ITK's legacy form: {_CONVERT}.")
    if text.count("\nFixedParameters:") < len(kinds) - kinds.count("CompositeTransform"):
        raise RegistrationError(f"{name} is truncated: copy or export it again.")
