"""Keeping up with a stream on a thread of its own, for its inlet's tap and listeners."""

import math
import threading
from collections import deque
from collections.abc import Callable

from rtdecode._core.errors import RtdecodeError, StreamError
from rtdecode.recordings.description import Description
from rtdecode.streaming.lsl.inlet import Inlet

_SHORTEST_SECONDS = 0.8
_MISSED_SAMPLES = 5
_PAUSES_REMEMBERED = 10

_REST_SECONDS = 0.02  # between pulls, which leaves the interpreter to the decoding thread


class Silence:
    """Knows how long a stream may say nothing before it counts as stopped.

    Numbers that come with no declared rate are judged by their recent pace. Events may pause for
    any length of time.
    """

    def __init__(self, description: Description) -> None:
        self._description = description
        self._pauses: deque[float] = deque(maxlen=_PAUSES_REMEMBERED)

    def heard_after(self, seconds: float) -> None:
        if seconds <= self.allowed_seconds:  # an outage says nothing about the usual pace
            self._pauses.append(seconds)

    @property
    def allowed_seconds(self) -> float:
        description, kind = self._description, self._description.type.lower()
        if description.rate > 0:
            pause = 1 / description.rate
        elif not description.is_numeric or kind in ("markers", "events"):
            pause = math.inf
        elif len(self._pauses) == _PAUSES_REMEMBERED:
            pause = max(self._pauses)
        else:
            pause = 0.5 if kind == "mocap" else math.inf  # motion capture never pauses for long
        return max(_SHORTEST_SECONDS, _MISSED_SAMPLES * pause)


class Follower:
    """Pulls until closed.

    If the stream stops, and again when it returns, `on_silence` gets a message. `problem` holds
    the first of those meanwhile. If it cannot go on, as when the source restarts with other
    settings, it calls `on_failure`.
    """

    def __init__(
        self,
        inlet: Inlet,
        on_failure: Callable[[RtdecodeError], None],
        on_silence: Callable[[str], None],
    ) -> None:
        self.inlet = inlet
        self.problem = ""
        self.failure: RtdecodeError | None = None
        self._on_failure, self._on_silence = on_failure, on_silence
        self._silence = Silence(inlet.description)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        last = False
        try:
            while not last:
                last = self._closing.wait(_REST_SECONDS)
                self._step()
        except RtdecodeError as error:
            self.failure = error
        except Exception as error:
            self.failure = StreamError(
                f"The stream {self.inlet.description.name} is no longer read, because of a fault "
                f"in rtdecode ({error!r}). Start again, and report the fault."
            )
        if self.failure:
            self._on_failure(self.failure)

    def _step(self) -> None:
        inlet, name = self.inlet, self.inlet.description.name
        waited = inlet.silent_seconds
        if inlet.drain():
            self._silence.heard_after(waited)
        stopped = inlet.is_gone or inlet.silent_seconds > self._silence.allowed_seconds
        if stopped and not self.problem:
            self.problem = f"The stream {name} has stopped. Check its source, and restart it."
            self._on_silence(self.problem)
        elif self.problem and not stopped:
            self.problem = ""
            self._on_silence(f"The stream {name} is back, after {waited:.0f} s with no samples.")
