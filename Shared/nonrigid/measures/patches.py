"""Square patches round voxels, and banks of filters applied to them. Borders are replicated."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..parallel import parallel_map, spans
from ..separable import apply_along

_TILE_VOXELS = 50_000  # smaller tiles make threads queue, and larger ones leave the cache


def random_patches(array: np.ndarray, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The patches round `count` random voxels, or round all if there are no more, as (n, size, ..., size)."""
    picks = np.arange(array.size) if array.size <= count else np.sort(rng.integers(array.size, size=count))
    offsets = np.indices((size,) * array.ndim, sparse=True)
    centres = np.unravel_index(picks, array.shape)
    reach = [
        np.clip(centre.reshape(-1, *[1] * array.ndim) + offset - size // 2, 0, n - 1)
        for centre, offset, n in zip(centres, offsets, array.shape)
    ]
    return array[tuple(reach)]


def correlate(padded: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Responses (L, ...) to `filters` (L, k, ..., k), wherever a whole patch fits in the last axes."""
    ndim = filters.ndim - 1
    windows = sliding_window_view(padded, filters.shape[1:], axis=tuple(range(-ndim, 0)))
    columns = np.moveaxis(windows, range(-ndim, 0), range(ndim))
    return apply_along(columns.reshape(-1, *columns.shape[ndim:]), filters.reshape(len(filters), -1), 0)


def map_tiles(
    array: np.ndarray, margin: int, channels: int, function: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Assemble (channels, *shape) from `function` of each tile with `margin` voxels round it."""
    result = np.empty((channels, *array.shape), np.float32)
    across = _TILE_VOXELS // array.shape[-1] if array.ndim == 3 else _TILE_VOXELS
    side = max(4 * margin, round(across**0.5))
    tiles = [(a, b) for a in spans(array.shape[0], side) for b in spans(array.shape[1], side)]

    def fill(tile: tuple[slice, slice]) -> None:
        reach = [
            np.arange(s.start - margin, s.stop + margin).clip(0, n - 1) for s, n in zip(tile, array.shape)
        ]
        rest = [(0, 0), (0, 0), (margin, margin)][: array.ndim]
        result[:, *tile] = function(np.pad(array[np.ix_(*reach)], rest, "edge"))

    parallel_map(fill, tiles)
    return result


def responses(array: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Every filter's response at every voxel, (L, *shape)."""
    weights = filters.astype(np.float32)
    return map_tiles(array, filters.shape[1] // 2, len(filters), lambda tile: correlate(tile, weights))
