"""Target registration error, before and after, for any transform node."""

from __future__ import annotations

from typing import Any

from ..parts import column, htmlTable, richLabel, row, tableText
from ..section import POINTS, Section
from ..status import Status

_STATISTICS = {"mean": "Mean", "sd": "SD", "median": "Median", "p95": "95th", "maximum": "Maximum"}
_MOST_ROWS = 5
_INPUTS = ("fixedLandmarks", "movingLandmarks", "transform")


class LandmarkSection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Landmark error (TRE)")

    def build(self) -> None:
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
        self.summary, self.table = richLabel(), richLabel()
        self.form.addRow(column(self.summary, self.table))
        self.reset()
        self.onRefresh(self._hideIfStale)

    def reset(self) -> None:
        super().reset()
        self._measured: dict[str, Any] = {}
        self.summary.text = ""
        self.summary.visible = self.table.visible = False

    def computeIfReady(self) -> None:
        self.reset()
        if not self._obstacle():
            self.box.collapsed = False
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
        worst = after.distances.argsort()[::-1][:_MOST_ROWS].tolist()
        self.table.text = tableText(table, worst)
        if len(worst) < len(after.distances):
            self.table.text += (
                f"The worst {len(worst)} of {len(after.distances)}. The Tables module has them all."
            )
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
    rows = [
        [title, *(f"{getattr(error, name):.2f}" for name in _STATISTICS)] for title, error in errors.items()
    ]
    return htmlTable(["mm", *_STATISTICS.values()], rows)
