"""The default decoder: KTPLS on the part of the tensor that predicts movement."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode._core.scores import chance_r, mean_r
from rtdecode.estimators.base import TensorRegressor
from rtdecode.estimators.dynamics import fit_dynamics
from rtdecode.estimators.projected import AUTO
from rtdecode.estimators.tuning import Split, tune
from rtdecode.estimators.validation import require_count
from rtdecode.predictors.base import Predictor, Sum
from rtdecode.predictors.projection import ProjectedExpansion
from rtdecode.predictors.scaling import Scaled

ROW_SECONDS = 0.1  # what a row of the estimator is taken to last, for the memory's time constants


class AutoKTPLS(TensorRegressor):
    """KTPLS that chooses its projection, kernel, width and components by blocked cross-validation.

    Rows must be in time order, and the last mode of X is the lag. It averages the few settings
    that do best together; each is a kernel expansion over at most `max_points` stored points.

    Parameters
    ----------
    max_points : int, default=512
        How many training points are stored, however many are fitted.
    sequential : bool, default=False
        Whether the rows are consecutive moments in `predict` too. A second stage then uses the
        earlier rows' predictions, where that cross-validates better. Each call starts afresh.
    n_folds : int, default=5
        The number of contiguous blocks.
    gap : int, optional
        Rows left out on each side of a held-out block. It must cover the rows whose windows
        overlap. By default 50, or a tenth of the rows if that is less.
    n_jobs : int, optional
        Folds fitted at once, through joblib. By default one for each core, or for each worker of
        the backend that `joblib.parallel_config` sets.

    Attributes
    ----------
    choices_ : dict of Choice to float
        Each chosen setting and number of components, with its share in the average.
    cv_score_ : float
        The cross-validated r, averaged over the targets.
    chance_ : float
        The r that 95% of time shifts of the targets stay below.
    predictor_ : Predictor
        The scaling, projections and kernel expansions that `predict` runs.
    dynamics_ : Dynamics or None
        The second stage.
    n_features_in_ : int
        The length of X's first mode.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(600, 8, 4, 3))
    >>> y = np.abs(X[:, 2, 1].sum(axis=1) + 2)
    >>> AutoKTPLS().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9
    True
    """

    def __init__(
        self,
        max_points: int = AUTO.max_points,
        *,
        sequential: bool = False,
        n_folds: int = 5,
        gap: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_points = max_points
        self.sequential = sequential
        self.n_folds = n_folds
        self.gap = gap
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the settings by cross-validation, then fit them on all samples.

        Parameters
        ----------
        X : array of shape (n_samples, *modes, n_lags) or (n_samples, n_features)
            In time order. Plain feature vectors count as a single lag.
        y : array of shape (n_samples, *y_modes)

        Returns
        -------
        self
        """
        require_count("max_points", self.max_points, least=2)
        require_count("n_folds", self.n_folds, least=2)
        blocks, targets = self._training_data(X, y)
        tensors = self._predictor_input(blocks)
        gap = min(50, len(tensors) // 10) if self.gap is None else self.gap
        require_count("gap", gap, least=0)
        method = replace(AUTO, max_points=self.max_points)
        rows = Rows.sliding(*Rows.of(tensors).as_windows(), tensors.shape[1:])
        split = Split.blocked(len(rows), gap, self.n_folds)
        tuned = tune(method, rows, targets, split, self.n_jobs)
        self.predictor_, self.choices_ = _in_float64(tuned.predictor), tuned.choices
        self.dynamics_, held_out = None, tuned.held_out
        if self.sequential:
            afresh = np.arange(len(targets)) == 0
            self.dynamics_, held_out, _ = fit_dynamics(
                rows, held_out, targets, afresh, ROW_SECONDS, split, self.n_jobs
            )
        self.cv_score_, self.chance_ = mean_r(held_out, targets), chance_r(held_out, targets)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predict the targets. No row depends on a later one.

        Parameters
        ----------
        X : array of shape (n_samples, *modes, n_lags) or (n_samples, n_features)
            In time order, if `sequential`.

        Returns
        -------
        array of shape (n_samples, *y_modes)
        """
        first = super().predict(X)
        if self.dynamics_ is None:
            return first
        tensors = self._predictor_input(self._new_blocks(X))
        poses = self.dynamics_.predict(first.reshape(len(first), -1), tensors, ROW_SECONDS)
        return poses.reshape(first.shape)

    def _predictor_input(self, blocks: list[Array]) -> Array:
        """Plain feature vectors get a lag mode of length 1."""
        (tensors,) = blocks
        return tensors[..., None] if tensors.ndim == 2 else tensors


def _in_float64(predictor: Predictor) -> Predictor:
    """In float32 a row's rounding depends on the rest of its batch, which scikit-learn forbids."""
    if isinstance(predictor, Scaled):
        return replace(predictor, inner=_in_float64(predictor.inner))
    if isinstance(predictor, Sum):
        return Sum(tuple(map(_in_float64, predictor.members)))
    assert isinstance(predictor, ProjectedExpansion)
    projection, expansion = predictor.projection, predictor.expansion
    return ProjectedExpansion(
        replace(projection, temporal=projection.temporal.astype(float)),
        replace(expansion, points=expansion.points.astype(float)),
    )
