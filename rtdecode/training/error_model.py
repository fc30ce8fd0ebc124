"""Learning to predict a frame's error, from the errors that cross-validation made."""

from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode._core.state import doubles
from rtdecode.decoding.confidence import Confidence, find_all_cues
from rtdecode.model.mapping import ErrorModel

RECENT_SECONDS = 0.25

_FLOOR = 0.01  # added before each logarithm, so that a near-zero value cannot dominate the fit
_RIDGE = 0.05
_BOUND_QUANTILES = (0.01, 0.99)  # the fit is not trusted beyond what it mostly saw


def fit_error_model(
    levels: Array,
    held_out: Array,
    recorded: Array,
    row_seconds: float,
    rows: Array | slice = slice(None),
) -> ErrorModel:
    """Ridge regression of the log squared error on the cues, over these of consecutive `rows`."""
    usual = recorded[rows]
    moving = moves(usual)
    gain = 1 / np.where(moving, usual.std(axis=0) * np.sqrt(moving.mean()), np.inf)
    squared = np.square((held_out - recorded) * gain).mean(axis=1)
    n_cues = levels.shape[1] + held_out.shape[1] + 1
    unfitted = ErrorModel(
        gain, np.zeros(n_cues), 0.0, np.zeros(2), RECENT_SECONDS, _FLOOR, is_relative=True
    )
    cues = np.empty((len(held_out), n_cues))
    stage = Confidence.of(unfitted, held_out[0], row_seconds)
    find_all_cues(stage, doubles(levels), doubles(held_out), cues)

    cues, squared = cues[rows], squared[rows]
    deviation = np.where(moves(cues), cues.std(axis=0), np.inf)
    Z = (cues - cues.mean(axis=0)) / deviation
    system = Z.T @ Z + _RIDGE * len(Z) * np.eye(Z.shape[1])
    weights = np.linalg.solve(system, Z.T @ np.log(squared + _FLOOR)) / deviation
    fitted = (cues - cues.mean(axis=0)) @ weights
    # A fit to logarithms underestimates the mean, so shift it until the mean error is right.
    shift = np.log((squared.mean() + 1e-12) / np.exp(fitted).mean())
    return replace(
        unfitted,
        weights=weights,
        intercept=float(shift - cues.mean(axis=0) @ weights),
        bounds=np.quantile(fitted + shift, _BOUND_QUANTILES),
    )
