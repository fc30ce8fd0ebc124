"""The preallocated ring buffer that turns chunks of any size into hops."""

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros


class RingBuffer:
    """A queue of samples and their timestamps. It never grows, and never loses a sample.

    Up to `room` samples can wait, and the last `history` that were read can be read again.
    """

    def __init__(self, room: int, n_channels: int, history: int = 0) -> None:
        self.waiting, self._room = 0, room
        self._capacity = capacity = room + history
        self._samples = aligned_zeros(capacity, n_channels)
        self._timestamps = np.zeros(capacity)
        self._unwrapped = aligned_zeros(room, n_channels)
        self._oldest = 0

    def write(self, samples: Array, timestamps: Array, first: int = 0) -> int:
        """Append from row `first` on as many as fit in one piece. Returns the first row left."""
        start = (self._oldest + self.waiting) % self._capacity
        count = min(len(samples) - first, self._room - self.waiting, self._capacity - start)
        if count < len(samples):
            samples, timestamps = samples[first : first + count], timestamps[first : first + count]
        self._samples[start : start + count] = samples
        self._timestamps[start : start + count] = timestamps
        self.waiting += count
        return first + count

    def read(self, count: int) -> tuple[Array, float]:
        """The oldest samples, valid until the next write, and the last one's timestamp."""
        start, stop = self._oldest, self._oldest + count
        self._oldest, self.waiting = stop % self._capacity, self.waiting - count
        block = self._samples[start:stop]
        if stop > self._capacity:
            parts = block, self._samples[: self._oldest]
            block = np.concatenate(parts, out=self._unwrapped[:count])
        return block, self._timestamps.item(self._oldest - 1)

    def past(self, count: int) -> Array:
        """A copy of the last samples that were read."""
        return self._samples.take(
            np.arange(self._oldest - count, self._oldest), axis=0, mode="wrap"
        )
