"""Image gradients at corresponding points, from which the agreement of two images is judged."""

import numpy as np

from .image import Image
from .interpolation import Interpolator


def gradients(image: Image, points: np.ndarray, jacobians: np.ndarray | None = None) -> np.ndarray:
    """World gradients (n, ndim) at `points`; with `jacobians`, as seen through a transform."""
    _, slopes = Interpolator(image.array[None])(image.grid.to_index(points).T.astype(np.float32))
    world = slopes[:, 0].T @ np.linalg.inv(image.grid.axes)
    return world if jacobians is None else np.einsum("ni,nij->nj", world, jacobians)


def polarity(first: np.ndarray, second: np.ndarray) -> float:
    """1 if the edges that line up all rise the same way, as within one contrast, and -1 if none do."""
    cosines, weights = _cosines(first, second)
    products = cosines * weights
    return float((products * np.abs(products)).sum() / ((products**2).sum() + 1e-30))


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The mean squared cosine between two sets of gradients."""
    cosines, weights = _cosines(first, second)
    return float(np.average(cosines**2, weights=weights))


def _cosines(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cosine between each two gradients; and a weight up to 1, for how far both stand out."""
    lengths = [np.linalg.norm(g, axis=1) + 1e-30 for g in (first, second)]
    weights = np.prod([np.minimum(length * len(length) / length.sum(), 1) for length in lengths], axis=0)
    return (first * second).sum(axis=1) / (lengths[0] * lengths[1]), weights
