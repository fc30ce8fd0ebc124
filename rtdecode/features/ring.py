"""The preallocated ring buffer that turns chunks of any size into hops."""

import math
from typing import NamedTuple

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, copy_into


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
