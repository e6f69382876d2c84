"""What the pipeline needs from a similarity measure."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..images.image import Image
from ..settings import LI_METHODS, Settings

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
    #: The most lattice lines for each pixel of a 2D image.
    lines_per_pixel = 1.2

    def __init__(self, settings: Settings, coarseness: float = 0.0) -> None:
        """`coarseness` falls from 1 on the first level, where reach matters most, to 0 on the last."""
        self.settings, self.coarseness = settings, coarseness

    @property
    def redraws_samples(self) -> bool:
        """Whether to draw new random samples for each iteration, as Li et al. do."""
        return self.settings.published and self.settings.method in LI_METHODS and not self.region_samples

    def represent(self, fixed: Image, moving: Image) -> tuple[np.ndarray, np.ndarray]:
        """The channels (C, *shape) of two images whose values lie in [0, 1]."""
        return self.channels(fixed), self.channels(moving)

    def channels(self, image: Image) -> np.ndarray:
        return image.array[None]

    @abstractmethod
    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        """Prepare to compare with the fixed samples (C, n), which lie in `regions` numbered from 0."""
