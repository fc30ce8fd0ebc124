"""Keeping up with a stream on a thread of its own, for its inlet's tap and listeners."""

import threading
from collections.abc import Callable

from rtdecode._core.errors import RtdecodeError, StreamError
from rtdecode.streaming.inlet import Inlet
from rtdecode.streaming.silence import Silence

_REST_SECONDS = 0.02  # between pulls, which leaves the interpreter to the decoding thread


class Follower:
    """Pulls until closed.

    If the stream stops, and again when it returns, `on_silence` gets a message. `trouble` holds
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
        self.trouble = ""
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
        if stopped and not self.trouble:
            self.trouble = f"The stream {name} has stopped. Check its source, and restart it."
            self._on_silence(self.trouble)
        elif self.trouble and not stopped:
            self.trouble = ""
            self._on_silence(f"The stream {name} is back, after {waited:.0f} s with no samples.")
