"""Target registration error, before and after, for any transform node."""

from __future__ import annotations

from typing import Any

import qt

from ..parts import column, row, tableView
from ..section import POINTS, TRANSFORMS, Section
from ..status import Status

_STATISTICS = {"mean": "Mean", "sd": "SD", "median": "Median", "p95": "95th", "maximum": "Maximum"}
_INPUTS = ("fixedLandmarks", "movingLandmarks", "transform")


class LandmarkSection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Landmark error (TRE)", collapsed=False)

    def build(self) -> None:
        tip = "The registration to measure, here and in the sections below. It may be another tool's."
        self.selector("transform", "Transform:", TRANSFORMS, tip)
        for side in ("fixed", "moving"):
            tip = f"Points on the {side} volume. They pair by label, or else by order, and steer nothing."
            self.selector(f"{side}Landmarks", f"{side.capitalize()} landmarks:", POINTS, tip, editable=True)
        compute = self.button(
            "computeTRE", "Compute TRE", "Measure the error.", self._compute, self._obstacle
        )
        tip = "Centre the views on the landmark with the largest error."
        self.form.addRow(
            row(compute, self.button("jumpToWorst", "Go to worst", tip, self._jump, self._obstacle))
        )
        self.status = Status(self.form)
        self.summary, self.table = qt.QLabel(), tableView()
        self.form.addRow(column(self.summary, self.table))
        self.reset()
        self.onRefresh(self._hideIfStale)

    def reset(self) -> None:
        super().reset()
        self._measured: dict[str, Any] = {}
        self.summary.text = ""
        self.table.setMRMLTableNode(None)
        self.summary.visible = self.table.visible = False

    def computeIfReady(self) -> None:
        self.reset()
        if not self._obstacle():
            self.attempt(self._compute)

    def _hideIfStale(self) -> None:
        if self._measured and self._measured != self.nodes(*_INPUTS):
            self.reset()

    def _obstacle(self) -> str:
        return self.missing(fixedLandmarks="the fixed landmarks", movingLandmarks="the moving landmarks")

    def _compute(self) -> None:
        self.reset()
        inputs = self.nodes(*_INPUTS)
        before = self.panel.logic.computeTRE(*inputs.values(), before=True)
        after = self.panel.logic.computeTRE(*inputs.values())
        table = self.panel.logic.createLandmarkTable(before, after, self.parameters.node("landmarkTable"))
        self.parameters.setNodes(landmarkTable=table)
        self._measured = inputs
        self.summary.text = _summary(
            {"Before": before, "After": after} if inputs["transform"] else {"Now": after}
        )
        self.table.setMRMLTableNode(table)
        self.summary.visible = self.table.visible = True
        notes = []
        if not after.independent:
            notes.append(
                f"Not independent: {after.guided.sum()} of these points also guided the registration."
            )
        if after.pairs.left_out:
            notes.append(f"Left out, being unplaced or without a partner: {', '.join(after.pairs.left_out)}.")
        self.status.say(" ".join(notes), "warning")

    def _jump(self) -> None:
        error = self.panel.logic.computeTRE(*self.nodes(*_INPUTS).values())
        worst = self.panel.logic.jumpToWorstLandmark(self.parameters.node("fixedLandmarks"), error)
        if error.independent:  # that warning must stay
            self.status.say(f"{error.labels[worst]} is the worst, at {error.distances[worst]:.2f} mm.")


def _summary(errors: dict[str, Any]) -> str:
    lines = [
        "<th align='left'>mm</th>" + "".join(f"<th align='right'>{t}</th>" for t in _STATISTICS.values())
    ]
    for title, error in errors.items():
        cells = "".join(f"<td align='right'>{getattr(error, name):.2f}</td>" for name in _STATISTICS)
        lines.append(f"<th align='left'>{title}</th>{cells}")
    return "<table width='100%' cellspacing='4'>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
