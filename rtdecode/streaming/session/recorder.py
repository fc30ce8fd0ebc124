"""Recording streams to XDF as they arrive."""

import datetime
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import OutputError
from rtdecode._core.files import PathLike
from rtdecode._core.frame import Frame
from rtdecode.recordings.controls import STREAM_NAME, STREAM_TYPE, Control
from rtdecode.recordings.description import Channel, Description
from rtdecode.recordings.operator_log import LOG_STREAM
from rtdecode.recordings.signal_formats.xdf_writer import XdfWriter
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.inlet import Inlet
from rtdecode.streaming.lsl.outlet import frame_sample
from rtdecode.streaming.session.background import FLUSH_SECONDS, BackgroundFile
from rtdecode.streaming.session.log import Entry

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
        self,
        path: PathLike,
        force: bool,
        on_failure: Callable[[OutputError], None],
        subject: str = "",
    ) -> None:
        super().__init__(path, force, on_failure)
        self._buffer = io.BytesIO()
        now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
        self._writer = XdfWriter(self._buffer, subject, now)
        self._batches = 0

    def add_stream_of(self, inlet: Inlet) -> "RecordedStream":
        """It gets no samples until it is made the inlet's tap."""
        return RecordedStream(self, self._writer.add_stream(inlet.description, inlet.xml))

    def add_frames(
        self, description: Description, velocity: bool, states: Sequence[str]
    ) -> "RecordedFrames":
        return RecordedFrames(self.add_own(description), velocity, states)

    def add_controls(self) -> Callable[[Control], None]:
        """Returns the function that stores one."""
        channels = (Channel("controls", "JSON"),)
        stream = self.add_own(
            Description(STREAM_NAME, STREAM_TYPE, 0.0, channels, "string", decoded=True)
        )

        def store(control: Control) -> None:
            line = msgspec.json.encode(control)
            stream.samples(np.array([[line]], object), np.array([lsl.now()]))

        return store

    def add_log(self) -> Callable[[Entry], None]:
        """Returns the function that stores an entry of the event log. It reads back as an event."""
        stream = self.add_own(Description(LOG_STREAM, "Markers", 0.0, (Channel("log"),), "string"))

        def store(entry: Entry) -> None:
            line = entry.label.encode(errors="replace")
            stream.samples(np.array([[line]], object), np.array([entry.time]))

        return store

    def add_own(self, description: Description) -> "RecordedStream":
        """A stream on the recorder's own clock."""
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
    """One stream of a recording, which can serve as an inlet's tap."""

    recorder: Recorder
    number: int
    n_samples: int = 0

    def samples(self, samples: Array, timestamps: Array) -> None:
        self.n_samples += len(timestamps)
        self.recorder.put(_Samples(self.number, samples, timestamps))

    def clock_offset(self, time: float, offset: float) -> None:
        self.recorder.put(_Offset(self.number, time, offset))


@dataclass
class RecordedFrames:
    """A sink that stores frames as they are published."""

    stream: RecordedStream
    velocity: bool
    states: Sequence[str]

    def send(self, frames: Sequence[Frame]) -> None:
        samples = [frame_sample(frame, self.velocity, self.states) for frame in frames]
        self.stream.samples(np.array(samples), np.array([frame.time for frame in frames]))
