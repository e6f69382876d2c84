"""Whether and how boldly to follow the spline with dense flow."""

from dataclasses import replace

import numpy as np

from ..images.grid import Grid
from ..measures.measure import Measure
from ..pairs.contrast import detail_correlations, histogram_distance, local_correlation, unmatched
from ..pairs.overlay import Overlay
from ..pairs.pair import Pair
from ..settings import Settings
from ..stages.combinators import NOTHING, Findings, InOrder, Kept, both, exceeds
from ..stages.evidence import deformation, edge_match, gain, restart_price
from ..stages.flow import Flow, FlowLevel
from ..stages.stage import Decision, Estimate, Stage
from ..transforms.shifts import Shifts
from ..tuning import FlowSchedule, tuned


def dense_flow(settings: Settings, judge: Measure, pair: Pair, estimate: Estimate) -> tuple[Decision, Stage]:
    """Flow takes every difference for motion, so it is as strong as the contrasts are the same, or as the
    motion found so far is large. Its coarse levels are judged on detail that they have not seen."""
    tuning, ndim = tuned(), pair.problem.ndim
    voxel = max(
        pair.problem.voxel,
        pair.domain.spacing_for(tuning.flow_voxels[settings.preset]),
        pair.scale / tuning.flow_resolution,
    )

    def overlay(box: Grid, size: float, equalised: bool) -> Overlay:
        return Overlay.of(pair, estimate.transform, estimate.affine, box.coarsened(size), size, equalised)

    rough = overlay(
        pair.domain,
        max(voxel, min(voxel * tuning.contrast_voxels[ndim], pair.scale / tuning.contrast_resolution)),
        equalised=False,
    )
    rho, distance, moved = local_correlation(rough), histogram_distance(rough), deformation(pair, estimate)
    same_histogram = 1 - _share(distance, tuning.same_histogram)
    same = max(_share(rho, tuning.same_correlation), same_histogram)
    if ndim == 3:  # large voxels show little but the outline, which correlates in every contrast
        same *= _share(pair.polarity(estimate.transform, pair.sigma), tuning.like_polarity)
    similar = _share(moved, tuning.large_deformation[ndim]) * (distance < tuning.unlike_histogram)
    match, bold = edge_match(pair, estimate), same > 0.5
    strength = max(same, similar) if bold else similar * (match < tuning.flow_needless)
    strength *= rho > tuning.least_correlation
    figures = {
        "local correlation": rho,
        "histogram distance": distance,
        "deformation in %": 100 * moved,
        "edge match": match,
    }
    names = ("left out", "cautious", "bold")
    decision = Decision("Dense flow", names[(strength > 0) * (1 + bold)], names, figures)
    if not strength:
        return decision, NOTHING
    fine = overlay(pair.domain.crop(pair.domain.region(rough.content())), voxel, equalised=bold)
    freedom = unmatched(fine)

    def levels(schedule: FlowSchedule, effort: float) -> list[Stage]:
        """The coarse levels, which are then judged; and the rest, which has any further effort."""
        elastic = schedule.elastic * settings.smoothness**0.25
        flow = Flow(fine, freedom, strength, same, schedule._replace(elastic=elastic))
        finest, *coarse = (
            FlowLevel(flow, 2**k, count)
            for k, count in enumerate(schedule.iterations)
            if k < 2 or 2**k * voxel * tuning.flow_least_width <= pair.scale
        )
        finest = replace(finest, iterations=round(finest.iterations * effort))
        return [
            InOrder(*coarse[: None if bold else 2][::-1]),
            InOrder(coarse[0] if effort > 1 else None, finest),
        ]

    def matches_better(pair: Pair, before: Estimate, after: Estimate) -> Findings:
        found = gain(judge, tuning.overlay_sigma * voxel, pair, before, after)
        # Coarse levels disturb what is well matched, and only the finest restores it. So a loss is allowed
        # where both signs say that the contrasts are the same.
        needed = 1 - same - min(same, same_histogram)
        if ndim == 3 and after.flow:  # but not where it moves most of a volume, which frees it to overfit
            needed += (1 - needed) * _share((after.flow.lengths > voxel / 2).mean(), tuning.widespread_flow)
        return exceeds("gain in nats", found, needed * tuning.flow_gain)

    def finds_detail(pair: Pair, before: Estimate, after: Estimate) -> Findings:
        length, share, doubt = tuning.flow_moved
        first, second = (fine.moving_detail_after(each.flow) for each in (before, after))

        def gain_in(weights: Shifts) -> float:
            old, new = detail_correlations(fine, weights, [first, second])
            return new - old

        found, needed = gain_in(freedom), tuning.flow_detail_gain[ndim]
        if ndim == 3 and after.flow and found < needed:
            far = Shifts((after.flow.lengths > length * voxel)[None].astype(np.float32), after.flow.grid)
            found = max(found, gain_in(far) - doubt) if far.values.mean() > share else found
        return exceeds("gain in correlation", found, needed)

    def keeps_edges(pair: Pair, before: Estimate, after: Estimate) -> Findings:
        was = edge_match(pair, before)
        least = (1 - tuning.flow_loss[ndim]) * was + restart_price(pair, was)
        return exceeds("edge match", edge_match(pair, after), least)

    effort = tuning.flow_effort[settings.preset]
    coarse, finest = levels(tuning.flow[ndim], effort if ndim == 3 else 1)
    if ndim == 2:
        soft, soft_finest = levels(tuning.soft_flow, effort)
        finest = Kept("Soft flow", soft, finds_detail, then=soft_finest, otherwise=finest)
    test = both(matches_better, finds_detail) if bold and ndim == 3 else matches_better
    return decision, Kept("Flow", coarse, both(test, keeps_edges), then=finest)


def _share(value: float, ends: tuple[float, float]) -> float:
    return float(np.interp(value, ends, [0, 1]))
