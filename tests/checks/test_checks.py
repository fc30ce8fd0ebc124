"""The compiled checks on the rig, against slow and obvious NumPy."""

import numpy as np
import pytest

from rtdecode.checks.correlations import groups
from rtdecode.checks.drift import DriftTracker, MovementDetector, add_to_mean, is_moving
from rtdecode.checks.factor_model import FactorModel, Residuals, distance_of
from rtdecode.checks.harm import HarmCheck, SpectraModel, harm_by_channel
from rtdecode.checks.windows import WindowMeter, add_block
from rtdecode.checks.wiring import NO_PAIR, SwapCheck, row_mismatch, swapped_pair


def random_model(rng, n_factors, n_values):
    scale = np.exp(rng.normal(0, 2, n_values))
    loadings = rng.normal(size=(n_factors, n_values)) * scale
    return FactorModel(np.zeros(n_values), loadings, rng.uniform(0.01, 1, n_values) * scale**2)


@pytest.mark.parametrize("seed", range(5))
def test_a_distance_is_the_gaussians_own_whichever_channels_are_left_out(seed):
    rng = np.random.default_rng(seed)
    n_channels, n_rows = rng.integers(3, 20), rng.integers(1, 4)
    model = random_model(rng, rng.integers(1, 6), n_channels * n_rows)
    covariance, residuals = (
        model.loadings.T @ model.loadings + np.diag(model.noise),
        Residuals.of(model),
    )
    for _ in range(4):
        x, used = rng.normal(size=len(model.noise)) * model.noise**0.5, rng.random(n_channels) < 0.8
        kept = np.tile(used, n_rows)
        whitened = np.linalg.solve(covariance[np.ix_(kept, kept)], x[kept])
        factors = model.loadings[:, kept] @ whitened
        assert distance_of(residuals, x, used) == pytest.approx(x[kept] @ whitened / kept.sum())
        np.testing.assert_allclose(residuals.factors, factors, atol=1e-7)
        np.testing.assert_allclose(residuals.rest, x - factors @ model.loadings, atol=1e-6)
        precision = kept / model.noise / 3
        weighted = model.loadings * precision
        factors = np.linalg.solve(np.eye(len(factors)) + weighted @ model.loadings.T, weighted @ x)
        np.testing.assert_allclose(residuals.rest_given(x, precision), x - factors @ model.loadings)


@pytest.mark.parametrize("n_channels", [1, 5, 64, 131])
def test_a_window_has_the_levels_and_correlations_of_its_blocks(n_channels):
    rng, meter = np.random.default_rng(n_channels), WindowMeter.of(n_channels, 1, 3, 1, 50)
    mixing = np.eye(n_channels) + 0.2 * rng.normal(size=(n_channels, n_channels))
    invalid, levels, products = np.arange(n_channels) == 3, [], []
    for number, length in enumerate([50, 49, 50, 33]):
        steps = (rng.normal(size=(length, n_channels)) @ mixing).astype(np.float32)
        add_block(meter, number, steps.copy(), invalid)
        levels.append(np.abs(steps).mean(axis=0))
        z = steps / levels[-1]
        local = (z - np.median(z[:, ~invalid], axis=1, keepdims=True)) * ~invalid
        local /= np.linalg.norm(local, axis=1, keepdims=True) + 1e-10
        products.append(local.T @ local)

    product = np.mean(products[-3:], axis=0)
    expected = product / np.outer(*[np.sqrt(np.diag(product) + 1e-12)] * 2)
    np.testing.assert_allclose(meter.window.levels, np.log(levels[-3:]).mean(axis=0), atol=1e-5)
    np.testing.assert_array_equal(meter.window.valid, ~invalid)
    for group in groups(n_channels):
        found = meter.window.correlations.local[group, : group.stop - group.start]
        np.testing.assert_allclose(found, expected[group, group], atol=1e-4)


def test_a_rows_mismatch_leaves_out_its_own_channel_and_those_not_judged():
    rng = np.random.default_rng(0)
    local, trained = rng.uniform(-1, 1, (2, 20, 20)).astype(np.float32)
    judged = rng.random(20) < 0.7
    mismatch, closest = row_mismatch(local, trained, judged)
    for c in range(20):
        others = judged & (np.arange(20) != c)
        expected = np.square(local - trained)[c, others].mean(), local[c, others].max()
        np.testing.assert_allclose(
            (mismatch[c], closest[c]), np.multiply(expected, judged[c]), 1e-5
        )


def test_a_swaps_share_is_what_it_removes_of_the_two_rows_mismatch():
    rng = np.random.default_rng(0)
    trained = np.corrcoef(rng.normal(size=(60, 12))).astype(np.float32)
    check, used = SwapCheck.of(trained), np.ones(60 + 128, np.float32)
    a, b = check.pairs[5]
    order, others = np.arange(60), ~np.isin(np.arange(60), [a, b])
    order[[a, b]] = b, a
    local = (trained[np.ix_(order, order)] + rng.normal(0, 0.1, (60, 60))).astype(np.float32)
    found = [swapped_pair(check, local, trained, np.ones(60), used) for _ in range(100)]
    before, after = (
        np.square(local[rows] - trained[[a, b]])[:, others].sum() for rows in ([a, b], [b, a])
    )
    assert check.explained[5] == pytest.approx(1 - after / before, 1e-4)
    assert (found[0], found[-1]) == (NO_PAIR, 5)


def test_movement_is_the_weighted_variance_of_the_newest_poses():
    rng, detector = np.random.default_rng(0), MovementDetector.of(3, 5)
    poses, weights = rng.normal(size=(60, 3)), rng.random(3)
    least = 0.7 * weights.sum()
    found = [is_moving(detector, pose, weights, least) for pose in poses]
    expected = [i >= 4 and poses[i - 4 : i + 1].var(axis=0) @ weights > least for i in range(60)]
    assert found == expected
    assert 10 < sum(found) < 50


def test_todays_mean_is_over_the_blocks_in_which_each_channel_was_valid():
    rng, tracker = np.random.default_rng(0), DriftTracker.of((2, 6))
    features, valid = rng.normal(size=(30, 2, 6)), rng.random((30, 6)) < 0.7
    for block in range(30):
        add_to_mean(tracker, features[block], valid[block], 0.25, 300.0)
    np.testing.assert_allclose(tracker.mean, (features * valid[:, None]).sum(0) / valid.sum(0))


@pytest.mark.parametrize("seed", range(5))
def test_harm_is_what_the_factors_leave_against_what_the_other_channels_cannot_tell(seed):
    rng, shape = np.random.default_rng(seed), (3, 7)
    model, reliance = random_model(rng, 4, 21), rng.random(shape)
    covariance = model.loadings.T @ model.loadings + np.diag(model.noise)
    unknown = np.zeros(shape)
    for c in range(7):
        own = np.arange(c, 21, 7)
        unknown[:, c] = np.diag(np.linalg.inv(np.linalg.inv(covariance)[np.ix_(own, own)]))
    x = rng.multivariate_normal(model.mean, covariance, method="cholesky")
    rest = model.noise * np.linalg.solve(covariance, x)
    expected = 2 / 3 * reliance * (rest**2 - 1.5 * model.noise).reshape(shape) / unknown

    check = HarmCheck.of(SpectraModel(model, 0), 7, reliance)
    harm_by_channel(check, x.reshape(shape), np.ones(7, bool))
    np.testing.assert_allclose(check.by_channel, expected.sum(axis=0), 1e-4)
