"""The amplifiers' files that neo reads: Intan, Neuralynx, Open Ephys, TDT and Micromed.

neo gives the channels, their gains and the samples, on one path for all. What it leaves out is in
each amplifier's function: which files belong together, where samples were lost, and some events.
That needs a few of neo's private attributes, so its version is bounded.
"""

import contextlib
import json
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.events import Event
from rtdecode.recordings.extras import failures_explained, import_extra, left_out_if_faulty
from rtdecode.recordings.samples import SamplesInFile, cut_short
from rtdecode.recordings.signal_formats.amplifier_streams import Contents, Stream, anchors

# The path that all the amplifiers share


class _NeoSamples(SamplesInFile):
    """One segment of one of a reader's streams, in its channels' units."""

    def __init__(self, reader: Any, segment: int, stream: int) -> None:
        self._reader, self._segment, self._stream = reader, segment, stream
        self.n_rows = int(reader.get_signal_size(0, segment, stream))

    def read(self, start: int, stop: int) -> Array:
        reader, stream = self._reader, self._stream
        counts = reader.get_analogsignal_chunk(0, self._segment, start, stop, stream)
        return np.asarray(reader.rescale_signal_raw_to_float(counts, "float64", stream))


def _opened(kind: str, path: Path, notes: list[str], /, **settings: Any) -> Any:
    """neo's reader of this `kind`, with its header parsed.

    neo refuses a file that ends within a record, as one does after a crash. Here the module of
    that reader is given a `memmap` that leaves the broken record out.
    """

    def memmap(file: Any, dtype: Any, offset: int = 0, shape: Any = None, **more: Any) -> Array:
        if shape is None:
            shape, left = divmod(Path(file).stat().st_size - offset, np.dtype(dtype).itemsize)
            notes.extend(note for note in cut_short(Path(file), left) if note not in notes)
        if not np.prod(shape):
            return np.empty(shape, dtype)
        return np.memmap(file, dtype, offset=offset, shape=shape, **more)

    def shape_of(file: Any, dtype: Any, num_channels: int, offset: int = 0) -> tuple[int, int]:
        return len(memmap(file, (dtype, (num_channels,)), offset, mode="r")), num_channels

    reader_class = getattr(import_extra("neo", path).rawio, f"{kind}RawIO")
    module = sys.modules[reader_class.__module__]
    tolerant = SimpleNamespace(**vars(np) | {"memmap": memmap, "fromfile": _whole_tdt_records})
    with (
        failures_explained(f"neo's reader of {kind}", path),
        warnings.catch_warnings(action="ignore"),  # about its own future, mostly
        contextlib.redirect_stdout(None),
        patch.multiple(module, np=tolerant, get_memmap_shape=shape_of, create=True),
    ):
        reader = reader_class(**settings)
        reader.logger.disabled = True
        reader.parse_header()
    return reader


def _streams(reader: Any) -> Iterator[tuple[int, int, Stream]]:
    """Each segment of each stream, with their numbers, as if no sample was lost within it."""
    all_channels = reader.header["signal_channels"]
    for number, (name, stream_id, _) in enumerate(reader.header["signal_streams"]):
        channels = tuple(
            Channel(
                str(row["name"]).split("\0")[0].strip(), "", str(row["units"]).replace("a.u.", "")
            )
            for row in all_channels[all_channels["stream_id"] == stream_id]
        )
        rate = float(reader.get_signal_sampling_rate(number))
        for segment in range(reader.segment_count(0)):
            samples = _NeoSamples(reader, segment, number)
            onsets = np.array([reader.get_signal_t_start(0, segment, number)], float)
            yield (
                segment,
                number,
                Stream(str(name), rate, channels, samples, np.zeros(1, int), onsets),
            )


def _stamped(stream: Stream, ticks: Array) -> Stream:
    """With the times of a counter of samples. Samples beyond the counter's end follow on."""
    ticks = np.asarray(ticks, np.int64).ravel()[: len(stream.samples)]
    rows = anchors(ticks, 1, stream.rate)
    return replace(stream, rows=rows, onsets=ticks[rows] / stream.rate) if len(rows) else stream


def _in_records(stream: Stream, size: int, onsets: Array) -> Stream:
    """With the time of each record of `size` samples."""
    return replace(stream, rows=size * np.arange(len(onsets)), onsets=onsets)


def _described(stream: Stream, **changes: str) -> Stream:
    channels = (replace(channel, **changes) for channel in stream.channels)  # type: ignore[arg-type]
    return replace(stream, channels=tuple(channels))


# Intan

# By neo's numbers for them. The rest are the supply voltage, and a stimulator's own channels.
_INTAN_TYPES = {
    ".rhd": {"0": "", "1": "auxiliary", "3": "analog", "4": "digital", "5": "digital"},
    ".rhs": {"0": "", "3": "analog", "5": "digital", "6": "digital"},
}
_INTAN_TIME = re.compile(r"_\d{6}_\d{6}$")


def intan_files(path: Path) -> list[Path]:
    """Those that may be parts of the same recording. Intan ends their names with date and time."""
    if path.stem == "info":
        return [path, *path.parent.glob("*.dat")]
    if not _INTAN_TIME.search(path.stem):
        return [path]
    dated = (file for file in path.parent.glob(f"*{path.suffix}") if _INTAN_TIME.search(file.stem))
    base = _INTAN_TIME.sub("", path.stem)
    return sorted(file for file in dated if _INTAN_TIME.sub("", file.stem) == base)


def intan_recordings(folder: Path) -> list[Path]:
    """The first file of each recording."""
    firsts, seen = [], set[Path]()
    for file in sorted(folder.glob("*.rh[ds]")):
        if file not in seen:
            firsts.append(file)
            with contextlib.suppress(RecordingError):  # reading it will say why
                seen.update(_intan_parts(file, []))
    return firsts


def read_intan(path: Path) -> Contents:
    """A folder's info.rhd or info.rhs, or any file of a recording that has a file a minute."""
    notes: list[str] = []
    parts = _intan_parts(path, notes)
    names = [file.name for file in parts]
    if len(parts) > 1:
        notes.append(f"Intan split this recording into files, read as one: {listed(names)}.")
    streams = [stream for part in parts.values() for stream in part]
    return Contents(names[0], streams, notes=notes, ecog="amplifier")


def _intan_parts(path: Path, notes: list[str]) -> dict[Path, list[Stream]]:
    """The files around `path` whose counter of samples goes on from one to the next."""

    def follows(earlier: Stream, later: Stream) -> bool:
        # A new recording starts the counter again, at 0, or below it if a trigger began it.
        return later.channels == earlier.channels and later.onsets[0] > earlier.onsets[-1]

    parts = {path: _intan_streams(path, notes)}
    files = [path] if path.stem == "info" else intan_files(path)
    place = files.index(path)
    for step, neighbours in ((-1, files[:place][::-1]), (1, files[place + 1 :])):
        nearest = parts[path][0]
        for file in neighbours:
            own_notes: list[str] = []
            with left_out_if_faulty(file.name, notes):
                streams = _intan_streams(file, own_notes)
                if not follows(*(nearest, streams[0])[::step]):
                    break
                parts[file], nearest = streams, streams[0]
                notes += own_notes
    return dict(sorted(parts.items()))


def _intan_streams(path: Path, notes: list[str]) -> list[Stream]:
    """The amplifier's comes first."""
    module = import_extra("neo", path).rawio.intanrawio
    with patch.object(module, "read_rhd", _naming_thermometers(module.read_rhd)):
        reader = _opened("Intan", path, notes, filename=path, ignore_integrity_checks=True)
    types, ids = _INTAN_TYPES[path.suffix.lower()], list(reader.header["signal_streams"]["id"])
    if "0" not in ids:
        raise RecordingError(f"{path} has no amplifier channels. Enable them, and record again.")
    ticks, streams = np.asarray(reader.get_intan_timestamps()).ravel(), list[Stream]()
    for _, number, stream in _streams(reader):
        if (kind := types.get(ids[number])) is not None:
            step = round(streams[0].rate / stream.rate) if streams else 1  # auxiliary ones are slow
            stream = _described(_stamped(stream, ticks[::step] // step), type=kind)
            streams.append(stream if kind else replace(stream, name="amplifier"))
    return streams


def _naming_thermometers(read_header: Callable[..., Any]) -> Callable[..., Any]:
    """neo fails on a file with a chip's temperature, because it gives that channel no name."""

    def with_names(*arguments: Any) -> Any:
        header = read_header(*arguments)
        for channel in header[1]:
            channel.setdefault("custom_channel_name", channel["native_channel_name"])
            channel.setdefault("native_order", 0)
        return header

    return with_names


# Neuralynx

_NEURALYNX_HEADER_BYTES = 2**14
_NEURALYNX_RECORD = 512


def read_neuralynx(path: Path) -> Contents:
    """All the .ncs and .nev files in the folder. A stream is the channels that share a rate.

    Each file is opened by itself, because neo refuses a folder in which one differs in length.
    """
    contents = Contents(path.absolute().parent.name, events=[[]])
    files = sorted(path.parent.iterdir(), key=_in_natural_order)
    for file in (file for file in files if file.suffix.lower() in (".ncs", ".nev")):
        with left_out_if_faulty(file.name, contents.notes):
            if file.suffix.lower() == ".nev":
                contents.events[0] += _neuralynx_events(file)
            elif file.stat().st_size <= _NEURALYNX_HEADER_BYTES:
                contents.notes.append(f"{file.name} holds no samples.")
            else:
                contents.streams += _neuralynx_streams(file, contents.notes)
    return contents


def _in_natural_order(file: Path) -> list[Any]:
    """CSC2 comes before CSC10, and before CSC2_0001, which continues it."""
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", file.stem)]


def _neuralynx_streams(file: Path, notes: list[str]) -> Iterator[Stream]:
    settings = {"dirname": file.parent, "include_filenames": [file.name], "gap_tolerance_ms": 0}
    reader = _opened("Neuralynx", file, notes, **settings)
    for segment, number, stream in _streams(reader):
        onsets = reader._get_neuralynx_timestamps(0, segment, number) / 1e6
        yield replace(_in_records(stream, _NEURALYNX_RECORD, onsets), name=f"{stream.rate:g}Hz")


def _neuralynx_events(file: Path) -> list[Event]:
    """A port's value other than 0, or the text that was typed. neo drops those in a gap."""
    layout = import_extra("neo", file).rawio.neuralynxrawio.neuralynxrawio.nev_dtype
    events = []
    for row in np.fromfile(file, layout, offset=_NEURALYNX_HEADER_BYTES):
        text, code = row["event_string"].split(b"\0")[0].decode("latin-1"), int(row["ttl_input"])
        if code or not text.startswith("TTL"):
            label = str(code & 0xFFFF) if text.startswith("TTL") else text
            events.append(Event(row["timestamp"] / 1e6, 0.0, label, file.stem))
    return events


# Open Ephys

_OPEN_EPHYS_RECORD = 1024
_OPEN_EPHYS_HEADER_BYTES = 1024
_OPEN_EPHYS_TTL = 3


def read_open_ephys(path: Path) -> Contents:
    """The binary format, by its structure.oebin."""
    folder = path.absolute().parent
    contents = Contents(folder.name, events=[[]])
    module = import_extra("neo", path).rawio.openephysbinaryrawio
    # neo is not shown the events. It fails on a faulty one, and drops a line that ends high.
    without_events = SimpleNamespace(load=lambda file: json.load(file) | {"events": []})
    with patch.object(module, "json", without_events):
        reader = _opened("OpenEphysBinary", folder, contents.notes, dirname=folder)
    for _, number, stream in _streams(reader):
        data = reader._sig_streams[0][0][int(reader.header["signal_streams"]["buffer_id"][number])]
        stream = _stamped(stream, _sample_numbers(Path(data["raw_filename"]).parent))
        contents.streams.append(_with_open_ephys_types(stream, stream.name.rpartition("#")[2]))
    for entry in json.loads(path.read_bytes()).get("events", []):
        with left_out_if_faulty(f"The folder of events {entry['folder_name']}", contents.notes):
            contents.events[0] += _open_ephys_events(folder / "events", entry)
    return contents


def _sample_numbers(folder: Path) -> Array:
    """Before version 0.6 they were in timestamps.npy. A crash leaves a header that says 0 rows."""
    file = folder / "sample_numbers.npy"
    return _whole_npy(file if file.exists() else folder / "timestamps.npy")


def _whole_npy(path: Path) -> Array:
    with path.open("rb") as file:
        np.lib.format.read_magic(file)
        dtype = np.lib.format.read_array_header_1_0(file)[2]
        return np.fromfile(file, dtype)


def _open_ephys_events(events: Path, entry: dict[str, Any]) -> list[Event]:
    """Each message, and each time that a digital line is high, labelled with its number."""
    folder, source = events / entry["folder_name"], entry["channel_name"]
    onsets = _sample_numbers(folder) / entry["sample_rate"]
    if (folder / "text.npy").exists():
        texts = (text.decode(errors="replace") for text in _whole_npy(folder / "text.npy"))
        return [Event(t, 0.0, text, source) for t, text in zip(onsets, texts, strict=False)]
    states = next(folder.glob("*states.npy"), None)
    return _pulses(onsets, _whole_npy(states), source) if states else []


def _pulses(onsets: Array, states: Array, source: str) -> list[Event]:
    """A line's number says that it went high, and its negative that it went low."""
    events, high = list[Event](), dict[int, int]()
    for onset, line in zip(onsets, states.tolist(), strict=False):
        if line > 0:
            high[line] = len(events)
            events.append(Event(onset, 0.0, str(line), source))
        elif (place := high.pop(-line, None)) is not None:
            events[place] = replace(events[place], duration=onset - events[place].onset)
    return events


def _with_open_ephys_types(stream: Stream, name: str) -> Stream:
    channels = (
        replace(channel, type="analog") if re.match("ADC|AUX", channel.label) else channel
        for channel in stream.channels
    )
    return replace(stream, name=name, channels=tuple(channels))


def read_old_open_ephys(path: Path) -> Contents:
    """The folder of .continuous files. neo would fill a gap with zeros."""
    folder = path.absolute().parent
    contents = Contents(folder.name)
    reader = _opened("OpenEphys", folder, contents.notes, dirname=folder)
    reader._gap_mode = False
    for segment, channels in reader._sigs_memmap.items():
        stamps, counts = np.unique(
            np.concatenate([records["timestamp"] for records in channels.values()]),
            return_counts=True,
        )
        shared = stamps[counts == len(channels)]
        for number, records in channels.items():
            if len(records) > len(shared):
                channels[number] = records[np.isin(records["timestamp"], shared)]
        reader._sig_length[segment] = _OPEN_EPHYS_RECORD * len(shared)
        longest = max(file.stat().st_size for file in reader._info["continuous"][segment])
        if len(shared) < (longest - _OPEN_EPHYS_HEADER_BYTES) // channels[0].itemsize:
            contents.notes.append(f"In {folder.name}, what only some channels hold is left out.")
        ttl = reader._events_memmap.get(segment)
        contents.events.append([])
        if ttl is not None:
            ttl = ttl[ttl["event_type"] == _OPEN_EPHYS_TTL]
            states = (ttl["chan_id"].astype(int) + 1) * np.where(ttl["event_id"], 1, -1)
            contents.events[-1] = _pulses(
                ttl["timestamp"] / reader._sig_sampling_rate, states, "TTL"
            )
    for segment, _, stream in _streams(reader):
        onsets = reader._sigs_memmap[segment][0]["timestamp"] / stream.rate
        stream = _in_records(stream, _OPEN_EPHYS_RECORD, onsets)
        contents.streams.append(_with_open_ephys_types(stream, stream.name.split()[-1]))
    return contents


# TDT

_TDT_STREAM, _TDT_ONSET, _TDT_KIND = 0x8101, 0x101, 0xFF0F


def read_tdt(path: Path) -> Contents:
    """One block. A stream is a store, and an event is an epoc, labelled with its value."""
    index = path.with_suffix(".tsq")
    contents = Contents(path.absolute().parent.name)
    reader = _opened("Tdt", index, contents.notes, dirname=index)
    rows, ids = reader._tsq[0], reader.header["signal_channels"]["stream_id"].tolist()
    if np.isnan(reader._seg_t_stops[0]):
        contents.notes.append(f"{contents.name} was never closed, and was read as far as it goes.")
    for _, number, stream in _streams(reader):
        records = reader._sigs_index[0][ids.index(str(number))]
        stream = _in_records(stream, reader._sig_sample_per_chunk[number], records["timestamp"])
        # neo calls all of them µV. Floats are volts, and the scale of whole numbers is not stored.
        if reader._sig_dtype_by_group[number].kind == "f":
            stream = _described(stream, unit="V")
        elif len(stream.samples):
            contents.notes.append(f"The store {stream.name} has no scale: a count is read as 1 µV.")
        contents.streams.append(replace(stream, may_be_movement=True))
    epocs = rows[rows["evtype"] & _TDT_KIND == _TDT_ONSET]
    values = epocs["offset"].copy().view(float)
    contents.events.append(
        [
            Event(row["timestamp"], 0.0, f"{value:.10g}", row["evname"].decode("latin-1"))
            for row, value in zip(epocs, values, strict=True)
        ]
    )
    return contents


def _whole_tdt_records(file: Any, dtype: Any, **more: Any) -> Array:
    """`np.fromfile`. But of a block's index, it leaves out what only some channels have."""
    rows = np.fromfile(file, dtype, **more)
    if "evtype" not in (rows.dtype.names or ()):
        return rows
    is_stream, keep = rows["evtype"] & _TDT_KIND == _TDT_STREAM, np.ones(len(rows), bool)
    for store in np.unique(rows["evname"][is_stream]):
        own = np.flatnonzero(is_stream & (rows["evname"] == store))
        _, place, counts = np.unique(rows["timestamp"][own], False, True, True)
        keep[own] = counts[place] == counts.max()
    return rows[keep]


# Micromed

_MICROMED_UNITS = {"1": "V", "percent": "%", "dimensionless": ""}


def read_micromed(path: Path) -> Contents:
    """A file may be several cuts from a longer recording. Its events count the samples it has."""
    contents = Contents(path.name, events=[[]])
    module = import_extra("neo", path).rawio.micromedrawio
    with patch.object(module, "datetime"):  # or it fails on a date that was erased for privacy
        reader = _opened("Micromed", path, contents.notes, filename=str(path))
    for segment, _, stream in _streams(reader):
        channels = (
            Channel(
                c.label, "misc" * (c.unit == "dimensionless"), _MICROMED_UNITS.get(c.unit, c.unit)
            )
            for c in stream.channels
        )
        contents.streams.append(replace(stream, channels=tuple(channels)))
        first_tick, first_row = reader.info_segments[segment]
        shift = (first_tick - first_row - reader.info_segments[0][0]) / stream.rate
        for number, source in enumerate(reader.header["event_channels"]["name"]):
            ticks, lengths, labels = reader.get_event_timestamps(0, segment, number)
            durations = 0.0 * ticks if lengths is None else lengths / stream.rate
            contents.events[0] += [
                Event(
                    tick / stream.rate + shift, duration, label.split("\0")[0].strip(), str(source)
                )
                for tick, duration, label in zip(ticks, durations, labels.tolist(), strict=True)
            ]
    return contents
