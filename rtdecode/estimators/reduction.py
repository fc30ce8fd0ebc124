"""Reducing the channel and band modes to the few directions that predict the targets.

Unlike the default's projections, this keeps a tensor, which the paper's kernels can compare. The
sKL kernel sees each mode's mean over the other modes. So the means of the reduced tensor over its
lags and bands are made to match the traces of a ridge fit as well as they can.
"""

import numpy as np
from scipy import linalg

from rtdecode._core.arrays import Array

_RIDGE = 0.1  # of each feature's variance
_FAINTEST = 0.01  # of the strongest trace's variance; a fainter one is left out


def mode_factors(
    weights: Array, covariance: Array, bands: Array, channels: Array, ranks: tuple[int, int]
) -> tuple[Array, Array]:
    """The factors of the channels and of the bands, (rank, length), with at most these `ranks`.

    `weights` are a ridge's, (labels, features), for features with that `covariance`. `bands` and
    `channels` say where each feature lies.
    """
    in_band, in_channel = (np.eye(i.max() + 1, dtype=np.float32)[i] for i in (bands, channels))
    tensor = np.zeros((len(weights), bands.max() + 1, channels.max() + 1))
    tensor[:, bands, channels] = weights
    variances, vectors = np.linalg.eigh(np.tensordot(tensor, tensor, ((0, 2), (0, 2))))
    patterns = (vectors * np.sqrt(np.maximum(variances / (variances[-1] or 1), 0))).T[::-1]
    covariance = covariance + _RIDGE * np.diag(np.diag(covariance))
    with_traces = weights @ covariance

    def channel_weights(pattern: Array) -> tuple[Array, Array]:
        """For each label, given one pattern across the bands; with the channels' covariance."""
        design = in_channel * pattern[bands, None].astype(np.float32)
        gram = design.T @ covariance @ design
        return _solved(gram, (with_traces @ design).T).T, gram

    # One step of alternating least squares improves on the leading singular vector.
    spread = channel_weights(patterns[0])[0][:, channels].astype(np.float32)
    gram = in_band.T @ (covariance * (spread.T @ spread)) @ in_band
    pattern = _solved(gram, (with_traces * spread).sum(axis=0) @ in_band)
    pattern /= np.linalg.norm(pattern) or 1
    by_label, gram = channel_weights(pattern)
    variances, vectors = np.linalg.eigh(by_label @ gram @ by_label.T)
    n_channels = min(ranks[0], np.count_nonzero(variances >= _FAINTEST * variances[-1]))

    # The further singular vectors enter as contrasts, so that the bands' mean stays that pattern.
    n_bands = min(ranks[1], len(patterns))
    contrasts = np.sqrt(n_bands) * linalg.helmert(n_bands).T
    return (vectors.T[::-1] @ by_label)[: n_channels or 1], pattern + contrasts @ patterns[
        1:n_bands
    ]


def _solved(gram: Array, right: Array) -> Array:
    """A channel or band with no feature, or with a constant one, gets 0."""
    return np.asarray(np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), right))
