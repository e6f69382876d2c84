"""What each experiment registers, and with which settings."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from nonrigid.tuning import tuned

from .cases import Breathing, Case, Slices, Volumes

CONTRASTS = ("t1-t2", "t1-pd", "t2-pd")
Options = Mapping[str, Any]  # keywords of nonrigid.register


@dataclass(frozen=True)
class Cell:
    """One registration, and the row and column of the table that it counts towards."""

    row: str
    column: str
    case: Case
    options: Options
    tuning: Options = field(default_factory=dict)  # rows of nonrigid.tuning to override


@dataclass(frozen=True)
class Experiment:
    title: str
    trials: int  # as in docs/papers.md, which also gives the papers' counts
    cells: Callable[[int], Iterable[Cell]]  # of one trial
    axis: str = ""  # what the columns vary, if they are numbers to plot
    tested: str = ""  # the row that every other is tested against


def _paper(method: str, **settings: Any) -> Options:
    return {"method": method, "preset": "paper", **settings}


_ZHU = {name: _paper(name.lower()) for name in ("NMI", "WLD", "ESSD", "MIND", "PSR")}
_LI = {"MI": _paper("mi"), "JA": _paper("ja")}
_DEFAULTS = {f"{name}, default": {"method": name.lower()} for name in ("PSR", "JA")}


def _crossed(rows: Mapping[str, Options], columns: Mapping[Any, Case]) -> list[Cell]:
    return [Cell(row, str(column), case, rows[row]) for column, case in columns.items() for row in rows]


def _spread(trial: int, low: float, high: float) -> float:
    """Steps of the golden ratio, which cover the range evenly after any number of trials."""
    return round(low + (high - low) * ((0.3 + trial * (5**0.5 - 1) / 2) % 1), 2)


def _mixed_slices(trial: int, **changes: int) -> Slices:
    return Slices(CONTRASTS[trial % 3], trial // 3, **changes)


def _table1(trial: int, rows: Mapping[str, Options] = _ZHU) -> list[Cell]:
    return _crossed(rows, {pair.upper(): Slices(pair, trial) for pair in CONTRASTS})


def _patches(trial: int) -> list[Cell]:
    case = _mixed_slices(trial)
    return [Cell("PSR", str(size), case, _paper("psr", patch_size=size)) for size in range(3, 12, 2)]


def _decay(trial: int) -> list[Cell]:
    return [
        Cell(f"c1 {c1 / 10}", str(c2 / 10), _mixed_slices(trial), _paper("psr", c1=c1 / 10, c2=c2 / 10))
        for c1, c2 in itertools.product(range(2, 11, 2), range(4, 13, 2))
    ]


def _rician(trial: int) -> list[Cell]:
    rows = {name: options for name, options in _ZHU.items() if name not in ("NMI", "WLD")}
    return _crossed(rows, {level: _mixed_slices(trial, rician=level) for level in (1, 4, 7, 10)})


def _ct(trial: int) -> list[Cell]:
    return _crossed(_ZHU, {"PD-CT": Slices("pd-ct", trial)})


def _pyramid(trial: int) -> list[Cell]:
    """Not in the paper: how much of table 1 is owed to the way to the minimum, which it does not describe."""
    levels, case = tuned().zhu_levels, _mixed_slices(trial)
    ways = {
        "No pyramid": {"zhu_levels": [levels[-1]] * len(levels)},
        "Smoothed images": {"zhu_levels": [(sigma, 0, *rest) for sigma, _, *rest in levels]},
        "Bands": {},
    }
    return [Cell(row, way, case, _ZHU[row], ways[way]) for way in ways for row in ("WLD", "PSR")]


def _growth(trial: int) -> list[Cell]:
    rows = {name: {**options, "seed": trial} for name, options in _LI.items()}
    return _crossed(rows, {index: Volumes("t1-t1", index) for index in (1, 3, 5, 7)})


def _sweep(setting: str, values: Iterable[float], **others: Any) -> Callable[[int], list[Cell]]:
    def cells(trial: int) -> list[Cell]:
        case = Volumes("t1-pd", _spread(trial, 1, 5))  # errors on folded warps would drown the differences
        return [Cell("JA", str(value), case, _paper("ja", **others, **{setting: value})) for value in values]

    return cells


def _accuracy(trial: int, rows: Mapping[str, Options] = _LI) -> list[Cell]:
    cases = [Volumes(pair, _spread(trial, 1, 7)) for pair in CONTRASTS]
    return _crossed(rows, {case.contrasts.upper() + ", folded" * case.folds: case for case in cases})


def _gaussian(trial: int) -> list[Cell]:
    return _crossed(_LI, {pair.upper(): Volumes(pair, 5, _spread(trial, 0, 60)) for pair in CONTRASTS})


def _breathing(trial: int) -> list[Cell]:
    rows = {name: _paper(name.lower(), samples=3000, seed=trial) for name in ("NCC", "MI", "JA")}
    cases = itertools.product((18, 19), ("inhale1", "inhale2"))
    return _crossed(rows, {f"{subject}, {phase}": Breathing(subject, phase) for subject, phase in cases})


def _default_slices(trial: int) -> list[Cell]:
    harder = {"PD-CT": Slices("pd-ct", trial), "Rician 10%": _mixed_slices(trial, rician=10)}
    return _table1(trial, _DEFAULTS) + _crossed(_DEFAULTS, harder)


def _default_volumes(trial: int) -> list[Cell]:
    return _accuracy(trial, {"JA, default": _DEFAULTS["JA, default"]})


EXPERIMENTS = {
    "table1": Experiment("Zhu, table 1: BrainWeb slices", 50, _table1, tested="PSR"),
    "pyramid": Experiment("Zhu's cost, reached in three ways", 30, _pyramid),
    "patches": Experiment("Zhu, figure 5: patch size", 6, _patches, "patch size"),
    "decay": Experiment("Zhu, figure 7: c1 and c2", 3, _decay, "c2"),
    "rician": Experiment("Zhu, figure 11: Rician noise", 6, _rician, "noise, %"),
    "ct": Experiment("Zhu, figure 14: simulated CT against PD", 10, _ct, tested="PSR"),
    "growth": Experiment("Li, figure 6: T1 against T1", 1, _growth, "warping index m"),
    "alpha": Experiment(
        "Li, figure 7a: α", 1, _sweep("alpha", (1.01, 1.1, 1.25, 1.5, 1.75, 2), bins=32), "α"
    ),
    "bins": Experiment("Li, figure 7b: bins", 1, _sweep("bins", (8, 16, 32, 64, 128)), "bins"),
    "spacing": Experiment(
        "Li, figure 7c: grid spacing", 1, _sweep("grid_spacing", (5, 8, 12, 16, 20), bins=32), "spacing, mm"
    ),
    "samples": Experiment(
        "Li, figure 7d: samples", 1, _sweep("samples", (2000, 3000, 5000, 8000, 10_000), bins=32), "samples"
    ),
    "accuracy": Experiment("Li, figure 8: BrainWeb volumes", 3, _accuracy, tested="JA"),
    "gaussian": Experiment("Li, figure 10: Gaussian noise at m = 5", 1, _gaussian, tested="JA"),
    "breathing": Experiment("Li, figure 11: breathing, on liver MR", 1, _breathing, tested="JA"),
    "default-slices": Experiment("The default preset on Zhu's cases", 50, _default_slices),
    "default-volumes": Experiment("The default preset on Li's figure 8", 3, _default_volumes),
}
