"""What our scikit-learn estimators share: tensors in, tensors out, and a stored predictor."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.estimators.validation import (
    as_blocks,
    as_input_error,
    as_samples,
    is_list_of_predictors,
)
from rtdecode.predictors.base import Predictor


class TensorRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor whose X and y may have any number of modes after the sample axis.

    A block is one predictor's array. X is a single block, or for some estimators a list of them.
    """

    predictor_: Predictor
    _takes_several_blocks: ClassVar[bool] = False

    def predict(self, X: Any) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes)
            With the modes that were fitted. After a fit on a list of arrays, a list like it.

        Returns
        -------
        array of shape (n_samples, *y_modes)
        """
        check_is_fitted(self, "predictor_")
        tensors = self._predictor_input(self._new_blocks(X))
        return self.predictor_.predict(tensors).reshape(len(tensors), *self.y_shape_)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions by R².

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes)
            As for `predict`.
        y : array of shape (n_samples, *y_modes)
        sample_weight : array of shape (n_samples,), optional

        Returns
        -------
        float
            The mean R² over the entries of the target tensor.
        """
        return mean_r2(y, self.predict(X), sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _training_data(self, X: Any, y: ArrayLike | None) -> tuple[list[Array], Array]:
        """Check X and y, and record their shapes. Returns the blocks, and y as a float64 matrix."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Call fit(X, y)."
            )
        targets = as_samples("y", y, min_ndim=1)
        several = self._takes_several_blocks and is_list_of_predictors(X, len(targets))
        blocks = as_blocks(X) if several else [as_samples("X", X, min_ndim=2)]
        if len(blocks[0]) != len(targets):
            raise InputError(
                f"X has {len(blocks[0])} samples and y has {len(targets)}. "
                "Give both the same number, along their first axis."
            )
        if len(targets) == 1:
            raise InputError("X has only 1 sample. Fit on 2 or more.")
        if several:  # a list has no columns, so those of an earlier fit must go
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
        else:
            self._check_columns(X, blocks[0], reset=True)
        self.is_multi_block_ = several
        self.block_shapes_: list[tuple[int, ...]] = [x.shape[1:] for x in blocks]
        self.y_shape_: tuple[int, ...] = targets.shape[1:]
        return blocks, targets.reshape(len(targets), -1).astype(np.float64)

    def _new_blocks(self, X: Any) -> list[Array]:
        """Check X against what was fitted."""
        blocks = as_blocks(X) if self.is_multi_block_ else [as_samples("X", X, min_ndim=2)]
        if not self.is_multi_block_ and len(self.block_shapes_[0]) == 1:
            self._check_columns(X, blocks[0], reset=False)
        if (shapes := [x.shape[1:] for x in blocks]) != self.block_shapes_:
            found, fitted = (" and ".join(map(str, s)) for s in (shapes, self.block_shapes_))
            raise InputError(
                f"A sample of X has shape {found}, and the fitted ones had {fitted}. "
                "Pass X with the same modes as in fit."
            )
        return blocks

    def _check_columns(self, X: Any, tensors: Array, reset: bool) -> None:
        """Record or compare `n_features_in_`, and the column names of a data frame."""
        with as_input_error("Pass the same columns to fit and predict, with names of one type."):
            named = X if hasattr(X, "columns") else tensors
            validate_data(self, named, reset=reset, skip_check_array=True)

    def _predictor_input(self, blocks: list[Array]) -> Array:
        """The blocks as the one array that `predictor_` takes."""
        return blocks[0]


def mean_r2(y: ArrayLike, predicted: Array, sample_weight: ArrayLike | None) -> float:
    """The mean R² over the entries of a target tensor."""
    targets, n = as_samples("y", y, min_ndim=1), len(predicted)
    if len(targets) != n or targets.size != predicted.size:
        raise InputError(
            f"y has shape {targets.shape}, and the predictions have {predicted.shape}. "
            "Pass a target for each sample, shaped as in fit."
        )
    with as_input_error("Pass sample_weight as one number for each sample."):
        return float(
            r2_score(targets.reshape(n, -1), predicted.reshape(n, -1), sample_weight=sample_weight)
        )
