"""Groups of samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..images.grid import Grid


@dataclass(frozen=True, eq=False)
class Lattice:
    """`lines` holds the positions along each axis as indices of `frame`; `chosen` the flat places in use."""

    frame: Grid
    lines: list[np.ndarray]
    chosen: np.ndarray


@dataclass(frozen=True, eq=False)
class Block:
    """Samples that are compared together. No region reaches across two blocks."""

    points: np.ndarray  # (n, ndim)
    values: np.ndarray  # (C, n), of the fixed image
    regions: np.ndarray  # (n,)
    lattice: Lattice | None = None

    @classmethod
    def at(cls, points: np.ndarray) -> Block:
        return cls(points, np.empty((0, len(points)), np.float32), np.zeros(len(points), np.intp))

    def subset(self, keep: np.ndarray) -> Block:
        """The samples where `keep` holds, with their regions numbered from 0."""
        kept = np.flatnonzero(keep)
        numbers = np.cumsum(np.bincount(self.regions[kept]) > 0) - 1
        lattice = self.lattice and replace(self.lattice, chosen=self.lattice.chosen[kept])
        return Block(
            self.points.T.take(kept, axis=1).T,
            self.values.take(kept, axis=1),
            numbers[self.regions[kept]],
            lattice,
        )
