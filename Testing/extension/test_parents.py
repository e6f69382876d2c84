"""Parent transforms, and the agreement of the engine, the node, a saved scene and plain SimpleITK."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

import nonrigid
from engine.helpers import rippled
from extension import scenes as s


def obliquePair():
    """Oblique, anisotropic volumes that meet only through their linear parents."""
    first, second = s.motion((20, -15, 30), (40, 10, -25)), s.motion((-35, 10, 70), (200, -50, 30))
    pair = s.addPair(first, second, size=64)
    for volume, strides in ((pair.fixed, (2, 1, 1)), (pair.moving, (1, 2, 1))):
        matrix = s.matrixOf(volume) @ np.diag([*strides[::-1], 1])
        slicer.util.updateVolumeFromArray(
            volume, s.voxels(volume)[tuple(slice(None, None, k) for k in strides)].copy()
        )
        volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
    world, between = s.motion((5, 10, -20), (3, 4, 5)), s.motion((40, 0, 0), (0, 90, 0))
    fixedParent = s.addLinear(world @ np.linalg.inv(first), "fixed parent")
    outer = s.addLinear(world @ between, "outer")
    movingParent = s.addLinear(np.linalg.inv(second @ between), "inner", outer)
    for node in (pair.fixed, pair.fixedPoints):
        s.put(node, fixedParent)
    for node in (pair.moving, pair.movingPoints):
        s.put(node, movingParent)
    return pair


def test_engineNodeSceneAndFileMapAlike(eachLogic, tmp_path):
    pair = obliquePair()
    result = eachLogic.register(pair.fixed, pair.moving)
    assert pair.error(result.transformNode) < s.GOOD
    points = np.random.default_rng(0).uniform(-220, 220, (1500, 3))
    inside = result.fixed_grid.contains(result.fixed_grid.to_index(s.FLIP * points))
    assert 50 < inside.sum() < 1400
    assertMapsAlike(result, points, tmp_path)


def test_aResultWithFineDetailMapsAlikeToo(logic, tmp_path):
    fixed, moving, _ = rippled(3)
    result = logic.register(s.addImage(fixed), s.addImage(moving), samples=60_000, search=False)
    assert len(result.transform.steps) == 3
    assertMapsAlike(result, s.FLIP * np.random.default_rng(0).uniform(-20, 100, (1500, 3)), tmp_path)


def assertMapsAlike(result, points, tmp_path):
    expected = s.FLIP * result.transform.map_points(s.FLIP * points)
    assert s.distances(s.fromWorld(result.transformNode, points), expected).max() < 1e-3
    saved = sitk.ReadTransform(s.save(result.transformNode, tmp_path / "result.h5"))
    byITK = s.FLIP * [saved.TransformPoint(point) for point in (s.FLIP * points).tolist()]
    assert s.distances(byITK, expected).max() < 1e-3
    name = result.transformNode.GetName()
    s.reloadScene(tmp_path)
    assert s.distances(s.fromWorld(s.named(name), points), expected).max() < 1e-3


def test_hardeningGivesThePictureOfTheOutputVolume(logic):
    pair = obliquePair()
    result = logic.register(pair.fixed, pair.moving, outputVolume=True)
    output = s.voxels(result.volumeNode).astype(float)
    s.put(pair.moving, result.transformNode)
    volumes = slicer.vtkSlicerVolumesLogic
    direct = s.voxels(volumes.ResampleVolumeToReferenceVolume(pair.moving, result.volumeNode))
    core = (slice(2, -2),) * 3
    assert np.abs(direct - output)[core].max() < 0.01 * output.max()
    # Hardening keeps the moving volume's coarse grid, so its picture is interpolated twice.
    pair.moving.HardenTransform()
    hardened = s.voxels(volumes.ResampleVolumeToReferenceVolume(pair.moving, result.volumeNode))
    assert np.corrcoef(hardened.ravel(), output.ravel())[0, 1] > 0.98
    assert result.volumeNode.GetParentTransformNode() is None


def test_theResultHoldsCopiesOfTheParents(logic):
    pair = obliquePair()
    parents = [node.GetTransformNodeID() for node in (pair.fixed, pair.moving)]
    node = logic.register(pair.fixed, pair.moving).transformNode
    assert [volume.GetTransformNodeID() for volume in (pair.fixed, pair.moving)] == parents
    error = pair.error(node)
    s.named("outer").SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(np.eye(4)))
    assert pair.error(node) == error
    assert logic.computeTRE(pair.fixedPoints, pair.movingPoints, node).mean == pytest.approx(error)


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_aWarpAsParent(logic, side, tmp_path):
    pair, warp = s.addPair(), s.addThinPlate()
    s.put(getattr(pair, side), warp)
    s.put(getattr(pair, f"{side}Points"), warp)
    result = logic.register(pair.fixed, pair.moving, outputVolume=True)
    error = pair.error(result.transformNode)
    assert error < s.GOOD
    assert logic.computeTRE(pair.fixedPoints, pair.movingPoints, result.transformNode).mean == pytest.approx(
        error, abs=0.01
    )
    before = s.distances(s.fromWorld(warp, s.worldPoints(pair.fixedPoints)), s.localPoints(pair.movingPoints))
    if side == "moving":  # points left in the world are taken back through the recorded copy of the warp
        loose = s.addPoints(s.worldPoints(pair.movingPoints), "loose")
        slicer.mrmlScene.RemoveNode(warp)
        name = result.transformNode.GetName()
        s.reloadScene(tmp_path)
        arguments = s.named("fixed points"), s.named("loose"), s.named(name)
        assert loose.GetName() == "loose"
        assert logic.computeTRE(*arguments).mean == pytest.approx(error, abs=0.01)
        assert logic.computeTRE(*arguments, before=True).mean == pytest.approx(before.mean(), abs=0.01)


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_aTiltedUnevenScanFarAwayRegistersWhole(logic, side):
    pair = s.addPair(movingMotion=s.motion(shift=(0, 0, 400)))
    volume, points = getattr(pair, side), getattr(pair, f"{side}Points")
    heights = np.arange(len(s.voxels(volume))) * volume.GetSpacing()[2]
    slides = np.outer(heights, (0, 0.18, 0)) + np.outer(np.maximum(heights - 90, 0), (0, 0, -0.05))
    s.put(points, s.put(volume, s.addAcquisition(volume, slides)).GetParentTransformNode())
    result = logic.register(pair.fixed, pair.moving, preset="fast")
    assert result.verdict.status == "ok" and result.verdict.overlap > 0.8
    assert pair.error(result.transformNode) < 1.5 * s.GOOD


def test_aSecondApplyRefinesTheFirst(logic, tmp_path):
    pair = obliquePair()
    loose = s.addPoints(s.worldPoints(pair.movingPoints), "loose")
    node = logic.register(pair.fixed, pair.moving, preset="fast").transformNode
    before = logic.computeTRE(pair.fixedPoints, loose, node, before=True).mean
    s.put(pair.moving, node)
    second = logic.register(pair.fixed, pair.moving, node, outputVolume=True)
    assert second.transformNode is node
    bySlicer = slicer.vtkSlicerVolumesLogic.ResampleVolumeToReferenceVolume(pair.moving, second.volumeNode)
    difference = s.voxels(bySlicer).astype(float) - s.voxels(second.volumeNode)
    assert np.abs(difference).mean() < 0.005 * s.voxels(bySlicer).max()
    assert pair.error(node) < s.GOOD
    assert logic.computeTRE(pair.fixedPoints, loose, node).mean == pytest.approx(pair.error(node))
    assert logic.computeTRE(pair.fixedPoints, loose, node, before=True).mean == pytest.approx(before)
    saved = sitk.ReadTransform(s.save(node, tmp_path / "twice.h5"))
    point = s.worldPoints(pair.fixedPoints)[:1]
    assert s.FLIP * saved.TransformPoint(s.FLIP * point[0]) == pytest.approx(
        s.fromWorld(node, point)[0], abs=1e-3
    )


def test_theOutputMayBeAHandMadeParentWithAParentOfItsOwn(logic):
    pair = obliquePair()
    loose = s.addPoints(s.worldPoints(pair.movingPoints), "loose")
    node = pair.moving.GetParentTransformNode()
    logic.register(pair.fixed, pair.moving, node)
    assert node.GetParentTransformNode() is None
    assert s.distances(s.worldPoints(pair.movingPoints), s.worldPoints(pair.fixedPoints)).mean() < s.GOOD
    assert logic.computeTRE(pair.fixedPoints, loose, node).mean == pytest.approx(pair.error(node))


def test_aFixedVolumeUnderTheOutputStaysWhereItIs(logic):
    pair = obliquePair()
    shown, node = s.worldPoints(pair.fixedPoints), pair.fixed.GetParentTransformNode()
    logic.register(pair.fixed, pair.moving, node)
    assert s.worldPoints(pair.fixedPoints) == pytest.approx(shown)
    assert pair.fixed.GetParentTransformNode() is pair.fixedPoints.GetParentTransformNode()
    assert pair.error(node) < s.GOOD


def test_anInitialTransformCountsOnce(logic):
    away = s.motion((0, 0, 150), (200, 0, 0))
    pair, start = s.addPair(movingMotion=away), s.addLinear(np.linalg.inv(away))
    node = None
    for parent in ("none", "the initial transform", "the last result"):
        s.put(pair.moving, {"none": None, "the initial transform": start, "the last result": node}[parent])
        node = logic.register(pair.fixed, pair.moving, initialTransform=start, search=False).transformNode
        assert pair.error(node) < s.GOOD, parent


def test_theLogicEqualsThePythonCall(eachLogic):
    pair, made = s.addPair(), s.phantom()
    ours = eachLogic.register(pair.fixed, pair.moving, preset="fast", seed=3)
    theirs = nonrigid.register(made.fixed, made.moving, method=eachLogic.methods[0], preset="fast", seed=3)
    assert np.array_equal(ours.transform.steps[0].coefficients, theirs.transform.steps[0].coefficients)


def test_anotherToolsSplineIsReadAsSlicerShowsIt(logic, tmp_path):
    spline = sitk.BSplineTransformInitializer(s.phantom().fixed.to_sitk(), [3, 3, 3])
    spline.SetParameters(np.random.default_rng(0).uniform(-8, 8, spline.GetNumberOfParameters()).tolist())
    sitk.WriteTransform(
        sitk.CompositeTransform([sitk.Euler3DTransform((0, 0, 0), 0.1, 0, 0.2), spline]), tmp_path / "t.h5"
    )
    node, storage = s.add("Transform"), s.add("TransformStorage")
    storage.SetFileName(str(tmp_path / "t.h5"))
    assert storage.ReadData(node)
    points = np.random.default_rng(1).uniform(-250, 250, (200, 3))
    for _ in ("as loaded", "inverted"):
        fixed, moving = s.addPoints(points), s.addPoints(s.fromWorld(node, points))
        assert logic.computeTRE(fixed, moving, node).maximum < 0.01
        node.Inverse()
