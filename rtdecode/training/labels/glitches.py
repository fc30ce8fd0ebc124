"""Tracking glitches: a marker that jumps, or that strays and comes back."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import ndimage

from rtdecode._core.arrays import Array
from rtdecode.recordings.clock import HOLE_SECONDS
from rtdecode.training.labels.stillness import is_noise

_JUMP_FACTOR = 4.0  # times the step of the fastest sustained movement
_SUSTAINED_SECONDS = 0.25  # a median over this long ignores a spike, and follows a reach
_SUSTAINED_STEPS = 7  # at least, so that the two steps of a spike never make the median
_FASTEST_QUANTILE = 0.99
_SLOWEST_UPDATE_SECONDS = 0.11  # a sensor of 10 Hz may be stored at any higher rate
_USUAL_QUANTILE = 0.9
_LEAST_MOVING_SECONDS = 1.0  # less than this may be nothing but spikes

_BRIEF_MARKER_SECONDS = 0.5  # too short to trust between two jumps
_BRIEF_CHANNEL_SECONDS = 0.15  # shorter than a grip or the flexion of a finger
_CHANNEL_JUMP_SHARE = 0.5  # of the width of its movement
_GRADUAL = 8.0  # the most by which a swing's first and last jumps exceed the steps beside them
_WIDEST_SWING = 2.0  # times the size of the scene, which is its usual width and not its largest
_SWING_LASTS_SECONDS = 0.1  # by then a spike has come back
_CLEAR_BY = 0.25  # of the range of a channel's other values
_FAR_AWAY = 5.0  # times the size of the scene
_RETURNS_WITHIN = 0.5  # of a jump's length, for the next jump to undo it
_STEPPING_SHARE = 0.5  # of the time spent frozen between jumps, which makes a track a cue
_RESTING_SHARE = 0.7  # of the time spent in one place, which makes it a resting marker again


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

    def jumps(self, least: float) -> Array:
        """Which steps are jumps. No step up to `least` is one."""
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
        jumps = np.zeros(len(steps), bool)
        jumps[counted] = steps[counted] > np.maximum(_JUMP_FACTOR * fastest, least)
        return jumps

    def seconds(self, piece: slice) -> float:
        return float((piece.stop - piece.start) * self.interval)

    def is_frozen(self, piece: slice) -> bool:
        return not self.steps[piece.start : piece.stop - 1].any()


def pieces(cuts: Array) -> list[slice]:
    """The runs of samples between the steps that `cuts` marks."""
    edges = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(cuts) + 1]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def channel_glitches(path: Path) -> Array:
    """Which samples of a single channel are impossible.

    Forces and buttons really do jump, so only values beyond all the other movement count.
    """
    values = path.values[:, 0]
    others = _between_jumps(path, _CHANNEL_JUMP_SHARE * path.reach)
    # A finger that seldom moves has a small reach, so look again with its whole range.
    if 0 < len(others) < len(values):
        others = _between_jumps(path, _CHANNEL_JUMP_SHARE * np.ptp(others))
    if len(others) < (1 - _STEPPING_SHARE) * len(values) or is_noise(others, path.interval):
        return np.zeros(len(values), bool)  # the jumps are all the movement that there is
    margin = _CLEAR_BY * np.ptp(others)
    return np.asarray((values < others.min() - margin) | (values > others.max() + margin))


def _between_jumps(path: Path, least: float) -> Array:
    """A channel's values, less the brief or frozen pieces between its jumps."""
    kept = np.ones(len(path.rows), bool)
    for piece in pieces(path.jumps(least)):
        kept[piece] = not path.is_frozen(piece) and path.seconds(piece) > _BRIEF_CHANNEL_SECONDS
    return np.asarray(path.values[kept, 0])


def without_swings(path: Path, jumps: Array, scene_size: float) -> Array:
    """A marker's jumps, less the runs in which it speeds up gradually and does not come back.

    An elbow swings round like that when the arm passes close to the shoulder.
    """
    abrupt, around = jumps.copy(), round(_SWING_LASTS_SECONDS / path.interval)
    for first, stop in np.flatnonzero(np.diff(jumps, prepend=False, append=False)).reshape(-1, 2):
        start, end = max(first - around, 0), min(stop + around, len(jumps))
        if start < first and stop < end:
            steps = path.steps[first - 1 : stop + 1]
            gradual = steps[1] < _GRADUAL * steps[0] and steps[-2] < _GRADUAL * steps[-1]
            swing = np.linalg.norm(path.values[stop] - path.values[first])
            lasting = np.linalg.norm(path.values[end] - path.values[start])
            in_scene = swing < _WIDEST_SWING * scene_size
            if gradual and in_scene and lasting > steps[1:-1].sum() / 2:
                abrupt[first:stop] = False
    return abrupt


def is_stepping(path: Path, jumps: Array) -> bool:
    """Whether a marker is a goal that is shown in one place after another."""
    frozen = sum(piece.stop - piece.start for piece in pieces(jumps) if path.is_frozen(piece))
    at_rest = (path.values == path.centre).all(axis=1).mean()
    return bool(frozen > _STEPPING_SHARE * len(path.rows) and at_rest < _RESTING_SHARE)


def marker_glitches(path: Path, jumps: Array, scene_size: float) -> Array:
    """Which samples of a marker are impossible.

    A jump that is never undone condemns neither side: trials may have been joined there.
    """
    bad = np.zeros(len(path.rows), bool)
    beside_jump = np.append(jumps, False) | np.append(False, jumps)
    for piece in pieces(jumps | path.occlusions):
        strayed = np.linalg.norm(np.median(path.values[piece], axis=0) - path.centre)
        doubtful = path.seconds(piece) <= _BRIEF_MARKER_SECONDS or path.is_frozen(piece)
        far = strayed > _FAR_AWAY * scene_size > 0
        bad[piece] = far or (doubtful and strayed > 0 and beside_jump[piece].any())
    for piece in pieces(jumps)[1:-1]:
        if not (bad[piece.start - 1] or bad[piece.stop]) and _is_displaced(path, piece):
            bad[piece] = True
    return bad | _stuck(path, jumps & ~bad[:-1] & ~bad[1:])


def _is_displaced(path: Path, piece: slice) -> bool:
    """Whether the marker jumps away from its usual place, and later jumps back by as much."""
    before, first, last, after = path.values[
        [piece.start - 1, piece.start, piece.stop - 1, piece.stop]
    ]
    away, back = first - before, after - last
    tolerance = _RETURNS_WITHIN * np.linalg.norm(away)
    restarts = np.linalg.norm(after - first) < tolerance  # as trials do, from one place
    offset = np.median(path.values[piece], axis=0) - path.centre
    outwards = np.linalg.norm(offset - away) < np.linalg.norm(offset)
    return bool(np.linalg.norm(away + back) < tolerance and outwards and not restarts)


def _stuck(path: Path, jumps: Array) -> Array:
    """The sample before each of these jumps, with its repeats.

    A tracker that loses a marker may repeat its last position, and then jump to the true one.
    """
    stuck = np.zeros(len(path.rows), bool)
    changes = np.append(-1, np.flatnonzero(path.steps > 0))
    for jump in np.flatnonzero(jumps):
        at_rest = (path.values[jump] == path.centre).all()
        first = jump if at_rest else changes[np.searchsorted(changes, jump) - 1] + 1
        stuck[first : jump + 1] = True
    return stuck
