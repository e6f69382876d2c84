"""The cost of a model's parameters on one level, with its gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from ..images.grid import Grid
from ..images.interpolation import Interpolator
from ..measures.measure import Measure
from ..parallel import parallel_map
from ..separable import apply_along, inner
from ..transforms.affine import Affine
from ..transforms.spline import Spline
from .bases import Basis
from .block import Block
from .guides import Guides

# Samples that leave the moving image feel nothing more, so a level is tethered to its start more tightly
# the fewer voxels that image spans. The pull is negligible except across a slab a few slices thick.
_TETHER = 10.0


class Model(Protocol):
    """A family of transforms x -> outer(sum of coefficients times basis functions of x)."""

    start: np.ndarray
    outer: Affine
    trust: float  # the share of the images' Fisher curvature that the preconditioner believes

    def coefficients(self, x: np.ndarray) -> np.ndarray: ...

    def shifted(self, coefficients: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """Coefficients whose values are `offset` greater everywhere."""

    def start_slopes(self) -> np.ndarray:
        """Coefficients (component, direction, ...) of about the Jacobian at the start, before `outer`."""

    def basis(self, block: Block) -> Basis: ...

    def parts(self, x: np.ndarray) -> tuple[Affine, Spline | None]: ...

    def penalty(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The model's own cost, and its gradient."""

    def by_parameters(self, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """A gradient by the coefficients as one by the parameters."""

    def curvature(self, block: Block, basis: Basis, forces: np.ndarray) -> np.ndarray:
        """A block's share of the Fisher estimate of the Hessian, from its samples' gradients (ndim, n)."""

    def preconditioner(self, curvature: np.ndarray) -> Callable[[np.ndarray], np.ndarray]: ...

    def length(self, step: np.ndarray) -> float:
        """About how far a step moves points, in millimetres."""


class Objective:
    """The measure's mean over the samples, plus the model's penalty."""

    def __init__(
        self,
        model: Model,
        measure: Measure,
        moving: Interpolator,
        moving_grid: Grid,
        blocks: Sequence[Block],
        guides: Guides | None = None,
    ) -> None:
        self._model, self._measure, self._moving = model, measure, moving
        self._to_index = model.outer.then(Affine(moving_grid.axes, moving_grid.origin).inverse())
        self._forces: list[np.ndarray] = []
        self._origin = self._in_moving(model.coefficients(model.start))
        tether = _TETHER / (np.array(moving_grid.shape, float) ** 4 * self._origin[0].size)
        self._tether = tether.reshape(-1, *[1] * (self._origin.ndim - 1))
        self._guides = guides
        if guides:
            self._guide_basis = model.basis(Block.at(guides.fixed))
            self._targets = model.outer.inverse().map_points(guides.moving).T
        self.use(blocks)

    def use(self, blocks: Sequence[Block]) -> None:
        self._blocks, self._count = blocks, sum(len(block.points) for block in blocks)
        self._parts = [(self._model.basis(b), self._measure.compare(b.values, b.regions)) for b in blocks]

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = self._to_index.matrix
        own = self._model.coefficients(x)
        exact = self._in_moving(own)
        coefficients, drift = exact.astype(np.float32), exact - self._origin

        def evaluate(part: int) -> tuple[float, np.ndarray, np.ndarray]:
            basis, comparison = self._parts[part]
            values, slopes = self._moving(basis.evaluate(coefficients))
            cost, derivative = comparison(values)
            forces = np.einsum("kcn,cn->kn", slopes, derivative.astype(np.float32, copy=False))
            return cost, basis.adjoint(forces), forces

        jobs: list[Callable[[], Any]] = [partial(self._model.penalty, x)]
        jobs += [partial(evaluate, part) for part in range(len(self._parts))]
        # A lone block is too small to be worth waking a thread for the penalty.
        (penalty, penalty_gradient), *results = parallel_map(lambda job: job(), jobs, alone=len(jobs) == 2)
        costs, gradients, forces = zip(*results)
        self._forces = list(forces)
        pull = self._tether * drift
        cost = sum(costs) / self._count + inner(pull, drift) / 2
        gradient = apply_along(sum(gradients) / self._count + pull, matrix.T, 0)
        if self._guides:
            misses = self._guide_basis.evaluate(own) - self._targets
            price, pulls = self._guides.cost(misses)
            cost, gradient = cost + price, gradient + self._guide_basis.adjoint(pulls)
        return cost + penalty, self._model.by_parameters(x, gradient) + penalty_gradient

    def _in_moving(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients that give indices of the moving image."""
        return self._model.shifted(apply_along(coefficients, self._to_index.matrix, 0), self._to_index.offset)

    def preconditioner(self) -> Callable[[np.ndarray], np.ndarray]:
        """An estimate of the inverse Hessian at the point last evaluated."""

        def curvature(part: int) -> np.ndarray:
            forces = apply_along(self._forces[part], self._to_index.matrix.T.astype(np.float32), 0)
            return self._model.curvature(self._blocks[part], self._parts[part][0], forces)

        parts = parallel_map(curvature, range(len(self._parts)))
        total = np.sum(parts, axis=0, dtype=float) / self._count
        if self._guides:
            block = Block.at(self._guides.fixed)
            for axis in np.eye(len(self._targets)) * self._guides.weight**0.5:
                total += self._model.curvature(
                    block, self._guide_basis, np.outer(axis, np.ones(len(block.points)))
                )
        return self._model.preconditioner(self._model.trust * total)
