"""Hardened data is never transformed twice, and no transform is overwritten under data that needs it."""

import numpy as np
import pytest
import slicer
import vtk

from extension import scenes as s
from nonrigid import RegistrationError

FAST = {"preset": "fast"}


@pytest.fixture
def registered(logic):
    pair = s.addPair()
    return pair, logic.register(pair.fixed, pair.moving, **FAST).transformNode


def harden(transform, *nodes):
    for node in nodes:
        assert s.put(node, transform).HardenTransform()


@pytest.mark.parametrize("kind", ["warp", "rigid", "another tool's"])
def test_hardenedLandmarksKeepTheirError(logic, kind, tmp_path):
    pair = s.addPair(movingMotion=s.motion(shift=(0, 20, 0)))
    before = pair.gap()
    if kind == "another tool's":
        node = s.addLinear(s.motion(shift=(0, -19, 0)))
    else:
        node = logic.register(pair.fixed, pair.moving, bspline=kind == "warp", **FAST).transformNode
    harden(node, pair.movingPoints)
    gap, name = pair.gap(), node.GetName()
    s.reloadScene(tmp_path)
    arguments = s.named("fixed points"), s.named("moving points"), s.named(name)
    assert logic.computeTRE(*arguments).mean == pytest.approx(gap, rel=0.1)
    assert logic.computeTRE(*arguments, before=True).mean == pytest.approx(before, abs=0.01)
    assert s.worldPoints(logic.carry(*arguments[1:])) == pytest.approx(s.worldPoints(arguments[1]), abs=0.01)


def test_pointsPlacedUnderTheResultOfAnOpenedScene(logic, registered, tmp_path):
    pair, node = registered
    error, points, name = pair.error(node), s.localPoints(pair.movingPoints), node.GetName()
    s.put(pair.movingPoints, node)
    s.reloadScene(tmp_path)
    placed = s.put(s.add("MarkupsFiducial"), s.named(name))
    for number, point in enumerate(points):
        placed.AddControlPoint(list(point), f"P{number}")
    for moving in (placed, s.named("moving points")):
        moving.HardenTransform()
        assert logic.computeTRE(s.named("fixed points"), moving, s.named(name)).mean == pytest.approx(
            error, abs=0.01
        )


@pytest.mark.parametrize("segmented", [False, True], ids=["label map", "segmentation"])
def test_hardenedLabelsKeepTheirOverlap(logic, registered, segmented):
    (pair, node), made = registered, s.phantom()
    labels = [s.addImage(image, kind="LabelMapVolume") for image in (made.fixed_labels, made.moving_labels)]
    labels = [s.addSegmentation(each, list("abcdef")) if segmented else each for each in labels]

    def dice():
        quality = logic.evaluate(node, fixedLabels=labels[0], movingLabels=labels[1])
        return [
            np.mean([each.dice for each in part.values()])
            for part in (quality.overlap_before, quality.overlap)
        ]

    before, after = dice()
    harden(node, pair.moving, labels[1])
    # Hardening resamples the labels once more, which costs thin structures a little.
    assert after > before + 0.3 and dice() == pytest.approx([before, after], abs=0.08)


def test_aHardenedModelAndVolumeAreCarriedNoFurther(logic, registered):
    pair, node = registered
    sphere, model = vtk.vtkSphereSource(radius=50), s.add("Model")
    sphere.Update()
    model.SetAndObservePolyData(sphere.GetOutput())
    once = s.voxels(logic.carry(pair.moving, node))
    harden(node, model, pair.moving)
    points = slicer.util.arrayFromModelPoints
    assert points(logic.carry(model, node)) == pytest.approx(points(model), abs=0.01)
    assert np.corrcoef(s.voxels(logic.carry(pair.moving, node)).ravel(), once.ravel())[0, 1] > 0.99


def test_aCarriedCopyCountsAsHardenedEvenAfterASecondApply(logic, registered):
    pair, node = registered
    copy = logic.carry(pair.movingPoints, node)
    for _ in range(2):
        assert logic.computeTRE(pair.fixedPoints, copy, node).mean == pytest.approx(
            pair.error(node), abs=0.01
        )
        logic.register(pair.fixed, pair.moving, node, smoothness=5, **FAST)


def test_editingUnderATransformIsNotHardening(logic, registered):
    pair, node = registered
    segments = s.addSegmentation(s.addImage(s.phantom().moving_labels, kind="LabelMapVolume"), [])
    for data in (pair.movingPoints, segments, pair.moving):
        s.put(data, node)
    pair.movingPoints.SetNthControlPointPosition(0, *s.localPoints(pair.fixedPoints)[0])
    painted = slicer.vtkOrientedImageData()
    first, second = segments.GetSegmentation().GetSegmentIDs()[:2]
    segments.GetBinaryLabelmapRepresentation(second, painted)
    assert slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(painted, segments, first)
    s.voxels(pair.moving)[0] = 0
    slicer.util.arrayFromVolumeModified(pair.moving)
    for data in (pair.movingPoints, segments, pair.moving):
        assert s.put(data, None).GetAttribute("NonrigidRegistration.Hardened") is None


def test_dataOfUnknownPlaceIsRefused(logic, registered):
    pair, node = registered
    error = pair.error(node)
    harden(node, pair.moving)
    with pytest.raises(RegistrationError, match=r'"moving" has been hardened.*"moving points".*put it under'):
        logic.computeTRE(pair.fixedPoints, pair.movingPoints, node)
    assert logic.computeTRE(pair.fixedPoints, s.put(pair.movingPoints, node), node).mean == pytest.approx(
        error
    )
    with pytest.raises(RegistrationError, match="no longer fits"):
        logic.showRegistered(node)
    pair.movingPoints.HardenTransform()
    node.Inverse()
    with pytest.raises(RegistrationError, match="changed or deleted"):
        logic.computeTRE(pair.fixedPoints, pair.movingPoints, node)


@pytest.mark.parametrize("landmarksToo", [False, True])
def test_applyHardenApply(panel, landmarksToo):
    pair = s.choosePair(panel, s.addPair())
    panel.parameters.setSetting("preset", "fast")
    s.press(panel, "apply")
    for node in (pair.moving, pair.movingPoints)[: 1 + landmarksToo]:
        node.HardenTransform()
    panel.enter()
    assert not panel.controls["showRegistered"].visible
    s.press(panel, "apply")
    node, points = pair.moving.GetParentTransformNode(), s.localPoints(pair.fixedPoints)
    assert s.distances(s.fromWorld(node, points), points).mean() < s.GOOD and pair.gap() < s.GOOD
    assert panel.logic.computeTRE(pair.fixedPoints, pair.movingPoints, node).mean < s.GOOD


def test_theSwitchLeavesHardenedLandmarksAlone(panel):
    pair = s.choosePair(panel, s.addPair())
    panel.parameters.setSetting("preset", "fast")
    s.press(panel, "apply")
    pair.movingPoints.HardenTransform()
    for checked in (False, True):
        panel.controls["showRegistered"].checked = checked
        s.finish(panel)
    assert pair.moving.GetParentTransformNode() and pair.gap() < s.GOOD


@pytest.mark.parametrize("holder", ["a result for another volume", "another tool's", "a grandparent"])
def test_whatHangsFromTheOutputStaysWhereItIs(logic, registered, holder):
    (pair, node), other = registered, s.addPair(movingMotion=s.motion(shift=(0, 30, 0)))
    if holder != "a result for another volume":
        node = s.addLinear(s.motion(shift=(5, 0, 0)))
    if holder == "a grandparent":
        s.put(other.moving, s.addLinear(s.motion(shift=(0, -30, 0)), parent=node))
    shown = s.worldPoints(s.put(pair.movingPoints, node))
    assert logic.register(other.fixed, other.moving, node, **FAST).transformNode is node
    assert s.worldPoints(pair.movingPoints) == pytest.approx(shown) and other.error(node) < s.GOOD


def test_landmarksUnderABlankOutputFollowTheResult(logic):
    pair, node = s.addPair(), s.add("Transform")
    s.put(pair.movingPoints, node)
    logic.register(pair.fixed, pair.moving, node, **FAST)
    assert pair.gap() < s.GOOD
