"""The Jensen-Arimoto divergence of Li et al. 2015, Phys. Med. Biol. 60, 8767."""

import numpy as np

from ..separable import inner
from .histogram import Binning, HistogramMeasure


class JensenArimoto(HistogramMeasure):
    """Eq. 13: D = α/(α−1) · (‖p‖ − Σ‖P_i‖), in the α-norm, for rows P_i and moving marginal p."""

    def __init__(self, binning: Binning, alpha: float) -> None:
        super().__init__(binning)
        self._alpha = alpha

    def score(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        alpha = self._alpha
        if alpha < 1.05:  # the two terms nearly cancel
            counts = counts.astype(float)
        # The marginal joins the rows as one more, of opposite sign, which halves the number of calls.
        rows = np.concatenate([counts, np.einsum("rij->rj", counts)[:, None]], axis=1)
        factors = np.full(rows.shape[1], alpha / (1 - alpha))
        factors[-1] *= -1
        slopes = np.log(rows)
        slopes *= alpha - 1
        np.exp(slopes, out=slopes)
        sums = np.einsum("rij,rij->ri", slopes, rows).astype(float)
        gains = sums ** (1 / alpha - 1) * factors
        slopes *= gains.astype(rows.dtype)[..., None]
        return inner(gains, sums), slopes[:, :-1] + slopes[:, -1:]
