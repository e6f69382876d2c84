import gc

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from engine.helpers import head, random_grid
from nonrigid import Grid, Image, Transform
from nonrigid.images.filtering import blurred
from nonrigid.images.interpolation import Interpolator
from nonrigid.scatter import scatter_add
from nonrigid.separable import apply_along
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.resampling import is_label_map, resample


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("rows", [1, 5, 90])
def test_banded_and_batched_products_equal_a_plain_one(axis, rows):
    rng = np.random.default_rng(0)
    array = rng.normal(size=(70, 61, 83))
    matrix = np.triu(np.tril(rng.normal(size=(rows, array.shape[axis])), 4), -4)
    expected = np.moveaxis(np.tensordot(matrix, array, (1, axis)), 0, axis)
    np.testing.assert_allclose(apply_along(array, matrix, axis), expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(9, 7), (6, 5, 8), (1, 5, 8)])
def test_interpolation_and_its_slopes_match_scipy(shape):
    rng = np.random.default_rng(0)
    channels = rng.random((2, *shape))
    cells = rng.integers(-2, np.add(shape, 1), (300, len(shape)))
    indices = (cells + rng.uniform(0.1, 0.9, cells.shape)).T

    def theirs(at):
        return np.array([ndimage.map_coordinates(c, at, order=1, mode="nearest") for c in channels])

    values, slopes = Interpolator(channels)(indices.astype(np.float32))
    assert values == pytest.approx(theirs(indices), abs=1e-5)
    for slope, step in zip(slopes, 0.01 * np.eye(len(shape))[..., None]):
        assert slope == pytest.approx((theirs(indices + step) - theirs(indices)) / 0.01, abs=1e-4)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_scatter_add_equals_bincount(kind):
    rng = np.random.default_rng(0)
    places, values = rng.integers(50, size=(4, 300), dtype=np.int32), rng.random((4, 300)).astype(kind)
    sums = scatter_add(places, values, 60)
    assert sums.dtype == kind
    assert sums == pytest.approx(np.bincount(places.ravel(), values.ravel(), 60), rel=1e-5)


def test_blurring_matches_scipy():
    array = np.random.default_rng(0).random((20, 90, 31), np.float32)
    image = Image(array, Grid(array.shape, np.diag([2.0, 1, 0.5]), np.zeros(3)))
    expected = ndimage.gaussian_filter(array, (1, 2, 4), mode="nearest", truncate=3)
    np.testing.assert_allclose(blurred(image, 2).array, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_geometry_agrees_with_simpleitk_and_survives_turning_upright(seed):
    rng = np.random.default_rng(seed)
    image = Image(rng.random((4, 5, 6)), random_grid(rng, (4, 5, 6)))
    theirs, upright = image.to_sitk(), image.upright()
    place = theirs.TransformIndexToPhysicalPoint((3, 2, 1))
    assert image.grid.to_world([1, 2, 3]) == pytest.approx(place)
    assert upright.array[*upright.grid.to_index(np.array(place)).round().astype(int)] == theirs[3, 2, 1]
    back = Image.from_sitk(theirs)
    del theirs
    gc.collect()
    assert back.grid.matches(image.grid)
    assert np.array_equal(back.array, image.array)


@pytest.mark.parametrize(("ours", "theirs"), [("linear", sitk.sitkLinear), ("cubic", sitk.sitkBSpline)])
def test_resampling_matches_simpleitk(ours, theirs):
    pair = head()
    moving = Image(pair.moving.array.astype(np.float32), pair.moving.grid)
    expected = sitk.Resample(moving.to_sitk(), pair.fixed.to_sitk(), pair.transform.to_sitk(), theirs)
    result = resample(moving, pair.transform, pair.fixed.grid, ours, background=0)
    np.testing.assert_allclose(result.array, sitk.GetArrayFromImage(expected), atol=1e-4 * moving.array.max())


def test_resampling_through_an_inverse_is_exact_to_a_twentieth_of_a_voxel():
    pair = head(96)
    grid, inverse = pair.moving.grid, pair.transform.inverse()
    ramps = resample(Image(pair.fixed.grid.points(), pair.fixed.grid), inverse, grid).array
    inner = (slice(20, -20, 7),) * 3
    expected = inverse.map_points(grid.points()[inner].reshape(-1, 3))
    assert np.abs(ramps[inner].reshape(-1, 3) - expected).max() < 0.05 * grid.spacing.min()


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float64])
def test_labels_stay_exact(dtype):
    pair = head()
    labels = Image((pair.moving_labels.array.astype(np.int64) * 16777217).astype(dtype), pair.moving.grid)
    result = resample(labels, pair.transform, pair.fixed.grid)
    assert result.array.dtype == dtype
    assert set(np.unique(result.array)) == set(np.unique(labels.array))


def test_scans_are_not_taken_for_labels():
    scan = head().moving
    assert not is_label_map(Image((255 * (scan.array / scan.array.max())).astype(np.uint8), scan.grid))


def test_a_ct_is_surrounded_by_air():
    array = np.random.default_rng(0).integers(-1000, 500, (20, 20)).astype(np.int16)
    image = Image(array, Grid(array.shape, np.eye(2), np.zeros(2)))
    far = Transform(Affine(np.eye(2), np.full(2, 99.0)))
    assert (resample(image, far, image.grid).array == array.min()).all()


@pytest.mark.parametrize("places", [np.int32([0, 5]), np.int32([-1, 0]), np.int32([0]), np.int64([0, 1])])
def test_a_place_out_of_range_is_refused_before_memory_is_touched(places):
    with pytest.raises(IndexError):
        scatter_add(places, np.ones(2, np.float32), 5)
