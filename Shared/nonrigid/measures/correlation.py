"""Normalised cross-correlation (NCC), for images of one modality."""

import numpy as np

from ..tuning import tuned
from .measure import Comparison, Measure


class Correlation(Measure):
    """−ρ; or `in_nats`, log(1 − certainty · ρ) / 2, which has the same minimum and near it is the cost of a
    linear fit with normal errors. A `local` one, for each small region, is blind to bias fields."""

    def __init__(self, in_nats: bool, local: bool = False) -> None:
        self._in_nats, self._certainty = in_nats, tuned().correlation_certainty[local]
        self.region_samples = tuned().correlation_samples if local else None

    def compare(self, fixed: np.ndarray, regions: np.ndarray) -> Comparison:
        counts, floor = np.bincount(regions), tuned().correlation_floor

        def means(values: np.ndarray) -> np.ndarray:
            return np.bincount(regions, values) / counts

        def standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            centred = values - means(values)[regions]
            spread = np.sqrt(means(centred**2) + floor)
            return centred / spread[regions], spread

        reference, _ = standardised(fixed[0])

        def comparison(warped: np.ndarray) -> tuple[float, np.ndarray]:
            scores, spread = standardised(warped[0])
            rho = means(reference * scores)
            if not self._in_nats:
                costs, pull = -rho, 1 / spread
            else:
                rest = 1 - self._certainty * rho
                costs, pull = np.log(rest) / 2, self._certainty / (2 * rest * spread)
            return float((counts * costs).sum()), ((rho[regions] * scores - reference) * pull[regions])[None]

        return comparison
