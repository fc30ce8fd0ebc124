"""The estimators keep scikit-learn's contract, and work inside its tools."""

import pickle

import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from rtdecode import HOPLS, KTPLS, AutoKTPLS, RtdecodeError, TensorGLM
from rtdecode.estimators.validation import as_samples

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 4, 3))
VECTORS = X[:, :, 0]
y = X.sum(axis=(1, 2)) + 0.1 * rng.normal(size=150)
labels = rng.binomial(1, expit(VECTORS[:, 0]))

ESTIMATORS = [KTPLS(), AutoKTPLS(), HOPLS(), TensorGLM()]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "setting", "poor", "good", "y"),
    [
        (KTPLS(), "width", 1e-3, None, y),
        (AutoKTPLS(), "max_points", 2, 40, np.maximum(X[:, 0].sum(axis=1), 0)),
        (HOPLS(), "n_components", 1, 8, y),
        (TensorGLM(penalty="ridge"), "strength", 100, 1e-3, y),
    ],
    ids=["KTPLS", "AutoKTPLS", "HOPLS", "TensorGLM"],
)
def test_tensors_pass_through_a_pipeline_a_search_and_pickle(estimator, setting, poor, good, y):
    pipeline = make_pipeline(FunctionTransformer(np.negative), estimator)
    key = f"{pipeline.steps[-1][0]}__{setting}"
    search = GridSearchCV(pipeline, {key: [poor, good]}, cv=2, error_score="raise").fit(X, y=y)
    assert search.best_params_ == {key: good}
    assert cross_val_score(search.best_estimator_, X, y, cv=2).min() > 0.7
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_ktpls_is_a_transformer_too():
    pipeline = make_pipeline(KTPLS("linear", 3), LinearRegression()).fit(X, y)
    np.testing.assert_allclose(pipeline.predict(X), KTPLS("linear", 3).fit(X, y=y).predict(X))
    assert pipeline[0].get_feature_names_out().tolist() == ["ktpls0", "ktpls1", "ktpls2"]


def test_defaults_suit_the_order_of_each_predictor():
    both = [X, VECTORS]
    for x, kernel, rank in [
        (X, "skl", 2),
        (VECTORS, "gaussian", 1),
        (both, ["skl", "gaussian"], [2, 1]),
    ]:
        np.testing.assert_array_equal(
            KTPLS().fit(x, y).predict(x), KTPLS(kernel).fit(x, y).predict(x)
        )
        assert TensorGLM(tol=1e-3).fit(x, y).rank_ == rank
    with pytest.raises(RtdecodeError, match="use the gaussian kernel"):
        KTPLS("skl").fit(VECTORS, y)


def test_binomial_probabilities_are_those_of_logistic_regression():
    model = TensorGLM(family="binomial", tol=1e-12)
    reference = LogisticRegression(C=1e12, tol=1e-10)
    np.testing.assert_allclose(
        cross_val_predict(model, VECTORS, labels, cv=KFold(3), method="predict_proba"),
        cross_val_predict(reference, VECTORS, labels, cv=KFold(3), method="predict_proba"),
        atol=1e-5,
    )
    first, second = model.fit(VECTORS, np.column_stack([labels, 1 - labels])).predict_proba(VECTORS)
    np.testing.assert_allclose(first, second[:, ::-1], atol=1e-6)
    np.testing.assert_array_equal(first[:, 1], model.predict(VECTORS)[:, 0])

    model.set_params(family="poisson").fit(VECTORS, labels)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "classes_")


def test_covariates_are_routed_through_cross_validation():
    z = np.random.default_rng(1).normal(size=(150, 1))
    with sklearn.config_context(enable_metadata_routing=True):
        model = (
            TensorGLM(rank=1).set_fit_request(covariates=True).set_score_request(covariates=True)
        )
        scores = cross_val_score(model, X, y + 10 * z[:, 0], params={"covariates": z})
    assert scores.min() > 0.99


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    ("x", "target", "message"),
    [
        (X, None, r"y is None. Call fit\(X, y\)"),
        (X, 3.0, "at least 1 dimension.*Pass y as"),
        (y, y, r"shape \(150,\). Reshape your data"),
        (X[:, :0], y, r"shape \(150, 0, 3\)"),
        (X[:1], y[:1], "only 1 sample"),
        (np.where(X > 2, np.inf, X), y, "X contains infinity.*Leave those samples out"),
        (np.full(X.shape, "a"), y, "could not convert string.*real numbers"),
        (sparse.csr_array(VECTORS), y, "Sparse data.*Pass X as a dense array"),
        ([[[1.0], [1.0, 2.0]]], y, "inhomogeneous.*Pass"),
    ],
    ids=["none", "scalar", "1-D", "empty", "one", "infinite", "text", "sparse", "ragged"],
)
def test_bad_input_names_the_cause_and_the_next_step(estimator, x, target, message):
    with pytest.raises(RtdecodeError, match=message):
        clone(estimator).fit(x, target)


@pytest.mark.parametrize("estimator", [KTPLS(), TensorGLM(rank=1, tol=1e-3)], ids=repr)
def test_lists_of_predictors_are_checked(estimator):
    fitted = clone(estimator).fit(VECTORS, y).fit([X, VECTORS], y)
    assert not hasattr(fitted, "n_features_in_")
    for x, message in [
        (X, "not a list"),
        ([X, VECTORS[1:]], r"\[150, 149\] samples"),
        ([VECTORS, X], r"had \(4, 3\) and \(4,\)"),
    ]:
        with pytest.raises(RtdecodeError, match=message):
            fitted.predict(x)
    with pytest.raises(RtdecodeError, match=r"y has shape \(149,\)"):
        fitted.score([X, VECTORS], y[1:])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_checking_does_not_copy_tensors(dtype):
    windows = np.lib.stride_tricks.sliding_window_view(X.astype(dtype), 5, axis=0)
    assert np.shares_memory(as_samples("X", windows, min_ndim=2), windows)
