"""Whether a registration can be trusted, judged from the images alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..transforms.chain import Transform
from ..tuning import tuned
from .edge_match import Probes, clearest
from .pair import Pair

_MOST_PLACES = 3


@dataclass(frozen=True)
class Verdict:
    """`overlap` is the share of the smaller image that the other covers. `match` says how much better than
    chance the edges line up, from about 0 to 1. Each finding says what to try next, and `places` are the
    points of the fixed image that the findings name."""

    status: Literal["ok", "warning", "failed"]
    findings: tuple[str, ...]
    overlap: float
    match: float
    places: tuple[tuple[float, ...], ...] = ()

    def __str__(self) -> str:
        title = {"ok": "OK", "warning": "Warning", "failed": "Failed"}[self.status]
        return " ".join(
            [f"{title} (overlap {self.overlap:.0%}, edge match {self.match:.2f}).", *self.findings]
        )


def verdict_on(pair: Pair, transform: Transform) -> Verdict:
    """Of several channels, the clearest is judged."""
    probes, tuning = Probes.of(pair.channels[clearest(pair, transform)], transform), tuned()
    # A warp lines up some edges of any two images, though hardly their finest, so more is asked of it.
    deformation, warps = probes.whole_deformation, (tuning.free_deformation, tuning.warp_sizes[0])
    chance = np.interp(deformation, warps, tuning.least_match[pair.problem.ndim])
    least_held = np.interp(deformation, (0, *tuning.warp_sizes), tuning.least_held)
    if probes.overlap < tuning.least_overlap:
        failure = "The images barely overlap: check their units and masks, or give a start."
        return Verdict("failed", (failure,), probes.overlap, probes.match)
    if (probes.match + probes.matches[0]) / 2 < chance:
        failure = (
            "The images match poorly: check that they show the same anatomy, then give three or more "
            "guiding landmarks or an initial transform, or mask the part that they share."
        )
        return Verdict("failed", (failure,), probes.overlap, probes.match)
    findings: list[str] = []
    places: list[tuple[float, ...]] = []

    def warn(text: str, points: np.ndarray) -> None:
        named = [tuple(point) for point in pair.problem.restored_points(points).tolist()]
        where = "; ".join(", ".join(f"{x:.4g}" for x in point) for point in named)
        findings.append(text.format(f"({where}) in LPS"))
        places.extend(named)

    centres, shares, matches, leads = probes.regions()
    if (held := shares[leads > 0].sum()) < least_held:
        warn(
            f"Only {held:.0%} of the edges match best where they are, and least so near {{}}: look there, "
            "and add guiding landmarks if they are apart.",
            centres[np.argsort(leads * shares)[:_MOST_PLACES]],
        )
    elif probes.match > tuning.clear_match[0]:
        poor = (matches < tuning.clear_match[1] * np.median(matches)) & (shares > shares.mean())
        if poor.any():
            warn(
                "The images match well except near {}: look there for a part that one lacks, or an error.",
                centres[poor][:_MOST_PLACES],
            )
    exact, volumes = (
        np.linalg.det(transform.linearise(probes.points[:4000])[1]),
        np.linalg.det(probes.jacobians),
    )
    low, high = np.quantile(volumes, [tuning.extreme_share, 1 - tuning.extreme_share])
    if exact.min() <= 0:
        warn(
            "The transform folds or mirrors space near {}: register again with more smoothness.",
            probes.points[[exact.argmin()]],
        )
    elif low < tuning.volume_range[0] or high > tuning.volume_range[1]:
        warn(
            f"Volumes change by factors from {low:.2f} to {high:.2f}, most near {{}}: look at the Jacobian "
            "map, and raise the smoothness or mask what has no counterpart.",
            probes.points[[volumes.argmin() if low * high < 1 else volumes.argmax()]],
        )
    return Verdict(
        "warning" if findings else "ok", tuple(findings), probes.overlap, probes.match, tuple(places)
    )
