"""What every reader of a motion file is given, and what it returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RecordingError
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.events import Event
from rtdecode.recordings.outputs import VALUE, is_rating, outputs_among
from rtdecode.recordings.recording import Track
from rtdecode.recordings.table import Table
from rtdecode.recordings.units import millimetres_per, seconds_per

_LONGEST_STEP_SECONDS = 0.5


@dataclass(frozen=True)
class Given:
    """What the user says of a motion file. `rate` and `unit` stand in where it gives none."""

    rate: float | None = None
    unit: str | None = None
    least_likelihood: float | None = None

    def times_of(self, frames: Array, name: str) -> Array:
        """For a file that numbers its frames from 0, and has no rate."""
        if self.rate is None:
            raise RecordingError(
                f"{name} numbers its frames, and does not say their rate. Give the camera's with "
                "`motion_rate`."
            )
        if not (np.diff(frames) > 0).all():
            raise RecordingError(
                f"The frame numbers in {name} are missing or do not rise. Sort its rows, and "
                "delete any that are not samples."
            )
        return np.asarray(frames / self.rate)


@dataclass(frozen=True)
class Motion:
    """A motion file's content, on its own clock. `up` is as in `Recording`.

    Without `has_own_rate`, its times come from the rate that the user gave.
    """

    tracks: tuple[Track, ...]
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()
    up: str = ""
    has_own_rate: bool = True


def marker_channels(name: str, unit: str = "") -> list[Channel]:
    return [Channel(f"{name}_{axis}", f"Position{axis.upper()}", unit, name) for axis in "xyz"]


def numbered_apart(names: Sequence[str]) -> list[str]:
    """A name that recurs gets "#2", "#3" and so on. An empty one becomes an unlabelled point's."""
    seen, distinct = Counter[str](), []
    for place, name in enumerate(names, start=1):
        seen[name.casefold()] += 1
        count = seen[name.casefold()]
        distinct.append(f"*{place}" if not name else name if count == 1 else f"{name}#{count}")
    return distinct


def tracks_of(
    name: str, channels: Sequence[Channel], timestamps: Array, values: Array, given: Given
) -> tuple[Track, ...]:
    """Group named columns into markers and single channels, with NaN where they were unseen."""
    unit = given.unit
    for channel in channels:
        own = millimetres_per(channel.unit) if channel.type != VALUE else None
        if unit and own and own != millimetres_per(unit):
            raise InputError(
                f"{name} gives {channel.label} in {channel.unit}, not {unit}. "
                "Leave out `motion_unit`, or mend the file."
            )
    described = [
        channel if channel.unit or channel.type == VALUE else replace(channel, unit=unit or "")
        for channel in channels
    ]
    outputs = outputs_among(described, range(len(described)), "marker", given.least_likelihood)
    return tuple(
        Track(output.target, timestamps, output.values(values), is_movement=True)
        for output in outputs
        if not is_rating(described[output.columns[0]])
    )


def set_aside(tracks: Sequence[Track], why: str) -> tuple[Track, ...]:
    return tuple(replace(track, set_aside=why) for track in tracks)


def cut_short_notes(name: str, n_read: int, n_declared: float) -> tuple[str, ...]:
    if not n_read < n_declared:
        return ()
    return (
        f"{name} is shorter than its header says: {n_read:,} of {n_declared:,.0f} frames were "
        "read. Export it again, if the rest is needed.",
    )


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
