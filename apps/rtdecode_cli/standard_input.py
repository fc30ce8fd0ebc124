"""Listening to standard input: single keys from a terminal, and lines from anything else.

The input may be closed, at its end, or the terminal of a background job. None of that disturbs
the work.
"""

import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from rtdecode._core.worker_main import take_standard_input

if TYPE_CHECKING:
    from rtdecode.streaming.session.controls import MeansOfHolding

_POLL_SECONDS = 0.05
_ESCAPE = "\x1b"

Handler = Callable[[str], None]


def is_terminal() -> bool:
    descriptor = _descriptor()
    return descriptor is not None and os.isatty(descriptor)


def is_attended() -> bool:
    """Whether a command can come now, which it cannot to a job in the background."""
    descriptor = _descriptor()
    return descriptor is not None and (not os.isatty(descriptor) or _in_foreground(descriptor))


@contextmanager
def listening(on_key: Handler, on_line: Handler, means: "MeansOfHolding") -> Iterator[None]:
    """The handlers are called on another thread. `means` is told if that ends or crashes."""
    if (descriptor := _descriptor()) is None:
        yield
        return
    closing, keys = threading.Event(), os.isatty(descriptor)
    if sys.platform == "win32" and not keys:  # there the read itself waits
        descriptor = take_standard_input()
    read, handler = (_read_keys, on_key) if keys else (_read_lines, on_line)

    def listen() -> None:
        try:
            read(descriptor, handler, closing)
        except Exception as error:
            means.crash(repr(error))
        means.end()

    thread = threading.Thread(target=listen, daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        if keys:  # it has the terminal's settings to restore
            thread.join()


def _descriptor() -> int | None:
    try:
        # If the input was closed at the start, descriptor 0 now belongs to some other file.
        return None if sys.stdin is None else sys.stdin.fileno()
    except (OSError, ValueError):
        return None


def _has_input(descriptor: int) -> bool:
    """Windows cannot wait for a pipe, so there the read itself waits."""
    return sys.platform == "win32" or bool(select.select([descriptor], [], [], _POLL_SECONDS)[0])


def _read_lines(descriptor: int, on_line: Handler, closing: threading.Event) -> None:
    pending = b""
    with suppress(OSError):  # such as the unreadable input that nohup leaves
        while not closing.is_set():
            if _has_input(descriptor):
                data = os.read(descriptor, 4096)
                *lines, pending = (pending + (data or b"\n")).split(b"\n")
                for line in lines:
                    on_line(line.decode(errors="replace"))
                if not data:
                    return


if sys.platform == "win32":
    import msvcrt

    def _read_keys(descriptor: int, on_key: Handler, closing: threading.Event) -> None:
        while not closing.wait(_POLL_SECONDS):
            while msvcrt.kbhit():
                if (key := msvcrt.getwch()) in "\0\xe0":
                    msvcrt.getwch()  # the second half of an arrow or function key
                else:
                    on_key(key)

    def _in_foreground(descriptor: int) -> bool:
        return True

else:
    import termios
    import tty

    def _read_keys(descriptor: int, on_key: Handler, closing: threading.Event) -> None:
        # These would stop the whole process if it moved to the background at the wrong moment.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTIN, signal.SIGTTOU})
        before = None
        while not closing.is_set():
            with suppress(OSError, termios.error):  # the terminal may have hung up
                if _in_foreground(descriptor):
                    modes = termios.tcgetattr(descriptor)
                    if modes[tty.LFLAG] & termios.ICANON:  # at first, and after Ctrl-Z and `fg`
                        before = modes
                        tty.setcbreak(descriptor, termios.TCSANOW)  # after Ctrl-S, others wait
                    if not _has_input(descriptor):
                        continue
                    # What follows an escape is an arrow or function key, spelled in letters.
                    text = os.read(descriptor, 4096).decode(errors="replace")
                    for key in text.partition(_ESCAPE)[0]:
                        on_key(key)
                    if text:
                        continue
            closing.wait(_POLL_SECONDS)
        with suppress(termios.error):
            if before and _in_foreground(descriptor):
                termios.tcflush(descriptor, termios.TCIFLUSH)
                termios.tcsetattr(descriptor, termios.TCSANOW, before)

    def _in_foreground(descriptor: int) -> bool:
        try:
            return os.tcgetpgrp(descriptor) == os.getpgrp()
        except OSError:  # it is not our controlling terminal, so there is no job control
            return True
