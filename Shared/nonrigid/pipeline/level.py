"""One step of the coarse-to-fine plan."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Protocol

import numpy as np

from ..errors import RegistrationError
from ..images.grid import Grid
from ..limits import MOST_CONTROL_POINTS
from .bending import Bending

# For each dimension: blurs and cells across the scale, the damping, and the steps.
_DETAIL_RECIPES = {2: (300, 36, 0.3, 3), 3: (400, 48, 0.05, 1)}
_MOST_DETAIL_CELLS = 400_000


class Penalty(Protocol):
    """What keeps a spline smooth."""

    @property
    def bending(self) -> Bending: ...

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The cost of these coefficients, and its gradient."""

    def smoothing(self, energies: np.ndarray, curvature: float, x: np.ndarray) -> np.ndarray:
        """How stiff the preconditioner takes modes of these energies to be at `x`, as a multiple of the
        images' mean `curvature`."""


@dataclass(frozen=True)
class Level:
    """One run of the optimiser. Lengths are in millimetres. Linear levels have no control grid."""

    stage: str
    blur: float
    samples: int
    iterations: int
    coarseness: float  # 1 on a stage's first level, where reach matters most, and 0 on its last
    control: Grid | None = None
    penalty: Penalty | None = None
    step_decay: float = 1.0  # each iteration multiplies the longest step allowed by this


@dataclass(frozen=True)
class Detail:
    """The plan of the last stage, which follows the spline's levels."""

    blur: float
    control: Grid
    damping: float  # what a shift of one blur must gain, in ρ² times the window's independent values
    steps: int
    alike: bool  # whether the images are known to have one contrast

    @classmethod
    def planned(
        cls, domain: Grid, scale: float, voxel: float, blur: float, smoothness: float, alike: bool
    ) -> Detail:
        resolution, cells, damping, steps = _DETAIL_RECIPES[domain.ndim]
        affordable = float(prod(domain.extent) / _MOST_DETAIL_CELLS) ** (1 / domain.ndim)
        control = control_grid(domain, max(scale / cells, 2.5 * voxel, affordable))
        return cls(max(blur, scale / resolution), control, damping * smoothness, steps, alike)


def control_grid(domain: Grid, spacing: float, widening: float = 1.0) -> Grid:
    """Control points about `widening` times `spacing` apart. Every widening covers the same box."""
    cells = np.maximum(1, np.ceil(domain.extent / spacing - 1e-6))
    if prod(cells + 3) > MOST_CONTROL_POINTS:
        raise RegistrationError(
            f"A grid spacing of {spacing:g} mm needs {prod(cells + 3):,.0f} control points and the limit is "
            f"{MOST_CONTROL_POINTS:,}: raise grid_spacing, or mask a smaller region."
        )
    wider = np.maximum(1, np.round(cells / widening + 1e-6))
    return Grid.centred(wider + 3, domain.direction * spacing * cells / wider, domain.centre)
