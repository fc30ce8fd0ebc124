"""Movement in a file of its own: a table, or C3D."""

import re
from collections import Counter
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from rtdecode.arrays import Array
from rtdecode.errors import InputError, RecordingError
from rtdecode.recordings.channels import listed
from rtdecode.recordings.clock import rate_of
from rtdecode.recordings.description import Channel, Description
from rtdecode.recordings.extras import import_extra
from rtdecode.recordings.recording import Track
from rtdecode.recordings.table import Table, read_table
from rtdecode.recordings.units import millimetres_per, seconds_per

_TIME = re.compile(r"t|secs?|seconds|(\w*[_ ]|motion|ecog)?time[_ ]?(stamps?)?", re.IGNORECASE)
_COUNTER = re.compile(
    r"(sub ?)?frames?([_ ]?(#|no\.?|number|index))?|sample|index|coords|", re.IGNORECASE
)
_QUALITY = re.compile(r"(.*[_ ])?(likelihood|confidence|residual)", re.IGNORECASE)
_LONGEST_STEP_SECONDS = 0.5


def read_motion(
    path: Path, offset: float = 0.0, rate: float | None = None, unit: str | None = None
) -> tuple[Track, ...]:
    """`offset` is added to the file's times. `rate` and `unit` stand in where it gives none."""
    if not path.is_file():
        raise RecordingError(f"There is no motion file at {path}. Check the path.")
    if unit and not millimetres_per(unit):
        raise InputError(f"The length unit {unit!r} is unknown. Use mm, cm or m.")
    if not np.isfinite(offset):
        raise InputError(f"The motion's offset is {offset}. Give it in seconds.")
    is_c3d = path.suffix.lower() == ".c3d"
    tracks = _c3d_tracks(path, unit) if is_c3d else table_tracks(path, rate, unit)
    return tuple(replace(track, timestamps=track.timestamps + offset) for track in tracks)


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
        raise InputError(f"The times in {file.name} give another rate. Leave out --motion-rate.")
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
    return _tracks(file.name, channels, timestamps, table.values[:, columns], unit)


def time_column(table: Table, column: int, file: Traversable) -> Array:
    """In seconds, checked to run forwards."""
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
            "Rename the one that holds seconds, or give its rate with --motion-rate."
        )
    frames = [c for c, name in enumerate(table.names) if name.lower().startswith("frame")]
    counts = table.values[:, frames[0]] if frames else np.arange(len(table.values))
    if not (np.diff(counts) > 0).all():
        raise RecordingError(f"The frame numbers in {file.name} do not rise. Sort its rows.")
    return np.asarray((counts - counts[0]) / rate)


def _with_axes(names: list[str]) -> list[str]:
    """A name that stands over three columns, thrice or once, is a marker's."""
    names = list(names)
    for c in range(len(names) - 2):
        if (name := names[c]) and names[c + 1] == names[c + 2] in (name, ""):
            names[c : c + 3] = [f"{name}_{axis}" for axis in "xyz"]
    return names


def _c3d_tracks(path: Path, unit: str | None) -> tuple[Track, ...]:
    ezc3d = import_extra("ezc3d", path)
    try:
        with path.open("rb") as file:
            if file.read(2)[1:] != b"\x50":
                raise ValueError("it lacks the format's mark")
        c3d = ezc3d.c3d(str(path))
        points, header = c3d["parameters"]["POINT"], c3d["header"]["points"]
        xyz = c3d["data"]["points"][:3].T  # (frames, markers, 3), NaN where occluded
        own_unit = (points["UNITS"]["value"] or [""])[0]
        timestamps = (header["first_frame"] + np.arange(len(xyz))) / header["frame_rate"]
        labels = points["LABELS"]["value"][: xyz.shape[1]]
        if not xyz.size:
            raise ValueError("it has no markers")
    except Exception as error:  # ezc3d raises whatever its parsing meets
        raise RecordingError(f"{path} cannot be read as C3D ({error}). Export it again.") from error
    channels = [Channel(f"{name}_{axis}", unit=own_unit) for name in labels for axis in "xyz"]
    return _tracks(path.name, channels, timestamps, xyz.reshape(len(xyz), -1), unit)


def _tracks(
    name: str, channels: list[Channel], timestamps: Array, values: Array, unit: str | None
) -> tuple[Track, ...]:
    for channel in channels:
        if unit and (own := millimetres_per(channel.unit)) and own != millimetres_per(unit):
            raise InputError(
                f"{name} gives {channel.label} in {channel.unit}, not {unit}. "
                "Leave out --motion-unit, or mend the file."
            )
    described = tuple(replace(channel, unit=channel.unit or unit or "") for channel in channels)
    outputs = Description("marker", "MoCap", 0.0, described).outputs()
    return tuple(Track(o.target, timestamps, o.values(values), is_movement=True) for o in outputs)
