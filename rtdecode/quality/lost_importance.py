"""How much of what the model relies on is missing from the tensor, because it is masked."""

import math

from rtdecode._core.arrays import Array
from rtdecode.features.settings import FeatureSettings


class LostImportance:
    """Follows the summed importance of the masked channels."""

    def __init__(self, settings: FeatureSettings) -> None:
        # After a channel recovers, its imputed values take one window to leave the tensor.
        self._decay = math.exp(-2 / settings.hops_per_window)
        self._lost = 0.0

    def step(self, importance: Array, masked: Array | None) -> float:
        """`masked` is `None` while every usable channel is sound."""
        self._lost *= self._decay
        if masked is not None:
            self._lost = max(self._lost, float(importance @ masked))
        return self._lost
