"""Running a function in a process of its own, where it cannot hold this one's interpreter lock.

This is the parent's side, and `worker_main` is the child's. Pickled messages go to the child on
its standard input, and come back on its standard output. Its standard error is kept as a log.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from rtdecode._core.errors import RtdecodeError
from rtdecode._core.worker_main import Raised, messages_in

_ENTRY = "from rtdecode._core.worker_main import main; main()"


class CrashError(RtdecodeError):
    """A worker that was killed, or that raised an exception which bad input does not explain.

    Attributes
    ----------
    log : str
        All that it printed.
    exit_code : int
        Negative for a signal.
    """

    def __init__(self, log: str, exit_code: int) -> None:
        super().__init__(f"The work crashed: {last_line(log)} (exit code {exit_code}).")
        self.log, self.exit_code = log, exit_code


class Worker:
    """A child process that calls `function(link, **arguments)`, and ends when that returns.

    `link` is a `worker_main.Link`. The callbacks run on a thread of this object's, in the order
    of events, and must not raise. If this process dies, the child is asked to stop.

    Parameters
    ----------
    function : str
        Its name, as "package.module:function". Only the child imports it.
    arguments : mapping
        Its keywords, which are pickled.
    on_message : callable
        Called with each message that the function sends.
    on_end : callable
        Called once, after the last message: with `None` if the function returned, with the
        `RtdecodeError` or `OSError` that it raised, or else with a `CrashError`.
    environment : mapping, optional
        Variables to add to the child's environment.
    """

    def __init__(
        self,
        function: str,
        arguments: Mapping[str, object],
        on_message: Callable[[Any], None],
        on_end: Callable[[Exception | None], None],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._on_message, self._on_end = on_message, on_end
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (the reading thread closes it)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _ENTRY, function],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **(environment or {})},
            # Ctrl-C goes to the parent alone, which then stops the child. Windows has no sessions.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        self._to_child, self._from_child = self._process.stdin, self._process.stdout
        with suppress(OSError):  # it has crashed already, which `on_end` reports
            self.send(dict(arguments))
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def running(self) -> bool:
        """True until `on_end` has returned."""
        return self._reader.is_alive()

    def send(self, message: object) -> None:
        """Send anything but `None`, from any thread. It blocks while the pipe is full.

        Raises `OSError` if the child has ended, or has been asked to stop.
        """
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            self._to_child.write(data)
            self._to_child.flush()
        except ValueError as error:  # the pipe is closed
            raise BrokenPipeError("The worker takes no more messages.") from error

    def stop(self) -> None:
        """Ask the function to return. It still receives the messages that were sent before."""
        with suppress(OSError):
            self._to_child.close()

    def kill(self) -> None:
        """End the process at once. If it was still running, `on_end` gets a `CrashError`."""
        self._process.kill()

    def finish(self, seconds: float) -> None:
        """Ask it to stop, kill it if it has not after `seconds`, and wait for `on_end`."""
        deadline = threading.Timer(seconds, self.kill)
        deadline.start()  # first, because `stop` waits for any `send` that is blocked
        self.stop()
        self._reader.join()
        deadline.cancel()

    def _read(self) -> None:
        error: Exception | None = None
        with self._log, self._from_child:
            for message in messages_in(self._from_child):
                if isinstance(message, Raised):
                    error = message.error
                else:
                    self._on_message(message)
            if exit_code := self._process.wait():
                self._log.seek(0)
                error = CrashError(self._log.read().decode(errors="replace"), exit_code)
        self.stop()
        self._on_end(error)


def last_line(log: str) -> str:
    """The line of a crashed process's log that usually names the cause."""
    return (log.strip().splitlines() or ["no message"])[-1]
