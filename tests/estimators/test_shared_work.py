"""The default method's short cuts, each against the slow and obvious way."""

from dataclasses import replace

import joblib
import numpy as np
import pytest

from rtdecode import KTPLS, AutoKTPLS
from rtdecode._core.progress import no_progress
from rtdecode._core.rows import Rows, by_lag
from rtdecode._core.scores import mean_r, standardised
from rtdecode.estimators import relevance, tuning
from rtdecode.estimators.choosing import Choice, Chooser, Trial
from rtdecode.estimators.lag_sums import LagSums, Windows
from rtdecode.estimators.latent import find_latents, latents_from_sums
from rtdecode.estimators.nystrom import fit_nystrom
from rtdecode.estimators.projected import AUTO, QUICK
from rtdecode.estimators.tuning import blocked_folds

SHAPE = (6, 3, 4)


def task(seed=0, n=240):
    """Windows with a gap between two of them, and targets that follow two features."""
    rng = np.random.default_rng(seed)
    bins = rng.normal(size=(n + 20, 3, 6)).astype(np.float32)
    X = Rows.sliding(bins, np.arange(n) + 3 + 12 * (np.arange(n) > 70), SHAPE)
    tensors = X.collect(np.copy)
    Y = np.column_stack([tensors[:, 2, 1].sum(axis=1), 50 + np.abs(tensors[:, 4, 0, -1] + 1)])
    return X, tensors, Y + 0.1 * rng.normal(size=Y.shape)


def test_plain_tensors_give_back_the_bins_that_they_share():
    _, tensors, _ = task()
    for given, n_bins in ((tensors, 240 + 2 * 3), (tensors[::2], 120 * 4)):
        bins, newest = Rows.of(given).as_windows()
        assert len(bins) == n_bins
        np.testing.assert_array_equal(Rows.sliding(bins, newest, SHAPE).collect(np.copy), given)


@pytest.mark.parametrize("features", [np.arange(18), np.r_[0:6, 12:18]])
def test_a_folds_covariance_from_the_sums_is_that_of_its_tensors(features):
    X, tensors, Y = task()
    folds, windows = blocked_folds(len(Y), 4, 7), Windows.of(X)
    sums = LagSums.of(windows, Y, [test for _, test in folds]).with_only(features)
    scaled = by_lag(windows.scaler(tensors))[..., features]
    for train in [*(train for train, _ in folds), np.repeat(folds[0][0], 3)[::2]]:
        expected = np.einsum("nlf,nt->ltf", scaled[train], standardised(Y[train])) / len(train)
        np.testing.assert_allclose(sums.covariance(train), expected, atol=2e-4)


def test_a_row_that_is_drawn_twice_counts_twice():
    windows, ones = Windows.of(task()[0]), np.ones((2, 1))
    once = windows.products(np.array([5]), ones[:1])
    np.testing.assert_allclose(windows.products(np.array([5, 5]), ones), 2 * once)


def test_traces_from_bins_are_the_projections_of_tensors():
    X, tensors, Y = task()
    folds = blocked_folds(len(Y), 4, 7)
    search, train = replace(AUTO, max_features=12).search(X, Y, folds), folds[1][0]
    rows = np.arange(0, len(Y), 3)
    for _, projection, traces in search.projected(AUTO.settings, train, train, rows):
        expected = projection(search.sums.windows.scaler(tensors[rows]))
        np.testing.assert_allclose(traces, expected, atol=1e-4)


def test_held_out_targets_play_no_part_in_their_own_fold():
    X, _, Y = task()
    folds = blocked_folds(len(Y), 4, 10)
    spoiled = Y.copy()
    spoiled[folds[2][1]] = Y[folds[2][1]][::-1]

    def predictions(targets, fold):
        trials = AUTO.search(X, targets, folds).trials(*folds[fold])
        return np.array([trial.predict(2) for trial in trials.values()])

    np.testing.assert_allclose(predictions(spoiled, 2), predictions(Y, 2), atol=1e-3)
    assert np.abs(predictions(spoiled, 1) - predictions(Y, 1)).max() > 0.3


def test_a_search_on_part_of_the_sums_is_one_on_those_features_alone():
    X, tensors, Y = task()
    folds = blocked_folds(len(Y), 4, 7)
    alone = QUICK.search(Rows.of(tensors[:, :, :2]), Y, folds).trials(*folds[0])
    shared = QUICK.search(X, Y, folds).with_only(np.arange(12)).trials(*folds[0])
    for name, trial in shared.items():
        np.testing.assert_allclose(trial.predict(2), alone[name].predict(2), atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_ridge_fits_are_those_of_a_direct_solution(seed, monkeypatch):
    monkeypatch.setattr(relevance, "_TOLERANCE", 1e-5)
    rng = np.random.default_rng(seed)
    Z = standardised(rng.normal(size=(300, 40)) + 2 * rng.normal(size=(300, 1)))
    ridge = relevance._Ridge.of(Z.astype("f4"), (40,), np.arange(40))
    xy = ridge.correlations_with(Z, rng.normal(size=(300, 3)) * [1, 1, 0])
    variances = np.exp(rng.uniform(-8, 5, xy.shape))
    for found, v, b in zip(ridge.solve(xy, variances, xy), variances, xy, strict=True):
        expected = np.linalg.solve(Z.T @ Z / 300 + np.diag(1 / v), b)
        np.testing.assert_allclose(found, expected, atol=2e-4)


def test_latents_from_sums_are_those_from_the_rows():
    rng = np.random.default_rng(0)
    phi, Y = standardised(rng.normal(size=(90, 30))), standardised(rng.normal(size=(90, 3)))
    weights, loadings = latents_from_sums(phi.T @ phi, phi.T @ Y, 8)
    expected = find_latents(lambda V: phi @ (phi.T @ V), Y, 8).T
    np.testing.assert_allclose(phi @ weights, expected, atol=1e-9)
    np.testing.assert_allclose(loadings, expected.T @ Y, atol=1e-9)


@pytest.mark.parametrize(("kernel", "factor"), [("exponential", 1.0), ("linear", None)])
def test_storing_every_point_is_exact_ktpls(kernel, factor):
    _, x, Y = task(n=120)
    family = fit_nystrom(x, standardised(Y), 120, factor)
    found = family.member(5, 1.0, Y).predict(x)
    exact = KTPLS(kernel, 5).fit(x, standardised(Y)).predict(x) * Y.std(axis=0) + Y.mean(axis=0)
    np.testing.assert_allclose(found, exact, atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_choice_from_sums_has_the_best_mean_r_on_its_blocks(seed):
    rng = np.random.default_rng(seed)
    recorded = [np.column_stack([1e4 + rng.normal(size=(30, 2)), np.ones(30)]) for _ in range(3)]
    trials = [
        {name: Trial(rng.normal(size=(30, 3)), rng.normal(size=(3, 3)), y[0]) for name in "ab"}
        for y in recorded
    ]

    def score(choice):
        poses = [trial[choice.setting].predict(choice.n_components) for trial in trials[1:]]
        return mean_r(np.vstack(poses), np.vstack(recorded[1:]))

    best = max((Choice(name, count) for name in "ab" for count in (1, 2, 3)), key=score)
    assert Chooser(trials, recorded, (1, 2, 5)).choose(np.arange(3) > 0, 1) == {best: 1.0}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_every_backend_gives_the_same_model(backend):
    _, X, Y = task()
    here = AutoKTPLS(30, n_jobs=1).fit(X, Y)
    with joblib.parallel_config(backend, n_jobs=2):
        elsewhere = AutoKTPLS(30).fit(X, Y)
    assert elsewhere.choices_ == here.choices_
    np.testing.assert_allclose(elsewhere.predict(X), here.predict(X), atol=1e-3)


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 12), (3, 3)])
def test_a_cluster_is_not_limited_by_this_machine(n_jobs, expected, monkeypatch):
    asked = []

    class Cluster(joblib.parallel.LokyBackend):
        def effective_n_jobs(self, n_jobs):
            return 64 if n_jobs == -1 else n_jobs

        def configure(self, n_jobs, **others):
            asked.append(n_jobs)
            return 1  # so that the work is done here

    monkeypatch.setattr(tuning, "cpu_count", lambda: 1)
    with joblib.parallel_config(Cluster(), n_jobs=n_jobs):
        found = tuning.for_each(pow, [(i, 2) for i in range(12)], None, no_progress)
    assert (found, asked) == ([i**2 for i in range(12)], [expected])
