"""Timestamps as real clocks give them: with jitter, pauses and steps.

A stream's declared rate cannot tell them apart, because motion capture often declares none.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.words import listed

STEP_BACK_SECONDS = 0.5  # anything smaller is jitter
STEP_FORWARD_SECONDS = 3600.0  # anything smaller is a pause
HOLE_SECONDS = 0.25  # a movement can begin and end unseen in a longer wait between samples
_STEP_COUNTS_AS_SECONDS = 1.0
_LEAST_PAUSE_SECONDS = 0.0015  # files may round their onsets to a millisecond
_ROUNDED_ONSET_SECONDS = 0.05
_LAST_CUE_LASTS = 2.0  # times the longest earlier one. After that its stream may have died.
LATEST_SECONDS = 1e12  # over 30,000 years, so no clock gives it

_LEAST_LONG_SHARE = 0.25  # of the waits. Cues may come in bursts, such as "off" and "next".
_MOST_LEVELS = 16  # more distinct values than this are a measurement, not a set of codes
_FASTEST_CUE_SECONDS = 0.11  # so a stream of 10 Hz or more is sampled
_SLOWEST_SAMPLING_SECONDS = 1.05  # a stream of 1 Hz, with jitter
_LEAST_SMOOTHNESS = 0.7  # the correlation of each sample of a movement with the next


def is_time(timestamps: Array) -> Array:
    """Which timestamps are usable. A sample stamped NaN, infinite or absurd counts as lost."""
    return np.asarray(np.abs(timestamps) < LATEST_SECONDS)


def segments(timestamps: Array) -> list[slice]:
    """The rows between backward steps of the clock. A time can recur only across such steps."""
    starts = np.flatnonzero(np.diff(timestamps) < -STEP_BACK_SECONDS) + 1
    return [slice(a, b) for a, b in pairwise([0, *starts.tolist(), len(timestamps)])]


def elapsed(timestamps: Array, longest_pause: float = STEP_FORWARD_SECONDS) -> Array:
    """Seconds since the first sample.

    A backward step of the clock counts as one second, and so does a pause over `longest_pause`.
    """
    steps = np.diff(timestamps, prepend=timestamps[0])
    jumped = (steps < -STEP_BACK_SECONDS) | (steps > longest_pause)
    shifts = np.cumsum(np.where(jumped, _STEP_COUNTS_AS_SECONDS - steps, 0))
    seconds: Array = timestamps - timestamps[0] + shifts
    return seconds


def interpolate(timestamps: Array, values: Array, at: Array) -> Array:
    """Interpolate linearly. Gives NaN outside the timestamps, beside a NaN, and across a gap."""
    if len(timestamps) < 2:
        return np.full((len(at), values.shape[1]), np.nan)
    order = np.argsort(timestamps, kind="stable")
    times = timestamps[order]
    result = np.column_stack([np.interp(at, times, v[order], np.nan, np.nan) for v in values.T])
    steps = np.diff(times)
    before = np.clip(np.searchsorted(times, at) - 1, 0, len(steps) - 1)
    result[steps[before] > max(HOLE_SECONDS, 3 * np.median(steps))] = np.nan
    result[~np.isfinite(result)] = np.nan
    return result


def hold(timestamps: Array, values: Array, at: Array) -> Array:
    """The latest value at each time. Gives NaN before the first, and long after the last."""
    order = np.argsort(timestamps, kind="stable")
    times = timestamps[order]
    latest = np.searchsorted(times, at, side="right") - 1
    end = times[-1] + _LAST_CUE_LASTS * np.diff(times).max(initial=0)
    result: Array = values[order[latest]].astype(np.float64)
    result[(latest < 0) | (at > end)] = np.nan
    result[~np.isfinite(result)] = np.nan
    return result


def rate_of(timestamps: Array, source: str) -> float:
    """The sampling rate, which neither gaps nor rounded timestamps throw off."""
    steps = np.diff(timestamps)
    usual = steps[(steps >= 0) & (steps <= 2.5 * np.quantile(steps, 0.9))] if len(steps) else steps
    if not usual.sum() > 0:
        raise RecordingError(f"The times in {source} do not advance. Restore it from a copy.")
    return round(float(1 / usual.mean()), 2)


def restarts(rows: Array, onsets: Array, rate: float) -> Array:
    """Which stretches begin at an unknown time, or well before the one before them has ended."""
    excess = np.diff(onsets) - np.diff(rows) / rate
    return np.flatnonzero(~(excess > -_ROUNDED_ONSET_SECONDS)) + 1


def with_pauses(
    rows: ArrayLike, onsets: ArrayLike, n_samples: int, rate: float, name: str, exact: bool = False
) -> tuple[Array, tuple[str, ...]]:
    """Timestamps from 0 for a recording that was paused, and notes for the user.

    Its stretches begin at `rows`, the first of which is 0, and at the times `onsets`. At one of
    the `restarts`, the pause is unknown. Onsets that are not `exact` may have been rounded.
    """
    rows, onsets = np.asarray(rows), np.asarray(onsets)
    unknown = restarts(rows, onsets, rate)
    excess = np.append(0, np.diff(onsets) - np.diff(rows) / rate)
    excess[unknown] = 0
    delays = np.cumsum(excess)
    if not exact:  # a delay counts once it is more than rounding, even if it built up in small gaps
        least, counted = max(_LEAST_PAUSE_SECONDS, 0.5 / rate), 0.0
        for i, delay in enumerate(delays.tolist()):
            delays[i] = counted = delay if delay - counted > least else counted
    timestamps = np.arange(n_samples) / rate
    if delays.any():
        timestamps += np.repeat(delays, np.diff(rows, append=n_samples))
    if not len(unknown):
        return timestamps, ()
    places = [f"{timestamps[row]:.1f} s" for row in rows[unknown]]
    return timestamps, (
        f"{name} was paused or joined at {listed(places)}, and does not say for how long. "
        "Movement from another file is out of step after that: use one stretch at a time, with "
        "`start`, `stop` and its own `motion_offset`.",
    )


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
