"""Running a task in a process of its own, so that the window neither freezes nor slows it."""

import io
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from PyQt5.QtCore import QObject, Qt, pyqtSignal

from rtdecode_viewer.processes.launcher import last_line
from rtdecode_viewer.processes.messages import Failure

_FINISH_SECONDS = 15.0
_END = object()


class Job(QObject):
    """Runs one of `tasks` at a time. Callbacks come in the window's thread.

    `on_end` gets the reason if the task failed, and otherwise `None`. After `cancel`, neither
    callback is called again.
    """

    _arrived = pyqtSignal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process: subprocess.Popen[bytes] | None = None
        self._readers: list[threading.Thread] = []
        self._arrived.connect(self._dispatch, Qt.ConnectionType.QueuedConnection)

    @property
    def running(self) -> bool:
        return self._process is not None

    def start(
        self,
        task: str,
        on_message: Callable[[Any], None],
        on_end: Callable[[str | None], None],
        **arguments: Any,
    ) -> None:
        self.cancel()
        self._on_message, self._on_end = on_message, on_end
        self._failure: str | None = None
        log = tempfile.TemporaryFile()  # noqa: SIM115 (the reader closes it)
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "rtdecode_viewer.processes.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the window, which then stops its jobs
        )
        assert process.stdin
        process.stdin.write(pickle.dumps((task, arguments)))
        reader = threading.Thread(target=self._read, args=(process, log), daemon=True)
        self._readers = [*(r for r in self._readers if r.is_alive()), reader]
        reader.start()

    def stop(self) -> None:
        """Ask the task to finish. `on_end` follows."""
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def cancel(self) -> None:
        """End a task that has nothing to lose, at once."""
        if process := self._process:
            self._process = None
            process.kill()

    def finish(self) -> None:
        """Let the task close its files, and leave no process behind."""
        self.stop()
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_FINISH_SECONDS)
        self.cancel()
        for reader in self._readers:
            reader.join()

    def _read(self, process: "subprocess.Popen[bytes]", log: Any) -> None:
        assert process.stdout
        with log, process, io.BufferedReader(process.stdout) as replies:  # type: ignore[type-var]
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._arrived.emit(process, pickle.load(replies))
            if code := process.wait():
                log.seek(0)
                cause = last_line(log.read().decode(errors="replace"))
                self._arrived.emit(
                    process, Failure(f"The work crashed: {cause} (exit code {code}).")
                )
        self._arrived.emit(process, _END)

    def _dispatch(self, process: object, message: object) -> None:
        if process is not self._process:
            return
        if isinstance(message, Failure):
            self._failure = message.text
        elif message is _END:
            self._process = None
            self._on_end(self._failure)
        else:
            self._on_message(message)
