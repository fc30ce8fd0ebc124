"""An index of an XDF file's whole chunks, so that pyxdf is shown nothing else.

Given a file that is cut inside a chunk, pyxdf may return wrong values without an error. The index
also lets a stream that is too large for memory be read a block at a time.
"""

import io
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

import numpy as np

from rtdecode.arrays import Array
from rtdecode.recordings.description import FORMATS, Description
from rtdecode.recordings.xdf_writer import MAGIC, Tag

Span = tuple[int, int]  # the first byte, and the one after the last


@dataclass
class StreamIndex:
    description: Description
    header: Span
    chunks: list[Span] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)

    @property
    def n_samples(self) -> int:
        return sum(self.counts)


@dataclass
class XdfIndex:
    """`streams` by their numbers. The bytes from `end` to `size` are not whole chunks."""

    path: Path
    streams: dict[int, StreamIndex]
    end: int
    size: int

    @classmethod
    def of(cls, path: Path) -> "XdfIndex":
        index = cls(path, {}, len(MAGIC), path.stat().st_size)
        with path.open("rb") as file:
            try:
                while index.end < index.size:
                    index._add_chunk(file)
            except (ValueError, KeyError, struct.error, ParseError):
                pass
        return index

    def load(self, **options: Any) -> list[dict[str, Any]]:
        """`pyxdf.load_xdf` on the whole chunks."""
        with self.path.open("rb", buffering=0) as file:
            return _load(io.BufferedReader(_Prefix(file, self.end), 2**20), **options)

    def _add_chunk(self, file: BinaryIO) -> None:
        file.seek(self.end)
        length = _read_length(file)
        body, stop = file.tell(), file.tell() + length
        if length < 2 or stop > self.size:
            raise ValueError("cut short")
        (tag,) = struct.unpack("<H", file.read(2))
        file.seek(stop - 1)
        if file.read(2) == b"\0\0":
            raise ValueError("zeros follow, and may have begun inside this chunk")
        file.seek(body + 2)
        if tag in (Tag.STREAM_HEADER, Tag.SAMPLES, Tag.CLOCK_OFFSET, Tag.STREAM_FOOTER):
            (number,) = struct.unpack("<I", file.read(min(4, length - 2)))
            if tag == Tag.STREAM_HEADER and number not in self.streams:
                xml = file.read(length - 6).decode(errors="replace")
                self.streams[number] = StreamIndex(Description.from_xml(xml), (self.end, stop))
            elif tag == Tag.SAMPLES:
                stream, count = self.streams[number], _read_length(file)
                _require_room(stream.description, count, stop - file.tell())
                stream.chunks.append((self.end, stop))
                stream.counts.append(count)
            elif number not in self.streams or tag == Tag.STREAM_HEADER:
                raise ValueError("the stream is unknown, or described twice")
            elif tag == Tag.CLOCK_OFFSET and length != 22:
                raise ValueError("a clock offset has the wrong length")
        self.end = stop


class SamplesOnDisk:
    """A numeric stream that is read as it is sliced."""

    def __init__(self, path: Path, stream: StreamIndex) -> None:
        self._path, self._stream = path, stream
        self._starts = np.cumsum([0, *stream.counts])
        self._first_row, self._parsed = 0, np.empty((0, len(stream.description.channels)), "i1")

    def __getitem__(self, rows: slice) -> Array:
        """What is left of the last chunk is kept, so that reading on parses nothing twice."""
        first = int(np.searchsorted(self._starts, rows.start, "right")) - 1
        end = self._first_row + len(self._parsed)
        if not self._first_row <= rows.start < end:
            self._first_row = end = int(self._starts[first])
            self._parsed = self._parsed[:0]
        if rows.stop > end:
            dropped = min(rows.start - self._first_row, len(self._parsed))
            more = self._parse(*np.searchsorted(self._starts, [end, rows.stop]))
            self._first_row, self._parsed = (
                self._first_row + dropped,
                np.vstack([self._parsed[dropped:], more]),
            )
        return self._parsed[rows.start - self._first_row : rows.stop - self._first_row]

    def _parse(self, first: int, last: int) -> Array:
        parts = [MAGIC]
        with self._path.open("rb") as file:
            for start, stop in [self._stream.header, *self._stream.chunks[first:last]]:
                file.seek(start)
                parts.append(file.read(stop - start))
        values: Array = _load(io.BytesIO(b"".join(parts)), synchronize_clocks=False)[0][
            "time_series"
        ]
        return values


def _load(file: BinaryIO, **options: Any) -> list[dict[str, Any]]:
    import pyxdf

    # Removing jitter would also hide lost samples.
    with np.errstate(all="ignore"):
        streams: list[dict[str, Any]] = pyxdf.load_xdf(file, dejitter_timestamps=False, **options)[
            0
        ]
    return streams


def _read_length(file: BinaryIO) -> int:
    code = {b"\1": "<B", b"\4": "<I", b"\x08": "<Q"}[file.read(1)]
    length: int = struct.unpack(code, file.read(struct.calcsize(code)))[0]
    return length


def _require_room(description: Description, count: int, n_bytes: int) -> None:
    """Each sample has a flag, perhaps an 8-byte timestamp, and its values."""
    if not description.is_numeric:
        fits = count * (1 + 2 * len(description.channels)) <= n_bytes
    else:
        values = len(description.channels) * np.dtype(FORMATS[description.format]).itemsize
        stamps, rest = divmod(n_bytes - count * (1 + values), 8)
        fits = rest == 0 and 0 <= stamps <= count
    if not fits:
        raise ValueError("the samples do not fill their chunk")


class _Prefix(io.RawIOBase):
    """The first `end` bytes of a file."""

    def __init__(self, file: io.FileIO, end: int) -> None:
        self._file, self._end = file, end

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(memoryview(buffer)[: max(self._end - self._file.tell(), 0)]) or 0
