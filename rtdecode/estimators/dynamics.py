"""Fitting the second stage, on the first one's cross-validated predictions.

Those have the errors that new data will have. Predictions of rows that the first stage was fitted
on would be too good, and leave nothing to learn.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rtdecode._core.arrays import Array
from rtdecode._core.progress import no_progress
from rtdecode._core.rows import Rows
from rtdecode._core.scores import moves, standardised
from rtdecode.estimators.nystrom import fit_nystrom
from rtdecode.estimators.projected import QUICK, Setting
from rtdecode.estimators.relevance import MAX_SPEEDS, Kind, leading_components
from rtdecode.estimators.tuning import (
    Candidates,
    Family,
    Method,
    Split,
    Tunable,
    cross_validate,
)
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.dynamics import Dynamics, running_means
from rtdecode.predictors.linear import LinearMap

DELAYS_SECONDS = (0.0, 0.1, 0.3, 1.0, 3.0, 10.0)
MUST_GAIN = 0.003  # in mean r; less is not worth the time in each hop

_STORED_POINTS = 256
_N_MEMBERS = 4
_FOLD_ROWS = 3200
_ENVELOPE_SECONDS = 0.5
_WIDTH_FACTOR = 0.7

# Activity is only a cue for the second stage, so one small model will do.
_ACTIVITY = replace(
    QUICK,
    settings=(Setting(Kind.RIDGE, 0.3, 1.4), Setting(Kind.RIDGE, 15.0, 1.4)),
    n_members=1,
    max_points=96,
)


class SecondStage(NamedTuple):
    """`held_out` and `of_fold` are as in `Validated`, for the two stages together."""

    dynamics: Dynamics | None
    held_out: Array
    of_fold: Callable[[int], Dynamics | None]


class _Stage(NamedTuple):
    """It is fitted on all rows only if it is kept."""

    held_out: Array
    of_fold: Callable[[int], Predictor]
    refit: Callable[[], Predictor]

    def predictor(self, fold: int | None) -> Predictor:
        return self.refit() if fold is None else self.of_fold(fold)


def fit_dynamics(
    X: Rows,
    poses: Array,
    Y: Array,
    afresh: Array,
    row_seconds: float,
    split: Split,
    n_jobs: int | None = None,
) -> SecondStage:
    """For the first stage's held-out `poses`. There is none unless it scores better.

    It is tried on the poses alone, and with the activity that a further model decodes from X.
    `afresh` marks the rows that follow a gap.
    """
    delays = np.array(DELAYS_SECONDS)

    def validated(method: Tunable, inputs: Rows, targets: Array) -> _Stage:
        search = method.search(inputs, targets, split.folds)
        found = cross_validate(method, search, targets, split, n_jobs, no_progress)
        return _Stage(
            found.held_out, found.of_fold, partial(search.refit, found.choices, split.rows)
        )

    def score(held_out: Array) -> float:
        """Within folds, since each level of cross-validation shifts their means a little."""
        return float(split.scores(held_out, Y).mean())

    envelope = _envelope(Y, row_seconds)
    activities = [None, validated(_ACTIVITY, X, envelope)] if moves(envelope).any() else [None]
    method = Method(
        _candidates, _N_MEMBERS, curvature=0.0, max_fold_rows=_FOLD_ROWS, has_small_folds=True
    )
    best, held_out = None, poses
    for activity in activities:
        signals = np.hstack([poses, activity.held_out]) if activity else poses
        mean = signals.mean(axis=0)
        memory = Rows.of(running_means(signals, afresh, delays, mean, row_seconds))
        second = validated(method, memory, Y)
        if score(second.held_out) > score(held_out) + MUST_GAIN:
            best, held_out = (mean, activity, second), second.held_out

    def dynamics(fold: int | None) -> Dynamics | None:
        if best is None:
            return None
        mean, activity, second = best
        return Dynamics(delays, mean, activity and activity.predictor(fold), second.predictor(fold))

    return SecondStage(dynamics(None), held_out, dynamics)


def _envelope(Y: Array, row_seconds: float) -> Array:
    """How much each target is moving about now, whatever the direction. It is only a label."""
    speeds = np.abs(np.gradient(leading_components(standardised(Y), MAX_SPEEDS), axis=0))
    return np.asarray(
        np.sqrt(ndimage.gaussian_filter1d(speeds, _ENVELOPE_SECONDS / row_seconds, axis=0))
    )


def _candidates(X: Rows, Y: Array) -> Candidates:
    memory = X.collect(lambda block: block)
    yield "the newest pose", partial(_newest_pose, memory, Y)
    yield "linear kernel", partial(fit_nystrom, memory, Y, _STORED_POINTS, None)
    yield "exponential kernel", partial(fit_nystrom, memory, Y, _STORED_POINTS, _WIDTH_FACTOR)


def _newest_pose(memory: Array, Y: Array) -> Family[LinearMap]:
    """Each coordinate from its own newest value, so that an average can keep part of that."""
    n = Y.shape[1]
    newest = memory[:, :n, 0].astype(float)
    centred = newest - newest.mean(axis=0)
    slopes = (centred * Y).sum(axis=0) / (np.square(centred).sum(axis=0) + 1e-12)
    weights = np.zeros((*memory.shape[1:], n))
    weights[:n, 0] = np.diag(slopes)
    return Family(LinearMap(weights, -newest.mean(axis=0) * slopes), np.eye(n))
