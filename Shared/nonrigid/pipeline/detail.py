"""The last stage: small shifts, finer than the spline's grid, from the correlation within small windows.

Each window is solved by itself, as Lucas and Kanade do, so it can move a vessel but not reshape it.
"""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

from ..images.filtering import blurred, filtered
from ..images.grid import Grid
from ..images.image import Image
from ..images.interpolation import Interpolator
from ..measures.jensen_arimoto import JensenArimoto
from ..parallel import parallel_map
from ..separable import apply_along
from ..settings import Settings
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..transforms.cubic import basis_matrix
from ..transforms.folds import cofactor_row
from ..transforms.spline import Spline
from .block import Block
from .level import Detail
from .pair import Pair
from .sampling import lattice_samples

_BAND = 3.5  # shading smoother than this many blurs is removed
_QUIET = 0.02  # windows with less than this share of the mean contrast have little say
# In cells. Below 0.40 no cubic spline can fold (Choi and Lee 2000), so this one needs no check.
_LONGEST_SHIFT = 0.35
_JUDGING_SAMPLES = 40_000
_LEAST_GAIN = 0.011  # nats for each sample


def find_detail(
    pair: Pair, affine: Affine, spline: Spline, plan: Detail, rng: np.random.Generator
) -> Spline | None:
    """Shifts to make before `spline`, or None if they do not pay."""
    transform = Transform(spline, affine)
    fixed, moving = pair.matched(affine, plan.blur)
    fixed = fixed.within(pair.schedule.domain)
    if plan.alike:  # in their own units, the clearest structures count most
        return _shifts(pair, pair.fixed.unequalised(fixed), pair.moving.unequalised(moving), transform, plan)
    shifts = _shifts(pair, fixed, moving, transform, plan)
    return shifts if _gain(pair, fixed, moving, transform, shifts, rng) > _LEAST_GAIN else None


def _gain(
    pair: Pair, fixed: Image, moving: Image, transform: Transform, shifts: Spline, rng: np.random.Generator
) -> float:
    """How much the shifts improve regional histograms, which do not take a change of contrast for motion."""
    measure, interpolator = JensenArimoto(Settings()), Interpolator(moving.array[None])
    to_index = transform.then_index_of(moving.grid)

    def gain(block: Block) -> float:
        compare = measure.compare(block.values, block.regions)
        places = (to_index.map_points(points) for points in (block.points, shifts.map_points(block.points)))
        before, after = (compare(interpolator(indices.T.astype(np.float32))[0])[0] for indices in places)
        return before - after

    blocks = lattice_samples(
        fixed.array[None],
        fixed,
        pair.schedule.domain,
        _JUDGING_SAMPLES,
        favour_edges=True,
        measure=measure,
        accept=lambda block: block.subset(pair.shares(block.points, transform.map_points(block.points))),
        rng=rng,
    )
    return sum(parallel_map(gain, blocks)) / max(1, sum(len(block.points) for block in blocks))


def _shifts(pair: Pair, fixed: Image, moving: Image, transform: Transform, plan: Detail) -> Spline:
    grid, control = fixed.grid, plan.control
    shared = pair.shares(control.points(), transform.map_grid(control))
    usable = blurred(Image(shared.astype(np.float32), control), 0, grid).array > 0.5
    windows = _Windows(_band(fixed, plan.blur), usable, control)
    warped = _band(_warped(moving, transform, grid), plan.blur)
    independent_values = np.prod(np.maximum(1, control.spacing / np.maximum(grid.spacing, 2 * plan.blur)))
    damping = plan.damping / independent_values * (control.spacing / plan.blur) ** 2
    shifts = np.zeros((grid.ndim, *control.shape), np.float32)
    for step in range(plan.steps):
        current = _warped(warped, Transform(_spline(shifts, control)), grid) if step else warped
        shifts = np.clip(windows.improved(shifts, current.array, damping), -_LONGEST_SHIFT, _LONGEST_SHIFT)
    return _spline(shifts, control).tapered()


class _Windows:
    """One window for each control point, shaped as its basis function."""

    def __init__(self, fixed: Image, usable: np.ndarray, control: Grid) -> None:
        grid = fixed.grid
        lines = zip(control.lines_of(grid), control.shape)
        self._matrices = [basis_matrix(np.clip(line, 1, n - 2), n).T.astype(np.float32) for line, n in lines]
        self._usable, self._voxels = usable, filtered(usable, self._matrices, lambda a: a.astype(np.float32))

        def slope(axis: int) -> np.ndarray:
            per_cell = float(grid.spacing[axis] / control.spacing[axis])
            return np.gradient(fixed.array, per_cell, axis=axis) * usable

        self._parts = [*parallel_map(slope, range(grid.ndim)), fixed.array * usable]
        pairs = list(combinations_with_replacement(range(grid.ndim + 1), 2))
        sums = np.empty((grid.ndim + 1, grid.ndim + 1, *control.shape), np.float32)
        for (i, j), total in zip(pairs, self._sums([(self._parts[i], self._parts[j]) for i, j in pairs])):
            sums[i, j] = sums[j, i] = total
        self._energy = self._floored(sums[-1, -1])
        self._drift = sums[-1, :-1] / (sums[-1, -1] + 1e-20)
        self._curvature = (sums[:-1, :-1] - self._drift * sums[-1, :-1, None]) / self._energy

    def improved(self, shifts: np.ndarray, moving: np.ndarray, damping: np.ndarray) -> np.ndarray:
        """A Gauss-Newton step on each window's ρ² less `damping` times its squared shift, in cells."""
        moving = moving * self._usable
        *along, shared, energy = self._sums([(part, moving) for part in (*self._parts, moving)])
        norm = np.sqrt(self._energy) * np.sqrt(self._floored(energy))
        rho = shared / norm
        damping = damping.astype(np.float32).reshape(-1, *[1] * len(shifts))
        pull = rho * (self._drift * shared - along) / norm - damping * shifts
        hessian = self._curvature * rho**2
        hessian[range(len(shifts)), range(len(shifts))] += damping
        cofactors = np.stack([cofactor_row(hessian, k) for k in range(len(shifts))])
        return shifts + (cofactors * pull).sum(axis=1) / (hessian[0] * cofactors[0]).sum(axis=0)

    def _sums(self, pairs: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        return parallel_map(lambda pair: filtered(pair[0] * pair[1], self._matrices), pairs)

    def _floored(self, energy: np.ndarray) -> np.ndarray:
        return energy + (_QUIET * self._voxels.max() * energy.sum() / (self._voxels.sum() + 1) + 1e-12)


def _spline(shifts: np.ndarray, control: Grid) -> Spline:
    return Spline(apply_along(shifts.astype(float), control.axes, 0), control)


def _band(image: Image, blur: float) -> Image:
    return Image(image.array - blurred(image, _BAND * blur).array, image.grid)


def _warped(image: Image, transform: Transform, grid: Grid) -> Image:
    """`image` on `grid`, with no false edge where it ends."""
    to_index, interpolator = transform.then_index_of(image.grid), Interpolator(image.array[None])

    def values(slab: slice) -> np.ndarray:
        indices = np.moveaxis(to_index.map_grid(grid.crop([slab])), -1, 0).astype(np.float32)
        return interpolator(indices.reshape(grid.ndim, -1))[0].reshape(indices.shape[1:]).copy()

    return Image(np.concatenate(parallel_map(values, grid.slabs(70_000))), grid)
