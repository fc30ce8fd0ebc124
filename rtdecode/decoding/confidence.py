"""How large a frame's error is likely to be, as a confidence from 0 to 1."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.state import copy_into, doubles
from rtdecode.features.sliding import slot_of
from rtdecode.model.mapping import ErrorModel

MEAN_POSE_CONFIDENCE = math.exp(-2)
_MOST_ADDED_ERROR = 0.98  # at 1, confidence would be that of the mean pose


class BandLevels(NamedTuple):
    """The `means` of the newest tensor's bands of power, which begin at `first_band`."""

    first_band: int
    means: Array
    sums: Array

    @classmethod
    def of(cls, bands: slice, n_channels: int) -> "BandLevels":
        n_bands = bands.stop - bands.start
        return cls(bands.start, np.zeros(n_bands), aligned_zeros(n_bands, n_channels))


@in_place
def measure_levels(levels: BandLevels, bins: Array, newest: int, stride: int, n_bins: int) -> None:
    """Of the tensor that ends in that slot of the ring `bins`."""
    first, means, sums = levels
    flat = sums.reshape(sums.size)
    flat[:] = 0
    for age in range(n_bins):
        one = bins[slot_of(newest, age, stride, len(bins)), first : first + len(means)]
        values = one.reshape(sums.size)
        for f in range(len(flat)):
            flat[f] += values[f]
    for band in range(len(means)):
        total = np.float32(0)
        for c in range(sums.shape[1]):
            total += sums[band, c]
        means[band] = total / (n_bins * sums.shape[1])


def levels_of(bins: Array, newest: Array, n_bins: int, bands: slice) -> Array:
    """The same, of the tensors that end with the `newest` of consecutive `bins`."""
    means = bins[: newest.max(initial=0) + 1, bands].mean(axis=2, dtype=float)
    return np.asarray(np.mean([means[newest - age] for age in range(n_bins)], axis=0))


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
def confidence_in(stage: Confidence, levels: Array, position: Array, added_error: float) -> float:
    """exp(−2e²) for the expected squared error e², or NaN if `position` is not finite.

    An `added_error` of up to 1 takes it down towards that of always predicting the mean pose.
    """
    for value in position:
        if not math.isfinite(value):
            return math.nan
    _find_cues(stage, levels, position, stage.cues)
    log_error = stage.intercept
    for i in range(len(stage.cues)):
        log_error += stage.weights[i] * stage.cues[i]
    error = math.exp(min(max(log_error, stage.bounds[0]), stage.bounds[1]))
    added = math.exp(-2 * min(added_error, _MOST_ADDED_ERROR))
    if not stage.is_relative:
        return max(added * math.exp(-2 * error), stage.floor)

    mean_pose_error = error
    for j in range(len(position)):
        mean_pose_error += ((position[j] - stage.mean_pose[j]) * stage.gain[j]) ** 2 / len(position)
    confidence = max(math.exp(-2 * error / max(mean_pose_error, 1.0)), stage.floor)
    kept = (added - MEAN_POSE_CONFIDENCE) / (1 - MEAN_POSE_CONFIDENCE)
    return MEAN_POSE_CONFIDENCE + kept * (confidence - MEAN_POSE_CONFIDENCE)


@in_place
def find_all_cues(stage: Confidence, levels: Array, positions: Array, cues: Array) -> None:
    """What `confidence_in` would weigh at each row. Training learns the weights from these."""
    for i in range(len(cues)):
        _find_cues(stage, levels[i], positions[i], cues[i])


@in_place
def _find_cues(stage: Confidence, levels: Array, position: Array, cues: Array) -> None:
    n_bands, recent, change = len(levels), stage.recent, 0.0
    copy_into(cues, levels)
    for j in range(len(position)):
        cues[n_bands + j] = position[j]
        change += ((position[j] - recent[j]) * stage.gain[j]) ** 2 / len(position)
        recent[j] += stage.share * (position[j] - recent[j])
    cues[-1] = math.log(math.sqrt(change) + stage.floor)
