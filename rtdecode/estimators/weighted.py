"""The default decoder for weighted examples, with fixed settings so that it is quick to refit."""

from collections.abc import Sequence

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode._core.scores import standardised
from rtdecode.estimators.lag_sums import LagSums, Windows
from rtdecode.estimators.nystrom import fit_nystrom
from rtdecode.estimators.projected import AUTO
from rtdecode.estimators.relevance import Kind, Relevance, labels_for, speeds_and_reach
from rtdecode.predictors.base import Predictor, Sum
from rtdecode.predictors.projection import ProjectedExpansion
from rtdecode.predictors.scaling import Scaled

MOST_ROWS = 2400  # neighbouring windows overlap, so a sample of the rows loses little
RIDGE_STRENGTHS = (0.15, 0.75)
WIDTH_FACTOR = 1.0
STORED_POINTS = 384
N_COMPONENTS = 20


def drawn_rows(weights: Array) -> Array:
    """A sample of the rows, at even steps of the cumulative weight so that it is repeatable."""
    cumulative, n = np.cumsum(weights), min(MOST_ROWS, 2 * int(np.count_nonzero(weights)))
    return np.asarray(np.searchsorted(cumulative, (np.arange(n) + 0.5) / n * cumulative[-1]))


def fit_weighted(
    X: Rows, Y: Array, weights: Array, strengths: Sequence[float] = RIDGE_STRENGTHS
) -> Predictor:
    """The mean of a KTPLS model for each of the ridge `strengths`. Rows are in time order."""
    drawn = drawn_rows(weights)
    unsigned = standardised(speeds_and_reach(standardised(Y))[drawn])
    windows, Y, rows = Windows.of(X[drawn]), Y[drawn], np.arange(len(drawn))
    targets = standardised(Y)
    sums = LagSums.of(windows, labels_for(targets, unsigned), [rows])
    relevance = Relevance(sums, rows, rows, AUTO.max_features, velocities=np.empty((len(rows), 0)))

    members: list[Predictor] = []
    for strength in strengths:
        projection = relevance.projection(Kind.RIDGE, strength)
        traces = relevance.traces(projection, rows)
        family = fit_nystrom(traces, targets, STORED_POINTS, WIDTH_FACTOR, N_COMPONENTS)
        expansion = family.member(N_COMPONENTS, 1 / len(strengths), Y)
        members.append(ProjectedExpansion(projection, expansion))
    return Scaled(windows.scaler, Sum(tuple(members)))
