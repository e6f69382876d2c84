"""A control for each of the engine's settings, made from its declaration."""

from __future__ import annotations

import math
from typing import Any

import qt

from nonrigid.errors import RegistrationError
from nonrigid.settings import ABOUT, Settings

from ...parameters import Parameters
from ..section import Section
from ..status import Status

STAGES = ("rigid", "affine", "bspline")
_ELSEWHERE = ("preset", *STAGES)
_DECIMALS = 3
_MEASURES = {
    "ja": "Jensen-Arimoto",
    "mi": "Mutual information",
    "ncc": "Normalised correlation",
    "lncc": "Local normalised correlation",
    "psr": "PCANet structural representation",
    "nmi": "Normalised mutual information",
    "mind": "MIND",
    "essd": "Entropy images (ESSD)",
    "wld": "Weber local descriptor",
}


class AdvancedSection(Section):
    def __init__(self, panel: Any) -> None:
        super().__init__(panel, "Advanced")

    def build(self) -> None:
        self._fields = {}
        for name, about in ABOUT.items():
            if name not in _ELSEWHERE and set(about.methods) & set(self.panel.logic.methods):
                self._fields[name] = settingControl(self, name, "")
                self.form.addRow(f"{about.label}:", self._fields[name])
        tip = "Return these settings to the preset's values."
        restore = lambda: self.parameters.restoreSettings(keeping=_ELSEWHERE)  # noqa: E731
        self.form.addRow(self.button("restoreDefaults", "Restore defaults", tip, restore))
        self.status = Status(self.form)
        self.onRefresh(self._showRelevant)

    def _showRelevant(self) -> None:
        method = self.parameters.settings()["method"]
        for name, field in self._fields.items():
            self.showRow(field, method in ABOUT[name].methods)


def settingsObstacle(parameters: Parameters) -> str:
    try:
        Settings(**parameters.settings())
    except RegistrationError as error:
        return str(error)
    return ""


def settingControl(section: Section, name: str, text: str = "") -> Any:
    """`text` goes beside a check box."""
    about = ABOUT[name]

    def read() -> Any:
        return section.parameters.settings()[name]

    def write(value: Any) -> None:
        section.parameters.setSetting(name, value)

    if about.choices:
        values = section.panel.logic.methods if name == "method" else about.choices
        options = {value: _MEASURES.get(value, value.capitalize()) for value in values}
        return section.choice(name, about.help, lambda: options, read, write)
    if not about.limits:
        return section.checkBox(name, text, about.help, read, write)
    low, high = about.limits
    if isinstance(getattr(Settings, name), int):
        box, signal = qt.QSpinBox(), "valueChanged(int)"
    else:
        box, signal = qt.QDoubleSpinBox(), "valueChanged(double)"
        box.decimals = _DECIMALS
        box.singleStep = 1.0 if about.unit else 0.1
        low = math.ceil(low * 10**_DECIMALS) / 10**_DECIMALS  # rounding down would leave the range
    box.minimum, box.maximum = low, high
    box.suffix = f" {about.unit}" if about.unit else ""
    box.keyboardTracking = False
    return section.control(
        name, box, about.help, signal, lambda: write(box.value), lambda: setattr(box, "value", read())
    )
