"""Printing that can neither block nor fail, for the commands that run a session.

After Ctrl-S, or with a pipe or a disk that is full, an ordinary `print` waits for ever or raises.
That must not keep a session from being held or ended. So one thread does all the real writing.
"""

import functools
import io
import os
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any, ParamSpec, TextIO

P = ParamSpec("P")

_MOST_WAITING = 5000  # pieces of text; any more are dropped
_LAST_WAIT_SECONDS = 2.0


def never_blocked_by_printing(command: Callable[P, None]) -> Callable[P, None]:
    """If its output is still blocked when the command is done, the process ends without it."""

    @functools.wraps(command)
    def guarded(*arguments: P.args, **options: P.kwargs) -> None:
        pieces: queue.Queue[tuple[TextIO, str] | None] = queue.Queue()
        writer = threading.Thread(target=_write, args=(pieces,), daemon=True)
        writer.start()
        try:
            with (
                redirect_stdout(_Queued(sys.stdout, pieces)),
                redirect_stderr(_Queued(sys.stderr, pieces)),
            ):
                command(*arguments, **options)
        finally:
            pieces.put(None)
            with suppress(KeyboardInterrupt):
                writer.join(_LAST_WAIT_SECONDS)
            if writer.is_alive():  # Python's own exit would wait for the same output
                os._exit(1)

    return guarded


class _Queued(io.TextIOBase):
    def __init__(self, real: TextIO | None, pieces: queue.Queue[Any]) -> None:
        self._real, self._pieces = real, pieces

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._real.encoding if self._real else "utf-8"

    def isatty(self) -> bool:
        return bool(self._real and self._real.isatty())

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError("Only text can be printed.")
        if self._real and self._pieces.qsize() < _MOST_WAITING:
            self._pieces.put((self._real, text))
        return len(text)


def _write(pieces: queue.Queue[tuple[TextIO, str] | None]) -> None:
    for stream, text in iter(pieces.get, None):
        try:
            stream.write(text)
            stream.flush()
        except OSError:  # a closed pipe or a full disk, which would fail again as Python exits
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, stream.fileno())
            os.close(null)
