"""The cubic B-spline in one dimension. Control point k sits at position k."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre, polynomial

from ..separable import apply_along

# Row p holds the coefficients of t**p in the weights of the four control points round a cell.
POWERS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
DERIVATIVES = [polynomial.polyder(POWERS, order) for order in range(4)]
_GAUSS = legendre.leggauss(4)


def cell_weights(positions: np.ndarray, count: int, derivative: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The first of the four control points that reach each position, and their weights (4, n).

    The weights are zero outside [1, count - 2], where ITK leaves points unmoved.
    """
    cell = np.minimum(np.maximum(np.floor(positions), 1), count - 3)
    fraction, powers = positions - cell, np.empty((4 - derivative, len(positions)))
    powers[0] = np.abs(fraction - 0.5) <= 0.5 + 1e-9
    for lower, higher in pairwise(powers):
        np.multiply(lower, fraction, out=higher)
    return cell.astype(np.intp) - 1, apply_along(powers, DERIVATIVES[derivative].T, 0)


def basis_matrix(positions: np.ndarray, count: int, derivative: int = 0) -> np.ndarray:
    """The (n, count) matrix that evaluates a spline, or its derivative, at `positions`."""
    first, weights = cell_weights(positions, count, derivative)
    matrix = np.zeros((len(positions), count))
    matrix[np.arange(len(positions)), first + np.arange(4)[:, None]] = weights
    return matrix


def quadrature(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and weights that integrate a product of two splines exactly over [1, count - 2]."""
    (nodes, weights), cells = _GAUSS, np.arange(1, count - 2)
    return (cells[:, None] + (nodes + 1) / 2).ravel(), np.tile(weights / 2, len(cells))


@lru_cache(256)
def gram_matrix(count: int, derivative: int) -> np.ndarray:
    """G such that c @ G @ c is the integral of the squared derivative of the spline c."""
    positions, weights = quadrature(count)
    basis = basis_matrix(positions, count, derivative)
    return np.einsum("qi,qj->ij", basis * weights[:, None], basis)


def natural_ends(count: int) -> np.ndarray:
    """The (count, count - 2) matrix that adds an end point in line with its two neighbours, at each end."""
    inner = np.eye(count - 2)
    return np.vstack([2 * inner[0] - inner[1], inner, 2 * inner[-1] - inner[-2]])
