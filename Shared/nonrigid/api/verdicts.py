"""The whole verdict: that on the transform, and a trial of the mirror image."""

from dataclasses import replace

from ..images.image import Image
from ..pairs.edge_match import match_sigma
from ..pairs.pair import Pair
from ..pairs.problem import Problem
from ..pairs.verdict import Verdict, verdict_on
from ..recipes.mirroring import seems_mirrored
from ..transforms.chain import Transform
from .scans import read_inputs


def judge(
    fixed: Image,
    moving: Image,
    transform: Transform,
    fixed_mask: Image | None = None,
    moving_mask: Image | None = None,
) -> Verdict:
    """The verdict on any transform between two images."""
    problem = Problem(read_inputs(fixed, moving, fixed_mask, moving_mask))
    return whole_verdict(Pair(problem, match_sigma(problem)), problem.working(transform))


def whole_verdict(pair: Pair, transform: Transform) -> Verdict:
    """Guides say which side is which, and would pull a trial of the other hand back."""
    verdict = verdict_on(pair, transform)
    if verdict.status == "failed" or pair.problem.steered or not seems_mirrored(pair, transform):
        return verdict
    finding = (
        "The images match clearly better with one of them mirrored: check left and right, and the slice "
        "order, in both headers."
    )
    return replace(verdict, status="warning", findings=(finding, *verdict.findings))
