"""Where the images are compared."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.random import Generator

from ..images.filtering import filtered, sampling_matrix
from ..images.grid import Grid
from ..images.image import Image
from ..images.interpolation import Interpolator
from ..measures.measure import Measure
from ..parallel import parallel_map, spans
from ..separable import apply_along
from ..tuning import tuned
from .block import Block, Lattice

LEAST_SAMPLES = 16
_WORTH_SHARING = 0.5  # of a block; two threads take longer than one over fewer samples
Accept = Callable[[Block], Block]


@dataclass(frozen=True)
class Sampling:
    """About `count` points. They lie on a lattice, on which splines are cheap to evaluate, unless they are
    `redrawn` at random for each iteration."""

    count: int
    favour_edges: bool = True
    redrawn: bool = False

    def times(self, share: float) -> "Sampling":
        return replace(self, count=round(self.count * share))

    def draw(
        self,
        channels: np.ndarray,
        image: Image,
        domain: Grid,
        measure: Measure,
        accept: Accept,
        rng: Generator,
    ) -> list[Block]:
        """`channels` lie on the grid of `image`, whose axes are parallel to those of `domain`."""
        if self.redrawn:
            return [_random(self.count, Interpolator(channels), image.grid, domain, accept, rng)]
        usable = max(len(accept(Block.at(domain.random_points(500, rng))).points) / 500, 0.1)
        count, density = self.count, measure.lines_per_voxel
        finest = np.ceil(density * domain.extent / image.grid.spacing - 1e-6).astype(int)
        shape = np.minimum(_divisions(domain.extent, tuned().lattice_points * count / usable), finest)
        lines = [
            np.clip((np.arange(n) + rng.uniform(0.1, 0.9, n)) * size / n - 0.5, 0, size - 1)
            for n, size in zip(shape, domain.shape)
        ]
        matrices = [
            sampling_matrix(*axis) for axis in zip(image.grid.lines_of(domain, lines), image.grid.shape)
        ]
        values = np.reshape(
            [filtered(channel, matrices) for channel in channels], (len(channels), prod(shape))
        )
        merit = np.ones(shape, np.float32)
        if self.favour_edges:
            merit = _edges(
                values.reshape(shape)
                if np.may_share_memory(channels, image.array)
                else filtered(image.array, matrices)
            )
        drawn = rng.random(merit.shape, np.float32) < merit * _gain(merit, count / usable / merit.size)
        expected = min(count, usable * drawn.sum())
        tiles = np.minimum(
            _divisions(domain.extent, expected / usable / (measure.region_samples or np.inf)), shape
        )
        # Each line joins one tile, after a jitter, so that the borders between regions are soft.
        owners = [
            np.clip((np.arange(n) + 0.5) * t / n + rng.uniform(-0.25, 0.25, n), 0, t - 1).astype(np.intp)
            for n, t in zip(shape, tiles)
        ]

        def block(picks: list[np.ndarray]) -> Block:
            chosen = np.flatnonzero(_part(drawn, picks))
            places = [pick[i] for pick, i in zip(picks, np.unravel_index(chosen, [len(p) for p in picks]))]
            points = apply_along(np.stack([line[i] for line, i in zip(lines, places)]), domain.axes, 0)
            points += domain.origin[:, None]
            regions = np.ravel_multi_index([owner[i] for owner, i in zip(owners, places)], tiles)
            lattice = Lattice(domain, [line[pick] for line, pick in zip(lines, picks)], chosen)
            return accept(
                Block(points.T, values.take(np.ravel_multi_index(places, shape), axis=1), regions, lattice)
            )

        blocks = parallel_map(block, _block_lines(owners, drawn, expected / measure.block_samples))
        return sorted((b for b in blocks if len(b.points)), key=lambda b: -len(b.points))


def _random(
    count: int, channels: Interpolator, grid: Grid, domain: Grid, accept: Accept, rng: Generator
) -> Block:
    kept: list[np.ndarray] = []
    while sum(map(len, kept)) < count and len(kept) < 50:
        kept.append(accept(Block.at(domain.random_points(count + count // 4, rng))).points)
    block = Block.at(np.concatenate(kept)[:count])
    return replace(block, values=channels(grid.to_index(block.points).T.astype(np.float32))[0])


def _edges(array: np.ndarray) -> np.ndarray:
    """The gradient's size, plus a floor that leaves uniform areas some samples."""

    def sizes(slab: slice) -> np.ndarray:
        first = max(slab.start - 1, 0)
        part = array[first : slab.stop + 1]
        squares = np.zeros_like(part)
        for axis in range(part.ndim):
            steps = np.square(np.diff(part, axis=axis))
            for side in (slice(1, None), slice(None, -1)):
                squares[(slice(None),) * axis + (side,)] += steps
        return np.sqrt(squares[slab.start - first : slab.stop - first])

    edges = np.concatenate(parallel_map(sizes, spans(len(array), 200_000 * len(array) // array.size)))
    edges += tuned().edge_floor * float(edges.mean()) + 1e-12
    return edges


def _divisions(extent: np.ndarray, total: float) -> np.ndarray:
    """How often to cut each axis of a box to get about `total` near-cubic parts."""
    sides = np.sort(extent)
    size = max((prod(sides[k:]) / max(total, 1)) ** (1 / (len(sides) - k)) for k in range(len(sides)))
    return (
        np.maximum(1, np.round(extent / size + 1e-6)).astype(int) if total > 1 else np.ones(len(sides), int)
    )


def _gain(merit: np.ndarray, share: float) -> float:
    """The factor g for which min(1, g * merit) has the mean `share`."""
    if share >= 1:
        return 1 / float(merit.min())
    some, gain = merit.ravel()[:: max(1, merit.size // 20_000) | 1], share / float(merit.mean())
    for _ in range(6):
        gain *= share / float(np.minimum(1, gain * some).mean())
    return gain


def _block_lines(owners: list[np.ndarray], drawn: np.ndarray, blocks: float) -> list[list[np.ndarray]]:
    """Cut the lattice into about this many sub-lattices of equal load, each of whole regions."""
    whole = [np.arange(len(owner)) for owner in owners]
    if not any(owner.any() for owner in owners):  # each block is then a fair sample of the one region
        axis, count = int(np.argmax(drawn.shape)), 2 * (round(blocks) // 2) or 1
        return [[*whole[:axis], whole[axis][k::count], *whole[axis + 1 :]] for k in range(count)]
    parts = [whole]
    for _ in range(round(np.log2(max(blocks, 2))) if blocks > _WORTH_SHARING else 0):
        parts = [
            half for halves in parallel_map(lambda p: _halves(p, owners, drawn), parts) for half in halves
        ]
    return parts


def _halves(picks: list[np.ndarray], owners: list[np.ndarray], drawn: np.ndarray) -> list[list[np.ndarray]]:
    """Split at the border between regions that divides the samples most evenly."""
    part, options = _part(drawn, picks), []
    for axis, pick in enumerate(picks):
        load = part.sum(axis=tuple(k for k in range(part.ndim) if k != axis), dtype=np.int32)
        running = np.cumsum(np.bincount(owners[axis][pick], load))
        tile = int(np.abs(running - running[-1] / 2).argmin())
        options.append((abs(running[tile] - running[-1] / 2), axis, owners[axis][pick] <= tile))
    _, axis, first = min(options, key=lambda option: option[:2])
    return [[*picks[:axis], picks[axis][side], *picks[axis + 1 :]] for side in (first, ~first) if side.any()]


def _part(array: np.ndarray, picks: list[np.ndarray]) -> np.ndarray:
    for axis, pick in enumerate(picks):
        array = array.take(pick, axis) if len(pick) < array.shape[axis] else array
    return array
