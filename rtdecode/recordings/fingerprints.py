"""Recognising samples that were trained on, whatever file they turn up in and however it is cut."""

from itertools import product

import numpy as np

from rtdecode._core.arrays import Array

_VALUES_HASHED = 16
_MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(samples: Array, rate: float) -> Array:
    """Hashes of about one sample a second. A sample's own values decide whether it is picked."""
    picked = samples[:, :: -(-samples.shape[1] // _VALUES_HASHED)]
    bits = np.ascontiguousarray(picked.T, np.float32).view(np.uint32)
    # With few channels, one sample's values can recur by chance, so several are hashed together.
    span = -(-_VALUES_HASHED // len(bits))
    hashes = np.zeros(max(len(samples) - span + 1, 0), np.uint64)
    for lag, channel in product(range(span), bits):
        hashes = (hashes ^ channel[lag : lag + len(hashes)]) * _MIX
        hashes ^= hashes >> np.uint64(29)
    return np.unique(hashes[hashes % np.uint64(round(rate)) == 0]).view(np.int64)


def seen_share(own: Array, seen: Array) -> float:
    """The share of `own` that is in `seen`. A single match is ignored: clipping can cause it."""
    own = np.unique(own[own != 0])  # silence hashes to 0
    shared = int(np.isin(own, seen).sum())
    return shared / len(own) if shared >= 2 else 0.0
