"""Pieces of one track that it leaps into and out of: spikes, dropouts and stray reflections."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.training.labels.leaps import Path, pieces
from rtdecode.training.labels.stillness import is_noise

_BRIEF_MARKER_SECONDS = 0.5  # too short to trust between two leaps
_BRIEF_CHANNEL_SECONDS = 0.15  # shorter than a grip or the flexion of a finger
_CHANNEL_LEAP_SHARE = 0.5  # of the width of its movement
_GRADUAL = 8.0  # the most by which a swing's first and last leaps exceed the steps beside them
_WIDEST_SWING = 2.0  # times the size of the scene, which is its usual width and not its largest
_SWING_LASTS_SECONDS = 0.1  # by then a spike has come back
_CLEAR_BY = 0.25  # of the range of a channel's other values
_FAR_AWAY = 5.0  # times the size of the scene
_RETURNS_WITHIN = 0.5  # of a leap's length, for the next leap to undo it
_STEPPING_SHARE = 0.5  # of the time spent frozen between leaps, which makes a track a cue
_RESTING_SHARE = 0.7  # of the time spent in one place, which makes it a resting marker again


def channel_excursions(path: Path) -> Array:
    """Which samples of a single channel are impossible.

    Forces and buttons really do leap, so only values beyond all the other movement count.
    """
    values = path.values[:, 0]
    others = _between_leaps(path, _CHANNEL_LEAP_SHARE * path.reach)
    # A finger that seldom moves has a small reach, so look again with its whole range.
    if 0 < len(others) < len(values):
        others = _between_leaps(path, _CHANNEL_LEAP_SHARE * np.ptp(others))
    if len(others) < (1 - _STEPPING_SHARE) * len(values) or is_noise(others, path.interval):
        return np.zeros(len(values), bool)  # the leaps are all the movement that there is
    margin = _CLEAR_BY * np.ptp(others)
    return np.asarray((values < others.min() - margin) | (values > others.max() + margin))


def _between_leaps(path: Path, least: float) -> Array:
    """A channel's values, less the brief or frozen pieces between its leaps."""
    kept = np.ones(len(path.rows), bool)
    for piece in pieces(path.leaps(least)):
        kept[piece] = not path.is_frozen(piece) and path.seconds(piece) > _BRIEF_CHANNEL_SECONDS
    return np.asarray(path.values[kept, 0])


def without_swings(path: Path, leaps: Array, scene_size: float) -> Array:
    """A marker's leaps, less the runs in which it speeds up gradually and does not come back.

    An elbow swings round like that when the arm passes close to the shoulder.
    """
    abrupt, around = leaps.copy(), round(_SWING_LASTS_SECONDS / path.interval)
    for first, stop in np.flatnonzero(np.diff(leaps, prepend=False, append=False)).reshape(-1, 2):
        start, end = max(first - around, 0), min(stop + around, len(leaps))
        if start < first and stop < end:
            steps = path.steps[first - 1 : stop + 1]
            gradual = steps[1] < _GRADUAL * steps[0] and steps[-2] < _GRADUAL * steps[-1]
            swing = np.linalg.norm(path.values[stop] - path.values[first])
            lasting = np.linalg.norm(path.values[end] - path.values[start])
            in_scene = swing < _WIDEST_SWING * scene_size
            if gradual and in_scene and lasting > steps[1:-1].sum() / 2:
                abrupt[first:stop] = False
    return abrupt


def is_stepping(path: Path, leaps: Array) -> bool:
    """Whether a marker is a goal that is shown in one place after another."""
    frozen = sum(piece.stop - piece.start for piece in pieces(leaps) if path.is_frozen(piece))
    at_rest = (path.values == path.centre).all(axis=1).mean()
    return bool(frozen > _STEPPING_SHARE * len(path.rows) and at_rest < _RESTING_SHARE)


def marker_excursions(path: Path, leaps: Array, scene_size: float) -> Array:
    """Which samples of a marker are impossible.

    A leap that is never undone condemns neither side: trials may have been joined there.
    """
    bad = np.zeros(len(path.rows), bool)
    beside_leap = np.append(leaps, False) | np.append(False, leaps)
    for piece in pieces(leaps | path.occlusions):
        strayed = np.linalg.norm(np.median(path.values[piece], axis=0) - path.centre)
        doubtful = path.seconds(piece) <= _BRIEF_MARKER_SECONDS or path.is_frozen(piece)
        far = strayed > _FAR_AWAY * scene_size > 0
        bad[piece] = far or (doubtful and strayed > 0 and beside_leap[piece].any())
    for piece in pieces(leaps)[1:-1]:
        if not (bad[piece.start - 1] or bad[piece.stop]) and _is_displaced(path, piece):
            bad[piece] = True
    return bad | _stuck(path, leaps & ~bad[:-1] & ~bad[1:])


def _is_displaced(path: Path, piece: slice) -> bool:
    """Whether the marker leaps away from its usual place, and later leaps back by as much."""
    before, first, last, after = path.values[
        [piece.start - 1, piece.start, piece.stop - 1, piece.stop]
    ]
    away, back = first - before, after - last
    tolerance = _RETURNS_WITHIN * np.linalg.norm(away)
    restarts = np.linalg.norm(after - first) < tolerance  # as trials do, from one place
    offset = np.median(path.values[piece], axis=0) - path.centre
    outwards = np.linalg.norm(offset - away) < np.linalg.norm(offset)
    return bool(np.linalg.norm(away + back) < tolerance and outwards and not restarts)


def _stuck(path: Path, leaps: Array) -> Array:
    """The sample before each of these leaps, with its repeats.

    A tracker that loses a marker may repeat its last position, and then leap to the true one.
    """
    stuck = np.zeros(len(path.rows), bool)
    changes = np.append(-1, np.flatnonzero(path.steps > 0))
    for leap in np.flatnonzero(leaps):
        at_rest = (path.values[leap] == path.centre).all()
        first = leap if at_rest else changes[np.searchsorted(changes, leap) - 1] + 1
        stuck[first : leap + 1] = True
    return stuck
