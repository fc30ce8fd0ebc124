"""Learning how the features vary together, so that a masked channel can be imputed."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode.quality.imputation import Imputer

FACTORS = 128

_MOST_ROWS = 6000
_FEATURES_A_FACTOR = 4
_ROWS_A_FACTOR = 30  # three independent windows, since ten neighbouring rows overlap
_LEAST_OWN_VARIANCE = 0.02  # of a feature's variance


def imputer_for(X: Rows) -> Imputer:
    spaced = X[:: len(X) // _MOST_ROWS + 1]
    return fit_imputer(spaced.collect(lambda tensors: tensors.mean(axis=3).mT))


def fit_imputer(means: Array) -> Imputer:
    """From tensors averaged over their windows, as (samples, bands, channels)."""
    deviation = means.std(axis=0) + 1e-4
    z = ((means - means.mean(axis=0)) / deviation).reshape(len(means), -1)
    count = max(1, min(FACTORS, z.shape[1] // _FEATURES_A_FACTOR, len(z) // _ROWS_A_FACTOR))
    _, strengths, directions = randomized_svd(z, count, random_state=0)
    loadings = (strengths[:, None] * directions / np.sqrt(len(z))).reshape(count, *deviation.shape)
    own = np.maximum(1 - np.square(loadings).sum(axis=0), _LEAST_OWN_VARIANCE)
    return Imputer(loadings * deviation, own * deviation**2)
