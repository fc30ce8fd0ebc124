"""Movement as a plain table, with a column for each coordinate."""

import re
from collections import Counter
from importlib.resources.abc import Traversable

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.motion_formats.tracks import Given, Motion, time_column, tracks_of
from rtdecode.recordings.outputs import LEAST_RATINGS
from rtdecode.recordings.table import Table, read_table

_TIME = re.compile(r"t|secs?|seconds|(\w*[_ ]|motion|ecog)?time[_ ]?(stamps?)?", re.IGNORECASE)
_COUNTER = re.compile(
    r"(sub ?)?frames?([_ ]?(#|no\.?|num(ber)?|index|idx|id))?|fnum|sample|index|coords|",
    re.IGNORECASE,
)


def read_plain_table(file: Traversable, given: Given) -> Motion:
    table = read_table(file)
    if not any(table.names):
        raise RecordingError(
            f"{file.name} has no header. Add one above the numbers, such as "
            "time,wrist_x,wrist_y,wrist_z."
        )
    times = [c for c, name in enumerate(table.names) if _TIME.fullmatch(name)]
    if len(times) > 1:
        raise RecordingError(
            f"{file.name} has several columns of time: {listed([table.names[c] for c in times])}. "
            "Delete all but one."
        )
    if clocks := times or _frame_columns(table):
        _refuse_a_row_for_each_marker(table, clocks[0], file)
    timestamps = time_column(table, times[0], file) if times else _counted_time(table, given, file)
    names = _with_axes(table.names)
    columns = [c for c, name in enumerate(names) if c not in times and not _COUNTER.fullmatch(name)]
    # A rating with no name of its own, such as "likelihood", belongs to the coordinates before it.
    for c in columns:
        before = re.fullmatch(r"(.+)[\W_][yz]", names[c - 1], re.IGNORECASE) if c else None
        if before and names[c].lower() in LEAST_RATINGS and _rates_each(names, c):
            names[c] = f"{before[1]}_{names[c]}"
    counts = Counter(names[c].casefold() for c in columns)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise RecordingError(
            f"{file.name} has several columns named {listed(repeated)}. Rename them."
        )
    channels = [Channel(names[c], unit=table.units[c]) for c in columns]
    tracks = tracks_of(file.name, channels, timestamps, table.values[:, columns], given)
    n_blank = int(table.places[-1]) + 1 - len(table.places)
    if times or _frame_columns(table) or not n_blank:
        return Motion(tracks, has_own_rate=bool(times))
    note = (
        f"{file.name} has no times, so its {n_blank:,} rows of empty cells count as frames in "
        "which nothing was seen. If they are only spacing, delete them."
    )
    return Motion(tracks, notes=(note,), has_own_rate=False)


def _refuse_a_row_for_each_marker(table: Table, clock: int, file: Traversable) -> None:
    """Times also repeat where they are rounded, but then each row is nearest to the next."""
    n_times = 1 + np.count_nonzero(np.diff(table.values[:, clock]))
    if (n_rows := round(len(table.values) / n_times)) < 2 or n_times < 2:
        return
    values = np.nan_to_num(np.delete(table.values, clock, axis=1))
    to_next_row, to_next_time = (
        np.median(np.abs(values[n:] - values[:-n]).sum(axis=1)) for n in (1, n_rows)
    )
    if to_next_row > 2 * to_next_time:
        raise RecordingError(
            f"{file.name} has {n_rows} rows for each {table.names[clock]}, as if one for each "
            "marker. Give each marker columns of its own: time,wrist_x,wrist_y,wrist_z,elbow_x..."
        )


def _rates_each(names: list[str], column: int) -> bool:
    """Whether every marker has such a column. One for several markers says nothing of each."""
    rating = names[column].lower()
    n_markers = sum(bool(re.search(r"[\W_]x$", name, re.IGNORECASE)) for name in names)
    return sum(name.lower().endswith(rating) for name in names) == n_markers


def _frame_columns(table: Table) -> list[int]:
    return [c for c, name in enumerate(table.names) if name.lower().startswith(("frame", "fnum"))]


def _counted_time(table: Table, given: Given, file: Traversable) -> Array:
    if given.rate is None:
        raise RecordingError(
            f"{file.name} has no column of numbers named time; it has {listed(table.names)}. "
            "Name the column of times 'time' if it holds seconds, or 'time (ms)' if milliseconds. "
            "If there is none, give the rate with `motion_rate`."
        )
    if frames := _frame_columns(table):
        counts = table.values[:, frames[0]]
        return given.times_of(counts - counts[0], file.name)
    return given.times_of(table.places, file.name)


def _with_axes(names: list[str]) -> list[str]:
    """Add _x, _y and _z to a name that is repeated three times, or followed by two blanks."""
    names = list(names)
    for c in range(len(names) - 2):
        if (name := names[c]) and names[c + 1] == names[c + 2] in (name, ""):
            names[c : c + 3] = [f"{name}_{axis}" for axis in "xyz"]
    return names
