"""Running a task in a process of its own, so that the window neither freezes nor slows it."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from PyQt5.QtCore import QObject, Qt, pyqtSignal

from rtdecode._core.worker import Worker

_FINISH_SECONDS = 15.0


def _sparing_a_core() -> dict[str, str]:
    """Linear algebra slows many times over if one of its threads must share with the window."""
    threads = str(max(1, (os.cpu_count() or 1) - 1))
    return {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", threads)}


class Job(QObject):
    """Runs one of `tasks` at a time, in a `Worker`. Callbacks come in the window's thread.

    `on_end` gets the reason if the task failed, and otherwise `None`. After `cancel`, neither
    callback is called again.
    """

    _arrived = pyqtSignal(int, object, object)  # the run's number, a callback, and its argument

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.task = ""
        self._worker: Worker | None = None
        self._started: list[Worker] = []  # cancelled ones too, until they have ended
        self._run_number = 0
        self._arrived.connect(self._dispatch, Qt.ConnectionType.QueuedConnection)

    @property
    def running(self) -> bool:
        return self._worker is not None

    def start(
        self,
        task: str,
        on_message: Callable[[Any], None],
        on_end: Callable[[str | None], None],
        **arguments: Any,
    ) -> None:
        def ended(error: Exception | None) -> None:
            self._worker = None
            on_end(str(error) if error else None)

        self.cancel()
        self.task = task
        self._worker = Worker(
            "rtdecode_viewer.processes.tasks:run",
            {"name": task, "arguments": arguments},
            partial(self._arrived.emit, self._run_number, on_message),
            partial(self._arrived.emit, self._run_number, ended),
            _sparing_a_core(),
        )
        self._started = [*(worker for worker in self._started if worker.running), self._worker]

    def send(self, message: object) -> None:
        """Pass a message to the task, if it is still running."""
        if self._worker:
            with suppress(OSError):
                self._worker.send(message)

    def stop(self) -> None:
        """Ask the task to finish. `on_end` follows."""
        if self._worker:
            self._worker.stop()

    def cancel(self) -> None:
        """End the task at once. Use it only for a task that has no file to close."""
        self._run_number += 1
        if self._worker:
            self._worker.kill()
            self._worker = None

    def finish(self) -> None:
        """Let the task close its files, and leave no process behind."""
        for worker in self._started:
            worker.finish(_FINISH_SECONDS)
        self.cancel()

    def _dispatch(self, run_number: int, callback: Callable[[Any], None], argument: Any) -> None:
        if run_number == self._run_number:
            callback(argument)
