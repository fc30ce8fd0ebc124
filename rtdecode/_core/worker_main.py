"""The child's side of a `Worker`: it calls the function, and links it to the parent."""

import os
import pickle
import pkgutil
import queue
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple, NoReturn

from rtdecode._core.errors import RtdecodeError


class Raised(NamedTuple):
    """The last message of a function that bad input has ended."""

    error: Exception


class Link:
    """A worker function's connection to its parent.

    Attributes
    ----------
    stop : threading.Event
        Set when the parent asks the function to return, or has died.
    """

    def __init__(self, from_parent: Iterator[Any], to_parent: IO[bytes]) -> None:
        self.stop = threading.Event()
        self._to_parent = to_parent
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(from_parent,), daemon=True).start()

    def send(self, message: object) -> None:
        """Send from any thread. The message is dropped if the parent has died."""
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with suppress(OSError):
            self._to_parent.write(data)
            self._to_parent.flush()

    def receive(self, timeout: float | None = None) -> Any:
        """The parent's next message, or `None` after `timeout` seconds or when no more can come."""
        try:
            message = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        if message is None:
            self._inbox.put(None)  # so that later calls do not wait either
        return message

    def _listen(self, from_parent: Iterator[Any]) -> None:
        try:
            for message in from_parent:
                self._inbox.put(message)
        except Exception:  # a message names a class that cannot be imported here
            _crash()
        self.stop.set()
        self._inbox.put(None)


def yield_to_decoding() -> None:
    """Lower this process's priority, so that on few cores the decoder never waits for it."""
    if sys.platform != "win32":
        os.nice(10)


def messages_in(pipe: IO[bytes]) -> Iterator[Any]:
    """Unpickle until the pipe ends, which may be in the middle of a message."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def main() -> NoReturn:
    """Call the function that the command line names. Its keywords are the first message."""
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints goes to the log, and not among the messages
    try:
        from_parent = messages_in(os.fdopen(take_standard_input(), "rb"))
        arguments = next(from_parent)
        function = pkgutil.resolve_name(sys.argv[1])
        link = Link(from_parent, to_parent)
        try:
            function(link, **arguments)
        except (RtdecodeError, OSError) as error:
            link.send(Raised(error))
    except BaseException:
        _crash()
    os._exit(0)  # a normal exit would wait for any threads that the function has left running


def _crash() -> NoReturn:
    traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)


def take_standard_input() -> int:
    """Returns a new descriptor for it, and leaves the null device in its old place.

    On Windows a read that waits on a pipe blocks every other use of that pipe. OpenBLAS examines
    standard input as it loads, so importing numpy or scipy would hang until the read returned.
    """
    own, null = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    return own
