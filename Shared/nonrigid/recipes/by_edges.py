"""For images whose intensities say little about each other: ultrasound with MR, a fundus picture with an
angiogram, cone-beam CT. Only fine edges correspond there, and only a stiff spline can be believed."""

from dataclasses import replace

from ..measures.psr import PSR
from ..optimise.sampling import Sampling
from ..pairs.edge_match import Probes
from ..pairs.pair import Pair
from ..stages.combinators import NOTHING, Chosen, InOrder, Kept
from ..stages.discrete_search import DiscreteSearch
from ..stages.evidence import matches_better
from ..stages.linear import AffineLevel, RigidLevel
from ..stages.picture_search import PictureSearch
from ..stages.stage import Estimate, Stage
from ..tuning import tuned
from .measures import pcanet
from .plan import Plan
from .recipe import guide_terms


def posed_by_edges(plan: Plan) -> Stage:
    problem, settings, tuning = plan.problem, plan.settings, tuned()
    if not (settings.rigid or settings.affine):
        return NOTHING
    kind, sampling = AffineLevel if settings.affine else RigidLevel, Sampling(2 * tuning.linear_samples)
    sigmas = [max(share * problem.scale, plan.sigmas[-1]) for share in tuning.edge_sigmas[problem.ndim]]
    levels = [
        kind("Edges", [_edges(plan)], s, sampling, settings.iterations, guide_terms(problem)) for s in sigmas
    ]
    return InOrder(PictureSearch() if problem.ndim == 2 and settings.search else None, _overlapping(*levels))


def warped_by_edges(plan: Plan) -> Stage:
    """A picture must have its pose already. A volume is searched from where it lies."""
    problem, settings, tuning = plan.problem, plan.settings, tuned()
    ndim, last = problem.ndim, len(plan.sigmas) - 1
    smoothness = min(1000, settings.smoothness * tuning.edge_stiffening)
    stiff = Plan(problem, replace(settings, smoothness=smoothness), plan.banks)
    sampling, iterations = (
        Sampling(min(settings.samples, tuning.edge_samples[ndim])),
        (settings.iterations + 1) // 2,
    )
    levels = (
        replace(
            stiff.spline_level(last - ndim + k),
            measures=[_edges(plan)],
            sampling=sampling,
            iterations=iterations,
        )
        for k in (1, 2)
    )
    return _overlapping(
        DiscreteSearch(None, tuning.edge_search) if ndim == 3 else None,
        *levels,
        Kept("Last word", stiff.level(last, brief=True), matches_better),
    )


def _edges(plan: Plan) -> PSR:
    return PSR(replace(pcanet(plan.settings), first_filters=plan.problem.ndim), plan.settings.c2)


def _overlapping(*stages: Stage | None) -> Stage:
    whole = InOrder(*stages)

    def choose(pair: Pair, estimate: Estimate) -> tuple[None, Stage]:
        return None, whole if Probes.of(pair, estimate.transform).overlap > tuned().least_overlap else NOTHING

    return Chosen(choose, whole)
