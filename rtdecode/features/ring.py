"""The preallocated ring buffer that turns chunks of any size into hops."""

import numpy as np

from rtdecode.arrays import Array


class RingBuffer:
    """A queue of samples and their timestamps. It never grows, and never overwrites."""

    def __init__(self, capacity: int, n_channels: int) -> None:
        self._samples = np.zeros((capacity, n_channels), np.float32)
        self._timestamps = np.zeros(capacity)
        self._unwrapped = np.zeros_like(self._samples)
        self._written = 0
        self._read = 0

    def __len__(self) -> int:
        return self._written - self._read

    def write(self, samples: Array, timestamps: Array) -> int:
        """Append as many samples as fit in one piece, and say how many that was."""
        capacity = len(self._samples)
        start = self._written % capacity
        count = min(len(samples), capacity - len(self), capacity - start)
        self._samples[start : start + count] = samples[:count]
        self._timestamps[start : start + count] = timestamps[:count]
        self._written += count
        return count

    def read(self, count: int) -> tuple[Array, float]:
        """The oldest samples, valid until the next write, and the last one's timestamp."""
        capacity = len(self._samples)
        start = self._read % capacity
        self._read += count
        block = self._samples[start : start + count]
        if len(block) < count:
            rest = self._samples[: count - len(block)]
            block = np.concatenate([block, rest], out=self._unwrapped[:count])
        return block, self._timestamps.item((self._read - 1) % capacity)
