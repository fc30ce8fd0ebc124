import numpy as np
import pytest
from scipy import signal as dsp
from tensorly.decomposition import partial_tucker
from tensorly.regression import CP_PLSR

from rtdecode import KTPLS, AutoKTPLS
from rtdecode._core import scores
from rtdecode._core.errors import InputError
from rtdecode._core.rows import Rows
from rtdecode.estimators import hopls, paper, tuning
from rtdecode.estimators.glm import decoders
from rtdecode.estimators.glm.relaxation import GAUSSIAN
from rtdecode.estimators.glm.structures import cp
from rtdecode.estimators.methods import METHODS, find_method
from rtdecode.estimators.tuning import Method, Split, blocked_folds, tune
from rtdecode.predictors.scaling import CURVATURE, Scaler


def task(n, seed=0, n_channels=10):
    """Overlapping windows of smooth features, two of which drive the targets nonlinearly."""
    noise = np.random.default_rng(seed).normal(size=(n + 3, n_channels, 3))
    features = dsp.lfilter([0.6], [1, -0.8], noise, axis=0)
    X = np.lib.stride_tricks.sliding_window_view(features, 4, axis=0)
    a, b = X[:, 2, 1, -1], X[:, 7, 0, -1]
    return X, np.column_stack([np.maximum(a, 0) ** 2, 100 + 5 * np.tanh(2 * b)])


@pytest.mark.parametrize("seed", range(10))
def test_folds_are_contiguous_and_keep_their_gap(seed):
    n, n_folds, gap = np.random.default_rng(seed).integers([200, 2, 0], [900, 8, 30])
    folds = blocked_folds(n, n_folds, gap)
    assert np.concatenate([test for _, test in folds]).tolist() == list(range(n))
    for train, test in folds:
        assert np.abs(train[:, None] - test).min() == gap + 1


def test_nothing_is_fitted_on_a_held_out_block():
    X, Y = task(300)
    spoiled_x, spoiled_y, test = X.copy(), Y.copy(), blocked_folds(300, 5, 4)[2][1]
    spoiled_x[test] = 50 * X[test] + 7
    spoiled_y[test] = -9 * Y[test]

    def fitted_on(x, y):
        seen = []

        def candidates(rows, targets):
            seen.append((rows.collect(np.copy), targets))
            return paper.PLS.candidates(rows, targets)

        tune(Method(candidates), Rows.of(x), y, Split.blocked(300, 4), n_jobs=1)
        return seen

    clean, spoiled = fitted_on(X, Y), fitted_on(spoiled_x, spoiled_y)
    assert not np.array_equal(clean[1][0], spoiled[1][0])
    for a, b in zip(clean[2], spoiled[2], strict=True):
        np.testing.assert_array_equal(a, b)


def test_a_folds_predictor_gives_its_held_out_predictions():
    (X, Y), split = task(400), Split.blocked(400, 10)
    tuned = tune(find_method("auto"), Rows.of(X), Y, split)
    for fold, (_, test) in enumerate(split.folds):
        found = tuned.of_fold(fold).predict(X[test])
        np.testing.assert_allclose(found, tuned.held_out[test], atol=0.01)


def test_the_weightier_of_two_opposite_links_is_learned():
    (X, Y), (X_new, Y_new) = task(800), task(200, seed=1)
    is_first = np.arange(800) // 40 % 2 == 0
    Y = np.where(is_first[:, None], Y, 2 * Y.mean(axis=0) - Y)
    for weights, sign in [(is_first + 0.02, 1), (~is_first + 0.02, -1)]:
        tuned = tune(find_method("auto"), Rows.of(X), Y, Split.blocked(800, 10).weighted(weights))
        assert sign * scores.mean_r(tuned.predictor.predict(X_new), Y_new) > 0.5


def test_auto_beats_pls_and_kernels_on_the_whole_tensor():
    (X, Y), (X_new, Y_new) = task(900), task(400, seed=1)
    model = AutoKTPLS(max_points=100).fit(X, Y)
    r = scores.mean_r(model.predict(X_new), Y_new)
    for other in (KTPLS("linear"), KTPLS("gaussian"), KTPLS("skl")):
        assert r > scores.mean_r(other.fit(X, Y).predict(X_new), Y_new) + 0.05
    assert model.cv_score_ == pytest.approx(r, abs=0.08)
    inner = model.predictor_.inner
    assert max(len(m.expansion.points) for m in getattr(inner, "members", [inner])) == 100


@pytest.mark.parametrize("name", METHODS)
def test_each_method_predicts_alike_one_by_one_and_is_at_chance_on_shifted_targets(name):
    X, Y = task(400, n_channels=8)
    Y = np.roll(Y, 150, axis=0)
    tuned = tune(find_method(name), Rows.of(X), Y, Split.blocked(400, 10))
    assert scores.mean_r(tuned.held_out, Y) < scores.chance_r(tuned.held_out, Y) + 0.05
    unseen = task(20, seed=1, n_channels=8)[0]
    one_by_one = [tuned.predictor.predict_one(x) for x in unseen]
    np.testing.assert_allclose(one_by_one, tuned.predictor.predict(unseen), atol=0.002)


def test_npls_predicts_as_tensorly_does():
    X, Y = task(200)
    Y = scores.standardised(Y)
    ((_, fit),) = paper.NPLS.candidates(Rows.of(X), Y)
    family = fit()
    expected = CP_PLSR(4, tol=1e-2, n_iter_max=12).fit(np.array(X), Y).predict(np.array(X))
    found = family.scores.predict(X)[:, :4] @ family.loadings[:4]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("ranks", [[2, 2, 2, 1], [8, 3, 5, 1], [4, 1, 2, 3]])
def test_the_subspaces_of_hopls_are_those_of_tensorly(ranks):
    tensor = np.random.default_rng(0).normal(size=(40, 6, 5, 3))
    modes = [mode for mode, rank in enumerate(ranks) if rank < tensor.shape[mode]]
    (_, expected), _ = partial_tucker(tensor, [ranks[m] for m in modes], modes, n_iter_max=10)
    found = hopls._subspaces(tensor, ranks)
    for mode, factor in zip(modes, expected, strict=True):
        np.testing.assert_allclose(found[mode] @ found[mode].T, factor @ factor.T, atol=1e-8)


def test_the_scaler_is_a_clipped_z_score():
    X = np.random.default_rng(0).standard_t(2, (50, 3, 2, 4)) + 1e4
    X[:, 0, 0] = 5
    deviation = np.maximum(X.std(axis=(0, 3), keepdims=True), 1e-9)
    expected = np.clip((X - X.mean(axis=(0, 3), keepdims=True)) / deviation, -4, 4)
    np.testing.assert_allclose(Scaler.fit(Rows.of(X))(X), expected, atol=1e-5)


def test_a_curved_scaler_keeps_the_order_and_favours_rises():
    X = np.random.default_rng(0).standard_t(3, (500, 3, 2, 4)).astype(np.float32)
    z, scaler = Scaler.fit(Rows.of(X))(X), Scaler.fit(Rows.of(X), curvature=CURVATURE)
    np.testing.assert_allclose(scaler(X), np.minimum(z + z**2 / 8, 4), atol=1e-5)
    assert np.diff(scaler(X).ravel()[z.argsort(axis=None)]).min() > -1e-6
    np.testing.assert_array_equal(scaler(X[7:8])[0], scaler(X)[7])


def test_auto_takes_plain_vectors_and_constant_columns():
    X, Y = task(300)
    x, y = X[..., -1].reshape(300, -1).copy(), np.column_stack([Y, np.full(300, 2.5)])
    x[:, 0] = 1
    predicted = AutoKTPLS(60).fit(x, y).predict(x)
    assert scores.mean_r(predicted, y) > 0.9
    np.testing.assert_allclose(predicted[:, 2], 2.5)


def test_auto_refuses_what_it_cannot_tune_on():
    X, Y = task(300)
    with pytest.raises(InputError, match="too few for 5 folds"):
        AutoKTPLS().fit(X[:9], Y[:9])
    with pytest.raises(InputError, match="never move"):
        AutoKTPLS().fit(X, np.ones(300))


@pytest.mark.parametrize("name", ["skl", "chordal"])
def test_shared_distances_give_what_each_width_would_alone(name, monkeypatch):
    monkeypatch.setattr(paper, "_BLOCK_ROWS", 32)
    X, Y = task(140)
    X, Y = X.astype(np.float32), scores.standardised(Y[:100])
    for _, fit in paper._ktpls(name, Rows.of(X[:100]), Y, np.array([[0.7], [1.4]]), rank=2):
        family = fit()
        width = family.scores.expansion.kernel.widths
        alone = KTPLS(name, 3, width=width, rank=2).fit(X[:100], Y)
        for new in (X[100:120], X[120:]):
            found = family.scores.predict(new)[:, :3] @ family.loadings[:3]
            np.testing.assert_allclose(found, alone.predict(new), atol=2e-3)


def test_only_the_folds_of_a_slow_method_are_thinned():
    lengths = []

    def candidates(X, Y):
        lengths.append(len(X))
        return paper.PLS.candidates(X, Y)

    X, Y = task(200)
    tuned = tuning.tune(
        tuning.Method(candidates, max_fold_rows=80), Rows.of(X), Y, Split.blocked(200, 5)
    )
    assert lengths == [80] * 5 + [200]
    assert tuned.held_out.shape == Y.shape


def test_a_shared_start_gives_each_ridge_the_fit_that_it_would_get_alone(monkeypatch):
    X, Y = task(200)
    X, Y = np.ascontiguousarray(X), np.column_stack([scores.standardised(Y), np.zeros(200)])
    monkeypatch.setattr(decoders, "START_SWEEPS", decoders._START_SWEEPS)
    maps = {name: fit().scores for name, fit in decoders._candidates("cp", Rows.of(X), Y)}
    alone = decoders.fit_maps(X, Y, cp(X.shape[1:], 3), GAUSSIAN, 0.01)
    np.testing.assert_array_equal(maps["rank 3, ridge 0.01"].weights, alone.weights)
    np.testing.assert_allclose(alone.predict(X)[:, -1], 0, atol=1e-6)
