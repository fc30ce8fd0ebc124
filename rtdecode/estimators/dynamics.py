"""Fitting the second stage, on the first one's cross-validated predictions.

Those have the errors that new data will have. Predictions of rows that the first stage was fitted
on would be too good, and leave nothing to learn.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode._core.scores import mean_r
from rtdecode.estimators.nystrom import fit_nystrom
from rtdecode.estimators.tuning import Candidates, Family, Method, Tuned, blocked_folds, tune
from rtdecode.predictors.dynamics import Dynamics, running_means
from rtdecode.predictors.linear import LinearMap

DELAYS_SECONDS = (0.0, 0.1, 0.3, 1.0, 3.0, 10.0)
MUST_GAIN = 0.003  # in mean r; less is not worth the time in each hop

_STORED_POINTS = 384
_N_MEMBERS = 4
_WIDTH_FACTOR = 1.5


def fit_dynamics(
    first: Tuned,
    Y: Array,
    afresh: Array,
    row_seconds: float,
    gap: int,
    n_folds: int = 5,
    n_jobs: int | None = None,
) -> tuple[Dynamics | None, Tuned]:
    """The second stage if it scores better, and the result of the two stages together.

    `afresh` marks the rows that follow a gap.
    """
    delays, mean = np.array(DELAYS_SECONDS), Y.mean(axis=0)
    memory = running_means(first.held_out, afresh, delays, mean, row_seconds)
    method = Method(_candidates, _N_MEMBERS, curvature=0.0)
    second = tune(method, Rows.of(memory), Y, gap, n_folds, n_jobs)
    # Each level of cross-validation shifts the folds' means a little, which must not count.
    folds = [rows for _, rows in blocked_folds(len(Y), n_folds, gap)]
    gains = [
        mean_r(second.held_out[rows], Y[rows]) - mean_r(first.held_out[rows], Y[rows])
        for rows in folds
    ]
    if not np.mean(np.nan_to_num(gains)) > MUST_GAIN:
        return None, first
    both = replace(first, held_out=second.held_out, r=second.r, chance=second.chance)
    return Dynamics(delays, mean, second.predictor), both


def _candidates(X: Rows, Y: Array) -> Candidates:
    memory = X.collect(lambda block: block)
    yield "the newest pose", partial(_newest_pose, memory, Y)
    yield "linear kernel", partial(fit_nystrom, memory, Y, _STORED_POINTS, None)
    yield "exponential kernel", partial(fit_nystrom, memory, Y, _STORED_POINTS, _WIDTH_FACTOR)


def _newest_pose(memory: Array, Y: Array) -> Family[LinearMap]:
    """Each coordinate from its own newest value, so that an average can keep part of that."""
    newest, n = memory[:, :, 0].astype(float), Y.shape[1]
    centred = newest - newest.mean(axis=0)
    slopes = (centred * Y).sum(axis=0) / (np.square(centred).sum(axis=0) + 1e-12)
    weights = np.zeros((*memory.shape[1:], n))
    weights[:, 0] = np.diag(slopes)
    return Family(LinearMap(weights, -newest.mean(axis=0) * slopes), np.eye(n))
