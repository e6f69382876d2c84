"""Images and transforms on disk: whole, damaged, oversized, and in formats that cannot hold them."""

import gzip
import os
import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from nonrigid import Grid, Image, RegistrationError, tre
from nonrigid.files.image_writing import write_image
from nonrigid.files.images import as_image, read_sequence
from nonrigid.files.outputs import check_outputs, write_text, write_together
from nonrigid.files.transforms import as_transform, write_field, write_transform
from nonrigid.phantom import make_phantom

VOXELS = np.random.default_rng(0).integers(1, 255, (6, 40, 50), np.uint8)
PLAIN = Grid(VOXELS.shape, np.eye(3)[::-1], np.zeros(3))
SHEARED = Grid(VOXELS.shape, PLAIN.axes + np.outer([0, 0.001, 0], [1, 0, 0]), np.array([1.0, 2, 3]))


def write_series(folder, positions, uid="1.2.3", voxels=VOXELS, spacing=1):
    folder.mkdir(exist_ok=True)
    for k, position in enumerate(positions):
        image = sitk.GetImageFromArray(voxels[k : k + 1].astype(np.int16))
        image.SetSpacing([spacing] * 3)
        tags = {"0020|000e": uid, "0008|0060": "CT", "0020|0032": "\\".join(map(str, position))}
        for tag, value in (tags | {"0020|0037": "1\\0\\0\\0\\1\\0", "0020|000d": "1.2"}).items():
            image.SetMetaData(tag, value)
        writer = sitk.ImageFileWriter()
        writer.KeepOriginalImageUIDOn()
        writer.SetFileName(str(folder / f"{uid}-{99 - k}.dcm"))
        writer.Execute(image)
    return folder


@pytest.mark.parametrize(
    "suffix", [".nii", ".nii.gz", ".hdr", ".nrrd", ".mha", ".tif", ".vtk", ".png", ".jpg", ".bmp"]
)
def test_whole_files_are_read_and_truncated_ones_named(tmp_path, suffix):
    path = tmp_path / f"scan{suffix}"
    voxels = VOXELS[0] if suffix in (".png", ".jpg", ".bmp") else VOXELS
    sitk.WriteImage(sitk.GetImageFromArray(voxels), path)
    assert as_image(path).grid.shape == voxels.shape
    cut = path.with_suffix(".img") if suffix == ".hdr" else path
    os.truncate(cut, cut.stat().st_size * 2 // 3)
    with pytest.raises(RegistrationError, match=rf"^The fixed image '.*scan{suffix}'[^\n]*$"):
        as_image(path, "The fixed image")


def test_nifti_packed_in_several_gzip_members_is_whole(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(VOXELS), tmp_path / "a.nii")
    content = (tmp_path / "a.nii").read_bytes()
    (tmp_path / "b.nii.gz").write_bytes(gzip.compress(content[:5000]) + gzip.compress(content[5000:]))
    assert np.array_equal(as_image(tmp_path / "b.nii.gz").array, VOXELS)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd"])
def test_missing_values_stay_missing(tmp_path, suffix):
    voxels = VOXELS.astype(np.float32)
    voxels[1, 2, 3], voxels[5, 39, 49], voxels[0, 0, 0] = np.nan, np.inf, 0
    write_image(Image(voxels, PLAIN), tmp_path / f"a{suffix}")
    found = as_image(tmp_path / f"a{suffix}").array
    assert np.array_equal(np.nan_to_num(found, nan=-1, posinf=-1), np.nan_to_num(voxels, nan=-1, posinf=-1))


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_4d_files(tmp_path, suffix):
    frame = sitk.GetImageFromArray(VOXELS)
    frame.SetSpacing([1, 2, 3])
    sitk.WriteImage(sitk.JoinSeries([frame]), tmp_path / f"one{suffix}")
    sitk.WriteImage(sitk.JoinSeries([frame, frame // 2, frame // 3]), tmp_path / f"three{suffix}")
    single = as_image(tmp_path / f"one{suffix}")
    assert np.array_equal(single.array, VOXELS) and single.grid.spacing.tolist() == [3, 2, 1]
    with pytest.raises(RegistrationError, match="3 frames, numbered 0 to 2"):
        as_image(tmp_path / f"three{suffix}")
    frames = read_sequence(tmp_path / f"three{suffix}").images
    assert np.array_equal(frames[2].array, VOXELS // 3) and frames[2].grid.matches(single.grid)


def test_slicer_s_sequence_file(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(np.stack([VOXELS, VOXELS // 2], -1)), tmp_path / "a.seq.nrrd")
    assert np.array_equal(read_sequence(tmp_path / "a.seq.nrrd").images[1].array, VOXELS // 2)
    with pytest.raises(RegistrationError, match="2 frames"):
        as_image(tmp_path / "a.seq.nrrd")


def test_a_tilted_dicom_series_keeps_its_shear(tmp_path):
    positions = [(5, 6 + 0.5 * k, 7 + 2 * k) for k in range(6)]
    (write_series(tmp_path / "ct", positions) / "notes.txt").write_text("not a slice")
    image = as_image(tmp_path / "ct")
    assert np.array_equal(image.array, VOXELS)
    assert np.allclose(image.grid.to_world([[k, 0, 0] for k in range(6)]), positions)


@pytest.mark.parametrize(
    ("heights", "cause"),
    [([0, 2, 4, 8], "from 2 to 4 mm apart"), ([0, 2, 4] * 2, "6 slices at 3 positions"), ([], "no DICOM")],
)
def test_dicom_folders_that_are_no_volume(tmp_path, heights, cause):
    with pytest.raises(RegistrationError, match=cause):
        as_image(write_series(tmp_path / "ct", [(0, 0, z) for z in heights]))


@pytest.mark.parametrize("method", ["ja", "psr"])
def test_a_dicom_folder_registers_to_a_4d_file_of_one_frame(cli, solid, here, method):
    grid = solid.fixed.grid
    write_series(here / "ct", grid.points()[:, 0, 0], voxels=solid.fixed.array, spacing=grid.spacing[0])
    sitk.WriteImage(sitk.JoinSeries([solid.moving.to_sitk()]), "moving.nii.gz")
    assert cli(f"register ct moving.nii.gz --method {method} --output-transform t.h5").status == 0
    assert tre(solid.fixed_points, solid.moving_points, "t.h5").mean < 0.4 * grid.spacing[0]


def test_several_dicom_series_are_listed(tmp_path):
    write_series(tmp_path, [(0, 0, 0), (0, 0, 1)], "1.2.3")
    write_series(tmp_path, [(0, 0, 0), (0, 0, 1), (0, 0, 2)], "1.2.4")
    with pytest.raises(RegistrationError, match=r"2 series \(2 files.*1\.2\.3.*3 files.*1\.2\.4"):
        as_image(tmp_path)


@pytest.mark.parametrize("size", [0, 1000, 400_000])
def test_a_truncated_last_dicom_slice_is_named(data, tmp_path, size):
    folder = shutil.copytree(data / "files/dicom_ct", tmp_path / "ct", copy_function=shutil.copyfile)
    os.truncate(folder / "00-slice073.dcm", size)
    with pytest.raises(RegistrationError, match="00-slice073"):
        as_image(folder)


def test_public_dicom_matches_simpleitk(data):
    folder = str(data / "files/dicom_ct")
    expected = Image.from_sitk(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder)))
    found = as_image(folder)
    assert np.array_equal(found.array, expected.array) and found.grid.matches(expected.grid)


def test_public_transforms_are_read_or_explained(data):
    causes = {".tfm": "legacy form", "TpsTransform.h5": "ThinPlateSpline"}
    for path in (data / "files/transforms").iterdir():
        if cause := causes.get(path.suffix) or causes.get(path.name):
            with pytest.raises(RegistrationError, match=f"^[^\n]*{cause}[^\n]*displacement field[^\n]*$"):
                as_transform(path)
        else:
            expected = sitk.ReadTransform(path).TransformPoint([3, -20, 11])
            assert as_transform(path).map_points([[3, -20, 11]])[0] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["t.h5", "t.tfm", "t.nrrd", "t.nii.gz"])
@pytest.mark.parametrize("ndim", [2, 3])
def test_transforms_survive_writing(tmp_path, name, ndim):
    phantom = make_phantom(32, ndim)
    if name in ("t.h5", "t.tfm"):
        write_transform(phantom.transform, tmp_path / name)
    else:
        write_field(phantom.transform, phantom.fixed.grid, tmp_path / name)
    points = phantom.fixed.grid.points().reshape(-1, ndim)[::37]
    assert (
        np.abs(as_transform(tmp_path / name).map_points(points) - phantom.transform.map_points(points)).max()
        < 1e-5
    )
    os.truncate(tmp_path / name, (tmp_path / name).stat().st_size // 2)
    with pytest.raises(RegistrationError, match=name):
        as_transform(tmp_path / name)


@pytest.mark.parametrize(
    ("image", "name", "cause"),
    [
        (Image(VOXELS, SHEARED), "a.nii.gz", "a sheared grid"),
        (Image(VOXELS, PLAIN), "a.png", "a 3D image"),
        (Image(VOXELS[0] / 255, Grid((40, 50), np.eye(2)[::-1], np.zeros(2))), "a.png", "64-bit float"),
        (Image(VOXELS[0], Grid((40, 50), np.eye(2)[::-1], np.ones(2))), "a.png", "origin"),
        (Image(VOXELS[0] // 128, Grid((40, 50), np.eye(2)[::-1], np.zeros(2))), "a.jpg", "exact labels"),
        (Image(VOXELS, PLAIN), "a.docx", "no image format"),
    ],
)
def test_a_format_that_would_lose_something_is_refused(tmp_path, image, name, cause):
    with pytest.raises(RegistrationError, match=cause):
        write_image(image, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd"])
def test_formats_that_keep_shear(tmp_path, name):
    write_image(Image(VOXELS, SHEARED), tmp_path / name)
    found = as_image(tmp_path / name)
    assert found.grid.matches(SHEARED) and np.array_equal(found.array, VOXELS)


def test_an_input_is_safe_under_any_name(here):
    write_image(Image(VOXELS, PLAIN), "a.mhd")
    os.symlink("a.mhd", "link.mhd")
    for output in ("a.mhd", f"../{here.name}/a.mhd", "link.mhd", "a.nhdr"):  # the last shares a.raw
        with pytest.raises(RegistrationError, match="would replace an input"):
            check_outputs([output], ["a.mhd"])


def test_outputs_appear_together_or_not_at_all(here):
    write_text("old", "first.txt")
    with pytest.raises(ZeroDivisionError):
        write_together([("first.txt", lambda path: write_text("new", path)), ("second.txt", lambda _: 1 / 0)])
    assert {path.name: path.read_text() for path in here.iterdir()} == {"first.txt": "old"}
