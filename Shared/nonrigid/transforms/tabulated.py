"""An inverse for every voxel of a grid, solved on a table of the forward transform."""

import numpy as np

from ..images.grid import Grid
from ..images.interpolation import Interpolator
from ..parallel import parallel_map
from .chain import Transform
from .newton import newton
from .step import Step

_NEWTON_STEPS = 8
_TOLERANCE = 0.01  # in voxels


class TabulatedInverse(Step):
    """Inverts `forward` as interpolated linearly on `table`, which is tens of times quicker than exactly.

    `guess` starts each solution, and `exact` takes the points that do not settle within the table.
    """

    def __init__(self, forward: Transform, table: Grid, guess: Step, exact: Step, voxel: float) -> None:
        self._table, self._guess, self._exact, self._tolerance = table, guess, exact, _TOLERANCE * voxel
        self._centre = forward.map_points(table.centre[None])[0]  # single precision needs small numbers
        values = np.empty((table.ndim, *table.shape), np.float32)

        def fill(slab: slice) -> None:
            values[:, slab] = np.moveaxis(forward.map_grid(table.crop([slab])) - self._centre, -1, 0)

        parallel_map(fill, table.slabs())
        self._forward = Interpolator(values)

    @property
    def ndim(self) -> int:
        return self._table.ndim

    def map_points(self, points: np.ndarray) -> np.ndarray:
        return self._solved(points, self._guess.map_points(points))

    def map_grid(self, grid: Grid) -> np.ndarray:
        points, trial = (p.reshape(-1, self.ndim) for p in (grid.points(), self._guess.map_grid(grid)))
        return self._solved(points, trial).reshape(*grid.shape, self.ndim)

    def _solved(self, points: np.ndarray, trial: np.ndarray) -> np.ndarray:
        targets, indices = (
            np.ascontiguousarray(p.T, np.float32)
            for p in (points - self._centre, self._table.to_index(trial))
        )
        indices, active = newton(self._forward, targets, indices, self._tolerance, _NEWTON_STEPS)
        solution = self._table.to_world(indices.T)
        solution[active] = self._exact.map_points(points[active])
        return solution
