"""Finding an amplifier that sends one buffer again and again, with fresh timestamps.

Real samples hold noise, so a run of them never comes twice. Each run is hashed into a table, which
remembers when that hash was last seen.
"""

import math

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.jit import compiled

_CHANNELS_HASHED = 16
_VALUES_IN_A_RUN = 64  # enough that a coarsely digitised signal does not repeat by chance
_LARGEST_TABLE = 2**17
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class RepeatDetector:
    def __init__(self, usable: Array, rate: float, memory_seconds: float) -> None:
        channels = np.flatnonzero(usable)
        self._channels = channels[evenly_spaced(len(channels), _CHANNELS_HASHED)]
        self._memory = round(memory_seconds * rate)
        run = math.ceil(_VALUES_IN_A_RUN / max(len(self._channels), 1))
        self._rows = np.zeros(run, np.uint64)  # the hashes of the newest samples
        self._table = np.zeros(
            (min(_LARGEST_TABLE, 1 << (2 * self._memory).bit_length()), 2), np.uint64
        )
        self._count = 0

    def step(self, block: Array) -> bool:
        """Whether this hop holds a run of samples that came a moment ago."""
        found = _repeats(
            block.view(np.uint32),
            self._channels,
            self._count,
            self._memory,
            self._rows,
            self._table,
        )
        self._count += len(block)
        return found


@compiled
def _repeats(
    bits: Array, channels: Array, count: int, memory: int, rows: Array, table: Array
) -> bool:
    found = False
    for i in range(len(bits)):
        now, row = count + i, np.uint64(0)
        for c in channels:
            row = (row ^ np.uint64(bits[i, c])) * _MIX
            row ^= row >> _HALF
        rows[now % len(rows)] = row

        run, changes = np.uint64(0), 0
        for back in range(len(rows)):
            run = (run ^ rows[(now - back) % len(rows)]) * _MIX
            changes += rows[back] != rows[back - 1]
        if 2 * changes < len(rows):  # a flat or clipped signal, which another check names
            continue
        slot = (run >> _HALF) & np.uint64(len(table) - 1)
        if table[slot, 0] == run and now - np.int64(table[slot, 1]) <= memory:
            found = True
        table[slot, 0], table[slot, 1] = run, now
    return found
