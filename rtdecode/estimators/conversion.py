"""A fitted scikit-learn regressor as a predictor that a model file can hold.

A linear one becomes its weights, and so runs in the compiled hop. Any other becomes ONNX.
"""

import math
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.errors import InputError, ModelError
from rtdecode._core.words import listed
from rtdecode.estimators.base import TensorRegressor
from rtdecode.estimators.regressors import FittedRegressor, regressor_name
from rtdecode.predictors.base import LinearReadout, Predictor
from rtdecode.predictors.linear import LinearMap
from rtdecode.predictors.network import Network
from rtdecode.predictors.onnx_graph import onnx_package

# The modules of scikit-learn whose estimators are usually linear, or only hold other ones.
_USUALLY_LINEAR = (
    *("linear_model", "cross_decomposition", "decomposition._pca", "decomposition._truncated_svd"),
    *("preprocessing._data", "feature_selection", "random_projection"),
    *("pipeline", "multioutput", "model_selection", "compose"),
)
_LINEAR_WITHIN, _CONVERTED_WITHIN = 1e-4, 1e-2  # standard deviations of the targets


def require_convertible(regressor: Any) -> None:
    """Judged by the classes of its steps alone, so that it is quick."""
    steps = [regressor, *regressor.get_params(deep=True).values()]
    linear = tuple(f"sklearn.{module}" for module in _USUALLY_LINEAR)
    kinds = {type(step) for step in steps if isinstance(step, BaseEstimator)}
    others = {
        kind
        for kind in kinds
        if not (kind.__module__.startswith(linear) or issubclass(kind, TensorRegressor))
    }
    if not others:
        return
    skl2onnx = onnx_package("skl2onnx", f"Storing {listed(sorted(k.__name__ for k in others))}")
    known = skl2onnx._supported_operators.sklearn_operator_name_map
    if unknown := sorted(kind.__name__ for kind in others if kind not in known):
        raise InputError(
            f"{listed(unknown)} cannot be stored in a model, since skl2onnx has no converter for "
            "it. Use another, or export it to ONNX yourself and attach that."
        )


def converted(fitted: FittedRegressor, X: Array) -> Predictor:
    """It must give what the regressor does for these tensors."""
    regressor = getattr(fitted.regressor, "best_estimator_", fitted.regressor)
    expected, name = _own_outputs(fitted, X), regressor_name(regressor)
    own: Any = getattr(regressor, "predictor_", None)
    if not isinstance(own, LinearReadout):
        own = _as_linear_map(fitted, X) or _as_network(regressor, name, X)
    error = np.sqrt(np.mean(np.square(own.predict(X) - expected)))
    if not error < _CONVERTED_WITHIN:
        raise InputError(
            f"{name} cannot be stored in a model: once converted, its predictions differ by "
            f"{error:.2g} standard deviations. Use another, or attach an ONNX network of your own."
        )
    stored: Predictor = own.followed_by(fitted.matrix, fitted.offset)
    return stored


def _own_outputs(fitted: FittedRegressor, X: Array) -> Array:
    """In standard deviations of the targets, as it was fitted."""
    x = X if fitted.takes_tensors else X.reshape(len(X), -1)
    return np.reshape(fitted.regressor.predict(x), (len(X), -1))


def _as_linear_map(fitted: FittedRegressor, X: Array) -> LinearMap | None:
    """Found by what it does, and not by its class. Each weight is its response to one feature."""
    X, size = X.astype(float), math.prod(X.shape[1:])
    y = _own_outputs(fitted, X)
    beyond = _own_outputs(fitted, 3 * X[1:] - 2 * X[:-1])
    if not np.allclose(beyond, 3 * y[1:] - 2 * y[:-1], 0, _LINEAR_WITHIN):
        return None
    intercept = _own_outputs(fitted, 0 * X[:1])[0]
    units = (np.eye(rows.stop - rows.start, size, rows.start) for rows in row_blocks(size, size))
    weights = np.vstack([_own_outputs(fitted, each.reshape(-1, *X.shape[1:])) for each in units])
    return LinearMap((weights - intercept).reshape(*X.shape[1:], -1).astype(np.float32), intercept)


def _as_network(regressor: Any, name: str, X: Array) -> Network:
    skl2onnx = onnx_package("skl2onnx", f"Storing {name}")
    try:
        graph = skl2onnx.to_onnx(regressor, X[:1].reshape(1, -1).astype(np.float32))
        return Network.of(graph.SerializeToString(), X)
    except Exception as error:  # each converter fails in its own way
        cause = str(error).strip().partition(". " if isinstance(error, ModelError) else "\n")[0]
        raise InputError(
            f"{name} cannot be stored in a model, as ONNX ({cause[:300]}). Use another, or attach "
            "an ONNX network of your own."
        ) from error
