import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from rtdecode import HOPLS, KTPLS, AutoKTPLS
from rtdecode._core.errors import InputError
from rtdecode.kernels import KERNELS

rng = np.random.default_rng(0)
X, X_NEW = rng.normal(1, 1, (70, 4, 3, 5)), rng.normal(1, 1, (9, 4, 3, 5))
Y = 50 + (np.tanh(X[:, :2, :, 0]) + X[:, 2:].std(axis=3)) * [3, 2, 1]


def flat(array):
    return array.reshape(len(array), -1)


def sklearn_pls(x, y, x_new, n):
    return PLSRegression(n, scale=False, tol=1e-24, max_iter=100_000).fit(x, y).predict(x_new)


def kernel_matrices(model):
    return model.predictor_.k_star(X), model.predictor_.k_star(X_NEW)


@pytest.mark.parametrize("n", [1, 4, 9])
def test_linear_ktpls_is_pls(n):
    predicted = KTPLS("linear", n).fit(X, Y).predict(X_NEW)
    assert predicted.shape == (9, 2, 3)
    np.testing.assert_allclose(flat(predicted), sklearn_pls(flat(X), flat(Y), flat(X_NEW), n), 1e-9)


@pytest.mark.parametrize("kernel", ["gaussian", "chordal", "skl"])
def test_kernel_ktpls_is_kernel_pca_then_pls(kernel):
    model = KTPLS(kernel, 5).fit(X, Y)
    K, k_new = kernel_matrices(model)
    assert np.linalg.eigvalsh(K).min() > 0
    pca = KernelPCA(kernel="precomputed").fit(K)
    expected = sklearn_pls(pca.transform(K), flat(Y), pca.transform(k_new), 5)
    np.testing.assert_allclose(flat(model.predict(X_NEW)), expected, rtol=1e-8)


@pytest.mark.parametrize("y_kernel", ["linear", "gaussian", "chordal"])
def test_it_solves_the_papers_equations(y_kernel):
    """Eq. 6 with explicit deflation of both kernel matrices, then eq. 7."""
    model = KTPLS("gaussian", 3, y_kernel=y_kernel).fit(X, Y)
    K, k_new = kernel_matrices(model)
    H = np.eye(len(X)) - 1 / len(X)
    k_x, k_y = H @ K @ H, H @ KTPLS(y_kernel, 1).fit(Y, Y).predictor_.k_star(Y) @ H
    T, U = [], []
    for _ in range(3):
        values, vectors = np.linalg.eig(k_x @ k_y)
        T.append(t := vectors[:, values.real.argmax()].real)
        U.append(k_y @ t)
        deflate = np.eye(len(X)) - np.outer(t, t)
        k_x, k_y = deflate @ k_x @ deflate, deflate @ k_y @ deflate
    T, U = np.transpose(T), np.transpose(U)
    alpha = U @ np.linalg.inv(T.T @ H @ K @ H @ U) @ T.T @ H @ flat(Y)
    expected = (k_new - K.mean(axis=0)) @ H @ alpha + flat(Y).mean(axis=0)
    np.testing.assert_allclose(flat(model.predict(X_NEW)), expected, rtol=1e-7)
    np.testing.assert_allclose(np.abs(model.transform(X)), np.abs(T), atol=1e-7)


def test_an_indefinite_kernel_is_handled():
    scales = np.exp(np.random.default_rng(1).normal(0, 0.8, (70, 1, 1, 1)))
    model = KTPLS("skl", 15).fit(X * scales, np.log(scales.ravel()))
    assert np.linalg.eigvalsh(model.predictor_.k_star(X * scales)).min() < -1e-3
    assert model.score(X * scales, np.log(scales.ravel())) > 0.9


@pytest.mark.parametrize("kernel", KERNELS)
def test_one_tensor_at_a_time_gives_the_same(kernel):
    predictor = KTPLS(kernel, 4).fit(X, Y).predictor_
    np.testing.assert_allclose([predictor.predict_one(x) for x in X_NEW], predictor.predict(X_NEW))


def test_components_stop_when_the_data_are_exhausted():
    x = X[:, 0, :, 0]
    model = KTPLS("linear", 50).fit(x, x.sum(axis=1))
    assert model.transform(x).shape[1] <= 3
    np.testing.assert_allclose(model.predict(x), x.sum(axis=1))
    np.testing.assert_allclose(KTPLS().fit(X, np.full(70, 3.0)).predict(X_NEW), 3.0)


def test_hopls_at_full_rank_is_pls():
    predicted = HOPLS(4, rank=None).fit(X, Y).predict(X_NEW)
    np.testing.assert_allclose(flat(predicted), sklearn_pls(flat(X), flat(Y), flat(X_NEW), 4), 1e-8)


def test_hopls_uses_low_rank_structure():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 12, 10))
    y = np.einsum("nij,i,j->n", x, rng.normal(size=12), rng.normal(size=10))
    first = HOPLS(1, rank=1).fit(x[:120], y[:120])
    assert np.linalg.matrix_rank(first.coef_[..., 0], tol=1e-9) == 1
    plain = KTPLS("linear", 1).fit(x[:120], y[:120])
    assert first.score(x[120:], y[120:]) > plain.score(x[120:], y[120:]) + 0.1


@pytest.mark.parametrize("estimator", [KTPLS(), HOPLS(), AutoKTPLS()], ids=repr)
def test_estimators_follow_scikit_learn(estimator):
    with pytest.raises(NotFittedError):
        clone(estimator).predict(X)
    with pytest.raises(InputError, match="70 samples and y has 69"):
        clone(estimator).fit(X, Y[1:])
    with pytest.raises(InputError, match=r"y contains NaN\. Leave those samples out"):
        clone(estimator).fit(X, np.where(Y.mean() < Y, np.nan, Y))
    fitted = clone(estimator).fit(X, Y[:, 0, 0])
    assert fitted.predict(X_NEW).shape == (9,)
    with pytest.raises(InputError, match=r"had \(4, 3, 5\)"):
        fitted.predict(X[:, :3])


def test_grid_search_over_widths():
    search = GridSearchCV(KTPLS("skl", 3), {"width": [0.01, (2.0, 2.0, 2.0)]}, cv=3)
    search.fit(X, X.mean(axis=(1, 2, 3)) + X.var(axis=(1, 2, 3)))
    assert search.best_params_ == {"width": (2.0, 2.0, 2.0)}
    with pytest.raises(InputError, match="2 widths were given"):
        KTPLS("skl", width=(1, 2)).fit(X, Y)
