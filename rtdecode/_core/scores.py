"""How well predictions match targets. Arrays are (samples, coordinates), in time order.

Each score has one value for each coordinate, and NaN where the recorded one never moves.
"""

import numpy as np

from rtdecode._core.arrays import Array

_ONE_SIDED_95 = 1.645  # standard deviations
_DRIFT_CYCLES = 4  # in the whole stretch. Anything slower repeats too seldom to be evidence.
_MOSTLY_HELD, _MOST_LEVELS = 0.9, 65  # for cues: the rest are steps that were interpolated
_SHORTEST_DRIFT_SECONDS = 10.0  # a shorter cycle is movement, however brief the stretch


def pearson_r(predicted: Array, recorded: Array) -> Array:
    """A prediction that never moves has r = 0."""
    predicted, recorded = np.asfortranarray(predicted), np.asfortranarray(recorded)  # for speed
    p, y = predicted - predicted.mean(axis=0), recorded - recorded.mean(axis=0)
    scale = np.sqrt((p * p).sum(axis=0) * (y * y).sum(axis=0))
    r = np.divide(
        (p * y).sum(axis=0), scale, out=np.zeros(len(scale)), where=moves(predicted) & (scale > 0)
    )
    return np.where(moves(recorded), r, np.nan)


def centred_r2(predicted: Array, recorded: Array) -> Array:
    """1 − ‖ŷ − y‖² / ‖y − ȳ‖²."""
    return _explained(predicted, recorded, recorded.var(axis=0))


def uncentred_q2(predicted: Array, recorded: Array) -> Array:
    """The paper's Q² = 1 − ‖ŷ − y‖² / ‖y‖². An offset in the coordinates inflates it."""
    return _explained(predicted, recorded, np.square(recorded).mean(axis=0))


def rmse(predicted: Array, recorded: Array) -> Array:
    errors = np.sqrt(np.square(predicted - recorded).mean(axis=0))
    return np.where(moves(recorded), errors, np.nan)


def mean_score(by_coordinate: Array) -> float:
    """The mean over the coordinates that move."""
    defined = by_coordinate[~np.isnan(by_coordinate)]
    return float(defined.mean()) if len(defined) else np.nan


def mean_r(predicted: Array, recorded: Array) -> float:
    return mean_score(pearson_r(predicted, recorded))


def chance_r(predicted: Array, recorded: Array, seconds: float = np.inf) -> float:
    """The mean r that chance stays below 95% of the time.

    This is the level that circular time shifts of the targets give. But two signals that merely
    drift agree better unshifted than at any shift, so their faster parts must beat their own
    shifts too. If those fall short, the level lies above the observed r by that shortfall.
    `seconds` is the length of the stretch, where that is known.
    """
    moving = moves(recorded)
    p, y = standardised(predicted[:, moving]), standardised(recorded[:, moving])
    is_cued = classes_of(recorded) is not None
    level = _mean_products(p, y, is_cued)[1]
    cycles = min(_DRIFT_CYCLES, seconds / _SHORTEST_DRIFT_SECONDS)
    fast_p, fast_y = _without_drift(p, cycles), _without_drift(y, cycles)
    fast_r, fast_level = _mean_products(standardised(fast_p), standardised(fast_y), is_cued)
    if fast_r > fast_level:
        return level
    fast_share = float((fast_p.std(axis=0) * fast_y.std(axis=0)).mean())
    return max(level, mean_r(predicted, recorded) + fast_share * (fast_level - fast_r))


def _mean_products(p: Array, y: Array, is_cued: bool) -> tuple[float, float]:
    """The mean product as they are, and the one that 95% of circular shifts stay below.

    A shift keeps both signals as smooth as they are, which a shuffle would not. Shifts run from
    a tenth to nine tenths of the length.
    """
    n = len(y)
    spectrum = (np.fft.rfft(p, axis=0) * np.fft.rfft(y, axis=0).conj()).mean(axis=1)
    by_shift = np.fft.irfft(spectrum, n) / n
    level = float(np.quantile(by_shift[n // 10 : n - n // 10], 0.95))
    return float(by_shift[0]), min(level, _level_without_rhythm(p, y)) if is_cued else level


def _level_without_rhythm(p: Array, y: Array) -> float:
    """The same level for cues, which at a regular pace match the response again after a shift.

    It is Bartlett's, from the two autocorrelations up to where the cues' first reaches 0.
    """
    n, lags = len(y), len(y) // 2
    own_p, own_y = (
        np.fft.irfft(np.abs(np.fft.rfft(each, 2 * n, axis=0)) ** 2, axis=0)[:lags] / n
        for each in (p, y)
    )
    products = own_p * own_y * np.cumprod(own_y > 0, axis=0)
    return float(
        _ONE_SIDED_95 * np.sqrt(np.maximum(2 * products.sum(axis=0) - products[0], 0) / n).mean()
    )


def _without_drift(values: Array, cycles: float) -> Array:
    """Less a trend and the slowest cosines. A Fourier series would join the end to the start."""
    phase = (np.arange(len(values)) + 0.5) / len(values)
    half_cycles = np.arange(min(2 * cycles, len(values) // 2))
    cosines = np.cos(np.pi * np.outer(phase, half_cycles))
    slow = np.linalg.qr(np.column_stack([phase, cosines]))[0]
    fast: Array = values - slow @ (slow.T @ values)
    return fast


def classes_of(values: Array) -> Array | None:
    """A number for each row, if the values only step between a few levels, as cues do."""
    is_held = np.append((values[1:] == values[:-1]).all(axis=1), False)
    is_held[1:] |= is_held[:-1].copy()
    if is_held.mean() < _MOSTLY_HELD:
        return None
    levels, classes = np.unique(values[is_held], axis=0, return_inverse=True)
    return (
        classes.ravel()[np.maximum(np.cumsum(is_held) - 1, 0)]
        if 1 < len(levels) <= _MOST_LEVELS
        else None
    )


def moves(values: Array) -> Array:
    """Which columns vary by more than rounding."""
    moving: Array = np.ptp(values, axis=0) > 1e-9 * np.abs(values).max(axis=0)
    return moving


def standardised(values: Array) -> Array:
    """Zero mean and unit variance; zeros for a column that never moves."""
    z: Array = (values - values.mean(axis=0)) / np.where(moves(values), values.std(axis=0), np.inf)
    return z


def _explained(predicted: Array, recorded: Array, total: Array) -> Array:
    errors = np.square(predicted - recorded).mean(axis=0)
    explained: Array = 1 - errors / np.where(moves(recorded), total, np.nan)
    return explained
