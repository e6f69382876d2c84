"""A descriptor of local structure from PCANet's responses, which looks alike in every modality."""

from itertools import combinations

import numpy as np

from ..images.filtering import sampling_matrix
from ..separable import apply_separable
from ..tuning import tuned
from .patches import responses


def orientations(array: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Channels (C, *shape) from 0 to 1, which tell in which directions the image varies least.

    The leading filters respond to edges, one for each axis. Their sums and differences cover the directions
    between. As in self-similarity context (Heinrich et al. 2013), the energies are pooled and normalised.
    """
    edges = responses(array, filters)
    energies = [np.square(a + sign * b) for a, b in combinations(edges, 2) for sign in (1, -1)]
    if len(edges) < 3:
        energies += [2 * np.square(edge) for edge in edges]
    pooling = [sampling_matrix(np.arange(n), n, tuned().descriptor_sigma) for n in array.shape]
    channels = apply_separable(np.stack(energies), pooling)
    channels -= channels.min(axis=0)
    contrast = channels.mean(axis=0)
    channels /= -np.maximum(contrast, tuned().descriptor_floor * contrast.mean() + 1e-20)
    return np.exp(channels, out=channels)
