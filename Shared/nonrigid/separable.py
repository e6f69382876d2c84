"""Matrices applied along array axes: the arithmetic behind blurring, resampling and splines."""

from collections.abc import Sequence
from math import prod

import numpy as np

# OpenBLAS keeps a product of up to this many multiplications on the calling thread. Larger ones wake
# its own threads, which compete with ours, and a running Slicer cannot be told to use fewer.
_SERIAL_PRODUCT = 262_144
_BAND_ROWS = 24


def apply_along(array: np.ndarray, matrix: np.ndarray, axis: int) -> np.ndarray:
    """Multiply `matrix` (m, n) into `axis` of `array`, whose length changes from n to m.

    Large matrices are taken in bands, so their zeros cost nothing.
    """
    rows, length = matrix.shape
    axis %= array.ndim
    before, after = array.shape[:axis], array.shape[axis + 1 :]
    source = array.reshape(prod(before), length, prod(after))
    result = np.empty((len(source), rows, source.shape[2]), np.promote_types(array.dtype, matrix.dtype))
    if matrix.size <= 10_000:
        _multiply(matrix, source, result)
    else:
        for first in range(0, rows, _BAND_ROWS):
            band = slice(first, first + _BAND_ROWS)
            used = np.flatnonzero(matrix[band].any(axis=0))
            columns = slice(used[0], used[-1] + 1) if used.size else slice(0, 1)
            _multiply(matrix[band, columns], source[:, columns], result[:, band])
    return result.reshape(*before, rows, *after)


def apply_separable(array: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Apply one matrix to each of the last `len(matrices)` axes, those that shrink most first."""
    for k in sorted(range(len(matrices)), key=lambda k: matrices[k].shape[0] / matrices[k].shape[1]):
        array = apply_along(array, matrices[k], k - len(matrices))
    return array


def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of `a * b`, without BLAS and its threads."""
    return float(np.einsum("i,i->", a.ravel(), b.ravel()))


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
