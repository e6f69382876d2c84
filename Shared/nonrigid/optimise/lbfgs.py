"""Limited-memory BFGS with a preconditioner, a step limit and samples that may change between steps."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..separable import inner
from ..tuning import tuned

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class StepLimits:
    """A step's `length` is cut to `longest`, which `decay` multiplies after each step. Two steps in a row
    under `shortest` end the descent, and so does the last of `count` steps."""

    count: int
    length: Callable[[np.ndarray], float]
    longest: float
    shortest: float
    decay: float = 1.0


def descend(
    cost: Cost,
    x: np.ndarray,
    preconditioner: Callable[[], Callable[[np.ndarray], np.ndarray]],
    limits: StepLimits,
    redraw: Callable[[], None] | None = None,
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the start and each better point with its cost, until steps stop paying.

    Parameters
    ----------
    preconditioner
        Called after the first evaluation. What it returns multiplies a gradient by an estimate of the
        inverse Hessian.
    redraw
        Changes the cost's samples. It is called between iterations only, so that each line search and
        each curvature pair sees one cost.
    """
    value, gradient = cost(x)
    yield x, value
    precondition = preconditioner()
    smoothed = precondition(gradient)
    pairs: deque[tuple[np.ndarray, np.ndarray, np.ndarray, float]] = deque(maxlen=tuned().memory)
    scale, short_steps, longest = 1.0, 0, limits.longest
    for left in range(limits.count, 0, -1):
        step = -_inverse_hessian_times(gradient, smoothed, pairs, scale)
        # A long step along soft modes throws the stiff ones off, by an amount that rounding decides, and
        # the next step brings them back. So the descent ends on plain steps, which only settle them.
        if left <= tuned().settling_steps or not inner(step, gradient) < 0:
            pairs.clear()
            step = -scale * smoothed
        length = limits.length(step)
        share = longest / max(length, longest)
        step, length = share * step, share * length
        for _ in range(4):
            slope = inner(step, gradient)
            if not slope < 0:
                return
            new_value, new_gradient = cost(x + step)
            if new_value <= value + 1e-4 * slope:
                break
            share = float(np.clip(slope / (2 * (slope + value - new_value)), 0.1, 0.5))
            step, length = share * step, share * length
        else:
            if not redraw:
                return
            step, length, new_value, new_gradient = 0 * step, 0, value, gradient
        new_smoothed = precondition(new_gradient)
        change, smoothed_change = new_gradient - gradient, new_smoothed - smoothed
        curvature, weight = inner(step, change), inner(change, smoothed_change)
        if curvature > 0 and weight > 0:
            pairs.append((step, change, smoothed_change, curvature))
            scale = curvature / weight
        else:
            scale *= 2
        x, value, gradient, smoothed = x + step, new_value, new_gradient, new_smoothed
        short_steps = short_steps + 1 if length < limits.shortest else 0
        longest *= limits.decay
        yield x, value
        if short_steps == 2:
            return
        if redraw:
            redraw()
            value, gradient = cost(x)
            smoothed = precondition(gradient)


def _inverse_hessian_times(
    gradient: np.ndarray,
    smoothed: np.ndarray,
    pairs: deque[tuple[np.ndarray, np.ndarray, np.ndarray, float]],
    scale: float,
) -> np.ndarray:
    """The two-loop recursion. Carrying preconditioned copies along saves a second preconditioning."""
    rest, result, weights = gradient.copy(), smoothed.copy(), []
    for step, change, smoothed_change, curvature in reversed(pairs):
        weights.append(inner(step, rest) / curvature)
        rest -= weights[-1] * change
        result -= weights[-1] * smoothed_change
    result *= scale
    for (step, change, _, curvature), weight in zip(pairs, reversed(weights)):
        result += (weight - inner(change, result) / curvature) * step
    return result
