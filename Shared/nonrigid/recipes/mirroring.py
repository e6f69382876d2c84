"""Whether one image is mirrored. A body registers to its mirror image as well as two people do, so only a
trial of the other hand can tell."""

from ..pairs.edge_match import Probes
from ..pairs.pair import Pair
from ..settings import Settings
from ..stages.evidence import edge_match
from ..stages.pose_search import mirrored_pose
from ..stages.stage import Estimate, Monitor
from ..transforms.affine import Affine
from ..transforms.chain import Transform
from ..tuning import tuned
from .measures import pose_measure
from .plan import Plan


def seems_mirrored(pair: Pair, transform: Transform) -> bool:
    """Each hand gets the same two brief levels. The trial ends as soon as the other falls behind."""
    probes, tuning, monitor = Probes.of(pair, transform), tuned(), Monitor()
    pose = Affine.fitted(probes.points, probes.mapped)
    other = mirrored_pose(pair, pose_measure(), pose)
    if not other:
        return False
    first, second, *_ = Plan(pair.problem, Settings("ja", "fast", **tuning.mirror_trial), ()).levels()
    mirrored = first(pair, Estimate(other), monitor)
    if edge_match(pair, mirrored) < tuning.mirror_rival[1] * probes.match:
        return False
    given = first(pair, Estimate(pose), monitor)
    if edge_match(pair, mirrored) < edge_match(pair, given):
        return False
    mirrored, given = (second(pair, each, monitor) for each in (mirrored, given))
    return edge_match(pair, mirrored) > tuning.mirror_lead * edge_match(pair, given)
