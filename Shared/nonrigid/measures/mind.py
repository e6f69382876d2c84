"""MIND, the modality independent neighbourhood descriptor (Heinrich et al. 2012, MedIA 16, 1423)."""

import numpy as np

from ..images.filtering import blurred
from ..images.image import Image
from ..tuning import tuned
from .differences import SquaredDifferences


class MIND(SquaredDifferences):
    """How much each patch is like its 4 or 6 nearest neighbours: exp(−distance / variance), at most 1."""

    def channels(self, image: Image) -> np.ndarray:
        array, grid, (sigma, least_variance) = image.array, image.grid, tuned().mind
        distances = np.empty((2 * grid.ndim, *grid.shape), np.float32)
        for axis in range(grid.ndim):
            for side, ends in enumerate([(0, 1), (1, 0)]):
                squares = np.pad(np.diff(array, axis=axis) ** 2, np.outer(np.arange(grid.ndim) == axis, ends))
                distances[2 * axis + side] = blurred(Image(squares, grid), sigma * grid.spacing).array
        variance = distances.mean(axis=0)
        distances -= distances.min(axis=0)
        distances /= -np.maximum(variance, least_variance * variance.mean() + 1e-12)
        return np.exp(distances, out=distances)
