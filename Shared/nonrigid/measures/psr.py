"""Our default PSR: PCANet's first-stage responses, kept apart and compared by their direction."""

from __future__ import annotations

import numpy as np

from ..images.image import Image
from ..separable import apply_along
from ..settings import Settings
from .measure import Comparison, Measure
from .patches import random_patches, responses
from .pcanet import FilterBank, principal_filters

_FLOOR = 0.1275  # times c2 and the image's mean response: smaller responses count as noise
_CERTAINTY = 0.92  # the most that one patch may explain of another, which limits its say
_FREEDOM = {2: 2.0, 3: 3.5}  # about how many independent values a patch compares


class PSR(Measure):
    """With f and m the two vectors of responses, in units of each image's noise floor, a sample costs
    log(1 − ρ²), where ρ = f·m / √((|f|² + 1)(|m|² + 1)). Neither gain nor polarity matters."""

    block_samples = 40_000  # each has several channels

    def __init__(self, settings: Settings, coarseness: float = 0.0, bank: FilterBank | None = None) -> None:
        super().__init__(settings, coarseness)
        self._bank = bank
        self.patch_size = bank.first.shape[1] if bank else settings.patch_size

    def learn(self, fixed_patches: np.ndarray, moving: Image) -> tuple[np.ndarray, np.ndarray]:
        """The filters for patches of the fixed image, and the moving image's responses (C, *shape)."""
        self._freedom = _FREEDOM[moving.grid.ndim]
        count, rng = self.settings.first_filters, np.random.default_rng(self.settings.seed)
        patches = fixed_patches, random_patches(moving.array, self.patch_size, len(fixed_patches), rng)
        filters = (
            self._bank.first[:count] if self._bank else principal_filters(np.concatenate(patches), count)
        )
        fixed_filters, moving_filters = (filters / self._floor(filters, some) for some in patches)
        return fixed_filters, responses(moving.array, moving_filters)

    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        direction = fixed * np.sqrt(_CERTAINTY / _energy(fixed))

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
        return _FLOOR * self.settings.c2 * float(np.linalg.norm(outputs, axis=1).mean()) + 1e-6


def _energy(channels: np.ndarray) -> np.ndarray:
    return np.einsum("cn,cn->n", channels, channels) + 1
