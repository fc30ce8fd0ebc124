"""A task as an operator runs it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rtdecode.decoding import display
from rtdecode.recordings.operator_log import Kind
from rtdecode.recordings.task_log import End, Entry, Update
from rtdecode.streaming.console import Console
from rtdecode.streaming.event_log import EventLog

if TYPE_CHECKING:
    from rtdecode.streaming.task_session import TaskSession


class TaskConsole(Console):
    """A hold pauses the task. `deliver` also gets a `TaskScene` with each update."""

    def __init__(
        self, session: "TaskSession", log: EventLog, deliver: Callable[[Any], None]
    ) -> None:
        self._task, self._deliver_scene = session.task, deliver
        session.on_entry = self._see_entry
        super().__init__(session, log, deliver)

    def skip(self) -> None:
        self._task.skip()
        self._log.add(Kind.CONTROL, "Skipped.")

    def set_assistance(self, assistance: float | None) -> None:
        self._task.set_assistance(assistance)
        how = "fades by itself" if assistance is None else f"is fixed at {assistance:.0%}"
        self._log.add(Kind.CONTROL, f"Assistance {how}.")

    def _see(self, update: display.Update | display.Frozen) -> None:
        super()._see(update)
        self._deliver_scene(self._task.scene)

    def _see_entry(self, entry: Entry) -> None:
        if isinstance(entry, Update):
            self._log.add(
                Kind.UPDATE,
                f"Update {entry.number}: r {entry.r:.2f}, where chance is {entry.chance_r:.2f}.",
            )
        elif isinstance(entry, End):
            self._log.add(Kind.STATUS, "The protocol is complete.")
