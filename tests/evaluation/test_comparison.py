import json

import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rtdecode
from rtdecode._core.progress import no_progress
from rtdecode._core.rows import Rows
from rtdecode.estimators.regressors import regressor_method
from rtdecode.evaluation.batches import decode_in_batches
from rtdecode.evaluation.scores.score_tables import differences_table
from rtdecode.predictors.base import Predictor
from support import changed

RIDGE = Ridge(1000)


@pytest.fixture(scope="module")
def comparison(unseen):
    features = rtdecode.FeatureSettings(n_bands=4, low_hz=20, n_bins=5)
    methods = ["pls", RIDGE, Ridge(1000), make_pipeline(StandardScaler(), Ridge(1e7))]
    return rtdecode.compare(unseen, methods, targets="wrist", features=features, try_baseline=False)


def test_compare_tests_on_what_it_did_not_train_on(comparison):
    assert list(comparison) == ["pls", "Ridge", "Ridge 2", "Ridge 3"]
    assert not hasattr(RIDGE, "coef_")
    for evaluation in comparison.values():
        assert evaluation.decoded.trained_on == 0
        assert evaluation.decoded.time[0] > 26.6 > evaluation.model.training.seconds


def test_a_regressor_is_decoded_as_any_model_is_but_cannot_be_saved(comparison, unseen, tmp_path):
    ridge = comparison["Ridge"]
    assert ridge.r > ridge.chance_r
    again = rtdecode.decode(ridge.model, unseen.crop(start=ridge.span[0]))
    np.testing.assert_allclose(again.position, ridge.decoded.position, atol=0.01)
    with pytest.raises(rtdecode.RtdecodeError, match="scikit-learn regressor"):
        rtdecode.save_model(ridge.model, tmp_path / "a.rtd")


def test_differences(comparison):
    assert comparison.difference("Ridge", "Ridge 2") == pytest.approx((0, 0, 0, 1))
    worse = comparison.difference("Ridge 3", "Ridge", "rmse")
    assert 0 < worse.low < worse.value < worse.high
    assert (
        differences_table(comparison).rows[0][1].value
        == comparison["Ridge"].r - comparison["pls"].r
    )
    summary = json.loads(json.dumps(comparison.as_dict(), allow_nan=False))
    assert summary["Ridge"]["differences"]["Ridge 3"]["rmse"]["interval"] == [
        -worse.high,
        -worse.low,
    ]


def test_evaluations_of_other_stretches_are_not_paired(comparison, unseen):
    other = rtdecode.evaluate(comparison["pls"].model, unseen.crop(stop=10))
    with pytest.raises(rtdecode.RtdecodeError, match="not scored on the same movement"):
        rtdecode.Comparison(a=comparison["pls"], b=other).difference("a", "b")


@pytest.mark.parametrize(
    "regressor",
    [
        BayesianRidge(),  # which takes one target
        GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2),
        GridSearchCV(make_pipeline(rtdecode.HOPLS()), {"hopls__rank": [2]}, cv=2),
        rtdecode.TensorGLM(),
    ],
)
def test_each_kind_of_regressor_gets_the_shapes_that_it_takes(regressor):
    X = np.random.default_rng(0).normal(size=(200, 3, 2, 2))
    Y = np.column_stack([X[:, 0, 0, 0], np.zeros(200), X[:, 1, 1, 1]])
    Y = Y - Y.mean(axis=0) + [0.01, 0, 0.01] * np.random.default_rng(1).normal(size=Y.shape)
    ((_, fit),) = regressor_method(regressor).candidates(Rows.of(X), Y)
    fitted = fit().scores
    assert fitted.takes_tensors == any(name in repr(regressor) for name in ("HOPLS", "TensorGLM"))
    np.testing.assert_allclose(fitted.predict(X), Y, atol=0.2)


@pytest.mark.parametrize(
    "method", [Ridge, LogisticRegression(), 3, rtdecode.AutoKTPLS(sequential=True), "ridge"]
)
def test_what_is_no_method_is_refused(unseen, method):
    with pytest.raises(rtdecode.RtdecodeError, match=r"regressor|no method"):
        rtdecode.compare(unseen, [method])


def test_batches_give_the_same_frames_with_few_single_predictions(drifted):
    (model, drifted), calls = drifted, []

    class Counting(Predictor):
        shape, n_outputs = model.tensor_shape, len(model.coordinates)

        def _predict(self, X):
            """Rounded as single predictions are, so that any difference is one of tensors."""
            return np.array([predictor.predict_one(x) for x in X])

        def predict_one(self, x):
            calls.append(None)
            return predictor.predict_one(x)

    predictor = model.mapping.predictor
    counting = changed(model, "mapping.head", predictor=Counting())
    plain = rtdecode.decode(counting, drifted)
    calls.clear()
    batched = decode_in_batches(counting, drifted, no_progress)
    assert plain.drift > 0  # so alignment, which follows the pose, has taken part
    np.testing.assert_array_equal(batched.status, plain.status)
    np.testing.assert_array_equal(batched.position, plain.position)
    assert len(calls) < len(plain.time) / 10
