"""Our default PSR: PCANet's first-stage responses, kept apart and compared by their direction."""

import numpy as np

from ..images.image import Image
from ..separable import apply_along
from ..tuning import tuned
from .measure import Comparison, LearnedMeasure
from .patches import random_patches, responses
from .pcanet import FilterBank, PCANet, principal_filters


class PSR(LearnedMeasure):
    """With f and m the two vectors of responses, in units of each image's noise floor, a sample costs
    log(1 − ρ²), where ρ = f·m / √((|f|² + 1)(|m|² + 1)). Neither gain nor polarity matters."""

    block_samples = 40_000  # each has several channels

    def __init__(self, net: PCANet, c2: float, bank: FilterBank | None = None, weight: float = 1) -> None:
        self._net, self._c2, self._bank, self._weight = net, c2, bank, weight
        self.patch_size = bank.first.shape[1] if bank else net.patch_size

    def learn(self, fixed_patches: np.ndarray, moving: Image) -> tuple[np.ndarray, np.ndarray]:
        self._freedom = self._weight * tuned().psr_freedom[moving.grid.ndim]
        count, rng = self._net.first_filters, np.random.default_rng(self._net.seed)
        patches = fixed_patches, random_patches(moving.array, self.patch_size, len(fixed_patches), rng)
        filters = (
            self._bank.first[:count] if self._bank else principal_filters(np.concatenate(patches), count)
        )
        fixed_filters, moving_filters = (filters / self._floor(filters, some) for some in patches)
        return fixed_filters, responses(moving.array, moving_filters)

    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        direction = fixed * np.sqrt(tuned().psr_certainty / _energy(fixed))

        def comparison(warped: np.ndarray) -> tuple[float, np.ndarray]:
            shared = np.einsum("cn,cn->n", direction, warped)
            gain = shared / _energy(warped)
            unexplained = 1 - gain * shared
            slope = warped * gain - direction
            slope *= gain / unexplained * self._freedom
            return float(np.log(unexplained).sum(dtype=float)) * self._freedom / 2, slope

        return comparison

    def _floor(self, filters: np.ndarray, patches: np.ndarray) -> float:
        outputs = apply_along(patches.reshape(len(patches), -1), filters.reshape(len(filters), -1), 1)
        return tuned().psr_floor * self._c2 * float(np.linalg.norm(outputs, axis=1).mean()) + 1e-6


def _energy(channels: np.ndarray) -> np.ndarray:
    return np.einsum("cn,cn->n", channels, channels) + 1
