"""How well predictions match targets. Arrays are (samples, coordinates), in time order.

Each score has one value for each coordinate, and NaN where the recorded one never moves.
"""

import numpy as np

from rtdecode._core.arrays import Array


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


def chance_r(predicted: Array, recorded: Array) -> float:
    """The mean r that 95% of circular time shifts of the targets stay below.

    A shift keeps both signals as smooth as they are, which a shuffle would not. Shifts run from
    a tenth to nine tenths of the length.
    """
    n, moving = len(recorded), moves(recorded)
    spectra = [np.fft.rfft(standardised(x[:, moving]), axis=0) for x in (predicted, recorded)]
    by_shift = np.fft.irfft((spectra[0] * spectra[1].conj()).mean(axis=1), n) / n
    return float(np.quantile(by_shift[n // 10 : n - n // 10], 0.95))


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
