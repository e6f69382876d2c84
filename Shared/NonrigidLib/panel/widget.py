"""The panel's life cycle: its sections, its observers and its one running job."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import slicer
import vtk
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from ..logic import RegistrationLogic
from ..scene import Node
from ..watch import sceneWatch

_MODULES, _PACKAGES = ("JARegistration", "PSRRegistration"), ("NonrigidLib", "nonrigid")
_FIRST, _LAST = 20.0, -20.0  # the selectors observe the scene at priorities from 10 to -10


class RegistrationWidget(ScriptedLoadableModuleWidget, VTKObservationMixin):
    logicClass: type[RegistrationLogic]

    def __init__(self, parent: Any = None) -> None:
        VTKObservationMixin.__init__(self)
        self.controls: dict[str, Any] = {}
        self.roles: dict[str, Sequence[str]] = {}  # each selector's, with the outputs made from it
        self.sections: dict[str, Any] = {}
        self.job: Any = None
        self._refreshing = self._sceneChanging = False
        ScriptedLoadableModuleWidget.__init__(self, parent)

    def methodSections(self) -> dict[str, type]:
        """The sections that a module adds after the inputs."""
        return {}

    def methodOptions(self) -> dict[str, Any]:
        """The engine keywords that those sections give."""
        return {}

    def setup(self) -> None:
        from .sections import sectionClasses  # Qt is needed only once a panel opens

        ScriptedLoadableModuleWidget.setup(self)
        self.logic = self.logicClass()
        self._bindParameters()
        self._refreshing = True
        self.sections = {name: build(self) for name, build in sectionClasses(self.methodSections()).items()}
        self._refreshing = False
        self.layout.addStretch(1)
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._onNodeRemoving)
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        self.addObserver(scene, scene.StartBatchProcessEvent, self._onSceneChanging, priority=_FIRST)
        self.addObserver(scene, scene.EndBatchProcessEvent, self._onSceneChanged, priority=_LAST)
        self.refresh()

    def enter(self) -> None:
        self.refresh()

    def cleanup(self) -> None:
        if self.job:
            self.job.abandon()
        self.removeObservers()
        self.sections = {}

    def onReload(self) -> None:
        """Slicer reloads only a module's own file. Both modules must move to the new packages together."""
        self.logic.restoreViews()
        sceneWatch.stop()
        for name in [name for name in sys.modules if name.partition(".")[0] in _PACKAGES]:
            del sys.modules[name]
        for name in _MODULES:
            if hasattr(slicer.modules, name.lower()):
                slicer.util.reloadScriptedModule(name)

    @property
    def busy(self) -> bool:
        return self.job is not None

    @property
    def acceptsEdits(self) -> bool:
        """Controls also signal when they are refreshed, and when a scene is loaded or closed."""
        return bool(self.sections) and not self._refreshing and not self._sceneChanging

    def refresh(self, *event: Any) -> None:
        if not self.acceptsEdits:
            return
        self._refreshing = True
        try:
            for section in self.sections.values():
                section.refresh()
        finally:
            self._refreshing = False

    def select(self, role: str, node: Node) -> None:
        """Outputs made from the old choice are let go, so that the next run cannot overwrite them."""
        outputs = self.roles[role] if self.parameters.node(role) else ()
        self.parameters.setNodes(**{role: node}, **dict.fromkeys(outputs))

    def engineOptions(self) -> dict[str, Any]:
        return self.parameters.settings() | self.methodOptions()

    def run(
        self,
        status: Any,
        activity: str,
        call: Callable[[Any], Any],
        onDone: Callable[[Any], None] = lambda result: None,
        watcher: Any = None,
        stoppable: bool = False,
    ) -> None:
        """Do `call(logic)` in the background. `watcher.update(job)` follows it until `watcher.close()`."""
        from .job import Job

        def onTurn(job: Job) -> None:
            status.update(job)
            if watcher:
                watcher.update(job)

        def onEnd(outcome: Callable[[], Any]) -> None:
            self.job = None
            status.end()
            try:
                with status.reporting():
                    if watcher:
                        watcher.close()
                    onDone(outcome())
            finally:
                self.refresh()

        self.job = Job(lambda: call(self.logic.planner()), onTurn, onEnd)
        status.begin(self.job, activity, stoppable)
        self.refresh()

    def _bindParameters(self) -> None:
        self.removeObservers(self.refresh)
        self.parameters = self.logic.parameters()
        self.addObserver(self.parameters.parameterNode, vtk.vtkCommand.ModifiedEvent, self.refresh)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onNodeRemoving(self, scene: Any, event: str, node: Node) -> None:
        if self.job and self.job.task and node in self.job.task.inputs:
            self.job.cancel(f'Cancelled, because "{node.GetName()}" was deleted.')
        # Left alone, a selector would move on to the next node, and an output would then overwrite that.
        for role in self.roles:
            if self.parameters.node(role) == node:
                self.select(role, None)

    def _onSceneClosing(self, *event: Any) -> None:
        if self.job:
            self.job.abandon()
        for section in self.sections.values():
            section.reset()

    def _onSceneChanging(self, *event: Any) -> None:
        self._sceneChanging = True

    def _onSceneChanged(self, *event: Any) -> None:
        self._sceneChanging = False
        self._bindParameters()
        self.refresh()
