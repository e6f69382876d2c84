"""Find where a spline folds, and smooth it there until it does not."""

from itertools import count

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..matrices import determinants
from ..parallel import parallel_map, spans
from ..separable import apply_along
from ..tuning import tuned
from .cubic import basis_matrix
from .spline import ZERO_LAYERS, Spline

_FINE_PROBES = 7
_DIP = 0.25  # of the probes' second differences: twice as far as a parabola can dip between them


def unfolded(spline: Spline) -> Spline:
    """A tapered `spline`, changed as locally as possible so that its Jacobian is positive everywhere."""
    ndim, to_cells = spline.ndim, spline.grid.inverse_axes
    moves = apply_along(spline.coefficients, to_cells, 0).astype(np.float32)
    cells = _doubtful_cells(moves)
    for sweep in count():
        # Folded cells are mended first. Their many neighbours are checked once, in the next sweep.
        changed, attempt = np.zeros(spline.grid.shape, bool), sweep
        while len(cells := cells[_least_jacobians(moves, cells) < tuned().least_jacobian]):
            changed |= _smooth(moves, cells, reach=1 + attempt // 4)
            attempt += 1
        if attempt == sweep:
            break
        cells = np.argwhere(_widened(changed, 3, 0)[(slice(-3),) * ndim])
    return Spline(apply_along(moves.astype(float), spline.grid.axes, 0), spline.grid) if sweep else spline


def _smooth(moves: np.ndarray, cells: np.ndarray, reach: int) -> np.ndarray:
    """Draw the control points within `reach` of `cells` towards the mean of others that far away.

    A long enough reach finds only the zeros of the border, so any fold goes at last. Gives the points.
    """
    ndim, shape = len(moves), moves.shape[1:]
    near = np.zeros(shape, bool)
    near[tuple(cells.T + 1)] = True
    near = np.pad(_widened(near, reach - 1, reach)[(slice(ZERO_LAYERS, -ZERO_LAYERS),) * ndim], ZERO_LAYERS)
    places, flat = np.array(np.unravel_index(np.flatnonzero(near), shape)), moves.reshape(ndim, -1)
    total = sum(
        flat.take(np.ravel_multi_index(places + reach * (np.array(step)[:, None] - 1), shape, "clip"), axis=1)
        for step in np.ndindex((3,) * ndim)
    )
    moves[:, *places] += 0.3 * (total / 3**ndim - moves[:, *places])
    return near


def _widened(mask: np.ndarray, before: int, after: int) -> np.ndarray:
    """`mask`, spread so many places along each axis. SciPy's filters take many times as long."""
    for axis in range(mask.ndim):
        source, mask = np.moveaxis(mask, axis, 0), mask.copy()
        target = np.moveaxis(mask, axis, 0)
        for shift in range(1, before + 1):
            target[:-shift] |= source[shift:]
        for shift in range(1, after + 1):
            target[shift:] |= source[:-shift]
    return mask


def _doubtful_cells(moves: np.ndarray) -> np.ndarray:
    """Cells whose Jacobian, probed at corners and midpoints, could come near zero in between."""
    counts = moves.shape[1:]

    def doubtful(slab: slice) -> np.ndarray:
        part = moves[:, slab.start : slab.stop + 3]
        low = high = _jacobians(part, [np.arange(2, 2 * n - 3) / 2 for n in part.shape[1:]])
        for axis in range(len(counts)):
            thirds = [(slice(None),) * axis + (s,) for s in (np.s_[:-2:2], np.s_[1::2], np.s_[2::2])]
            low, high = (
                np.minimum.reduce([low[t] for t in thirds]),
                np.maximum.reduce([high[t] for t in thirds]),
            )
        return low - 0.4 * (high - low) < 3 * tuned().least_jacobian

    slabs = spans(counts[0] - 3, max(2, 12_000 * counts[0] // moves[0].size))
    return np.argwhere(np.concatenate(parallel_map(doubtful, slabs)))


def _least_jacobians(moves: np.ndarray, cells: np.ndarray) -> np.ndarray:
    ndim, axes = len(moves), tuple(range(len(moves)))
    windows = sliding_window_view(moves, (4,) * ndim, axis=tuple(range(1, ndim + 1)))

    def least(span: slice) -> np.ndarray:
        part = np.ascontiguousarray(np.moveaxis(windows[:, *cells[span].T], 1, -1))
        rough = _jacobians(part, [np.linspace(1, 2, 3)] * ndim)
        lowest = rough.min(axis=axes)
        dip = _DIP * sum(np.abs(np.diff(rough, 2, axis)).max(axis=axes) for axis in axes)
        unsure = (lowest >= tuned().least_jacobian) & (lowest - dip < tuned().least_jacobian)
        if unsure.any():
            fine = _jacobians(part[..., unsure], [np.linspace(1, 2, _FINE_PROBES)] * ndim)
            lowest[unsure] = fine.min(axis=axes)
        return lowest

    return np.concatenate(parallel_map(least, spans(len(cells), 1000))) if len(cells) else np.empty(0)


def _jacobians(moves: np.ndarray, lines: list[np.ndarray]) -> np.ndarray:
    """Jacobian determinants on a lattice, for displacements (ndim, *shape, ...) measured in cells."""
    values = moves
    slopes: list[np.ndarray] = []
    for axis, line in enumerate(lines, 1):
        plain, derivative = (basis_matrix(line, moves.shape[axis], d).astype(np.float32) for d in (0, 1))
        slopes = [*(apply_along(s, plain, axis) for s in slopes), apply_along(values, derivative, axis)]
        if axis < len(lines):
            values = apply_along(values, plain, axis)
    for k, slope in enumerate(slopes):
        slope[k] += 1
    return determinants(slopes)
