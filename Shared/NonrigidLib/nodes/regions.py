"""Label maps, segments and ROIs as images."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from scipy import ndimage

from nonrigid.errors import RegistrationError
from nonrigid.images.grid import Grid
from nonrigid.images.image import Image
from nonrigid.transforms.chain import Transform
from nonrigid.transforms.resampling import resample

from ..scene import Node, require
from .geometry import arrayOf, gridFromMatrix
from .volumes import imageOf

LABELMAP = "Binary labelmap"
_ROI_VOXELS = 32  # along each side, so that the box can bend with a parent transform


@dataclass(frozen=True, eq=False)
class Layer:
    """Segments that share one label image, and so do not overlap. `segments` maps label values to IDs."""

    image: Image
    segments: dict[int, str]


def layersOf(node: Node, role: str) -> list[Layer]:
    """The label images of a segmentation, not copied, in the node's own coordinates."""
    segmentation = node.GetSegmentation()
    if not segmentation.ContainsRepresentation(LABELMAP):
        segmentation = slicer.vtkSegmentation()
        segmentation.DeepCopy(node.GetSegmentation())
        segmentation.CreateRepresentation(LABELMAP)
    layers: dict[vtk.vtkImageData, Layer] = {}
    for segmentID in segmentation.GetSegmentIDs():
        segment = segmentation.GetSegment(segmentID)
        data = segment.GetRepresentation(LABELMAP)
        if data is None or data.IsEmpty():
            continue
        if data not in layers:
            matrix = vtk.vtkMatrix4x4()
            data.GetImageToWorldMatrix(matrix)
            layers[data] = Layer(Image(arrayOf(data), gridFromMatrix(matrix, data.GetExtent())), {})
        layers[data].segments[segment.GetLabelValue()] = segmentID
    if not layers:
        raise RegistrationError(f'{role} "{node.GetName()}" is empty: paint a segment, or choose another.')
    return list(layers.values())


def labelNames(node: Node) -> dict[int, str]:
    """From a label map's own colour table. Slicer's built-in tables name colours, not structures."""
    table = node.GetDisplayNode().GetColorNode() if node.GetDisplayNode() else None
    if table is None or table.GetSingletonTag() or not table.IsA("vtkMRMLColorTableNode"):
        return {}
    values = filter(table.GetColorDefined, range(1, table.GetNumberOfColors()))
    return {value: name for value in values if (name := table.GetColorName(value))}


def whereEqual(image: Image, values: list[int]) -> dict[int, Image]:
    """For each of the label values that occurs, a mask that is cropped to it."""
    boxes = ndimage.find_objects(image.array.astype(np.int32, copy=False), max(values))
    crops = {value: image.crop(boxes[value - 1]) for value in values if boxes[value - 1]}
    return {value: Image(crop.array == value, crop.grid) for value, crop in crops.items()}


def maskOf(node: Node, segment: str | None, role: str) -> Image:
    """Nonzero inside the mask, in the node's own coordinates. With no `segment`, every segment counts."""
    require(node, "vtkMRMLTransformableNode", role, "a label map, a segmentation or an ROI")
    if node.IsA("vtkMRMLMarkupsROINode"):
        return _box(node, role)
    if node.IsA("vtkMRMLSegmentationNode"):
        return _segments(node, segment, role)
    return imageOf(node, role)


def _box(roi: Node, role: str) -> Image:
    size = np.array(roi.GetSize())[::-1]
    if not size.all() or roi.GetInsideOut():
        raise RegistrationError(
            f'{role} "{roi.GetName()}" is empty or inside out: draw a box round the region.'
        )
    frame = gridFromMatrix(roi.GetObjectToNodeMatrix(), (0, 0) * 3)
    grid = Grid.centred((_ROI_VOXELS,) * 3, frame.axes * size / _ROI_VOXELS, frame.origin)
    return Image(np.ones(grid.shape, np.uint8), grid)


def _segments(node: Node, segment: str | None, role: str) -> Image:
    segmentation, layers = node.GetSegmentation(), layersOf(node, role)
    wanted = segmentation.GetSegmentIDs()
    if segment:
        wanted = [segment if segment in wanted else segmentation.GetSegmentIdBySegmentName(segment)]
    parts = [
        Image(_anyOf(layer.image.array, values, len(layer.segments)), layer.image.grid)
        for layer in layers
        if (values := [value for value, segmentID in layer.segments.items() if segmentID in wanted])
    ]
    if not parts:
        raise RegistrationError(
            f'{role} "{node.GetName()}" has nothing in a segment "{segment}": choose another.'
        )
    return union(parts)


def _anyOf(array: np.ndarray, values: list[int], count: int) -> np.ndarray:
    return array if len(values) == count else array == values[0]


def union(parts: list[Image]) -> Image:
    """Layers differ in extent, and seldom in anything else."""
    if len(parts) == 1:
        return parts[0]
    first = parts[0].grid
    indices = first.to_index(np.vstack([part.grid.corners for part in parts]))
    low, high = np.round(indices.min(axis=0) + 0.5), np.round(indices.max(axis=0) + 0.5)
    grid = Grid(tuple((high - low).astype(int).tolist()), first.axes, first.to_world(low))
    whole = np.zeros(grid.shape, bool)
    for part in parts:
        start = grid.to_index(part.grid.origin)
        region = tuple(slice(s, s + n) for s, n in zip(np.round(start).astype(int), part.grid.shape))
        if grid.crop(region).matches(part.grid):
            whole[region] |= part.array != 0
        else:
            whole |= resample(part, Transform.identity(3), grid, "nearest", 0).array != 0
    return Image(whole, grid)
