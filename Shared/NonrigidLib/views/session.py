"""Borrows the slice views for an inspection, and gives them back as they were."""

from __future__ import annotations

import json
from typing import Any

import slicer
import vtk
from slicer.util import VTKObservationMixin

from ..scene import Node, idOf, inScene, nodesOf

# The user's layers are kept on the views' own nodes, so that they return with a scene saved meanwhile.
_OWN = "NonrigidRegistration.OwnView"
_FIXED = f"{_OWN}Fixed"
_LAYERS = ("Background", "Foreground", "Label")
_MIXING = ("Compositing", "ForegroundOpacity", "LabelOpacity", "LinkedControl", "HotLinkedControl")
_FLICKER_MS = 500


class Session(VTKObservationMixin):
    """An inspection shows nodes of its own, which are not saved, and leaves the user's display nodes be."""

    def __init__(self) -> None:
        super().__init__()
        self.view: str | None = None
        self._fixedID: str | None = None
        self._backgrounds: set[str] = set()
        self._nodes: list[Node] = []
        self._slices: dict[Node, Node] = {}
        self._arrangement: int | None = None
        self._timer: Any = None

    def begin(self, view: str) -> None:
        """Clear away the last inspection."""
        self._clear()
        if self.view is None:
            self._slices = {node: _copyOf(node) for node in nodesOf("vtkMRMLSliceNode")}
        for layers in nodesOf("vtkMRMLSliceCompositeNode"):
            _keep(layers)
        self.view = view

    def add(self, className: str, name: str) -> Node:
        """A node that lasts as long as this inspection."""
        node = getattr(slicer, className)()
        node.SetName(name)
        node.SetHideFromEditors(True)
        return self.own(slicer.mrmlScene.AddNode(node))

    def own(self, node: Node) -> Node:
        node.SetSaveWithScene(False)
        self._nodes.append(node)
        return node

    def show(
        self,
        fixed: Node,
        background: Node,
        foreground: Node = None,
        opacity: float = 1.0,
        added: bool = False,
        outlines: Node = None,
    ) -> None:
        """Views that were not looking at `fixed` are brought to it."""
        self._backgrounds = {background.GetID()}
        for logic in slicer.app.layoutManager().mrmlSliceLogics():
            layers, view = logic.GetSliceCompositeNode(), logic.GetSliceNode()
            looking = fixed.GetID() in (
                self._fixedID,
                *(layers.GetNodeReferenceID(_OWN + n) for n in _LAYERS),
            )
            modifying = layers.StartModify()
            _setLayers(layers, background, foreground, outlines)
            layers.SetCompositing(layers.Add if added else layers.Alpha)
            layers.SetForegroundOpacity(opacity)
            layers.SetLabelOpacity(1)
            layers.SetNodeReferenceID(_FIXED, fixed.GetID())
            layers.EndModify(modifying)
            if outlines:
                view.SetUseLabelOutline(True)
            if not (looking and _looksInto(view, fixed)):
                if 1 in fixed.GetImageData().GetDimensions():
                    view.RotateToVolumePlane(fixed)
                logic.FitSliceToBackground()
            self.addObserver(layers, vtk.vtkCommand.ModifiedEvent, self._onLayersChanged)
        self._fixedID = fixed.GetID()

    def flicker(self) -> None:
        import qt

        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._swap)
        self._timer.start(_FLICKER_MS)

    def split(self, right: Node) -> None:
        """Two linked views of the red view's plane, the second with `right`."""
        layout, manager = _layout(), slicer.app.layoutManager()
        logics = {logic.GetSliceNode().GetLayoutName(): logic for logic in manager.mrmlSliceLogics()}
        self._arrangement = layout.GetViewArrangement()
        red = logics["Red"].GetSliceNode()
        *seen, deep = red.GetFieldOfView()
        _arrange(layout.SlicerLayoutSideBySideView)
        *pixels, _ = red.GetDimensions()  # the view is taller now, and Slicer would crop its sides
        red.SetFieldOfView(*(min(seen) * count / min(pixels) for count in pixels), deep)
        self._backgrounds.add(right.GetID())
        logics["Yellow"].GetSliceCompositeNode().SetBackgroundVolumeID(right.GetID())
        _aim(logics["Yellow"].GetSliceNode(), red)
        for name in ("Red", "Yellow"):
            logics[name].GetSliceCompositeNode().SetLinkedControl(True)
            logics[name].GetSliceCompositeNode().SetHotLinkedControl(True)

    def restore(self) -> None:
        self._clear()
        for layers in self._borrowed():
            _setLayers(layers, *(layers.GetNodeReference(_OWN + name) for name in _LAYERS))
            _release(layers)
        for view, before in self._slices.items():
            _aim(view, before)
            view.SetUseLabelOutline(before.GetUseLabelOutline())
        self.view, self._fixedID, self._slices = None, None, {}

    def recover(self) -> None:
        """After opening a scene that was saved during an inspection, whose nodes are gone."""
        shown = {layers: layers.GetNodeReference(_FIXED) for layers in self._borrowed()}
        self.restore()
        for layers, fixed in shown.items():
            layers.SetBackgroundVolumeID(layers.GetBackgroundVolumeID() or idOf(fixed))

    def _clear(self) -> None:
        self.removeObservers()
        if self._timer:
            self._timer.stop()
            self._timer = None
        if self._arrangement is not None:
            _arrange(self._arrangement)
            self._arrangement = None
            for view, before in self._slices.items():
                if view.GetLayoutName() == "Yellow":
                    _aim(view, before)
        for layers in self._borrowed():
            _setLayers(layers, None, None, None)
            _restoreMixing(layers)
        while self._nodes:
            if inScene(node := self._nodes.pop()):
                slicer.mrmlScene.RemoveNode(node)

    def _borrowed(self) -> list[Node]:
        return [layers for layers in nodesOf("vtkMRMLSliceCompositeNode") if layers.GetAttribute(_OWN)]

    def _swap(self) -> None:
        for layers in self._borrowed():
            layers.SetForegroundOpacity(float(layers.GetForegroundOpacity() < 0.5))

    def _onLayersChanged(self, layers: Node, event: str) -> None:
        """A view in which the user shows another volume is theirs again, with no tint left over it."""
        if layers.GetBackgroundVolumeID() not in self._backgrounds:
            self.removeObserver(layers, vtk.vtkCommand.ModifiedEvent, self._onLayersChanged)
            _release(layers)
            for name in _LAYERS[1:]:
                if getattr(layers, f"Get{name}VolumeID")() in map(idOf, self._nodes):
                    getattr(layers, f"Set{name}VolumeID")(None)


def _keep(layers: Node) -> None:
    if not layers.GetAttribute(_OWN):
        layers.SetAttribute(_OWN, json.dumps({name: getattr(layers, f"Get{name}")() for name in _MIXING}))
        for name in _LAYERS:
            layers.SetNodeReferenceID(_OWN + name, getattr(layers, f"Get{name}VolumeID")())


def _restoreMixing(layers: Node) -> None:
    kept = json.loads(layers.GetAttribute(_OWN))
    for name in _MIXING:
        getattr(layers, f"Set{name}")(kept[name])


def _release(layers: Node) -> None:
    _restoreMixing(layers)
    layers.RemoveAttribute(_OWN)
    layers.RemoveNodeReferenceIDs(_FIXED)
    for name in _LAYERS:
        layers.RemoveNodeReferenceIDs(_OWN + name)


def _setLayers(layers: Node, *volumes: Node) -> None:
    for name, volume in zip(_LAYERS, volumes):
        getattr(layers, f"Set{name}VolumeID")(idOf(volume))


def _layout() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def _arrange(arrangement: int) -> None:
    _layout().SetViewArrangement(arrangement)
    slicer.app.sendPostedEvents()  # the views take their new sizes, and change their zoom, only now


def _copyOf(view: Node) -> Node:
    copy = view.NewInstance()
    copy.SetDimensions(*view.GetDimensions())
    copy.CopyContent(view)
    return copy


def _aim(view: Node, like: Node) -> None:
    """Give `view` the plane, pan and zoom of `like`, whatever its own shape."""
    (width, height, _), (_, tall, deep) = view.GetDimensions(), like.GetFieldOfView()
    view.GetSliceToRAS().DeepCopy(like.GetSliceToRAS())
    view.SetXYZOrigin(*like.GetXYZOrigin())
    view.SetFieldOfView(tall * width / max(height, 1), tall, deep)
    view.UpdateMatrices()


def _looksInto(view: Node, volume: Node) -> bool:
    (width, height, _), bounds = view.GetDimensions(), [0.0] * 6
    volume.GetRASBounds(bounds)
    centre = view.GetXYToRAS().MultiplyPoint([width / 2, height / 2, 0, 1])
    return all(bounds[2 * axis] <= centre[axis] <= bounds[2 * axis + 1] for axis in range(3))


session = Session()
