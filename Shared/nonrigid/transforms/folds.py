"""Find where a spline folds, and smooth it there until it does not."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..matrices import determinants
from ..parallel import parallel_map, spans
from ..separable import apply_along
from ..tuning import tuned
from .cubic import basis_matrix
from .spline import ZERO_LAYERS, Spline

_FINE_PROBES = 7


def unfolded(spline: Spline) -> Spline:
    """A tapered `spline`, changed as locally as possible so that its Jacobian is positive everywhere."""
    to_cells = np.linalg.inv(spline.grid.axes)
    moves = apply_along(spline.coefficients, to_cells, 0).astype(np.float32)
    free = np.zeros(spline.grid.shape, bool)
    free[(slice(ZERO_LAYERS, -ZERO_LAYERS),) * spline.ndim] = True
    cells, attempt = _doubtful_cells(moves), 0
    while len(cells := cells[_least_jacobians(moves, cells) < tuned().least_jacobian]):
        # A fold that outlasts gentle smoothing is smoothed more widely, and at last shrunk away.
        reach = 1 + attempt // 4
        seeds = np.zeros(spline.grid.shape, bool)
        for corner in np.ndindex((2,) * spline.ndim):
            seeds[tuple((cells + 1 + corner).T)] = True
        changed = ndimage.maximum_filter(seeds, 2 * reach - 1) & free
        smooth = ndimage.uniform_filter(moves, (1, *[2 * reach + 1] * spline.ndim))
        moves += 0.3 * changed * (smooth - moves)
        if attempt >= 30:
            moves *= 0.9
            changed = free
        touched = ndimage.maximum_filter(changed | seeds, 4)[(slice(2, -1),) * spline.ndim]
        cells, attempt = np.argwhere(touched), attempt + 1
    return Spline(apply_along(moves.astype(float), spline.grid.axes, 0), spline.grid) if attempt else spline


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
        return _could_dip(low, high)

    slabs = spans(counts[0] - 3, max(2, 12_000 * counts[0] // moves[0].size))
    return np.argwhere(np.concatenate(parallel_map(doubtful, slabs)))


def _could_dip(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    return lowest - 0.4 * (highest - lowest) < 3 * tuned().least_jacobian


def _least_jacobians(moves: np.ndarray, cells: np.ndarray) -> np.ndarray:
    ndim = len(moves)
    windows = sliding_window_view(moves, (4,) * ndim, axis=tuple(range(1, ndim + 1)))

    def least(span: slice) -> np.ndarray:
        part = np.ascontiguousarray(np.moveaxis(windows[:, *cells[span].T], 1, -1))
        rough = _jacobians(part, [np.linspace(1, 2, 3)] * ndim).reshape(3**ndim, -1)
        lowest = rough.min(axis=0)
        unsure = _could_dip(lowest, rough.max(axis=0)) & (lowest >= tuned().least_jacobian)
        if unsure.any():
            fine = _jacobians(part[..., unsure], [np.linspace(1, 2, _FINE_PROBES)] * ndim)
            lowest[unsure] = fine.min(axis=tuple(range(ndim)))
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
