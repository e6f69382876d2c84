"""WLD: squared differences of Weber local descriptors (Yang et al. 2013, Sensors 13, 7599)."""

import numpy as np
from scipy import ndimage

from ..images.filtering import blurred
from ..images.image import Image
from ..tuning import tuned
from .differences import SquaredDifferences

_RADII = (1, 2)


class WeberDescriptor(SquaredDifferences):
    """The differential excitation, arctan |Σ (neighbour − centre) / centre|, over two square rings.

    Its sign is dropped, since contrasts may be inverted. In 3D the sum is scaled to as many neighbours as
    the ring has in 2D.
    """

    def channels(self, image: Image) -> np.ndarray:
        array, ndim, (sigma, dark) = image.array, image.grid.ndim, tuned().weber
        within, excitation = array, np.zeros_like(array)
        for radius in _RADII:
            side = 2 * radius + 1
            box = ndimage.uniform_filter(array, side, mode="nearest") * side**ndim
            ring = (box - within) / (side**ndim - (side - 2) ** ndim)
            excitation += np.arctan(8 * radius * np.abs(ring - array) / (array + dark)) / len(_RADII)
            within = box
        return blurred(Image(excitation, image.grid), sigma * image.grid.spacing).array[None]
