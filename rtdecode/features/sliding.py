"""The channel × band × time tensor of the past window."""

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import compiled
from rtdecode.features.settings import FeatureSettings


class SlidingTensor:
    """The newest time bins, oldest first.

    Every hop completes one time bin. A tensor is every `hops_per_bin`-th of those, so there is a
    ring for each phase. Each bin is written twice, which keeps every window in one piece.
    """

    def __init__(self, settings: FeatureSettings, n_features: int, n_channels: int) -> None:
        self._n_bins, n_slots = settings.n_bins, 2 * settings.n_bins
        self._rings = aligned_zeros(settings.hops_per_bin, n_slots, n_features, n_channels)
        self._masked = np.zeros((settings.hops_per_bin, n_slots, n_channels), bool)
        self._hops = 0

    def step(self, newest: Array, masked: Array) -> Array:
        """Add a bin, (bands, channels), and return a view that stays valid until the next call."""
        turn, phase = divmod(self._hops, len(self._rings))
        self._hops += 1
        slot = turn % self._n_bins
        _add_bin(newest, masked, phase, slot, self._rings, self._masked)
        return self._rings[phase, slot + 1 : slot + 1 + self._n_bins].T

    def realign(self, change: Array, usable: Array) -> None:
        """Add `change` to the values that were measured, and clear the channels not `usable`."""
        self._masked |= ~usable
        self._rings += change.astype(np.float32) * ~self._masked[:, :, None]
        self._rings *= usable


@compiled
def _add_bin(
    newest: Array, masked: Array, phase: int, slot: int, rings: Array, masks: Array
) -> None:
    for place in (slot, slot + rings.shape[1] // 2):
        for band in range(len(newest)):
            for c in range(len(masked)):
                rings[phase, place, band, c] = newest[band, c]
        for c in range(len(masked)):
            masks[phase, place, c] = masked[c]
