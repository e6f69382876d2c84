"""Small shifts, finer than the spline's grid, from the correlation within small windows.

Each window is solved by itself, as Lucas and Kanade do, so it can move a vessel but not reshape it.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from ..images.filtering import blurred, filtered
from ..images.grid import Grid
from ..images.image import Image
from ..matrices import combination
from ..pairs.overlay import warped
from ..pairs.pair import Pair
from ..parallel import parallel_map
from ..separable import apply_along
from ..transforms.chain import Transform
from ..transforms.cubic import basis_matrix
from ..transforms.shifts import Shifts
from ..transforms.spline import Spline
from ..tuning import tuned
from .stage import Estimate, Monitor, Stage

# In cells. Below 0.40 no cubic spline can fold (Choi and Lee 2000), so this one needs no check.
_LONGEST_SHIFT = 0.35


@dataclass(frozen=True)
class FineDetail(Stage):
    """Images `alike` in contrast are compared in their own units, so the clearest parts count most."""

    sigma: float
    control: Grid
    damping: float
    alike: bool

    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate:
        monitor.report("Fine detail", estimate)
        fixed, moving = pair.matched(estimate.affine, self.sigma)
        fixed = fixed.crop(fixed.grid.region(pair.domain.corners))
        if self.alike:
            fixed, moving = pair.fixed.unequalised(fixed), pair.moving.unequalised(moving)
        shifts = _shifts(pair, fixed, moving, estimate.transform, self)
        if flow := estimate.flow:  # one fine spline will do for both
            return replace(estimate, flow=flow.after(Shifts.of(shifts, flow.grid).values))
        return replace(estimate, warps=(shifts, *estimate.warps))


def _shifts(pair: Pair, fixed: Image, moving: Image, transform: Transform, plan: FineDetail) -> Spline:
    grid, control = fixed.grid, plan.control
    shared = pair.shares(control.points(), transform.map_grid(control))
    usable = blurred(Image(shared.astype(np.float32), control), 0, grid).array > 0.5
    windows = _Windows(_band(fixed, plan.sigma), usable, control)
    band = _band(warped(moving, transform, grid), plan.sigma)
    independent_values = np.prod(np.maximum(1, control.spacing / np.maximum(grid.spacing, 2 * plan.sigma)))
    damping = plan.damping / independent_values * (control.spacing / plan.sigma) ** 2
    shifts = np.zeros((grid.ndim, *control.shape), np.float32)
    for step in range(tuned().detail_steps[grid.ndim]):
        current = warped(band, Transform(_spline(shifts, control)), grid) if step else band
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
        return shifts + combination(hessian, pull)

    def _sums(self, pairs: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        return parallel_map(lambda pair: filtered(pair[0] * pair[1], self._matrices), pairs)

    def _floored(self, energy: np.ndarray) -> np.ndarray:
        return energy + (
            tuned().detail_quiet * self._voxels.max() * energy.sum() / (self._voxels.sum() + 1) + 1e-12
        )


def _spline(shifts: np.ndarray, control: Grid) -> Spline:
    return Spline(apply_along(shifts.astype(float), control.axes, 0), control)


def _band(image: Image, sigma: float) -> Image:
    return Image(image.array - blurred(image, tuned().detail_band * sigma).array, image.grid)
