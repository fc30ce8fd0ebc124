"""Values that no body gives: a wrong unit, or a code in place of a missing value."""

from collections.abc import Sequence

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.words import listed
from rtdecode.recordings.recording import Track
from rtdecode.recordings.units import millimetres_per

_FURTHEST_MM = 30_000.0  # from the origin: larger than a motion laboratory
_WIDEST_TRAVEL_MM = 20_000.0  # longer than a walkway
_WIDEST_SPACING_MM = 1200.0  # between neighbouring markers: longer than any limb
_SMALLEST_MM = 5.0  # for all the markers together: smaller than a mouse's reach
_MOST_RADIANS = 25.0  # four turns, which no joint makes. Beyond 360 it is a wheel, not degrees.
_RADIANS = ("rad", "radian", "radians")
_TAILS = (0.01, 0.99)  # the quantiles that bound a movement

_USUAL = (*(10**digits - 1 for digits in range(3, 10)), 2**15 - 1, 2**15, 2**16 - 1)
_UNIT_FACTORS = (1, 10, 1000)  # a marker in cm or m has been converted to mm
_LARGEST_MEASUREMENT = 1e9  # above it lie the limits of 32-bit integers and of floats
_CLEAR_BY = 0.5  # of the range of the other values, so that passing through 999 mm is movement


def size_notes(tracks: Sequence[Track]) -> list[str]:
    """For tracks that are free of impossible motion. Those without a unit are not judged."""
    tracks = [track for track in tracks if track.unseen < 1]
    markers = [track for track in tracks if track.target.is_marker and track.target.unit == "mm"]
    notes = []
    if markers and (finding := _marker_finding(markers)):
        notes.append(_note(markers, finding))
    for track in tracks:
        if not track.target.is_marker and (finding := _channel_finding(track)):
            notes.append(_note([track], finding))
    return notes


def _marker_finding(markers: list[Track]) -> str:
    boxes = np.array([_box(marker) for marker in markers])
    centres = boxes.mean(axis=1)
    distance = np.linalg.norm(centres, axis=1).max()
    travel = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1).max()
    whole = np.linalg.norm(np.ptp(boxes.reshape(-1, 3), axis=0))
    if distance > _FURTHEST_MM:
        return f"a marker lies {distance / 1000:.0f} m from the origin"
    if travel > _WIDEST_TRAVEL_MM:
        return f"a marker travels {travel / 1000:.0f} m"
    if len(markers) > 1 and (spacing := np.median(_to_nearest(centres))) > _WIDEST_SPACING_MM:
        return f"neighbouring markers are {spacing / 1000:.1f} m apart"
    if 0 < whole < _SMALLEST_MM and travel > 0:
        return f"all the movement fits into {whole:.2g} mm"
    return ""


def _to_nearest(points: Array) -> Array:
    distances: Array = np.sort(np.linalg.norm(points[:, None] - points, axis=2), axis=1)[:, 1]
    return distances


def _channel_finding(track: Track) -> str:
    unit, travel = track.target.unit, float(np.ptp(_box(track)))
    if unit.casefold() in _RADIANS and _MOST_RADIANS < travel <= 360:
        return f"it turns through {travel:.0f} radians"
    if (millimetres := travel * (millimetres_per(unit) or 0)) > _WIDEST_TRAVEL_MM:
        return f"it travels {millimetres / 1000:.0f} m"
    return ""


def _box(track: Track) -> Array:
    return np.quantile(track.values[np.isfinite(track.values).all(axis=1)], _TAILS, axis=0)


def _note(tracks: list[Track], finding: str) -> str:
    return (
        f"The size of {listed([track.target.name for track in tracks])} is implausible: {finding}. "
        "The declared unit is probably wrong, and decoded poses would be wrong by the same "
        "factor. Mend it in the file or stream, or give `motion_unit` for a file that names none. "
        "In a table, the cause may also be points or commas, as in 28.100, which can mark decimals "
        "or thousands: save it without thousands separators."
    )


def sentinels(values: Array) -> Array:
    """Which rows of (n, coordinates) finite values hold one, well clear of the other values."""
    found = np.zeros(len(values), bool)
    codes = np.unique(np.outer(_USUAL, _UNIT_FACTORS))
    for column in values.T:
        size = np.abs(column)
        suspect = np.isin(np.floor(size), codes) | (size >= _LARGEST_MEASUREMENT)
        if suspect.any() and not suspect.all():
            lowest, highest = column[~suspect].min(), column[~suspect].max()
            margin = _CLEAR_BY * (highest - lowest)
            found |= suspect & ((column < lowest - margin) | (column > highest + margin))
    return found
