"""Stacks of 2×2 or 3×3 matrices, laid out (row, column, ...), for which LAPACK is many times slower."""

from collections.abc import Sequence

import numpy as np

Rows = Sequence[np.ndarray] | np.ndarray


def cofactor_row(rows: Rows, k: int) -> np.ndarray:
    """The derivative of the determinant by row k."""
    if len(rows) == 2:
        return np.stack([rows[1][1], -rows[1][0]] if k == 0 else [-rows[0][1], rows[0][0]])
    a, b = rows[k - 2], rows[k - 1]
    return np.stack([a[j - 2] * b[j - 1] - a[j - 1] * b[j - 2] for j in range(3)])


def determinants(rows: Rows) -> np.ndarray:
    return (rows[0] * cofactor_row(rows, 0)).sum(axis=0)


def cofactors(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """All the cofactors, and the determinants."""
    every = np.stack([cofactor_row(rows, k) for k in range(len(rows))])
    return every, (rows[0] * every[0]).sum(axis=0)


def combination(rows: Rows, target: np.ndarray) -> np.ndarray:
    """How much of each row adds up to `target`, by Cramer's rule; 0 where the rows are dependent."""
    every, volumes = cofactors(rows)
    return (every * target).sum(axis=1) / np.where(volumes == 0, np.inf, volumes)
