"""The volumes that people really have, as nodes, through both Logic classes."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from scipy import ndimage

import nonrigid
from extension import scenes as s
from nonrigid import RegistrationError

MATRIX = s.ijkToRAS(s.phantom().fixed.grid)
VOXEL = s.phantom().fixed.grid.spacing.min()
FIXED, MOVING = s.phantom().fixed.array, s.phantom().moving.array


def replace(volume, array, matrix=None):
    slicer.util.updateVolumeFromArray(volume, np.array(array))
    if matrix is not None:
        volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))


def errorOf(logic, pair, **options):
    result = logic.register(pair.fixed, pair.moving, **options)
    assert result.verdict.status != "failed"
    return pair.error(result.transformNode)


def shiftsAt(node, points):
    return s.fromWorld(node, points) - points


def test_farAwayWithNoParent(logic):
    assert errorOf(logic, s.addPair(movingMotion=s.motion(shift=(200, 0, 0)))) < s.GOOD


def test_aSlabStaysWhereTheScannerPutIt(eachLogic):
    pair, first, count = s.addPair(), len(FIXED) * 6 // 10, round(40 / VOXEL)
    replace(pair.fixed, FIXED[first : first + count], MATRIX @ s.motion(shift=(0, 0, first)))
    node = eachLogic.register(pair.fixed, pair.moving).transformNode
    indices = np.random.default_rng(0).uniform(0.35, 0.65, (100, 3)) * [*FIXED.shape[:0:-1], count]
    points = s.moved(s.matrixOf(pair.fixed), indices)
    truth = s.FLIP * s.phantom().transform.map_points(s.FLIP * points)
    assert s.distances(s.fromWorld(node, points), truth).mean() < s.GOOD


def test_flippedAndPermutedAxesGiveTheSameAnswer(logic):
    pair = s.addPair()
    points = s.localPoints(pair.fixedPoints)
    plain = s.fromWorld(logic.register(pair.fixed, pair.moving).transformNode, points)
    flip = np.diag([-1.0, 1, 1, 1]) @ s.motion(shift=(1 - FIXED.shape[2], 0, 0))
    replace(pair.fixed, FIXED[:, :, ::-1], MATRIX @ flip)
    replace(pair.moving, MOVING.transpose(1, 2, 0), s.matrixOf(pair.moving)[:, [2, 0, 1, 3]])
    turned = s.fromWorld(logic.register(pair.fixed, pair.moving).transformNode, points)
    assert s.distances(plain, turned).max() < 0.05 * VOXEL


def test_thickSlices(eachLogic):
    pair = s.addPair(size=96)
    thick = ndimage.uniform_filter1d(s.voxels(pair.moving), 3, axis=0)[::3]
    replace(pair.moving, thick, s.matrixOf(pair.moving) @ np.diag([1, 1, 3, 1]))
    assert errorOf(eachLogic, pair, preset="fast") < s.GOOD


@pytest.mark.parametrize("shear", [0.001, np.tan(np.radians(15))])
def test_aTiltedGantry(logic, shear, tmp_path):
    pair, tilt = s.addPair(), np.eye(4)
    tilt[1, 2], tilt[1, 3] = shear, -shear * len(FIXED) / 2
    order = [2, 1, 0, 3]
    replace(pair.fixed, ndimage.affine_transform(FIXED, tilt[order][:, order], order=3), MATRIX @ tilt)
    result = logic.register(pair.fixed, pair.moving, outputVolume=True)
    assert pair.error(result.transformNode) < s.GOOD
    assert s.matrixOf(result.volumeNode) == pytest.approx(MATRIX @ tilt)
    saved = sitk.ReadTransform(s.save(result.transformNode, tmp_path / "tilted.h5"))
    mapped = s.FLIP * [saved.TransformPoint(point) for point in s.phantom().fixed_points.tolist()]
    assert mapped == pytest.approx(
        s.fromWorld(result.transformNode, s.localPoints(pair.fixedPoints)), abs=1e-3
    )


@pytest.mark.parametrize(("axis", "count"), [(0, 1), (2, 1), (0, 2), (0, 3)])
def test_singleSlicesAndThinVolumes(eachLogic, axis, count, tmp_path):
    flat = nonrigid.make_phantom(96, ndim=2)
    volumes, ijk = [], np.delete([0, 1, 2], 2 - axis)
    for image in (flat.fixed, flat.moving):
        matrix = np.diag([2.0, 2, 2, 1])
        matrix[np.ix_(ijk, ijk)], matrix[ijk, 3] = image.grid.axes[:, ::-1], image.grid.origin
        volumes.append(s.addVolume(np.repeat(np.expand_dims(image.array, axis), count, axis), matrix))
    fixed, moving = (
        np.insert(p, 2 - axis, count - 1, axis=1) for p in (flat.fixed_points, flat.moving_points)
    )
    result = eachLogic.register(*volumes, outputVolume=True)
    mapped = s.fromWorld(result.transformNode, fixed)
    assert s.distances(mapped, moving).mean() < s.GOOD
    assert s.voxels(result.volumeNode).shape == s.voxels(volumes[0]).shape
    assert s.through(result.transformNode.GetTransformToParent(), mapped) == pytest.approx(fixed, abs=0.01)
    saved = sitk.ReadTransform(s.save(result.transformNode, tmp_path / "thin.h5"))
    assert s.FLIP * [saved.TransformPoint(p) for p in (s.FLIP * fixed).tolist()] == pytest.approx(
        mapped, abs=1e-3
    )
    if count == 1:
        assert np.abs(mapped[:, 2 - axis]).max() < 1e-6


def test_unitsChangeNothingInVoxels(eachLogic):
    mapped = []
    for scale in (1, 1000, 0.001):
        pair = s.addPair(*[s.motion(scale=scale)] * 2)
        node = eachLogic.register(pair.fixed, pair.moving).transformNode
        mapped.append(s.fromWorld(node, s.localPoints(pair.fixedPoints)) / scale)
    assert max(s.distances(mapped[0], other).mean() for other in mapped[1:]) < 0.05 * VOXEL


def test_aVectorVolumeKeepsItsColour(logic):
    pair = s.addPair()
    grey = np.clip(MOVING / MOVING.max(), 0, 1)[..., None]
    pair.moving = s.addVolume(
        (grey * [250, 125, 50]).astype(np.uint8), s.matrixOf(pair.moving), kind="VectorVolume"
    )
    result = logic.register(pair.fixed, pair.moving, outputVolume=True)
    assert pair.error(result.transformNode) < s.GOOD
    assert result.volumeNode.IsA("vtkMRMLVectorVolumeNode")
    totals = s.voxels(result.volumeNode).reshape(-1, 3).sum(axis=0)
    assert totals / totals[0] == pytest.approx([1, 0.5, 0.2], abs=0.02)


def tornPair():
    """One side of the moving volume is 8 mm forward and the other 8 mm back, so a mask decides the answer."""
    image = s.phantom(64).fixed
    matrix, middle, step = s.ijkToRAS(image.grid), image.array.shape[2] // 2, 2
    torn = np.concatenate(
        [np.roll(image.array[..., :middle], step, 1), np.roll(image.array[..., middle:], -step, 1)], 2
    )
    return s.addImage(image), s.addVolume(torn, matrix), matrix, step * matrix[:3, 1]


def boxMask(kind, matrix, low, high, shape):
    """The voxels from `low` up to `high`, in IJK."""
    if kind == "roi":
        roi, away = s.add("MarkupsROI"), s.motion((0, 0, 90), (50, 0, 0))
        frame = np.linalg.inv(away) @ matrix @ s.motion(shift=(np.add(low, high) - 1) / 2)
        roi.SetSize(np.subtract(high, low) * np.linalg.norm(matrix[:3, :3], axis=0))
        frame[:3, :3] /= np.linalg.norm(frame[:3, :3], axis=0)
        roi.SetAndObserveObjectToNodeMatrix(slicer.util.vtkMatrixFromArray(frame))
        return s.put(roi, s.addLinear(away))
    if kind == "other grid":
        own = matrix @ s.motion(shift=np.subtract(low, 0.25)) @ np.diag([0.5, 0.5, 0.5, 1])
        return s.addVolume(np.full(2 * np.subtract(high, low)[::-1], 5, np.int16), own, kind="LabelMapVolume")
    array = np.ones(shape, np.uint8)
    array[tuple(map(slice, low[::-1], high[::-1]))] = 2
    return s.addSegmentation(s.addVolume(array, matrix, kind="LabelMapVolume"), ["rest", "box"])


@pytest.mark.parametrize("side", ["fixed", "moving"])
@pytest.mark.parametrize("kind", ["other grid", "segment", "roi"])
def test_masksAreUsedInPhysicalSpace(logic, kind, side):
    fixed, moving, matrix, shift = tornPair()
    shape = s.voxels(fixed).shape
    for start, sign in ((4, 1), (shape[2] // 2 + 4, -1)):
        low, high = (start, 10, 10), (start + shape[2] // 2 - 8, shape[1] - 10, shape[0] - 10)
        options = {f"{side}Mask": boxMask(kind, matrix, low, high, shape), f"{side}Segment": "box"}
        node = logic.register(fixed, moving, affine=False, bspline=False, **options).transformNode
        centre = s.moved(matrix, np.add([low], [high]) / 2)
        assert shiftsAt(node, centre)[0] == pytest.approx(sign * shift, abs=0.7)


@pytest.mark.parametrize("size", [(18, 40, 1), (10, 10, 10)], ids=["one slice", "half a percent"])
def test_smallMasks(eachLogic, size):
    fixed, moving, matrix, shift = tornPair()
    low = np.array([7, 32 - size[1] // 2, 28])
    mask = boxMask("other grid", matrix, low, low + size, None)
    node = eachLogic.register(fixed, moving, fixedMask=mask).transformNode
    assert shiftsAt(node, s.moved(matrix, low[None] + np.divide(size, 2) - 0.5))[0] == pytest.approx(
        shift, abs=1
    )


def test_uselessInputsAreNamedAndChangeNothing(logic):
    pair = s.addPair()
    blank = s.addVolume(np.zeros_like(FIXED, np.uint8), MATRIX, kind="LabelMapVolume")
    elsewhere = s.addVolume(np.ones((4, 4, 4), np.uint8), s.motion(shift=(900, 0, 0)), kind="LabelMapVolume")
    segments = s.addSegmentation(s.addImage(s.phantom().fixed_labels, kind="LabelMapVolume"), ["scalp"])
    cases = [
        ("fixed mask", {"fixedMask": blank}),
        ("masks do not overlap", {"movingMask": elsewhere}),
        ("unpainted.*empty", {"fixedMask": s.add("Segmentation", "unpainted")}),
        ("liver", {"fixedMask": segments, "fixedSegment": "liver"}),
        ("undrawn.*empty", {"fixedMask": s.add("MarkupsROI", "undrawn")}),
        ("moving image is constant", {"movingVolume": blank}),
        ("hollow.*no voxels", {"movingVolume": s.add("ScalarVolume", "hollow")}),
        ("fixed volume is missing", {"fixedVolume": None}),
        ("moving volume is a vtkMRMLMarkups", {"movingVolume": pair.movingPoints}),
        ("moving guide list is missing", {"fixedGuides": pair.fixedPoints}),
        ("also an input", {"outputVolume": pair.moving}),
        ("cannot hold", {"outputVolume": blank}),
        ("limit", {"grid_spacing": 0.001}),
        ("no setting 'speed'", {"speed": 2}),
    ]
    before = s.nodeIDs()
    for message, arguments in cases:
        with pytest.raises(RegistrationError, match=message):
            logic.register(**{"fixedVolume": pair.fixed, "movingVolume": pair.moving} | arguments)
    assert s.nodeIDs() == before
    assert np.array_equal(s.voxels(pair.moving), MOVING)


def spoiled(kind):
    array = MOVING.astype(np.float32) * (1000 / MOVING.max()) - 1024
    if kind == "not finite":
        array[:, :4], array[20, 20:23, 20] = np.nan, np.inf
    elif kind == "padding":
        array[:, :2] = array[..., -2:] = -32768
    else:
        array[20:22, 20:22, 20:22] = 30000
    return array if kind == "not finite" else array.astype(np.int16)


@pytest.mark.parametrize("kind", ["not finite", "padding", "metal"])
def test_spoiledVoxels(logic, kind):
    pair = s.addPair()
    replace(pair.moving, spoiled(kind))
    assert errorOf(logic, pair) < s.GOOD


def test_aStrippedBrainIsNotStretchedToTheScalp(eachLogic):
    pair, labels = s.addPair(size=64), s.phantom(64).moving_labels.array
    brain = ndimage.binary_fill_holes(labels >= 3)
    replace(pair.moving, s.voxels(pair.moving) * brain)
    node = eachLogic.register(pair.fixed, pair.moving).transformNode
    rim = s.moved(s.matrixOf(pair.moving), np.argwhere(brain & ~ndimage.binary_erosion(brain))[::20, ::-1])
    truth = s.FLIP * s.phantom(64).transform.inverse().map_points(s.FLIP * rim)
    assert (
        s.distances(s.through(node.GetTransformToParent(), rim), truth).mean() < 2
    )  # the scalp is 10 mm out


def test_anImageAgainstItself(eachLogic):
    pair = s.addPair()
    node = eachLogic.register(pair.fixed, pair.fixed).transformNode
    assert np.abs(shiftsAt(node, s.localPoints(pair.fixedPoints))).max() < 0.05 * VOXEL


def test_theWarpFadesOutsideASmallFixedVolume(eachLogic, tmp_path):
    pair, (k, j, i) = s.addPair(size=96), np.array(s.phantom(96).fixed.array.shape) // 3
    matrix = s.matrixOf(pair.fixed) @ s.motion(shift=(i, j, k))
    replace(pair.fixed, s.voxels(pair.fixed)[k : 2 * k, j : 2 * j, i : 2 * i], matrix)
    node = eachLogic.register(pair.fixed, pair.moving).transformNode
    line = np.linspace([-150, -20, 5], [150, 20, -5], 601)
    mapped = s.fromWorld(node, line)
    assert s.distances(mapped[300:301], s.FLIP * s.phantom(96).transform.map_points(line[300:301])) < s.GOOD
    stretch = s.distances(mapped[1:], mapped[:-1]) / s.distances(line[1:], line[:-1])
    assert stretch.min() > 0.5 and stretch.max() < 1.5
    saved = sitk.ReadTransform(s.save(node, tmp_path / "small.h5"))
    assert s.FLIP * [saved.TransformPoint(p) for p in (s.FLIP * line).tolist()] == pytest.approx(
        mapped, abs=1e-3
    )


@pytest.mark.filterwarnings("ignore::nonrigid.RegistrationWarning")
def test_aDiscAgainstACKeepsAnInverseInSlicer(eachLogic):
    y, x = np.indices((64, 64)) - 31.5
    disc = np.hypot(x, y) < 22
    shapes = disc, disc & (np.hypot(x, y) > 11) & ~((x > 0) & (np.abs(y) < 6))
    volumes = [s.addVolume(ndimage.gaussian_filter(100.0 * shape, 1)[None], np.eye(4)) for shape in shapes]
    node = eachLogic.register(*volumes).transformNode
    points = np.column_stack([np.indices((64, 64)).reshape(2, -1).T, np.zeros(64 * 64)])
    mapped = s.fromWorld(node, points)
    assert s.distances(s.through(node.GetTransformToParent(), mapped), points).max() < 0.05


def test_pixelTypesAndLabelsSurvive(logic):
    pair = s.addPair()
    replace(pair.moving, np.clip(MOVING / MOVING.max(), 0, 1).astype(np.float32))
    result = logic.register(pair.fixed, pair.moving, outputVolume=True, preset="fast")
    output = s.voxels(result.volumeNode)
    assert output.dtype == np.float32 and 0.8 < output.max() <= 1 and len(np.unique(output)) > 1000
    labels = np.where(s.phantom().moving_labels.array > 2, 16777217, 0).astype(np.int32)
    carried = logic.carry(
        s.addVolume(labels, s.matrixOf(pair.moving), kind="LabelMapVolume"), result.transformNode
    )
    assert carried.IsA("vtkMRMLLabelMapVolumeNode")
    assert s.voxels(carried).dtype == np.int32 and np.unique(s.voxels(carried)).tolist() == [0, 16777217]


def test_rigidOnlyGivesALinearNode(logic):
    pair = s.addPair()
    node = logic.register(pair.fixed, pair.moving, affine=False, bspline=False).transformNode
    assert node.IsA("vtkMRMLLinearTransformNode") and node.IsLinear()
    rotation = slicer.util.arrayFromTransformMatrix(node)[:3, :3]
    assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-6)


def test_eitherOutputAloneLeavesTheInputsUntouched(logic, tmp_path):
    pair = s.addPair()
    pair.moving.AddDefaultStorageNode(str(tmp_path / "moving.nrrd"))
    watched = [pair.fixed, pair.moving, pair.moving.GetStorageNode(), pair.moving.GetImageData()]
    times = [item.GetMTime() for item in watched]
    transform, volume = s.add("Transform"), s.add("ScalarVolume")
    first = logic.register(pair.fixed, pair.moving, outputTransform=transform, preset="fast")
    assert first.transformNode is transform and first.volumeNode is None
    second = logic.register(pair.fixed, pair.moving, outputVolume=volume, preset="fast")
    assert second.volumeNode is volume and volume.GetStorageNode() is None
    assert np.array_equal(s.voxels(volume), sitk.GetArrayFromImage(first.resample(s.phantom().moving)))
    assert [item.GetMTime() for item in watched] == times


@pytest.mark.parametrize("mishap", ["input deleted", "scene closed"])
def test_aMishapDuringABlockingRun(logic, mishap):
    pair, output = s.addPair(), s.add("Transform")
    fixed, moving = s.localPoints(pair.fixedPoints), s.localPoints(pair.movingPoints)

    def interfere(progress):
        if pair.moving.GetImageData():
            slicer.mrmlScene.Clear() if mishap == "scene closed" else slicer.mrmlScene.RemoveNode(pair.moving)
            pair.moving.SetAndObserveImageData(None)

    result = logic.register(pair.fixed, pair.moving, output, True, progress=interfere)
    assert slicer.mrmlScene.IsNodePresent(result.transformNode)
    assert s.distances(s.fromWorld(result.transformNode, fixed), moving).mean() < s.GOOD
    assert s.voxels(result.volumeNode).max() > 0.5 * MOVING.max()


def test_threadsChangeNothing(eachLogic):
    pair = s.addPair()
    runs = [eachLogic.register(pair.fixed, pair.moving, threads=count, preset="fast") for count in (1, 8)]
    assert np.array_equal(*[run.transform.steps[0].coefficients for run in runs])


def test_noiseDoesNotPassAsSuccess(eachLogic):
    pair = s.addPair()
    replace(pair.moving, np.random.default_rng(0).random(MOVING.shape, np.float32))
    with pytest.warns(nonrigid.RegistrationWarning):
        result = eachLogic.register(pair.fixed, pair.moving, preset="fast")
    assert result.verdict.status == eachLogic.evaluate(result.transformNode).verdict.status == "failed"
