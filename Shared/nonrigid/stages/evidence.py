"""Figures on which recipes choose between estimates."""

import numpy as np

from ..images.interpolation import Interpolator
from ..measures.measure import Measure
from ..optimise.block import Block
from ..optimise.sampling import Sampling
from ..pairs.edge_match import Probes, match_sigma
from ..pairs.pair import Pair
from ..parallel import parallel_map
from ..tuning import tuned
from .combinators import Findings, exceeds
from .stage import Estimate

_SAMPLES = 40_000


def edge_match(pair: Pair, estimate: Estimate) -> float:
    return float(np.mean([Probes.of(channel, estimate.transform).match for channel in pair.channels]))


def matches_better(pair: Pair, before: Estimate, after: Estimate) -> Findings:
    return exceeds("edge match", edge_match(pair, after), edge_match(pair, before) + tuned().match_noise)


def sparseness(pair: Pair) -> float:
    """How much more a stage gains by chance than is usual, because the images hold few values."""
    ndim = pair.problem.ndim
    return float(match_sigma(pair.problem) / (tuned().match_sigma[ndim] * pair.scale)) ** (ndim / 2)


def worth(pair: Pair, estimate: Estimate) -> float:
    """The edge match, less what so much freedom could have gained by chance."""
    linear, spline, bending = tuned().prices[pair.problem.ndim]
    match, sparse = edge_match(pair, estimate), sparseness(pair)
    overlap = max(Probes.of(channel, estimate.transform).overlap for channel in pair.channels)
    if overlap < tuned().least_overlap / 2:
        return match - 1
    bent = bending * max(0, deformation(pair, estimate) - tuned().free_deformation) if estimate.spline else 0
    fee = (linear * bool(estimate.history) + spline * bool(estimate.spline)) * (1 - match) ** 4
    price = max(bent, float(np.interp(match, *tuned().price_doubt)) * (fee + bent) * sparse**2)
    problem = pair.problem
    if estimate.history:
        price += restart_price(pair, match)
    # Small misses are left to the correction, which would bend a wrong pose to meet large ones.
    if problem.anchors:
        price += 4 * max(0, problem.anchors.mean_miss(estimate.transform) - problem.allowed_miss) / pair.scale
    return match - price


def restart_price(pair: Pair, match: float) -> float:
    """What changing a deformable start must add to the edge match."""
    return tuned().restart_price * (1 - match) * pair.problem.starts_deformed


def gain(measure: Measure, sigma: float, pair: Pair, before: Estimate, after: Estimate) -> float:
    """By how many nats for each sample `after` matches better than `before`."""
    fixed, moving = pair.matched(before.affine, sigma)
    interpolator, transforms = Interpolator(moving.array[None]), [before.transform, after.transform]

    def within(block: Block) -> float:
        compare = measure.compare(block.values, block.regions)
        places = (transform.then_index_of(moving.grid).map_points(block.points) for transform in transforms)
        first, second = (compare(interpolator.values(indices.T.astype(np.float32)))[0] for indices in places)
        return first - second

    def accept(block: Block) -> Block:
        return block.subset(pair.shares(block.points, transforms[0].map_points(block.points)))

    blocks = Sampling(_SAMPLES).draw(fixed.array[None], fixed, pair.domain, measure, accept, before.rng())
    return sum(parallel_map(within, blocks)) / max(1, sum(len(block.points) for block in blocks))


def deformation(pair: Pair, estimate: Estimate) -> float:
    return Probes.of(pair, estimate.transform).deformation
