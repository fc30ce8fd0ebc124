"""Which channels, bands and lags a model relies on, found by taking each away in turn."""

import math

import numpy as np

from rtdecode.arrays import Array
from rtdecode.model import Usage
from rtdecode.progress import Progress
from rtdecode.regression.predictors import Predictor
from rtdecode.regression.scores import moves
from rtdecode.training.examples import Examples

_VALUES_TO_SPEND = 2e8  # tensor values predicted from, in all
_ROWS_RANGE = (8, 200)


def measure_usage(predictor: Predictor, examples: Examples, progress: Progress) -> Usage:
    """A channel is replaced as a masked one is, by the channels' mean; a band or bin by its own."""
    shape = examples.X.shape
    n_rows = int(np.clip(_VALUES_TO_SPEND / sum(shape) / math.prod(shape), *_ROWS_RANGE))
    X = examples.X.fetch(examples.X.index[np.linspace(0, len(examples.X) - 1, n_rows).astype(int)])
    deviation = np.where(moves(examples.Y), examples.Y.std(axis=0), np.inf)
    intact = predictor.predict(X)
    over_channels = np.broadcast_to(X.mean(axis=1, keepdims=True), X.shape)
    over_time = np.broadcast_to(X.mean(axis=0), X.shape)

    def shares(axis: int, stand_in: Array) -> Array:
        changes = np.full(X.shape[axis], 1e-30)
        parts, stand_ins = np.moveaxis(X, axis, 0), np.moveaxis(stand_in, axis, 0)
        for i in range(len(changes)):
            kept, parts[i] = parts[i].copy(), stand_ins[i]
            changes[i] += np.square((predictor.predict(X) - intact) / deviation).mean()
            parts[i] = kept
            progress((sum(shape[: axis - 1]) + i + 1) / sum(shape))
        return np.asarray(changes / changes.sum())

    return Usage(shares(1, over_channels), shares(2, over_time), shares(3, over_time))
