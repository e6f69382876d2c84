"""Measures of a joint histogram with Parzen windows (Li et al. 2015, eq. 18-22)."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ..scatter import scatter_add
from ..separable import apply_along
from ..transforms.cubic import DERIVATIVES, POWERS
from ..tuning import tuned
from .measure import Comparison, Measure

EMPTY = np.float32(1e-6)  # the least count of a bin, to keep logarithms and powers finite
_REACH = np.arange(4, dtype=np.int32)[:, None]


@dataclass(frozen=True)
class Binning:
    """`regional` keeps one histogram for each region. `lines_per_voxel` may allow denser samples."""

    bins: int
    regional: bool = False
    lines_per_voxel: float | None = None


class HistogramMeasure(Measure):
    """Fixed samples fall in one bin; moving samples spread over four, by a cubic B-spline."""

    def __init__(self, binning: Binning) -> None:
        self._binning = binning
        if binning.regional:
            wanted = tuned().samples_per_bin * binning.bins**2
            self.region_samples = round(max(wanted, tuned().least_region_samples))

    @property
    def lines_per_voxel(self) -> float:
        return self._binning.lines_per_voxel or super().lines_per_voxel

    @abstractmethod
    def score(self, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """The summed cost of histograms (region, fixed bin, moving bin), and its derivative."""

    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        bins = self._binning.bins
        rows = ((regions * bins + np.minimum(fixed[0] * bins, bins - 1).astype(np.intp)) * bins).astype(
            np.int32
        )
        size, scale = (int(regions.max()) + 1) * bins * bins, np.float32(bins - 3.001)
        # One histogram of a whole image holds counts too large to add to in single precision.
        to_weights = POWERS.T.astype(np.float32 if self.region_samples else np.float64)
        to_slopes = (DERIVATIVES[1] * scale).astype(np.float32)

        def comparison(warped: np.ndarray) -> tuple[float, np.ndarray]:
            # A sample's four weights are cubics in its fraction t, so its derivative is a quadratic.
            position, powers = warped[0] * scale, np.empty((4, len(rows)), np.float32)
            whole = np.trunc(position)
            powers[0], t = 1, np.subtract(position, whole, out=powers[1])
            np.multiply(t, np.multiply(t, t, out=powers[2]), out=powers[3])
            firsts = np.add(whole, rows, dtype=np.int32, casting="unsafe")
            places = firsts.clip(0, size - 4, out=firsts) + _REACH
            counts = np.maximum(
                scatter_add(places, apply_along(powers, to_weights, 0), size), EMPTY, dtype=np.float32
            )
            cost, derivative = self.score(counts.reshape(-1, bins, bins))
            terms = apply_along(derivative.take(places, mode="wrap"), to_slopes, 0)
            return cost, np.einsum("pn,pn->n", terms, powers[:3])[None]

        return comparison
