"""How large a frame's error is likely to be, as a confidence from 0 to 1."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import copy_into, doubles
from rtdecode.model.mapping import ErrorModel

MEAN_POSE_CONFIDENCE = math.exp(-2)
_KEPT_AT_THE_LIMIT = 0.5  # input that nearly fails a check adds about 0.35 to e²


class Confidence(NamedTuple):
    """An `ErrorModel`, with the `recent` mean of the pose and the newest `cues`."""

    gain: Array
    weights: Array
    intercept: float
    bounds: Array
    share: float
    floor: float
    is_relative: bool
    mean_pose: Array
    recent: Array
    cues: Array

    @classmethod
    def of(cls, model: ErrorModel, mean_pose: Array, step_seconds: float) -> "Confidence":
        return cls(
            gain=doubles(model.gain),
            weights=doubles(model.weights),
            intercept=float(model.intercept),
            bounds=doubles(model.bounds),
            share=1 - math.exp(-step_seconds / model.recent_seconds),
            floor=float(model.floor),
            is_relative=bool(model.is_relative),
            mean_pose=doubles(mean_pose),
            recent=doubles(mean_pose),
            cues=np.zeros(len(model.weights)),
        )


@in_place
def confidence_in(
    stage: Confidence, summary: Array, position: Array, health: float, added_error: float
) -> float:
    """exp(−2e²) for the expected squared error e², or NaN if `position` is not finite.

    `health` is 1 for input like training's, and falls to 0 where a check would fail. It takes
    the confidence down towards that of always predicting the mean pose, and so does an
    `added_error` of up to 1.
    """
    for value in position:
        if not math.isfinite(value):
            return math.nan
    _find_cues(stage, summary, position, stage.cues)
    log_error = stage.intercept
    for i in range(len(stage.cues)):
        log_error += stage.weights[i] * stage.cues[i]
    error = math.exp(min(max(log_error, stage.bounds[0]), stage.bounds[1]))
    if not stage.is_relative:
        return health * max(math.exp(-2 * error), stage.floor)

    mean_pose_error = error
    for j in range(len(position)):
        mean_pose_error += ((position[j] - stage.mean_pose[j]) * stage.gain[j]) ** 2 / len(position)
    confidence = max(math.exp(-2 * error / max(mean_pose_error, 1.0)), stage.floor)
    kept = _KEPT_AT_THE_LIMIT + (1 - _KEPT_AT_THE_LIMIT) * health
    kept *= (math.exp(-2 * added_error) - MEAN_POSE_CONFIDENCE) / (1 - MEAN_POSE_CONFIDENCE)
    return MEAN_POSE_CONFIDENCE + kept * (confidence - MEAN_POSE_CONFIDENCE)


@in_place
def find_all_cues(stage: Confidence, summaries: Array, positions: Array, cues: Array) -> None:
    """What `confidence_in` would weigh at each row. Training learns the weights from these."""
    for i in range(len(cues)):
        _find_cues(stage, summaries[i], positions[i], cues[i])


@in_place
def _find_cues(stage: Confidence, summary: Array, position: Array, cues: Array) -> None:
    n_bands, recent, change = len(summary) - 1, stage.recent, 0.0
    copy_into(cues, summary[:n_bands])
    for j in range(len(position)):
        cues[n_bands + j] = position[j]
        change += ((position[j] - recent[j]) * stage.gain[j]) ** 2 / len(position)
        recent[j] += stage.share * (position[j] - recent[j])
    cues[-1] = math.log(math.sqrt(change) + stage.floor)
