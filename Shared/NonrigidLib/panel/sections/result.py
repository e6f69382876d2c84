"""Whether a registration worked: one click for each view of it, and what it did in words."""

from __future__ import annotations

from typing import Any

from ...scene import Node
from ...views import INSPECTIONS
from ..parts import column, escaped, plainLabel, richLabel, row
from ..section import TRANSFORMS, Section
from ..status import Status

_BUTTONS_PER_ROW = 3


class ResultSection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Result")

    def build(self) -> None:
        tip = "The registration to look at and measure, here and below. It may be another tool's."
        self.selector("transform", "Transform:", TRANSFORMS, tip)
        logic = self.panel.logic
        buttons = [self._viewButton(view) for view in INSPECTIONS]
        buttons.append(
            self.button(
                "restoreViews",
                "Restore my views",
                "Bring back the layout, the volumes and the positions that the views had before.",
                logic.restoreViews,
                lambda: "" if logic.inspectedView() else "The views are as you left them.",
            )
        )
        starts = range(0, len(buttons), _BUTTONS_PER_ROW)
        self.caption, self.summary = plainLabel(), richLabel()
        self.form.addRow(column(*(row(*buttons[i : i + _BUTTONS_PER_ROW]) for i in starts), self.caption))
        self.status = Status(self.form)
        self.form.addRow(column(self.summary))
        self._summarized: Any = None
        self._prefix = ""
        self.onRefresh(self._update)

    def inspect(self, view: str, registeredVolume: Node = None) -> None:
        transform, volumes = self.parameters.node("transform"), (self.volume("fixed"), self.volume("moving"))
        before = self.panel.sections["register"].showsBefore(transform)
        self._prefix = "Before registration. " if before or not transform else ""

        def call(logic: Any) -> Any:
            return logic.inspect(view, transform, *volumes, before=before, registeredVolume=registeredVolume)

        if registeredVolume:  # there is nothing to wait for
            call(self.panel.logic)
        else:
            self.panel.run(self.status, "Preparing the view", call)

    def _viewButton(self, view: str) -> Any:
        def obstacle() -> str:
            if not (self.volume("fixed") and self.volume("moving")):
                return "Choose the fixed and the moving volume."
            return self.missing(transform="a transform") if view in ("grid", "jacobian") else ""

        return self.button(view, *INSPECTIONS[view], lambda: self.inspect(view), obstacle)

    def _update(self) -> None:
        view = self.panel.logic.inspectedView()
        self.caption.visible = view in INSPECTIONS
        self.caption.text = self._prefix + INSPECTIONS[view][1] if view in INSPECTIONS else ""
        transform, fixed = self.parameters.node("transform"), self.volume("fixed")
        state = (
            transform
            and fixed
            and (transform, transform.GetMTime(), transform.GetTransformToWorldMTime(), fixed)
        )
        if state != self._summarized:
            self._summarized, self.summary.text = state, ""
            with self.status.reporting():
                parts = self.panel.logic.summarize(transform, fixed).lines() if state else {}
                self.summary.text = "".join(
                    f"<p><b>{title}</b><br>{'<br>'.join(map(escaped, lines))}</p>"
                    for title, lines in parts.items()
                )
        self.summary.visible = bool(self.summary.text)
