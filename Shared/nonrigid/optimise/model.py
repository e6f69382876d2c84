"""What the objective needs from a family of transforms."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..transforms.affine import Affine
from ..transforms.spline import Spline
from .bases import Basis
from .block import Block


class Model(Protocol):
    """A family of transforms x -> outer(sum of coefficients times basis functions of x)."""

    start: np.ndarray
    outer: Affine
    trust: float  # the share of the images' Fisher curvature that the preconditioner believes

    def coefficients(self, x: np.ndarray) -> np.ndarray: ...

    def shifted(self, coefficients: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """Coefficients whose values are `offset` greater everywhere."""

    def start_slopes(self) -> np.ndarray:
        """Coefficients (component, direction, ...) of about the Jacobian at the start, before `outer`."""

    def basis(self, block: Block) -> Basis: ...

    def parts(self, x: np.ndarray) -> tuple[Affine, Spline | None]: ...

    def penalty(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The model's own cost, and its gradient."""

    def by_parameters(self, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A gradient by the coefficients as one by the parameters."""

    def curvature(self, block: Block, basis: Basis, forces: np.ndarray) -> np.ndarray:
        """A block's share of the Fisher estimate of the Hessian, from its samples' gradients (ndim, n)."""

    def preconditioner(self, curvature: np.ndarray) -> Callable[[np.ndarray], np.ndarray]: ...

    def length(self, step: np.ndarray) -> float:
        """About how far a step moves points, in millimetres."""
