"""What a stage needs from a similarity measure."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..images.image import Image
from ..tuning import tuned

# Takes the warped moving samples (C, n). Gives their summed cost, and its derivative (C, n).
Comparison = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Measure(ABC):
    """Costs are in nats for each sample where possible, so that one stiffness suits every measure."""

    #: Whether the representation looks at neighbouring voxels. Both images are then put on one grid first.
    patch_based = False
    #: About how many samples should share one set of statistics; None pools the whole image.
    region_samples: int | None = None
    #: About how many samples to compare at once: enough that threads seldom queue for the interpreter.
    block_samples = 80_000

    #: The share of a level's samples that it takes.
    sample_share = 1.0

    @property
    def lines_per_voxel(self) -> float:
        """How dense the lattice of samples may be."""
        return tuned().lines_per_voxel

    def represent(self, fixed: Image, moving: Image) -> tuple[np.ndarray, np.ndarray]:
        """The channels (C, *shape) of two images whose values lie in [0, 1]."""
        return self.channels(fixed), self.channels(moving)

    def channels(self, image: Image) -> np.ndarray:
        return image.array[None]

    @abstractmethod
    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        """Prepare to compare with the fixed samples (C, n), which lie in `regions` numbered from 0."""


class LearnedMeasure(Measure):
    """Compares the responses to filters that it learns from patches of the pair."""

    patch_size: int

    @abstractmethod
    def learn(self, fixed_patches: np.ndarray, moving: Image) -> tuple[np.ndarray, np.ndarray]:
        """The filters for patches of the fixed image, and the moving image's responses (C, *shape)."""
