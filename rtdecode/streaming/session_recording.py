"""One recording of a live session. It may begin and end while the session runs."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RtdecodeError
from rtdecode._core.frame import Frame
from rtdecode.recordings.controls import Control
from rtdecode.recordings.description import Description
from rtdecode.streaming import lsl
from rtdecode.streaming.discovery import Found
from rtdecode.streaming.event_log import EventLog
from rtdecode.streaming.follower import Follower
from rtdecode.streaming.inlet import Inlet, Tap
from rtdecode.streaming.loop import LiveLoop
from rtdecode.streaming.recorder import Recorder


class SharedTap:
    """Stays on a motion stream's inlet for good, and passes all on to the present recording."""

    def __init__(self, inlet: Inlet) -> None:
        self.inlet = inlet
        self.target: Tap | None = None
        inlet.tap = self

    def samples(self, samples: Array, timestamps: Array) -> None:
        if target := self.target:
            target.samples(samples, timestamps)

    def clock_offset(self, time: float, offset: float) -> None:
        if target := self.target:
            target.clock_offset(time, offset)


class SessionRecording(ExitStack):
    """The ECoG, the motion, any extra streams, the frames, the controls and any event log.

    Parameters
    ----------
    loop : LiveLoop
    ecog : Inlet
        The loop's own.
    motion : sequence of SharedTap
    on_failure, on_silence : callable
        Told if the file or an extra stream fails, and if an extra stream stops or returns.
    """

    path: Path

    def __init__(
        self,
        loop: LiveLoop,
        ecog: Inlet,
        motion: Sequence[SharedTap],
        on_failure: Callable[[RtdecodeError], None],
        on_silence: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.followers: list[Follower] = []
        self._loop, self._ecog, self._motion = loop, ecog, motion
        self._on_failure, self._on_silence = on_failure, on_silence
        self._first_sample = 0
        self._started = time.monotonic()

    @property
    def seconds(self) -> float | None:
        """How long it has run, or `None` if the file has failed."""
        return None if self._recorder.failure else time.monotonic() - self._started

    def open(
        self,
        path: Path,
        force: bool,
        extra: Sequence[Found],
        frames: Description,
        velocity: bool,
        log: EventLog | None,
        add_more: Callable[[Recorder], None],
    ) -> None:
        """Make the file. `begin` or `begin_at_next_hop` must follow."""
        inlets = [self.enter_context(closing(Inlet(found))) for found in extra]
        self.path, self._recorder = path, Recorder(path, force, self._on_failure)
        recorder = self._recorder
        self.callback(recorder.close)
        self._ecog_stream = recorder.add_stream_of(self._ecog)
        self._motion_streams = [recorder.add_stream_of(tap.inlet) for tap in self._motion]
        for inlet in inlets:
            recorder.add_inlet(inlet)
        self._frames = recorder.add_frames(frames, velocity)
        self._store_control = recorder.add_controls()
        if log:
            log.store_with(recorder.add_log())
            self.callback(log.store_with, None)
        add_more(recorder)
        recorder.start()
        for inlet in inlets:
            self.followers.append(
                Follower(inlet, self._on_failure, self._on_silence, lambda sample: None)
            )
            self.callback(self.followers[-1].close)
        self.callback(self._end)

    def begin(self) -> None:
        """Only while the loop is between two pulls, so that the controls' counts fit the file."""
        loop = self._loop
        self._first_sample, self._started = loop.n_samples, time.monotonic()
        self._ecog.tap = self._ecog_stream
        for tap, stream in zip(self._motion, self._motion_streams, strict=True):
            tap.target = stream
        loop.controls.on_change = self._control
        loop.controls.restate()
        loop.add_sink(self._frames)

    def begin_at_next_hop(self) -> None:
        """From any thread."""
        inlets = [self._ecog, *(tap.inlet for tap in self._motion)]
        for inlet, stream in zip(inlets, [self._ecog_stream, *self._motion_streams], strict=True):
            stream.clock_offset(lsl.now() - inlet.offset, inlet.offset)
        self._loop.add_sink(self)

    def send(self, frames: Sequence[Frame]) -> None:
        """As a sink it is called once, on the loop's thread."""
        if self._loop.remove_sink(self):
            self.begin()

    def _control(self, control: Control) -> None:
        n_samples = control.n_samples - self._first_sample
        self._store_control(msgspec.structs.replace(control, n_samples=n_samples))

    def _end(self) -> None:
        loop = self._loop
        loop.remove_sink(self)
        loop.finish_hop()  # in case it has just begun
        loop.remove_sink(self._frames)
        loop.controls.on_change = lambda control: None
        self._ecog.tap = None
        for tap in self._motion:
            tap.target = None
