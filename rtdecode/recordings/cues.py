"""Telling a cue, which is sent when it changes, from movement, which is sampled.

A stream's declared rate cannot tell them apart, because motion capture often declares none.
"""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.recordings.clock import HOLE_SECONDS

_LEAST_LONG_SHARE = 0.25  # of the waits. Cues may come in bursts, such as "off" and "next".
_MOST_LEVELS = 16  # more distinct values than this are a measurement, not a set of codes
_FASTEST_CUE_SECONDS = 0.11  # so a stream of 10 Hz or more is sampled
_SLOWEST_SAMPLING_SECONDS = 1.05  # a stream of 1 Hz, with jitter
_LEAST_SMOOTHNESS = 0.7  # the correlation of each sample of a movement with the next


def is_cue(timestamps: Array, values: Array) -> bool:
    """For (n,) seconds and (n, coordinates) values."""
    waits = np.diff(timestamps)
    if len(waits) == 0:
        return False
    usual_wait = np.median(waits)
    sparse = bool((waits > HOLE_SECONDS).mean() >= _LEAST_LONG_SHARE)
    if not sparse and usual_wait < _FASTEST_CUE_SECONDS:
        return False
    seen = values[np.isfinite(values).all(axis=1)].astype(np.float64)
    if len(np.unique(seen, axis=0)) <= _MOST_LEVELS:
        return True
    correlation = 1 - np.square(np.diff(seen, axis=0)).mean() / (2 * seen.var(axis=0).mean())
    sampled_slowly = usual_wait <= _SLOWEST_SAMPLING_SECONDS and correlation > _LEAST_SMOOTHNESS
    return sparse and not sampled_slowly
