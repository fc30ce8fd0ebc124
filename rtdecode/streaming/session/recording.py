"""One recording of a session. It may begin and end while the session runs."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rtdecode._core.frame import Frame
from rtdecode.recordings.controls import Control
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.discovery import Found
from rtdecode.streaming.lsl.follower import Follower
from rtdecode.streaming.lsl.inlet import Inlet
from rtdecode.streaming.lsl.outlet import frames_description
from rtdecode.streaming.session.recorder import Recorder

if TYPE_CHECKING:
    from rtdecode.streaming.session.session import Session


class SessionRecording:
    """The session's streams, any `extra` ones, the event log, and any frames and controls.

    Attributes
    ----------
    streams : dict of Inlet to RecordedStream
    followers : list of Follower
        Those of the extra streams.
    """

    def __init__(self, session: "Session", path: Path, force: bool, extra: Sequence[Found]) -> None:
        self.path, self._session = path, session
        self.followers: list[Follower] = []
        self._started, self._first_sample = time.monotonic(), 0
        with ExitStack() as stack:
            own = [stack.enter_context(closing(Inlet(found))) for found in extra]
            self._recorder = recorder = Recorder(path, force, session.alarm, session.subject)
            stack.callback(recorder.close)
            self.streams = {each: recorder.add_stream_of(each) for each in [*session.inlets, *own]}
            if model := session.model:
                name, velocity = session.published_as or "rtdecode", session.outputs.velocity
                frames = frames_description(model, name, velocity)
                self._frames = recorder.add_frames(frames, velocity, model.states)
                self._store_control = recorder.add_controls()
            self._store_entry = recorder.add_log()
            for add_streams in session.observers.add_streams:
                add_streams(recorder)
            recorder.start()
            for inlet in own:
                inlet.tap = self.streams[inlet]
                self.followers.append(stack.enter_context(closing(session.follower_of(inlet))))
            self._stack = stack.pop_all()

    @property
    def seconds(self) -> float | None:
        """How long it has run, or `None` if the file has failed."""
        return None if self._recorder.failure else time.monotonic() - self._started

    def attach(self) -> str:
        session, self._started = self._session, time.monotonic()
        for inlet in session.inlets:
            inlet.tap = self.streams[inlet]
            inlet.tap.clock_offset(lsl.now() - inlet.offset, inlet.offset)
        session.log.store_with(self._store_entry)
        session.log_marks()
        if session.model:
            self._first_sample = session.loop.n_pulled
            session.observers.add(self)
            session.loop.restate()
        return f"Recording to {self.path.name}."

    def detach(self) -> str:
        self._session.observers.remove(self)
        for inlet in self._session.inlets:
            inlet.tap = None
        return "Recording stopped."

    def close(self) -> None:
        """The log goes on until here, so that it says why the recording ends."""
        self._session.log.stop_storing_with(self._store_entry)
        self._stack.close()

    def send(self, frames: Sequence[Frame]) -> None:
        self._frames.send(frames)

    def see_control(self, control: Control) -> None:
        n_samples = max(control.n_samples - self._first_sample, 0)
        self._store_control(msgspec.structs.replace(control, n_samples=n_samples))
