"""Finding an amplifier that sends one buffer again and again, with fresh timestamps.

Real samples hold noise, so a run of them never comes twice. Each run is hashed into a table, which
remembers when that hash was last seen.
"""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.jit import in_place

_CHANNELS_HASHED = 16
_VALUES_IN_A_RUN = 64  # enough that a coarsely digitised signal does not repeat by chance
_LARGEST_TABLE = 2**17
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class RepeatDetector(NamedTuple):
    """`rows` are the hashes of the newest samples, oldest first, and `memory` is in samples."""

    channels: Array
    memory: int
    rows: Array
    table: Array

    @classmethod
    def of(cls, usable: Array, rate: float, memory_seconds: float) -> "RepeatDetector":
        channels, memory = np.flatnonzero(usable), round(memory_seconds * rate)
        channels = channels[evenly_spaced(len(channels), _CHANNELS_HASHED)].astype(np.uint64)
        run = math.ceil(_VALUES_IN_A_RUN / max(len(channels), 1))
        table = np.zeros((min(_LARGEST_TABLE, 1 << (2 * memory).bit_length()), 2), np.uint64)
        return cls(channels, memory, np.zeros(run, np.uint64), table)


@in_place
def is_repeated(detector: RepeatDetector, hop: Array, n_before: int) -> bool:
    """Whether this hop, which follows `n_before` samples, holds a run that came a moment ago."""
    channels, memory, rows, table = detector
    found = False
    for i in range(len(hop)):
        row = np.uint64(0)
        for c in channels:
            row = row * _MIX + np.uint64(np.float32(hop[i, c]).view(np.uint32))
        row = (row ^ (row >> _HALF)) * _MIX

        run, changes = np.uint64(0), 0
        for back in range(len(rows)):
            newer = rows[back + 1] if back + 1 < len(rows) else row
            changes += newer != rows[back]
            rows[back] = newer
            run = (run ^ newer ^ (run >> _HALF)) * _MIX
        if 2 * changes < len(rows):  # a flat or clipped signal, which another check names
            continue
        slot = (run >> _HALF) & np.uint64(len(table) - 1)
        if table[slot, 0] == run and n_before + i - np.int64(table[slot, 1]) <= memory:
            found = True
        table[slot, 0], table[slot, 1] = run, n_before + i
    return found
