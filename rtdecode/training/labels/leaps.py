"""A track cut into pieces at its leaps: steps far larger than its movement otherwise makes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import ndimage

from rtdecode._core.arrays import Array
from rtdecode.recordings.clock import HOLE_SECONDS

_LEAP_FACTOR = 4.0  # times the step of the fastest sustained movement
_SUSTAINED_SECONDS = 0.25  # a median over this long ignores a spike, and follows a reach
_SUSTAINED_STEPS = 7  # at least, so that the two steps of a spike never make the median
_FASTEST_QUANTILE = 0.99
_SLOWEST_UPDATE_SECONDS = 0.11  # a sensor of 10 Hz may be stored at any higher rate
_USUAL_QUANTILE = 0.9
_LEAST_MOVING_SECONDS = 1.0  # less than this may be nothing but spikes


@dataclass(frozen=True, eq=False)
class Path:
    """The samples of a track that were seen: their `rows` in it, `times` and `values`.

    Step i goes from sample i to sample i + 1.
    """

    rows: Array
    times: Array
    values: Array

    def without(self, dropped: Array) -> Self:
        return type(self)(self.rows[~dropped], self.times[~dropped], self.values[~dropped])

    @cached_property
    def steps(self) -> Array:
        """The length of each step."""
        return np.asarray(np.linalg.norm(np.diff(self.values, axis=0), axis=1))

    @cached_property
    def interval(self) -> float:
        """The usual time between samples. A mean, because timestamps may come in bursts."""
        waits = np.diff(self.times)
        usual = waits[(waits >= 0) & (waits <= max(HOLE_SECONDS, 3 * np.median(waits)))]
        return float(usual.mean()) if usual.any() else HOLE_SECONDS

    @cached_property
    def occlusions(self) -> Array:
        """Which steps pass over a time in which the track was not seen."""
        holes = np.abs(np.diff(self.times)) > max(HOLE_SECONDS, 3 * self.interval)
        return np.asarray(holes | (np.diff(self.rows) > 1))

    @cached_property
    def centre(self) -> Array:
        return np.asarray(np.median(self.values, axis=0))

    @cached_property
    def reach(self) -> float:
        """The width of its usual movement, going by samples that repeat no other.

        A repeated value may be a dropout, and however long that lasts it must not count.
        """
        changing = (np.diff(self.values, axis=0) != 0) | (np.ptp(self.values, axis=0) == 0)
        moving = self.values[1:][changing.all(axis=1) & (self.steps > 0)]
        if len(moving) * self.interval < _LEAST_MOVING_SECONDS:
            return 0.0
        distances = np.linalg.norm(moving - np.median(moving, axis=0), axis=1)
        return float(2 * np.quantile(distances, _USUAL_QUANTILE))

    def leaps(self, least: float) -> Array:
        """Which steps are leaps. No step up to `least` is one."""
        steps = self.steps / np.maximum(np.diff(self.times) / self.interval, 1)
        if not (steps > least).any():
            return np.zeros(len(steps), bool)
        # Repeats between a slow sensor's updates would pull the median to zero.
        last_update = np.maximum.accumulate(np.where(steps > 0, np.arange(len(steps)), 0))
        waited = (np.arange(len(steps)) - last_update) * self.interval
        counted = (steps > 0) | (waited > _SLOWEST_UPDATE_SECONDS)
        width = max(_SUSTAINED_STEPS, round(_SUSTAINED_SECONDS / self.interval * counted.mean()))
        sustained = ndimage.median_filter(steps[counted], width | 1, mode="mirror")
        fastest = np.maximum(sustained, np.quantile(sustained, _FASTEST_QUANTILE))
        leaps = np.zeros(len(steps), bool)
        leaps[counted] = steps[counted] > np.maximum(_LEAP_FACTOR * fastest, least)
        return leaps

    def seconds(self, piece: slice) -> float:
        return float((piece.stop - piece.start) * self.interval)

    def is_frozen(self, piece: slice) -> bool:
        return not self.steps[piece.start : piece.stop - 1].any()


def pieces(cuts: Array) -> list[slice]:
    """The runs of samples between the steps that `cuts` marks."""
    edges = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(cuts) + 1]
    return [slice(start, stop) for start, stop in pairwise(edges)]
