"""Gaussian blurring and a change of resolution, in one pass."""

from collections.abc import Callable, Sequence

import numpy as np

from ..parallel import parallel_map, spans
from ..separable import apply_along, apply_separable
from .grid import Grid
from .image import Image


def sampling_matrix(positions: np.ndarray, count: int, sigma: float = 0.0) -> np.ndarray:
    """The (n, count) matrix that blurs a line by `sigma` voxels, then interpolates it linearly."""
    reach = int(np.ceil(3 * sigma))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-3)) ** 2)
    positions = np.clip(positions, 0, count - 1)
    cells = np.floor(positions)
    fractions = (positions - cells)[:, None]
    weights = (1 - fractions) * np.append(kernel, 0) + fractions * np.append(0, kernel)
    columns = np.clip(cells[:, None] + np.arange(-reach, reach + 2), 0, count - 1).astype(np.intp)
    places = columns + count * np.arange(len(positions))[:, None]
    matrix = np.zeros(len(positions) * count, np.float32)
    np.add.at(matrix, places.ravel(), (weights / kernel.sum()).astype(np.float32).ravel())
    return matrix.reshape(-1, count)


def filtered(
    array: np.ndarray,
    matrices: Sequence[np.ndarray],
    convert: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """Apply a matrix along each axis, in slabs on all threads. `convert` makes a slab of `array` float32."""
    first, *others = matrices
    flat = np.empty((array.shape[0], *(len(m) for m in others)), np.float32)

    def within_slices(slab: slice) -> None:
        flat[slab] = apply_separable(convert(array[slab]), others)

    def across_slices(band: slice) -> None:
        used = np.flatnonzero(first[band].any(axis=0))
        reach = slice(used[0], used[-1] + 1) if used.size else slice(0, 1)
        result[band] = apply_along(flat[reach], first[band, reach], 0)

    parallel_map(within_slices, spans(len(array), 400_000 * len(array) // array.size))
    result = np.empty((len(first), *flat.shape[1:]), np.float32)
    parallel_map(across_slices, spans(len(first), max(8, 100_000 * len(result) // result.size)))
    return result


def blurred(
    image: Image,
    sigma: float | np.ndarray,
    grid: Grid | None = None,
    convert: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Image:
    """`image` blurred by `sigma` millimetres and sampled on `grid`, whose axes are parallel to its own."""
    grid = grid or image.grid
    return Image(filtered(image.array, transfer(image.grid, grid, sigma), convert), grid)


def transfer(source: Grid, target: Grid, sigma: float | np.ndarray = 0) -> list[np.ndarray]:
    """A matrix for each axis, which blurs by `sigma` millimetres and samples a parallel grid."""
    return [
        sampling_matrix(*axis) for axis in zip(source.lines_of(target), source.shape, sigma / source.spacing)
    ]


def by_slabs(values: Callable[[slice], np.ndarray], grid: Grid) -> np.ndarray:
    """A float32 array on `grid`, filled slab by slab on all threads."""
    array = np.empty(grid.shape, np.float32)
    parallel_map(lambda slab: np.copyto(array[slab], values(slab)), grid.slabs(70_000))
    return array


def pooled(channels: Callable[[slice], np.ndarray], grid: Grid, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """`matrices` applied to channels (C, *shape) that are made slab by slab, and never held whole."""
    parts = parallel_map(lambda slab: apply_separable(channels(slab), matrices[1:]), grid.slabs(100_000))
    return apply_along(np.concatenate(parts, axis=1), matrices[0], 1)


def spread(channels: np.ndarray, matrices: Sequence[np.ndarray], slab: slice) -> np.ndarray:
    """One slab of `matrices` applied to channels (C, *shape)."""
    used = np.flatnonzero(matrices[0][slab].any(axis=0))
    reach = slice(used[0], used[-1] + 1)
    return apply_separable(channels[:, reach], [matrices[0][slab, reach], *matrices[1:]])


def slab_gradient(array: np.ndarray, grid: Grid, slab: slice) -> np.ndarray:
    """Central differences in a slab, for each millimetre. They are zero across the image's faces."""
    slopes = np.zeros((array.ndim, *array[slab].shape), np.float32)
    first, last = max(slab.start, 1), min(slab.stop, len(array) - 1)
    np.subtract(
        array[first + 1 : last + 1],
        array[first - 1 : last - 1],
        out=slopes[0, first - slab.start : last - slab.start],
    )
    for axis in range(1, array.ndim):
        source, target = np.moveaxis(array[slab], axis, 0), np.moveaxis(slopes[axis], axis, 0)
        np.subtract(source[2:], source[:-2], out=target[1:-1])
    slopes *= (0.5 / grid.spacing).astype(np.float32).reshape(-1, *[1] * grid.ndim)
    return slopes


def thinned(array: np.ndarray, count: int = 100_000) -> np.ndarray:
    """About `count` evenly spread elements, for estimating statistics."""
    stride = max(1, round((array.size / count) ** (1 / max(1, sum(n > 8 for n in array.shape)))))
    return array[
        tuple(slice(stride // 2, None, stride) if n > 8 * stride // 2 else slice(None) for n in array.shape)
    ]
