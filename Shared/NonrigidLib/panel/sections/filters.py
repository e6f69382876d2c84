"""PCANet filters: training, their file, and the representation that they give. Only PSR has this section."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import qt

from ...scene import nodesOf
from ..parts import askWhereToSave, plainLabel, row
from ..section import Section
from ..status import Status
from .advanced import settingsObstacle


class FilterSection(Section):
    """The filters live in the parameter node, so that a saved scene does not depend on their file."""

    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "PCANet filters")

    def build(self) -> None:
        self.source = plainLabel()
        self.form.addRow("Filters:", self.source)
        self.onRefresh(self._showSource)
        tip = "Train on every scalar volume in the scene, and not only on the fixed and the moving one."
        self.form.addRow(self.flag("trainOnScene", "Train on all volumes in the scene", tip, False))
        noFilters = lambda: "" if self.parameters.value("filters") else "Train or load filters first."  # noqa: E731
        self.form.addRow(
            row(
                self.button(
                    "trainFilters", "Train", "Learn filters to keep.", self._train, self._trainObstacle
                ),
                self.button("loadFilters", "Load…", "Read filters from a file.", self._load),
                self.button("saveFilters", "Save…", "Write the filters to a file.", self._save, noFilters),
                self.button("clearFilters", "Clear", "Learn them from each pair.", self._clear, noFilters),
            )
        )
        self.form.addRow(row(self._showButton("fixed"), self._showButton("moving")))
        self.status = Status(self.form)

    def _showSource(self) -> None:
        stored = self.parameters.value("filters")
        self.source.text = stored["source"] if stored else "Learned from the pair at each Apply"

    def _keep(self, bank: Any, source: str) -> None:
        self.panel.logic.storeFilters(bank, source)
        self.status.say("")

    def _clear(self) -> None:
        self.panel.logic.storeFilters(None)

    def _trainingVolumes(self) -> list[Any]:
        if not self.parameters.value("trainOnScene", False):
            return list(filter(None, self.nodes("fixedVolume", "movingVolume").values()))
        derived = self.nodes("outputVolume", "fixedPSR", "movingPSR", "jacobianVolume").values()
        scalar = "vtkMRMLScalarVolumeNode"
        return [
            v
            for v in nodesOf(scalar)
            if v.GetClassName() == scalar
            and v.GetImageData()
            and not v.GetHideFromEditors()
            and v not in derived
        ]

    def _trainObstacle(self) -> str:
        ready = self.parameters.value("trainOnScene", False) or self._trainingVolumes()
        return settingsObstacle(self.parameters) if ready else "Choose a fixed or a moving volume."

    def _train(self) -> None:
        volumes = self._trainingVolumes()
        source = f"Trained on {len(volumes)} volume{'s' * (len(volumes) != 1)}"
        self.panel.run(
            self.status,
            "Training",
            lambda logic: logic.train(volumes, **self.parameters.settings()),
            lambda bank: self._keep(bank, source),
        )

    def _load(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(
            self.panel.parent, "Load filters", "", "PCANet filters (*.json)"
        ):
            self._keep(self.panel.logic.loadFilters(path), f"Loaded from {Path(path).name}")

    def _save(self) -> None:
        if path := askWhereToSave(self.panel.parent, "Save filters", "filters.json", "PCANet filters"):
            self.panel.logic.saveFilters(self.panel.logic.storedFilters(), path)
            self.status.say(f"Saved {path}.", "ok")

    def _showButton(self, side: str) -> Any:
        def call(logic: Any) -> Any:
            volume, output = self.nodes(f"{side}Volume", f"{side}PSR").values()
            settings = self.parameters.settings()
            responses = settings.get("preset") != "paper"
            fits = output and output.IsA("vtkMRMLVectorVolumeNode") == responses
            output = output if fits and output.GetName().startswith(f"{volume.GetName()} PSR") else None
            return logic.createRepresentation(
                volume, output, responses=responses, filters=logic.storedFilters(), **settings
            )

        def show(node: Any) -> None:
            self.parameters.setNodes(**{f"{side}PSR": node})
            self.panel.logic.showVolumes(node)

        return self.button(
            f"show{side.capitalize()}PSR",
            f"Show {side} PSR",
            f"Show what the chosen preset compares of the {side} volume.",
            lambda: self.panel.run(self.status, "Computing the representation", call, show),
            lambda: (
                self.missing(**{f"{side}Volume": f"a {side} volume"}) or settingsObstacle(self.parameters)
            ),
        )
