"""The one numerical inverse."""

from collections.abc import Callable

import numpy as np

from ..matrices import combination


def newton(
    linearise: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    targets: np.ndarray,
    trial: np.ndarray,
    tolerance: float,
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The best points (ndim, n) that damped steps reach, and which of them still miss their targets.

    `linearise` gives values (ndim, n) and their slopes along each axis (ndim, ndim, n).
    """
    solution, active = trial.copy(), np.arange(targets.shape[1])
    best = np.full(len(active), np.inf, targets.dtype)
    for _ in range(steps):
        if not active.size:
            break
        values, slopes = linearise(trial)
        misses = targets.take(active, axis=1) - values
        error = np.einsum("cn,cn->n", misses, misses)
        better, kept = error < best, solution.take(active, axis=1)
        solution[:, active], best = np.where(better, trial, kept), np.fmin(error, best)
        left = np.flatnonzero(best > tolerance**2)
        active, best, better, trial, kept, misses, slopes = (
            a.take(left, axis=-1) for a in (active, best, better, trial, kept, misses, slopes)
        )
        move = combination(slopes, misses)
        trial = np.where(better, trial + np.where(move.any(axis=0), move, misses), (trial + kept) / 2)
    return solution, active
