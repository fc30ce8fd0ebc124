"""The two rings: samples on their way to a hop, and the time bins of the past window."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, copy_into
from rtdecode.features.settings import FeatureSettings


class Filling(Scalars):
    """The `hops` and samples that are complete, the samples `waiting`, and the newest `time`."""

    hops: int
    n_samples: int
    waiting: int
    time: float


class RingBuffer(NamedTuple):
    """Each hop fills a slot, where it stays until the ring has gone round."""

    slots: Array
    samples_a_hop: float
    now: Filling

    @classmethod
    def of(cls, n_slots: int, samples_a_hop: float, n_channels: int) -> "RingBuffer":
        slots = aligned_zeros(n_slots, math.ceil(samples_a_hop), n_channels)
        return cls(slots, float(samples_a_hop), Filling.zeros())

    @property
    def n_wanted(self) -> int:
        """As `samples_wanted`, which would take long to call from Python."""
        now = self.now
        return int(hop_end(now.hops + 1, self.samples_a_hop) - now.n_samples - now.waiting)

    def hop(self, number: int) -> Array:
        """The samples of a recent hop. The first has the number 1."""
        n = hop_end(number, self.samples_a_hop) - hop_end(number - 1, self.samples_a_hop)
        return self.slots[number % len(self.slots), :n]


@in_place
def hop_end(hop: int, samples_a_hop: float) -> int:
    """How many samples the first `hop` hops hold. At 512 Hz a hop has 10 or 11 of them."""
    return math.ceil(hop * samples_a_hop - 1e-6)


@in_place
def samples_wanted(ring: RingBuffer) -> int:
    """How many more the next hop needs."""
    return hop_end(ring.now.hops + 1, ring.samples_a_hop) - ring.now.n_samples - ring.now.waiting


@in_place
def fill(ring: RingBuffer, samples: Array, timestamps: Array, first: int) -> tuple[int, int]:
    """Take rows from `first` on, until a hop is complete.

    Returns the first row that is left, and the hop's length or 0 if it is not yet complete.
    """
    now, wanted = ring.now, samples_wanted(ring)
    count, slot = min(wanted, len(samples) - first), (now.hops + 1) % len(ring.slots)
    for i in range(count):
        copy_into(ring.slots[slot, now.waiting + i], samples[first + i])
    now.waiting += count
    if count < wanted:
        return first + count, 0
    length, now.waiting, now.time = now.waiting, 0, timestamps[first + count - 1]
    now.hops += 1
    now.n_samples += length
    return first + count, length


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
