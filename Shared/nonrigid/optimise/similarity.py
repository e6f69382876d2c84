"""The term of the objective that compares the images."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..images.grid import Grid
from ..images.interpolation import Interpolator
from ..measures.measure import LearnedMeasure, Measure
from ..pairs.pair import Pair
from ..parallel import parallel_map
from ..separable import apply_along, inner
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..transforms.resampling import resample
from ..tuning import tuned
from .block import Block
from .model import Model
from .sampling import LEAST_SAMPLES, Sampling
from .warped_patches import WarpedPatches

Part = tuple[float, np.ndarray, np.ndarray]  # a block's cost, its gradient, and each sample's force


class Similarity:
    """The measure's mean over the samples that `draw` gives."""

    def __init__(
        self,
        model: Model,
        measure: Measure,
        moving: Interpolator,
        grid: Grid,
        draw: Callable[[], list[Block]],
    ) -> None:
        self._model, self._measure, self._moving, self._draw = model, measure, moving, draw
        self._to_index = model.outer.then(Affine(grid.axes, grid.origin).inverse())
        self._origin = self._drift = self._in_moving(model.coefficients(model.start))
        # The fewer voxels the moving image spans, the more tightly a level is tethered to its start.
        tether = tuned().tether / (np.array(grid.shape, float) ** 4 * self._origin[0].size)
        self._tether = tether.reshape(-1, *[1] * (self._origin.ndim - 1))
        self._forces: Sequence[np.ndarray] = ()
        self.redraw()

    @classmethod
    def of(
        cls,
        pair: Pair,
        model: Model,
        measure: Measure,
        sigma: float,
        sampling: Sampling,
        rng: np.random.Generator,
    ) -> Similarity:
        """Samples are those that overlap at the model's start. None comes or goes as the transform changes,
        so the cost stays continuous and cannot gain by shrinking the overlap."""
        fixed, moving = pair.matched(model.outer, sigma)
        start, domain = model.coefficients(model.start), pair.domain
        patches, channels = None, np.empty((0, *fixed.grid.shape), np.float32)
        if isinstance(measure, LearnedMeasure):
            patches = WarpedPatches(fixed, moving.grid, model, measure.patch_size)
            examples = patches.at(Block.at(domain.random_points(tuned().psr_patches, rng)))
            filters, moving_channels = measure.learn(examples, moving)
        else:
            if measure.patch_based:
                moving = resample(
                    moving, Transform.identity(domain.ndim), model.outer.moved(fixed.grid), "linear"
                )
            channels, moving_channels = measure.represent(fixed, moving)

        def accept(block: Block) -> Block:
            mapped = model.outer.map_points(model.basis(block).evaluate(start).T)
            block = block.subset(pair.shares(block.points, mapped))
            return patches.filtered(block, filters) if patches else block

        def draw() -> list[Block]:
            blocks = sampling.draw(channels, fixed, domain, measure, accept, rng)
            if sum(len(block.points) for block in blocks) < LEAST_SAMPLES:
                raise pair.no_overlap()
            return blocks

        return cls(model, measure, Interpolator(moving_channels), moving.grid, draw)

    def redraw(self) -> None:
        self._blocks = self._draw()
        self._count = sum(len(block.points) for block in self._blocks)
        self._parts = [
            (self._model.basis(b), self._measure.compare(b.values, b.regions)) for b in self._blocks
        ]

    def jobs(self, coefficients: np.ndarray) -> list[Callable[[], Part]]:
        exact = self._in_moving(coefficients)
        single, self._drift = exact.astype(np.float32), exact - self._origin

        def evaluate(part: int) -> Part:
            basis, comparison = self._parts[part]
            values, slopes = self._moving(basis.evaluate(single))
            cost, derivative = comparison(values)
            forces = np.einsum("kcn,cn->kn", slopes, derivative.astype(np.float32, copy=False))
            return cost, basis.adjoint(forces), forces

        return [partial(evaluate, part) for part in range(len(self._parts))]

    def total(self, results: list[Part]) -> tuple[float, np.ndarray]:
        costs, gradients, self._forces = zip(*results)
        pull = self._tether * self._drift
        cost = sum(costs) / self._count + inner(pull, self._drift) / 2
        return cost, apply_along(sum(gradients) / self._count + pull, self._to_index.matrix.T, 0)

    def curvature(self) -> np.ndarray:
        def share(part: int) -> np.ndarray:
            forces = apply_along(self._forces[part], self._to_index.matrix.T.astype(np.float32), 0)
            return self._model.curvature(self._blocks[part], self._parts[part][0], forces)

        return np.sum(parallel_map(share, range(len(self._parts))), axis=0, dtype=float) / self._count

    def _in_moving(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients that give indices of the moving image."""
        return self._model.shifted(apply_along(coefficients, self._to_index.matrix, 0), self._to_index.offset)
