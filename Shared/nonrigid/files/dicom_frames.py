"""The slices in one DICOM file. pydicom reads those whose frames SimpleITK misplaces or leaves unscaled."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from .image_file import FrameIndex
from .itk import itk_path, metadata, read_header
from .paths import PathLike, library, reading
from .units import rescaled

_MODALITY, _IMAGE_TYPE, _FRAMES = "0008|0060", "0008|0008", "0028|0008"
_PIXEL_MODULE = (
    "SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames", "Rows",
    "Columns", "BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData",
)  # fmt: skip


def read_slices(path: PathLike, name: str) -> tuple[list[Image], FrameIndex | None]:
    """Images of one slice each, or one image if the file does not place its frames; and a film's times."""
    with reading(name):
        try:
            header = read_header(path, name, "GDCMImageIO")
        except RegistrationError:  # as for a dose of one plane
            dataset = library("pydicom", name).dcmread(path, force=True)
            if dataset.get("Modality") != "RTDOSE":
                raise
            return _dose_slices(dataset, name), None
        tags, index = metadata(header), None
        if "MOSAIC" in tags.get(_IMAGE_TYPE, ""):
            raise RegistrationError(f"{name} is a mosaic of slices: convert it with dcm2niix.")
        if _FRAMES in tags or "RTDOSE" in tags.get(_MODALITY, ""):
            dataset = library("pydicom", name).dcmread(path, force=True)
            if len(dataset.get("SegmentSequence", ())) > 1:
                raise RegistrationError(f"{name} holds several segments: save it from Slicer as .seg.nrrd.")
            if dataset.get("Modality") == "RTDOSE":
                return _dose_slices(dataset, name), None
            if _group(dataset, 0, "PlanePositionSequence"):
                return [_enhanced_slice(dataset, *each) for each in enumerate(_frames(dataset, name))], None
            index = _film_times(dataset, header.GetSize()[2])
        return [Image.from_sitk(header.Execute())], index


def _film_times(dataset: Any, count: int) -> FrameIndex | None:
    """ITK takes a film, as from ultrasound, for a volume."""
    steps = dataset.get("FrameTimeVector") or [0] + [dataset.get("FrameTime")] * (count - 1)
    if count == 1 or None in steps:
        return None
    return FrameIndex(tuple(f"{time:.9g}" for time in np.cumsum(np.array(steps, float))), unit="ms")


def _dose_slices(dataset: Any, name: str) -> list[Image]:
    frames = rescaled(_frames(dataset, name), float(dataset.get("DoseGridScaling") or 1), 0)
    offsets = np.atleast_1d(np.array(dataset.get("GridFrameOffsetVector") or 0, float))
    if len(offsets) < len(frames):
        raise RegistrationError(
            f"{name} has {len(frames)} frames and {len(offsets)} offsets: export it again."
        )
    first = _plane(frames[0], dataset, dataset, dataset)
    normal = first.direction[:, 0]
    return [
        Image(frame[None], Grid(first.shape, first.axes, first.origin + normal * (offset - offsets[0])))
        for frame, offset in zip(frames, offsets)  # offsets may start at 0, or at the first frame's height
    ]


def _enhanced_slice(dataset: Any, number: int, frame: np.ndarray) -> Image:
    position, orientation, measures, rescale = (
        _group(dataset, number, keyword + "Sequence") or dataset
        for keyword in ("PlanePosition", "PlaneOrientation", "PixelMeasures", "PixelValueTransformation")
    )
    values = rescaled(
        frame, float(rescale.get("RescaleSlope") or 1), float(rescale.get("RescaleIntercept") or 0)
    )
    return Image(values[None], _plane(frame, position, orientation, measures))


def _group(dataset: Any, number: int, keyword: str) -> Any:
    """A frame's own functional group, or else the shared one."""
    own = list(dataset.get("PerFrameFunctionalGroupsSequence", ()))[number : number + 1]
    groups = [*own, *dataset.get("SharedFunctionalGroupsSequence", ())]
    return next((group.get(keyword)[0] for group in groups if group.get(keyword)), None)


def _plane(frame: np.ndarray, position: Any, orientation: Any, measures: Any) -> Grid:
    along_row, down_column = np.array(orientation.ImageOrientationPatient, float).reshape(2, 3)
    sizes = np.array([measures.get("SliceThickness") or 1, *measures.PixelSpacing], float)
    axes = np.column_stack([np.cross(along_row, down_column), down_column, along_row]) * sizes
    return Grid((1, *frame.shape[:2]), axes, np.array(position.ImagePositionPatient, float))


def _frames(dataset: Any, name: str) -> np.ndarray:
    """The stored values, (frames, rows, columns) with any colours after them."""
    shape = (-1, dataset.Rows, dataset.Columns, *[3] * (dataset.SamplesPerPixel == 3))
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        array = dataset.pixel_array
        return array.reshape(shape).astype(array.dtype.newbyteorder("="), copy=False)
    # pydicom needs plugins for JPEG. SimpleITK has the codecs, and changes nothing in a bare file.
    pydicom = library("pydicom", name)
    bare = pydicom.Dataset({dataset[key].tag: dataset[key] for key in _PIXEL_MODULE if key in dataset})
    bare.SOPClassUID, bare.SOPInstanceUID = pydicom.uid.EnhancedMRImageStorage, dataset.SOPInstanceUID
    bare.file_meta = dataset.file_meta
    with tempfile.TemporaryDirectory() as folder:
        bare.save_as(path := Path(folder, "bare.dcm"), enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(itk_path(path))).reshape(shape)
