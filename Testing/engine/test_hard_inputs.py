"""Images as people have them, with default settings. Testing/tools has files, Testing/extension nodes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import nonrigid
from engine.helpers import (
    GOOD,
    distances,
    error,
    flat_head,
    head,
    jacobian_determinants,
    motion,
    moved,
    through_sitk,
    with_arrays,
    with_moving_moved,
)
from nonrigid import Grid, Image, RegistrationError, Transform
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.resampling import resample

pytestmark = pytest.mark.parametrize("method", ["ja", "psr"])


def register(pair, method, **keywords):
    return nonrigid.register(pair.fixed, pair.moving, method=method, **keywords)


@cache
def plain(method, make=head):
    return register(make(), method)


def mapped(result, pair):
    return result.transform.map_points(pair.fixed_points)


def regridded(image, grid):
    return resample(Image(image.array.astype(np.float32), image.grid), Transform.identity(3), grid, "cubic")


@pytest.mark.parametrize("seed", range(3))
def test_45_degrees_and_any_shift_need_no_start(method, seed):
    rng = np.random.default_rng(seed)
    axis = rng.normal(size=3)
    undone = head().transform.steps[1].inverse()
    pair = with_moving_moved(
        head(), undone.then(motion(45 * axis / np.linalg.norm(axis), rng.normal(0, 200, 3)))
    )
    assert error(register(pair, method), pair) < GOOD


def test_an_initial_transform_is_the_start_and_part_of_the_result(method):
    far = motion((0, 150, 0), (200, 0, 0))
    pair = with_moving_moved(head(), far)
    assert error(register(pair, method, initial_transform=far.to_sitk()), pair) < GOOD


@pytest.mark.parametrize("shift", [0, 150])
@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_a_slab_finds_or_keeps_its_place_in_a_whole_head(method, side, shift):
    pair = head(64)
    slab = getattr(pair, side).crop((slice(32, 44),))
    inside = np.abs(getattr(pair, f"{side}_points")[:, 2] - slab.grid.centre[2]) < 15
    pair = replace(
        pair, **{side: slab}, fixed_points=pair.fixed_points[inside], moving_points=pair.moving_points[inside]
    )
    pair = with_moving_moved(pair, motion(shift=(shift, 0, -shift)))
    assert error(register(pair, method), pair) < GOOD


@pytest.mark.parametrize("seed", range(2))
def test_axis_order_flips_and_origin_change_nothing(method, seed):
    rng = np.random.default_rng(seed)
    pair, shift = head(), motion(shift=rng.normal(0, 500, 3))

    def stored_otherwise(image):
        order = rng.permutation(3)
        grid = Grid(tuple(np.array(image.grid.shape)[order]), image.grid.axes[:, order], image.grid.origin)
        flips = tuple(slice(None, None, step) for step in rng.choice([-1, 1], 3))
        return moved(Image(image.array.transpose(order), grid).crop(flips), shift).to_sitk()

    result = nonrigid.register(stored_otherwise(pair.fixed), stored_otherwise(pair.moving), method=method)
    same = Transform(shift, result.transform, shift.inverse()).map_points(pair.fixed_points)
    assert distances(same, mapped(plain(method), pair)).mean() < 0.05 * pair.fixed.grid.spacing.min()


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_units_change_nothing(method, unit):
    pair, scale = head(), Affine(unit * np.eye(3), np.zeros(3))
    result = nonrigid.register(moved(pair.fixed, scale), moved(pair.moving, scale), method=method)
    same = result.transform.map_points(unit * pair.fixed_points) / unit
    assert distances(same, mapped(plain(method), pair)).mean() < 0.025 * pair.fixed.grid.spacing.min()


@pytest.mark.parametrize(
    ("dtype", "top", "offset"), [(np.uint16, 60_000, 0), (np.float64, 1e-9, 0), (np.int16, 2000, -3000)]
)
def test_pixel_type_and_intensity_scale_change_nothing(method, dtype, top, offset):
    pair = flat_head()
    arrays = [
        (i.array * (top / float(i.array.max())) + offset).astype(dtype) for i in (pair.fixed, pair.moving)
    ]
    result = register(with_arrays(pair, *arrays), method)
    assert distances(mapped(result, pair), mapped(plain(method, flat_head), pair)).mean() < 0.1
    assert sitk.GetArrayFromImage(result.resample(Image(arrays[1], pair.moving.grid))).dtype == dtype


def test_oblique_thick_slices(method):
    pair = head(96)
    axes = motion((20, -10, 30)).matrix @ np.eye(3)[::-1] * [6, 0.5, 0.5]
    thick = regridded(pair.moving, Grid.centred((34, 420, 400), axes, pair.moving.grid.centre))
    assert error(register(replace(pair, moving=thick), method), pair) < GOOD


@pytest.mark.parametrize("shear", [0.001, np.tan(np.radians(15))])
def test_sheared_grids(method, shear, tmp_path):
    pair, tilt = head(64), Affine(np.array([[1, 0, 0], [0, 1, shear], [0, 0, 1]]), np.zeros(3))
    fixed, moving = (regridded(image, tilt.moved(image.grid)) for image in (pair.fixed, pair.moving))
    result = nonrigid.register(fixed, moving, method=method)
    sitk.WriteTransform(result.transform.to_sitk(), tmp_path / "sheared.h5")
    saved = sitk.ReadTransform(tmp_path / "sheared.h5")
    assert distances(through_sitk(saved, pair.fixed_points), pair.moving_points).mean() < GOOD
    assert Image.from_sitk(result.resample(moving)).grid.matches(fixed.grid)


@pytest.mark.parametrize(("axis", "slices"), [(0, 1), (2, 1), (0, 2), (1, 3)])
def test_single_slices_and_thin_volumes(method, axis, slices):
    flat, pose = flat_head(), motion((10, 25, -15), (5, 6, 7))

    def solid(image):
        array = np.repeat(np.expand_dims(image.array, axis), slices, axis)
        axes = np.insert(np.vstack([image.grid.axes, [0, 0]]), axis, [0, 0, 2], axis=1)
        return moved(Image(array, Grid.centred(array.shape, axes, np.zeros(3))), pose)

    fixed, moving = (
        pose.map_points(np.pad(p, [(0, 0), (0, 1)])) for p in (flat.fixed_points, flat.moving_points)
    )
    transform = nonrigid.register(solid(flat.fixed), solid(flat.moving), method=method).transform
    assert distances(through_sitk(transform.to_sitk(), fixed), moving).mean() < GOOD
    assert (
        distances(through_sitk(transform.inverse().to_sitk(), transform.map_points(fixed)), fixed).max() < 0.1
    )


def test_colour_is_registered_by_luminance_and_kept(method):
    pair = flat_head()
    grey = pair.moving.array / pair.moving.array.max()
    colour = (255 * np.stack([1 - grey, grey, np.full_like(grey, 0.5)], axis=-1)).astype(np.uint8)
    pair = with_arrays(pair, moving=colour)
    result = register(pair, method)
    assert error(result, pair) < GOOD
    assert sitk.GetArrayFromImage(result.resample(pair.moving))[64, 50, 2] == 127


@pytest.mark.parametrize("shape", [(1, 50, 35), (16, 16, 16)], ids=["one slice", "half a per cent"])
def test_a_mask_on_another_grid_decides_what_is_aligned(method, shape):
    source = head(96).fixed
    step = source.grid.spacing[0]
    left = source.grid.points()[..., 0] < 0
    torn = np.where(left, np.roll(source.array, 2, axis=1), np.roll(source.array, -2, axis=1))
    for side in (-1, 1):
        grid = Grid.centred(shape, 2 * np.eye(3)[::-1] / [1, 1, 1.5], np.array([side * 32.0, 0, 0]))
        mask = Image(np.full(shape, 5, np.int16), grid)
        result = nonrigid.register(source, Image(torn, source.grid), method=method, fixed_mask=mask)
        moves = result.transform.map_points([grid.centre]) - grid.centre
        assert moves[0] == pytest.approx([0, -side * 2 * step, 0], abs=0.3)


def test_a_moving_mask_hides_a_decoy(method):
    pair = flat_head()
    hidden = np.zeros(pair.moving.grid.shape, bool)
    hidden[:45] = True
    decoy = with_arrays(
        pair, moving=np.where(hidden, np.roll(pair.moving.array, 6, axis=1), pair.moving.array)
    )
    points = pair.transform.inverse().map_points(pair.moving.grid.to_world([[38, 40], [38, 55], [38, 70]]))
    errors = [
        distances(
            register(decoy, method, moving_mask=mask).transform.map_points(points),
            pair.transform.map_points(points),
        ).mean()
        for mask in (None, Image(~hidden, pair.moving.grid))
    ]
    assert errors[1] < errors[0] / 2


def test_inputs_with_nothing_to_align_are_named(method):
    pair = flat_head()
    zeros, ones = (Image(np.full(pair.fixed.grid.shape, v), pair.fixed.grid) for v in (0, 1))
    away = moved(ones, Affine(np.eye(2), np.full(2, 900.0)))
    for keywords, message in (
        ({"fixed_mask": zeros}, "fixed mask is empty"),
        ({"moving_mask": zeros}, "moving mask is empty"),
        ({"fixed_mask": away}, "fixed mask lies outside"),
        ({"fixed_mask": ones, "moving_mask": away}, "masks do not overlap"),
    ):
        with pytest.raises(RegistrationError, match=message):
            register(pair, method, **keywords)
    for values in (ones.array, np.full(ones.array.shape, np.nan)):
        with pytest.raises(RegistrationError, match="moving image is constant"):
            register(with_arrays(pair, moving=values), method)


@pytest.mark.parametrize("fault", ["nan", "padding -32768", "padding -3024", "metal", "hot voxel"])
def test_bad_voxels_cost_no_accuracy(method, fault):
    pair, rng = head(), np.random.default_rng(0)
    arrays = [i.array * (2000.0 / i.array.max()) - 1000 for i in (pair.fixed, pair.moving)]
    for array in arrays:
        if fault == "nan":
            array[rng.random(array.shape) < 0.01] = np.nan
            array[:, :8], array[20, 20, 20] = np.nan, np.inf
        elif fault == "metal":
            array[*(slice(n, n + 3) for n in rng.integers(15, 30, 3))] = 30_000
        elif fault == "hot voxel":
            array[*rng.integers(15, 30, 3)] = 1e9
        else:
            array[np.linalg.norm(pair.fixed.grid.points()[..., :2], axis=-1) > 108] = int(fault.split()[1])
    assert error(register(with_arrays(pair, *arrays), method), pair) < error(plain(method), pair) + 0.15


@pytest.mark.parametrize("stripped_is_fixed", [True, False])
def test_a_stripped_brain_is_not_stretched_to_the_scalp(data, method, stripped_is_fixed):
    brain, whole = (
        nonrigid.Image.from_sitk(sitk.ReadImage(data / "icbm152/icbm152_t1.nii.gz")),
        data / "brainweb/t1.nii.gz",
    )
    if stripped_is_fixed:
        transform = nonrigid.register(brain, whole, method=method).transform
    else:
        transform = nonrigid.register(whole, brain, method=method).transform.inverse()
    inside = brain.grid.to_world(np.argwhere(brain.array > 0)[::500])
    # Both are in MNI space. Filling the scalp would add over half to the volume.
    assert jacobian_determinants(transform.map_points, inside).mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("make", [flat_head, head])
def test_an_image_against_itself_stays_put(method, make):
    image = make().fixed
    points = image.grid.random_points(2000, np.random.default_rng(0))
    result = nonrigid.register(image, image, method=method)
    assert distances(result.transform.map_points(points), points).max() < 0.05 * image.grid.spacing.min()


def test_a_pure_shift_gives_a_tre_near_zero(method):
    pair, shift = head(), motion(shift=(10, 0, 0))
    result = nonrigid.register(pair.fixed, moved(pair.fixed, shift), method=method)
    assert nonrigid.tre(pair.fixed_points, shift.map_points(pair.fixed_points), result.transform).mean < 0.15


def test_the_warp_fades_outside_a_small_fixed_image(method):
    pair = head(96)
    small = pair.fixed.crop(tuple(slice(n // 3, 2 * n // 3) for n in pair.fixed.grid.shape))
    transform = nonrigid.register(small, pair.moving, method=method).transform
    rng = np.random.default_rng(0)
    inside, anywhere = small.grid.random_points(200, rng), pair.fixed.grid.random_points(20_000, rng)
    assert distances(transform.map_points(inside), pair.transform.map_points(inside)).mean() < GOOD
    assert jacobian_determinants(transform.map_points, anywhere).min() > 0
    corners = pair.fixed.grid.corners
    assert transform.map_points(corners) == pytest.approx(transform.steps[1].map_points(corners))


@pytest.mark.filterwarnings("ignore::nonrigid.RegistrationWarning")
def test_a_disc_against_a_c_does_not_fold(method):
    grid = Grid.centred((128, 128), np.eye(2)[::-1], np.zeros(2))
    x, y = np.moveaxis(grid.points(), -1, 0)
    disc = np.hypot(x, y) < 40
    letter = disc & (np.hypot(x, y) > 20) & ~((x > 0) & (np.abs(y) < 12))
    images = [Image(ndimage.gaussian_filter(shape * 1.0, 1), grid) for shape in (disc, letter)]
    for pair in (images, images[::-1]):
        transform = nonrigid.register(*pair, method=method).transform
        points = grid.covering(grid.corners, 40).random_points(100_000, np.random.default_rng(0))
        assert jacobian_determinants(transform.map_points, points).min() > 0
        assert distances(transform.inverse().map_points(transform.map_points(points)), points).max() < 0.01


def test_a_turned_warp_and_its_inverse_are_read_by_simpleitk(method, tmp_path):
    pair = with_moving_moved(head(), motion((0, 0, 20)))
    transform = register(pair, method).transform
    points = start = pair.fixed.grid.random_points(3000, np.random.default_rng(0))
    for way in (transform, transform.inverse()):
        sitk.WriteTransform(way.to_sitk(), tmp_path / "way.h5")
        points = through_sitk(sitk.ReadTransform(tmp_path / "way.h5"), points)
    assert distances(points, start).max() < 0.05 * pair.fixed.grid.spacing.min()


def test_large_voxels_do_not_pass_two_contrasts_off_as_one(method):
    pair = nonrigid.make_phantom(32, seed=1)
    assert error(register(pair, method), pair) < 0.4 * pair.fixed.grid.spacing.max()
