"""The verdict, deformation and overlap of any transform node, and its report."""

from __future__ import annotations

from typing import Any

import qt

from ..parts import askWhereToSave, column, richLabel, row, tableText
from ..section import LABELS, Section
from ..status import Status


class QualitySection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Quality")

    def build(self) -> None:
        for side in ("fixed", "moving"):
            tip = f"Structures of the {side} volume, for Dice and surface distance. Segments pair by name."
            self.selector(f"{side}Labels", f"{side.capitalize()} labels:", LABELS, tip)
        evaluate = self.button(
            "evaluate",
            "Evaluate",
            "Measure the deformation and the overlap.",
            self._evaluate,
            self._obstacle,
        )
        convergence = self.button(
            "showConvergence",
            "Convergence",
            "Plot the cost at each iteration.",
            lambda: self.panel.logic.showConvergence(self.parameters.node("convergenceChart")),
            lambda: (
                ""
                if self.parameters.node("convergenceChart")
                else "Evaluate one of this extension's results."
            ),
        )
        tip = "Write one HTML file with pictures, measures and settings, and open it."
        report = self.button("saveReport", "Save report…", tip, self._report, self._obstacle)
        self.form.addRow(row(evaluate, convergence, report))
        self.status = Status(self.form)
        self.tables = {name: richLabel() for name in ("deformationTable", "overlapTable")}
        self.form.addRow(column(*self.tables.values()))
        self.reset()
        self.onRefresh(self._hideIfStale)

    def reset(self) -> None:
        super().reset()
        self._measured = None
        for table in self.tables.values():
            table.visible = False

    def _hideIfStale(self) -> None:
        if self._measured and self._measured != self.parameters.node("transform"):
            self.reset()

    def _obstacle(self) -> str:
        if reason := self.transformObstacle():
            return reason
        if not (self.volume("fixed") and self.volume("moving")):
            return "Choose the fixed and the moving volume."
        if bool(self.parameters.node("fixedLabels")) != bool(self.parameters.node("movingLabels")):
            return "Choose labels for both volumes, or for neither."
        return ""

    def _volumes(self) -> tuple[Any, ...]:
        return self.parameters.node("transform"), self.volume("fixed"), self.volume("moving")

    def _inputs(self) -> dict[str, Any]:
        landmarks = self.nodes("fixedLandmarks", "movingLandmarks")
        return self.nodes("fixedLabels", "movingLabels") | (landmarks if all(landmarks.values()) else {})

    def _evaluate(self) -> None:
        def show(evaluation: Any) -> None:
            self._measured = self.parameters.node("transform")
            for name, table in self.tables.items():
                if node := getattr(evaluation, name):
                    table.text, table.visible = tableText(node), True
            self.parameters.setNodes(
                jacobianVolume=evaluation.jacobianVolume, convergenceChart=evaluation.convergenceChart
            )
            self.status.say(str(evaluation.verdict), evaluation.verdict.status)

        self.reset()
        self.panel.run(
            self.status,
            "Evaluating",
            lambda logic: logic.evaluate(*self._volumes(), **self._inputs()),
            show,
        )

    def _report(self) -> None:
        def show(evaluation: Any) -> None:
            self.status.say(f"Saved {path}. {evaluation.verdict}", evaluation.verdict.status)
            qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(path))

        if path := askWhereToSave(self.panel.parent, "Save report", "report.html", "Web page"):
            self.panel.run(
                self.status,
                "Writing the report",
                lambda logic: logic.writeReport(path, *self._volumes(), **self._inputs()),
                show,
            )
