"""Numbers that equipment writes in place of a missing value, such as 9999."""

import numpy as np

from rtdecode._core.arrays import Array

_USUAL = (*(10**digits - 1 for digits in range(3, 10)), 2**15 - 1, 2**15, 2**16 - 1)
_UNIT_FACTORS = (1, 10, 1000)  # a marker in cm or m has been converted to mm
_LARGEST_MEASUREMENT = 1e9  # above it lie the limits of 32-bit integers and of floats
_CLEAR_BY = 0.5  # of the range of the other values, so that passing through 999 mm is movement


def sentinels(values: Array) -> Array:
    """Which rows of (n, coordinates) finite values hold one, well clear of the other values."""
    found = np.zeros(len(values), bool)
    codes = np.unique(np.outer(_USUAL, _UNIT_FACTORS))
    for column in values.T:
        size = np.abs(column)
        suspect = np.isin(np.floor(size), codes) | (size >= _LARGEST_MEASUREMENT)
        if suspect.any() and not suspect.all():
            lowest, highest = column[~suspect].min(), column[~suspect].max()
            margin = _CLEAR_BY * (highest - lowest)
            found |= suspect & ((column < lowest - margin) | (column > highest + margin))
    return found
