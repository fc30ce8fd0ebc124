"""EDF and BDF, with the pauses and annotations of EDF+.

The libraries give no onsets of the records, which is where a pause shows, and they resample or
load a whole file whose signals differ in rate. The format is a header of text and then records,
each with some samples of every signal in turn.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.channels import RATE_MATCH
from rtdecode._core.errors import RecordingError
from rtdecode._core.words import listed
from rtdecode.recordings import bids, clock
from rtdecode.recordings.assembly import Signals, assembled
from rtdecode.recordings.channel_kinds import Channel, Inputs, inputs_among
from rtdecode.recordings.events import Event
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.samples import SamplesInFile

_FIELD_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)  # of a signal's part of the header
_ANNOTATIONS = ("EDF Annotations", "BDF Annotations")
_ANNOTATION = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\x00]*)")
_TYPE_IN_LABEL = re.compile(r"(ecog|seeg|eeg|lfp|dbs) ", re.IGNORECASE)  # as EDF+ asks
_BYTES_SEARCHED = 2**22
_LEAST_LINE_ENDS = 4  # by chance, one in 256 has a carriage return before it
_TRIGGER_BITS = 0xFFFF  # above these, BioSemi's Status channel reports on the amplifier


@dataclass(frozen=True)
class _Signal:
    """It has `count` samples in each record, from the place `start`."""

    label: str
    unit: str
    gain: float
    offset: float
    start: int
    count: int
    is_spacer: bool  # an empty row of the screen that it was exported from


class _Records:
    """The file's header, and its whole records. `n_declared` is -1 if it was never closed."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            header = file.read(256).decode("latin-1").replace("\0", " ")
            if not header.startswith(("0 ", "\xffBIOSEMI")):
                raise ValueError("it does not begin as EDF or BDF")
            n_signals = int(header[252:256])
            fields = [
                [
                    file.read(width).decode("latin-1").replace("\0", " ").strip(" ")
                    for _ in range(n_signals)
                ]
                for width in _FIELD_WIDTHS
            ]
        self.path, self.n_declared = path, int(header[236:244])
        self.seconds = float(header[244:252].replace(",", "."))
        self.sample_bytes = 3 if header[0] == "\xff" else 2
        self.signals: list[_Signal] = []
        self.width = 0
        for label, _, unit, *ranges, _, count, _ in zip(*fields, strict=True):
            gain, offset = (1.0, 0.0) if label in _ANNOTATIONS else _calibration(ranges)
            is_spacer = set(label) == {"-"} or (not unit and len(set(ranges)) == 1)
            self.signals.append(
                _Signal(label, unit, gain, offset, self.width, int(count), is_spacer)
            )
            self.width += int(count)
        if not self.seconds > 0 or min(signal.count for signal in self.signals) < 0:
            raise ValueError("its records have no duration, so it holds no signals")
        self._first_byte = 256 * (n_signals + 1)
        self.is_continuous = header[192:197] in ("EDF+C", "BDF+C")
        n_bytes, size = path.stat().st_size - self._first_byte, self.width * self.sample_bytes
        self.n = n_bytes // size
        # Whole records beyond the count are signal: the count is from before the last was written.
        if 0 < self.n_declared <= self.n and n_bytes % size:
            self.n = self.n_declared
        self.n_bytes_left = n_bytes - self.n * size
        if self.n < 1:
            raise ValueError("it has no whole record")

    def bytes_of(self, records: slice) -> Array:
        """As (records, places, bytes of a sample)."""
        size = self.width * self.sample_bytes
        count, offset = (
            (records.stop - records.start) * size,
            self._first_byte + records.start * size,
        )
        content = np.fromfile(self.path, np.uint8, count, offset=offset)
        return content.reshape(-1, self.width, self.sample_bytes)

    def counts_of(self, records: slice, places: Array | slice) -> Array:
        """The whole numbers at these places of each record."""
        content = self.bytes_of(records)
        if self.sample_bytes == 2:
            return np.asarray(content.view("<i2")[:, places, 0])
        chosen = content[:, places]
        low, middle = chosen[..., 0].astype(np.int32), chosen[..., 1].astype(np.int32)
        return np.asarray(low | middle << 8 | chosen[..., 2].view(np.int8).astype(np.int32) << 16)

    def blocks(self) -> Iterator[slice]:
        yield from row_blocks(self.n, self.width)

    def values(self, signal: _Signal, counts: Array) -> Array:
        if self.sample_bytes == 3 and signal.label.lower() == "status":
            return np.asarray(counts & _TRIGGER_BITS, float)
        return np.asarray(counts * signal.gain + signal.offset)


class _EdfSamples(SamplesInFile):
    """With `count` rows to a record. A signal at another rate holds its latest sample."""

    def __init__(self, records: _Records, signals: list[_Signal], count: int) -> None:
        self._records, self._count, self.n_rows = records, count, records.n * count
        rows = np.arange(count)
        self._places = np.column_stack([s.start + rows * s.count // count for s in signals])
        self._gains, self._offsets = np.array([(s.gain, s.offset) for s in signals]).T

    def read(self, start: int, stop: int) -> Array:
        first, last = start // self._count, (stop - 1) // self._count
        counts = self._records.counts_of(slice(first, last + 1), self._places)
        rows = counts.reshape(-1, len(self._gains))[start - first * self._count :][: stop - start]
        return np.asarray(rows * self._gains + self._offsets)


def read_edf(path: Path, rate: float | None) -> Recording:
    """If the brain channels differ in rate, `rate` picks among them."""
    try:
        records = _Records(path)
    except (ValueError, ZeroDivisionError) as error:
        raise RecordingError(
            f"{path} cannot be read as EDF or BDF ({error}). Restore it, or export it again."
        ) from error
    signals = [s for s in records.signals if s.label not in _ANNOTATIONS and s.count]
    if not signals:
        raise RecordingError(f"{path} holds only annotations. Name the file with the signals.")
    channels, bad = bids.declared(path, _channels(signals))
    rates = [signal.count / records.seconds for signal in signals]
    spacers = {i: "a spacer" for i, signal in enumerate(signals) if signal.is_spacer}
    rate, notes = _ecog_rate(path, inputs_among(channels, spacers), rates, rate)
    count = signals[rates.index(rate)].count

    onsets, events = _annotations(records)
    first_rows = range(0, records.n * count, count)
    timestamps, pause_notes = clock.with_pauses(
        first_rows, onsets, records.n * count, rate, path.name
    )
    notes += _size_notes(records)

    def read_signals(columns: list[int]) -> Signals:
        wanted = [signals[column] for column in columns]
        places = np.concatenate([s.start + np.arange(s.count) for s in wanted])
        counts = np.vstack([records.counts_of(block, places) for block in records.blocks()])
        times = {count: timestamps} | {
            n: (timestamps[::count, None] + np.arange(n) * records.seconds / n).ravel()
            for n in {signal.count for signal in wanted} - {count}
        }
        parts = np.split(counts, np.cumsum([signal.count for signal in wanted])[:-1], axis=1)
        return {
            column: (times[signal.count], records.values(signal, part.ravel()))
            for column, signal, part in zip(columns, wanted, parts, strict=True)
        }

    return assembled(
        path.name,
        rate,
        channels,
        timestamps,
        _EdfSamples(records, signals, count),
        bad=bad,
        unfit={i: f"sampled at {own:g} Hz" for i, own in enumerate(rates) if own != rate} | spacers,
        read_signals=read_signals,
        events=events,
        notes=[*notes, *pause_notes],
    )


def _size_notes(records: _Records) -> list[str]:
    """A note if the file's size contradicts its header. A file that is only noise is refused."""
    path, seconds = records.path, records.n * records.seconds
    declared = records.n_declared * records.seconds
    if 0 < records.n_declared != records.n:
        fault = "shorter" if seconds < declared else "longer"
        read = f"{seconds:.1f} of {declared:.1f} s were read"
        return [f"{path.name} is {fault} than its header says: {read}."]
    if not records.n_bytes_left:
        return []
    with path.open("rb") as file:
        start = file.read(_BYTES_SEARCHED)
    if start.count(b"\r\n") == start.count(b"\n") >= _LEAST_LINE_ENDS:
        raise RecordingError(
            f"{path} was copied as text: a byte was put before each that looks like a line's end, "
            "which turns its samples into noise. Copy it again from its source, in binary mode."
        )
    left = records.n_bytes_left
    return [f"{path.name} has {left:,} bytes after its last record, which were not read."]


def _calibration(ranges: list[str]) -> tuple[float, float]:
    """The gain and the offset. A signal with an empty range keeps its counts."""
    low, high, least, most = (float(text.replace(",", ".") or 0) for text in ranges)
    if low == high or least == most:
        return 1.0, 0.0
    gain = (high - low) / (most - least)
    return gain, low - least * gain


def _channels(signals: list[_Signal]) -> list[Channel]:
    """A label that recurs gets a running number, as MNE gives it."""
    uses, seen, channels = Counter(signal.label for signal in signals), Counter[str](), []
    for signal in signals:
        label = signal.label
        if label and uses[label] > 1:
            label = f"{label}-{seen[label]}"
            seen[signal.label] += 1
        kind = _TYPE_IN_LABEL.match(label)
        # Exports put "EEG" before some labels and not others, so only a more exact type counts.
        is_exact = kind and (kind[1].lower() != "eeg" or _any_ecog(signals))
        unit = "" if signal.unit.lower() == "n/a" else signal.unit
        channels.append(Channel(label, kind[1] if kind and is_exact else "", unit))
    return channels


def _any_ecog(signals: list[_Signal]) -> bool:
    return any(signal.label.lower().startswith("ecog ") for signal in signals)


def _ecog_rate(
    path: Path, inputs: Inputs, rates: list[float], wanted: float | None
) -> tuple[float, list[str]]:
    """The rate of most of the inputs, and a note if some have another."""
    columns = [
        c for c, n in zip(inputs.columns, inputs.names, strict=True) if n not in inputs.left_out
    ]
    uses = Counter([rates[column] for column in columns] or rates)
    for rate in uses:
        if wanted and abs(rate - wanted) <= RATE_MATCH * rate:
            return rate, []
    rate = max(uses, key=lambda rate: (uses[rate], rate))
    if len(uses) == 1:
        return rate, []
    others = listed([f"{n} at {other:g} Hz" for other, n in uses.items() if other != rate])
    return rate, [
        f"The inputs of {path.name} are its {uses[rate]} brain channels at {rate:g} Hz. It also "
        f"has {others}; to use those instead, give their rate with `rate`."
    ]


def _annotations(records: _Records) -> tuple[list[float], list[Event]]:
    """The onset of each record, and the events, counted from the first record's onset."""
    lists = [signal for signal in records.signals if signal.label in _ANNOTATIONS]
    onsets: list[float] = []
    found: list[tuple[float, float, bytes]] = []
    for block in records.blocks() if lists else ():
        for record in records.bytes_of(block):
            texts = [record[s.start : s.start + s.count].tobytes() for s in lists]
            entries = _ANNOTATION.findall(b"\0".join(texts))
            # A record's first entry has no text, and gives its onset.
            if entries and entries[0][2].startswith(b"\x14"):
                onsets.append(float(entries[0][0]))
            else:
                onsets.append(onsets[-1] + records.seconds if onsets else 0.0)
            found += [
                (float(onset), float(duration or 0), label)
                for onset, duration, labels in entries
                for label in labels.split(b"\x14")
                if label
            ]
    unbroken = (onsets[0] if onsets else 0.0) + np.arange(records.n) * records.seconds
    # Plain EDF has no onsets, and some writers give every record the same. Those of a continuous
    # file are only rounded, to a second at worst; a larger step is a pause that was not declared.
    if len(set(onsets)) <= 1 or (records.is_continuous and np.abs(onsets - unbroken).max() < 1):
        onsets = unbroken.tolist()
    return onsets, [
        Event(onset - onsets[0], duration, label.decode(errors="replace"), "annotations")
        for onset, duration, label in found
    ]
