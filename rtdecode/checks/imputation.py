"""What a masked channel's features would most likely have been, given the other channels.

A decoder subtracts channels from each other to cancel the noise that they share. With a constant
in place of one of them that noise would no longer cancel, so the imputed value must hold it too.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode.checks.factor_model import FactorModel, fit_factor_model

FACTORS = 128
_MOST_ROWS = 2000
_ROW_STRIDE = 3  # neighbouring rows are nearly equal
_LEAST_OWN_VARIANCE = 0.02  # of a feature's variance


def imputer_for(X: Rows) -> FactorModel:
    """The factor model of the tensors' means over their windows, as (bands, channels) flattened."""
    spaced = X[:: max(len(X) // _MOST_ROWS + 1, _ROW_STRIDE)]
    means = spaced.collect(lambda tensors: tensors.mean(axis=3).mT.reshape(len(tensors), -1))
    model = fit_factor_model(means, FACTORS, _LEAST_OWN_VARIANCE)
    return FactorModel(*(a.astype(np.float32) for a in (model.mean, model.loadings, model.noise)))


def conditional_mean(imputer: FactorModel, masked: Array) -> Callable[[Array], Array]:
    """A map from (..., bands, channels) to the most likely values of the masked channels."""
    loadings, is_missing = imputer.loadings, np.resize(masked, len(imputer.mean))
    evidence = loadings / imputer.noise * ~is_missing
    precision = np.eye(len(loadings)) + evidence @ loadings.T.astype(np.float64)
    to_missing = np.linalg.solve(precision, loadings[:, is_missing])
    offset = imputer.mean[is_missing] - imputer.mean @ evidence.T @ to_missing

    def impute(bins: Array) -> Array:
        values = bins.reshape(-1, evidence.shape[1]) @ evidence.T @ to_missing + offset
        return np.asarray(values.reshape(*bins.shape[:-1], -1))

    return impute


def each_from_the_others(imputer: FactorModel, bins: Array) -> Array:
    """(..., bands, channels) with every channel as it would be imputed if it alone were masked.

    The factors are fitted once, to all channels. As in any ridge regression, leaving a channel out
    turns its residuals r into (I − H)⁻¹ r, where H is its own block of the hat matrix.
    """
    n_bands, n_channels = bins.shape[-2:]
    loadings = imputer.loadings.astype(np.float64)
    evidence = loadings / imputer.noise
    to_factors = np.linalg.solve(np.eye(len(loadings)) + evidence @ loadings.T, evidence)
    flat = bins.reshape(-1, n_bands * n_channels) - imputer.mean.astype(bins.dtype)
    residuals = flat - flat @ to_factors.T.astype(flat.dtype) @ loadings.astype(flat.dtype)

    def by_channel(values: Array) -> Array:
        return np.ascontiguousarray(values.reshape(-1, n_bands, n_channels).transpose(2, 0, 1))

    hat = by_channel(to_factors).mT @ by_channel(loadings)
    left_out = by_channel(residuals) @ np.linalg.inv(np.eye(n_bands) - hat).astype(flat.dtype)
    return np.asarray(bins - left_out.transpose(1, 2, 0).reshape(bins.shape))


class Imputation:
    """Fills in the masked channels of each new bin. The map is kept until the mask changes."""

    def __init__(self, imputer: FactorModel) -> None:
        self._for_mask = lru_cache(maxsize=1)(
            lambda mask: conditional_mean(imputer, np.frombuffer(mask, bool))
        )

    def fill(self, newest: Array, masked: Array) -> None:
        newest[:, masked] = self._for_mask(masked.tobytes())(newest)
