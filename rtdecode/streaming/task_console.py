"""A task as an operator runs it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rtdecode.decoding import display
from rtdecode.model.model import Model
from rtdecode.recordings.operator_log import Kind
from rtdecode.recordings.task_log import End, Entry, Update
from rtdecode.streaming.console import Console
from rtdecode.streaming.event_log import EventLog

if TYPE_CHECKING:
    from rtdecode.streaming.task_session import TaskSession


class TaskConsole(Console):
    """A hold pauses the task. `deliver` also gets a `TaskScene` with each update.

    `on_model` gets each model that takes over.
    """

    def __init__(
        self,
        session: "TaskSession",
        log: EventLog,
        deliver: Callable[[Any], None],
        on_model: Callable[[Model], None],
    ) -> None:
        self._task, self._deliver_scene, self._on_model = session.task, deliver, on_model
        self._model = session.task.model
        session.on_entry = self._see_entry
        super().__init__(session, log, deliver)

    def skip(self) -> None:
        self._task.skip()
        self._log.add(Kind.CONTROL, "Skipped.")

    def set_assistance(self, assistance: float | None) -> None:
        self._task.set_assistance(assistance)
        how = "fades by itself" if assistance is None else f"is fixed at {assistance:.0%}"
        self._log.add(Kind.CONTROL, f"Assistance {how}.")

    def _log_the_end(self) -> None:
        if self._task.scene.phase != "finished":
            self._log.add(Kind.CONTROL, "Stopped before the end of the protocol.")

    def _see(self, update: display.Update | display.Frozen) -> None:
        super()._see(update)
        self._deliver_scene(self._task.scene)
        if self._model is not self._task.model:
            self._model = self._task.model
            self._on_model(self._model)

    def _see_entry(self, entry: Entry) -> None:
        if isinstance(entry, Update):
            self._log.add(Kind.UPDATE, f"{entry.described}.")
        elif isinstance(entry, End):
            self._log.add(Kind.STATUS, "The protocol is complete.")
