"""The registration so far, in the slice views while it runs."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import slicer

from ..scene import Node, addNode, copyDisplay, inScene, nodesOf, removeWithDisplay
from .slices import showOverlay

_PREVIEW_SECONDS = 0.5  # drawing holds the GIL and so halts the worker
_PREVIEW_SHARE = 0.1  # of the time, at most, is spent building previews


class Preview:
    """Shows the moving voxels through a stand-in node, so that even a scene saved mid-run keeps its data."""

    def __init__(self) -> None:
        self._views: list[tuple[Node, str | None, str | None, float]] = []
        self._volume: Node = None
        self._transform: Node = None
        self._builder = ThreadPoolExecutor(
            1, "NonrigidPreview"
        )  # unfolding a spline would hold the event loop
        self._building: Future | None = None
        self._shown: Any = None
        self._startedAt = time.monotonic()
        self._dueAt = self._startedAt + _PREVIEW_SECONDS

    def update(self, job: Any) -> None:
        now = time.monotonic()
        if self._building is None and now > self._dueAt and job.progress is not self._shown:
            self._shown, self._startedAt = job.progress, now
            self._building = self._builder.submit(job.task.preview, job.progress)
        elif self._building and self._building.done() and all(map(inScene, job.task.inputs)):
            (fixed, moving), built, self._building = job.task.inputs, self._building, None
            self._show(fixed, moving, built.result())
            cost = time.monotonic() - self._startedAt
            self._dueAt = time.monotonic() + max(_PREVIEW_SECONDS, cost / _PREVIEW_SHARE)

    def close(self) -> None:
        self._builder.shutdown(wait=False)
        for view, background, foreground, opacity in self._views:
            view.SetBackgroundVolumeID(_ifPresent(background))
            view.SetForegroundVolumeID(_ifPresent(foreground))
            view.SetForegroundOpacity(opacity)
        for node in filter(None, (self._volume, self._transform)):
            removeWithDisplay(node)

    def _show(self, fixed: Node, moving: Node, fromParent: Any) -> None:
        if self._transform:
            self._transform.SetAndObserveTransformFromParent(fromParent)
            return
        self._views = [
            (view, view.GetBackgroundVolumeID(), view.GetForegroundVolumeID(), view.GetForegroundOpacity())
            for view in nodesOf("vtkMRMLSliceCompositeNode")
        ]
        self._transform = addNode("vtkMRMLTransformNode", "Registration preview")
        self._volume = addNode(moving.GetClassName(), f"{moving.GetName()} (preview)")
        self._transform.SetSaveWithScene(False)
        self._transform.SetAndObserveTransformFromParent(fromParent)
        self._volume.SetSaveWithScene(False)
        copyDisplay(moving, self._volume)
        self._volume.CopyOrientation(moving)
        self._volume.SetAndObserveImageData(moving.GetImageData())
        self._volume.SetAndObserveTransformNodeID(self._transform.GetID())
        showOverlay(fixed, self._volume)


def _ifPresent(nodeID: str | None) -> str | None:
    return nodeID if nodeID and slicer.mrmlScene.GetNodeByID(nodeID) else None
