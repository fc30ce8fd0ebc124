"""An index of an XDF file's whole chunks, so that pyxdf is shown nothing else.

Given a file that is cut inside a chunk, pyxdf may return wrong values without an error.
"""

import io
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np

from rtdecode.recordings.description import FORMATS, Description
from rtdecode.recordings.signal_formats.xdf_writer import MAGIC, Tag, XdfWriter

Span = tuple[int, int]  # the first byte, and the one after the last


class SampleChunk(NamedTuple):
    start: int
    samples_start: int
    stop: int
    n_samples: int


@dataclass
class StreamIndex:
    """Where a stream's chunks are. `others` are its header, clock offsets and footer."""

    description: Description
    others: list[Span]
    chunks: list[SampleChunk] = field(default_factory=list)

    @property
    def n_samples(self) -> int:
        return sum(chunk.n_samples for chunk in self.chunks)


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

    def excerpt(self, numbers: list[int], hollow: int) -> BinaryIO:
        """An XDF file of these streams alone. Stream `hollow` has one chunk, with no samples."""
        excerpt = io.BytesIO()
        writer = XdfWriter(excerpt)
        with self.path.open("rb") as file:
            for number in numbers:
                stream = self.streams[number]
                samples = [(chunk.start, chunk.stop) for chunk in stream.chunks if number != hollow]
                for start, stop in stream.others + samples:
                    file.seek(start)
                    excerpt.write(file.read(stop - start))
        writer.write_no_samples(hollow)
        excerpt.seek(0)
        return excerpt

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
                self.streams[number] = StreamIndex(Description.from_xml(xml), [(self.end, stop)])
            elif tag == Tag.SAMPLES:
                stream, count = self.streams[number], _read_length(file)
                _require_room(stream.description, count, stop - file.tell())
                stream.chunks.append(SampleChunk(self.end, file.tell(), stop, count))
            elif number not in self.streams or tag == Tag.STREAM_HEADER:
                raise ValueError("the stream is unknown, or described twice")
            elif tag == Tag.CLOCK_OFFSET and length != 22:
                raise ValueError("a clock offset has the wrong length")
            else:
                self.streams[number].others.append((self.end, stop))
        self.end = stop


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
