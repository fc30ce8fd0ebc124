"""Markers that a tracker has mistaken for each other, as the other markers show."""

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode.training.labels.glitches import Path, pieces

_LANDS_WITHIN = 0.35  # of the distance between two markers, for one to take the other's place
_LONGEST_EXCHANGE_SECONDS = 0.5  # in a longer occlusion, two hands can really change places
_BONE_TOLERANCE = 0.04  # of its length: skin moves over a bone
_BONE_HOLDS_SHARE = 0.6  # of the time
_LEAST_TURN = 0.1  # radians. Markers that both rest keep their distance with no bone between.
_BROKEN_BY = 0.15  # of a bone's length
_BROKEN_SHARE = 0.5  # of a piece
_SAMPLES_FOR_A_BONE = 2000


def exchanged(path: Path, cuts: Array, other: Path) -> Array:
    """The samples in which two markers have each other's names. The longer naming is trusted.

    `cuts` marks the steps at which `path` jumps or is occluded.
    """
    steps = np.flatnonzero(cuts & (np.abs(np.diff(path.times)) <= _LONGEST_EXCHANGE_SECONDS))
    ours_before, ours_after = path.values[steps], path.values[steps + 1]
    before, after = _seen_at(other, path.rows[steps]), _seen_at(other, path.rows[steps + 1])
    near = _LANDS_WITHIN * np.linalg.norm(ours_before - before, axis=1)
    crossed = (np.linalg.norm(ours_after - before, axis=1) < near) & (
        np.linalg.norm(after - ours_before, axis=1) < near
    )
    odd = np.searchsorted(steps[crossed], np.arange(len(path.rows))) % 2 == 1
    return np.asarray(odd if odd.mean() <= 0.5 else ~odd)


def off_the_bone(path: Path, cuts: Array, other: Path) -> Array:
    """The pieces between `cuts` in which a marker loses a distance that it otherwise keeps."""
    bad = np.zeros(len(path.rows), bool)
    sampled = evenly_spaced(len(path.rows), _SAMPLES_FOR_A_BONE)
    length = _bone_length(path.values[sampled] - _seen_at(other, path.rows[sampled]))
    if length is not None:
        distances = np.linalg.norm(path.values - _seen_at(other, path.rows), axis=1)
        broken = np.abs(distances - length) > _BROKEN_BY * length
        for piece in pieces(cuts):
            bad[piece] = broken[piece].mean() > _BROKEN_SHARE
    return bad


def _bone_length(offsets: Array) -> float | None:
    """The length of (n, 3) offsets between two markers, if they turn and yet mostly keep it."""
    offsets = offsets[~np.isnan(offsets).any(axis=1)]
    if len(offsets) == 0:
        return None
    distances = np.linalg.norm(offsets, axis=1)
    length = float(np.median(distances))
    kept = np.abs(distances - length) < _BONE_TOLERANCE * length
    if kept.mean() < _BONE_HOLDS_SHARE:
        return None
    turn = np.linalg.norm(offsets[kept] - np.median(offsets[kept], axis=0), axis=1) / length
    return length if np.median(turn) > _LEAST_TURN else None


def _seen_at(path: Path, rows: Array) -> Array:
    """Its values at these rows of its track, and NaN where it was not seen."""
    places = np.minimum(np.searchsorted(path.rows, rows), len(path.rows) - 1)
    return np.where((path.rows[places] == rows)[:, None], path.values[places], np.nan)
