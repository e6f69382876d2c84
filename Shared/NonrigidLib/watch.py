"""The observers that outlive every panel and Logic."""

from __future__ import annotations

from typing import Any

import slicer
import vtk
from slicer.util import VTKObservationMixin

from .hardening import HardeningWatcher
from .scene import Node
from .views.session import session


class _SceneWatch(VTKObservationMixin):
    scene: Any = None

    def start(self) -> None:
        if self.scene is slicer.mrmlScene:
            return
        self.stop()
        self.scene = scene = slicer.mrmlScene
        self._hardening = HardeningWatcher(scene)
        self.addObserver(scene, scene.NodeAddedEvent, self._onNodeAdded)
        for event in (scene.StartCloseEvent, scene.StartImportEvent):
            self.addObserver(scene, event, self._onSceneLeaving)
        for event in (scene.EndCloseEvent, scene.EndImportEvent):
            self.addObserver(scene, event, self._onSceneChanged)

    def stop(self) -> None:
        if self.scene:
            self.removeObservers()
            self._hardening.stop()
            self.scene = None

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onNodeAdded(self, scene: Any, event: str, node: Node) -> None:
        self._hardening.observe(node)

    def _onSceneLeaving(self, *event: Any) -> None:
        session.restore()

    def _onSceneChanged(self, *event: Any) -> None:
        self._hardening.catchUp()
        session.recover()


sceneWatch = _SceneWatch()
