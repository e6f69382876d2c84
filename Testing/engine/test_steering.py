"""Guiding landmarks and structures, rigid structures, and channels."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import nonrigid
from engine.helpers import (
    GOOD,
    QUICK,
    distances,
    error,
    flat_head,
    head,
    jacobian_determinants,
    motion,
    moved,
    register,
)
from nonrigid import Image, RegistrationError, Transform
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.resampling import resample

both_dimensions = pytest.mark.parametrize("make", [flat_head, head])


def ball(grid, centre, radius):
    return Image(
        distances(grid.points().reshape(-1, grid.ndim), centre[: grid.ndim]).reshape(grid.shape) < radius,
        grid,
    )


def dice(fixed, moving, transform):
    carried = resample(Image(moving.array.astype(np.uint8), moving.grid), transform, fixed.grid, "nearest", 0)
    return 2 * (fixed.array & (carried.array > 0)).sum() / (fixed.array.sum() + carried.array.sum())


def has_no_fold(result):
    points = result.fixed_grid.random_points(30_000, np.random.default_rng(0))
    return jacobian_determinants(result.transform.map_points, points).min() > 0


@both_dimensions
def test_structures_meet_against_the_images_and_the_rest_stays(make):
    pair = make()
    centre = np.array([25.0, 30, 0])[: pair.fixed.grid.ndim]
    fixed = ball(pair.fixed.grid, centre, 18)
    moving = ball(pair.moving.grid, pair.transform.map_points([centre])[0] + 7, 21)
    names = {"tumour": fixed, "only here": ball(pair.fixed.grid, -centre, 10)}, {"tumour": moving}
    result = register(pair, guide_labels=names)
    assert dice(fixed, moving, pair.transform) < 0.7 and dice(fixed, moving, result.transform) > 0.85
    far = distances(pair.fixed_points, centre) > 70
    assert (
        distances(result.transform.map_points(pair.fixed_points), pair.moving_points)[far].mean() < 1.5 * GOOD
    )
    assert result.guiding_structures == ("tumour",) and has_no_fold(result)


def test_a_structure_beyond_the_scans_is_not_said_to_have_guided():
    pair = flat_head()
    wide = pair.fixed.grid.covering(pair.fixed.grid.corners, 60)
    labels = {"seen": ball(wide, np.zeros(2), 20), "beyond": ball(wide, np.array([150.0, 0]), 15)}
    assert register(pair, guide_labels=(labels, labels)).guiding_structures == ("seen",)


def test_structures_meet_from_any_distance_and_a_cut_does_not_pull():
    pair, away = head(), motion(shift=(400, 0, 0))
    fixed = ball(pair.fixed.grid, np.zeros(3), 45)
    moving = resample(
        Image(fixed.array * 7, fixed.grid), pair.transform.inverse(), pair.moving.grid, "nearest", 0
    )
    half = (slice(26),)
    labels = Image(fixed.array * 7, fixed.grid).crop(half), moved(moving, away)
    result = nonrigid.register(
        pair.fixed.crop(half), moved(pair.moving, away), guide_labels=labels, search=False, **QUICK
    )
    points = labels[0].grid.to_world(np.argwhere(labels[0].array))
    assert (
        distances(result.transform.map_points(points), pair.transform.then(away).map_points(points)).mean()
        < 1.5 * GOOD
    )


def test_structures_guide_a_slice_of_a_volume():
    image = head().fixed.crop((slice(22, 23),))
    fixed, moving = (ball(image.grid, image.grid.centre + np.array([x, 0, 0]), 25) for x in (0, 8))
    assert dice(fixed, moving, nonrigid.register(image, image, guide_labels=(fixed, moving)).transform) > 0.93


@both_dimensions
@pytest.mark.parametrize("scaled_start", [False, True])
def test_a_rigid_structure_keeps_its_shape(make, scaled_start):
    pair = make()
    ndim, bone = pair.fixed.grid.ndim, ball(pair.fixed.grid, np.array([-25.0, 20, 5]), 22)
    start = Transform(Affine(1.05 * np.eye(ndim), np.zeros(ndim))) if scaled_start else None
    result, points = (
        register(pair, rigid_labels=bone, initial_transform=start),
        bone.grid.to_world(np.argwhere(bone.array)),
    )

    def strain(transform):
        before, after = (
            np.pad(p - p.mean(axis=0), [(0, 0), (0, 3 - ndim)])
            for p in (points, transform.map_points(points))
        )
        return Rotation.align_vectors(after, before)[1] / len(points) ** 0.5

    assert strain(result.transform) < 0.1 < strain(pair.transform) / 5
    assert error(result, pair) < 2 * GOOD and has_no_fold(result)


@both_dimensions
def test_a_correction_meets_its_landmark_and_leaves_the_rest(make):
    pair = make()
    guides = pair.fixed_points[:1], pair.moving_points[:1] + 4
    result = register(pair, guides=guides, initial_transform=pair.transform, correct_only=True)
    moves, apart = (
        distances(result.transform.map_points(pair.fixed_points), pair.moving_points),
        distances(pair.fixed_points, guides[0]),
    )
    assert distances(result.transform.map_points(guides[0]), guides[1]) < 0.25 * pair.fixed.grid.spacing.min()
    assert moves[apart > 70].max() < 0.3 and has_no_fold(result)


@pytest.mark.parametrize("method", ["ja", "psr"])
def test_channels_on_different_grids_each_show_a_half(method):
    pair = flat_head()
    share = np.clip(pair.fixed.grid.points()[..., 0] / 10 + 0.5, 0, 1)
    left, right = (
        Image(part * pair.fixed.array + (1 - part) * 80, pair.fixed.grid) for part in (share, 1 - share)
    )
    turned = Affine(motion((0, 0, 25)).matrix[:2, :2], np.zeros(2)).moved(right.grid.respaced(1.2))
    right = resample(right, Transform.identity(2), turned.covering(right.grid.corners), "linear", np.nan)
    one, both = (
        nonrigid.register(fixed, [pair.moving] * len(fixed), method=method)
        for fixed in ([left], [left, right])
    )
    assert error(both, pair) < error(one, pair) / 2


def test_steering_that_cannot_work_is_refused_before_any_work():
    pair = flat_head()
    one = Image(ball(pair.fixed.grid, np.zeros(2), 20).array * 1, pair.fixed.grid)
    for keywords, message in (
        ({"guide_labels": (one, Image(one.array * 2, one.grid))}, "no structure in common"),
        ({"guide_labels": one}, "both scans"),
        ({"rigid_labels": Image(one.array / 2, one.grid)}, "rigid label map holds"),
        ({"rigid_labels": moved(one, Affine(np.eye(2), np.full(2, 900)))}, "marks nothing"),
        ({"guide_labels": (one, moved(one, Affine(np.eye(2), np.full(2, 900))))}, "within both images"),
        ({"correct_only": True}, "nothing to correct"),
        ({"fixed": [pair.fixed] * 2}, "2 fixed and 1 moving channels"),
        ({"fixed": [pair.fixed, head().fixed], "moving": [pair.moving] * 2}, "channel 2"),
    ):
        with pytest.raises(RegistrationError, match=message):
            nonrigid.register(**{"fixed": pair.fixed, "moving": pair.moving} | keywords, progress=pytest.fail)
