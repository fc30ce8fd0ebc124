"""How large a frame's error is likely to be, as a confidence from 0 to 1."""

import math

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode.model.mapping import ErrorModel


class Confidence:
    """Follows the decoded pose, and applies an `ErrorModel` to each new one."""

    def __init__(self, start: Array, step_seconds: float) -> None:
        self._recent = start.astype(np.float64)  # a running mean of the pose
        self._step_seconds = step_seconds

    def step(self, model: ErrorModel, summary: Array, position: Array) -> float:
        """exp(−2e²) for the expected squared error e², or NaN if `position` is not finite."""
        return _confidence(
            summary, position, self._recent, self._share(model), model.gain, model.floor,
            model.weights, model.intercept, model.bounds,
        )  # fmt: skip

    def cues(self, model: ErrorModel, summary: Array, position: Array) -> Array:
        """What `step` would weigh. Training calls this in its place, to learn the weights."""
        return _cues(summary, position, self._recent, self._share(model), model.gain, model.floor)

    def _share(self, model: ErrorModel) -> float:
        return 1 - math.exp(-self._step_seconds / model.recent_seconds)


@compiled
def _cues(
    summary: Array, position: Array, recent: Array, share: float, gain: Array, floor: float
) -> Array:
    n_bands = len(summary) - 1
    cues, change = np.empty(n_bands + len(position) + 1), 0.0
    for band in range(n_bands):
        cues[band] = summary[band]
    for j in range(len(position)):
        cues[n_bands + j] = position[j]
        change += ((position[j] - recent[j]) * gain[j]) ** 2 / len(position)
        recent[j] += share * (position[j] - recent[j])
    cues[-1] = np.log(np.sqrt(change) + floor)
    return cues


@compiled
def _confidence(
    summary: Array,
    position: Array,
    recent: Array,
    share: float,
    gain: Array,
    floor: float,
    weights: Array,
    intercept: float,
    bounds: Array,
) -> float:
    for value in position:
        if not np.isfinite(value):
            return np.nan
    cues, log_error = _cues(summary, position, recent, share, gain, floor), intercept
    for i in range(len(cues)):
        log_error += weights[i] * cues[i]
    return float(max(np.exp(-2 * np.exp(min(max(log_error, bounds[0]), bounds[1]))), floor))
