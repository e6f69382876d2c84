"""The end of a spline's levels."""

from dataclasses import replace

from ..transforms.folds import unfolded
from .stage import Estimate


def repaired(estimate: Estimate) -> Estimate:
    """The estimate with its spline faded out beyond the domain, and free of folds."""
    if estimate.warps or not estimate.spline:
        return estimate
    return replace(estimate, warps=(unfolded(estimate.spline.tapered()),))
