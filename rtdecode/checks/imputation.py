"""What a masked channel's features would most likely have been, given the other channels.

A decoder subtracts channels from each other to cancel the noise that they share. With a constant
in place of one of them that noise would no longer cancel, so the imputed value must hold it too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.parts import Part, Shape
from rtdecode.checks.factor_model import LOADINGS, MOST_FACTORS, VARIANCES


@dataclass(frozen=True, eq=False)
class Imputer(Part):
    """A factor model: a bin is `loadings` times standard normal factors, plus its own `noise`.

    `loadings` is (factors, bands, channels), and `noise` is a variance for each band and channel.
    """

    loadings: Annotated[Array, Shape("factors", "features", "channels"), LOADINGS, MOST_FACTORS]
    noise: Annotated[Array, Shape("features", "channels"), VARIANCES]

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
