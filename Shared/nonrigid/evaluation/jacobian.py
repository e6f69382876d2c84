"""The Jacobian determinant and the displacement of a transform at every voxel of a grid."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..images.grid import Grid
from ..images.interpolation import Interpolator
from ..matrices import determinants
from ..parallel import parallel_map, spans
from ..separable import apply_along
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..transforms.fitting import quick_over
from ..transforms.spline import Spline
from ..transforms.step import Step

_DOUBTFUL = 0.2  # below this, a determinant is not left to a stand-in
_NEARLY_FOLDED = 0.01  # below this, that of splines is not left to differences
_THIN_STEP = 0.01  # in voxels: the difference taken across a single slice
_TABLE_STEPS = (8, 12, 18)  # for each cell of the tabulated spline, tried in turn
_TABLE_TOLERANCE = 0.1  # in voxels at the worst of the probes, as for resampling
_MOST_TABLE_POINTS = 12_000_000
_BLOCK = 16_384  # points, whose corners then stay in the cache

Found = tuple[np.ndarray, np.ndarray]  # determinants (*shape), and displacement vectors (ndim, *shape)


def sample(transform: Transform, grid: Grid, keep: Callable[[slice, Found], None]) -> Transform:
    """Hands each slab's findings to `keep`, on any thread. Returns a quick likeness of the transform.

    Differences across a voxel misjudge one spline that follows another, and on thick slices even show folds
    that are not there. So the determinants of such a chain are the product of its two parts'.
    """
    splines = [k for k, step in enumerate(transform.steps) if isinstance(step, Spline)]
    smooth = all(isinstance(step, Spline | Affine) for step in transform.steps)
    if smooth and len(splines) > 1:
        quick = Transform(*transform.steps[: splines[1]])
        rest = _Table.over(Transform(*transform.steps[splines[1] :]), quick, grid)
        exact = quick
    else:
        exact, quick, rest = transform, quick_over(transform, grid, faithful=True), None

    def measure(slab: slice) -> None:
        volumes, shifts = _differenced(exact, quick, grid, slab)
        part = grid.crop([slab])
        if rest:
            found = rest.moves_and_volumes(
                (np.moveaxis(part.points(), -1, 0) + shifts).reshape(grid.ndim, -1)
            )
            shifts = shifts + found[:-1].reshape(shifts.shape)
            least = np.minimum(volumes, found[-1].reshape(part.shape))
            volumes *= found[-1].reshape(part.shape)
        else:
            least = volumes
        if smooth and splines and (doubtful := least < _NEARLY_FOLDED).any():
            volumes[doubtful] = np.linalg.det(transform.linearise(part.to_world(np.argwhere(doubtful)))[1])
        keep(slab, (volumes, shifts))

    parallel_map(measure, _slabs(grid))
    return quick.then(rest) if rest else transform


def shifts_of(transform: Transform, grid: Grid) -> np.ndarray:
    """The displacement vectors, (ndim, *shape)."""
    return np.subtract(
        np.moveaxis(transform.map_grid(grid), -1, 0),
        np.moveaxis(grid.points(), -1, 0),
        out=np.empty((grid.ndim, *grid.shape), np.float32),
    )


@dataclass(frozen=True, eq=False)
class _Table(Step):
    """A smooth transform, read off a lattice. Beyond that, or with no `lookup`, it is evaluated."""

    exact: Transform
    lattice: Grid
    lookup: Interpolator | None

    @classmethod
    def over(cls, exact: Transform, first: Transform, grid: Grid) -> _Table:
        """For where `first` sends `grid`. `exact` begins with a spline."""
        assert isinstance(exact.steps[0], Spline)
        knots = exact.steps[0].grid
        probes = first.map_points(
            np.vstack([grid.random_points(4000, np.random.default_rng(0)), grid.corners])
        )
        truth = exact.map_points(probes)
        for steps in _TABLE_STEPS:
            lattice = Grid(knots.shape, knots.axes / steps, knots.origin).covering(probes, 2)
            if lattice.size > min(_MOST_TABLE_POINTS, 8 * grid.size):
                break
            table = cls(exact, lattice, Interpolator(_tabulated(exact, lattice)))
            if np.linalg.norm(table.map_points(probes) - truth, axis=1).max() < _TABLE_TOLERANCE * min(
                grid.spacing
            ):
                return table
        return cls(exact, knots, None)

    @property
    def ndim(self) -> int:
        return self.lattice.ndim

    def map_points(self, points: np.ndarray) -> np.ndarray:
        return (
            points + self.moves_and_volumes(points.T)[:-1].T if self.lookup else self.exact.map_points(points)
        )

    def moves_and_volumes(self, points: np.ndarray) -> np.ndarray:
        """At points (ndim, n): the displacements, then the determinants, (ndim + 1, n)."""
        found, beyond = np.empty((self.ndim + 1, points.shape[1]), np.float32), np.ones(points.shape[1], bool)
        if self.lookup:
            to_index = self.lattice.inverse_axes
            last = np.array(self.lattice.shape)[:, None] - 1
            for span in spans(points.shape[1], _BLOCK):
                indices = apply_along(points[:, span] - self.lattice.origin[:, None], to_index, 0)
                found[:, span] = self.lookup.values(indices.astype(np.float32))
                beyond[span] = ((indices < 0) | (indices > last)).any(axis=0)
        if beyond.any():
            mapped, slopes = self.exact.linearise(points[:, beyond].T)
            found[:-1, beyond], found[-1, beyond] = mapped.T - points[:, beyond], np.linalg.det(slopes)
        return found


def _tabulated(transform: Transform, lattice: Grid) -> np.ndarray:
    channels = np.empty((lattice.ndim + 1, *lattice.shape), np.float32)

    def fill(slab: slice) -> None:
        channels[-1, slab], channels[:-1, slab] = _differenced(transform, transform, lattice, slab)

    parallel_map(fill, _slabs(lattice))
    return channels


def _slabs(grid: Grid) -> list[slice]:
    """Thick enough that the extra slice on either side costs little."""
    return spans(grid.shape[0], max(12, grid.slabs()[0].stop))


def _differenced(transform: Transform, quick: Transform, grid: Grid, slab: slice) -> Found:
    """A slab's findings from central differences. Whether it folds is never left to the stand-in."""
    start = max(slab.start - 1, 0)
    part, kept = grid.crop([slice(start, slab.stop + 1)]), slice(slab.start - start, slab.stop - start)
    shifts = shifts_of(quick, part)
    volumes = _determinants(shifts, part, kept, transform)
    if quick is not transform and volumes.min() < _DOUBTFUL:
        doubtful = np.zeros(part.shape, bool)
        doubtful[kept] = volumes < _DOUBTFUL
        used = ndimage.binary_dilation(doubtful)
        points = part.to_world(np.argwhere(used))
        shifts[:, used] = (transform.map_points(points) - points).T
        volumes = _determinants(shifts, part, kept, transform)
    return volumes, shifts[:, kept]


def _determinants(shifts: np.ndarray, grid: Grid, kept: slice, transform: Transform) -> np.ndarray:
    columns = []  # where one voxel's step along each axis goes
    for axis, step in enumerate(grid.axes.T):
        if grid.shape[axis] > 1:
            column = np.gradient(shifts, axis=axis + 1)[:, kept]
            column += step.reshape(-1, *[1] * grid.ndim).astype(np.float32)
        else:
            beside = Grid(grid.shape, grid.axes, grid.origin + _THIN_STEP * step)
            column = (
                np.moveaxis(transform.map_grid(beside) - transform.map_grid(grid), -1, 0)[:, kept]
                / _THIN_STEP
            )
        columns.append(column)
    return np.divide(determinants(columns), float(np.linalg.det(grid.axes)))
