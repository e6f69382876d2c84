"""Normalised mutual information."""

import numpy as np

from .histogram import Binning, HistogramMeasure


class NormalisedInformation(HistogramMeasure):
    """(H(fixed) + H(moving)) / H(fixed, moving), negated, for each sample.

    The ratio changes about 1 / log(bins) as fast as mutual information, and `in_nats` undoes that factor.
    """

    def __init__(self, binning: Binning, in_nats: bool) -> None:
        super().__init__(binning)
        self._in_nats = in_nats

    def score(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        totals = counts.sum(axis=(1, 2), keepdims=True)
        shares = counts / totals
        marginal_logs = np.log(shares.sum(axis=2, keepdims=True)) + np.log(shares.sum(axis=1, keepdims=True))
        joint_logs = np.log(shares)
        marginal, joint = (-(shares * x).sum(axis=(1, 2), keepdims=True) for x in (marginal_logs, joint_logs))
        ratio, unit = marginal / joint, float(np.log(counts.shape[-1])) if self._in_nats else 1.0
        slopes = (marginal_logs - ratio * joint_logs) * (unit / joint)  # but for a constant, which cancels
        return -unit * float((totals * ratio).sum(dtype=float)), slopes
