"""The PCANet-based structural representation as Zhu et al. 2018 publish it (eq. 6-15)."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..images.image import Image
from ..separable import apply_along
from .differences import SquaredDifferences
from .patches import map_tiles
from .pcanet import FilterBank, PCANet

_SIGMOID_SLOPE = 0.005  # for intensities from 0 to 255
_ZERO = 1e-3  # variations below this are rounding, and count as zero in eq. 12 and 14


class PublishedPSR(SquaredDifferences):
    """One scalar for each voxel, compared by SSD. Each image may have a bank of its own."""

    def __init__(self, net: PCANet, c1: float, c2: float, banks: Sequence[FilterBank] = ()) -> None:
        super().__init__()
        self._net, self._c1, self._c2, self._banks = net, c1, c2, banks

    def represent(self, fixed: Image, moving: Image) -> tuple[np.ndarray, np.ndarray]:
        banks = self._banks or 2 * [self._net.learn([fixed.array, moving.array], 10_000)]
        first, second = (
            structural_representation(255 * image.array, bank, self._c1, self._c2)[None]
            for image, bank in zip((fixed, moving), banks)
        )
        return first, second


def structural_representation(array: np.ndarray, bank: FilterBank, c1: float, c2: float) -> np.ndarray:
    """The PSR of a float32 array with values from 0 to 255."""
    count, radius, ndim = len(bank.first), bank.first.shape[1] // 2, array.ndim
    laplacian = np.zeros((1, *bank.first.shape[1:]))
    laplacian[:, *[slice(radius - 1, radius + 2)] * ndim] = -1 / (3**ndim - 1)
    laplacian[:, *[radius] * ndim] = 1
    first = np.concatenate([bank.first, laplacian]).astype(np.float32)
    second = (bank.second * _SIGMOID_SLOPE / 2).astype(np.float32)  # S(|x|) - S(0) = tanh(a |x| / 2) / 2
    weights = (2.0 ** (8 - np.arange(1, len(second) + 1)) / 2).astype(np.float32)[None]
    whole = (slice(-4 * radius),) * (ndim - 1)  # drops the patches that wrapped round

    def features(tile: np.ndarray) -> np.ndarray:
        """F1 and F2 (eq. 7 and 8), then the local variations (eq. 11 and 13)."""
        tile = np.ascontiguousarray(tile)
        steps = [prod(tile.shape[k + 1 :]) for k in range(1, ndim)]
        responses = _correlate_slices(tile.reshape(len(tile), -1), steps, first)
        reach = radius * sum(steps)
        centres = responses[radius:-radius, :, reach:-reach]
        outputs = np.empty((count, len(centres), centres.shape[-1]), np.float32)
        for j, output in enumerate(outputs):
            deeper = _correlate_slices(responses[:, j], steps, second)
            output[:] = apply_along(np.tanh(np.abs(deeper, out=deeper), out=deeper), weights, 1)[:, 0]
        maps = np.empty((4, len(centres), tile[0].size), np.float32)
        f1, f2, first_variation, second_variation = maps[..., : -4 * reach]
        f1[:] = np.einsum("zjn,zjn->zn", centres[:, :count], centres[:, :count]) / count**2
        f2[:] = np.einsum("jzn,jzn->zn", outputs, outputs) / count**2
        first_variation[:], second_variation[:] = np.abs(centres[:, count]), outputs.mean(axis=0)
        return maps.reshape(4, -1, *tile.shape[1:])[:, :, *whole]

    maps = map_tiles(array, 2 * radius, 4, features)
    for fused, decay in zip(maps[:2], maps[2:]):
        varying = decay > _ZERO
        threshold = decay.sum(where=varying, dtype=float) / varying.sum() if varying.any() else 1.0
        decay *= c1
        decay += c2 * threshold
        fused /= np.square(decay, out=decay)
    return np.exp(-(maps[0] + maps[1]))


def _correlate_slices(slices: np.ndarray, steps: list[int], filters: np.ndarray) -> np.ndarray:
    """Responses (z, L, n) to `filters` (L, k, ..., k) of flattened slices, whose own axes have these `steps`.

    Patches that wrap round the end of a row give values that the caller drops. In return every copy is of
    long runs, and the shifted copies of a slice serve all k patches that reach it.
    """
    size, item = filters.shape[1], slices.itemsize
    length = slices.shape[1] - (size - 1) * sum(steps)
    shape, strides = (
        (len(slices), *filters.shape[2:], length),
        (slices.strides[0], *(item * s for s in steps), item),
    )
    shifted = as_strided(slices, shape, strides).copy()
    columns = as_strided(
        shifted, (len(slices) - size + 1, filters[0].size, length), (shifted.strides[0], item * length, item)
    )
    return apply_along(columns, filters.reshape(len(filters), -1), 1)
