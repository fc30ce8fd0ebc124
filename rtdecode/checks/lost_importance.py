"""How much of what the model relies on is missing from the tensor, because it is masked."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import doubles
from rtdecode.checks.settings import ChannelChecks
from rtdecode.features.settings import FeatureSettings

_NOTHING = 1e-30  # it would otherwise decay into the denormals, which are slow


class LostImportance(NamedTuple):
    """`lost` holds the summed `importance` of the channels that are masked, or lately were."""

    importance: Array
    most: float
    decay: float
    lost: Array

    @classmethod
    def of(
        cls, importance: Array, checks: ChannelChecks, settings: FeatureSettings
    ) -> "LostImportance":
        # After a channel recovers, its imputed values take one window to leave the tensor.
        decay = math.exp(-2 / settings.hops_per_window)
        return cls(doubles(importance), float(checks.most_lost_importance), decay, np.zeros(1))


@in_place
def intact_share(stage: LostImportance, masked: Array, n_failed: int) -> float:
    """1 with no usable channel masked, and 0 or less once the masked ones matter too much."""
    missing = 0.0
    for c in range(len(masked) if n_failed else 0):
        missing += stage.importance[c] * masked[c]
    lost = max(stage.lost[0] * stage.decay, missing)
    stage.lost[0] = lost if lost > _NOTHING else 0.0
    return float(1 - lost / stage.most)
