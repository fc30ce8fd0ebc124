"""What our scikit-learn estimators share: tensors in, tensors out, and a stored predictor."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.predictors.base import Predictor


class TensorRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`fit(X, Y)` leaves a `predictor_`. X and Y are (samples, *modes)."""

    predictor_: Predictor

    def predict(self, X: ArrayLike) -> Array:
        """Predicted targets, shaped like the Y that was fitted."""
        tensors = self._new_tensors(X)
        return self.predictor_.predict(tensors).reshape(len(tensors), *self.y_shape_)

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **more: Any
    ) -> float:
        """The mean R² over all entries of the target tensor. `more` goes to `predict`."""
        predicted = self.predict(X, **more)
        flat = (len(predicted), -1)
        return float(
            r2_score(np.reshape(y, flat), predicted.reshape(flat), sample_weight=sample_weight)
        )

    def _training_pair(self, X: ArrayLike, Y: ArrayLike) -> tuple[Array, Array]:
        """X as it is and Y_(1), the targets as a matrix, after checking both."""
        tensors, targets = as_samples("X", X, min_ndim=2), as_samples("Y", Y, min_ndim=1)
        if len(tensors) != len(targets) or len(tensors) < 2:
            raise InputError(
                f"X has {len(tensors)} samples and Y has {len(targets)}. "
                "Give both the same number, at least 2, along their first axis."
            )
        self.y_shape_: tuple[int, ...] = targets.shape[1:]
        return tensors, targets.reshape(len(targets), -1).astype(np.float64)

    def _new_tensors(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "predictor_")
        tensors = as_samples("X", X, min_ndim=2)
        if tensors.shape[1:] != self.predictor_.shape:
            raise InputError(
                f"A sample of X has shape {tensors.shape[1:]}, and the fitted ones had "
                f"{self.predictor_.shape}. Pass X as (samples, *modes), with the same modes."
            )
        return tensors


def as_blocks(X: Any, n_samples: int) -> tuple[bool, list[Any]]:
    """Whether X is a list of predictors, and the predictors. A list of samples is one predictor."""
    several = isinstance(X, list | tuple) and len(X) != n_samples and all(np.ndim(x) > 1 for x in X)
    return several, list(X) if several else [X]


def require_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Use a whole number, {least} or more.")


def as_samples(name: str, values: ArrayLike, min_ndim: int) -> Array:
    try:
        array = np.asarray(values)
        array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not an array of numbers ({error}). Recode it.") from error
    if array.ndim < min_ndim or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}. Pass it as (samples, *modes).")
    if not np.isfinite(array.min() + array.max()):
        raise InputError(f"{name} holds NaN or infinite values. Leave those samples out.")
    return array
