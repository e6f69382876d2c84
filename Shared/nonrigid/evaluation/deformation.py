"""What a transform does to space: volume change, displacement, and whether it can be undone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import RegistrationError
from ..images.grid import Grid
from ..images.image import Image
from ..matrices import determinants
from ..parallel import parallel_map, spans
from ..transforms.chain import Transform
from ..transforms.fitting import quick_over
from ..transforms.resampling import resample

_MOST_VOXELS = 8_000_000  # larger images are summarised on a coarser lattice
_ROUND_TRIP_POINTS = 4000
_DOUBTFUL_JACOBIAN = 0.2
_THIN_STEP = 0.01  # in voxels: the difference taken across a single slice


@dataclass(frozen=True)
class Deformation:
    """Statistics over the fixed image, or its mask. Lengths are in millimetres.

    A Jacobian determinant above 1 means that tissue takes more room in the moving image; at or below 0,
    that space is folded. The round trip is the distance from x to inverse(transform(x)).
    """

    jacobian_minimum: float
    jacobian_maximum: float
    folded_share: float
    displacement_mean: float
    displacement_maximum: float
    round_trip_mean: float
    round_trip_maximum: float


def jacobian_map(transform: Transform, grid: Grid) -> Image:
    """The Jacobian determinant at each voxel, from central differences, as float32."""
    result, measure = np.empty(grid.shape, np.float32), _slab_measure(transform, grid)

    def fill(slab: slice) -> None:
        result[slab] = measure(slab)[0]

    parallel_map(fill, _slabs(grid))
    return Image(result, grid)


def displacement_map(transform: Transform, grid: Grid) -> Image:
    """How far each voxel is from its point in the moving image, in millimetres, as float32."""
    result, quick = np.empty(grid.shape, np.float32), quick_over(transform, grid, faithful=True)

    def fill(slab: slice) -> None:
        result[slab] = _lengths(_shifts(quick, grid.crop([slab])))

    parallel_map(fill, grid.slabs())
    return Image(result, grid)


def measure_deformation(
    transform: Transform, grid: Grid, mask: Image | None = None, inverse: Transform | None = None
) -> Deformation:
    """`inverse` is a stored inverse to check; by default the transform is inverted numerically."""
    while grid.size > _MOST_VOXELS:
        finest = np.argmin(np.where(np.array(grid.shape) > 8, grid.spacing, np.inf))
        grid = grid.crop([slice(None, None, 2 if axis == finest else 1) for axis in range(grid.ndim)])
    inside = resample(mask, Transform.identity(grid.ndim), grid, "nearest", 0).array if mask else None
    if inside is not None:
        inside = (np.abs(inside) > 0).reshape(*grid.shape, -1).any(axis=-1)
        if not inside.any():
            raise RegistrationError("The fixed mask covers none of the fixed image: choose another mask.")

    measure = _slab_measure(transform, grid)

    def summarise(slab: slice) -> list[float]:
        volumes, shifts = measure(slab)
        lengths = _lengths(shifts)
        if inside is not None:
            volumes, lengths = volumes[inside[slab]], lengths[inside[slab]]
        extremes = [
            -volumes.min(initial=np.inf),
            volumes.max(initial=-np.inf),
            lengths.max(initial=0),
        ]
        return [*extremes, lengths.size, int((volumes <= 0).sum()), lengths.sum(dtype=float)]

    parts = np.array(parallel_map(summarise, _slabs(grid)), float)
    least, most, longest = parts[:, :3].max(axis=0).tolist()
    count, folded, length = parts[:, 3:].sum(axis=0).tolist()
    errors = _round_trip(transform, inverse or transform.inverse(), grid, inside)
    return Deformation(
        -least, most, folded / count, length / count, longest, float(errors.mean()), float(errors.max())
    )


def _round_trip(
    transform: Transform, inverse: Transform, grid: Grid, inside: np.ndarray | None
) -> np.ndarray:
    voxels = np.random.default_rng(0).choice(
        grid.size if inside is None else np.flatnonzero(inside), _ROUND_TRIP_POINTS
    )
    points = grid.to_world(np.column_stack(np.unravel_index(voxels, grid.shape)))
    return np.linalg.norm(inverse.map_points(transform.map_points(points)) - points, axis=1)


def _slabs(grid: Grid) -> list[slice]:
    """Thick enough that the extra slice on either side costs little."""
    return spans(grid.shape[0], max(12, grid.slabs()[0].stop))


def _shifts(transform: Transform, grid: Grid) -> np.ndarray:
    """The displacement vectors, (ndim, *shape)."""
    return np.subtract(
        np.moveaxis(transform.map_grid(grid), -1, 0),
        np.moveaxis(grid.points(), -1, 0),
        out=np.empty((grid.ndim, *grid.shape), np.float32),
    )


def _lengths(shifts: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("c...,c...->...", shifts, shifts))


def _slab_measure(transform: Transform, grid: Grid) -> Callable[[slice], tuple[np.ndarray, np.ndarray]]:
    """Gives a slab's determinants and shifts. Whether it folds is never left to a stand-in."""
    quick = quick_over(transform, grid, faithful=True)

    def measure(slab: slice) -> tuple[np.ndarray, np.ndarray]:
        found = _determinants_and_shifts(quick, grid, slab)
        doubtful = quick is not transform and found[0].min() < _DOUBTFUL_JACOBIAN
        return _determinants_and_shifts(transform, grid, slab) if doubtful else found

    return measure


def _determinants_and_shifts(transform: Transform, grid: Grid, slab: slice) -> tuple[np.ndarray, np.ndarray]:
    start = max(slab.start - 1, 0)
    part, kept = grid.crop([slice(start, slab.stop + 1)]), slice(slab.start - start, slab.stop - start)
    shifts = _shifts(transform, part)
    columns = []  # where one voxel's step along each axis goes
    for axis, step in enumerate(grid.axes.T):
        if grid.shape[axis] > 1:
            column = np.gradient(shifts, axis=axis + 1)[:, kept]
            column += step.reshape(-1, *[1] * grid.ndim).astype(np.float32)
        else:
            beside = Grid(part.shape, part.axes, part.origin + _THIN_STEP * step)
            column = (
                np.moveaxis(transform.map_grid(beside) - transform.map_grid(part), -1, 0)[:, kept]
                / _THIN_STEP
            )
        columns.append(column)
    return np.divide(determinants(columns), float(np.linalg.det(grid.axes))), shifts[:, kept]
