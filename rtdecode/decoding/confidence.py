"""How large a frame's error is likely to be, as a confidence from 0 to 1."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import copy_into, doubles
from rtdecode.features.rings import slot_of
from rtdecode.model.mapping import ErrorModel

MEAN_POSE_CONFIDENCE = math.exp(-2)
_MOST_ADDED_ERROR = 0.98  # at 1, confidence would be that of the mean pose


class BandLevels(NamedTuple):
    """The `means` of the newest tensor's bands of power, which begin at `first_band`.

    `by_bin` is a ring like that of the bins, with each one's means over the channels.
    """

    first_band: int
    means: Array
    by_bin: Array

    @classmethod
    def of(cls, bands: slice, n_slots: int) -> "BandLevels":
        n_bands = bands.stop - bands.start
        return cls(bands.start, np.zeros(n_bands), np.zeros((n_slots, n_bands)))


@in_place
def take_levels(levels: BandLevels, newest: Array, slot: int) -> None:
    """Of a bin, (features, channels)."""
    for band in range(len(levels.means)):
        total, powers = np.float32(0), newest[levels.first_band + band]
        for c in range(len(powers)):
            total += powers[c]
        levels.by_bin[slot, band] = total / len(powers)


@in_place
def measure_levels(levels: BandLevels, newest: int, stride: int) -> None:
    """Of the tensor that ends in the slot `newest`, and has every `stride`-th bin."""
    _, means, by_bin = levels
    means[:], n_bins = 0, len(by_bin) // stride
    for age in range(n_bins):
        slot = slot_of(newest, age, stride, len(by_bin))
        for band in range(len(means)):
            means[band] += by_bin[slot, band] / n_bins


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
