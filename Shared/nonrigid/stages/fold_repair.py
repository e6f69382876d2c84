"""The end of the deformable stages."""

from dataclasses import replace

from ..transforms.folds import unfolded
from ..tuning import tuned
from .stage import Estimate


def repaired(estimate: Estimate) -> Estimate:
    """The estimate as splines that fade out beyond the domain and are free of folds."""
    warps, flow = estimate.warps, estimate.flow
    if estimate.spline and not warps:
        warps = (unfolded(estimate.spline.tapered()),)
    if flow:
        warps = (unfolded(flow.fading(tuned().flow_edge_slope).spline.tapered()), *warps)
    return replace(estimate, warps=warps, flow=None)
