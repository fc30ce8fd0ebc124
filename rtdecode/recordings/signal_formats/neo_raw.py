"""Blackrock's and Intan's files, which neo reads."""

import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.recordings import clock
from rtdecode.recordings.assembly import assembled, signals_in, tracks_and_triggers
from rtdecode.recordings.channel_kinds import Channel, why_not_brain
from rtdecode.recordings.events import Event, in_order
from rtdecode.recordings.extras import failures_explained, import_extra
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.samples import Samples, SamplesInFile, Stretches

BLACKROCK = (".ns1", ".ns2", ".ns3", ".ns4", ".ns5", ".ns6")
INTAN = (".rhd", ".rhs")

# By neo's numbers for them. The rest are the supply voltage, and a stimulator's own channels.
_INTAN_AMPLIFIER = "0"
_INTAN_TYPES = {
    ".rhd": {"1": "auxiliary", "3": "analog", "4": "digital", "5": "digital"},
    ".rhs": {"3": "analog", "5": "digital", "6": "digital"},
}
_LEAST_GAP_MS = 2.5  # between a Blackrock file's samples, where each has a timestamp of its own


class _NeoSamples(SamplesInFile):
    """One segment of one of a reader's streams, in its channels' units."""

    def __init__(self, reader: Any, segment: int, stream: int) -> None:
        self._reader, self._segment, self._stream = reader, segment, stream
        self.n_rows = int(reader.get_signal_size(0, segment, stream))
        if self.n_rows:
            self.read(self.n_rows - 1, self.n_rows)  # so that a file that is cut short fails now

    def read(self, start: int, stop: int) -> Array:
        reader, stream = self._reader, self._stream
        counts = reader.get_analogsignal_chunk(0, self._segment, start, stop, stream)
        return np.asarray(reader.rescale_signal_raw_to_float(counts, "float64", stream))


def read_blackrock(path: Path) -> Recording:
    """With the events of its .nev file, and the analog inputs of its files at other rates."""
    with _reading(path) as rawio:
        reader, notes = _blackrock_reader(rawio, path)
        samples, timestamps, shifts, pause_notes = _blackrock_segments(reader, path)
        recording = assembled(
            path.name,
            reader.get_signal_sampling_rate(0),
            _blackrock_channels(reader),
            timestamps,
            samples,
            events=_blackrock_events(reader, shifts),
            notes=[*notes, *pause_notes],
        )
    for other in (path.with_suffix(suffix) for suffix in BLACKROCK):
        if other.is_file() and other != path:
            try:
                recording = _with_analog_inputs(recording, other, shifts[0])
            except RecordingError as error:
                recording = replace(recording, notes=(*recording.notes, str(error)))
    return recording


def read_intan(path: Path) -> Recording:
    """A whole .rhd or .rhs file, or the info.rhd of a folder of .dat files."""
    with _reading(path) as rawio:
        reader = rawio.IntanRawIO(path, ignore_integrity_checks=True)  # a gap is no fault
        with _temperature_sensors_named(rawio.intanrawio):
            reader.parse_header()
        streams = list(reader.header["signal_streams"]["id"])
        if _INTAN_AMPLIFIER not in streams:
            raise RecordingError(
                f"{path} has no amplifier channels. Enable them, and record again."
            )
        amplifier = streams.index(_INTAN_AMPLIFIER)
        rate, samples = (
            reader.get_signal_sampling_rate(amplifier),
            _NeoSamples(reader, 0, amplifier),
        )
        ticks = np.asarray(reader.get_intan_timestamps(), np.int64).ravel()[: len(samples)]
        rows = np.append(0, np.flatnonzero(np.diff(ticks) != 1) + 1)
        timestamps, notes = clock.with_pauses(
            rows.tolist(), (ticks[rows] / rate).tolist(), len(samples), rate, path.name
        )
        channels = _channels(reader, amplifier)
        recording = assembled(path.name, rate, channels, timestamps, samples, notes=notes)
        for stream, number in enumerate(streams):
            if kind := _INTAN_TYPES[path.suffix.lower()].get(number):
                channels = [replace(channel, type=kind) for channel in _channels(reader, stream)]
                others = _NeoSamples(reader, 0, stream)
                times = timestamps[:: round(len(samples) / len(others))][: len(others)]
                recording = _with_others(recording, channels, others, times)
    return recording


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    rawio = import_extra("neo", path).rawio
    # Its warnings are about its own future, mostly.
    with failures_explained("neo", path), warnings.catch_warnings(action="ignore"):
        yield rawio


@contextmanager
def _temperature_sensors_named(intanrawio: Any) -> Iterator[None]:
    """neo fails on a file with a chip's temperature, because it gives that channel no name."""
    read_header = intanrawio.read_rhd

    def with_names(*arguments: Any) -> Any:
        header = read_header(*arguments)
        for channel in header[1]:
            channel.setdefault("custom_channel_name", channel["native_channel_name"])
            channel.setdefault("native_order", 0)
        return header

    intanrawio.read_rhd = with_names
    try:
        yield
    finally:
        intanrawio.read_rhd = read_header


def _channels(reader: Any, stream: int) -> list[Channel]:
    rows = reader.header["signal_channels"]
    own = rows[rows["stream_id"] == reader.header["signal_streams"]["id"][stream]]
    return [
        Channel(str(row["name"]).split("\0")[0].strip(), unit=str(row["units"]).replace("a.u.", ""))
        for row in own
    ]


def _with_others(
    recording: Recording, channels: list[Channel], samples: Samples, timestamps: Array
) -> Recording:
    """With those of another stream's channels that are not brain, as tracks and events."""
    reasons = {
        i: why
        for i, why in enumerate(why_not_brain(channels))
        if why and channels[i].label not in recording.targets
    }
    signals = signals_in(samples, timestamps, list(reasons))
    tracks, events = tracks_and_triggers(channels, signals, "marker")
    left_out = {channels[i].label: why for i, why in reasons.items()}
    return replace(
        recording,
        tracks=(*recording.tracks, *tracks),
        events=in_order([*recording.events, *events]),
        left_out={
            **recording.left_out,
            **{c: why for c, why in left_out.items() if c not in recording.channels},
        },
    )


def _blackrock_reader(rawio: Any, path: Path, events: bool = True) -> tuple[Any, list[str]]:
    """The signal is worth having even if its events cannot be read."""
    nev = path.with_suffix(".nev")
    events = events and nev.is_file()
    try:
        reader = rawio.BlackrockRawIO(
            str(path.with_suffix("")),
            nsx_to_load=int(path.suffix[-1]),
            load_nev=events,
            gap_tolerance_ms=_LEAST_GAP_MS,
        )
        # neo opens the files of samples as it needs them, and never closes them.
        files = vars(reader).setdefault("_nsx_fids", {})
        weakref.finalize(reader, lambda: [file.close() for file in files.values()])
        reader.parse_header()
    except Exception as error:
        if not events:
            raise
        note = f"The events in {nev.name} were not read ({error}). Restore it from a copy."
        return _blackrock_reader(rawio, path, events=False)[0], [note]
    return reader, []


def _blackrock_channels(reader: Any) -> list[Channel]:
    """The front end's channels are in µV, and the analog inputs in mV."""
    return [
        replace(channel, type="analog input") if channel.unit == "mV" else channel
        for channel in _channels(reader, 0)
    ]


def _blackrock_segments(reader: Any, path: Path) -> tuple[Samples, Array, Array, tuple[str, ...]]:
    """The samples, their timestamps, what to add to each segment's own times, and notes."""
    segments = range(reader.segment_count(0))
    parts = [_NeoSamples(reader, segment, 0) for segment in segments]
    samples = Stretches([(part, slice(0, len(part))) for part in parts])
    rows = np.cumsum([0, *map(len, parts[:-1])]).tolist()
    onsets = [float(reader.get_signal_t_start(0, segment, 0)) for segment in segments]
    rate = reader.get_signal_sampling_rate(0)
    timestamps, notes = clock.with_pauses(rows, onsets, len(samples), rate, path.name)
    return samples, timestamps, timestamps[rows] - onsets, notes


def _blackrock_events(reader: Any, shifts: Array) -> list[Event]:
    events = []
    for segment, shift in enumerate(shifts):
        for channel, source in enumerate(reader.header["event_channels"]["name"]):
            ticks, _, labels = reader.get_event_timestamps(0, segment, channel)
            onsets = reader.rescale_event_timestamp(ticks, "float64", channel) + shift
            events += [
                Event(onset, 0.0, str(label), str(source))
                for onset, label in zip(onsets, labels, strict=True)
            ]
    return events


def _with_analog_inputs(recording: Recording, path: Path, shift: float) -> Recording:
    """From another file of the same session. `shift` takes its times to the recording's."""
    with _reading(path) as rawio:
        reader, _ = _blackrock_reader(rawio, path, events=False)
        samples, timestamps, shifts, _ = _blackrock_segments(reader, path)
        channels = [
            replace(channel, type="analog") if channel.type else channel
            for channel in _blackrock_channels(reader)
        ]
        return _with_others(recording, channels, samples, timestamps - shifts[0] + shift)
