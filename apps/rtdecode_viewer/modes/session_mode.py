"""What the modes that run a live session share."""

from typing import Any

from PyQt5.QtWidgets import QWidget

from rtdecode_viewer.modes.mode import Mode
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.log import LogPanel
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Command, Hold
from rtdecode_viewer.widgets import side_column


class SessionMode(Mode):
    """The session is its `job`. It shows on the dashboard, with `panels` and the log beside it."""

    def __init__(self, workspace: Workspace, *panels: QWidget) -> None:
        super().__init__(workspace)
        self.job, self.log = Job(self), LogPanel()
        self._column = side_column(*panels, self.log)
        self._shell.dashboard.aside.keep(self._column)
        self._shell.dashboard.reason.hold_asked.connect(self._hold)
        self.log.noted.connect(lambda text: self._ask("note", text=text))
        workspace.logged.connect(self.log.add)

    @property
    def busy(self) -> bool:
        return self.job.running

    def page(self) -> QWidget | None:
        if self._shell.dashboard.history:
            return self._shell.dashboard
        return self._shell.waiting if self.job.running else None

    def enter(self) -> None:
        self._shell.dashboard.aside.show_only(self._column)

    def stop(self) -> None:
        self.job.stop()

    def _hold(self, held: bool) -> None:
        self.job.send(Hold(held))

    def _ask(self, action: str, **arguments: Any) -> None:
        self.job.send(Command(action, arguments))

    def _show_connecting(self, source: str) -> None:
        self._shell.banner.hide()
        self._shell.clear()
        self._shell.status.set_idle("Connecting")
        self._shell.show_waiting(f"Connecting to {source}", self.stop)

    def _show_stopped(self) -> None:
        self._shell.status.set_idle("Stopped")
        self._shell.status.set_publishing("")
        self._shell.dashboard.reason.hide()
