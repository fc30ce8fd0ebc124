"""Movement as a plain table, with a column for each coordinate."""

import re
from collections import Counter
from importlib.resources.abc import Traversable

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings.clock import rate_of
from rtdecode.recordings.description import Channel
from rtdecode.recordings.motion_formats.tracks import tracks_of
from rtdecode.recordings.recording import Track
from rtdecode.recordings.table import Table, read_table
from rtdecode.recordings.units import seconds_per

_TIME = re.compile(r"t|secs?|seconds|(\w*[_ ]|motion|ecog)?time[_ ]?(stamps?)?", re.IGNORECASE)
_COUNTER = re.compile(
    r"(sub ?)?frames?([_ ]?(#|no\.?|number|index))?|sample|index|coords|", re.IGNORECASE
)
_QUALITY = re.compile(r"(.*[_ ])?(likelihood|confidence|residual)", re.IGNORECASE)
_LONGEST_STEP_SECONDS = 0.5


def table_tracks(file: Traversable, rate: float | None, unit: str | None) -> tuple[Track, ...]:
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
    timestamps = time_column(table, times[0], file) if times else _counted_time(table, rate, file)
    if times and rate and abs(rate_of(timestamps, file.name) / rate - 1) > 0.02:
        raise InputError(f"The times in {file.name} give another rate. Leave out `motion_rate`.")
    names = _with_axes(table.names)
    columns = [c for c, name in enumerate(names) if c not in times and not _COUNTER.fullmatch(name)]
    columns = [c for c in columns if not _QUALITY.fullmatch(names[c])]
    counts = Counter(names[c].casefold() for c in columns)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise RecordingError(
            f"{file.name} has several columns named {listed(repeated)}. Rename them."
        )
    if not columns:
        raise RecordingError(f"{file.name} has no columns of movement. Check that it is the file.")
    channels = [Channel(names[c], unit=table.units[c]) for c in columns]
    return tracks_of(file.name, channels, timestamps, table.values[:, columns], unit)


def time_column(table: Table, column: int, file: Traversable) -> Array:
    """The column's times in seconds, checked to run forwards."""
    if not (factor := seconds_per(table.units[column] or "s")):
        raise RecordingError(f"{file.name} has times in {table.units[column]!r}. Use s or ms.")
    timestamps: Array = table.values[:, column] * factor
    wrong = ~np.isfinite(timestamps) | (np.diff(timestamps, prepend=timestamps[0]) < 0)
    if wrong.any():
        raise RecordingError(
            f"In line {table.lines[wrong.argmax()]} of {file.name} the time is missing or goes "
            "back. Sort the rows by time, and delete any that are not samples."
        )
    step = np.ptp(timestamps) / max(len(timestamps) - 1, 1)
    if len(timestamps) < 2 or step == 0 or np.median(np.diff(timestamps)) > _LONGEST_STEP_SECONDS:
        raise RecordingError(
            f"The rows of {file.name} are {step:g} s apart, which cannot be right. If its times "
            "are milliseconds, name their column 'time (ms)'."
        )
    return timestamps


def _counted_time(table: Table, rate: float | None, file: Traversable) -> Array:
    if rate is None or not 0 < rate < np.inf:
        raise RecordingError(
            f"{file.name} has no column of numbers named time; it has {listed(table.names)}. "
            "Rename the one that holds seconds, or give its rate with `motion_rate`."
        )
    frames = [c for c, name in enumerate(table.names) if name.lower().startswith("frame")]
    counts = table.values[:, frames[0]] if frames else np.arange(len(table.values))
    if not (np.diff(counts) > 0).all():
        raise RecordingError(f"The frame numbers in {file.name} do not rise. Sort its rows.")
    return np.asarray((counts - counts[0]) / rate)


def _with_axes(names: list[str]) -> list[str]:
    """Add _x, _y and _z to a name that is repeated three times, or followed by two blanks."""
    names = list(names)
    for c in range(len(names) - 2):
        if (name := names[c]) and names[c + 1] == names[c + 2] in (name, ""):
            names[c : c + 3] = [f"{name}_{axis}" for axis in "xyz"]
    return names
