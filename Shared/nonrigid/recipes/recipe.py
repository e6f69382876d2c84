"""What every recipe has in common: the pyramid, the start, and the linear stages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..measures.measure import Measure
from ..optimise.guide_pull import GuidePull
from ..optimise.model import Model
from ..optimise.objective import Term
from ..optimise.sampling import Sampling
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..settings import Settings
from ..stages.combinators import NOTHING, Amended, BestOf, Chosen, InOrder
from ..stages.evidence import edge_match
from ..stages.linear import AffineLevel, RigidLevel
from ..stages.pose_search import PoseSearch
from ..stages.stage import Decision, Estimate, Stage
from ..tuning import tuned
from .measures import pose_measure

FROM_RESERVE = Amended(lambda estimate: replace(estimate, affine=estimate.reserve or estimate.affine))


@dataclass(frozen=True)
class Recipe:
    """`sigma` and `equalise` say how to prepare the pair. `following` starts from a similar pair's result."""

    stage: Stage
    following: Stage
    sigma: float
    equalise: bool = True


def pyramid_sigmas(problem: Problem, preset: str, sharpness: float = 1) -> list[float]:
    """Each level's smoothing in millimetres, from the first to the last."""
    tuning = tuned()
    last = (
        max(tuning.last_sigma[preset] * problem.voxel, problem.scale / tuning.resolution[preset]) / sharpness
    )
    first = max(problem.scale / tuning.first_resolution, 2 * last)
    return [last * ratio for ratio in np.geomspace(first / last, 1, tuning.levels[preset]).tolist()]


def guide_terms(problem: Problem, height: float | None = None) -> list[Callable[[Model], Term]]:
    """For a spline level at this height in the pyramid, or else for a linear stage."""
    factor = tuned().guide_linear if height is None else tuned().guide_lead ** height
    return [partial(GuidePull, problem.guides, problem.scale, factor)] if problem.guides else []


def linear_stages(
    problem: Problem, settings: Settings, sigmas: Sequence[float], measure: Measure, sampling: Sampling
) -> Stage:
    """Rigid, then affine. If no spline follows, a last level uses the method's `measure` and `sampling`."""
    few, steps, terms = (
        min(tuned().linear_samples, settings.samples),
        settings.iterations,
        guide_terms(problem),
    )
    rough, finer = (Sampling(min(n * few, settings.samples), sampling.favour_edges) for n in (1, 2))
    levels: list[AffineLevel] = []
    if settings.rigid:
        levels.append(RigidLevel("Rigid", [pose_measure()], sigmas[0], rough, steps, terms))
    if settings.affine:
        levels.append(AffineLevel("Affine", [pose_measure()], sigmas[-2], finer, steps, terms))
    if levels and not settings.bspline:
        half = replace(sampling, count=settings.samples // 2)
        levels.append(replace(levels[-1], measures=[measure], sigma=sigmas[-1], sampling=half))
    return InOrder(*levels)


def unless_equal(*stages: Stage | None) -> Stage:
    """Images that already agree get the identity, since optimising could only add sampling noise."""
    whole = InOrder(*stages)

    def choose(pair: Pair, estimate: Estimate) -> tuple[Decision | None, Stage]:
        if pair.problem.guides or not pair.coincide():
            return None, whole
        return Decision("Equal images", "identity", ("identity", "registered"), {"difference": 0}), NOTHING

    return Chosen(choose, whole)


def with_reserve(linear: Stage, deformable: Stage) -> Stage:
    """A strong warp can make a wrong pose the best linear fit. So if the given pose is another one and a near
    rival, and the first attempt ends doubtfully, the deformable stages also start from that."""
    usual = InOrder(linear, deformable)

    def choose(pair: Pair, estimate: Estimate) -> tuple[None, Stage]:
        corners, tuning, poses = (
            pair.domain.corners,
            tuned(),
            (estimate.affine, estimate.reserve or estimate.affine),
        )
        if (
            np.abs(np.subtract(*(pose.map_points(corners) for pose in poses))).max()
            < tuning.other_pose * pair.scale
        ):
            return None, usual
        options = {"best pose": usual, "given pose": InOrder(FROM_RESERVE, deformable)}
        enough = tuning.reserve_match * tuning.least_match[pair.problem.ndim]
        return None, BestOf("Start", options, "edge match", edge_match, enough)

    return Chosen(choose, usual) if deformable.work else linear


def abridged(levels: Sequence[Stage], brief: Callable[[int], Stage]) -> Stage:
    """For a pair that starts from a neighbour's result: a level for reach, a `brief` one, and the last."""
    return InOrder(levels[1], brief(len(levels) - 2) if len(levels) > 3 else None, levels[-1])


def start(problem: Problem, settings: Settings) -> Stage | None:
    if not (settings.rigid or settings.affine):
        return None
    if problem.guides and problem.guides.fix_the_pose:
        pose, count = problem.guides.rigid_fit(), len(problem.guides.fixed)
        decision = Decision(
            "Pose", "fitted to the guides", ("fitted to the guides", "searched"), {"guides": count}
        )
        return Amended(lambda estimate: replace(estimate, affine=pose).deciding(decision))
    return PoseSearch(pose_measure()) if settings.search else None
