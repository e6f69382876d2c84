"""Small questions about, and additions to, the MRML scene."""

from __future__ import annotations

from typing import Any

import slicer

from nonrigid.errors import RegistrationError

type Node = Any  # VTK's wrappers carry no type information


def addNode(className: str, name: str) -> Node:
    scene = slicer.mrmlScene
    return scene.AddNewNodeByClass(className, scene.GenerateUniqueName(name))


def inScene(node: Node) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def reusedOrAdded(node: Node, className: str, name: str) -> Node:
    """`node`, or a new one if none was given or it has been deleted since."""
    return node if isinstance(node, slicer.vtkMRMLNode) and inScene(node) else addNode(className, name)


def nodesOf(className: str) -> list[Node]:
    scene = slicer.mrmlScene
    return [scene.GetNthNodeByClass(i, className) for i in range(scene.GetNumberOfNodesByClass(className))]


def idOf(node: Node) -> str | None:
    return node.GetID() if inScene(node) else None


def ancestors(node: Node) -> list[Node]:
    """The transforms above `node`, nearest first."""
    parent = node.GetParentTransformNode()
    return [parent, *ancestors(parent)] if parent else []


def require(node: Node, className: str, role: str, kind: str) -> str:
    """Check the type of `node`, and return the words that name it in a message."""
    if node is None:
        raise RegistrationError(f"{role} is missing: choose {kind}.")
    if not (isinstance(node, slicer.vtkMRMLNode) and node.IsA(className)):
        raise RegistrationError(f"{role} is a {type(node).__name__}: choose {kind}.")
    return f'{role} "{node.GetName()}"'


def copyDisplay(source: Node, target: Node) -> None:
    """Give the volume `target` the look of `source`, without a pass over its voxels."""
    if source.GetDisplayNode() is None or target.GetDisplayNode() is not None:
        target.CreateDefaultDisplayNodes()
        if source.IsA("vtkMRMLLabelMapVolumeNode") and source.GetDisplayNode():  # the table names the labels
            target.GetDisplayNode().SetAndObserveColorNodeID(source.GetDisplayNode().GetColorNodeID())
        return
    display = source.GetDisplayNode().NewInstance()
    display.CopyContent(source.GetDisplayNode())
    if display.IsA("vtkMRMLScalarVolumeDisplayNode"):
        display.AutoWindowLevelOff()
    target.SetAndObserveDisplayNodeID(slicer.mrmlScene.AddNode(display).GetID())
