"""The second stage, which remembers earlier predictions."""

import numpy as np
import pytest
from scipy import signal as dsp

import rtdecode
from rtdecode._core.scores import mean_r
from rtdecode.predictors.dynamics import Dynamics, Memory, recall, running_means
from rtdecode.predictors.linear import LinearMap
from support import changed, decode, unlimited


@pytest.fixture(scope="module")
def slow_and_noisy():
    """A target that changes over many rows, seen through noise that is new in each."""
    rng = np.random.default_rng(0)
    y = dsp.lfilter([0.2], [1, -0.98], rng.normal(size=(2400, 2)), axis=0)
    return np.tile(y, 3)[:, :, None] + rng.normal(0, 2.5, (2400, 6, 1)), y


@pytest.fixture(scope="module")
def fitted(slow_and_noisy):
    X, y = slow_and_noisy
    return rtdecode.AutoKTPLS(128, sequential=True).fit(X[:1800], y[:1800])


def test_memory_helps_where_the_past_tells(fitted, slow_and_noisy):
    X, y = (part[1800:] for part in slow_and_noisy)
    assert mean_r(fitted.predict(X), y) > mean_r(fitted.predictor_.predict(X), y) + 0.15


def test_it_is_left_out_where_the_past_tells_nothing(slow_and_noisy):
    X, y = (np.random.default_rng(1).permutation(part[:900]) for part in slow_and_noisy)
    assert rtdecode.AutoKTPLS(128, sequential=True).fit(X, y).dynamics_ is None


def test_no_row_sees_a_later_one_and_each_call_starts_afresh(fitted, slow_and_noisy):
    X = slow_and_noisy[0][1800:]
    whole = fitted.predict(X)
    np.testing.assert_allclose(fitted.predict(X[:100]), whole[:100], atol=1e-4)
    assert np.abs(fitted.predict(X[100:])[0] - whole[100]).max() > 0.01


def test_one_pose_at_a_time_is_the_same(fitted, slow_and_noisy):
    X, dynamics = slow_and_noisy[0][1800:1900], fitted.dynamics_
    activities = dynamics.activity.predict(X) if dynamics.activity else np.zeros((len(X), 0))
    memory, stepped = Memory.of(dynamics, 0.1), []
    for pose, activity in zip(fitted.predictor_.predict(X), activities, strict=True):
        recall(memory, np.append(pose, activity))
        stepped.append(memory.readout.outputs.copy())
    np.testing.assert_allclose(stepped, fitted.predict(X), atol=1e-3)


@pytest.mark.parametrize("step", [0.02, 0.1])
def test_each_mean_has_its_delay_at_any_step(step):
    ramp, delays = np.arange(0, 60, step)[:, None], np.array([0, 0.3, 3.0])
    means = running_means(ramp, ramp[:, 0] == 0, delays, np.zeros(1), step)
    np.testing.assert_allclose(ramp[-1] - means[-1, 0], delays, atol=1e-6)


def test_the_decoder_runs_it_stores_it_and_restarts_it_after_a_gap(model, signal, tmp_path):
    plain, mean = changed(unlimited(model), "mapping.head", dynamics=None), model.mapping.mean_pose
    weights = np.zeros((12, 2, 12))
    weights[:, 1] = np.eye(12)
    dynamics = Dynamics(np.array([0, 0.5]), mean, None, LinearMap(weights, np.zeros(12)))
    rtdecode.save_model(changed(plain, "mapping.head", dynamics=dynamics), tmp_path / "a.rtd")
    signal[1][7000:] += 0.2
    frames, first = decode(rtdecode.load_model(tmp_path / "a.rtd"), *signal), decode(plain, *signal)
    is_ok = first.status == "ok"
    afresh = np.diff(is_ok, prepend=False)[is_ok]
    expected = running_means(first.position[is_ok], afresh, dynamics.delays_seconds, mean, 0.02)
    assert afresh.sum() >= 2
    np.testing.assert_allclose(frames.position[is_ok], expected[..., 1], atol=1e-6)
