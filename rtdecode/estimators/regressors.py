"""Any scikit-learn regressor as a method, so that it is trained and decoded as ours are."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.rows import Rows
from rtdecode._core.scores import moves
from rtdecode.estimators.tuning import Candidates, Family, Method, rows_that_fit
from rtdecode.predictors.base import LinearReadout


@dataclass(frozen=True, eq=False)
class FittedRegressor(LinearReadout):
    """y = regressor.predict(X) @ matrix + offset. It can decode, and `conversion` stores it."""

    regressor: Any
    tensor_shape: tuple[int, ...]
    takes_tensors: bool
    matrix: Array
    offset: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensor_shape

    @property
    def n_outputs(self) -> int:
        return len(self.offset)

    def _predict(self, X: Array) -> Array:
        predicted = self.regressor.predict(X if self.takes_tensors else X.reshape(len(X), -1))
        return np.asarray(np.reshape(predicted, (len(X), -1)) @ self.matrix + self.offset)

    def followed_by(self, matrix: Array, offset: Array) -> Self:
        return replace(self, matrix=self.matrix @ matrix, offset=self.offset @ matrix + offset)


def regressor_method(regressor: Any) -> Method:
    """The method that fits copies of this regressor, with its settings as they are."""
    if not (isinstance(regressor, BaseEstimator) and is_regressor(regressor)):
        raise InputError(
            f"{regressor!r} is neither a method's name nor a scikit-learn regressor. Pass an "
            "instance, such as Ridge(). One of your own derives from RegressorMixin and then "
            "BaseEstimator."
        )
    if any(key.endswith("sequential") and on for key, on in regressor.get_params().items()):
        raise InputError(
            "A regressor sees one frame at a time, so it cannot be sequential. Use the method "
            '"auto", which has that second stage.'
        )
    return Method(
        partial(_candidates, regressor),
        max_rows=rows_that_fit,
        has_components=False,
        is_costly=True,
    )


def regressor_name(regressor: Any) -> str:
    """That of its class, or for a pipeline that of its last step."""
    return type(regressor[-1] if isinstance(regressor, Pipeline) else regressor).__name__


def _candidates(regressor: Any, X: Rows, Y: Array) -> Candidates:
    yield " ".join(repr(regressor).split()), partial(fit_regressor, regressor, X, Y)


def fit_regressor(regressor: Any, X: Rows, Y: Array) -> Family[FittedRegressor]:
    """Coordinates that stand still are not shown to the regressor."""
    columns = np.flatnonzero(moves(Y)) if moves(Y).any() else np.arange(1)
    takes_tensors = _takes_tensors(regressor)
    x = X.collect(lambda block: block if takes_tensors else block.reshape(len(block), -1))
    copy = _fitted_copy(regressor, x, Y[:, columns])
    identity = np.eye(Y.shape[1])
    fitted = FittedRegressor(copy, X.shape, takes_tensors, identity[columns], np.zeros(Y.shape[1]))
    return Family(fitted, identity)


def _fitted_copy(regressor: Any, x: Array, Y: Array) -> Any:
    """To all coordinates at once if it takes that, which its tags do not always say rightly."""
    if Y.shape[1] == 1:
        return clone(regressor).fit(x, Y[:, 0])
    is_scikit_learns = type(regressor).__module__.startswith("sklearn.")
    if is_scikit_learns or get_tags(regressor).target_tags.multi_output:
        with suppress(ValueError):  # if it has another cause, it comes again below
            return clone(regressor).fit(x, Y)
    return MultiOutputRegressor(regressor).fit(x, Y)


def _takes_tensors(regressor: Any) -> bool:
    """Pipelines and searches do not pass on the tags of the estimator that reads their input."""
    if isinstance(regressor, Pipeline):
        return _takes_tensors(next(s for _, s in regressor.steps if s not in (None, "passthrough")))
    if hasattr(regressor, "refit"):  # a search, such as GridSearchCV
        return _takes_tensors(regressor.estimator)
    return bool(get_tags(regressor).input_tags.three_d_array)
