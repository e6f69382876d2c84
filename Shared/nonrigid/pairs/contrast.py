"""What two overlaid images say about whether their intensities can be compared point by point."""

import numpy as np

from ..images.filtering import pooled, spread, thinned, transfer
from ..parallel import parallel_map
from ..separable import apply_separable, inner
from ..transforms.shifts import Shifts
from ..tuning import tuned
from .overlay import Overlay


def local_correlation(overlay: Overlay) -> float:
    """The mean correlation in small windows that show any structure."""
    fixed, moving, shared, grid = overlay.fixed, overlay.moving, overlay.shared, overlay.grid
    windows = transfer(grid, grid.coarsened(2 * overlay.voxel), tuned().contrast_window * overlay.voxel)

    def moments(s: slice) -> np.ndarray:
        return np.stack([fixed[s], moving[s], fixed[s] ** 2, moving[s] ** 2, fixed[s] * moving[s], shared[s]])

    f, m, ff, mm, fm, weights = pooled(moments, grid, windows)
    first, second = window_variance(f, ff), window_variance(m, mm)
    weights = weights * np.minimum(first / first.mean(), 1) + 1e-12
    return float(np.average((fm - f * m) / np.sqrt(first * second), weights=weights))


def window_variance(mean: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """With a floor, so that windows of plain noise have no say."""
    return np.maximum(squares - mean**2, 0) + tuned().flow_floor


def histogram_distance(overlay: Overlay) -> float:
    """How far apart equal quantiles of the two foregrounds are, as a share of their means."""
    fixed, moving, shared = map(thinned, (overlay.fixed, overlay.moving, overlay.shared))
    both = (shared > 0.5) & (fixed > 0.1 * fixed.mean()) & (moving > 0.1 * moving.mean())
    if not both.any():
        return 1.0
    first, second = (np.sort(values[both]) / values[both].mean() for values in (fixed, moving))
    return float(np.abs(first - second).mean())


def unmatched(overlay: Overlay) -> Shifts:
    """One channel: 0 where the finest detail of the images already correlates, and 1 where it does not."""
    grid, tuning = overlay.grid, tuned()
    nodes, (fixed, moving) = grid.coarsened(4 * overlay.voxel), overlay.details
    sigma = tuning.matched_window * overlay.voxel
    ff, mm, fm = pooled(
        lambda s: np.stack([fixed[s] ** 2, moving[s] ** 2, fixed[s] * moving[s]]),
        grid,
        transfer(grid, nodes, sigma),
    )
    quiet = tuning.detail_quiet * ff.mean() + 1e-12
    share = np.interp(
        (fm + quiet / 2) / np.sqrt((ff + quiet) * (mm + quiet)), tuning.matched_correlation, [1, 0]
    )
    return Shifts(apply_separable(share[None].astype(np.float32), transfer(nodes, nodes, sigma)), nodes)


def detail_correlations(overlay: Overlay, weights: Shifts, details: list[np.ndarray]) -> list[float]:
    """Of the fixed image's detail with each of these, where the one channel of `weights` says."""
    up = transfer(weights.grid, overlay.grid)

    def sums(slab: slice) -> list[tuple[float, float, float]]:
        where = overlay.shared[slab] * spread(weights.values, up, slab)[0]
        fixed, *others = (detail[slab] * where for detail in (overlay.details[0], *details))
        return [(inner(fixed, moving), inner(fixed, fixed), inner(moving, moving)) for moving in others]

    cross, first, second = np.sum(parallel_map(sums, overlay.grid.slabs()), axis=0).T
    return (cross / np.sqrt(first * second + 1e-30)).tolist()
