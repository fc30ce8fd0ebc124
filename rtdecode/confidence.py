"""How large a frame's error is likely to be, learned from the errors in cross-validation.

The log of the squared error is regressed on a few cues: the tensor's level in each band, the
decoded pose, and how fast that is changing.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from rtdecode.arrays import Array, require_array
from rtdecode.jit import compiled
from rtdecode.regression.scores import moves

RECENT_SECONDS = 0.25  # the time constant of the pose from which change is measured

_FLOOR = 0.01  # under each logarithm
_RIDGE = 0.05


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """log e² = weights · cues + intercept, kept within `bounds`.

    e² is the mean over coordinates of the squared error, each multiplied by its `gain`: one over
    its standard deviation in training. So always predicting the mean pose has e² = 1.
    """

    gain: Array
    weights: Array
    intercept: float
    bounds: Array

    def __post_init__(self) -> None:
        require_array("gain", self.gain, (None,))
        require_array("weights", self.weights, (None,))
        require_array("bounds", self.bounds, (2,))

    @classmethod
    def fit(cls, summaries: Array, held_out: Array, recorded: Array, row_seconds: float) -> Self:
        moving = moves(recorded)
        gain = 1 / np.where(moving, recorded.std(axis=0) * np.sqrt(moving.mean()), np.inf)
        squared = np.square((held_out - recorded) * gain).mean(axis=1)
        recent, share = held_out[0].copy(), recent_share(row_seconds)
        pairs = zip(summaries, np.ascontiguousarray(held_out), strict=True)
        cues = np.array([_cues(summary, pose, recent, share, gain) for summary, pose in pairs])

        deviation = np.where(moves(cues), cues.std(axis=0), np.inf)
        Z = (cues - cues.mean(axis=0)) / deviation
        system = Z.T @ Z + _RIDGE * len(Z) * np.eye(Z.shape[1])
        weights = np.linalg.solve(system, Z.T @ np.log(squared + _FLOOR)) / deviation
        fitted = (cues - cues.mean(axis=0)) @ weights
        shift = np.log((squared.mean() + 1e-12) / np.exp(fitted).mean())  # makes the mean right
        intercept = float(shift - cues.mean(axis=0) @ weights)
        return cls(gain, weights, intercept, np.quantile(fitted + shift, [0.01, 0.99]))

    def confidence(self, summary: Array, position: Array, recent: Array, share: float) -> float:
        """exp(−2e²), or NaN if `position` is not finite. Moves `recent` towards `position`."""
        return _confidence(
            summary, position, recent, share, self.gain, self.weights, self.intercept, self.bounds
        )


def n_cues(n_bands: int, n_coordinates: int) -> int:
    return n_bands + n_coordinates + 1


def recent_share(step_seconds: float) -> float:
    return 1 - math.exp(-step_seconds / RECENT_SECONDS)


@compiled
def _cues(summary: Array, position: Array, recent: Array, share: float, gain: Array) -> Array:
    n_bands = len(summary) - 1
    cues, change = np.empty(n_bands + len(position) + 1), 0.0
    for band in range(n_bands):
        cues[band] = summary[band]
    for j in range(len(position)):
        cues[n_bands + j] = position[j]
        change += ((position[j] - recent[j]) * gain[j]) ** 2 / len(position)
        recent[j] += share * (position[j] - recent[j])
    cues[-1] = np.log(np.sqrt(change) + _FLOOR)
    return cues


@compiled
def _confidence(
    summary: Array,
    position: Array,
    recent: Array,
    share: float,
    gain: Array,
    weights: Array,
    intercept: float,
    bounds: Array,
) -> float:
    for value in position:
        if not np.isfinite(value):
            return np.nan
    cues, log_error = _cues(summary, position, recent, share, gain), intercept
    for i in range(len(cues)):
        log_error += weights[i] * cues[i]
    return float(max(np.exp(-2 * np.exp(min(max(log_error, bounds[0]), bounds[1]))), _FLOOR))
