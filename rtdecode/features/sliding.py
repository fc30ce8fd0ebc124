"""The channel × band × time tensor of the past window."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode.features.settings import FeatureSettings


class SlidingTensor(NamedTuple):
    """A ring of the newest time `bins`, with the channels that were `masked` in each.

    Every hop completes a bin, which goes to the slot of its number. A tensor is every
    `hops_per_bin`-th of those.
    """

    bins: Array
    masked: Array
    hops_per_bin: int

    @classmethod
    def of(cls, settings: FeatureSettings, n_features: int, n_channels: int) -> "SlidingTensor":
        n = settings.hops_per_window
        bins, masked = aligned_zeros(n, n_features, n_channels), np.zeros((n, n_channels), bool)
        return cls(bins, masked, settings.hops_per_bin)

    def bin_of(self, hop: int) -> Array:
        """(features, channels), until the ring has gone round."""
        return np.asarray(self.bins[hop % len(self.bins)])

    def tensor(self, hop: int) -> Array:
        """A copy of the one that the newest hop ends: (channels, features, bins), oldest first."""
        ends = hop + np.arange(self.hops_per_bin, len(self.bins) + 1, self.hops_per_bin)
        return self.bins.take(ends, axis=0, mode="wrap").T

    def realign(self, change: Array, usable: Array) -> None:
        """Add `change` to the values that were measured, and clear the channels not `usable`."""
        self.masked[:] |= ~usable
        self.bins[:] += change.astype(np.float32) * ~self.masked[:, None]
        self.bins[:] *= usable


@in_place
def slot_of(newest: int, age: int, stride: int, n_slots: int) -> int:
    """Where the bin lies in a ring that is `age` bins older than the one in the slot `newest`."""
    slot = newest - age * stride
    return slot + n_slots if slot < 0 else slot
