"""Blackrock's and Ripple's NSx, NFx and NEV files.

neo reads no NFx, no file that was never closed, and no events that are out of order. A file of
signal is a header, a header for each channel, and packets: a timestamp, a count and the samples.
NFx is NSx with floats. A NEV file is a header and packets of one size.
"""

import re
import struct
from pathlib import Path

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.recordings import clock
from rtdecode.recordings.channel_kinds import Channel
from rtdecode.recordings.events import Event
from rtdecode.recordings.samples import SamplesInFile, Stretches, cut_short
from rtdecode.recordings.signal_formats.amplifier_streams import Contents, Stream, anchors

SUFFIXES = tuple(f".n{kind}{number}" for kind in "sf" for number in range(1, 10))

_PERIODS_A_SECOND = 30_000
_CHANNEL = struct.Struct("<4x16s2x4h16s20x")
_LAST_ELECTRODE = 128  # of version 2.1, which numbers its analog inputs after them
_OVERFLOWED_NANOVOLTS = {21516: 152592.547}  # an analog input's step does not fit in its field
_COMMENT = 0xFFFF
_DAMAGE = (ValueError, struct.error, ZeroDivisionError)


def files_of(path: Path) -> list[Path]:
    endings = (*SUFFIXES, ".nev")
    return [f for f in path.parent.iterdir() if f.stem == path.stem and f.suffix.lower() in endings]


def read_blackrock(path: Path) -> Contents:
    """With the session's other files: its events, and its signals at other rates."""
    contents = Contents(path.name, ecog=path.suffix[1:].lower())
    for file in sorted(files_of(path)):
        try:
            if file.suffix.lower() == ".nev":
                contents.events = _events(file, contents.notes)
            else:
                contents.streams.append(_stream(file, contents.notes))
        except _DAMAGE as error:
            if file.samefile(path):
                raise RecordingError(
                    f"{path} cannot be read as NSx or NFx ({error}). Restore it from a copy."
                ) from error
            lost = "events" if file.suffix.lower() == ".nev" else "signals"
            contents.notes.append(
                f"The {lost} in {file.name} were not read ({error}). Restore it from a copy."
            )
    return contents


class _Calibrated(SamplesInFile):
    def __init__(self, counts: Stretches, gains: Array, offsets: Array) -> None:
        self._counts, self._gains, self._offsets, self.n_rows = counts, gains, offsets, len(counts)

    def read(self, start: int, stop: int) -> Array:
        return np.asarray(self._counts.read(start, stop) * self._gains + self._offsets)


def _stream(path: Path, notes: list[str]) -> Stream:
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    magic = content[:8].tobytes()
    if magic == b"NEURALSG":
        return _stream_of_version_2_1(path, content, notes)
    if magic not in (b"NEURALCD", b"BRSMPGRP", b"NEUCDFLT"):
        raise ValueError("it does not begin as one")
    version, first_byte, period, ticks_a_second, n = struct.unpack_from(
        "<8xBxI272xII16xI", content.data
    )
    is_float, rate = magic == b"NEUCDFLT", _PERIODS_A_SECOND / period
    channels, gains, offsets = [], np.ones(min(n, len(content))), np.zeros(min(n, len(content)))
    for i in range(n):
        label, least, most, low, high, unit = _CHANNEL.unpack_from(
            content.data, 314 + i * _CHANNEL.size
        )
        # The front end's channels are in µV, and the analog inputs in mV.
        channels.append(Channel(_text(label), "analog" * (_text(unit) == "mV"), _text(unit)))
        if not is_float:
            gains[i] = (high - low) / (most - least)
            offsets[i] = low - least * gains[i]
    head = np.dtype([("flag", "u1"), ("tick", "<u8" if version >= 3 else "<u4"), ("n", "<u4")])
    row = np.dtype(("<f4" if is_float else "<i2", (n,)))
    ticks_a_row = ticks_a_second / rate
    packets, rows, ticks = _packets(path, content[first_byte:], head, row, ticks_a_row, rate, notes)
    counts = Stretches([(packet, slice(0, len(packet))) for packet in packets])
    onsets = ticks / ticks_a_second
    samples = _Calibrated(counts, gains, offsets)
    return Stream(path.suffix[1:].lower(), rate, tuple(channels), samples, rows, onsets)


def _packets(
    path: Path,
    body: Array,
    head: np.dtype[np.void],
    row: np.dtype[np.void],
    ticks_a_row: float,
    rate: float,
    notes: list[str],
) -> tuple[list[Array], Array, Array]:
    """The samples of each packet, the rows that have a timestamp, and those timestamps."""
    stamped = np.dtype([("head", head), ("values", row)])
    singles = np.frombuffer(body, stamped, len(body) // stamped.itemsize)
    if len(singles) > 1 and (singles["head"]["n"][:2] == 1).all():  # as newer hubs stamp them all
        is_whole = (singles["head"]["flag"] == 1) & (singles["head"]["n"] == 1)
        singles = singles if is_whole.all() else singles[: is_whole.argmin()]
        notes += cut_short(path, len(body) - singles.nbytes)
        ticks = singles["head"]["tick"].astype(np.int64)
        rows = anchors(ticks, ticks_a_row, rate)
        return [singles["values"]], rows, ticks[rows]

    packets, stamps, at = [], [], 0
    while at + head.itemsize <= len(body) and body[at] == 1:
        _, tick, declared = np.frombuffer(body, head, 1, at).item()
        at += head.itemsize
        room = (len(body) - at) // row.itemsize
        # The count is written when the packet ends, so it stays 0 if the program was killed.
        is_open = not declared and room and not _begins_packet(body[at:], head, row)
        packet = np.frombuffer(body, row, room if is_open else min(declared, room), at)
        if is_open or room < declared:
            fault = "was never closed" if is_open else "is shorter than its header says"
            notes.append(f"{path.name} {fault}, and was read as far as it goes.")
        at += packet.nbytes
        if len(packet) > 1:  # a lone sample is written just before the clock is synchronised
            packets.append(packet)
            stamps.append(tick)
    notes += cut_short(path, len(body) - at)
    return packets, np.cumsum([0, *map(len, packets)])[:-1], np.array(stamps, np.int64)


def _begins_packet(rest: Array, head: np.dtype[np.void], row: np.dtype[np.void]) -> bool:
    """Whether a packet begins here, and ends where the file does or another packet begins."""
    if len(rest) < head.itemsize or rest[0] != 1:
        return False
    end = head.itemsize + int(np.frombuffer(rest, head, 1)["n"][0]) * row.itemsize
    return end == len(rest) or (end < len(rest) and bool(rest[end] == 1))


def _stream_of_version_2_1(path: Path, content: Array, notes: list[str]) -> Stream:
    """It has no packets, and only its NEV file gives the size of a count."""
    period, n = struct.unpack_from("<24xII", content.data)
    numbers = np.frombuffer(content, "<u4", n, 32).tolist()
    body, nanovolts = content[32 + 4 * n :], {}
    counts = np.frombuffer(body, ("<i2", (n,)), len(body) // (2 * n))
    notes += cut_short(path, len(body) - counts.nbytes)
    for nev in (file for file in files_of(path) if file.suffix.lower() == ".nev"):
        with nev.open("rb") as file:
            entries = re.findall(rb"NEUEVWAV(..)..(..)", file.read(2**16), re.DOTALL)
        nanovolts = dict(struct.unpack("<HH", number + step) for number, step in entries)
    if not nanovolts.keys() >= set(numbers):
        notes.append(f"No .nev file gives the gains of {path.name}, so a count is read as 1 µV.")
    channels = []
    for number in numbers:
        label = f"chan{number}" if number <= _LAST_ELECTRODE else f"ainp{number - _LAST_ELECTRODE}"
        step = int(nanovolts.get(number, 1000))
        microvolts = _OVERFLOWED_NANOVOLTS.get(step, step) / 1000
        channels.append(Channel(label, unit="uV", scaling_factor=microvolts))
    rate = _PERIODS_A_SECOND / period
    return Stream(path.suffix[1:], rate, tuple(channels), counts, np.zeros(1, int), np.zeros(1))


def _events(path: Path, notes: list[str]) -> list[list[Event]]:
    """The digital and serial ports' codes and the comments, for each run of the clock."""
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    if content[:8].tobytes() not in (b"NEURALEV", b"BREVENTS"):
        raise ValueError("it does not begin as NEV")
    version, first_byte, size, ticks_a_second = struct.unpack_from("<8xB3xIII", content.data)
    tick = np.dtype("<u8" if version >= 3 else "<u4")
    layout = [("tick", tick), ("kind", "<u2"), ("data", "u1", (size - tick.itemsize - 2,))]
    packets = np.frombuffer(content, layout, (len(content) - first_byte) // size, first_byte)
    notes += cut_short(path, len(content) - first_byte - packets.nbytes)
    packets = packets[packets["tick"] != np.iinfo(tick).max]  # these continue the packet before
    seconds, runs = packets["tick"] / ticks_a_second, []
    for rows in clock.segments(seconds):
        wanted = np.flatnonzero(np.isin(packets["kind"][rows], (0, _COMMENT))) + rows.start
        found = (_event(seconds[i], packets["kind"][i], packets["data"][i]) for i in wanted)
        runs.append([event for event in found if event])
    return runs


def _event(onset: float, kind: int, data: Array) -> Event | None:
    if kind == _COMMENT:
        text = data[6:].tobytes().decode("utf-16-le" if data[0] == 1 else "latin-1", "replace")
        return Event(onset, 0.0, text.split("\0")[0], "comments")
    reason, code = struct.unpack_from("<BxH", data.tobytes())
    if not reason & 0x81:  # neither port has changed
        return None
    return Event(onset, 0.0, str(code), f"{'serial' if reason & 0x80 else 'digital'}_input_port")


def _text(field: bytes) -> str:
    return field.split(b"\0")[0].decode("latin-1").strip()
