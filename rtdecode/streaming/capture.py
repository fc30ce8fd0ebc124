"""Recording several streams to one file, which is how a lab collects training data."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Self

from rtdecode._core.errors import InputError, RtdecodeError
from rtdecode._core.files import PathLike
from rtdecode.streaming.discovery import find_stream
from rtdecode.streaming.follower import Follower
from rtdecode.streaming.health import StreamHealth
from rtdecode.streaming.inlet import SILENT_SECONDS, Inlet
from rtdecode.streaming.recorder import RecordedStream, Recorder


class Capture(ExitStack):
    """Open it inside a `with`. If a stream is lost, it calls `on_alarm` and records the rest."""

    def __init__(self, on_alarm: Callable[[str], None]) -> None:
        super().__init__()
        self.alarms: list[RtdecodeError] = []
        self.streams: dict[str, tuple[Inlet, RecordedStream]] = {}
        self._health: dict[str, StreamHealth] = {}
        self._on_alarm = on_alarm
        self._started = time.monotonic()

    def open(self, path: PathLike, names: Sequence[str], force: bool) -> Self:
        found = [find_stream(name) for name in names]
        if len({stream.uid for stream in found}) < len(found):
            raise InputError("A stream is named twice. Name each once.")
        inlets = [self.enter_context(closing(Inlet(stream))) for stream in found]
        self._recorder = Recorder(path, force, self._alarm)
        self.callback(self._recorder.close)
        for name, inlet in zip(names, inlets, strict=True):
            self.streams[name] = inlet, self._recorder.add_inlet(inlet)
        self._recorder.start()
        for name, inlet in zip(names, inlets, strict=True):
            health = self._health[name] = StreamHealth(inlet.description)
            self.callback(Follower(inlet, self._alarm, health.update).close)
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
        """The regular streams that have stalled, and for how many seconds."""
        return {
            name: inlet.silent_seconds
            for name, (inlet, _) in self.streams.items()
            if inlet.description.rate > 0 and inlet.silent_seconds > 2 * SILENT_SECONDS
        }

    @property
    def summary(self) -> str:
        silent = self.silent
        return "; ".join(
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
