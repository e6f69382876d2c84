"""Every setting, declared once. Command-line options, panel controls and saved JSON derive from this."""

from __future__ import annotations

import dataclasses
import numbers
from dataclasses import dataclass
from typing import Any

from .errors import RegistrationError

# The methods that each paper compares. The first is the paper's own.
LI_METHODS = ("ja", "mi", "ncc", "lncc")
ZHU_METHODS = ("psr", "nmi", "mind", "essd", "wld")
METHODS = LI_METHODS + ZHU_METHODS
PRESETS = ("default", "fast", "accurate", "paper")
_HISTOGRAM_METHODS = ("ja", "mi", "nmi")


@dataclass(frozen=True)
class About:
    """How a setting is presented and checked. `methods` are those that it affects."""

    label: str
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    unit: str = ""
    methods: tuple[str, ...] = METHODS


def _setting(default: Any, label: str, help: str, **about: Any) -> Any:
    return dataclasses.field(default=default, metadata={"about": About(label, help, **about)})


@dataclass(frozen=True, init=False)
class Settings:
    """The settings of one registration: the preset's values for the method, with any changes on top."""

    # fmt: off
    method: str = _setting("ja", "Measure", "How the match between the images is measured.", choices=METHODS)
    preset: str = _setting("default", "Preset", "A balance of time and accuracy, or the algorithm as published.", choices=PRESETS)
    search: bool = _setting(True, "Search for a start", "Try centring and rotations too, not only the given or scanner alignment.")
    rigid: bool = _setting(True, "Rigid", "Correct rotation and translation.")
    affine: bool = _setting(True, "Affine", "Correct scale and shear.")
    bspline: bool = _setting(True, "B-spline", "Correct local deformation.")
    detail: bool = _setting(True, "Fine detail", "Add dense flow and small shifts between the control points, where they improve the match.")
    correct_only: bool = _setting(False, "Correct only", "Keep the start, except near guides that it misses and in rigid structures.")
    grid_spacing: float = _setting(0.0, "Grid spacing", "Distance between the final control points; 0 derives it from the images.", limits=(0, 1e6), unit="mm")
    smoothness: float = _setting(1.0, "Smoothness", "Multiplies the weight of the bending energy; more is stiffer.", limits=(0.001, 1000))
    iterations: int = _setting(20, "Iterations", "The most L-BFGS steps on a level.", limits=(1, 10_000))
    samples: int = _setting(480_000, "Samples", "The most points at which the images are compared on a level.", limits=(500, 20_000_000))
    seed: int = _setting(0, "Seed", "Seeds the choice of samples.", limits=(0, 2**31 - 1))
    alpha: float = _setting(1.1, "Alpha", "Order of the Arimoto entropy, above 1. Near 1 the measure is mutual information.", limits=(1.000001, 2), methods=("ja",))
    bins: int = _setting(44, "Bins", "Histogram bins for each image.", limits=(6, 128), methods=_HISTOGRAM_METHODS)
    regional: bool = _setting(True, "Regional histograms", "Keep one histogram for each region, which cancels bias fields.", methods=_HISTOGRAM_METHODS)
    patch_size: int = _setting(3, "Patch size", "Side of the PCANet filters, an odd number.", limits=(3, 11), unit="voxels", methods=("psr",))
    first_filters: int = _setting(8, "First-stage filters", "L1, the filters of PCANet's first stage.", limits=(1, 32), methods=("psr",))
    second_filters: int = _setting(8, "Second-stage filters", "L2, the filters of the published form's second stage.", limits=(1, 32), methods=("psr",))
    c1: float = _setting(0.8, "c1", "Weight of the local variation in the published representation.", limits=(0, 10), methods=("psr",))
    c2: float = _setting(0.6, "c2", "Weight of the global threshold, below which responses count as noise.", limits=(0.01, 10), methods=("psr",))
    # fmt: on

    def __init__(self, method: str = "ja", preset: str = "default", **changes: Any) -> None:
        for name in changes.keys() - ABOUT.keys():
            raise RegistrationError(f"There is no setting {name!r}: use one of {', '.join(ABOUT)}.")
        values = {"method": method, "preset": preset} | _preset_values(method, preset) | changes
        for field in dataclasses.fields(self):
            value = _checked(field.name, values.get(field.name, field.default), type(field.default))
            object.__setattr__(self, field.name, value)
        if self.patch_size % 2 == 0:
            raise RegistrationError(f"The setting patch_size is {self.patch_size}: give an odd number.")


ABOUT: dict[str, About] = {field.name: field.metadata["about"] for field in dataclasses.fields(Settings)}


def _preset_values(method: str, preset: str) -> dict[str, Any]:
    if preset == "paper":
        common = {"search": False, "rigid": False, "affine": False, "regional": False, "iterations": 100}
        common["detail"] = False
        return common | ({"alpha": 1.5, "bins": 16, "samples": 2000} if method in LI_METHODS else {})
    if method == "psr":  # its samples cost several times as much, and tell more
        return {
            "fast": {"detail": False, "iterations": 10, "samples": 25_000, "first_filters": 3, "c2": 0.8},
            "accurate": {"samples": 300_000, "c2": 0.8},
        }.get(preset, {"samples": 150_000, "first_filters": 6})
    return {
        "fast": {"detail": False, "iterations": 14, "samples": 42_000, "bins": 36},
        "accurate": {"samples": 1_400_000, "bins": 46},
    }.get(preset, {})


def _checked(name: str, value: Any, kind: type) -> Any:
    about = ABOUT[name]
    if about.choices:
        valid, remedy = value in about.choices, f"one of {', '.join(about.choices)}"
    elif about.limits:
        low, high = about.limits
        valid = isinstance(value, numbers.Real) and low <= float(value) <= high and kind(value) == value
        remedy = f"a {'whole ' * (kind is int)}number from {low:.10g} to {high:.10g}"
    else:
        valid, remedy = value in (True, False), "True or False"
    if not valid:
        raise RegistrationError(f"The setting {name} is {value!r}: give {remedy}.")
    return kind(value)
