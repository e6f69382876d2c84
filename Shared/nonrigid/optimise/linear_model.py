"""Rigid and affine maps as parameters to optimise."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from ..transforms.affine import Affine
from ..tuning import tuned
from .bases import Basis, DenseBasis
from .block import Block


def rotation_matrix(angles: np.ndarray) -> np.ndarray:
    """The rotation by one angle in 2D, or by a rotation vector in 3D."""
    if len(angles) == 3:
        return Rotation.from_rotvec(angles).as_matrix()
    return Rotation.from_rotvec([0, 0, angles[0]]).as_matrix()[:2, :2]


class LinearModel:
    """x -> start(centre + M (x - centre) + t). The coefficients are [radius M | centre + t].

    Parameters are lengths: the shift, and how far the change of M moves a point at `radius`.
    """

    trust = 1.0

    def __init__(self, start: Affine, centre: np.ndarray, radius: float, rigid: bool) -> None:
        self.outer, self._centre, self._radius, self._rigid = start, centre, radius, rigid
        ndim = self._ndim = len(centre)
        self.start = np.zeros(ndim + (ndim * (ndim - 1) // 2 if rigid else ndim * ndim))

    def coefficients(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([self._radius * self._matrix(x), self._centre + x[: self._ndim]])

    def shifted(self, coefficients: np.ndarray, offset: np.ndarray) -> np.ndarray:
        return np.column_stack([coefficients[:, :-1], coefficients[:, -1] + offset])

    def start_slopes(self) -> np.ndarray:
        return np.multiply.outer(np.eye(self._ndim), np.eye(self._ndim + 1)[-1])

    def basis(self, block: Block) -> Basis:
        return DenseBasis(self._table(block))

    def affine(self, x: np.ndarray) -> Affine:
        return Affine.taking(self._centre, self._centre + x[: self._ndim], self._matrix(x)).then(self.outer)

    def parts(self, x: np.ndarray) -> tuple[Affine, None]:
        return self.affine(x), None

    def penalty(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        strain = self._stiffness() * x
        return float(strain @ x) / 2, strain

    def by_parameters(self, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return self._jacobian(x).T @ gradient.ravel()

    def curvature(self, block: Block, basis: Basis, forces: np.ndarray) -> np.ndarray:
        rows = (forces[:, None] * self._table(block)).reshape(-1, forces.shape[1])
        return np.einsum("in,jn->ij", rows, rows)

    def preconditioner(self, curvature: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        jacobian = self._jacobian(self.start)
        hessian = jacobian.T @ curvature @ jacobian + np.diag(self._stiffness())
        damping = 1e-3 * np.trace(hessian) / len(hessian) + 1e-9 / self._radius**2
        return np.linalg.inv(hessian + damping * np.eye(len(hessian))).__matmul__

    def length(self, step: np.ndarray) -> float:
        return float(np.linalg.norm(step))

    def _table(self, block: Block) -> np.ndarray:
        return np.vstack([(block.points - self._centre).T / self._radius, np.ones(len(block.points))])

    def _stiffness(self) -> np.ndarray:
        weight = 0 if self._rigid else tuned().strain_weight
        return (np.arange(len(self.start)) >= self._ndim) * weight / self._radius**2

    def _matrix(self, x: np.ndarray) -> np.ndarray:
        change = x[self._ndim :] / self._radius
        return rotation_matrix(change) if self._rigid else np.eye(self._ndim) + change.reshape(self._ndim, -1)

    def _jacobian(self, x: np.ndarray) -> np.ndarray:
        """The derivative of the flattened coefficients by the parameters."""
        ndim = self._ndim
        result = np.zeros((ndim, ndim + 1, len(x)))
        result[:, -1, :ndim] = np.eye(ndim)
        if not self._rigid:
            result[:, :-1, ndim:] = np.eye(ndim * ndim).reshape(ndim, ndim, -1)
        elif ndim == 2:
            result[:, :-1, 2] = self._matrix(x) @ [[0, -1], [1, 0]]
        else:
            angles = x[3:] / self._radius
            turn, cross = max(float(np.linalg.norm(angles)), 1e-4), np.tensordot(_CROSS, angles, 1)
            right = (
                np.eye(3)
                - (1 - np.cos(turn)) / turn**2 * cross
                + (turn - np.sin(turn)) / turn**3 * cross @ cross
            )
            result[:, :-1, 3:] = np.einsum("ij,jkl->ikl", self._matrix(x), _CROSS @ right)
        return result.reshape(-1, len(x))


_CROSS = np.stack(
    [np.cross(np.eye(3), axis) for axis in np.eye(3)], axis=-1
)  # _CROSS @ v is v's cross matrix
