"""Learning how the features vary together, so that a masked channel can be imputed."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode.quality.imputation import Imputer
from rtdecode.training.components import principal_loadings

FACTORS = 128

_MOST_ROWS = 2000
_ROW_STRIDE = 3  # neighbouring rows are nearly equal
_FEATURES_A_FACTOR = 4
_ROWS_A_FACTOR = 10  # three independent windows
_LEAST_OWN_VARIANCE = 0.02  # of a feature's variance


def imputer_for(X: Rows) -> Imputer:
    spaced = X[:: max(len(X) // _MOST_ROWS + 1, _ROW_STRIDE)]
    return fit_imputer(spaced.collect(lambda tensors: tensors.mean(axis=3).mT))


def fit_imputer(means: Array) -> Imputer:
    """From tensors averaged over their windows, as (samples, bands, channels)."""
    deviation = means.std(axis=0) + 1e-4
    z = ((means - means.mean(axis=0)) / deviation).reshape(len(means), -1)
    count = max(1, min(FACTORS, z.shape[1] // _FEATURES_A_FACTOR, len(z) // _ROWS_A_FACTOR))
    loadings = principal_loadings(z, count).reshape(count, *deviation.shape)
    own = np.maximum(1 - np.square(loadings).sum(axis=0), _LEAST_OWN_VARIANCE)
    return Imputer(loadings * deviation, own * deviation**2)
