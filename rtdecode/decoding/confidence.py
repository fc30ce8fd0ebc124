"""How large a frame's error is likely to be, as a confidence from 0 to 1."""

import math

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode.model.mapping import ErrorModel

MEAN_POSE_CONFIDENCE = math.exp(-2)
_KEPT_AT_THE_LIMIT = 0.5  # input that nearly fails a check adds about 0.35 to e²


class Confidence:
    """Follows the decoded pose, and applies an `ErrorModel` to each new one."""

    def __init__(self, start: Array, step_seconds: float) -> None:
        self._recent = start.astype(np.float64)  # a running mean of the pose
        self._step_seconds = step_seconds

    def step(
        self,
        model: ErrorModel,
        mean_pose: Array,
        summary: Array,
        position: Array,
        health: float,
        added_error: float,
    ) -> float:
        """exp(−2e²) for the expected squared error e², or NaN if `position` is not finite.

        `health` is 1 for input like training's, and falls to 0 where a check would fail. It takes
        the confidence down towards that of always predicting the mean pose, and so does an
        `added_error` of up to 1.
        """
        confidence = _confidence(
            summary, position, self._recent, self._share(model), model.gain, model.floor,
            model.weights, model.intercept, model.bounds, mean_pose, model.is_relative,
        )  # fmt: skip
        if not model.is_relative:
            return health * confidence
        kept = _KEPT_AT_THE_LIMIT + (1 - _KEPT_AT_THE_LIMIT) * health
        kept *= (math.exp(-2 * added_error) - MEAN_POSE_CONFIDENCE) / (1 - MEAN_POSE_CONFIDENCE)
        return MEAN_POSE_CONFIDENCE + kept * (confidence - MEAN_POSE_CONFIDENCE)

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
    mean_pose: Array,
    is_relative: bool,
) -> float:
    for value in position:
        if not np.isfinite(value):
            return np.nan
    cues, log_error = _cues(summary, position, recent, share, gain, floor), intercept
    for i in range(len(cues)):
        log_error += weights[i] * cues[i]
    error = np.exp(min(max(log_error, bounds[0]), bounds[1]))
    if is_relative:
        mean_pose_error = error
        for j in range(len(position)):
            mean_pose_error += ((position[j] - mean_pose[j]) * gain[j]) ** 2 / len(position)
        error /= max(mean_pose_error, 1.0)
    return float(max(np.exp(-2 * error), floor))
