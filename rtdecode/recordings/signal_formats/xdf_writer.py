"""Writing XDF 1.0, which no library does."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from html import escape
from typing import BinaryIO

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.recordings.description import FORMATS, Description

MAGIC = b"XDF:"
BOUNDARY = bytes.fromhex("43A546DCCBF5410FB30ED5467383CBE4")

_XML = '<?xml version="1.0"?>'


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


@dataclass
class _Stream:
    format: str
    count: int = 0
    first: float = 0.0
    last: float = 0.0


class XdfWriter:
    """Writes whole chunks to an open file, so that what is there so far can always be read."""

    def __init__(self, file: BinaryIO, subject: str = "", recorded_at: str = "") -> None:
        """`recorded_at` is a date and time, which LabRecorder stores likewise."""
        self._file = file
        self._streams: dict[int, _Stream] = {}
        file.write(MAGIC)
        header = f"<datetime>{recorded_at}</datetime>" * bool(recorded_at)
        header += f"<rtdecode><subject>{escape(subject)}</subject></rtdecode>" * bool(subject)
        self._chunk(Tag.FILE_HEADER, f"{_XML}<info><version>1.0</version>{header}</info>".encode())

    def add_stream(self, description: Description, xml: str | None = None) -> int:
        """Returns the stream's number. `xml` is a source's own header, to be kept whole."""
        stream = len(self._streams) + 1
        self._streams[stream] = _Stream(description.format)
        header = xml or _XML + description.to_xml()
        self._chunk(Tag.STREAM_HEADER, struct.pack("<I", stream), header.encode())
        return stream

    def write_samples(self, stream: int, samples: Array, timestamps: Array) -> None:
        """Every sample keeps its own timestamp. A string stream's values are bytes."""
        if len(samples) == 0:
            return
        state = self._streams[stream]
        if state.format in FORMATS:
            layout = [("stamp_bytes", "u1"), ("stamp", "<f8")]
            rows = np.empty(
                len(samples), [*layout, ("values", FORMATS[state.format], samples.shape[1:])]
            )
            rows["stamp_bytes"], rows["stamp"], rows["values"] = 8, timestamps, samples
            body = rows.tobytes()
        else:
            body = b"".join(
                struct.pack("<Bd", 8, stamp) + b"".join(_length(len(text)) + text for text in row)
                for row, stamp in zip(samples, timestamps, strict=True)
            )
        self._chunk(Tag.SAMPLES, struct.pack("<I", stream), _length(len(samples)), body)
        state.first = state.first if state.count else float(timestamps[0])
        state.last = float(timestamps[-1])
        state.count += len(samples)

    def write_no_samples(self, stream: int) -> None:
        self._chunk(Tag.SAMPLES, struct.pack("<I", stream), _length(0))

    def write_untimed_sample(self, stream: int, description: Description) -> None:
        """One empty sample, stamped NaN, in a stream whose header was written by other means."""
        numeric = description.is_numeric
        value = bytes(np.dtype(FORMATS[description.format]).itemsize) if numeric else _length(0)
        sample = struct.pack("<Bd", 8, np.nan) + value * len(description.channels)
        self._chunk(Tag.SAMPLES, struct.pack("<I", stream), _length(1), sample)

    def write_clock_offset(self, stream: int, time: float, offset: float) -> None:
        """At `time` on the stream's clock, adding `offset` gave the recorder's clock."""
        self._chunk(Tag.CLOCK_OFFSET, struct.pack("<Idd", stream, time, offset))

    def write_boundary(self) -> None:
        """A mark from which other readers can go on after damage."""
        self._chunk(Tag.BOUNDARY, BOUNDARY)

    def finish(self) -> None:
        for stream, state in self._streams.items():
            footer = (
                f"{_XML}<info><first_timestamp>{state.first!r}</first_timestamp>"
                f"<last_timestamp>{state.last!r}</last_timestamp>"
                f"<sample_count>{state.count}</sample_count></info>"
            )
            self._chunk(Tag.STREAM_FOOTER, struct.pack("<I", stream), footer.encode())

    def _chunk(self, tag: Tag, *parts: bytes) -> None:
        length = 2 + sum(map(len, parts))
        self._file.write(b"".join([_length(length), struct.pack("<H", tag), *parts]))


def _length(value: int) -> bytes:
    return struct.pack("<BB", 1, value) if value < 256 else struct.pack("<BI", 4, value)
