"""Measures of a joint histogram with Parzen windows (Li et al. 2015, eq. 18-22)."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
from numpy.polynomial import polynomial

from ..separable import apply_along
from ..settings import Settings
from ..tally import tally
from ..transforms.cubic import POWERS
from .measure import Comparison, Measure

EMPTY = np.float32(1e-6)  # the least count of a bin, to keep logarithms and powers finite
_REACH = np.arange(4, dtype=np.int32)[:, None]
_COARSE_BINS = 14
_SAMPLES_PER_BIN = 1.2  # of a region's joint histogram
_LEAST_REGION_SAMPLES = 300


class HistogramMeasure(Measure):
    """Fixed samples fall in one bin; moving samples spread over four, by a cubic B-spline."""

    def __init__(self, settings: Settings, coarseness: float = 0.0) -> None:
        super().__init__(settings, coarseness)
        self._bins = settings.bins
        if not settings.published:  # few bins and small regions reach further, and many bins see finer
            self._bins = round(settings.bins * min(1, _COARSE_BINS / settings.bins) ** coarseness)
        if settings.regional:
            self.region_samples = round(max(_SAMPLES_PER_BIN * self._bins**2, _LEAST_REGION_SAMPLES))
            if coarseness < 0.3:  # a small slice has too few pixels to fill many regions' bins
                self.lines_per_pixel = 1.7

    @abstractmethod
    def score(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """The summed cost of histograms (region, fixed bin, moving bin), and its derivative."""

    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        bins = self._bins
        rows = ((regions * bins + np.minimum(fixed[0] * bins, bins - 1).astype(np.intp)) * bins).astype(
            np.int32
        )
        size, scale = (int(regions.max()) + 1) * bins * bins, np.float32(bins - 3.001)
        # One histogram of a whole image holds counts too large to add to in single precision.
        to_weights = POWERS.T.astype(np.float32 if self.region_samples else np.float64)
        to_slopes = (polynomial.polyder(POWERS) * scale).astype(np.float32)

        def comparison(warped: np.ndarray) -> tuple[float, np.ndarray]:
            # A sample's four weights are cubics in its fraction t, so its derivative is a quadratic.
            position, powers = warped[0] * scale, np.empty((4, len(rows)), np.float32)
            whole = np.trunc(position)
            powers[0], t = 1, np.subtract(position, whole, out=powers[1])
            np.multiply(t, np.multiply(t, t, out=powers[2]), out=powers[3])
            firsts = np.add(whole, rows, dtype=np.int32, casting="unsafe")
            places = firsts.clip(0, size - 4, out=firsts) + _REACH
            counts = np.maximum(
                tally(places, apply_along(powers, to_weights, 0), size), EMPTY, dtype=np.float32
            )
            cost, derivative = self.score(counts.reshape(-1, bins, bins))
            terms = apply_along(derivative.take(places, mode="wrap"), to_slopes, 0)
            return cost, np.einsum("pn,pn->n", terms, powers[:3])[None]

        return comparison
