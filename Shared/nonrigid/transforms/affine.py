"""Linear maps with an offset."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from ..separable import affinely
from .step import Step


@dataclass(frozen=True, eq=False)
class Affine(Step):
    """x -> matrix @ x + offset."""

    matrix: np.ndarray
    offset: np.ndarray

    @classmethod
    def identity(cls, ndim: int) -> Affine:
        return cls(np.eye(ndim), np.zeros(ndim))

    @classmethod
    def taking(cls, source: np.ndarray, target: np.ndarray, matrix: np.ndarray) -> Affine:
        """The map with this matrix that takes the point `source` to `target`."""
        return cls(matrix, target - matrix @ source)

    @classmethod
    def fitted(cls, points: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None) -> Affine:
        """The least-squares map. Along a direction in which the points do not spread, it does not stretch."""
        source, target = (np.average(each, axis=0, weights=weights) for each in (points, targets))
        offsets = points - source
        weighted = offsets if weights is None else offsets * weights[:, None]
        spread, change = (
            np.einsum("ni,nj->ij", weighted, each) for each in (offsets, targets - target - offsets)
        )
        return cls.taking(
            source, target, np.eye(len(source)) + np.linalg.lstsq(spread, change, rcond=1e-12)[0].T
        )

    @property
    def ndim(self) -> int:
        return len(self.offset)

    def map_points(self, points: np.ndarray) -> np.ndarray:
        return affinely(points, self.matrix, self.offset)

    def linearise(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.map_points(points), np.tile(self.matrix, (len(points), 1, 1))

    def moved(self, grid: Grid) -> Grid:
        """The grid whose voxels lie where this map sends those of `grid`."""
        return Grid(grid.shape, self.matrix @ grid.axes, self.matrix @ grid.origin + self.offset)

    def then(self, other: Affine) -> Affine:
        return Affine(other.matrix @ self.matrix, other.matrix @ self.offset + other.offset)

    def inverse(self) -> Affine:
        if not np.linalg.cond(self.matrix) < 1e12:
            raise RegistrationError("A linear transform flattens space and has no inverse: check its matrix.")
        matrix = np.linalg.inv(self.matrix)
        return Affine(matrix, -matrix @ self.offset)

    def to_sitk(self) -> sitk.Transform:
        return sitk.AffineTransform(self.matrix.ravel().tolist(), self.offset.tolist())
