"""Learning how the features vary together, so that a masked channel can be imputed."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode.checks.factor_model import fit_factor_model
from rtdecode.checks.imputation import Imputer

FACTORS = 128

_MOST_ROWS = 2000
_ROW_STRIDE = 3  # neighbouring rows are nearly equal
_LEAST_OWN_VARIANCE = 0.02  # of a feature's variance


def imputer_for(X: Rows) -> Imputer:
    spaced = X[:: max(len(X) // _MOST_ROWS + 1, _ROW_STRIDE)]
    return fit_imputer(spaced.collect(lambda tensors: tensors.mean(axis=3).mT))


def fit_imputer(means: Array) -> Imputer:
    """From tensors averaged over their windows, as (samples, bands, channels)."""
    model = fit_factor_model(means.reshape(len(means), -1), FACTORS, _LEAST_OWN_VARIANCE)
    loadings, noise = model.loadings.astype(np.float32), model.noise.astype(np.float32)
    return Imputer(loadings.reshape(-1, *means.shape[1:]), noise.reshape(means.shape[1:]))


def each_from_the_others(imputer: Imputer, bins: Array) -> Array:
    """(..., bands, channels) with every channel as it would be imputed if it alone were masked.

    The factors are fitted once, to all channels. As in any ridge regression, leaving a channel out
    turns its residuals r into (I − H)⁻¹ r, where H is its own block of the hat matrix.
    """
    count, n_bands, n_channels = imputer.loadings.shape
    loadings = imputer.loadings.reshape(count, -1).astype(np.float64)
    evidence = loadings / imputer.noise.ravel()
    to_factors = np.linalg.solve(np.eye(count) + evidence @ loadings.T, evidence)
    flat = bins.reshape(-1, n_bands * n_channels)
    residuals = flat - flat @ to_factors.T.astype(flat.dtype) @ loadings.astype(flat.dtype)

    def by_channel(values: Array) -> Array:
        return np.ascontiguousarray(values.reshape(-1, n_bands, n_channels).transpose(2, 0, 1))

    hat = by_channel(to_factors).mT @ by_channel(loadings)
    left_out = by_channel(residuals) @ np.linalg.inv(np.eye(n_bands) - hat).astype(flat.dtype)
    return np.asarray(bins - left_out.transpose(1, 2, 0).reshape(bins.shape))
