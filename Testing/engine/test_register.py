import dataclasses
import threading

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
    register,
    through_sitk,
    with_arrays,
    with_moving_moved,
)
from nonrigid import Cancelled, Image, RegistrationError, RegistrationWarning, Transform
from nonrigid.api.verdicts import judge
from nonrigid.stages.pose_search import PoseSearch
from nonrigid.stages.stage import Estimate
from nonrigid.transforms.affine import Affine
from nonrigid.transforms.resampling import resample
from nonrigid.transforms.spline import Spline

both_methods = pytest.mark.parametrize("method", ["ja", "psr"])


@both_methods
@pytest.mark.parametrize("preset", ["default", "fast", "accurate"])
@pytest.mark.parametrize("make", [flat_head, head])
def test_a_known_warp_is_recovered_without_folds(method, preset, make):
    pair = make()
    result = nonrigid.register(pair.fixed.to_sitk(), pair.moving.to_sitk(), method=method, preset=preset)
    mapped = through_sitk(result.transform.to_sitk(), pair.fixed_points)
    assert distances(mapped, pair.moving_points).mean() < GOOD
    assert result.verdict.status == "ok"
    everywhere = result.transform.steps[0].grid.random_points(50_000, np.random.default_rng(0))
    assert jacobian_determinants(result.transform.map_points, everywhere).min() > 0


@both_methods
def test_each_stage_can_be_turned_off(method):
    unwarped = dataclasses.replace(head(), moving=head().fixed, moving_points=head().fixed_points)
    pair = with_moving_moved(unwarped, Affine(np.diag([1.08, 1, 0.95]), np.zeros(3)))
    rigid = register(pair, method, affine=False, bspline=False)
    assert np.linalg.svd(rigid.transform.linear.matrix)[1] == pytest.approx(1)
    affine = register(pair, method, rigid=False, bspline=False)
    assert affine.transform.linear and error(affine, pair) < error(rigid, pair) / 2
    spline = register(pair, method, rigid=False, affine=False)
    assert np.array_equal(spline.transform.steps[-1].matrix, np.eye(3))
    nothing = register(
        pair, method, rigid=False, affine=False, bspline=False, initial_transform=affine.transform
    )
    assert error(nothing, pair) == pytest.approx(error(affine, pair))


@both_methods
def test_the_result_is_the_same_for_any_thread_count(method):
    first, *others = (register(head(), method, threads=n, samples=100_000).transform for n in (1, 8, 8))
    for other in others:
        assert np.array_equal(first.steps[0].coefficients, other.steps[0].coefficients)
        assert np.array_equal(first.steps[1].matrix, other.steps[1].matrix)


def test_a_results_settings_reproduce_it():
    first = register(flat_head(), "psr", preset="fast", seed=5, grid_spacing=30)
    again = register(flat_head(), **dataclasses.asdict(first.settings))
    assert first.transform.steps[0].grid.spacing == pytest.approx(30)
    assert np.array_equal(first.transform.steps[0].coefficients, again.transform.steps[0].coefficients)


def test_progress_rises_to_one_and_previews_the_result():
    steps = []
    result = register(flat_head(), progress=steps.append)
    fractions = [step.fraction for step in steps]
    assert fractions[0] == 0 and fractions[-1] == 1 and np.diff(fractions).min() > -1e-9
    points = flat_head().fixed_points
    assert steps[0].transform().map_points(points) == pytest.approx(points)
    assert steps[-3].transform().map_points(points) == pytest.approx(result.transform.map_points(points))


def test_cancel_raises_and_stop_keeps_the_result_so_far():
    stages = []

    def reached():
        return "B-spline 4/5" in stages

    with pytest.raises(Cancelled):
        register(flat_head(), progress=lambda step: stages.append(step.stage), cancel=reached)
    assert stages[-1] == "B-spline 4/5"
    stages.clear()
    result = register(flat_head(), progress=lambda step: stages.append(step.stage), stop=reached)
    assert result.stopped_early and result.history[-1].stage == "B-spline 4/5"
    assert error(result, flat_head()) < 2 * GOOD


@both_methods
def test_a_deformable_initial_transform_is_kept_in_the_result(method):
    pair = head()
    warp, pose = pair.transform.steps
    half = Transform(Spline(-warp.coefficients / 2, warp.grid), pose)
    result = register(pair, method, initial_transform=half)
    assert error(result, pair) < GOOD
    assert any(step is half.steps[0] for step in result.transform.steps)


@both_methods
def test_four_guides_solve_a_turn_of_120_degrees(method):
    pair = with_moving_moved(head(), motion(np.array([1, 2, 2]) * 40, (50, 0, -80)))
    sloppy = pair.moving_points[:4] + np.random.default_rng(0).normal(0, 1, (4, 3))
    assert error(register(pair, method, guides=(pair.fixed_points[:4], sloppy)), pair) < GOOD


def test_a_guide_pulls_where_the_images_say_nothing():
    pair = flat_head()
    corner = pair.fixed.grid.to_world([[8, 8]])
    target = register(pair).transform.map_points(corner) + np.array([8, 0])
    guided = register(pair, guides=(corner, target))
    assert distances(guided.transform.map_points(corner), target) < 2
    assert error(guided, pair) < GOOD


@both_methods
def test_half_the_liver_landmarks_pull_the_result_and_do_not_spoil_the_others(data, method):
    folder, errors = data / "liver" / "subject18", []
    for phase in ("inhale1", "inhale2"):
        images = [folder / f"{name}.nii.gz" for name in ("exhale", phase)]
        fixed, moving = (
            np.loadtxt(folder / f"{name}_landmarks.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
            for name in ("exhale", phase)
        )
        for guides in (None, (fixed[::2], moving[::2])):
            result = nonrigid.register(*images, method=method, preset="fast", guides=guides)
            errors.append([nonrigid.tre(fixed[k::2], moving[k::2], result.transform).mean for k in (0, 1)])
    at_guides, elsewhere = np.sum(errors[1::2], axis=0) / np.sum(errors[::2], axis=0)
    # Elsewhere, the seed changes the error by more than the guides do.
    assert at_guides < 0.9 and elsewhere < 1.1


def test_a_misleading_search_falls_back_on_the_given_start(monkeypatch):
    wrong = Affine(np.array([[0.0, -1], [1, 0]]), np.zeros(2))
    given = flat_head().transform.steps[1]
    monkeypatch.setattr(PoseSearch, "__call__", lambda *_: Estimate(wrong, reserve=given))
    result = register(flat_head())
    assert error(result, flat_head()) < GOOD
    assert {("Start", "given pose"), ("Linear stages", "discarded")} & {
        (d.subject, d.choice) for d in result.decisions
    }


@both_methods
def test_noise_is_flagged_as_a_failure(method):
    pair = with_arrays(head(), moving=np.random.default_rng(0).random(head().moving.grid.shape))
    with pytest.warns(RegistrationWarning, match="match poorly"):
        assert register(pair, method).verdict.status == "failed"


@both_methods
def test_a_head_against_a_thorax_is_flagged_as_a_failure(data, method):
    thorax = sitk.BinShrink(sitk.ReadImage(data / "popi" / "ct.nii.gz"), [3, 3, 2])
    with pytest.warns(RegistrationWarning):
        result = nonrigid.register(data / "brainweb" / "t1.nii.gz", thorax, method=method, preset="fast")
    assert result.verdict.status == "failed"


def test_any_transform_can_be_judged():
    pair = head()
    assert judge(pair.fixed, pair.moving, pair.transform).status == "ok"
    assert judge(pair.fixed, pair.moving, pair.transform.then(motion((0, 0, 90)))).status != "ok"
    assert "barely overlap" in str(judge(pair.fixed, pair.moving, Transform(motion(shift=(170, 0, 0)))))
    shrink = Affine(np.eye(3) / 2.5, np.zeros(3))
    squeezed = judge(pair.fixed, with_moving_moved(pair, shrink).moving, pair.transform.then(shrink))
    assert squeezed.status == "warning" and "Volumes change" in str(squeezed)


@both_methods
def test_a_sequence_follows_its_frames_and_survives_a_jump(method):
    pair = flat_head()
    warp = pair.transform.steps[0]
    truths = [Transform(Spline(warp.coefficients * share, warp.grid)) for share in (-0.6, -0.3, 0, 0.3, 0.6)]
    truths.append(truths[-1].then(Affine(np.eye(2), np.array([25.0, 0]))))
    frames = [resample(pair.fixed, truth.inverse(), pair.fixed.grid) for truth in truths]
    results = nonrigid.register_sequence(frames, 2, method=method)
    assert np.array_equal(results[2].transform.map_points(pair.fixed_points), pair.fixed_points)
    assert len(results[4].history) < len(results[3].history)
    for result, truth in zip(results, truths, strict=True):
        points = pair.fixed_points
        assert distances(result.transform.map_points(points), truth.map_points(points)).mean() < 0.3


def shifted_frames(count):
    image = flat_head().fixed
    return [resample(image, Transform(Affine(np.eye(2), np.full(2, k))), image.grid) for k in range(count)]


@pytest.mark.parametrize(("count", "reference"), [(1, 0), (2, 1), (5, 0), (6, 4)])
def test_a_sequence_is_the_same_on_any_threads_and_reports_on_the_callers(count, reference):
    frames, points, steps = shifted_frames(count), flat_head().fixed_points, []
    alone = nonrigid.register_sequence(frames, reference, preset="fast", threads=1)
    shared = nonrigid.register_sequence(
        frames,
        reference,
        preset="fast",
        threads=3,
        progress=lambda step: steps.append((step.fraction, threading.current_thread())),
    )
    for k, (first, second) in enumerate(zip(alone, shared, strict=True)):
        assert np.array_equal(first.transform.map_points(points), second.transform.map_points(points))
        assert distances(first.transform.map_points(points), points + reference - k).mean() < 0.5
    fractions, threads = zip(*steps)
    assert set(threads) == {threading.current_thread()}
    assert list(fractions) == sorted(fractions) and fractions[-1] == 1


@pytest.mark.parametrize("bad", [1, 4])
def test_a_bad_frame_in_either_chain_is_named(bad):
    frames = shifted_frames(5)
    frames[bad] = Image(np.zeros_like(frames[0].array), frames[0].grid)
    with pytest.raises(RegistrationError, match=f"rame {bad}"):
        nonrigid.register_sequence(frames, preset="fast", threads=2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"alpha": 1}, "alpha is 1: give a number from 1.000001 to 2"),
        ({"alpha": 2.1}, "alpha"),
        ({"bins": 12.5}, "whole number"),
        ({"smoothness": float("nan")}, "smoothness"),
        ({"patch_size": 4}, "odd"),
        ({"method": "demons"}, "one of ja"),
        ({"preset": "best"}, "one of default"),
        ({"colour": 1}, "no setting 'colour'"),
        ({"threads": 0}, "threads"),
        ({"grid_spacing": 0.001}, "limit is 2,000,000"),
        ({"guides": (np.zeros((3, 2)), np.zeros((2, 2)))}, "3 fixed and 2 moving"),
        ({"guides": (np.zeros((3, 3)), np.zeros((3, 3)))}, "fixed guiding landmarks"),
        ({"initial_transform": Transform.identity(3)}, "initial transform is 3D"),
        ({"initial_transform": Transform(Affine(np.zeros((2, 2)), np.zeros(2)))}, "no inverse"),
    ],
)
def test_bad_settings_are_refused_by_name(keywords, message):
    with pytest.raises(RegistrationError, match=message):
        register(flat_head(), **keywords)


def test_images_that_cannot_be_paired_are_refused():
    volume = head().fixed
    vast = Image(
        np.broadcast_to(np.uint8(0), (10_000,) * 3), dataclasses.replace(volume.grid, shape=(10_000,) * 3)
    )
    for moving, message in (
        (flat_head().moving, "moving image is 2D"),
        (volume.crop((slice(20, 21),)), "swap them"),
        (volume.crop((slice(2), slice(2))), "4 voxels across"),
        (vast, "limit is 2,000,000,000"),
    ):
        with pytest.raises(RegistrationError, match=message):
            nonrigid.register(volume, moving)


def test_sections_that_are_only_roughly_alike_are_not_bent_to_fit():
    rng, grid = np.random.default_rng(0), nonrigid.Grid((300, 300), np.eye(2)[::-1], np.zeros(2))
    shared, first, second = (
        sum(ndimage.gaussian_filter(rng.normal(size=grid.shape), s) * s for s in (2, 5, 12)) for _ in range(3)
    )
    result = nonrigid.register(Image(shared + first, grid), Image(shared + second, grid), detail=False)
    points = grid.random_points(2000, rng)
    assert distances(result.transform.map_points(points), points).mean() < 1


def test_settings_made_directly_take_their_presets_values():
    paper = nonrigid.Settings(preset="paper")
    assert (paper.alpha, paper.bins, paper.samples, paper.regional) == (1.5, 16, 2000, False)  # Li et al.
    assert nonrigid.Settings(preset="paper", bins=20) == dataclasses.replace(paper, bins=20)
