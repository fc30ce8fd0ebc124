"""Neurodata Without Borders: an ElectricalSeries, and the other time series as targets."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channel_names import names_other_organ
from rtdecode._core.channels import default_names
from rtdecode._core.errors import RecordingError
from rtdecode._core.targets import Target
from rtdecode._core.words import listed, printable
from rtdecode.recordings import bids, clock
from rtdecode.recordings.assembly import assembled
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.electrodes import Electrodes, electrodes_at
from rtdecode.recordings.extras import import_extra
from rtdecode.recordings.outputs import LEAST_RATINGS
from rtdecode.recordings.recording import Recording, Track, told_apart
from rtdecode.recordings.samples import SamplesInFile
from rtdecode.recordings.signal_formats.nwb_events import events_in
from rtdecode.recordings.units import is_other_quantity, millimetres_per

MAX_TARGET_COLUMNS = 64
MAX_TARGET_VALUES = 2**27


def read_nwb(path: Path, stream: str | None) -> Recording:
    pynwb = import_extra("pynwb", path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about schema versions, which users cannot mend
            return _read(pynwb, pynwb.NWBHDF5IO(path, "r"), path, stream)
    except RecordingError:
        raise
    except Exception as error:  # h5py and hdmf each fail in many ways
        raise RecordingError(
            f"pynwb cannot read {path} ({error}). Restore it from a copy."
        ) from error


def _read(pynwb: Any, file: Any, path: Path, stream: str | None) -> Recording:
    content = file.read()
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
        )
    ecog = matches[0]
    channels, bad = _channels(ecog)
    channels, listed_bad = bids.declared(path, channels)
    timestamps = np.asarray(ecog.get_timestamps()[:], float)
    if len(timestamps) != len(ecog.data):
        raise ValueError(f"{ecog.name} has {len(ecog.data)} rows and {len(timestamps)} timestamps")
    # Volts are counts * factor + offset.
    offsets = np.array([ecog.offset / channel.scaling_factor for channel in channels])
    recording = assembled(
        path.name,
        float(ecog.rate or clock.rate_of(timestamps, path.name)),
        channels,
        timestamps,
        _DatasetSamples(file, ecog.data, offsets),
        bad=bad | listed_bad,
        events=events_in(pynwb, content),
    )
    others = [s for s in series if s not in electrical or (s in not_brain and s is not ecog)]
    tracks = [
        (s.parent.name, track)
        for s in others
        for track in _tracks(s, isinstance(s, pynwb.behavior.SpatialSeries))
    ]
    return replace(
        recording,
        tracks=told_apart([*tracks, *((ecog.name, track) for track in recording.tracks)]),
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
    channels = [
        Channel(label, kind, "V", scaling_factor=float(ecog.conversion * factor))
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
    """The targets in a series. Images, text and sound give none: too large, or not numbers."""
    data = series.data
    if getattr(data, "ndim", 0) not in (1, 2) or data.dtype.kind not in "iufb":
        return []
    if not 0 < data.size <= min(MAX_TARGET_VALUES, MAX_TARGET_COLUMNS * len(data)):
        return []
    values = np.asarray(data[:], float).reshape(len(data), -1) * series.conversion + series.offset
    timestamps, unit = np.asarray(series.get_timestamps()[:], float), series.unit
    if len(timestamps) != len(values):
        raise ValueError(f"{series.name} has {len(values)} values and {len(timestamps)} timestamps")
    if millimetres := millimetres_per(unit):
        values, unit = values * millimetres, "mm"
    confidence = getattr(series, "confidence", None)  # that of a pose estimate
    if confidence is not None and np.shape(confidence) == (len(values),):
        values[np.asarray(confidence[:]) < LEAST_RATINGS["confidence"]] = np.nan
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
