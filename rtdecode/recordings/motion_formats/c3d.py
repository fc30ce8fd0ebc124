"""C3D files: 3-D markers, a model's outputs, analog channels and events."""

import struct
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.errors import RecordingError, RtdecodeError
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.events import Event
from rtdecode.recordings.extras import import_extra
from rtdecode.recordings.motion_formats.tracks import (
    Given,
    Motion,
    cut_short_notes,
    marker_channels,
    numbered_apart,
    set_aside,
    tracks_of,
)
from rtdecode.recordings.outputs import VALUE
from rtdecode.recordings.recording import UP_AXES, Track, told_apart

# Points that are no positions are listed by kind. The unit is the usual one, if none is given.
_OTHER_POINTS = {
    "ANGLE": "deg",
    "FORCE": "N",
    "MOMENT": "Nmm",
    "POWER": "W",
    "SCALAR": "",
    "REACTION": "",
}
_MOST_IN_HEADER = 2**16 - 1  # frames
_BIG_ENDIAN = 86  # the code of a MIPS processor


def read_c3d(path: Path, given: Given) -> Motion:
    ezc3d = import_extra("ezc3d", path)
    try:
        first, last = _frames_in_header(path)
        return _motion(ezc3d.c3d(str(path)), path.name, first, last, given)
    except RtdecodeError:
        raise
    except Exception as error:  # ezc3d raises whatever its parsing meets
        raise RecordingError(f"{path} cannot be read as C3D ({error}). Export it again.") from error


def _frames_in_header(path: Path) -> tuple[int, int]:
    """ezc3d replaces these by what it finds, which hides that a file is cut short."""
    with path.open("rb") as file:
        header = file.read(10)
        if header[1:2] != b"\x50":
            raise ValueError("it lacks the format's mark")
        file.seek(512 * (header[0] - 1) + 3)
        order = ">" if file.read(1) == bytes([_BIG_ENDIAN]) else "<"
    first, last = struct.unpack(f"{order}HH", header[6:])
    return first, last


def _motion(c3d: Any, name: str, first: int, last: int, given: Given) -> Motion:
    def values(group: str, key: str) -> list[Any]:
        """A list of over 255 entries goes on in KEY2, KEY3 and so on."""
        own = c3d["parameters"].get(group, {})
        keys = takewhile(own.__contains__, (f"{key}{n}" if n > 1 else key for n in count(1)))
        found = [value for k in keys for value in np.ravel(own[k]["value"], "F").tolist()]
        return [value.strip() if isinstance(value, str) else value for value in found]

    def text(key: str) -> str:
        return str((values("POINT", key) or [""])[0])

    def long_number(key: str) -> int:
        """In two words of 16 bits, the low one first."""
        return sum(int(word) % 2**16 << 16 * i for i, word in enumerate(values("TRIAL", key)[:2]))

    if last == _MOST_IN_HEADER or last < first:
        first = long_number("ACTUAL_START_FIELD") or first
        n_long = sum(values("POINT", "LONG_FRAMES"))
        last = long_number("ACTUAL_END_FIELD") or (first + int(n_long) - 1 if n_long else 0)
    n_declared = last - first + 1 if last >= first else None
    xyz = c3d["data"]["points"][:3].T[:n_declared]  # (frames, points, 3), NaN where occluded
    rate = c3d["header"]["points"]["frame_rate"]
    start = max(first - 1, 0) / rate
    timestamps = start + np.arange(len(xyz)) / rate

    labels = (values("POINT", "LABELS") + [""] * xyz.shape[1])[: xyz.shape[1]]
    # TYPE_GROUPS pairs the name of each list with that of its kind, and may add kinds.
    kinds = dict.fromkeys(values("POINT", "TYPE_GROUPS")[1::2], "") | _OTHER_POINTS
    units = {
        label: text(f"{kind}_UNITS") or usual
        for kind, usual in kinds.items()
        if "MARKER" not in kind
        for label in values("POINT", f"{kind}S")
    }
    modelled = set(values("POINT", "MODELED_MARKERS"))
    found: list[tuple[str, Track]] = []
    for point, (label, own_name) in enumerate(zip(labels, numbered_apart(labels), strict=True)):
        if label in units:
            channels = [Channel(f"{own_name}_{axis}", VALUE, units[label]) for axis in "xyz"]
            own = tracks_of(name, channels, timestamps, xyz[:, point], Given())
        else:
            channels = marker_channels(own_name, text("UNITS"))
            own = tracks_of(name, channels, timestamps, xyz[:, point], given)
        own = set_aside(own, "a model's output") if label in modelled else own
        found += [("points", track) for track in own]

    analogs = c3d["data"]["analogs"][0].T
    if analogs.size:
        n, analog_rate = analogs.shape[1], c3d["header"]["analogs"]["frame_rate"]
        analog_names = numbered_apart((values("ANALOG", "LABELS") + [""] * n)[:n])
        channels = [
            Channel(label, VALUE, unit)
            for label, unit in zip(analog_names, values("ANALOG", "UNITS") + [""] * n, strict=False)
        ]
        times = start + np.arange(len(analogs)) / analog_rate
        own = set_aside(tracks_of(name, channels, times, analogs, Given()), "an analog channel")
        found += [("analog", track) for track in own]
    if not found or not len(xyz):
        raise ValueError("it has no markers")

    # An event's time is in minutes and seconds.
    onsets = np.reshape(values("EVENT", "TIMES"), (-1, 2)) @ [60, 1]
    contexts = values("EVENT", "CONTEXTS") + [""] * len(onsets)
    events = [
        Event(onset, 0.0, f"{context} {label}".removeprefix("General").strip(), "EVENT")
        for onset, context, label in zip(onsets, contexts, values("EVENT", "LABELS"), strict=False)
    ]
    in_header = c3d["header"]["events"]
    events += [
        Event(onset, 0.0, label.strip(), "header")
        for onset, label in zip(in_header["events_time"], in_header["events_label"], strict=False)
        if label.strip()
    ]
    up = text("Y_SCREEN").lower().lstrip("+")
    notes = cut_short_notes(name, len(xyz), n_declared or 0)
    return Motion(told_apart(found), tuple(events), notes, up if up in UP_AXES else "")
