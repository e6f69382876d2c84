"""What every step of a transform can do, and the numerical inverse of any step."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..errors import RegistrationError
from ..images.grid import Grid
from .newton import newton


class Step(ABC):
    """One map of points, (n, ndim) to (n, ndim)."""

    @property
    @abstractmethod
    def ndim(self) -> int: ...

    @abstractmethod
    def map_points(self, points: np.ndarray) -> np.ndarray: ...

    def map_grid(self, grid: Grid) -> np.ndarray:
        """Where each voxel of `grid` goes, (*shape, ndim)."""
        return self.map_points(grid.points().reshape(-1, self.ndim)).reshape(*grid.shape, self.ndim)

    def linearise(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mapped points, and the Jacobian matrices there, (n, ndim, ndim)."""
        mapped, step = self.map_points(points), 1e-6 * (np.abs(points).max(initial=0) or 1.0)
        columns = [(self.map_points(points + offset) - mapped) / step for offset in step * np.eye(self.ndim)]
        return mapped, np.stack(columns, axis=-1)

    def inverse(self) -> Step:
        return Inverse(self)

    def to_sitk(self) -> sitk.Transform:
        raise RegistrationError("This transform has no ITK form: save `transform.as_field(grid)` instead.")

    def explicit_inverse(self) -> Step:
        """The inverse as a step that is stored, not solved for at each point."""
        raise RegistrationError("This inverse has no ITK form: save `transform.as_field(grid)` instead.")


@dataclass(frozen=True, eq=False)
class Mapping(Step):
    """Another program's transform, known only as a function of points."""

    function: Callable[[np.ndarray], np.ndarray]
    dimension: int

    @property
    def ndim(self) -> int:
        return self.dimension

    def map_points(self, points: np.ndarray) -> np.ndarray:
        return self.function(points)


@dataclass(frozen=True, eq=False)
class Inverse(Step):
    """Solves `forward(x) = y` by damped Newton steps, or gives the best x that they reach."""

    forward: Step

    @property
    def ndim(self) -> int:
        return self.forward.ndim

    def map_points(self, points: np.ndarray) -> np.ndarray:
        offsets = self.forward.map_points(points) - points
        size = max(np.abs(offsets).max(initial=0), 1e-3 * np.abs(points).max(initial=0))
        return self.solve(points, points - offsets, 1e-8 * size)

    def solve(self, points: np.ndarray, trial: np.ndarray, tolerance: float) -> np.ndarray:
        """Improve the first guesses `trial` until each maps to within `tolerance` of its point."""

        def linearise(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mapped, jacobians = self.forward.linearise(np.ascontiguousarray(at.T))
            return mapped.T, jacobians.T

        return newton(linearise, points.T, trial.T, tolerance, 100)[0].T

    def inverse(self) -> Step:
        return self.forward

    def to_sitk(self) -> sitk.Transform:
        return self.forward.explicit_inverse().to_sitk()
