import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from tensorly import cp_to_tensor, tucker_to_tensor

from rtdecode import KTPLS, TensorGLM
from rtdecode._core.errors import InputError
from rtdecode.estimators.glm.penalties import _shrink
from rtdecode.estimators.glm.relaxation import FAMILIES
from rtdecode.estimators.glm.structures import STRUCTURES, cp, htucker, tucker


def task(family, shape, n=400, seed=0):
    rng = np.random.default_rng(seed)
    X, z = rng.normal(0.3, 1, (n, *shape)), rng.normal(size=(n, 2))
    B = rng.normal(size=shape) / np.sqrt(np.prod(shape))
    mean = FAMILIES[family].mean(0.2 + z @ [0.3, -0.2] + np.tensordot(X, B, len(shape)))
    draw = {
        "gaussian": rng.normal,
        "binomial": lambda p: rng.binomial(1, p),
        "poisson": rng.poisson,
    }
    return X, draw[family](mean), z


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("structure", "shape", "rank"),
    [
        ("cp", (4, 3), 3),
        ("cp", (5,), 1),
        ("cp", (3, 2, 2), 4),
        ("tucker", (3, 2, 2), (3, 2, 2)),
        ("htucker", (2, 2, 2, 2), 4),
    ],
)
def test_at_full_rank_it_is_statsmodels_glm(family, structure, shape, rank):
    X, y, z = task(family, shape)
    model = TensorGLM(structure, rank, family, tol=1e-13).fit(X, y, z)
    design = np.column_stack([np.ones(len(X)), z, X.reshape(len(X), -1)])
    expected = sm.GLM(y, design, getattr(sm.families, family.capitalize())()).fit()
    found = [model.intercept_, *model.covariate_coef_, *model.coef_.ravel()]
    np.testing.assert_allclose(found, expected.params, atol=1e-5)
    np.testing.assert_allclose(model.predict(X, z), expected.fittedvalues, rtol=1e-4, atol=1e-5)
    assert model.n_parameters_ == design.shape[1]


def slow_objective(model, X, y, z):
    B = model.coef_
    eta = model.intercept_ + z @ model.covariate_coef_ + np.tensordot(X, B, B.ndim)
    losses = {
        "gaussian": (y - eta) ** 2 / 2,
        "binomial": np.log1p(np.exp(eta)) - y * eta,
        "poisson": np.exp(eta) - y * eta,
    }
    if model.penalty == "trace":
        penalty = sum(
            np.linalg.norm(np.moveaxis(B, d, 0).reshape(B.shape[d], -1), "nuc")
            for d in range(B.ndim)
        )
    else:
        power = {None: 2, "ridge": 2, "lasso": 1, "power": model.power}[model.penalty]
        blocks = model.factors_ + ([] if model.core_ is None else [model.core_])
        penalty = sum((np.abs(block) ** power).sum() for block in blocks) * bool(model.penalty)
    return losses[model.family].mean() + model.strength * penalty


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(
    ("penalty", "power"),
    [(None, 1), ("ridge", 1), ("lasso", 1), ("power", 0.5), ("power", 1.5), ("trace", 1)],
)
def test_the_objective_never_gets_worse(family, structure, penalty, power):
    X, y, z = task(family, (4, 3, 3), n=250)
    settings = {
        "penalty": penalty,
        "power": power,
        "strength": 0.003,
        "max_sweeps": 10,
        "n_starts": 1,
    }
    model = TensorGLM(structure, 2, family, **settings).fit(X, y, z)
    assert np.diff(model.objective_).max() <= 1e-12
    assert model.objective_[-1] < model.objective_[0]
    if structure != "htucker" or penalty in (None, "trace"):  # its transfer tensors are not shown
        assert model.objective_[-1] == pytest.approx(slow_objective(model, X, y, z), abs=1e-5)
    if structure == "cp":
        np.testing.assert_allclose(cp_to_tensor((None, model.factors_)), model.coef_, atol=1e-12)
    else:
        np.testing.assert_allclose(
            tucker_to_tensor((model.core_, model.factors_)), model.coef_, atol=1e-12
        )


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("shape", [(5, 4), (4, 5, 3), (3, 4, 3, 2, 3)])
def test_designs_are_the_jacobian_and_its_rank_is_the_parameter_count(name, shape):
    structure, size = STRUCTURES[name](shape, 2), np.prod(shape)
    blocks = [np.random.default_rng(i).normal(size=s) for i, s in enumerate(structure.block_shapes)]
    units = np.eye(size).reshape(size, *shape)
    reduced = structure.reduced(blocks, units)
    designs = [structure.design(blocks, i, reduced if i else units) for i in range(len(blocks))]
    for design, block in zip(designs, blocks, strict=True):
        np.testing.assert_allclose(design @ block.ravel(), structure.tensor(blocks).ravel())
    assert np.linalg.matrix_rank(np.hstack(designs)) == structure.n_parameters


def test_parameter_counts():
    assert (cp((64, 64), 2).n_parameters, cp((128,) * 3, 3).n_parameters) == (252, 1146)
    assert tucker((9, 8, 7), (2, 3, 4)).n_parameters == 18 + 24 + 28 + 24 - 29
    assert htucker((5,) * 8, 3).n_parameters < tucker((5,) * 8, 3).n_parameters / 30


@pytest.mark.parametrize("power", [0.3, 0.7, 1.0, 1.5])
def test_shrinking_finds_the_minimum(power):
    grid = np.linspace(-3, 3, 60_001)
    for z in np.random.default_rng(0).uniform(-3, 3, 20):
        best = grid[np.argmin((grid - z) ** 2 / 2 + 0.6 * np.abs(grid) ** power)]
        assert _shrink(z, 0.6, power) == pytest.approx(best, abs=1e-3)


def test_the_lasso_on_a_vector_is_scikit_learns():
    X, y, _ = task("gaussian", (12,))
    found = TensorGLM("cp", 1, penalty="lasso", strength=0.15).fit(X, y).coef_
    np.testing.assert_allclose(found, Lasso(0.15, tol=1e-10).fit(X, y).coef_, atol=1e-5)
    assert (found == 0).any()


def test_the_trace_norm_shrinks_singular_values():
    B = np.random.default_rng(0).normal(size=(5, 4))
    X = np.vstack([np.eye(20), -np.eye(20)]).reshape(40, 5, 4) * np.sqrt(
        20
    )  # an orthonormal design
    model = TensorGLM("cp", 4, penalty="trace", strength=0.5, tol=1e-10).fit(X, np.tensordot(X, B))
    U, s, Vh = np.linalg.svd(B, full_matrices=False)
    np.testing.assert_allclose(model.coef_, U * np.maximum(s - 1, 0) @ Vh, atol=5e-3)


def test_bic_finds_a_cross():
    rng, B = np.random.default_rng(0), np.zeros((64, 64))
    B[28:36, 12:52] = B[12:52, 28:36] = 1
    X, z = rng.normal(size=(500, 64, 64)), rng.normal(size=(500, 5))
    model = TensorGLM(rank="bic").fit(
        X, np.tensordot(X, B) + z.sum(axis=1) + rng.normal(size=500), z
    )
    assert (model.rank_, list(model.rank_scores_)) == (2, [1, 2, 3])
    assert np.sqrt(np.mean((model.coef_ - B) ** 2)) < 0.02


def test_cross_validation_finds_the_rank():
    rng = np.random.default_rng(0)
    X, B = rng.normal(size=(300, 8, 7)), rng.normal(size=(8, 2)) @ rng.normal(size=(2, 7))
    assert TensorGLM(rank="cv", gap=3).fit(X, np.tensordot(X, B) + rng.normal(size=300)).rank_ == 2


def test_several_predictors_and_several_targets():
    rng = np.random.default_rng(0)
    X = [rng.normal(size=(300, 5, 4)), rng.normal(size=(300, 3, 2, 4))]
    Y = np.column_stack(
        [X[0][:, 1].sum(axis=1) + 2 * X[1][:, 0, 1, 2], X[1][:, 2].sum(axis=(1, 2))]
    )
    model = clone(TensorGLM("tucker", [1, (1, 1, 1)])).fit(X, Y)
    assert model.coef_[0][1][0, 1, 2] == pytest.approx(2)
    np.testing.assert_allclose(model.predict(X), Y, atol=1e-4)


@pytest.mark.parametrize(("combine", "join"), [("product", np.prod), ("mean", np.mean)])
def test_ktpls_combines_a_kernel_for_each_predictor(combine, join):
    rng, names = np.random.default_rng(0), ["skl", "gaussian"]
    X = [rng.normal(size=(200, 4, 5)), rng.normal(size=(200, 2))]
    y = 5 * X[0].mean(axis=(1, 2)) + np.sin(X[1][:, 0])
    model = KTPLS(names, 3, combine=combine).fit([x[:150] for x in X], y[:150])
    alone = [KTPLS(name).fit(x[:150], y[:150]) for name, x in zip(names, X, strict=True)]
    K = join([m.predictor_.k_star(x[150:]) for m, x in zip(alone, X, strict=True)], axis=0)
    predicted = model.predict([x[150:] for x in X])
    np.testing.assert_allclose(predicted, (K @ model.dual_coef_ + model.predictor_.intercept)[:, 0])
    assert model.score([x[150:] for x in X], y[150:]) > 0.5


def test_problems_get_clear_messages():
    X, y, _ = task("gaussian", (6, 5))
    with pytest.warns(ConvergenceWarning, match="did not converge in 1 sweeps"):
        TensorGLM(max_sweeps=1).fit(X, y)
    for settings, target, message in [
        ({"family": "binomial"}, X[:, 0, 0] > 0.3, "separable.*penalty"),
        ({"family": "binomial"}, y, "needs targets from 0 to 1"),
        ({"family": "poisson"}, y, "needs targets from 0 to inf"),
        ({"family": "poisson"}, 0 * y, "Every target is 0"),
        ({"rank": 6}, y, r"shape \(6, 5\).*from 1 to 5"),
        ({"structure": "tucker", "rank": (2, 3)}, y, "3 exceeds the product of the others"),
        ({"structure": "tt"}, y, "cp, tucker, htucker"),
        ({"rank": "aic"}, y, "bic, cv"),
        ({"rank": 1.5}, y, "whole number"),
    ]:
        with pytest.raises(InputError, match=message):
            TensorGLM(**settings).fit(X, target)
    assert (
        TensorGLM(family="binomial", penalty="ridge").fit(X, X[:, 0, 0] > 0.3).coef_.argmax() == 0
    )


def test_the_trace_norm_converges_below_full_rank():
    X, y, z = task("gaussian", (5, 4))
    trace = TensorGLM("cp", 1, penalty="trace", strength=0.05, tol=1e-10).fit(X, y, z)
    ridge = TensorGLM("cp", 1, penalty="ridge", strength=0.05, tol=1e-10).fit(X, y, z)
    np.testing.assert_allclose(trace.coef_, ridge.coef_, atol=1e-3)  # on a matrix they are the same
    assert 0 < trace.score(X, y, covariates=z) < 1
