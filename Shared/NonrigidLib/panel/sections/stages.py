"""Which stages run, and where the results go. A first registration needs none of it."""

from __future__ import annotations

from typing import Any

from nonrigid.settings import ABOUT

from ..parts import row
from ..section import TRANSFORMS, VOLUMES, Section
from .advanced import STAGES, settingControl


class StageSection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Stages and outputs")

    def build(self) -> None:
        self.form.addRow(row(*(settingControl(self, name, ABOUT[name].label) for name in STAGES)))
        tip = "Receives the result. The moving volume is put under it."
        self.selector(
            "outputTransform", "Output transform:", TRANSFORMS, tip, "Create one for me", editable=True
        )
        tip = "Receives the moving volume, resampled onto the fixed volume's grid."
        self.selector("outputVolume", "Output volume:", VOLUMES, tip, "Create one for me", editable=True)
        self.form.addRow(
            row(
                self.flag(
                    "resample", "Resample", "Untick to get the transform alone, which is quicker.", True
                ),
                self.flag("preview", "Live preview", "Follow the registration in the slice views.", True),
            ),
        )
        self.onRefresh(self._update)

    def _update(self) -> None:
        self.panel.controls["outputVolume"].enabled &= self.parameters.value("resample", True)
