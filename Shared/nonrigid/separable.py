"""Matrices applied along array axes: the arithmetic behind blurring, resampling and splines."""

from collections.abc import Sequence
from math import prod

import numpy as np

# OpenBLAS keeps a product of up to this many multiplications on the calling thread. Larger ones wake
# its own threads, which compete with ours, and a running Slicer cannot be told to use fewer.
_SERIAL_PRODUCT, _SERIAL_SUM = 262_144, 10_000
_BAND_WORK = 800_000  # multiplications; a smaller band does not repay its call


def apply_along(array: np.ndarray, matrix: np.ndarray, axis: int) -> np.ndarray:
    """Multiply `matrix` (m, n) into `axis` of `array`, whose length changes from n to m.

    Large matrices are taken in bands, so their zeros cost nothing.
    """
    rows, length = matrix.shape
    axis %= array.ndim
    before, after = array.shape[:axis], array.shape[axis + 1 :]
    source = array.reshape(prod(before), length, prod(after))
    result = np.empty((len(source), rows, source.shape[2]), np.promote_types(array.dtype, matrix.dtype))
    height = max(32 if source.shape[2] == 1 else 10, _BAND_WORK // max(source.size, 1))
    if rows < 1.5 * height or length < 24:
        _multiply(matrix, source, result)
    else:
        firsts, used = np.arange(0, rows, height), matrix != 0
        margins = (np.minimum.reduceat(u.argmax(axis=1), firsts).tolist() for u in (used, used[:, ::-1]))
        for first, start, rest in zip(firsts.tolist(), *margins):
            band, reach = slice(first, first + height), slice(start, length - rest)
            _multiply(matrix[band, reach], source[:, reach], result[:, band])
    return result.reshape(*before, rows, *after)


def apply_separable(array: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Apply one matrix to each of the last `len(matrices)` axes, those that shrink most first."""
    growths = [rows / length for rows, length in (matrix.shape for matrix in matrices)]
    if growths:  # the last axis costs most for each element, so it is taken where the array is small
        growths[-1] **= 0.25
    for k in sorted(range(len(matrices)), key=growths.__getitem__):
        array = apply_along(array, matrices[k], k - len(matrices))
    return array


def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of `a * b`, without BLAS's threads."""
    return float(np.vdot(a, b) if a.size <= _SERIAL_SUM else np.einsum("i,i->", a.ravel(), b.ravel()))


def affinely(points: np.ndarray, matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """`matrix @ x + offset` for points (..., ndim). Each component of the result is contiguous in memory,
    since NumPy is several times slower along an axis of two or three."""
    rows = apply_along(points.reshape(-1, points.shape[-1]).T, matrix, 0)
    rows += offset[:, None]
    return rows.T.reshape(*points.shape[:-1], len(matrix))


def _multiply(matrix: np.ndarray, source: np.ndarray, out: np.ndarray) -> None:
    """`out[i] = matrix @ source[i]`, as a batch of small products."""
    if source.shape[2] == 1:
        source, out = source.T, out.T
    count = source.shape[2]
    if count * matrix.size > _SERIAL_PRODUCT and out.size:
        width = max(1, _SERIAL_PRODUCT // matrix.size)
        whole = count // width * width
        chunks = [a[..., :whole].reshape(*a.shape[:2], -1, width).swapaxes(1, 2) for a in (source, out)]
        np.matmul(matrix, chunks[0], out=chunks[1])
        source, out = source[..., whole:], out[..., whole:]
    np.matmul(matrix, source, out=out)
