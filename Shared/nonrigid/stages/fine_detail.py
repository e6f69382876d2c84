"""Small shifts, finer than the spline's grid, from the correlation within small windows.

Each window is solved by itself, as Lucas and Kanade do, so it can move a vessel but not reshape it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..images.filtering import blurred, pooled, slab_gradient, spread, transfer
from ..images.grid import Grid
from ..images.image import Image
from ..matrices import combination
from ..pairs.overlay import warped
from ..pairs.pair import Pair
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
        shifts = self._shifts(pair, estimate)
        if flow := estimate.flow:  # one fine spline will do for both
            return replace(estimate, flow=flow.after(Shifts.of(shifts, flow.grid).values))
        return replace(estimate, warps=(shifts, *estimate.warps))

    def _shifts(self, pair: Pair, estimate: Estimate) -> Spline:
        (fixed, moving), control = pair.matched(estimate.affine, self.sigma), self.control
        fixed, transform = fixed.crop(fixed.grid.region(pair.domain.corners)), estimate.transform
        grid, shared = fixed.grid, pair.shares(control.points(), transform.map_grid(control))
        moving = self._band(
            warped(pair.moving.unequalised(moving) if self.alike else moving, transform, grid)
        )
        windows = _Windows(
            self._band(pair.fixed.unequalised(fixed) if self.alike else fixed), shared, control
        )
        independent = np.prod(np.maximum(1, control.spacing / np.maximum(grid.spacing, 2 * self.sigma)))
        damping = self.damping / independent * (control.spacing / self.sigma) ** 2
        shifts = np.zeros((grid.ndim, *control.shape), np.float32)
        for step in range(tuned().detail_steps[grid.ndim]):
            current = warped(moving, Transform(_spline(shifts, control)), grid) if step else moving
            shifts = np.clip(
                windows.improved(shifts, current.array, damping), -_LONGEST_SHIFT, _LONGEST_SHIFT
            )
        return _spline(shifts, control).tapered()

    def _band(self, image: Image) -> Image:
        smooth = blurred(image, tuned().detail_band * self.sigma).array
        return Image(np.subtract(image.array, smooth, out=smooth), image.grid)


class _Windows:
    """One window for each control point, shaped as its basis function. `shared` marks those that count."""

    def __init__(self, fixed: Image, shared: np.ndarray, control: Grid) -> None:
        lines = zip(control.lines_of(fixed.grid), control.shape)
        self._matrices = [basis_matrix(np.clip(line, 1, n - 2), n).T.astype(np.float32) for line, n in lines]
        self._fixed, self._up = fixed, transfer(control, fixed.grid)
        self._shared = shared[None].astype(np.float32)
        self._cell = control.spacing.astype(np.float32).reshape(-1, *[1] * control.ndim)

    def improved(self, shifts: np.ndarray, moving: np.ndarray, damping: np.ndarray) -> np.ndarray:
        """A Gauss-Newton step on each window's ρ² less `damping` times its squared shift, in cells."""
        ndim, (voxels, sums) = len(shifts), self._sums(moving)
        fixed, (*along, shared, energy) = sums[ndim], sums[ndim + 1]
        fixed_energy, drift = _floored(fixed[ndim], voxels), fixed[:ndim] / (fixed[ndim] + 1e-20)
        norm = np.sqrt(fixed_energy) * np.sqrt(_floored(energy, voxels))
        rho = shared / norm
        damping = damping.astype(np.float32).reshape(-1, *[1] * ndim)
        pull = rho * (drift * shared - along) / norm - damping * shifts
        hessian = (sums[:ndim, :ndim] - drift * fixed[:ndim, None]) / fixed_energy * rho**2
        hessian[range(ndim), range(ndim)] += damping
        return shifts + combination(hessian, pull)

    def _sums(self, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each window's size; and its sums of the products of the fixed slopes, and the two images."""
        fixed, grid = self._fixed.array, self._fixed.grid
        rows, columns = np.triu_indices(grid.ndim + 2)

        def products(slab: slice) -> np.ndarray:
            usable = spread(self._shared, self._up, slab)[0] > 0.5
            parts = [*(slab_gradient(fixed, grid, slab) * self._cell), fixed[slab], moving[slab]]
            parts, result = [p * usable for p in parts], np.empty((len(rows) + 1, *usable.shape), np.float32)
            for row, column, product in zip(rows, columns, result):
                np.multiply(parts[row], parts[column], out=product)
            result[-1] = usable
            return result

        totals = pooled(products, grid, self._matrices)
        sums = np.empty((grid.ndim + 2, grid.ndim + 2, *totals.shape[1:]), np.float32)
        sums[rows, columns] = sums[columns, rows] = totals[:-1]
        return totals[-1], sums


def _floored(energy: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    return energy + (tuned().detail_quiet * voxels.max() * energy.sum() / (voxels.sum() + 1) + 1e-12)


def _spline(shifts: np.ndarray, control: Grid) -> Spline:
    return Spline(apply_along(shifts.astype(float), control.axes, 0), control)
