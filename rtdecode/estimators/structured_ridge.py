"""Ridge regression for a weak signal in little data, with a prior that has the tensor's structure.

The weights of a channel across the bands are taken to be normal, with the covariance λ_c Σ. Each
fit gives the next its λ, which picks out the channels that matter, and its Σ, which says which
bands rise and fall together. So a channel's bands share their evidence.
"""

import numpy as np
from scipy import linalg

from rtdecode._core.arrays import Array

_PRIOR_ROWS = 18.0  # the prior weighs as much as this many rows
_REWEIGHTINGS = 5
_BAND_PATTERNS = 3  # the rank of Σ
_LEAST_VARIANCE = 0.1  # added to each λ, whose mean is 1, so that no channel is lost for good
_MOST_CHANNELS = 128  # the fits cost the square of this


def structured_ridge(
    Z: Array,
    Y: Array,
    row_weights: Array,
    prior_rows: float = _PRIOR_ROWS,
    reweightings: int = _REWEIGHTINGS,
) -> Array:
    """Weights (bands, channels, targets), from standardised Z (rows, bands, channels) and Y."""
    root = np.sqrt(row_weights, dtype=np.float32)[:, None]
    Y = (Y - np.average(Y, axis=0, weights=row_weights)).astype(np.float32) * root
    mean = np.tensordot((row_weights / row_weights.sum()).astype(np.float32), Z, 1)
    Z = (Z - mean) * root[..., None]
    zy = np.tensordot(Z, Y, (0, 0))
    channels = np.sort(np.argsort(-np.square(zy).sum(axis=(0, 2)))[:_MOST_CHANNELS])
    n_bands, n_channels = Z.shape[1], len(channels)
    flat = Z.take(channels, axis=2).reshape(len(Z), -1)
    zz = (flat.T @ flat).reshape(n_bands, n_channels, n_bands, n_channels)

    patterns = np.eye(n_bands, dtype=np.float32)  # Σ = patterns @ patterns.T
    deviations = np.ones(n_channels, np.float32)  # the roots of λ
    for _ in range(1 + reweightings):
        scale = np.tile(deviations, patterns.shape[1])[:, None]
        half = np.tensordot(patterns, zz, (0, 0)).reshape(len(scale), n_bands, n_channels)
        system = scale * (patterns.T @ half).reshape(len(scale), -1) * scale.T
        system.flat[:: len(scale) + 1] += prior_rows
        right = scale * np.tensordot(patterns, zy[:, channels], (0, 0)).reshape(len(scale), -1)
        solution = scale * linalg.lu_solve(linalg.lu_factor(system), right)
        weights = np.tensordot(patterns, solution.reshape(-1, n_channels, Y.shape[1]), 1)

        variances, directions = np.linalg.eigh(np.einsum("bck,dck->bd", weights, weights))
        variances = np.maximum(variances[-_BAND_PATTERNS:], 1e-20)
        patterns = directions[:, -_BAND_PATTERNS:] * np.sqrt(n_bands * variances / variances.sum())
        by_channel = np.square(weights).sum(axis=(0, 2)) + 1e-20
        deviations = np.sqrt(by_channel / by_channel.mean() + _LEAST_VARIANCE)
    whole = np.zeros_like(zy)
    whole[:, channels] = weights
    return whole
