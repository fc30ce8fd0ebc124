"""The median across channels, without sorting.

Counting the values below a guess takes a few vector instructions. Some guesses later the count is
one half, and the median lies between the nearest values on either side.
"""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place, inlined

_MOST_GUESSES = 24  # beyond this, equal values probably straddle the middle
_SPAN = np.float32(3.1)  # mean absolute deviations, over which the density at the middle sums to 1
_DAMPING = np.float32(0.85)
_LOWEST, _HIGHEST = np.int32(-(2**31)), np.int32(2**31 - 1)


@in_place
def medians(x: Array, left_out: Array, scratch: Array, out: Array) -> None:
    """Of each float32 row of `x`, without the columns `left_out`. `scratch` is as long as a row."""
    n = len(left_out) - count_of(left_out)
    for i in range(len(x)):
        values = x[i]
        if n < len(left_out):
            values, n_kept = scratch[:n], 0
            for c in range(len(left_out)):
                if not left_out[c]:
                    values[n_kept], n_kept = x[i, c], n_kept + 1
        out[i] = _by_counting(values)
        if np.isnan(out[i]):
            for c in range(n):
                scratch[c] = values[c]
            out[i] = median_of(scratch[:n])


@inlined
def _by_counting(values: Array) -> np.float32:
    """NaN if no guess splits the values in half."""
    n, guess, spacing = len(values), np.float32(0), np.float32(0)
    for c in range(n):
        guess += values[c]
    guess /= np.float32(n)
    for c in range(n):
        spacing += abs(values[c] - guess)
    spacing *= _SPAN / np.float32(n * n)

    low, high, missing = np.float32(-np.inf), np.float32(np.inf), np.float32(1)
    for _ in range(_MOST_GUESSES):
        count = np.float32(0)  # an integer count is not vectorised
        for c in range(n):
            count += np.float32(1) if values[c] <= guess else np.float32(0)
        missing = np.float32(n // 2) - count
        if not missing:
            break
        low, high = (guess, high) if missing > 0 else (low, guess)
        guess, spacing = guess + missing * spacing, spacing * _DAMPING
        if not low < guess < high:
            guess = (low + high) / np.float32(2)

    below, above = _LOWEST, _HIGHEST
    for c in range(n):
        rank = _in_order(np.float32(values[c]).view(np.int32))
        below = max(below, rank if values[c] <= guess else _LOWEST)
        above = min(above, _HIGHEST if values[c] <= guess else rank)
    lower = np.int32(_in_order(above if n % 2 else below)).view(np.float32)
    upper = np.int32(_in_order(above)).view(np.float32)
    return np.float32(np.nan if missing else (lower + upper) / np.float32(2))


@inlined
def _in_order(bits: np.int32) -> np.int32:
    """Between a float's bits and an integer that sorts as it does. Those can be vectorised."""
    return np.int32(bits ^ np.int32((bits >> 31) & _HIGHEST))


@in_place
def count_of(mask: Array) -> int:
    count = 0
    for value in mask:
        count += value
    return count


@in_place
def median_of(values: Array) -> float:
    """Of one short list, which it reorders. This is Hoare's selection."""
    low, high, middle = 0, len(values) - 1, len(values) // 2
    while low < high:
        pivot, i, j = values[middle], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high
    below = values[middle if len(values) % 2 else 0]
    for i in range(middle):
        below = max(below, values[i])
    return float((below + values[middle]) / 2)
