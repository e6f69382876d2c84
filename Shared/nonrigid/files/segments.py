"""The segments of Slicer's .seg.nrrd files: each is one value in one layer, described by header keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..errors import RegistrationError
from ..images.image import Image
from .image_file import ImageFile


def segment_keys(keys: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in keys.items() if re.match(r"Segment(\d+|ation)_", key)}


def is_segmentation(path: Path, keys: Mapping[str, str]) -> bool:
    return ".seg." in path.name.lower() or bool(_prefixes(keys))


def named_masks(file: ImageFile, name: str) -> dict[str, Image]:
    """A mask for each segment, cropped to it. A file that names no segments has none."""
    masks = {}
    for prefix, mask, box in _segments(file):
        title = file.keys.get(prefix + "Name") or file.keys.get(prefix + "ID", "")
        if title in masks:
            raise RegistrationError(f"{name} has two segments named '{title}': rename one.")
        widened = tuple(slice(max(0, part.start - 1), part.stop + 1) for part in box)
        masks[title] = Image(mask[widened].copy(), file.grid.crop(widened))
    return masks


def merged_layers(file: ImageFile) -> Image:
    """One label map, in which each layer covers those before it and numbers on from them."""
    merged, used = np.zeros(file.grid.shape, np.int32), 0
    for layer in file.images:
        inside = layer.array != 0
        merged[inside] = layer.array[inside].astype(np.int32) + used
        used += int(layer.array.max())
    return Image(merged, file.grid)


def keys_on_grid(file: ImageFile) -> dict[str, str]:
    """The keys, with those that describe a grid made anew. Slicer crops each segment to its extent."""
    keys = dict(file.keys)
    for prefix, _, box in _segments(file):
        keys[prefix + "Extent"] = " ".join(f"{part.start} {part.stop - 1}" for part in box[::-1])
    keys.pop("Segmentation_ReferenceImageExtentOffset", None)
    if (key := "Segmentation_ConversionParameters") in keys:
        keys[key] = re.sub(r"Reference image geometry\|[^&]*&?", "", keys[key])
    return keys


def _prefixes(keys: Mapping[str, str]) -> list[str]:
    numbers = {int(match[1]) for key in keys if (match := re.fullmatch(r"Segment(\d+)_(ID|Name)", key))}
    return [f"Segment{number}_" for number in sorted(numbers)]


def _segments(file: ImageFile) -> Iterator[tuple[str, np.ndarray, tuple[slice, ...]]]:
    """The start of each segment's keys, its mask, and the box that bounds it."""
    for number, prefix in enumerate(_prefixes(file.keys)):
        # Before Slicer 4.11, each segment had a layer to itself and no label value.
        value = file.keys.get(prefix + "LabelValue")
        layer = int(file.keys.get(prefix + "Layer", 0 if value else number))
        array = file.images[min(layer, len(file.images) - 1)].array
        mask = array == int(value) if value else array != 0
        yield prefix, mask, (*ndimage.find_objects(mask.view(np.uint8)), (slice(0, 0),) * mask.ndim)[0]
