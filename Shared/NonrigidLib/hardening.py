"""Which transforms a node's data has already been through.

Slicer keeps no trace of hardening, so hardened data looks like data that was never registered. A watcher
marks it. The mark is an attribute, which follows the data into copies and saved scenes.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import slicer
import vtk

from .scene import Node, nodesOf

ATTRIBUTE = "NonrigidRegistration.Hardened"
_PROBES = np.array([[0.3, 0.4, 0.7], [0.5, 0.6, 0.3], [0.7, 0.3, 0.5], [0.4, 0.7, 0.5]])  # within the bounds
_TOLERANCE = 1e-4  # of the data's size
_MOST_POINTS = 50


@dataclass(frozen=True)
class Hardening:
    """A transform is known by where it takes a few points, since its node may be overwritten or copied."""

    transformID: str
    probes: list[list[float]]
    mapped: list[list[float]]

    def matches(self, transformNode: Node) -> bool:
        tolerance = _TOLERANCE * (np.ptp(self.probes, axis=0).max() or 1)
        return np.allclose(_fromWorld(transformNode, self.probes), self.mapped, rtol=0, atol=tolerance)


def hardeningsOf(node: Node) -> list[Hardening]:
    """Oldest first."""
    return [Hardening(**mark) for mark in json.loads(node.GetAttribute(ATTRIBUTE) or "[]")]


def markHardened(node: Node, transformNode: Node) -> None:
    bounds = np.zeros(6)
    node.GetBounds(bounds)
    if (bounds[::2] <= bounds[1::2]).all():
        probes = (bounds[::2] + _PROBES * (bounds[1::2] - bounds[::2])).tolist()
        mark = Hardening(transformNode.GetID(), probes, _fromWorld(transformNode, probes))
        node.SetAttribute(ATTRIBUTE, json.dumps([*map(asdict, [*hardeningsOf(node), mark])]))


class HardeningWatcher:
    """Remembers the data under each transform, to see whether it has gone through it when it leaves."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._known: dict[str, tuple[Node, np.ndarray, Any]] = {}
        self.observe()

    def observe(self, *nodes: Node) -> None:
        """By default, every node of the scene."""
        for node in nodes or nodesOf("vtkMRMLDisplayableNode"):
            for event in _editEvents(node):
                node.AddObserver(event, self._remember)
            if any(node.IsA(f"vtkMRML{kind}Node") for kind in ("Volume", "Segmentation", "Markups", "Model")):
                node.AddObserver(node.TransformModifiedEvent, self._onTransformed)
                self._remember(node)

    def catchUp(self) -> None:
        """A scene that is opened or closed brings other data under the same IDs."""
        self._known = {
            node.GetID(): _state(node)
            for node in nodesOf("vtkMRMLDisplayableNode")
            if node.GetParentTransformNode()
        }

    def stop(self) -> None:
        self._scene, self._known = None, {}

    def _remember(self, node: Node, *event: Any) -> None:
        if self._scene and node.GetScene() == self._scene and node.GetParentTransformNode():
            self._known[node.GetID()] = _state(node)
        else:
            self._known.pop(node.GetID(), None)

    def _onTransformed(self, node: Node, *event: Any) -> None:
        parent, points, content = self._known.get(node.GetID(), (None, np.empty(0), None))
        if parent == node.GetParentTransformNode():
            return
        self._remember(node)
        left = parent and parent.GetScene() and not node.GetTransformNodeID()
        if left and not self._scene.IsClosing() and _wentThrough(node, parent, points, content):
            markHardened(node, parent)


def _editEvents(node: Node) -> list[int]:
    """Events of a user's edits, which hardening does not send."""
    if node.IsA("vtkMRMLMarkupsNode"):
        return [node.PointPositionDefinedEvent, node.PointRemovedEvent, node.PointEndInteractionEvent]
    if node.IsA("vtkMRMLSegmentationNode"):
        events = slicer.vtkSegmentation
        return [events.SourceRepresentationModified, events.SegmentAdded, events.SegmentRemoved]
    return []


def _state(node: Node) -> tuple[Node, np.ndarray, Any]:
    return node.GetParentTransformNode(), _points(node), _content(node)


def _wentThrough(node: Node, parent: Node, points: np.ndarray, content: Any) -> bool:
    resampled = node.IsA("vtkMRMLVolumeNode") and not parent.IsTransformToWorldLinear()
    if node.IsA("vtkMRMLSegmentationNode") or resampled:
        return _content(node) != content
    now = _points(node)
    if not len(now) or now.shape != points.shape:
        return False
    gaps = [np.median(np.linalg.norm(each - points, axis=1)) for each in (_fromWorld(parent, now), now)]
    return bool(gaps[0] < gaps[1])


def _points(node: Node) -> np.ndarray:
    """A few points of the data, in its own coordinates."""
    if node.IsA("vtkMRMLVolumeNode"):
        matrix = vtk.vtkMatrix4x4()
        node.GetIJKToRASMatrix(matrix)
        return np.array([matrix.MultiplyPoint([*(100 * probe), 1])[:3] for probe in _PROBES])
    if node.IsA("vtkMRMLMarkupsNode"):
        rows = range(node.GetNumberOfControlPoints())
        placed = [row for row in rows if node.GetNthControlPointPositionStatus(row) == node.PositionDefined]
        return np.array([node.GetNthControlPointPosition(row) for row in placed[:_MOST_POINTS]])
    mesh = node.GetMesh() if node.IsA("vtkMRMLModelNode") else None
    return np.array(
        [mesh.GetPoint(i) for i in range(min(mesh.GetNumberOfPoints(), _MOST_POINTS))] if mesh else []
    )


def _content(node: Node) -> Any:
    """What changes when voxels are resampled."""
    if node.IsA("vtkMRMLSegmentationNode"):
        segmentation = node.GetSegmentation()
        segments = map(segmentation.GetSegment, segmentation.GetSegmentIDs())
        parts = [
            segment.GetRepresentation(segmentation.GetSourceRepresentationName()) for segment in segments
        ]
        return [part.GetMTime() for part in parts if part]
    data = node.GetImageData() if node.IsA("vtkMRMLVolumeNode") else None
    return data and data.GetAddressAsString("vtkImageData")


def _fromWorld(transformNode: Node, points: Any) -> list[list[float]]:
    transform = vtk.vtkGeneralTransform()
    transformNode.GetTransformFromWorld(transform)
    return [list(transform.TransformDoublePoint(point)) for point in points]
