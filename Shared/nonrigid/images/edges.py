"""Image gradients at corresponding points, from which the agreement of two images is judged."""

import numpy as np

from ..separable import apply_along
from .image import Image
from .interpolation import Interpolator


def gradients(image: Image, points: np.ndarray, jacobians: np.ndarray | None = None) -> np.ndarray:
    """World gradients (n, ndim) at `points`; with `jacobians`, as seen through a transform.

    They are differences across one voxel. The interpolant's own slope jumps between voxels, and so would
    agree best wherever two grids coincide.
    """
    steps = np.multiply.outer(np.eye(image.grid.ndim, dtype=np.float32), np.array([0.5, -0.5], np.float32))
    places = image.grid.to_index(points).T.astype(np.float32, order="C")[:, None, None] + steps[..., None]
    values = Interpolator(image.array[None]).values(places)[0]
    world = apply_along(values[:, 0] - values[:, 1], image.grid.inverse_axes.T, 0)
    return (world if jacobians is None else np.einsum("in,nij->jn", world, jacobians, order="C")).T


def polarity(first: np.ndarray, second: np.ndarray) -> float:
    """1 if the edges that line up all rise the same way, as within one contrast, and -1 if none do."""
    products = np.multiply(*cosines(first, second))
    return float((products * np.abs(products)).sum() / ((products**2).sum() + 1e-30))


def cosines(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cosine between each two gradients; and a weight up to 1, for how far both stand out."""
    products = np.einsum("...k,...k->...", first, second)
    return products / (_lengths(first) * _lengths(second)), prominence(first) * prominence(second)


def prominence(edges: np.ndarray) -> np.ndarray:
    """Up to 1: how far each of the gradients (..., n, ndim) stands out."""
    lengths = _lengths(edges)
    return np.minimum(lengths * lengths.shape[-1] / lengths.sum(axis=-1, keepdims=True), 1)


def _lengths(edges: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...k,...k->...", edges, edges)) + 1e-30
