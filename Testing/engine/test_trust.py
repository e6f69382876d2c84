"""A good start is not spoilt, weak evidence is not overrated, and doubt is reported where it belongs."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import nonrigid
from engine.helpers import GOOD, distances, error, flat_head, head, register, with_arrays
from nonrigid import Grid, Image, Transform
from nonrigid.api.verdicts import judge
from nonrigid.optimise.linear_model import rotation_matrix
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.resampling import resample
from nonrigid.transforms.spline import Spline
from nonrigid.tuning import overridden

both_methods = pytest.mark.parametrize("method", ["ja", "psr"])


def dent(pair, place, size):
    """The true transform, after a shift of this size round one place."""
    grid = pair.fixed.grid.respaced(10)
    grid = grid.covering(grid.corners, 3)
    bump = np.exp(-((grid.points() - place) ** 2).sum(axis=-1) / (2 * 30**2))
    return Transform(Spline(np.multiply.outer(size, bump), grid), pair.transform)


@both_methods
@pytest.mark.parametrize("make", [flat_head, head])
def test_the_true_transform_is_not_spoilt(method, make):
    pair = make()
    assert (
        error(register(pair, method, initial_transform=pair.transform), pair)
        < 0.2 * pair.fixed.grid.spacing.min()
    )


@both_methods
def test_a_blurred_hot_spot_is_not_stretched_over_its_organ(method):
    """As in PET with CT: the uptake fills only part of what the other image outlines."""
    fixed, rng = head(80).fixed, np.random.default_rng(0)
    coarse = fixed.grid.respaced(7)
    body = resample(
        Image(ndimage.gaussian_filter((fixed.array > 60) * 1.0, 3), fixed.grid), Transform.identity(3), coarse
    )
    uptake = body.array + 8 * np.exp(-((coarse.points() - (15, 20, 0)) ** 2).sum(axis=-1) / (2 * 12**2))
    result = nonrigid.register(
        fixed, Image(rng.poisson(6 * uptake.clip(0)), coarse), method=method, samples=30_000
    )
    points = np.array([15, 20, 0]) + rng.normal(0, 10, (200, 3))
    assert distances(result.transform.map_points(points), points).mean() < 2


def test_unequal_sharpness_is_not_taken_for_motion():
    pair = head()
    truth = resample(pair.fixed, pair.transform.inverse(), pair.moving.grid, "linear").array
    pair = with_arrays(pair, moving=ndimage.gaussian_filter(truth * 1.0, 1.7))
    with overridden(soft_loss=(0, 0.01)):
        uneven = error(register(pair), pair)
    assert error(register(pair), pair) < 0.85 * uneven


def test_a_deformable_start_is_judged_as_the_warp_that_it_is():
    pair = flat_head()
    guides = pair.fixed_points[:1], pair.moving_points[:1]
    keep = {"guides": guides, "correct_only": True}
    # Any real deformation then fails, and any affine map passes.
    with overridden(least_match={2: (-1, 2)}, least_held=(0, 0, 0), warp_sizes=(0.006, 0.07)):
        assert register(pair, bspline=False).verdict.status != "failed"
        with pytest.warns(nonrigid.RegistrationWarning):
            result = register(pair, initial_transform=pair.transform, **keep)
    assert result.verdict.status == "failed"


def test_a_mask_of_thin_lines_is_enough():
    pair = flat_head()
    lines = np.zeros(pair.fixed.grid.shape, bool)
    lines[20:-20:12, 20:-20] = lines[20:-20, 20:-20:12] = True
    result, points = (
        register(pair, fixed_mask=Image(lines, pair.fixed.grid)),
        pair.fixed.grid.to_world(np.argwhere(lines & (pair.fixed.array > 60))),
    )
    assert distances(result.transform.map_points(points), pair.transform.map_points(points)).mean() < GOOD


@pytest.mark.parametrize(("seed", "degrees", "zoom"), [(0, 4, 1.12), (1, 130, 1), (2, -9, 0.9)])
def test_a_part_is_found_in_the_whole_under_other_shading_and_polarity(seed, degrees, zoom):
    rng, grid = np.random.default_rng(seed), Grid.centred((300, 340), np.eye(2)[::-1], np.zeros(2))
    waves = ndimage.gaussian_filter(rng.normal(size=grid.shape), 9)
    vessels = np.exp(-((waves / waves.std() / 0.15) ** 2))
    part = Grid((150, 160), grid.axes, np.zeros(2))
    truth = Affine.taking(part.centre, rng.uniform(-50, 50, 2), zoom * rotation_matrix(np.radians([degrees])))
    fixed = -resample(Image(vessels, grid), Transform(truth), part).array
    fixed, moving = (
        Image(
            a + rng.normal(0, 0.1, a.shape) + 6 * np.exp(-((g.points() - g.centre) ** 2).sum(axis=-1) / 1e4),
            g,
        )
        for a, g in ((fixed, part), (vessels, grid))
    )
    result, points = nonrigid.register(fixed, moving), part.random_points(200, rng)
    assert distances(result.transform.map_points(points), truth.map_points(points)).mean() < 1
    assert result.verdict.status == "ok"


def test_the_verdict_names_the_place_that_is_wrong():
    pair, place = flat_head(), np.array([35.0, 30])
    verdict = judge(pair.fixed, pair.moving, dent(pair, place, [7, 7]))
    assert verdict.status == "warning" and distances(verdict.places, place).min() < 35
    assert f"{verdict.places[0][0]:.4g}" in verdict.findings[0]


@pytest.mark.parametrize(("make", "axis"), [(flat_head, 1), (head, 2), (head, 0)])
def test_a_mirrored_image_is_named(make, axis):
    pair = make()
    mirrored = with_arrays(pair, moving=np.flip(pair.moving.array, axis))
    result = register(mirrored)
    assert result.verdict.status == "warning" and "mirrored" in result.verdict.findings[0]
    assert "mirrored" in judge(mirrored.fixed, mirrored.moving, result.transform).findings[0]
    assert judge(pair.fixed, pair.moving, pair.transform).status == "ok"


@pytest.mark.parametrize("make", [flat_head, head])
def test_uncertainty_is_about_the_error_of_a_dented_transform(make):
    pair = make()
    ndim, points = pair.fixed.grid.ndim, pair.fixed_points
    wrong = dent(pair, points[0], [6] * ndim)
    image = nonrigid.uncertainty(wrong, pair.fixed, pair.moving)
    assert Image.from_sitk(image).grid.matches(pair.fixed.grid)
    errors = distances(wrong.map_points(points), pair.moving_points)
    foreseen = np.array([image.EvaluateAtPhysicalPoint(point) for point in points.tolist()])
    assert np.corrcoef(errors, foreseen)[0, 1] > 0.9 and 0.7 < foreseen[0] / errors[0] < 1.5


@pytest.mark.parametrize("moving_is_slice", [True, False])
def test_a_slice_has_an_uncertainty_on_its_own_grid(moving_is_slice):
    volume = head().fixed
    moving = Image(np.roll(volume.array, 1, axis=2), volume.grid)
    fixed, thin = (image.crop((slice(22, 23),)) for image in (volume, moving))
    image = nonrigid.register(fixed, thin if moving_is_slice else moving, preset="fast").uncertainty()
    assert Image.from_sitk(image).grid.matches(fixed.grid)
    assert 0 < np.median(sitk.GetArrayFromImage(image)) < 4
