"""The stage of fine detail, and the work that follows a result which has one."""

from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk

import nonrigid
from engine.helpers import distances, flat_head, head, jacobian_determinants, register, rippled, through_sitk
from nonrigid import Grid, Image
from nonrigid.evaluation.deformation import jacobian_map
from nonrigid.stages.fine_detail import _LONGEST_SHIFT
from nonrigid.transforms.fitting import quick_over
from nonrigid.transforms.spline import Spline


@cache
def registered(ndim, **keywords):
    return nonrigid.register(*rippled(ndim)[:2], samples=60_000, search=False, **keywords)


def inner_points(ndim):
    return rippled(ndim)[0].grid.crop([slice(8, -8)] * ndim).random_points(2000, np.random.default_rng(0))


@pytest.mark.parametrize("ndim", [2, 3])
def test_motion_finer_than_the_grid_is_found_and_simpleitk_follows_it(ndim):
    points, truth = inner_points(ndim), rippled(ndim)[2]
    plain, detailed = (
        distances(through_sitk(result.transform.to_sitk(), points), truth(points)).mean()
        for result in (registered(ndim, detail=False), registered(ndim))
    )
    assert detailed < 0.8 * plain


@pytest.mark.parametrize("keywords", [{"detail": False}, {"grid_spacing": 20}, {"preset": "fast"}])
def test_one_spline_and_an_affine_map_are_there_for_the_asking(keywords):
    assert len(registered(2).transform.steps) == 3
    assert len(registered(2, **keywords).transform.steps) <= 2


@pytest.mark.parametrize("method", ["ja", "psr"])
@pytest.mark.parametrize("make", [flat_head, head])
def test_a_difference_of_contrast_is_not_taken_for_detail(method, make):
    assert len(register(make(), method).transform.steps) == 2


def test_nothing_moves_finely_outside_the_mask():
    fixed, moving, _ = rippled(3)
    inside = np.ones(fixed.grid.shape, np.uint8)
    inside[20:52, 24:56, 22:54] = 0
    result = nonrigid.register(fixed, moving, fixed_mask=Image(inside, fixed.grid), samples=60_000)
    detail, rng = result.transform.steps[0], np.random.default_rng(0)
    hole = fixed.grid.crop([slice(32, 40), slice(36, 44), slice(34, 42)]).random_points(200, rng)
    assert distances(detail.map_points(hole), hole).max() < 1e-3
    assert distances(detail.map_points(inner_points(3)), inner_points(3)).mean() > 0.1


@pytest.mark.parametrize("ndim", [2, 3])
def test_no_shifts_within_the_bound_can_fold(ndim):
    rng = np.random.default_rng(0)
    grid = Grid((16,) * ndim, np.eye(ndim), np.zeros(ndim))
    for _ in range(5):
        spline = Spline(_LONGEST_SHIFT * rng.choice([-1.0, 1.0], (ndim, *grid.shape)), grid).tapered()
        assert jacobian_determinants(spline.map_points, spline.grid.random_points(30_000, rng)).min() > 0


def test_resampling_and_the_jacobian_agree_with_simpleitk():
    fixed, moving, _ = rippled(3)
    transform, inner = registered(3).transform, (slice(6, -6),) * 3
    theirs = sitk.GetArrayFromImage(sitk.Resample(moving.to_sitk(), fixed.to_sitk(), transform.to_sitk()))
    ours = sitk.GetArrayFromImage(registered(3).resample(moving))
    assert np.abs(ours - theirs)[inner].max() < 0.05 * moving.array.std()
    field = sitk.TransformToDisplacementField(
        transform.to_sitk(), sitk.sitkVectorFloat64, fixed.to_sitk().GetSize()
    )
    determinants = sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(field))
    assert jacobian_map(transform, fixed.grid).array[inner] == pytest.approx(determinants[inner], abs=0.01)


def test_a_quick_inverse_lands_within_a_fifth_of_a_voxel():
    transform, grid = registered(3).transform, rippled(3)[1].grid
    quick = quick_over(transform.inverse(), grid)
    part = grid.crop([slice(0, None, 9)])
    misses = distances(
        transform.map_points(quick.map_grid(part).reshape(-1, 3)), part.points().reshape(-1, 3)
    )
    assert misses.max() < 0.2 and np.median(misses) < 0.03
