"""ESSD: squared differences of entropy images (Wachinger and Navab 2012, Med. Image Anal. 16, 1)."""

import numpy as np

from ..images.filtering import blurred
from ..images.image import Image
from ..tuning import tuned
from .differences import SquaredDifferences


class EntropyImages(SquaredDifferences):
    """The Shannon entropy of each patch's histogram, with Gaussian weights and a triangular Parzen window."""

    def represent(self, fixed: Image, moving: Image) -> tuple[np.ndarray, np.ndarray]:
        """Standardised, or tissue that is uniform in one modality would match the other's background."""
        first, second = ((x - x.mean()) / (x.std() + 1e-6) for x in super().represent(fixed, moving))
        return first, second

    def channels(self, image: Image) -> np.ndarray:
        sigma, bins = tuned().entropy_images
        levels, entropy = image.array * (bins - 1), np.zeros_like(image.array)
        for level in range(int(bins)):
            members = Image(np.maximum(1 - np.abs(levels - level), 0), image.grid)
            share = blurred(members, sigma * image.grid.spacing).array
            entropy -= share * np.log(share + np.float32(1e-12))
        return entropy[None]
