"""TIFF files, with the axes and voxel sizes that OME and ImageJ give them."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..limits import check_voxels
from .image_file import FrameIndex, ImageFile
from .paths import library, reading
from .pictures import with_palette
from .units import millimetres, rescaled

TIFF_SUFFIXES = (".tif", ".tiff")
_ROLES = {
    "T": "T",
    "Z": "Z",
    "I": "Z",
    "Q": "Z",
    "Y": "Y",
    "X": "X",
    "C": "C",
    "S": "C",
}  # of tifffile's axes
_RESOLUTION_UNITS = {2: 25.4, 3: 10.0, 4: 1.0, 5: 1e-3}  # in millimetres
_PALETTE, _BOTTOM_UP = 3, 4
_USUAL_DPI = (72, 96, 150, 200, 300, 600)
_FINEST_PRINT = 2400  # dots per inch


def read_tiff(path: Path, name: str) -> ImageFile:
    tifffile = library("tifffile", name)
    with reading(name), tifffile.TiffFile(path) as file:
        _check_whole(file, name)
        array, roles = _voxels(file, name)
        sizes, interval, time_unit = _sizes(file, name)
        page = file.pages.first
        plain = not (file.is_ome or file.is_imagej)  # their colour tables only display a scan
        array = _calibrated(array, file.imagej_metadata or {})
        if page.tags.valueof("Orientation") == _BOTTOM_UP:
            array = np.flip(array, roles.index("Y"))
        colours = page.colormap if plain and page.photometric == _PALETTE else None
    array = array.transpose([roles.index(role) for role in "TZYXC" if role in roles])
    array = np.ascontiguousarray(array, np.uint8 if array.dtype == bool else array.dtype)
    array = array.astype(np.float32) if array.dtype == np.float16 else array
    frames, ndim = array if "T" in roles else array[None], 2 + ("Z" in roles)
    grid = Grid(frames.shape[1 : 1 + ndim], np.diag(sizes[:ndim])[:, ::-1], np.zeros(ndim))
    index = FrameIndex.regular(len(frames), interval, unit=time_unit) if len(frames) > 1 else None
    result = ImageFile([Image(frame, grid) for frame in frames], index)
    if colours is None:
        return result
    return with_palette(result, (colours.T >> 8 * int(colours.max() > 255)).astype(np.uint8))


def _check_whole(file: Any, name: str) -> None:
    """tifffile logs pages and tiles that are missing, and goes on without them."""
    last = file.pages.next_page_offset
    file.filehandle.seek(last or 0)
    broken = any(file.filehandle.read(file.tiff.offsetsize)) or file.filehandle.tell() == last
    if broken or not file.series or any(map(_is_cut, file.series[0].pages)):
        raise RegistrationError(f"{name} is truncated, damaged or lacks a companion file: copy it again.")


def _is_cut(page: Any) -> bool:
    if page is None:
        return True
    ends = map(sum, zip(page.dataoffsets, page.databytecounts))
    return bool(max(ends, default=0) > page.parent.filehandle.size)


def _voxels(file: Any, name: str) -> tuple[np.ndarray, str]:
    """The array, and the role of each axis. Smaller images in the file are previews."""
    first = file.series[0]
    alike = [series for series in file.series if series.size >= first.size]
    roles = "Z" * (len(alike) > 1) + "".join(_ROLES.get(axis, "?") for axis in first.axes)
    shape = (len(alike),) * (len(alike) > 1) + first.shape
    roles, shape = zip(*((role, n) for role, n in zip(roles, shape) if n > 1 or role in "YX"))
    if (file.is_ome and len(alike) > 1) or any(series.shape != first.shape for series in alike):
        raise RegistrationError(f"{name} holds {len(alike)} separate images: save one to a file of its own.")
    if "?" in roles or len(set(roles)) < len(roles):
        raise RegistrationError(
            f"{name} has axes of the sizes {shape} and does not say which are slices, channels and frames: "
            "save it as OME-TIFF or an ImageJ hyperstack."
        )
    check_voxels([n for role, n in zip(roles, shape) if role != "C" or n > 4], name)
    array = np.stack([series.asarray() for series in alike]) if alike[1:] else first.asarray()
    return array.reshape(shape), "".join(roles)


def _calibrated(array: np.ndarray, imagej: dict[str, Any]) -> np.ndarray:
    """ImageJ stores signed values, such as a CT's, as unsigned ones with a straight line to undo that."""
    return rescaled(array, imagej["c1"], imagej["c0"]) if imagej.get("cf") == 0 else array


def _sizes(file: Any, name: str) -> tuple[list[float], float, str]:
    """The voxel's sizes along x, y and z, the time between frames, and that time's unit."""
    page = file.pages.first
    steps = [1 / value if value else 1 for value in page.resolution]
    if file.is_ome:
        pixels = next(e for e in ElementTree.fromstring(file.ome_metadata).iter() if e.tag.endswith("Pixels"))
        sizes = [
            float(pixels.get(key, 0)) * millimetres(pixels.get(key + "Unit", "um"), name)
            for key in ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ")
        ]
        sizes = [size or sizes[0] or 1 for size in sizes]
        return sizes, float(pixels.get("TimeIncrement", 0)) or 1, pixels.get("TimeIncrementUnit", "s")
    fields = file.imagej_metadata or {}
    timing = fields.get("finterval") or 1, str(fields.get("tunit", "s"))
    unit = str(fields.get("unit", ""))
    if fields and (unit not in ("", "inch") or "spacing" in fields):
        lengths = [millimetres(str(fields.get(axis + "unit", unit)), name) for axis in "xyz"]
        return list(np.multiply([*steps, abs(fields.get("spacing") or 1)], lengths)), *timing
    length = _RESOLUTION_UNITS.get(page.resolutionunit) if "XResolution" in page.tags else None
    if length is None or _is_print_resolution(25.4 / (length * steps[0]), page):
        return [1, 1, 1], *timing
    return [length * steps[0], length * steps[1], 1], *timing


def _is_print_resolution(dpi: float, page: Any) -> bool:
    """Whether the resolution was chosen for paper. ITK and microscopes record a pixel's true size there."""
    whole = round(dpi)
    if page.software == "InsightToolkit" or whole > _FINEST_PRINT or whole % 127 == 0:  # 254 dpi is 0.1 mm
        return False
    return abs(dpi - whole) < (0.05 if whole in _USUAL_DPI else 1e-3)
