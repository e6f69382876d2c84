"""Each measure's value against its formula, and its derivative against finite differences."""

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import BSpline

from nonrigid import Settings
from nonrigid.measures.histogram import Binning
from nonrigid.recipes.measures import named_measure
from nonrigid.recipes.published import published_measure
from nonrigid.settings import METHODS

COUNT, BINS = 3000, 16
ONE_REGION = np.zeros(COUNT, np.intp)


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    fixed = rng.beta(2, 3, (1, COUNT))
    moving = 0.1 + 0.6 * np.sin(2.2 * fixed) + 0.2 * rng.random((1, COUNT))
    return fixed.astype(np.float32), moving.astype(np.float32)


def mean_cost(method, fixed, moving, regions=ONE_REGION, **settings):
    measure = published_measure(Settings(method, "paper", bins=BINS, **settings))
    return measure.compare(fixed, regions)(moving)[0] / COUNT


def joint_distribution(fixed, moving):
    """Li's eq. 20. The moving range leaves room for the window's tails within the bins."""
    cubic = BSpline.basis_element(np.arange(-2, 3), extrapolate=False)
    rows = np.floor(fixed.T * BINS) == np.arange(BINS)
    columns = np.nan_to_num(cubic(np.arange(BINS) - 1 - moving.T.astype(float) * (BINS - 3)))
    joint = rows.T @ columns / COUNT
    return joint[joint.any(axis=1)]


def entropies(joint):
    return [stats.entropy(p) for p in (joint.sum(axis=1), joint.sum(axis=0), joint.ravel())]


@pytest.mark.parametrize("alpha", [1.01, 1.1, 1.5, 2])
def test_jensen_arimoto_equals_its_definition_and_keeps_its_bounds(samples, alpha):
    def arimoto(p):  # eq. 1
        return alpha / (alpha - 1) * (1 - (p**alpha).sum() ** (1 / alpha))

    joint = joint_distribution(*samples)
    weights = joint.sum(axis=1)
    divergence = arimoto(joint.sum(axis=0)) - sum(w * arimoto(row / w) for w, row in zip(weights, joint))  # 5
    norms = (
        (joint.sum(axis=0) ** alpha).sum() ** (1 / alpha),
        ((joint**alpha).sum(axis=1) ** (1 / alpha)).sum(),
    )
    cost = mean_cost("ja", *samples, alpha=alpha)
    assert cost == pytest.approx(alpha / (alpha - 1) * (norms[0] - norms[1]), rel=1e-3)  # 13
    assert cost == pytest.approx(-divergence, rel=1e-3)
    assert 0 < -cost < arimoto(weights)


def test_jensen_arimoto_tends_to_mutual_information(samples):
    information = mean_cost("mi", *samples)
    gaps = [
        abs(mean_cost("ja", *samples, alpha=1 + excess) / information - 1) for excess in (0.1, 0.01, 1e-5)
    ]
    assert gaps[0] > 5 * gaps[1] > 0
    assert gaps[2] < 1e-4


def test_mutual_information_and_its_normalised_form(samples):
    fixed, moving, joint = entropies(joint_distribution(*samples))
    assert -mean_cost("mi", *samples) == pytest.approx(fixed + moving - joint, rel=1e-3)
    assert -mean_cost("nmi", *samples) == pytest.approx((fixed + moving) / joint, rel=1e-3)


def test_correlation_is_pearsons(samples):
    assert -mean_cost("ncc", *samples) == pytest.approx(np.corrcoef(*samples)[0, 1], rel=0.01)


def test_local_correlation_ignores_each_regions_gain_and_offset(samples):
    fixed, regions = samples[0], np.arange(COUNT) % 3
    shaded = fixed * np.array([1, 0.7, 0.8])[regions] + np.array([0, 0.3, -0.2])[regions]
    assert -mean_cost("lncc", fixed, shaded, regions) > 0.99
    assert -mean_cost("ncc", fixed, shaded) < 0.7


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize("method", [name for name in METHODS if name != "psr"])
def test_the_derivative_has_the_right_direction_and_size(samples, method, preset):
    fixed, moving = (np.vstack([x, x[:, ::-1]]) if method == "mind" else x for x in samples)
    comparison = named_measure(Settings(method), Binning(BINS), None, preset != "paper").compare(
        fixed, np.arange(COUNT) % 2
    )
    _, derivative = comparison(moving)
    rng = np.random.default_rng(1)
    for _ in range(3):
        # A step along which the cost surely changes, since float32 would drown a slight change.
        step = (1e-3 * np.sign(derivative) * rng.uniform(-0.5, 1.5, moving.shape)).astype(np.float32)
        change = (comparison(moving + step)[0] - comparison(moving - step)[0]) / 2
        assert change == pytest.approx((derivative * step).sum(), rel=0.01)
        assert change > 0
