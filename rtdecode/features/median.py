"""The median across channels, for many samples at once.

A sorting network makes the same comparisons whatever the data, so one vector instruction serves
several samples, and no branch is ever mispredicted.
"""

from functools import cache

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled

LANES = 32  # samples sorted side by side


@cache
def sorting_network(n: int) -> Array:
    """Batcher's merge exchange for `n` values: the pairs of places to put in order, in turn."""
    places, pairs = np.arange(n), [np.empty((0, 2), int)]
    powers = [2**k for k in reversed(range((n - 1).bit_length()))]
    for p in powers:
        for distance, bit in [(p, 0)] + [(q - p, p) for q in powers if q > p]:
            first = places[((places & p) == bit) & (places + distance < n)]
            pairs.append(np.column_stack([first, first + distance]))
    return np.concatenate(pairs).astype(np.uint32)


@compiled
def medians(x: Array, left_out: Array, network: Array, lanes: Array, out: Array) -> None:
    """Of each row of `x`, without the columns `left_out`. `lanes` is (columns, LANES) scratch."""
    n = len(left_out) - left_out.sum()
    for start in range(0, len(x), LANES):
        count = min(LANES, len(x) - start)
        for c in range(len(left_out)):
            if left_out[c]:
                lanes[c] = np.inf
            else:
                for i in range(count):
                    lanes[c, i] = x[np.uint64(start + i), c]
        _sort(lanes.reshape(-1), network)
        for i in range(count):
            out[start + i] = (lanes[(n - 1) // 2, i] + lanes[n // 2, i]) / 2


@compiled
def _sort(lanes: Array, network: Array) -> None:
    for pair in range(len(network)):
        low = np.uint64(network[pair, 0]) * np.uint64(LANES)
        high = np.uint64(network[pair, 1]) * np.uint64(LANES)
        for i in range(np.uint64(LANES)):
            a, b = lanes[low + i], lanes[high + i]
            lanes[low + i] = a if a < b else b
            lanes[high + i] = a if a > b else b
