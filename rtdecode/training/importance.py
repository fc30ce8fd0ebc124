"""Which channels, bands and lags a model relies on, found by taking each away in turn."""

import math

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.progress import Progress
from rtdecode._core.scores import moves
from rtdecode.model.mapping import Importance
from rtdecode.predictors.base import Predictor
from rtdecode.quality.imputation import Imputer
from rtdecode.training.examples import Examples

_VALUES_TO_SPEND = 4e8  # tensor values predicted from, in all
_ROWS_RANGE = (16, 600)


def measure_importance(
    predictor: Predictor,
    examples: Examples,
    imputer: Imputer,
    progress: Progress,
    effort: float = 1.0,
) -> Importance:
    """A channel is replaced as a masked one is, and a band or a bin by its mean."""
    shape = examples.X.shape
    n_rows = int(np.clip(effort * _VALUES_TO_SPEND / sum(shape) / math.prod(shape), *_ROWS_RANGE))
    X = examples.X.fetch(examples.X.index[np.linspace(0, len(examples.X) - 1, n_rows).astype(int)])
    deviation = np.where(moves(examples.Y), examples.Y.std(axis=0), np.inf)
    intact, mean = predictor.predict(X), X.mean(axis=0)
    variance = (intact / deviation).var(axis=0).mean() + 1e-12

    def replacement(axis: int, i: int) -> Array:
        if axis > 1:
            return np.asarray(mean.take(i, axis - 1))
        return imputer.for_mask(np.arange(shape[0]) == i)(X.transpose(0, 3, 2, 1))[..., 0].mT

    def changes(axis: int) -> Array:
        found, parts = np.empty(X.shape[axis]), np.moveaxis(X, axis, 0)
        for i in range(len(found)):
            kept, parts[i] = parts[i].copy(), replacement(axis, i)
            found[i] = np.square((predictor.predict(X) - intact) / deviation).mean() / variance
            parts[i] = kept
            progress((sum(shape[: axis - 1]) + i + 1) / sum(shape))
        return found

    return Importance(changes(1), changes(2), changes(3))
