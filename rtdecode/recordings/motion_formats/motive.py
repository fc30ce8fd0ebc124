"""OptiTrack Motive's CSV: a row of settings, and then rows of types, names, IDs and quantities."""

from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.motion_formats.export import Export, cell_at
from rtdecode.recordings.motion_formats.tracks import (
    Given,
    Motion,
    cut_short_notes,
    marker_channels,
    numbered_apart,
    time_column,
    tracks_of,
)
from rtdecode.recordings.outputs import VALUE
from rtdecode.recordings.table import number_in
from rtdecode.recordings.tidying import UNLABELLED

_SOLVED = ("rigid body marker", "bone marker")  # where the model puts a marker, seen or not
_KINDS = {"marker", "rigid body", "bone", *_SOLVED}


def read_motive(export: Export, given: Given) -> Motion | None:
    first = export.find(lambda cell: cell == "format version")
    if first is None:
        return None
    last = export.find(lambda cell: cell == "frame", first)
    rows = [export.cells(place) for place in range(first + 1, last or 0)]
    # In early versions the rows have no names of their own, and the names follow the types.
    typed = [i for i, row in enumerate(rows[:-2]) if _KINDS & set(map(str.lower, row))]
    if last is None or not typed:
        raise export.refusal("it begins as Motive's CSV, but lacks the rows that name its columns")
    pairs = export.cells(first)
    settings = dict(zip(map(str.lower, pairs[::2]), pairs[1::2], strict=False))
    kinds = rows[typed[0]]
    names = next((row for row in rows if cell_at(row, 1).lower() == "name"), rows[typed[0] + 1])
    quantities, axes = export.cells(last - 1), [axis.lower() for axis in export.cells(last)]

    def columns_of(quantity: str) -> list[int]:
        return [c for c in range(len(axes)) if cell_at(quantities, c).lower() == quantity]

    points = [c for c in columns_of("position") if axes[c : c + 3] == ["x", "y", "z"]]
    is_solved = {c: cell_at(kinds, c).lower() in _SOLVED for c in points}
    measured = {cell_at(names, c) for c in points if not is_solved[c]}
    points = [c for c in points if not (is_solved[c] and cell_at(names, c) in measured)]
    # A long take has thousands of unlabelled points, each of which lasts a moment.
    labelled = [c for c in points if not UNLABELLED.fullmatch(cell_at(names, c))] or points

    unit, columns = settings.get("length units", ""), [c + i for c in labelled for i in range(3)]
    markers = numbered_apart([cell_at(names, c) for c in labelled])
    channels = [channel for name in markers for channel in marker_channels(name, unit)]
    angle = "" if settings.get("rotation type", "").lower() == "quaternion" else "deg"
    for c in columns_of("rotation"):
        columns.append(c)
        channels.append(Channel(f"{cell_at(names, c)}_rotation_{axes[c]}", VALUE, angle))
    times = [c for c, axis in enumerate(axes) if axis.split(" ")[0] == "time"]
    if not times:
        raise export.refusal("it has no column of time")
    labels = ["Time", *(channel.label for channel in channels)]
    table = export.numbers(export.rows_after(last), [times[0], *columns], labels)
    timestamps = time_column(table, 0, export.path)
    values = table.values[:, 1:]

    bodies = {cell_at(names, c) for c in points if cell_at(kinds, c).lower() == "rigid body"}
    owners = [(cell_at(kinds, c).lower(), cell_at(names, c)) for c in columns]
    for body in bodies:
        pose = np.array([owner == ("rigid body", body) for owner in owners])
        own = [kind == "marker" and name.startswith(_prefixes(body)) for kind, name in owners]
        values[np.ix_(_is_untracked(values[:, pose], values[:, own]), pose)] = np.nan
    tracks = tracks_of(export.name, channels, timestamps, values, given)
    prefixes = tuple(prefix for body in bodies for prefix in _prefixes(body))
    tracks = tuple(
        replace(t, set_aside="part of a rigid body") if t.target.name.startswith(prefixes) else t
        for t in tracks
    )
    declared = number_in(settings.get("total exported frames", ""))
    notes = cut_short_notes(export.name, len(timestamps), declared)
    if n_unlabelled := len(points) - len(labelled):
        notes += (f"The {n_unlabelled:,} unlabelled points of {export.name} were not read.",)
    if settings.get("coordinate space", "").lower() == "local" and "bone" in map(str.lower, kinds):
        notes += (
            f"In {export.name} each bone is measured from its parent. For positions in the room, "
            "export it with global coordinates.",
        )
    return Motion(tracks, notes=notes, up="y")


def _prefixes(body: str) -> tuple[str, str]:
    """How the names of a rigid body's own markers begin."""
    return f"{body}:Marker", f"{body}_Marker"


def _is_untracked(pose: Array, markers: Array) -> Array:
    """Motive may put a rigid body at the origin until it finds it, and hold it once it is lost.

    `pose` has its position and then its rotation. It is truly still if its `markers` are too.
    Without those, a body that ever turns is a measured one, whose noise repeats no pose exactly.
    """
    is_held = np.append(False, (pose[1:] == pose[:-1]).all(axis=1))
    is_held[0] = is_held[:2].any() and not pose[0, :3].any()
    if markers.size:
        is_still = (markers[1:] == markers[:-1]).any(axis=1)
        return np.asarray(is_held & ~np.append(is_still[:1], is_still))
    return np.asarray(is_held & (np.abs(np.diff(pose[:, 3:], axis=0)) > 0).any())
