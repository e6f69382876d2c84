"""Dense flow: small, smooth steps up the local correlation, composed one after another.

It is the greedy scheme of Yushkevich et al. 2016, with Gauss-Newton step sizes and momentum.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..images.filtering import pooled, slab_gradient, spread, transfer
from ..images.grid import Grid
from ..images.interpolation import Interpolator
from ..pairs.contrast import window_variance
from ..pairs.overlay import Overlay
from ..pairs.pair import Pair
from ..separable import apply_separable
from ..transforms.shifts import Shifts, displaced, in_voxels
from ..tuning import FlowSchedule, tuned
from .stage import Estimate, Monitor, Stage


@dataclass(frozen=True)
class Flow:
    """What the levels of one flow share."""

    overlay: Overlay
    freedom: Shifts  # one channel: the share of a short shift that is kept at each place
    strength: float  # the share of the whole field that is kept
    same: float  # from 0 to 1: how far the contrasts are the same
    schedule: FlowSchedule


@dataclass(frozen=True)
class FlowLevel(Stage):
    """Works on the flow's images, coarser by `factor`."""

    flow: Flow
    factor: int
    iterations: int

    @property
    def work(self) -> float:
        grid = self.flow.overlay.grid
        return grid.size * self.iterations / self.factor**grid.ndim / 2

    def __call__(self, pair: Pair, estimate: Estimate, monitor: Monitor) -> Estimate:
        flow, overlay, tuning = self.flow, self.flow.overlay.coarser(self.factor), tuned()
        nodes = overlay.grid.coarsened(2 * overlay.voxel)
        correlation = _Correlation(overlay, nodes, flow)
        diffusion = list(map(_diffusion, nodes.shape, flow.schedule.elastic * overlay.voxel / nodes.spacing))
        field = estimate.flow.on(nodes) if estimate.flow else Shifts.zero(nodes)
        velocity, rate = np.zeros_like(field.values), np.full(nodes.shape, tuning.flow_step, np.float32)
        neighbourhood, (shrink, growth) = transfer(nodes, nodes, 2 * overlay.voxel), tuning.flow_adaptation
        for left in range(self.iterations, 0, -1):
            monitor.report("Dense flow", estimate, 1 - left / self.iterations)
            step = correlation.step(field)
            # Sharp edges are steeper than their curvature says. Where the field swings, steps shorten.
            swings = apply_separable(np.einsum("c...,c...->...", step, velocity), neighbourhood) < 0
            rate = np.minimum(np.where(swings, shrink * rate, growth * rate), tuning.flow_step)
            step *= apply_separable(rate, neighbourhood)
            step /= np.maximum(1, Shifts(step, nodes).lengths / (tuning.flow_longest * overlay.voxel))
            velocity = step + tuning.flow_momentum * velocity
            if left <= tuning.settling_steps:
                velocity /= 2
            field = Shifts(apply_separable(field.after(velocity).values, diffusion), nodes)
            if monitor.stopped():
                break
        voxel = flow.overlay.voxel
        long = np.interp(field.lengths / voxel, tuning.long_flow, [0, 1]).astype(np.float32)
        kept = np.maximum(
            flow.freedom.on(nodes).values, apply_separable(long, transfer(nodes, nodes, 2 * voxel))
        )
        return replace(estimate, flow=Shifts(field.values * (kept * float(flow.strength)), nodes))


class _Correlation:
    """The correlation of the images in a Gaussian window round each of the `nodes`."""

    def __init__(self, overlay: Overlay, nodes: Grid, flow: Flow) -> None:
        grid, fixed = overlay.grid, overlay.fixed
        self._grid, self._fixed, self._moving = grid, fixed, Interpolator(overlay.moving[None])
        self._window, self._fluid = (
            transfer(grid, nodes, s * overlay.voxel) for s in (flow.schedule.window, flow.schedule.fluid)
        )
        self._up, self._least_rho, self._warped = transfer(nodes, grid), flow.same, np.empty_like(fixed)
        self._mean, squares, self._shared = pooled(
            lambda s: np.stack([fixed[s], fixed[s] ** 2, overlay.shared[s]]), grid, self._window
        )
        self._shared **= tuned().flow_purity
        self._variance = window_variance(self._mean, squares)
        self._direct = np.float32(flow.same * flow.schedule.direct / self._variance.mean()) * self._shared
        weights = (self._shared / self._variance + self._direct)[None]
        self._curvature = pooled(
            lambda s: np.square(slab_gradient(fixed, grid, s)).sum(axis=0) * spread(weights, self._up, s),
            grid,
            self._fluid,
        )
        self._curvature += tuned().flow_damping * self._curvature.mean() + 1e-20

    def step(self, field: Shifts) -> np.ndarray:
        fixed, warped, voxels = self._fixed, self._warped, in_voxels(field.values, self._grid)

        def products(slab: slice) -> np.ndarray:
            values = warped[slab] = self._moving.values(displaced(spread(voxels, self._up, slab), slab))[0]
            return np.stack([values, values**2, values * fixed[slab]])

        mean, squares, product = pooled(products, self._grid, self._window)
        variance, covariance = (
            window_variance(mean, squares),
            product - mean * self._mean,
        )
        norm = 1 / np.sqrt(variance * self._variance)
        # Where the motion is largest nothing correlates yet, so images of one contrast pull regardless.
        # The slope of each window's ρ by a warped value is a f - b m - c, in the fixed and warped values.
        a = np.maximum(covariance * norm, self._least_rho) * norm * self._shared
        b = a * covariance / variance
        factors = np.stack([a + self._direct, b + self._direct, a * self._mean - b * mean])

        def forces(slab: slice) -> np.ndarray:
            a, b, c = spread(factors, self._up, slab)
            return slab_gradient(warped, self._grid, slab) * (a * fixed[slab] - b * warped[slab] - c)

        return pooled(forces, self._grid, self._fluid) / self._curvature


def _diffusion(count: int, sigma: float) -> np.ndarray:
    """Smooths a line by `sigma` nodes. A sampled Gaussian this narrow would do next to nothing."""
    neighbours = np.eye(count, k=1) + np.eye(count, k=-1)
    rate = min(sigma**2 / 2, 1 / 3)
    return (np.eye(count) + rate * (neighbours - np.diag(neighbours.sum(axis=1)))).astype(np.float32)
