"""The intervals hold what they claim, on series as smooth as movement is."""

import numpy as np
import pytest
from scipy import signal as dsp
from statsmodels.stats.multitest import multipletests

from rtdecode.evaluation.scores import intervals
from rtdecode.evaluation.scores.intervals import SCORES, holm_adjusted, score_values, with_intervals

ROW_SECONDS, POLE = 0.1, 0.9  # a time constant of one second
N_RUNS = 300  # the share covered is then known to about ±0.013
TRUTH = {"r": 0.5**0.5, "r2": 0.0, "q2": 0.0, "rmse": 1.0}  # of y + noise, both of unit variance


@pytest.fixture(autouse=True)
def _few_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 100)
    monkeypatch.setattr(intervals, "_MOST_PIECES", 100)


def smooth(seed, seconds, n_series):
    """(n_series, rows, 2), of unit variance."""
    white = np.random.default_rng(seed).normal(
        size=(n_series, round(seconds / ROW_SECONDS) + 50, 2)
    )
    return dsp.lfilter([(1 - POLE**2) ** 0.5], [1, -POLE], white, axis=1)[:, 50:]


@pytest.mark.parametrize("seconds", [60, 300])
def test_intervals_cover_the_truth_about_95_times_in_100(seconds):
    covered = []
    for seed in range(N_RUNS):
        y, noise = smooth(seed, seconds, 2)
        scores = with_intervals(y + noise, y, seconds)
        bounds = {name: score.interval for name, score in scores.items()}
        covered.append([low < TRUTH[name] < high for name, (low, high) in bounds.items()])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("seconds", [60, 300])
def test_equal_methods_differ_about_5_times_in_100(seconds):
    differ = []
    for seed in range(N_RUNS):
        y, shared, *own = smooth(seed, seconds, 4)
        a, b = (with_intervals(y + shared + 0.3 * noise, y, seconds) for noise in own)
        differences = [a[name].minus(b[name]) for name in SCORES]
        assert all((d.p < 0.05) == (d.low > 0 or d.high < 0) for d in differences)
        differ.append([d.p < 0.05 for d in differences])
    assert np.mean(differ, axis=0) == pytest.approx(0.05, abs=0.035)


def test_intervals_cover_a_true_difference():
    truth = {"r": 1.25**-0.5 - 0.5**0.5, "r2": 0.75, "q2": 0.75, "rmse": -0.5}
    covered = []
    for seed in range(N_RUNS):
        y, noise = smooth(seed, 120, 2)
        a, b = (with_intervals(y + size * noise, y, 120) for size in (0.5, 1.0))
        differences = {name: a[name].minus(b[name]) for name in SCORES}
        covered.append([d.low < truth[name] < d.high for name, d in differences.items()])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_pairing_finds_a_difference_that_separate_intervals_hide():
    y, noise = smooth(0, 300, 2)
    better, worse = (with_intervals(y + size * noise, y, 300)["r"] for size in (1.0, 1.03))
    assert better.interval[0] < worse.mean
    assert better.minus(worse).low > 0
    assert better.minus(better) == (0, 0, 0, 1)


def test_intervals_from_runs_of_unequal_trials_cover_the_truth():
    covered = []
    for seed in range(N_RUNS):
        y, noise = smooth(seed, 90, 2)
        starts = np.cumsum([0, *np.random.default_rng(seed).integers(8, 20, 44)])
        low, high = with_intervals(y + noise, y, 90, starts)["r"].interval
        covered.append(low < TRUTH["r"] < high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.035)


def test_resampled_scores_equal_those_of_the_resampled_frames():
    y, noise = np.concatenate(smooth(0, 6, 4).reshape(2, 2, 60, 2).transpose(1, 0, 2, 3), axis=2)
    y, starts = y + 500, np.arange(0, 60, 6)
    predicted = y + noise
    predicted[:, 1], y[:, 2], y[6:, 3] = 3.3, 7.7, 500.1  # held, still, and mostly still
    scores = with_intervals(predicted, y, 6, starts)
    for i, counts in enumerate(intervals._draws(len(starts), 2).astype(int)):
        rows = np.repeat(np.arange(60), np.repeat(counts, 6))
        for name, slow in score_values(predicted[rows], y[rows], np.ones(4, bool)).items():
            np.testing.assert_allclose(scores[name].resampled[i], slow, rtol=1e-7, atol=1e-9)
    assert np.isnan(scores["r"].intervals[2]).all()
    assert np.isfinite(scores["r"].interval).all()


def test_a_perfect_prediction_has_no_doubt_and_three_trials_have_no_interval():
    (y,) = smooth(0, 60, 1)
    scores = with_intervals(y, y, 60)
    assert scores["r"].over() == pytest.approx((1, 1, 1))
    assert scores["rmse"].over() == pytest.approx((0, 0, 0))
    assert np.isnan(with_intervals(y, y, 60, np.array([0, 200, 400]))["r"].interval).all()


def test_holm_matches_statsmodels():
    p = np.random.default_rng(0).uniform(0, 0.4, 8).tolist()
    assert holm_adjusted(p) == pytest.approx(multipletests(p, method="holm")[1])
