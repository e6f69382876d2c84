"""Target registration error: how far each fixed landmark lands from its moving partner."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..files.landmarks import PointSource, as_landmarks
from ..files.transforms import TransformSource, as_transform
from ..landmarks import Pairs, pair_landmarks
from .carrying import map_landmarks

_SAME_POINT = 1e-3  # in millimetres, which allows for the rounding in a file


@dataclass(frozen=True, eq=False)
class TRE:
    """`distances` are in millimetres, one for each of `pairs`. `guided` marks those that also guided."""

    distances: np.ndarray
    pairs: Pairs
    guided: np.ndarray

    @property
    def labels(self) -> tuple[str, ...]:
        return self.pairs.labels

    @property
    def mean(self) -> float:
        return float(self.distances.mean())

    @property
    def sd(self) -> float:
        """The sample standard deviation, or 0 for a single pair."""
        return float(self.distances.std(ddof=1)) if len(self.distances) > 1 else 0.0

    @property
    def median(self) -> float:
        return float(np.median(self.distances))

    @property
    def p95(self) -> float:
        return float(np.percentile(self.distances, 95))

    @property
    def maximum(self) -> float:
        return float(self.distances.max())

    @property
    def independent(self) -> bool:
        return not self.guided.any()

    def to_dict(self) -> dict[str, Any]:
        summary = {
            key: getattr(self, key) for key in ("mean", "sd", "median", "p95", "maximum", "independent")
        }
        return summary | {
            "count": len(self.distances),
            "labels": list(self.labels),
            "distances": self.distances.tolist(),
            "left_out": list(self.pairs.left_out),
        }

    def __str__(self) -> str:
        text = (
            f"mean {self.mean:.2f} mm, SD {self.sd:.2f}, median {self.median:.2f}, "
            f"95th percentile {self.p95:.2f}, maximum {self.maximum:.2f} (n = {len(self.distances)})"
        )
        return text if self.independent else f"{text}; not independent: {self.guided.sum()} also guided"


def tre(
    fixed_points: PointSource,
    moving_points: PointSource,
    transform: TransformSource | None = None,
    *,
    guides: tuple[ArrayLike, ArrayLike] | None = None,
) -> TRE:
    """The distance from `transform(fixed point)` to its moving point; with no transform, the error before.

    Parameters
    ----------
    fixed_points, moving_points
        Arrays (n, ndim) in LPS millimetres, paired by order, or files or `Landmarks`, paired by label.
    guides
        The fixed and moving points that guided the registration. An error measured on any of them is
        marked as not independent.
    """
    chain = None if transform is None else as_transform(transform)
    fixed = as_landmarks(fixed_points, "The fixed landmark list")
    moving = as_landmarks(moving_points, "The moving landmark list")
    pairs = pair_landmarks(fixed, moving, chain.ndim if chain else None)
    mapped = map_landmarks(chain, pairs.fixed, fixed.name) if chain else pairs.fixed
    guided = np.zeros(len(mapped), bool)
    for points, guiding in zip((pairs.fixed, pairs.moving), guides or ()):
        for guide in np.asarray(guiding, float):
            ndim = min(len(guide), points.shape[1])
            guided |= np.abs(points[:, :ndim] - guide[:ndim]).max(axis=1) < _SAME_POINT
    return TRE(np.linalg.norm(mapped - pairs.moving, axis=1), pairs, guided)
