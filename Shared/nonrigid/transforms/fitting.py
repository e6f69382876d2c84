"""Stand-ins for transforms that are slow to evaluate voxel by voxel."""

import numpy as np
from scipy import ndimage

from ..images.grid import Grid
from .affine import Affine
from .chain import Transform
from .field import DisplacementField
from .spline import Spline
from .step import Inverse
from .tabulated import TabulatedInverse

_TOLERANCE = 0.03  # in voxels, at the worst of the probes
_DETAIL_TOLERANCE = 0.1  # the same where a stand-in has to follow a spline's fine detail
_TABLE_TOLERANCE = 0.2  # the same for a tabulated inverse, whose median is about 0.01
_FAITHFUL_TOLERANCE = 0.015  # the same for fields and Jacobians
_MARGIN = 3  # lattice points beyond each side, over which the spline's end conditions die away
_MOST_TABLE_POINTS = 12_000_000


def quick_over(transform: Transform, grid: Grid, faithful: bool = False) -> Transform:
    """`transform`, or if it has an inverse or several warps, something quicker that agrees on `grid`.

    A `faithful` stand-in, for results that are stored or measured, is closer than resampling needs.
    """
    warps = [step for step in transform.steps if not isinstance(step, Affine)]
    if not warps or (len(warps) == 1 and isinstance(warps[0], Spline | DisplacementField)):
        return transform
    probes = grid.to_world(np.random.default_rng(0).integers(grid.shape, size=(5000, grid.ndim)))
    truth, voxel = transform.map_points(probes), grid.spacing.min()

    def agrees(found: np.ndarray, wanted: np.ndarray, tolerance: float) -> bool:
        return bool(np.linalg.norm(found - wanted, axis=1).max() < tolerance * voxel)

    knots = _finest_knots(transform)
    if knots and 2 * (lattice := knots.covering(grid.corners, _MARGIN + 1)).size < grid.size:
        fitted = _fitted(transform, lattice)
        if agrees(fitted.map_points(probes), truth, _FAITHFUL_TOLERANCE if faithful else _DETAIL_TOLERANCE):
            return Transform(fitted)
    if faithful:
        return transform
    for stride in (12, 8, 5, 3, 2):
        strides = np.maximum(1, np.floor(stride * voxel / grid.spacing + 1e-6))
        lattice = Grid(grid.shape, grid.axes * strides, grid.centre).covering(grid.corners, _MARGIN + 1)
        if 2 * lattice.size > grid.size:
            break
        fitted = _fitted(transform, lattice)
        if agrees(fitted.map_points(probes), truth, _TOLERANCE):
            return Transform(fitted)
        solver = _tabulated(transform, fitted, grid) if stride == 12 else None
        # Where tissue is crushed the inverse is steep, so it is judged by the way back.
        if solver and agrees(
            transform.inverse().map_points(solver.map_points(probes)), probes, _TABLE_TOLERANCE
        ):
            return Transform(solver)
    return transform


def _finest_knots(transform: Transform) -> Grid | None:
    """The control grid of a first spline, unless a later step could hide detail between its knots."""
    first, *rest = transform.steps
    if not isinstance(first, Spline):
        return None
    smoother = (
        isinstance(step, Affine)
        or (isinstance(step, Spline) and step.grid.spacing.min() >= first.grid.spacing.min())
        for step in rest
    )
    return first.grid if all(smoother) else None


def _tabulated(inverse: Transform, guess: Spline, grid: Grid) -> TabulatedInverse | None:
    """If `inverse` undoes a chain of splines and affine maps that begins with a spline."""
    if not all(
        isinstance(step, Affine) or (isinstance(step, Inverse) and isinstance(step.forward, Spline))
        for step in inverse.steps
    ):
        return None
    forward, voxel = inverse.inverse(), float(grid.spacing.min())
    first = forward.steps[0]
    if not isinstance(first, Spline):
        return None
    reached = guess.map_grid(grid.respaced(np.maximum(grid.spacing, 6 * voxel))).reshape(-1, grid.ndim)
    box = first.grid.respaced(3 * voxel).covering(reached, _MARGIN + 1)
    finest = float(np.prod(box.extent) / _MOST_TABLE_POINTS) ** (1 / grid.ndim)
    table = box.respaced(max(voxel, finest))
    return TabulatedInverse(quick_over(forward, table), table, guess, inverse, voxel)


def _fitted(transform: Transform, lattice: Grid) -> Spline:
    vectors = np.moveaxis(transform.as_field(lattice).vectors, -1, 0)
    return Spline(np.stack([ndimage.spline_filter(part, mode="nearest") for part in vectors]), lattice)
