"""Stand-ins for transforms that are slow to evaluate voxel by voxel."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ..images.grid import Grid
from .affine import Affine
from .chain import Transform
from .field import DisplacementField
from .spline import Spline

_TOLERANCE = 0.03  # in voxels, at the worst of the probes
_MARGIN = 3  # lattice points beyond each side, over which the spline's end conditions die away


def quick_over(transform: Transform, grid: Grid) -> Transform:
    """`transform`, or if it has an inverse or several warps, a spline that agrees with it on `grid`."""
    warps = [step for step in transform.steps if not isinstance(step, Affine)]
    if not warps or (len(warps) == 1 and isinstance(warps[0], Spline | DisplacementField)):
        return transform
    probes = grid.to_world(np.random.default_rng(0).integers(grid.shape, size=(5000, grid.ndim)))
    truth, voxel = transform.map_points(probes), grid.spacing.min()
    for lattice in _lattices(transform, grid):
        if 2 * lattice.size > grid.size:
            continue
        vectors = np.moveaxis(transform.as_field(lattice).vectors, -1, 0)
        fitted = Spline(np.stack([ndimage.spline_filter(part, mode="nearest") for part in vectors]), lattice)
        if np.linalg.norm(fitted.map_points(probes) - truth, axis=1).max() < _TOLERANCE * voxel:
            return Transform(fitted)
    return transform


def _lattices(transform: Transform, grid: Grid) -> Iterator[Grid]:
    """Lattices over `grid`, the likeliest to fit for their size first."""
    first = transform.steps[0]
    if isinstance(first, Spline):  # its own knots follow it exactly, and smoother steps after it nearly so
        corners = first.grid.to_index(grid.corners)
        low, high = np.floor(corners.min(axis=0)) - _MARGIN, np.ceil(corners.max(axis=0)) + _MARGIN
        yield Grid(tuple(map(int, high - low + 1)), first.grid.axes, first.grid.to_world(low))
    for stride in (12, 8, 5, 3, 2):
        strides = np.maximum(1, np.floor(stride * grid.spacing.min() / grid.spacing + 1e-6))
        shape = np.ceil((np.array(grid.shape) - 1) / strides) + 1 + 2 * _MARGIN
        yield Grid.centred(shape.tolist(), grid.axes * strides, grid.centre)
