"""Patches of the fixed image, cut so that they correspond to square patches of the moving image.

Filter responses turn and stretch with the anatomy. Shaping each fixed patch by the transform found so far
makes them comparable channel by channel, and spares resampling the moving image.
"""

from dataclasses import replace

import numpy as np

from ..images.grid import Grid
from ..images.image import Image
from ..images.interpolation import Interpolator
from ..matrices import cofactors
from ..parallel import spans
from ..separable import apply_along
from ..tuning import tuned
from .block import Block
from .model import Model


class WarpedPatches:
    def __init__(self, fixed: Image, moving_grid: Grid, model: Model, size: int) -> None:
        ndim = moving_grid.ndim
        self._fixed, self._grid, self._model = Interpolator(fixed.array[None]), fixed.grid, model
        self._shape = (size,) * ndim
        self._offsets = (np.indices(self._shape).reshape(ndim, -1) - size // 2).astype(np.float32)
        # Coefficients of the Jacobian from fixed indices to moving indices, with its rows first.
        to_moving = np.linalg.solve(moving_grid.axes, model.outer.matrix)
        slopes = np.einsum("ij,jk...,kl->il...", to_moving, model.start_slopes(), fixed.grid.axes)
        self._slopes = slopes.reshape(ndim * ndim, *slopes.shape[2:]).astype(np.float32)
        self._least_volume = tuned().least_volume * np.linalg.det(to_moving @ fixed.grid.axes)

    def at(self, block: Block) -> np.ndarray:
        """The patches round the block's samples, (n, k, ..., k)."""
        count, ndim = block.points.shape
        rows = self._model.basis(block).evaluate(self._slopes).reshape(ndim, ndim, count)
        steps, volumes = cofactors(rows)
        steps /= self._least_volume * np.maximum(volumes / self._least_volume, 1)
        centres = self._grid.to_index(block.points).T.astype(np.float32)
        patches = np.empty((self._offsets.shape[1], count), np.float32)
        for span in spans(count, 40_000 // len(patches)):
            places = apply_along(steps[..., span].swapaxes(0, 1), self._offsets.T, 1) + centres[:, None, span]
            patches[:, span] = self._fixed(places.reshape(ndim, -1))[0].reshape(places.shape[1:])
        return patches.T.reshape(count, *self._shape)

    def filtered(self, block: Block, filters: np.ndarray) -> Block:
        """The block with the filters' responses as its values."""
        weights = filters.reshape(len(filters), -1).astype(np.float32)
        return replace(block, values=apply_along(self.at(block).reshape(-1, weights.shape[1]).T, weights, 0))
