"""Coordinates that hold only measurement noise, and so count as still."""

import math

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode._core.targets import TargetSpec, columns_of
from rtdecode._core.words import listed

# Movement resembles itself a moment later, and noise does not. Several lags are tried, because a
# tremor's correlation passes through zero.
_LAG_SECONDS = (0.1, 0.2, 0.3, 0.4, 0.5)
_LEAST_CORRELATION = 0.1
_STANDARD_ERRORS = 4.0  # that a correlation must reach, in a short stretch
_CLEAR_CORRELATION = 0.5  # this is movement however short the stretch
_NOISE_PEAK = 6.0  # in standard deviations. Anything higher is an event, such as a brief press.

# Noise that was filtered, or that drifts, is smooth. It is known by its size.
_NEGLIGIBLE_SHARE = 0.02  # of the standard deviation of the liveliest comparable coordinate
_MOST_NOISE_MM = 1.0  # optical motion capture is better than this


def without_noise(Y: Array, target_spec: TargetSpec, row_seconds: float) -> tuple[Array, list[str]]:
    """Poses in which each coordinate that is only noise is constant, and a note that names them.

    `Y` is (rows, coordinates) in time order, with NaN where a target was not seen.
    """
    seen = Y[~np.isnan(Y).any(axis=1)]
    if len(seen) == 0:
        return Y, []
    noise = np.array([is_noise(column, row_seconds) for column in seen.T])
    still = moves(seen) & (noise | _negligible(seen, target_spec, noise))
    if not still.any():
        return Y, []
    names: list[str] = []
    for target, columns in columns_of(target_spec.targets).items():
        own = [name for name, flag in zip(target.coordinates, still[columns], strict=True) if flag]
        names += [target.name] if still[columns].all() else own
    note = (
        f"There is only measurement noise in {listed(names)}, which counts as still and is not "
        "scored. If it should have moved, check its sensor."
    )
    return np.where(still & ~np.isnan(Y), np.median(seen, axis=0), Y), [note]


def is_noise(values: Array, row_seconds: float) -> bool:
    """Whether (n,) values have neither memory nor peaks. A constant has neither."""
    centred = values - values.mean()
    variance = np.square(centred).mean()
    if variance == 0:
        return True
    lags = {max(1, round(seconds / row_seconds)) for seconds in _LAG_SECONDS}
    if max(lags) >= len(values) or np.abs(centred).max() > _NOISE_PEAK * math.sqrt(variance):
        return False
    memory = max(abs((centred[lag:] * centred[:-lag]).mean()) for lag in lags) / variance
    by_chance = _STANDARD_ERRORS / math.sqrt(len(values) / min(lags))
    return bool(memory < np.clip(by_chance, _LEAST_CORRELATION, _CLEAR_CORRELATION))


def _negligible(Y: Array, target_spec: TargetSpec, noise: Array) -> Array:
    """Markers compare with each other, and single channels only where they share a unit."""
    owners = [target for target in target_spec.targets for _ in target.coordinates]
    deviation, peak = Y.std(axis=0), np.abs(Y - np.median(Y, axis=0)).max(axis=0)
    negligible = np.zeros(len(owners), bool)
    for i, target in enumerate(owners):
        if target.is_marker or target.unit:
            alike = [(o.is_marker, o.unit) == (target.is_marker, target.unit) for o in owners]
            limit = _NEGLIGIBLE_SHARE * deviation[alike & ~noise].max(initial=0)
            if target.unit == "mm":
                limit = min(limit, _MOST_NOISE_MM)
            negligible[i] = deviation[i] < limit and peak[i] < _NOISE_PEAK * limit
    return negligible
