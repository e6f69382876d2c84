"""Copies of volumes, label maps, segmentations, models and markups, taken across a registration."""

from __future__ import annotations

import slicer
import vtk

from nonrigid.errors import RegistrationError
from nonrigid.images.image import Image

from ..hardening import markHardened
from ..nodes.frames import fromWorld, toInputFrame, toWorld
from ..nodes.geometry import matrixFromGrid
from ..nodes.metadata import fileBeside, inheritAttributes
from ..nodes.regions import LABELMAP, layersOf
from ..nodes.transforms import toVtk
from ..nodes.volumes import Pixels, Placed, imageOf, interpolationFor
from ..record import Record, recordedVolume
from ..scene import Node, addNode, idOf, require
from .task import Control, Task


def carrying(node: Node, transformNode: Node, toMoving: bool = False, reference: Node = None) -> Task:
    """The task that suits the type of `node`. The arguments are those of `RegistrationLogic.carry`."""
    kinds = "a volume, a segmentation, a model or markups"
    name = require(node, "vtkMRMLTransformableNode", "The node to carry", kinds)
    require(transformNode, "vtkMRMLTransformNode", "The transform", "a transform node")
    if node.IsA("vtkMRMLModelNode") or node.IsA("vtkMRMLMarkupsNode"):
        return _Shape(node, transformNode, toMoving)
    if node.IsA("vtkMRMLSegmentationNode"):
        return _Segmentation(node, transformNode, toMoving, reference)
    if node.IsA("vtkMRMLScalarVolumeNode"):
        return _Volume(node, transformNode, toMoving, reference)
    raise RegistrationError(f"{name} cannot be carried: choose {kinds}.")


class _Carrying(Task):
    def __init__(self, node: Node, transformNode: Node, toMoving: bool) -> None:
        self.inputs = (node, transformNode)
        self._node, self._toMoving = node, toMoving
        registration = fromWorld(transformNode)
        if toMoving:
            self._across = toWorld(node).then(registration)
        else:
            self._across = toInputFrame(node, transformNode).then(registration.inverse())

    @property
    def _name(self) -> str:
        return f"{self._node.GetName()} on {'moving' if self._toMoving else 'fixed'}"

    def _placed(self, copy: Node) -> Node:
        """On the moving side, a copy lies on the moving volume as that was before registration."""
        record = Record.of(self.inputs[1]) if self._toMoving else None
        copy.SetAndObserveTransformNodeID(idOf(record.unregisteredParent()) if record else None)
        inheritAttributes(self._node, copy)
        if not self._toMoving:
            markHardened(copy, self.inputs[1])
        return fileBeside(copy, self._node)


class _Shape(_Carrying):
    def compute(self, control: Control) -> None:
        self._warp = toVtk(self._across)

    def store(self) -> Node:
        copy = addNode(self._node.GetClassName(), self._name)
        copy.CopyContent(self._node)
        copy.ApplyTransform(self._warp)
        copy.CreateDefaultDisplayNodes()
        if self._node.GetDisplayNode():
            copy.GetDisplayNode().CopyContent(self._node.GetDisplayNode())
        return self._placed(copy)


class _Resampling(_Carrying):
    def __init__(self, node: Node, transformNode: Node, toMoving: bool, reference: Node) -> None:
        super().__init__(node, transformNode, toMoving)
        side = "moving" if toMoving else "fixed"
        reference = reference or recordedVolume(transformNode, side)
        image = imageOf(reference, f"The {side} volume, which gives the result its grid,")
        self._reference = Placed(
            image, toInputFrame(reference, transformNode) if toMoving else toWorld(reference)
        )

    def _resampled(self, image: Image, interpolation: str, background: float | None = None) -> Pixels:
        grid = self._reference.grid()
        return Pixels.resampled(image, self._across.inverse(), grid, interpolation, background)


class _Volume(_Resampling):
    def __init__(self, node: Node, transformNode: Node, toMoving: bool, reference: Node) -> None:
        super().__init__(node, transformNode, toMoving, reference)
        self._image, self._interpolation = imageOf(node, "The volume"), interpolationFor(node)

    def compute(self, control: Control) -> None:
        self._pixels = self._resampled(self._image, self._interpolation)

    def store(self) -> Node:
        return self._placed(self._pixels.store(None, self._name, self._node))


class _Segmentation(_Resampling):
    def __init__(self, node: Node, transformNode: Node, toMoving: bool, reference: Node) -> None:
        super().__init__(node, transformNode, toMoving, reference)
        self._layers = layersOf(node, "The segmentation")

    def compute(self, control: Control) -> None:
        self._pixels = [self._resampled(layer.image, "nearest", 0) for layer in self._layers]

    def store(self) -> Node:
        contents: dict[str, tuple[int, vtk.vtkImageData]] = {}
        for layer, pixels in zip(self._layers, self._pixels):
            labelmap = slicer.vtkOrientedImageData()
            vtk.vtkImageData.ShallowCopy(labelmap, pixels.data)
            labelmap.SetImageToWorldMatrix(matrixFromGrid(pixels.grid))
            contents |= {segmentID: (value, labelmap) for value, segmentID in layer.segments.items()}
        copy = addNode("vtkMRMLSegmentationNode", self._name)
        source, target = self._node.GetSegmentation(), copy.GetSegmentation()
        converter = slicer.vtkSegmentationConverter
        geometry = converter.SerializeImageGeometry(labelmap)
        target.SetConversionParameter(converter.GetReferenceImageGeometryParameterName(), geometry)
        for segmentID in source.GetSegmentIDs():
            segment = slicer.vtkSegment()
            segment.DeepCopyMetadata(source.GetSegment(segmentID))
            value, labelmap = contents.get(segmentID, (1, slicer.vtkOrientedImageData()))
            segment.SetLabelValue(value)
            segment.AddRepresentation(LABELMAP, labelmap)
            target.AddSegment(segment, segmentID)
        copy.CreateDefaultDisplayNodes()
        return self._placed(copy)
