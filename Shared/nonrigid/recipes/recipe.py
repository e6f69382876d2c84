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
from ..pairs.verdict import verdict_on
from ..settings import Settings
from ..stages.combinators import NOTHING, Amended, BestOf, Chosen, InOrder
from ..stages.linear import AffineLevel, RigidLevel
from ..stages.pose_search import PoseSearch
from ..stages.stage import Decision, Estimate, Stage
from ..tuning import tuned
from .measures import pose_measure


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
        levels.append(RigidLevel("Rigid", pose_measure(), sigmas[0], rough, steps, terms))
    if settings.affine:
        levels.append(AffineLevel("Affine", pose_measure(), sigmas[-2], finer, steps, terms))
    if levels and not settings.bspline:
        half = replace(sampling, count=settings.samples // 2)
        levels.append(replace(levels[-1], measure=measure, sigma=sigmas[-1], sampling=half))
    return InOrder(*levels)


def from_the_start(problem: Problem, settings: Settings, linear: Stage, deformable: Stage) -> Stage:
    """A start, the linear stages and the deformable ones; or the identity, for images that already agree."""
    usual = InOrder(linear, deformable)

    def with_reserve(pair: Pair, estimate: Estimate) -> tuple[None, Stage]:
        """A strong warp can make a wrong pose the best linear fit, so the reserve skips that fit."""
        if not (estimate.reserve and settings.bspline):
            return None, usual
        reserve = InOrder(Amended(partial(replace, affine=estimate.reserve)), deformable)
        enough = tuned().reserve_match * tuned().least_match[problem.ndim]
        return None, BestOf(
            "Start", {"best pose": usual, "given pose": reserve}, "edge match", _match, enough
        )

    whole = InOrder(_start(problem, settings), Chosen(with_reserve, usual))

    def unless_equal(pair: Pair, estimate: Estimate) -> tuple[Decision | None, Stage]:
        if problem.guides or not pair.coincide():
            return None, whole
        return Decision("Equal images", "identity", ("identity", "registered"), {"difference": 0}), NOTHING

    return Chosen(unless_equal, whole)


def abridged(levels: Sequence[Stage], brief: Callable[[int], Stage]) -> Stage:
    """For a pair that starts from a neighbour's result: a level for reach, a `brief` one, and the last."""
    return InOrder(levels[1], brief(len(levels) - 2) if len(levels) > 3 else None, levels[-1])


def _start(problem: Problem, settings: Settings) -> Stage | None:
    if not (settings.rigid or settings.affine):
        return None
    if problem.guides and problem.guides.fix_the_pose:
        pose, count = problem.guides.rigid_fit(), len(problem.guides.fixed)
        decision = Decision(
            "Pose", "fitted to the guides", ("fitted to the guides", "searched"), {"guides": count}
        )
        return Amended(lambda estimate: replace(estimate, affine=pose).deciding(decision))
    return PoseSearch(pose_measure()) if settings.search else None


def _match(pair: Pair, estimate: Estimate) -> float:
    return verdict_on(pair, estimate.transform).match
