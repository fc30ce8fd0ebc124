"""Recording streams to XDF as they arrive."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import OutputError
from rtdecode._core.files import PathLike
from rtdecode._core.frame import Frame
from rtdecode.recordings.description import Description
from rtdecode.recordings.signal_formats.xdf_writer import XdfWriter
from rtdecode.streaming.background import FLUSH_SECONDS, BackgroundFile
from rtdecode.streaming.inlet import Inlet
from rtdecode.streaming.outlet import frame_sample

_BATCHES_PER_BOUNDARY = round(10 / FLUSH_SECONDS)


class _Samples(NamedTuple):
    stream: int
    samples: Array
    timestamps: Array


class _Offset(NamedTuple):
    stream: int
    time: float
    offset: float


class Recorder(BackgroundFile[_Samples | _Offset]):
    """Add every stream, then `start`. Samples are stored as received, with their raw timestamps."""

    def __init__(
        self, path: PathLike, force: bool, on_failure: Callable[[OutputError], None]
    ) -> None:
        super().__init__(path, force, on_failure)
        self._buffer = io.BytesIO()
        self._writer = XdfWriter(self._buffer)
        self._batches = 0

    def add_inlet(self, inlet: Inlet) -> "RecordedStream":
        inlet.tap = stream = RecordedStream(
            self, self._writer.add_stream(inlet.description, inlet.xml)
        )
        return stream

    def add_frames(self, description: Description) -> "RecordedStream":
        """Frames are on the recorder's own clock."""
        stream = RecordedStream(self, self._writer.add_stream(description))
        stream.clock_offset(0.0, 0.0)
        return stream

    def _encode(self, items: list[_Samples | _Offset], last: bool) -> bytes:
        for item in items:
            if isinstance(item, _Offset):
                self._writer.write_clock_offset(*item)
        chunks = sorted((i for i in items if isinstance(i, _Samples)), key=lambda i: i.stream)
        for stream, group in groupby(chunks, key=lambda item: item.stream):
            _, samples, timestamps = zip(*group, strict=True)
            self._writer.write_samples(stream, np.concatenate(samples), np.concatenate(timestamps))
        self._batches += 1
        if self._batches % _BATCHES_PER_BOUNDARY == 0:
            self._writer.write_boundary()
        if last:
            self._writer.finish()
        data = self._buffer.getvalue()
        self._buffer.seek(0)
        self._buffer.truncate()
        return data


@dataclass
class RecordedStream:
    """One stream of a recording: an inlet's tap, or a sink for frames."""

    recorder: Recorder
    number: int
    n_samples: int = 0

    def samples(self, samples: Array, timestamps: Array) -> None:
        self.n_samples += len(timestamps)
        self.recorder.put(_Samples(self.number, samples, timestamps))

    def clock_offset(self, time: float, offset: float) -> None:
        self.recorder.put(_Offset(self.number, time, offset))

    def send(self, frames: Sequence[Frame]) -> None:
        self.samples(np.array(list(map(frame_sample, frames))), np.array([f.time for f in frames]))
