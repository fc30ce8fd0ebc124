"""The preallocated ring buffer that turns chunks of any size into hops."""

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros


class RingBuffer:
    """A queue of samples and their timestamps. It never grows, and never overwrites."""

    def __init__(self, capacity: int, n_channels: int) -> None:
        self.waiting = 0
        self._capacity = capacity
        self._samples = aligned_zeros(capacity, n_channels)
        self._timestamps = np.zeros(capacity)
        self._unwrapped = np.zeros_like(self._samples)
        self._oldest = 0

    def write(self, samples: Array, timestamps: Array, first: int = 0) -> int:
        """Append from row `first` on as many as fit in one piece. Returns the first row left."""
        start = (self._oldest + self.waiting) % self._capacity
        count = min(len(samples) - first, self._capacity - max(self.waiting, start))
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
