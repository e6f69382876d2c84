"""Transforms in ITK's file formats, and displacement fields as vector images."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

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
from .images import as_image_file
from .itk import itk_path, metadata, read_header
from .nrrd import NRRD_SUFFIXES, has_plain_vectors
from .outputs import check_room, staged, writing
from .paths import PathLike, existing, explained, read_text, suffix_of

type OneTransform = Step | sitk.Transform | PathLike
type TransformSource = OneTransform | Sequence[OneTransform]
_TEXT_SUFFIXES = (".tfm", ".txt")
_TRANSFORM_SUFFIXES = (".h5", ".hdf5", *_TEXT_SUFFIXES)
_CONVERT = (
    "give a whole ITK transform file, or convert it to a displacement field in the program that made it"
)


def as_transform(source: TransformSource, name: str = "The transform") -> Transform:
    """A file may be an ITK transform or a displacement field. `name` begins a sentence.

    A list is a chain, which maps a fixed point by its first transform first.
    """
    if isinstance(source, list | tuple) and source:
        return Transform(*(as_transform(part, name) for part in source))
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
        return Transform.from_sitk(sitk.ReadTransform(itk_path(path)))


def check_transform_format(path: PathLike) -> None:
    if Path(path).suffix not in _TRANSFORM_SUFFIXES:
        raise RegistrationError(
            f"The output '{path}' names no format for a transform: use {', '.join(_TRANSFORM_SUFFIXES)}."
        )


def write_transform(transform: Transform, path: PathLike) -> None:
    """Write a file that Slicer and plain ITK read."""
    check_transform_format(path)
    stored = transform.to_sitk()
    with staged(path) as draft, writing(path):
        if suffix_of(path) not in _TEXT_SUFFIXES:  # once HDF5 has met a full disk, it crashes at exit
            check_room(draft, _stored_size(stored))
        sitk.WriteTransform(stored, itk_path(draft))
        if suffix_of(path) in _TEXT_SUFFIXES:  # ITK's writer of text passes over a full disk
            content = draft.read_bytes()
            if content.count(b"\nFixedParameters:") < len(transform.steps) or not content.endswith(b"\n"):
                raise OSError("it was cut short")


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


def _stored_size(transform: sitk.Transform) -> int:
    """Somewhat more than the bytes that it takes in HDF5."""
    if isinstance(transform, sitk.CompositeTransform):
        return sum(
            _stored_size(transform.GetNthTransform(k)) for k in range(transform.GetNumberOfTransforms())
        )
    return 16384 + 8 * transform.GetNumberOfParameters()


def _read_field(path: Path, name: str) -> Transform:
    file, titled = as_image_file(path, name), f"{name} '{path}'"
    vectors, grid = file.images[0].array, file.grid
    if len(file.images) == grid.ndim and vectors.ndim == grid.ndim:
        raise RegistrationError(
            f"{titled} holds {grid.ndim} frames, not vectors, so their meaning is unknown: "
            "convert it to an ITK displacement field."
        )
    if file.index or vectors.shape[grid.ndim :] != (grid.ndim,) or vectors.dtype.kind != "f":
        raise RegistrationError(f"{titled} is an image, not a displacement field: give a transform.")
    if not np.isfinite(vectors).all():
        raise RegistrationError(f"{titled} has NaN or infinite vectors: replace them.")
    kind = None
    if suffix_of(path) in NRRD_SUFFIXES:
        kind = metadata(read_header(path, titled)).get("displacement field type")  # Slicer's
        if kind not in (None, "resampling", "modeling") or not has_plain_vectors(path, titled):
            raise RegistrationError(
                f"{titled} does not say that its vectors are LPS millimetres, of a resampling or a modeling "
                "field: save it again from Slicer."
            )
    field = Transform(DisplacementField(vectors, grid, clamped=kind is not None))
    return field.inverse() if kind == "modeling" else field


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
