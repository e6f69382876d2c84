"""One level of the B-spline."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ..errors import RegistrationError
from ..images.grid import Grid
from ..limits import MOST_CONTROL_POINTS
from ..optimise.spline_model import Penalty, Regulariser, SplineModel, regridded
from ..pairs.pair import Pair
from ..transforms.spline import Spline
from .level import Level
from .stage import Estimate


@dataclass(frozen=True)
class SplineLevel(Level):
    control: Grid
    regulariser: Regulariser
    penalties: Sequence[Penalty] = ()
    step_decay: float = 1.0

    def model(self, pair: Pair, estimate: Estimate) -> SplineModel:
        control = self.control
        zero = Spline(np.zeros((control.ndim, *control.shape)), control)
        start = regridded(estimate.spline, control) if estimate.spline else zero
        return SplineModel(start, estimate.affine, self.regulariser, *self.penalties)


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
