"""Switching a session's published stream and its recording on and off while it runs.

Opening or closing one takes time, so another thread does that. The session's own thread only
starts and stops feeding it.
"""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from rtdecode._core.errors import RtdecodeError
from rtdecode.streaming.session.commands import Command
from rtdecode.streaming.session.controls import Controls

_CLOSING_SECONDS = 8.0  # longer than a search for a stream, or a wait for a disk that hangs


class Output(Protocol):
    def attach(self) -> str:
        """Begin to be fed. Like `detach` it must not wait, and returns the text for the log."""

    def detach(self) -> str: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class _Opened(Command):
    switch: "Switch"
    output: Output
    request: int


class Switch:
    """Holds one output at a time. `current` is the one that is being fed."""

    def __init__(self, controls: Controls, log: Callable[[str], None]) -> None:
        self.current: Output | None = None
        self._controls, self._log = controls, log
        self._n_requests = 0
        self._open: list[Output] = []  # also those that are not fed yet, or no longer
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        controls.handle(_Opened, lambda opened: opened.switch._take(opened))

    def begin_with(self, output: Output) -> None:
        """Before the session runs."""
        self._open.append(output)
        self.current = output
        self._log(output.attach())

    def change_to(self, open_next: Callable[[], Output] | None) -> None:
        """On the session's thread. The present output is fed no more from this moment."""
        self._n_requests += 1
        if output := self.current:
            self.current = None
            self._log(output.detach())
            self._work.put(partial(self._close, output))
        if open_next:
            self._work.put(partial(self._open_next, open_next, self._n_requests))

    def close(self) -> None:
        """Once the session has stopped running."""
        self.change_to(None)
        self._work.put(self._close_all)
        self._work.put(None)
        self._thread.join(_CLOSING_SECONDS)

    def _take(self, opened: _Opened) -> str | None:
        if opened.request != self._n_requests:  # something else has been asked for since
            self._work.put(partial(self._close, opened.output))
            return None
        self.current = opened.output
        return opened.output.attach()

    def _open_next(self, open_next: Callable[[], Output], request: int) -> None:
        if request == self._n_requests:
            self._open.append(output := open_next())
            self._controls.submit(_Opened(self, output, request))

    def _close(self, output: Output) -> None:
        self._open.remove(output)
        output.close()

    def _close_all(self) -> None:
        for output in self._open.copy():
            self._close(output)

    def _run(self) -> None:
        for work in iter(self._work.get, None):
            try:
                work()
            except (RtdecodeError, OSError) as error:
                self._controls.refuse(str(error))
            except Exception as error:
                self._controls.refuse(
                    f"That failed, because of a fault in rtdecode ({error!r}). Report the fault."
                )
