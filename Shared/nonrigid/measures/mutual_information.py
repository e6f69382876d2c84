"""Mutual information, the limit of Jensen-Arimoto as α → 1."""

import numpy as np

from .histogram import HistogramMeasure


class MutualInformation(HistogramMeasure):
    """H(fixed) + H(moving) − H(fixed, moving), negated."""

    def score(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        rows, columns = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
        surprise = np.log(rows / rows.sum(axis=1, keepdims=True) * columns / counts)
        return float((counts * surprise).sum(dtype=float)), surprise
