"""An index of an XDF file's valid chunks, so that pyxdf is shown nothing else.

Given a file that is cut or damaged inside a chunk, pyxdf may return wrong values without an error.

pyxdf would hold them all, and takes a Python step for each, which costs as much as decoding it.
A sample is a flag, an 8-byte timestamp unless the flag is 0, and then its values.
"""

import io
import math
import mmap
import re
import struct
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.jit import compiled
from rtdecode.recordings.clock import is_time
from rtdecode.recordings.description import FORMATS, Description
from rtdecode.recordings.samples import SamplesInFile
from rtdecode.recordings.signal_formats.xdf_writer import BOUNDARY, MAGIC, Tag, XdfWriter
from rtdecode.recordings.subjects import iso_date, subject_code

Span = tuple[int, int]  # the first byte, and the one after the last

_DAMAGE = (ValueError, KeyError, struct.error, ElementTree.ParseError)
# A chunk begins with its length, in 1, 4 or 8 bytes, and then its tag.
_LENGTH = rb"(?:\x01.|\x04.{4}|\x08.{8})"
_CHUNK_START = re.compile(_LENGTH + rb"[\x01-\x06]\x00", re.DOTALL)
_ANY_CHUNK_START = re.compile(_LENGTH + rb"[^\x00]\x00", re.DOTALL)
_LONGEST_START = 11


class SampleChunk(NamedTuple):
    """If it `follows_damage`, samples of its stream may have been lost just before it."""

    start: int
    samples_start: int
    stop: int
    n_samples: int
    follows_damage: bool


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
    """`streams` by their numbers. The `damaged` bytes, and those from `end` on, are left out."""

    path: Path
    streams: dict[int, StreamIndex]
    end: int
    size: int
    damaged: list[Span] = field(default_factory=list)
    subject: str = ""
    date: str = ""

    @classmethod
    def of(cls, path: Path) -> "XdfIndex":
        index = cls(path, {}, len(MAGIC), path.stat().st_size)
        with path.open("rb") as file:
            while index.end < index.size:
                try:
                    index._add_chunk(file)
                except _DAMAGE:
                    if not index._skip_damage(file):
                        break
        return index

    def excerpt(self, numbers: list[int], hollow: Collection[int]) -> BinaryIO:
        """An XDF file of these streams alone. Those `hollow` have one chunk, with no samples.

        A sample with no timestamp is timed from the one before it, which damage may have taken.
        So a sample stamped NaN stands where the damage was, and such samples become NaN too.
        """
        excerpt = io.BytesIO()
        writer = XdfWriter(excerpt)
        with self.path.open("rb") as file:

            def copy(start: int, stop: int) -> None:
                file.seek(start)
                excerpt.write(file.read(stop - start))

            for number in numbers:
                stream = self.streams[number]
                for span in stream.others:
                    copy(*span)
                for chunk in stream.chunks if number not in hollow else ():
                    if chunk.follows_damage:
                        writer.write_untimed_sample(number, stream.description)
                    copy(chunk.start, chunk.stop)
        for number in hollow:
            writer.write_no_samples(number)
        excerpt.seek(0)
        return excerpt

    def _add_chunk(self, file: BinaryIO) -> None:
        """Index the chunk at `end`, or raise one of `_DAMAGE` and change nothing."""
        file.seek(self.end)
        length = _read_length(file)
        body, stop = file.tell(), file.tell() + length
        if length < 2 or stop > self.size:
            raise ValueError("cut short")
        (tag,) = struct.unpack("<H", file.read(2))
        file.seek(stop - 1)
        if file.read(2) == b"\0\0":
            raise ValueError("zeros follow, and may have begun inside this chunk")
        if tag in (Tag.STREAM_HEADER, Tag.SAMPLES, Tag.CLOCK_OFFSET, Tag.STREAM_FOOTER):
            file.seek(body + 2)
            (number,) = struct.unpack("<I", file.read(min(4, length - 2)))
            if tag == Tag.SAMPLES:
                self._add_samples(file, self.streams[number], stop)
            else:
                self._add_other(tag, number, file.read(length - 6), stop)
        elif tag == Tag.FILE_HEADER:
            file.seek(body + 2)
            with suppress(ElementTree.ParseError, InputError):  # no sample depends on it
                header = ElementTree.fromstring(file.read(length - 2).decode(errors="replace"))
                self.subject = subject_code(header.findtext("rtdecode/subject"))
                self.date = iso_date(header.findtext("datetime"))
        elif tag != Tag.BOUNDARY:
            # Later versions of XDF may add kinds of chunk, which a reader is to skip.
            file.seek(stop)
            if stop < self.size and not _ANY_CHUNK_START.match(file.read(_LONGEST_START)):
                raise ValueError("an unknown kind of chunk, which leads to no other")
            if tag > 0xFF or self._holds_samples(file, body + 2, stop):
                self.damaged.append((self.end, stop))  # its length is right, and its tag is not
        self.end = stop

    def _holds_samples(self, file: BinaryIO, start: int, stop: int) -> bool:
        file.seek(start)
        with suppress(*_DAMAGE):
            stream, count = self.streams[struct.unpack("<I", file.read(4))[0]], _read_length(file)
            if 0 < count <= stop - file.tell():
                _require_filled(stream.description, count, file.read(stop - file.tell()))
                return True
        return False

    def _add_samples(self, file: BinaryIO, stream: StreamIndex, stop: int) -> None:
        count, samples_start = _read_length(file), file.tell()
        if count > stop - samples_start:
            raise ValueError("more samples than bytes")
        _require_filled(stream.description, count, file.read(stop - samples_start))
        last_stop = stream.chunks[-1].stop if stream.chunks else 0
        follows_damage = bool(self.damaged) and self.damaged[-1][1] > last_stop
        stream.chunks.append(SampleChunk(self.end, samples_start, stop, count, follows_damage))

    def _add_other(self, tag: int, number: int, content: bytes, stop: int) -> None:
        if tag == Tag.STREAM_HEADER:
            if number in self.streams:
                raise ValueError("the stream is described twice")
            description = Description.from_xml(content.decode(errors="replace"))
            self.streams[number] = StreamIndex(description, [])
        elif tag == Tag.STREAM_FOOTER:
            ElementTree.fromstring(content.decode(errors="replace"))
        elif not math.isfinite(sum(struct.unpack("<dd", content))):
            return  # a clock offset that could not be measured
        self.streams[number].others.append((self.end, stop))

    def _chunk_starts_at(self, file: BinaryIO, place: int) -> bool:
        file.seek(place)
        return place == self.size or bool(_CHUNK_START.match(file.read(_LONGEST_START)))

    def _skip_damage(self, file: BinaryIO) -> bool:
        """Go on after the next valid chunk, if there is one.

        That is a boundary chunk at the latest. The chunks of known streams are searched for too,
        because boundaries are many seconds apart, and some files have none.
        """
        failed_at = first_lost = self.end
        # If no chunk starts here, bytes may be missing from the one that claims to end here.
        suspects = [] if self._chunk_starts_at(file, failed_at) else self._lists_ending_at_end()
        doubtful = [(spans, spans.pop()) for spans in suspects]
        for _, span in doubtful:
            first_lost = span[0]
        numbers = b"|".join(re.escape(struct.pack("<I", number)) for number in self.streams)
        kinds = rb"\x05\x00" + re.escape(BOUNDARY) + rb"|[\x03\x04\x06]\x00(?:" + numbers + b")"
        pattern = re.compile(_LENGTH + b"(?:" + kinds + b")", re.DOTALL)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            self.end = first_lost
            while found := pattern.search(content, self.end + 1, self.size):
                self.end = found.start()
                self.damaged.append((first_lost, self.end))
                with suppress(*_DAMAGE):
                    self._add_chunk(file)
                    return True
                self.damaged.pop()
        for spans, span in doubtful:  # the file was only cut short
            spans.append(span)
        self.end = failed_at
        return False

    def _lists_ending_at_end(self) -> list[list[Any]]:
        """The list that holds the chunk indexed last, unless that is a stream's header."""
        streams = self.streams.values()
        return [
            *(s.chunks for s in streams if s.chunks and s.chunks[-1].stop == self.end),
            *(s.others for s in streams if len(s.others) > 1 and s.others[-1][1] == self.end),
        ]


def _read_length(file: BinaryIO) -> int:
    code = {b"\1": "<B", b"\4": "<I", b"\x08": "<Q"}[file.read(1)]
    length: int = struct.unpack(code, file.read(struct.calcsize(code)))[0]
    return length


def _require_filled(description: Description, count: int, body: bytes) -> None:
    """Each sample has a flag, an 8-byte timestamp if the flag is 8, and its values."""
    if description.is_numeric:
        width = len(description.channels) * np.dtype(FORMATS[description.format]).itemsize
        places, stamped = np.empty(count, np.int64), np.empty(count, bool)
        filled = find_values(np.frombuffer(body, np.uint8), width, places, stamped)
    else:
        texts = io.BytesIO(body)
        for _ in range(count):
            texts.seek({b"\0": 0, b"\x08": 8}[texts.read(1)], io.SEEK_CUR)
            for _ in description.channels:
                texts.seek(min(_read_length(texts), len(body)), io.SEEK_CUR)
        filled = texts.tell() == len(body)
    if not filled:
        raise ValueError("the samples do not fill their chunk")


@compiled
def find_values(body: Array, width: int, places: Array, stamped: Array) -> bool:
    """Where each sample's values start, and whether the samples fill `body` exactly."""
    at = 0
    for i in range(len(places)):
        if at >= len(body) or (body[at] != 0 and body[at] != 8):
            return False
        stamped[i] = body[at] != 0
        places[i] = at + 1 + 8 * stamped[i]
        at = places[i] + width
    return at == len(body)


class SamplesOnDisk(SamplesInFile):
    """A numeric stream that is read as it is sliced. `timestamps` are on its own clock.

    Samples with no usable timestamp are left out, and counted in `n_untimed`.
    """

    def __init__(self, path: Path, stream: StreamIndex) -> None:
        description = stream.description
        self.dtype = np.dtype(FORMATS[description.format])
        self._path, self._width = path, len(description.channels) * self.dtype.itemsize
        places, stamps, stamped = [], [], []
        with path.open("rb") as file:
            for chunk in stream.chunks:
                file.seek(chunk.samples_start)
                body = np.frombuffer(file.read(chunk.stop - chunk.samples_start), np.uint8)
                at, has_stamp = np.empty(chunk.n_samples, np.int64), np.empty(chunk.n_samples, bool)
                if not find_values(body, self._width, at, has_stamp):
                    raise ValueError("a chunk does not hold the samples that it declares")
                if chunk.follows_damage:  # the next samples cannot be timed from earlier ones
                    places.append(np.array([-1]))
                    stamps.append(np.array([np.nan]))
                    stamped.append(np.array([True]))
                places.append(chunk.samples_start + at)
                stamps.append(body[at[has_stamp, None] + np.arange(-8, 0)].view("<f8")[:, 0])
                stamped.append(has_stamp)
        timestamps = _deduced(np.concatenate(stamps), np.concatenate(stamped), description.rate)
        timed = is_time(timestamps)
        self._places, self.timestamps = np.concatenate(places)[timed], timestamps[timed]
        self.n_untimed = stream.n_samples - len(self.timestamps)
        self.n_rows = len(self.timestamps)

    def read(self, start: int, stop: int) -> Array:
        first, last = (places := self._places[start:stop])[[0, -1]]
        raw = np.fromfile(self._path, np.uint8, last + self._width - first, offset=first)
        return np.asarray(sliding_window_view(raw, self._width)[places - first].view(self.dtype))


def _deduced(stamps: Array, stamped: Array, rate: float) -> Array:
    """A sample with no timestamp comes one period after the one before it, or with it."""
    rows = np.arange(len(stamped))
    since = rows - np.maximum.accumulate(np.where(stamped, rows, -1))
    with np.errstate(all="ignore"):
        elapsed = since / rate if rate > 0 else 0.0
        return np.asarray(np.append(0.0, stamps)[np.cumsum(stamped)] + elapsed)
