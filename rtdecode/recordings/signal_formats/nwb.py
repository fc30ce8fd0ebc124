"""Neurodata Without Borders: an ElectricalSeries, the other series as targets, and the events."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channel_names import names_other_organ
from rtdecode._core.channels import default_names
from rtdecode._core.errors import RecordingError
from rtdecode._core.limits import MAX_TARGET_VALUES
from rtdecode._core.targets import Target
from rtdecode._core.words import listed, printable
from rtdecode.recordings import bids, clock
from rtdecode.recordings.assembly import assembled
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.electrodes import Electrodes, electrodes_at
from rtdecode.recordings.events import Event
from rtdecode.recordings.extras import (
    failures_explained,
    import_extra,
    in_brief,
    left_out_if_faulty,
)
from rtdecode.recordings.outputs import LEAST_RATINGS
from rtdecode.recordings.recording import Recording, Track, told_apart
from rtdecode.recordings.samples import SamplesInFile
from rtdecode.recordings.units import is_other_quantity, millimetres_per

MAX_TARGET_COLUMNS = 64

_TIMES = ("start_time", "stop_time", "timestamp", "duration")
_FIRST_WORDS = {"trials": "trial", "invalid_times": "bad"}


def read_nwb(path: Path, stream: str | None) -> Recording:
    pynwb = import_extra("pynwb", path)
    # Its warnings are about versions of the schema, which users cannot mend.
    with failures_explained("pynwb", path), warnings.catch_warnings(action="ignore"):
        return _read(pynwb, *_opened(pynwb, path), path, stream)


def _opened(pynwb: Any, path: Path) -> tuple[Any, Any, list[str]]:
    """The file, its content, and a note for each part that pynwb cannot build.

    pynwb builds all or nothing, so each part that fails is hidden from its next attempt.
    """
    construct_error = import_extra("hdmf.build", path).ConstructError
    faulty: dict[str, str] = {}
    while True:
        file = pynwb.NWBHDF5IO(path, "r")
        for place in faulty:
            parent, (*groups, name) = file.read_builder(), place.split("/")
            for group in groups:
                parent = parent[group]
            getattr(parent, parent.obj_type.pop(name)).pop(name)
        try:
            content = file.read()
        except construct_error as error:
            file.close()
            names = error.args[0].path.split("/")[1:]  # up to a series, or a module's member
            place = "/".join(names[: 3 if names[:1] in (["processing"], ["stimulus"]) else 2])
            if not place or place in faulty:
                raise
            faulty[place] = in_brief(error)
        else:
            notes = [
                f"{place} cannot be read ({why}), and is left out." for place, why in faulty.items()
            ]
            return file, content, notes


def _read(
    pynwb: Any, file: Any, content: Any, notes: list[str], path: Path, stream: str | None
) -> Recording:
    series = [o for o in content.objects.values() if isinstance(o, pynwb.TimeSeries)]
    series.sort(key=_place)
    electrical = [s for s in series if isinstance(s, pynwb.ecephys.ElectricalSeries)]
    candidates = [s for s in electrical if not isinstance(s, pynwb.ecephys.SpikeEventSeries)]
    not_brain = [s for s in candidates if names_other_organ(s.name)]
    matches = [s for s in candidates if stream in (None, s.name, _place(s))]
    if stream is None:
        matches = [s for s in matches if s not in not_brain]
    if len(matches) != 1:
        named = f" named {stream}" if stream else " that could be the ECoG"
        raise RecordingError(
            f"{path} has {len(matches)} ElectricalSeries{named}, and "
            f"one is needed. Pick it with `stream`, from: {listed(list(map(_place, candidates)))}."
            + "".join(f" {note}" for note in notes)
        )
    ecog = matches[0]
    if not np.isfinite(ecog.conversion):
        notes.append(f"{ecog.name} does not give its scale, so its values are read as microvolts.")
    channels, bad = _channels(ecog)
    channels, listed_bad = bids.declared(path, channels)
    timestamps = np.asarray(ecog.get_timestamps()[:], float)
    if len(timestamps) != len(ecog.data):
        raise ValueError(f"{ecog.name} has {len(ecog.data)} rows and {len(timestamps)} timestamps")
    # Volts are counts * factor + offset.
    offsets = np.array(
        [np.nan_to_num(ecog.offset) / channel.scaling_factor for channel in channels]
    )
    recording = assembled(
        path.name,
        float(ecog.rate or clock.rate_of(timestamps, path.name)),
        channels,
        timestamps,
        _DatasetSamples(file, ecog.data, offsets),
        bad=bad | listed_bad,
        events=list(events_in(pynwb, content, notes)),
    )
    others = [s for s in series if s not in electrical or (s in not_brain and s is not ecog)]
    tracks = []
    for other in others:
        with left_out_if_faulty(_place(other), notes):
            is_spatial = isinstance(other, pynwb.behavior.SpatialSeries)
            tracks += [(other.parent.name, track) for track in _tracks(other, is_spatial)]
    return replace(
        recording,
        tracks=told_apart([*tracks, *((ecog.name, track) for track in recording.tracks)]),
        notes=(*recording.notes, *notes),
        electrodes=_electrodes(ecog, _names(channels)),
        subject=printable(getattr(content.subject, "subject_id", None) or "").strip(),
        date=content.session_start_time.date().isoformat(),
    )


def _column(ecog: Any, *names: str) -> Array | None:
    """The first of these columns that the table of electrodes has, for the series' channels."""
    table = ecog.electrodes.table
    found = [name for name in names if name in table.colnames]
    return np.asarray(table[found[0]][:])[ecog.electrodes.data[:]] if found else None


def _names(channels: list[Channel]) -> list[str]:
    numbered = default_names(len(channels))
    return [channel.label or number for channel, number in zip(channels, numbered, strict=True)]


def _channels(ecog: Any) -> tuple[list[Channel], set[str]]:
    """With the names of those that are marked bad."""
    n = int(np.prod(ecog.data.shape[1:]))
    if len(ecog.electrodes.data) != n or n > ecog.data.shape[0]:
        raise ValueError(f"the shape {ecog.data.shape} is not (time, electrodes)")

    def texts(*names: str) -> list[str]:
        values = _column(ecog, *names)
        if values is None:
            return [""] * n
        return [value.decode() if isinstance(value, bytes) else str(value) for value in values]

    # Without a column of types, a group or a location such as "EMG" tells what is not brain.
    types = [
        kind or next(filter(names_other_organ, places), "")
        for kind, *places in zip(
            texts("type", "channel_type"), texts("group_name"), texts("location"), strict=True
        )
    ]
    per_channel = np.ones(n) if ecog.channel_conversion is None else ecog.channel_conversion[:]
    volts = ecog.conversion if np.isfinite(ecog.conversion) else 1e-6
    channels = [
        Channel(label, kind, "V", scaling_factor=float(volts * factor))
        for label, kind, factor in zip(
            texts("label", "channel_name"), types, per_channel, strict=True
        )
    ]
    good, bad = _column(ecog, "good"), _column(ecog, "bad")
    is_bad = np.array([status.lower() == "bad" for status in texts("status")])
    is_bad |= (good is not None and good == 0) | (bad is not None and bad == 1)
    return channels, {name for name, flag in zip(_names(channels), is_bad, strict=True) if flag}


def _electrodes(ecog: Any, names: list[str]) -> Electrodes:
    """NWB fixes no unit for them."""
    axes = [_column(ecog, axis) for axis in "xyz"]
    if any(axis is None for axis in axes):
        return {}
    return electrodes_at(names, np.array(axes, float).T)


def _place(series: Any) -> str:
    return f"{series.parent.name}/{series.name}"


def _tracks(series: Any, is_spatial: bool) -> list[Track]:
    """The targets in a series. Images and text give none."""
    data = series.data
    if getattr(data, "ndim", 0) not in (1, 2) or data.dtype.kind not in "iufb" or not data.size:
        return []
    if data.size > min(MAX_TARGET_VALUES, MAX_TARGET_COLUMNS * len(data)):
        raise ValueError(f"with the shape {data.shape} it is too large for a target")
    # A conversion of NaN says that the scale is unknown. The unit then does not apply either.
    is_scaled = np.isfinite(series.conversion)
    values = np.asarray(data[:], float).reshape(len(data), -1)
    values = values * series.conversion + np.nan_to_num(series.offset) if is_scaled else values
    timestamps, unit = (
        np.asarray(series.get_timestamps()[:], float),
        series.unit if is_scaled else "",
    )
    if len(timestamps) != len(values):
        raise ValueError(f"it has {len(values)} values and {len(timestamps)} timestamps")
    timed = clock.is_time(timestamps)
    if millimetres := millimetres_per(unit):
        values, unit = values * millimetres, "mm"
    confidence = getattr(series, "confidence", None)  # that of a pose estimate
    if confidence is not None and np.shape(confidence) == (len(values),):
        values[np.asarray(confidence[:]) < LEAST_RATINGS["confidence"]] = np.nan
    timestamps, values = timestamps[timed], values[timed]
    if values.shape[1] == 3 and (is_spatial or millimetres) and not is_other_quantity(unit):
        return [Track(Target(series.name, True, unit), timestamps, values)]
    width = values.shape[1]
    endings = (
        [""] if width == 1 else ["_x", "_y"] if is_spatial and width == 2 else range(1, width + 1)
    )
    return [
        Track(Target(f"{series.name}{ending}", False, unit), timestamps, values[:, [c]], is_spatial)
        for c, ending in enumerate(endings)
    ]


class _DatasetSamples(SamplesInFile):
    """Keeps the file open for as long as its samples may be read. `offsets` are in counts."""

    def __init__(self, file: Any, dataset: Any, offsets: Array) -> None:
        self._file, self._dataset, self._offsets = file, dataset, offsets
        self.n_rows = len(dataset)

    def read(self, start: int, stop: int) -> Array:
        block = np.asarray(self._dataset[start:stop]).reshape(stop - start, -1)
        return block + self._offsets if self._offsets.any() else block


def events_in(pynwb: Any, content: Any, notes: list[str]) -> Iterator[Event]:
    for item in content.objects.values():
        events = []
        with left_out_if_faulty(f"The table of events {item.name}", notes):
            events = list(_events_of(pynwb, item))
        yield from events


def _events_of(pynwb: Any, item: Any) -> Iterator[Event]:
    if isinstance(item, pynwb.epoch.TimeIntervals):
        onsets = np.asarray(item["start_time"][:], float)
        yield from _rows(item, onsets, np.asarray(item["stop_time"][:], float) - onsets)
    elif getattr(item, "neurodata_type", "") == "EventsTable":
        onsets = np.asarray(item["timestamp"][:], float)
        lasts = "duration" in item.colnames
        yield from _rows(item, onsets, item["duration"][:] if lasts else 0 * onsets)
    elif isinstance(item, pynwb.misc.AnnotationSeries):
        for onset, text in zip(item.get_timestamps()[:], item.data[:], strict=True):
            yield Event(onset, 0.0, _text(text), item.name)
    elif isinstance(item, pynwb.misc.IntervalSeries):
        yield from _intervals(item)


def _rows(table: Any, onsets: Any, durations: Any) -> Iterator[Event]:
    """A row's label is its text and its whole numbers: "trial left hit target=3"."""
    words: list[list[str]] = [[_FIRST_WORDS.get(table.name, "")] for _ in onsets]
    for name in table.colnames:
        if name in (*_TIMES, "timeseries") or hasattr(table[name], "table"):  # links to elsewhere
            continue
        for own, value in zip(words, table[name][:], strict=True):
            if isinstance(value, int | np.integer | np.bool_):
                own.append(f"{name}={value}")
            else:
                items = value if isinstance(value, list | np.ndarray) else [value]
                own += [_text(item) for item in items if isinstance(item, str | bytes)]
    for onset, duration, own in zip(onsets, durations, words, strict=True):
        yield Event(onset, duration, " ".join(filter(None, own)) or table.name, table.name)


def _intervals(series: Any) -> Iterator[Event]:
    """A positive code begins an interval, and its negative ends it."""
    begun: dict[int, float] = {}
    for time, code in zip(series.get_timestamps()[:], map(int, series.data[:]), strict=True):
        if code > 0:
            begun[code] = time
        elif -code in begun:
            onset = begun.pop(-code)
            label = series.name if code == -1 else f"{series.name} {-code}"
            yield Event(onset, time - onset, label, series.name)


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
