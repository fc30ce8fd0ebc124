"""What a masked channel's features would most likely have been, given the other channels.

A decoder subtracts channels from each other to cancel the noise that they share. With a constant
in place of one of them that noise would no longer cancel, so the imputed value must hold it too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError


@dataclass(frozen=True, eq=False)
class Imputer:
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
            or np.abs(self.loadings).max() > 1e15
        ):
            raise InputError("the imputer's factors are out of range")

    def for_mask(self, masked: Array) -> Callable[[Array], Array]:
        """A map from (..., bands, channels) to the masked channels' conditional mean."""
        count = len(self.loadings)
        evidence = (self.loadings / self.noise * ~masked).reshape(count, -1)
        precision = np.eye(count) + evidence @ self.loadings.reshape(count, -1).T.astype(np.float64)
        missing = self.loadings[..., masked]
        to_missing = np.linalg.solve(precision, missing.reshape(count, -1))

        def impute(bins: Array) -> Array:
            values = bins.reshape(-1, evidence.shape[1]) @ evidence.T @ to_missing
            return np.asarray(values.reshape(*bins.shape[:-1], -1))

        return impute


class Imputation:
    """Fills in the masked channels of each new bin. The map is kept until the mask changes."""

    def __init__(self, imputer: Imputer) -> None:
        self._for_mask = lru_cache(maxsize=1)(
            lambda mask: imputer.for_mask(np.frombuffer(mask, bool))
        )

    def fill(self, newest: Array, masked: Array) -> None:
        newest[:, masked] = self._for_mask(masked.tobytes())(newest)
