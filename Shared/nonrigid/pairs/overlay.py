"""Both images on one grid, as a transform lays them over each other."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..images.filtering import blurred, by_slabs, filtered, spread, transfer
from ..images.grid import Grid
from ..images.image import Image
from ..images.interpolation import Interpolator
from ..images.outline import faces
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..transforms.shifts import Shifts
from ..tuning import tuned
from .pair import Pair


@dataclass(frozen=True, eq=False)
class Overlay:
    """`shared` is 1 where the images can be compared. `voxel` is the finest detail that they hold, in mm."""

    fixed: np.ndarray
    moving: np.ndarray
    shared: np.ndarray
    grid: Grid
    voxel: float

    @classmethod
    def of(
        cls, pair: Pair, warp: Transform, pose: Affine, grid: Grid, voxel: float, equalised: bool
    ) -> Overlay:
        """`warp` is the whole transform, and `pose` its linear part."""
        fixed, moving = pair.matched(pose, tuned().overlay_sigma * voxel)
        if not equalised:
            fixed, moving = pair.fixed.unequalised(fixed), pair.moving.unequalised(moving)
        nodes = grid.coarsened(3 * voxel)
        shared = Image(pair.shares(nodes.points(), warp.map_grid(nodes)).astype(np.float32), nodes)
        return cls(
            blurred(fixed, 0, grid).array,
            warped(moving, warp, grid).array,
            blurred(shared, 0, grid).array,
            grid,
            voxel,
        )

    @cached_property
    def details(self) -> list[np.ndarray]:
        """What smoothing by one voxel would remove from each image."""
        return [self._detail(self.fixed), self._detail(self.moving)]

    def moving_detail_after(self, shifts: Shifts | None) -> np.ndarray:
        if not shifts:
            return self.details[1]
        return self._detail(warped(Image(self.moving, self.grid), Transform(shifts.spline), self.grid).array)

    def _detail(self, array: np.ndarray) -> np.ndarray:
        return array - filtered(array, transfer(self.grid, self.grid, self.voxel))

    def content(self) -> np.ndarray:
        """The corners of the box in which either image differs from its surroundings."""
        marked = np.zeros(self.grid.shape, bool)
        for array in (self.fixed, self.moving):
            marked |= np.abs(array - np.median(faces(array))) > tuned().empty_contrast
        box = Image(marked, self.grid).trimmed().grid if marked.any() else self.grid
        return box.covering(box.corners, 3).corners

    def coarser(self, factor: float) -> Overlay:
        if factor == 1:
            return self
        grid, own = self.grid.coarsened(factor * self.voxel), np.maximum(self.voxel, self.grid.spacing)
        sigma = tuned().overlay_sigma * np.sqrt(np.maximum((factor * self.voxel) ** 2 - own**2, 0))
        matrices = transfer(self.grid, grid, sigma)
        fixed, moving, shared = (filtered(a, matrices) for a in (self.fixed, self.moving, self.shared))
        return Overlay(fixed, moving, shared, grid, factor * self.voxel)


def warped(image: Image, transform: Transform, grid: Grid) -> Image:
    """`image` on `grid`, with no false edge where it ends."""
    to_index, interpolator = transform.then_index_of(image.grid), Interpolator(image.array[None])

    def indices(part: Grid) -> np.ndarray:
        return np.moveaxis(to_index.map_grid(part), -1, 0).astype(np.float32)

    # Only a first spline is quick on a grid. A chain is smooth enough to be read at every other voxel.
    nodes = Grid(grid.shape, 2 * grid.axes, grid.origin).covering(grid.corners, 1)
    table = (indices(nodes), transfer(nodes, grid)) if len(to_index.steps) > 2 else None

    def values(slab: slice) -> np.ndarray:
        places = spread(*table, slab) if table else indices(grid.crop([slab]))
        return interpolator.values(places)[0]

    return Image(by_slabs(values, grid), grid)
