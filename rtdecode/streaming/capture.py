"""Recording several streams to one file, which is how a lab collects training data."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Self

from rtdecode._core.errors import RtdecodeError
from rtdecode._core.files import PathLike
from rtdecode.streaming.discovery import find_stream, require_distinct
from rtdecode.streaming.event_log import EventLog
from rtdecode.streaming.follower import Follower
from rtdecode.streaming.health import StreamHealth
from rtdecode.streaming.inlet import Inlet
from rtdecode.streaming.recorder import RecordedStream, Recorder


class Capture(ExitStack):
    """Open it inside a `with`. If a stream is lost, it calls `on_alarm` and records the rest."""

    def __init__(self, on_alarm: Callable[[str], None]) -> None:
        super().__init__()
        self.alarms: list[RtdecodeError] = []
        self.streams: dict[str, tuple[Inlet, RecordedStream]] = {}
        self._health: dict[str, StreamHealth] = {}
        self._followers: dict[str, Follower] = {}
        self._on_alarm = on_alarm
        self._started = time.monotonic()

    def open(
        self, path: PathLike, names: Sequence[str], force: bool, log: EventLog | None = None
    ) -> Self:
        """A `log` is stored beside the streams."""
        found = [find_stream(name) for name in names]
        require_distinct(found)
        inlets = [self.enter_context(closing(Inlet(stream))) for stream in found]
        self._recorder = Recorder(path, force, self._alarm)
        self.callback(self._recorder.close)
        for name, inlet in zip(names, inlets, strict=True):
            self.streams[name] = inlet, self._recorder.add_inlet(inlet)
        if log:
            log.store_with(self._recorder.add_log())
        self._recorder.start()
        for name, inlet in zip(names, inlets, strict=True):
            health = self._health[name] = StreamHealth(inlet.description)
            self._followers[name] = Follower(inlet, self._alarm, self._on_alarm, health.update)
            self.callback(self._followers[name].close)
        self._started = time.monotonic()
        return self

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_full(self) -> bool:
        return self._recorder.failure is not None

    @property
    def silent(self) -> dict[str, float]:
        """The streams that have stopped, and for how many seconds."""
        return {name: f.inlet.silent_seconds for name, f in self._followers.items() if f.trouble}

    @property
    def summary(self) -> tuple[str, ...]:
        """A line for each stream."""
        silent = self.silent
        return tuple(
            f"{name}: {recorded.n_samples:,} samples"
            + (f", and none for the last {silent[name]:.0f} s" if name in silent else "")
            + "".join(f", with {trouble}" for trouble in self._health[name].troubles)
            for name, (_, recorded) in self.streams.items()
        )

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """Until `stop` is set, `seconds` have passed, or the file can take no more."""
        limit = math.inf if seconds is None else seconds
        while self.seconds < limit and not self.is_full and not stop.wait(0.02):
            pass

    def _alarm(self, error: RtdecodeError) -> None:
        self.alarms.append(error)
        self._on_alarm(f"{error} What was recorded so far is readable.")
