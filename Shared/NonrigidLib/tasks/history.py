"""A run's result, to and from the facts in a node's record."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from nonrigid import Decision
from nonrigid.api.result import Result, StageHistory
from nonrigid.images.grid import Grid
from nonrigid.pairs.verdict import Verdict
from nonrigid.settings import ABOUT, Settings
from nonrigid.transforms.chain import Transform

from ..record import Record


def factsOf(result: Result) -> dict[str, Any]:
    grid = result.fixed_grid
    probes = grid.to_world(
        (np.array(grid.shape) - 1) * np.array([[0.3, 0.4, 0.7], [0.5] * 3, [0.7, 0.6, 0.4]])
    )
    return {
        "method": result.settings.method,
        "settings": dataclasses.asdict(result.settings),
        "verdict": dataclasses.asdict(result.verdict),
        "history": [[level.stage, list(map(float, level.costs))] for level in result.history],
        "seconds": result.seconds,
        "stoppedEarly": result.stopped_early,
        "decisions": [
            vars(each) | {"figures": {k: float(v) for k, v in each.figures.items()}}
            for each in result.decisions
        ],
        "probes": [probes.tolist(), result.transform.map_points(probes).tolist()],
    }


def recordedResult(record: Record, transform: Transform, grid: Grid) -> Result | None:
    """None once the node's `transform` has been edited, since the facts are then about another."""
    facts = record.facts
    probes, mapped = facts["probes"]
    if not np.allclose(transform.map_points(probes), mapped, rtol=0, atol=1e-3 * grid.spacing.min()):
        return None
    settings = {"detail": False} | facts["settings"]  # results of 0.1.0 have no such stage
    return Result(
        transform,
        grid,
        Settings(**{name: value for name, value in settings.items() if name in ABOUT}),
        Verdict(**facts["verdict"] | {"findings": tuple(facts["verdict"]["findings"])}),
        tuple(StageHistory(stage, tuple(costs)) for stage, costs in facts["history"]),
        facts["seconds"],
        facts["stoppedEarly"],
        tuple(Decision(**each | {"options": tuple(each["options"])}) for each in facts.get("decisions", ())),
    )
