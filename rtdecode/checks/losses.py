"""Telling a channel that is lost from one that has failed for a moment."""

import numpy as np

from rtdecode._core.arrays import Array

# With these, a channel is lost after it has been masked for 3 s, and back after 9 s of good signal.
_MEMORY_SECONDS = 4.0
_LOST_ABOVE, _BACK_BELOW = 0.5, 0.1


class Losses:
    """`is_lost` marks the channels that have lately been masked for most of the time."""

    def __init__(self, is_lost: Array, block_seconds: float) -> None:
        self.is_lost, self._masked_share = is_lost.copy(), is_lost.astype(float)
        self._news = block_seconds / _MEMORY_SECONDS
        self.is_idle = not is_lost.any()

    def step(self, masked: Array, is_unusual: Array) -> None:
        """Take a block. It may be skipped while `is_idle` and nothing is masked.

        A lost channel that the model has given up does no harm, and so may no longer be masked.
        It counts as failing for as long as its spectrum `is_unusual`.
        """
        share = self._masked_share
        share += self._news * ((masked | (self.is_lost & is_unusual)) - share)
        self.is_lost = share > np.where(self.is_lost, _BACK_BELOW, _LOST_ABOVE)
        self.is_idle = bool(share.max() < _BACK_BELOW)
