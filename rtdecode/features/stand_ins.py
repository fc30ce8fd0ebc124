"""What a masked channel's features would most likely have been, given the other channels.

A decoder plays channels off against each other to cancel the noise that they share. A constant in
place of one of them would let that noise through, so the stand-in has to carry it too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from rtdecode.arrays import Array, require_array
from rtdecode.errors import InputError

FACTORS = 128

_LEAST_OWN_VARIANCE = 0.02  # of a feature's variance


@dataclass(frozen=True, eq=False)
class StandIns:
    """A factor model: a bin is `loadings` times standard normal factors, plus its own `noise`.

    `loadings` is (factors, bands, channels), and `noise` is a variance for each band and channel.
    """

    loadings: Array
    noise: Array

    def __post_init__(self) -> None:
        require_array("noise", self.noise, (None, None))
        require_array("loadings", self.loadings, (None, *self.noise.shape))
        if (
            self.noise.min() < 1e-12
            or len(self.loadings) > 1024
            or np.abs(self.loadings).max() > 1e3
        ):
            raise InputError("the stand-ins' factors are out of range")

    @classmethod
    def zeros(cls, n_bands: int, n_channels: int) -> Self:
        return cls(np.zeros((1, n_bands, n_channels)), np.ones((n_bands, n_channels)))

    @classmethod
    def fit(cls, means: Array) -> Self:
        """From tensors averaged over their windows, as (samples, bands, channels)."""
        from sklearn.utils.extmath import randomized_svd

        deviation = means.std(axis=0) + 1e-4
        z = ((means - means.mean(axis=0)) / deviation).reshape(len(means), -1)
        # Windows overlap, so only every tenth sample is news.
        count = max(1, min(FACTORS, z.shape[1] // 4, len(z) // 30))
        _, strengths, directions = randomized_svd(z, count, random_state=0)
        loadings = (strengths[:, None] * directions / np.sqrt(len(z))).reshape(
            count, *deviation.shape
        )
        own = np.maximum(1 - np.square(loadings).sum(axis=0), _LEAST_OWN_VARIANCE)
        return cls(loadings * deviation, own * deviation**2)

    def for_mask(self, masked: Array) -> Callable[[Array], Array]:
        """A map from (..., bands, channels) to the masked channels' conditional mean."""
        count = len(self.loadings)
        evidence = (self.loadings / self.noise * ~masked).reshape(count, -1)
        precision = np.eye(count) + evidence @ self.loadings.reshape(count, -1).T.astype(np.float64)
        missing = self.loadings[..., masked]
        to_missing = np.linalg.solve(precision, missing.reshape(count, -1))

        def stand_in(bins: Array) -> Array:
            values = bins.reshape(*bins.shape[:-2], -1) @ evidence.T @ to_missing
            return np.asarray(values.reshape(*bins.shape[:-1], -1))

        return stand_in
