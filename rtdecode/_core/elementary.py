"""The logarithm and the exponential in plain float32 arithmetic, so that loops can be vectorised.

The system's own take one value at a time. These are as exact, to within a few units of rounding.
"""

import math

import numpy as np

from rtdecode._core.jit import inlined

_ONE, _LN_2 = np.float32(1), np.float32(math.log(2))
_FRACTION_BITS, _BITS_OF_ONE = np.int32(23), np.int32(0x3F800000)
_BITS_OF_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)
_LEAST_EXPONENT = np.float32(-60)  # the result, and products with it, stay clear of the denormals


@inlined
def log(x: np.float32) -> np.float32:
    """Of a positive, normal x = 2ⁿm, with m near 1: n ln 2 + 2 artanh((m − 1) / (m + 1))."""
    bits = np.float32(x).view(np.int32)
    n = np.int32(np.int32(bits - _BITS_OF_ROOT_HALF) >> _FRACTION_BITS)
    m = np.int32(bits - np.int32(n << _FRACTION_BITS)).view(np.float32)
    s = (m - _ONE) / (m + _ONE)
    series = np.float32(2 / 5) + s * s * np.float32(2 / 7)
    series = np.float32(2) + s * s * (np.float32(2 / 3) + s * s * series)
    return np.float32(np.float32(n) * _LN_2 + s * series)


@inlined
def exp(x: np.float32) -> np.float32:
    """Of x ≤ 0, as 2ⁿ times the Taylor series of what is left."""
    x = _LEAST_EXPONENT if x < _LEAST_EXPONENT else x
    n = np.floor(x * (_ONE / _LN_2) + np.float32(0.5))
    r = x - n * _LN_2
    series = np.float32(1 / 24) + r * (np.float32(1 / 120) + r * np.float32(1 / 720))
    series = _ONE + r * (_ONE + r * (np.float32(1 / 2) + r * (np.float32(1 / 6) + r * series)))
    power = np.int32(np.int32(np.int32(n) << _FRACTION_BITS) + _BITS_OF_ONE).view(np.float32)
    return np.float32(series * power)
