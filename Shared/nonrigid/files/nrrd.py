"""What SimpleITK leaves out of NRRD files: units, and Slicer's lists of frames and layers.

pynrrd is no help here: Slicer lacks it, and it drops the letters of segment names that are not ASCII.
"""

from __future__ import annotations

import gzip
import itertools
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from .image_file import FrameIndex, ImageFile
from .itk import MOST_CHANNELS, frame_grid, from_sitk, metadata, read_voxels
from .segments import is_segmentation, keys_on_grid, segment_keys
from .units import millimetres

NRRD_SUFFIXES = (".nrrd", ".nhdr")
_INDEX_VALUES = "axis 3 index values"
_TIMED_SPACES = {"right-anterior-superior-time": (-1, -1, 1), "left-anterior-superior-time": (1, -1, 1)}


def header_field(path: Path, field: str) -> str:
    """The text of one field, or nothing."""
    with path.open("rb") as file:
        for line in itertools.takewhile(bytes.strip, file):
            title, _, text = line.decode(errors="replace").partition(": ")
            if title.lower().replace(" ", "") == field.replace(" ", ""):
                return text.strip()
    return ""


def nrrd_grid(header: sitk.ImageFileReader, name: str) -> Grid:
    path, grid = Path(header.GetFileName()), frame_grid(header)
    spaced = [spacing.lower() != "nan" for spacing in header_field(path, "spacings").split()]
    units = _quoted(path, "space units") or list(itertools.compress(_quoted(path, "units"), spaced))
    scale = np.array([millimetres(unit, name) for unit in (units + [""] * 3)[: grid.ndim]])
    scale *= _TIMED_SPACES.get(metadata(header).get("NRRD_space", ""), 1)  # ITK turns only the others to LPS
    return Grid(grid.shape, scale[:, None] * grid.axes, scale * grid.origin)


def read_nrrd(header: sitk.ImageFileReader, name: str) -> ImageFile:
    path, grid = Path(header.GetFileName()), nrrd_grid(header, name)
    keys = {
        re.sub(r"^axis \d ", "axis 3 ", key): value
        for key, value in metadata(header).items()
        if not key.startswith(("NRRD_", "ITK_"))
    }
    kinds = header_field(path, "kinds").lower().split()
    if any("matrix" in kind for kind in kinds):
        raise RegistrationError(f"{name} holds tensors: give a scalar map of them, such as the anisotropy.")
    image = read_voxels(header, name)
    if is_segmentation(path, keys):
        return ImageFile(from_sitk(image, grid, listed=True).images, keys=segment_keys(keys), labelled=True)
    values = keys.get(_INDEX_VALUES, "").split() or re.findall(
        "[^,]+", keys.get("MultiVolume.FrameLabels", "")
    )
    listed = bool(values) or ".seq." in path.name.lower() or header.GetNumberOfComponents() > MOST_CHANNELS
    file = from_sitk(image, grid, listed)
    labelled = keys.get("DataNodeClassName") == "vtkMRMLLabelMapVolumeNode"
    if not file.index:
        return replace(file, labelled=labelled)
    if "list" not in kinds and image.GetDimension() > 3:
        return replace(file, index=replace(file.index, unit="".join(_quoted(path, "space units")[3:]) or "s"))
    axis = kinds.index("list") if "list" in kinds else 0
    title, unit = ("".join(_quoted(path, field)[axis : axis + 1]) for field in ("labels", "units"))
    values = values if len(values) == len(file.images) else list(file.index.values)
    index = FrameIndex(
        tuple(map(unquote, values)),
        title or keys.get("MultiVolume.FrameIdentifyingDICOMTagName", "frame"),
        unit or keys.get("MultiVolume.FrameIdentifyingDICOMTagUnits", ""),
    )
    keys.setdefault("axis 3 index type", "numeric")
    return replace(file, index=index, keys=keys, labelled=labelled)


def has_plain_vectors(path: Path, name: str) -> bool:
    """Whether they are LPS millimetres. Without a measurement frame, ITK and Slicer take them as LPS."""
    frame = np.array(re.findall(r"[^\s(),]+", header_field(path, "measurement frame")), float)
    lps = header_field(path, "space").lower() in ("", "lps", "left-posterior-superior")
    upright = not frame.size or (lps and np.allclose(frame, np.eye(round(frame.size**0.5)).ravel()))
    return upright and all(millimetres(unit, name) == 1 for unit in _quoted(path, "space units"))


def write_list(file: ImageFile, path: Path) -> None:
    """Write frames or segments as Slicer does. SimpleITK would call their axis a vector."""
    grid, first = file.grid, file.images[0]
    axes = [(n, "domain", _vector(step)) for n, step in zip(grid.shape[::-1], grid.axes.T[::-1])]
    fields, keys, arrays = {}, dict(file.keys), [image.array for image in file.images]
    listed = (len(arrays), "list", "none")
    if file.index:
        axes = [(first.array.shape[-1], "vector", "none")] * first.is_vector + axes + [listed]
        for field, text in (("labels", file.index.name), ("units", file.index.unit)):
            fields[field] = '"" ' * (len(axes) - 1) + f'"{text}"'
        keys = {"axis 3 index type": "numeric"} | keys
        keys[_INDEX_VALUES] = " ".join(quote(value, "+") for value in file.index.values)
    else:
        axes = [listed] * (len(arrays) > 1) + axes
        keys = keys_on_grid(file)
        arrays = list(np.stack(arrays, -1))
    sizes, kinds, steps = (" ".join(map(str, column)) for column in zip(*axes))
    dtype = first.array.dtype
    lines = [
        "NRRD0004",
        "type: " + {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name),
        f"dimension: {len(axes)}",
        "space: left-posterior-superior" if grid.ndim == 3 else "space dimension: 2",
        f"sizes: {sizes}\nspace directions: {steps}\nkinds: {kinds}\nspace origin: {_vector(grid.origin)}",
        "endian: little\nencoding: gzip",
        *(f"{field}: {text}" for field, text in fields.items()),
        *(f"{key}:={value}".replace("\\", "\\\\").replace("\n", "\\n") for key, value in keys.items()),
    ]
    with path.open("wb") as stream:
        stream.write("\n".join([*lines, "", ""]).encode(errors="surrogateescape"))
        with gzip.GzipFile("", "wb", 1, stream, mtime=0) as packed:
            for array in arrays:
                packed.write(array.astype(dtype.newbyteorder("<"), copy=False).tobytes())


def _quoted(path: Path, field: str) -> list[str]:
    return re.findall(r'"((?:\\.|[^"])*)"', header_field(path, field))


def _vector(values: Iterable[float]) -> str:
    return "(" + ",".join(repr(float(value)) for value in values) + ")"
