"""What `apply` keeps: labels, segments, frames and their times, through chains and fields."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import nonrigid
from nonrigid.files.images import as_image
from nonrigid.files.landmarks import as_landmarks
from nonrigid.files.transforms import as_transform, write_field, write_transform
from nonrigid.transforms.pixel_values import background_of, is_label_map
from tools.samples import pixels, save, save_nrrd, shift

pytestmark = pytest.mark.usefixtures("here")
NUDGE = (1.4, 0.3, 0.3)  # the nearest voxel is the next along x
SPACE = "space: LPS", "space origin: (0,0,0)"
STEPS = "(1,0,0) (0,1,0) (0,0,1)"
RANDOM = np.random.default_rng(0)
TEXTURE = ndimage.gaussian_filter(RANDOM.normal(size=(24, 24, 24)), 1.5)
TEXTURE /= np.abs(TEXTURE).max()
RADIUS = np.linalg.norm(np.indices(TEXTURE.shape) - 11.5, axis=0)
BODY, NOISE = RADIUS < 8, RANDOM.normal(size=TEXTURE.shape)
PARCELS = RANDOM.permutation(512).reshape(8, 8, 8).repeat(3, 0).repeat(3, 1).repeat(3, 2)
SPECKS = (np.indices(TEXTURE.shape) % 3 == 1).all(axis=0)


def image(array):
    return nonrigid.Image(array, nonrigid.Grid(array.shape[:3], np.eye(3), np.zeros(3)))


def carry(source, output, reference=None):
    return f"apply {source} --transform {shift(*NUDGE)} --reference {reference or source} --output {output}"


def save_points(path, points):
    np.savetxt(path, points, delimiter=",", header="l,p,s")
    return path


LABEL_MAPS = {
    "parcels": PARCELS,
    "one-voxel lesions": PARCELS * SPECKS,
    "floats with NaN around": np.where(BODY, PARCELS, np.nan),
    "stored with a scale": PARCELS * 1.00002,
    "colours": RANDOM.integers(0, 256, (512, 3), np.uint8)[PARCELS],
}
SCANS = {
    "8 bits": (120 + 100 * TEXTURE).astype(np.uint8),
    "small in padding and air": np.select([RADIUS < 5, RADIUS < 13], [500 * TEXTURE, -1000], -3024).astype(
        int
    ),
    "a ramp across slices": np.indices(TEXTURE.shape)[0] * 9,
    "fractions": PARCELS / 700,
    "a photograph": (120 + 100 * np.stack([TEXTURE, -TEXTURE, TEXTURE.T], -1)).astype(np.uint8),
}


@pytest.mark.parametrize("kind", LABEL_MAPS | SCANS)
def test_label_maps_are_told_from_scans(kind):
    assert is_label_map(image((LABEL_MAPS | SCANS)[kind])) == (kind in LABEL_MAPS)


def test_public_label_maps_are_told_from_scans(data):
    for path in [*data.glob("hippocampus/003*"), *data.glob("lung/baseline*.gz"), *data.glob("*/*/he.jpg")]:
        found = is_label_map(nonrigid.Image.from_sitk(sitk.ReadImage(path)))
        assert found == ("labels" in path.name or "mask" in path.name), path


def test_a_file_may_say_that_it_holds_labels(cli):
    speckle = RANDOM.integers(0, 99, (9, 9, 9), np.int16)
    file = nibabel.Nifti1Image(speckle.T, np.diag([-1, -1, 1, 1]))
    file.header.set_intent("label")
    nibabel.save(file, "a.nii")
    assert cli(carry("a.nii", "out.nii")).status == 0
    assert np.array_equal(pixels("out.nii")[..., :-1], speckle[..., 1:])


@pytest.mark.parametrize(
    ("voxels", "background"),
    [
        (np.where(BODY, 500 * TEXTURE, -1000), -1000),
        (np.select([BODY, RADIUS < 13], [500 * TEXTURE, -1000], -32768), -1000),
        (np.where(RADIUS < 2, -990, 100 * TEXTURE), -990),  # cropped within the body, with some gas
        (np.where(BODY, 200 * TEXTURE, -160).clip(-160), -160),  # windowed
        (np.where(BODY, 1 + TEXTURE, -0.7), -0.7),  # standardised
        (np.where(BODY, 1000 * TEXTURE, 0), 0),
        (np.where(BODY, 8 * TEXTURE, np.nan), 0),
        (8 * TEXTURE, 0),
        (3000 * TEXTURE, 0),
        (50 * BODY + NOISE, 0),
        (100 + TEXTURE, 0),
    ],
)
def test_background(voxels, background):
    assert background_of(image(voxels)) == pytest.approx(background)


def save_segments(path, segments):
    """`segments` are (name, layer, value, region)."""
    layers = np.zeros((12, 12, 12, 1 + max(segment[1] for segment in segments)), np.uint8)
    keys = ["Segmentation_ReferenceImageExtentOffset:=4 5 6"]
    for k, (name, layer, value, region) in enumerate(segments):
        layers[(*region, layer)] = value
        fields = {"ID": f"s{k}", "Name": name, "Layer": layer, "LabelValue": value, "Color": f"0.{k} 1 0"}
        keys += [f"Segment{k}_{key}:={text}" for key, text in (fields | {"Extent": "0 3 0 3 0 3"}).items()]
    kinds = "kinds: list domain domain domain", f"space directions: none {STEPS}"
    return save_nrrd(path, layers, *SPACE, *kinds, *keys), layers


CORE, SHELL, SIDE = np.s_[4:8, 4:8, 4:8], np.s_[2:10, 2:10, 3:10], np.s_[1:3, 1:3, 2:11]


def read_in_slicer(path, kind, storage):
    import slicer

    scene = slicer.vtkMRMLScene()
    node, reader = scene.AddNode(getattr(slicer, kind)()), scene.AddNode(getattr(slicer, storage)())
    reader.SetFileName(str(Path(path).resolve()))
    assert reader.ReadData(node)
    return node, scene


@pytest.mark.parametrize("count", [1, 2, 6])
@pytest.mark.host
def test_slicer_reads_carried_segments_whole(cli, count):
    segments = [(f"Rein \\\\ 肾 {k}", k, k + 2, [CORE, SHELL][k % 2]) for k in range(count)]
    path, layers = save_segments("in.seg.nrrd", segments)
    assert cli(carry(path, "out.seg.nrrd")).status == 0
    expected = np.roll(layers, -1, axis=2)
    assert np.array_equal(pixels("out.seg.nrrd"), expected.squeeze())
    node, _ = read_in_slicer("out.seg.nrrd", "vtkMRMLSegmentationNode", "vtkMRMLSegmentationStorageNode")
    for k in range(count):
        segment = node.GetSegmentation().GetSegment(f"s{k}")
        assert (segment.GetName(), segment.GetColor()) == (f"Rein \\ 肾 {k}", pytest.approx((k / 10, 1, 0)))
        voxels = np.asarray(segment.GetRepresentation("Binary labelmap").GetPointData().GetScalars())
        assert (voxels == segment.GetLabelValue()).sum() == np.count_nonzero(expected[..., k])


def test_layers_need_a_format_that_holds_them(refused):
    path, _ = save_segments("in.seg.nrrd", [("a", 0, 1, CORE), ("b", 1, 1, SHELL)])
    refused(carry(path, "out.nii.gz"), "overlapping segments", ".seg.nrrd")


def test_python_keeps_segments_and_masks_by_all_layers():
    path, layers = save_segments("in.seg.nrrd", [(f"n{k}", k, 1, [CORE, SIDE][k == 3]) for k in range(4)])
    assert np.array_equal(as_image(path).array != 0, layers.any(axis=-1))
    scan = sitk.GetImageFromArray(TEXTURE[:12, :12, :12] + 9 * layers[..., 0])
    result = nonrigid.register(scan, scan, preset="fast", bspline=False, affine=False)
    for source in (path, sitk.ReadImage(path)):
        carried = result.resample(source)
        assert np.array_equal(sitk.GetArrayFromImage(carried), layers)
        assert carried.GetMetaData("Segment3_Name") == "n3"


def test_segments_are_paired_by_name(cli, refused):
    save_segments("f.seg.nrrd", [("tumour", 0, 1, CORE), ("liver", 1, 1, SHELL), ("rib", 0, 2, SIDE)])
    save_segments("m.seg.nrrd", [("liver", 0, 1, SHELL), ("tumour", 0, 2, CORE), ("skin", 1, 1, SIDE)])
    line = f"evaluate {shift(0, 0, 0)} --fixed-labels f.seg.nrrd --moving-labels"
    found = cli(f"{line} m.seg.nrrd --json").json
    dice = {name: entry["dice"] for name, entry in found["overlap"].items()}
    assert dice == {"tumour": 1, "liver": pytest.approx(2 * 384 / (448 + 384))}
    assert found["unpaired_segments"] == ["rib", "skin"] and "rib, skin" in cli(f"{line} m.seg.nrrd").out
    refused(f"{line} {save('plain.nrrd', PARCELS)}", "f.seg.nrrd", "only names can pair")
    refused(f"{line} {save_segments('x.seg.nrrd', [('lung', 0, 1, CORE)])[0]}", "share no name")
    refused(f"{line} {save_segments('x.seg.nrrd', [('rib', 0, 1, CORE), ('rib', 0, 2, SIDE)])[0]}", "two")


FRAMES = np.stack([0 * TEXTURE, TEXTURE + 1, 2 * TEXTURE + 2]).astype(np.float32)
NUDGED = ndimage.shift(FRAMES, (0, *np.negative(NUDGE[::-1])), order=1, mode="nearest")[..., :-1]


def save_sequence(values, last=True, frames=FRAMES):
    """As Slicer saves one, with the frames along the last axis or, before version 5.10, the first."""
    order = slice(None, None, 1 if last else -1)
    fields = {"kinds": ["domain domain domain", "list"], "space directions": [STEPS, "none"]}
    fields |= {"labels": ['"" "" ""', '"delay"'], "units": ['"" "" ""', '"ms"']}
    lines = [f"{field}: {' '.join(parts[order])}" for field, parts in fields.items()]
    lines += [f"axis {3 * last} index type:=numeric", f"axis {3 * last} index values:={values}", "Site:=Umeå"]
    return save_nrrd("in.seq.nrrd", frames if last else np.moveaxis(frames, 0, -1), *SPACE, *lines)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_4d_image_keeps_its_times(cli, suffix):
    sitk.WriteImage(sitk.JoinSeries(list(map(sitk.GetImageFromArray, FRAMES)), 7, 2.5), f"in{suffix}")
    assert cli(carry(f"in{suffix}", f"out{suffix}")).status == 0
    result = sitk.ReadImage(f"out{suffix}")
    assert (result.GetOrigin()[3], result.GetSpacing()[3]) == (7, 2.5)
    assert np.allclose(pixels(f"out{suffix}")[..., :-1], NUDGED, atol=1e-5)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_many_components_stay_components(cli, suffix):
    path = save(f"in{suffix}", np.moveaxis(FRAMES[[0, 1, 2] * 2], 0, -1), isVector=True)
    assert cli(carry(path, f"out{suffix}")).status == 0
    assert np.allclose(pixels(f"out{suffix}")[:, :, :-1, 5], NUDGED[2], atol=1e-5)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("command", ["apply", "sequence"])
@pytest.mark.host
def test_slicer_reads_a_sequence_s_index(cli, command, last):
    path = save_sequence("0 40 250", last, FRAMES if command == "apply" else FRAMES[[1, 2, 1]])
    if command == "apply":
        assert cli(carry(path, "out.seq.nrrd")).status == 0
        assert np.allclose(np.moveaxis(pixels("out.seq.nrrd"), -1, 0)[..., :-1], NUDGED, atol=1e-5)
    else:
        run = cli(f"sequence {path} --output t --output-volume out.seq.nrrd --preset fast --no-bspline")
        frames = list(map(sitk.GetImageFromArray, FRAMES[[1, 2, 1]]))
        decisions = nonrigid.register_sequence(frames, 0, preset="fast", bspline=False)[2].decisions
        assert run.status == 0 and str(decisions[0]) in run.out.partition("Frame 2")[2]
    node, _ = read_in_slicer("out.seq.nrrd", "vtkMRMLSequenceNode", "vtkMRMLVolumeSequenceStorageNode")
    assert [node.GetNthIndexValue(k) for k in range(3)] == ["0", "40", "250"]
    assert (node.GetIndexName(), node.GetIndexUnit(), node.GetAttribute("Site")) == ("delay", "ms", "Umeå")


def test_a_sequence_goes_to_nifti_only_if_its_times_fit(cli, refused):
    refused(carry(save_sequence("0 40 250"), "out.nii"), "delay does not rise evenly", ".seq.nrrd")
    assert cli(carry(save_sequence("0 40 80"), "out.nii")).status == 0
    header = nibabel.load("out.nii").header
    assert (header.get_zooms()[3], header.get_xyzt_units()[1]) == (pytest.approx(0.04), "sec")


def test_a_chain_starts_at_the_fixed_image_and_resamples_once(cli, refused):
    first, second = sitk.Euler3DTransform((12, 12, 12), 0, 0, 0.4), sitk.TranslationTransform(3, NUDGE)
    sitk.WriteTransform(first, "a.tfm"), sitk.WriteTransform(second, "b.h5")
    both, chain = "--transform a.tfm --transform b.h5", sitk.CompositeTransform([second, first])
    fixed = RANDOM.uniform(0, 20, (4, 3))
    save_points("f.csv", fixed), save_points("m.csv", list(map(chain.TransformPoint, fixed)))
    assert cli(f"tre f.csv m.csv {both} --json").json["maximum"] < 1e-9
    assert (
        cli("evaluate a.tfm b.h5 --fixed-points f.csv --moving-points m.csv --json").json["tre"]["mean"]
        < 1e-9
    )
    assert cli(f"apply m.csv {both} --output back.csv").status == 0
    assert np.allclose(as_landmarks("back.csv").points, fixed)
    assert cli(f"apply {save('a.nrrd', NOISE)} {both} --reference a.nrrd --output b.nrrd").status == 0
    assert np.allclose(
        pixels("b.nrrd"), sitk.GetArrayFromImage(sitk.Resample(sitk.ReadImage("a.nrrd"), chain))
    )
    stages = "--no-search --no-rigid --no-affine --no-bspline --no-detail"
    cli(f"register b.nrrd a.nrrd {both.replace('--', '--initial-')} {stages} --output-transform t.h5")
    assert nonrigid.tre("f.csv", "m.csv", "t.h5").maximum < 1e-6
    refused(
        f"apply a.nrrd {both} --reference a.nrrd --reference b.nrrd --output c.nrrd", "--reference", "twice"
    )


@pytest.mark.parametrize("degrees", [0, 30, 180])
@pytest.mark.parametrize("path", ["field.nrrd", "field.nii.gz"])
def test_a_field_is_inverted_across_any_pose(cli, path, degrees):
    phantom = nonrigid.make_phantom(32)
    pose = sitk.Euler3DTransform((0, 0, 0), 0.2, 0, np.radians(degrees), (220, -190, 30))
    truth, grid = as_transform([phantom.transform, pose]), phantom.fixed.grid
    write_field(truth, grid, path)
    field, fixed = as_transform(path), grid.random_points(200, RANDOM)
    moving = field.map_points(fixed)
    assert np.abs(field.inverse().map_points(moving) - fixed).max() < 1e-4
    beyond = grid.centre + 1.3 * (grid.corners - grid.centre)
    assert not grid.contains(grid.to_index(field.inverse().map_points(truth.map_points(beyond)))).any()
    write_transform(field.inverse(), "inverse.h5")
    stored = np.array(list(map(sitk.ReadTransform("inverse.h5").TransformPoint, moving)))
    assert np.linalg.norm(stored - fixed, axis=1).mean() < 0.05 * grid.spacing[0]


def save_field(*keys):
    """From 0 to 20 mm, it takes x to 1.5 x + 30."""
    vectors = np.zeros((3, 3, 3, 3))
    vectors[..., 0] = [30, 35, 40]
    axes = "kinds: vector domain domain domain", f"space directions: none {STEPS.replace('1', '10')}"
    return save_nrrd("field.nrrd", vectors, *SPACE, *axes, *keys)


def test_slicer_s_fields_map_either_way_and_hold_beyond_their_edge():
    near, far = [[10, 5, 5], [90, 5, 5]], [[45, 5, 5], [130, 5, 5]]
    assert nonrigid.tre(near, far, save_field("displacement field type:=resampling")).maximum < 1e-5
    assert nonrigid.tre(far, near, save_field("displacement field type:=modeling")).maximum < 1e-5


def test_fields_that_would_mislead_are_refused(refused):
    line = f"apply {save_points('p.csv', [[10, 5, 5], [90, 5, 5]])} --to moving --output q.csv --transform"
    refused(f"{line} {save_field()}", "1 of its points outside the displacement field")
    refused(f"{line} {save_field('measurement frame: (0,1,0) (1,0,0) (0,0,1)')}", "field.nrrd", "LPS")
    refused(f"{line} {save_field('displacement field type:=other')}", "field.nrrd", "modeling")
