"""TRE on markups nodes, against closed forms."""

import numpy as np
import pytest

from extension import scenes as s
from nonrigid import RegistrationError

POINTS = np.random.default_rng(0).uniform(-50, 50, (6, 3))
SHIFT = np.array([0.0, 10.0, 0.0])


def shiftedPair(parent=None):
    """The same voxels, displayed 10 mm apart."""
    image, points = s.phantom().fixed, s.FLIP * s.phantom().fixed_points
    stored = s.motion(shift=SHIFT) if parent is None else np.linalg.inv(parent) @ s.motion(shift=SHIFT)
    moving = s.put(s.addImage(image, motion=stored), None if parent is None else s.addLinear(parent))
    return s.Pair(s.addImage(image), moving, s.addPoints(points), s.addPoints(s.moved(stored, points)))


@pytest.mark.parametrize("parent", [None, s.motion((10, 20, 30), (200, 0, 0))], ids=["plain", "parent"])
def test_aPureShiftIsNeverCountedTwice(eachLogic, parent):
    pair = shiftedPair(parent)
    node = eachLogic.register(pair.fixed, pair.moving).transformNode
    inWorld = s.addPoints(s.worldPoints(pair.fixedPoints) + SHIFT)
    underParent = s.put(s.addPoints(s.localPoints(pair.movingPoints)), pair.moving.GetParentTransformNode())
    step = s.motion((0, 0, 90), (1, 2, 3))
    belowResult = s.addPoints(s.moved(np.linalg.inv(step), s.localPoints(pair.movingPoints)))
    s.put(belowResult, s.addLinear(step, parent=node))
    for points in (inWorld, underParent, s.put(pair.movingPoints, node), belowResult):
        assert eachLogic.computeTRE(pair.fixedPoints, points, node).mean < 0.2
        assert eachLogic.computeTRE(pair.fixedPoints, points, node, before=True).mean == pytest.approx(10)


def test_anotherToolsNodeAppliesToWorldCoordinates(logic):
    theirs, parent = s.addLinear(s.motion(shift=-SHIFT + [3, 0, 0])), s.motion((0, 40, 0), (5, 5, 5))
    fixed = s.put(s.addPoints(s.moved(np.linalg.inv(parent), POINTS)), s.addLinear(parent))
    elsewhere = s.put(s.addPoints(s.moved(np.linalg.inv(parent), POINTS + SHIFT)), s.addLinear(parent))
    for moving in (s.addPoints(POINTS + SHIFT), elsewhere, s.put(s.addPoints(POINTS + SHIFT), theirs)):
        assert logic.computeTRE(fixed, moving, theirs).distances == pytest.approx([3] * 6)
        assert logic.computeTRE(fixed, moving, theirs, before=True).mean == pytest.approx(10)
    assert logic.computeTRE(fixed, elsewhere).mean == pytest.approx(10)


def test_pointsUnderOurResultStillScoreOtherResults(logic):
    pair = shiftedPair()
    first = logic.register(pair.fixed, pair.moving, bspline=False).transformNode
    s.put(pair.moving, first)
    second = logic.register(pair.fixed, pair.moving).transformNode
    s.put(pair.movingPoints, second)
    theirs = s.addLinear(s.motion(shift=-SHIFT + [3, 0, 0]))
    assert logic.computeTRE(pair.fixedPoints, pair.movingPoints, theirs).mean == pytest.approx(3)
    assert logic.computeTRE(pair.fixedPoints, pair.movingPoints, first).mean == pytest.approx(
        pair.error(first)
    )


def test_labelsPairPointsAndUnplacedOnesAreLeftOut(logic):
    labels, order = list("abcdef"), [3, 1, 5, 0, 2]
    fixed = s.addPoints(POINTS, labels=labels)
    moving = s.addPoints(POINTS[order] + SHIFT, labels=[labels[i] for i in order])
    moving.UnsetNthControlPointPosition(0)
    error = logic.computeTRE(fixed, moving)
    assert error.labels == ("a", "b", "c", "f")
    assert error.distances == pytest.approx([10] * 4)


def test_numberedPointsWithGapsAreNotPairedByOrder(logic):
    fixed = s.addPoints(POINTS[[0, 1, 3, 4]], labels=["F-1", "F-2", "F-4", "F-5"])
    moving = s.addPoints(POINTS[[0, 2, 3, 4]] + SHIFT, labels=["M-1", "M-3", "M-4", "M-5"])
    with pytest.raises(RegistrationError, match="numbered differently"):
        logic.computeTRE(fixed, moving)


def test_listsThatCannotBePairedAreNamed(logic):
    fixed, moving = (
        s.addPoints(POINTS, "mine", list("abcdef")),
        s.addPoints(POINTS[:4], "yours", list("wxyz")),
    )
    with pytest.raises(RegistrationError, match=r"mine.*yours.*6 and 4"):
        logic.computeTRE(fixed, moving)
    with pytest.raises(RegistrationError, match=r"blank.*no points"):
        logic.computeTRE(fixed, s.add("MarkupsFiducial", "blank"))


def test_fourGuidesSolveARotationOf120Degrees(logic, tmp_path):
    pair = s.addPair(movingMotion=s.motion((120, 0, 0), (30, 0, 0)))
    fixed, moving = s.localPoints(pair.fixedPoints), s.localPoints(pair.movingPoints)
    guides = {"fixedGuides": s.addPoints(fixed[:4]), "movingGuides": s.addPoints(moving[:4])}
    node = logic.register(pair.fixed, pair.moving, **guides).transformNode
    others = logic.computeTRE(s.addPoints(fixed[4:]), s.addPoints(moving[4:]), node)
    assert others.independent and others.mean < s.GOOD

    s.put(pair.moving, node)  # the guides stay behind, yet still belong to the volume
    logic.register(pair.fixed, pair.moving, node, **guides)
    assert pair.error(node) < s.GOOD
    name = node.GetName()
    s.reloadScene(tmp_path)
    everyPoint = logic.computeTRE(s.named("fixed points"), s.named("moving points"), s.named(name))
    assert not everyPoint.independent
    assert np.flatnonzero(everyPoint.guided).tolist() == [0, 1, 2, 3]
