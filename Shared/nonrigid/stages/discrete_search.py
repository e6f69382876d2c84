"""Large displacements: every shift of every cell is tried, and the winners are drawn together.

The coupled minimisation follows Heinrich et al. 2014 and Siebert et al. 2021.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from ..images.filtering import transfer
from ..images.grid import Grid
from ..measures.orientation import orientations
from ..measures.patches import random_patches
from ..measures.pcanet import FilterBank, principal_filters
from ..pairs.overlay import Overlay
from ..pairs.pair import Pair
from ..parallel import parallel_map, spans
from ..separable import apply_along, apply_separable, inner
from ..transforms.shifts import Shifts
from ..tuning import Round, tuned
from .stage import Estimate, Monitor, Stage

_SYMMETRISING_STEPS = 10


@dataclass(frozen=True)
class DiscreteSearch(Stage):
    """Without a `bank`, the descriptor's filters are learned from the pair."""

    bank: FilterBank | None
    round: Round

    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate:
        monitor.report("Searching for large motion", estimate)
        cells, (fixed, moving, shared) = self._described(pair, estimate)
        there, back = parallel_map(
            lambda ends: self._matches(*ends, shared, cells), [(fixed, moving), (moving, fixed)]
        )
        nodes = there.grid
        for _ in range(_SYMMETRISING_STEPS):  # each gives up half of what the round trip misses by
            there, back = (
                Shifts(first.values - second.after(first.values).values / 2, nodes)
                for first, second in ((there, back), (back, there))
            )
        so_far = Shifts.of(estimate.spline, nodes) if estimate.spline else Shifts.zero(nodes)
        return replace(estimate, spline=so_far.after(there.values).spline)

    def agreement(self, pair: Pair, estimate: Estimate) -> float:
        """The correlation of the two images' descriptors under this estimate."""
        _, (fixed, moving, shared) = self._described(pair, estimate)
        cross, first, second = (
            inner(a * shared, b) for a, b in ((fixed, moving), (fixed, fixed), (moving, moving))
        )
        return cross / (first * second + 1e-30) ** 0.5

    def _described(self, pair: Pair, estimate: Estimate) -> tuple[Grid, list[np.ndarray]]:
        """The cells; and each one's mean descriptor in both images, of unit variance, and its weight."""
        voxel = max(pair.scale / self.round.resolution, pair.problem.voxel)
        cells = pair.domain.respaced(self.round.cell * voxel)
        key = self.round, *estimate.transform.steps
        fixed, moving, shared = zip(
            *(
                each.remembered(key, partial(self._channel, each, estimate, voxel, cells))
                for each in pair.channels
            )
        )
        return cells, [
            *(np.concatenate(side) / len(side) ** 0.5 for side in (fixed, moving)),
            np.mean(shared, axis=0),
        ]

    def _channel(self, pair: Pair, estimate: Estimate, voxel: float, cells: Grid) -> list[np.ndarray]:
        grid, rng = pair.domain.respaced(voxel), estimate.rng()
        overlay = Overlay.of(
            pair, estimate.transform, estimate.affine, grid, tuned().search_blur * voxel, equalised=True
        )
        arrays, ndim, tuning = (overlay.fixed, overlay.moving), cells.ndim, tuned()

        def learned() -> np.ndarray:
            return principal_filters(
                np.concatenate([random_patches(a, 3, tuning.psr_patches, rng) for a in arrays]), ndim
            )

        def pooled(array: np.ndarray) -> np.ndarray:
            return apply_separable(orientations(array, filters), pooling)

        filters = self.bank.first[:ndim] if self.bank else pair.remembered("search filters", learned)
        pooling = transfer(overlay.grid, cells, tuning.cell_sigma * cells.spacing)
        shared = apply_separable(overlay.shared, pooling)

        def standardised(channels: np.ndarray) -> np.ndarray:
            rows, weights = channels.reshape(len(channels), -1), shared.ravel() + 1e-6
            rows = rows - np.average(rows, axis=1, weights=weights)[:, None]
            rows /= np.sqrt(np.average(rows**2, axis=1, weights=weights).sum()) + 1e-6
            return rows.reshape(-1, *cells.shape)

        def describe(side: int) -> np.ndarray:
            measure = partial(pooled, arrays[side])
            descriptor = measure() if side else pair.remembered(self.round, measure)  # the fixed one stays
            brightness = self.round.brightness * standardised(apply_separable(arrays[side][None], pooling))
            return np.concatenate([standardised(descriptor), brightness])

        return [*parallel_map(describe, (0, 1)), shared]

    def _matches(self, source: np.ndarray, target: np.ndarray, weights: np.ndarray, cells: Grid) -> Shifts:
        # Costs that are pooled over wide windows change slowly, so fewer nodes than cells will hold them.
        nodes = cells.coarsened(self.round.smoothing * cells.spacing.min() / 2)
        pooling = transfer(cells, nodes, self.round.window * cells.spacing)
        shifts, costs = _costs(source, target, weights, self.round.radius, pooling)
        ndim, field = cells.ndim, np.zeros((cells.ndim, nodes.size), np.float32)
        smoothing = transfer(nodes, nodes, self.round.smoothing * cells.spacing)
        terms = np.vstack([-2 * shifts.T, (shifts**2).sum(axis=1)]) / np.float32(self.round.smoothing**2)
        winners = np.empty(nodes.size, np.intp)
        for coupling in tuned().couplings:
            places = np.column_stack([*field, np.ones(nodes.size, np.float32)])
            for span in spans(nodes.size, 200_000 // len(shifts)):
                totals = apply_along(coupling * terms, places[span], 0)
                totals += costs[span]
                winners[span] = totals.argmin(axis=1)
            field = apply_separable(shifts[winners].T.reshape(ndim, *nodes.shape), smoothing).reshape(
                ndim, -1
            )
        return Shifts((field * cells.spacing[:, None]).astype(np.float32).reshape(ndim, *nodes.shape), nodes)


def _costs(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, radius: int, pooling: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The shifts in cells; and for each node and shift, the pooled squared difference of the descriptors,
    less the source's own square, which no shift changes."""
    shape, radii = weights.shape, np.minimum(radius, np.array(weights.shape) // 2)
    offsets = np.indices(2 * radii + 1).reshape(len(shape), -1).T
    source = np.concatenate([-2 * source * weights, weights[None]], dtype=np.float32)
    target = np.concatenate([target, np.square(target).sum(axis=0)[None]], dtype=np.float32)
    # Flattened with their margins, the images are shifted by one index, and NumPy's loops are long.
    target = np.pad(target, [(0, 0), *zip(radii, radii)], "edge")
    padded = shape[0], *target.shape[2:]
    source = np.pad(source, [(0, 0), (0, 0), *((0, 2 * r) for r in radii[1:])]).reshape(len(source), -1)
    starts = np.ravel(np.ravel_multi_index(offsets.T, target.shape[1:]))
    target = np.pad(target.reshape(len(target), -1), [(0, 0), (0, int(starts[-1]))])
    pooling = [np.pad(matrix, [(0, 0), (0, n - matrix.shape[1])]) for matrix, n in zip(pooling, padded)]
    costs = np.empty((prod(map(len, pooling)), len(starts)), np.float32)
    for span in spans(len(starts), max(16, 300_000 // source.shape[1])):
        rows = np.empty((span.stop - span.start, source.shape[1]), np.float32)
        for row, start in zip(rows, starts[span]):
            np.einsum("cn,cn->n", source, target[:, start : start + len(row)], out=row)
        costs[:, span] = apply_separable(rows.reshape(-1, *padded), pooling).reshape(len(rows), -1).T
    return (offsets - radii).astype(np.float32), costs
