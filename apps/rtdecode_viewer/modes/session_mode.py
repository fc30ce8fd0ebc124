"""What the modes that run a live session share."""

from pathlib import Path
from typing import Any

from PyQt5.QtWidgets import QWidget

from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode.streaming.session.commands import Mark, Note
from rtdecode.streaming.session.log import Entry
from rtdecode_viewer.modes.mode import Mode
from rtdecode_viewer.modes.monitor import Monitor
from rtdecode_viewer.modes.streams import StreamControls
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.pages import NextStep
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Notice, Step
from rtdecode_viewer.widgets import button, label, row, side_column


class SessionMode(Mode):
    """The session is its `job`. It shows on the dashboard, with `panels` and the log beside it."""

    def __init__(self, workspace: Workspace, streams: StreamControls, *panels: QWidget) -> None:
        super().__init__(workspace)
        self.job, self.streams, self.log = Job(self), streams, workspace.new_log_panel()
        self.start_button = button("", self.toggle, "Ctrl+Return", role="primary")
        self.start_button.setMinimumWidth(110)
        self.traces_button = button("Traces", self._show_chosen, "T", "Traces, ECoG and tensor")
        self.signal_button = button("Signal", self._show_chosen, "C", "Every channel, to mark one")
        for each in (self.traces_button, self.signal_button):
            each.setCheckable(True)
        views = QWidget()
        views.setLayout(row(label("SHOW", "heading"), self.traces_button, self.signal_button))
        views.layout().setContentsMargins(0, 0, 0, 0)
        self._column = side_column(views, *panels, self.log)
        self._monitor, self._stream = Monitor.of(workspace), ""
        self._shell.aside.keep(self._column)
        self._shell.dashboard.reason.commanded.connect(self.job.send)
        self._monitor.view.marks_changed.connect(lambda: self.job.send(Mark(self._marked())))
        self.log.noted.connect(lambda text: self.job.send(Note(text)))

    @property
    def busy(self) -> bool:
        return self.job.running

    @property
    def is_under_way(self) -> bool:
        return self.job.running and self._shell.dashboard.history is not None

    def toggle(self) -> None:
        """Start or stop."""
        raise NotImplementedError

    def page(self) -> QWidget | None:
        if self.signal_button.isChecked():
            return self._monitor
        if self._shell.dashboard.history:
            return self._shell.dashboard
        return self._shell.waiting if self.job.running else None

    def next_step(self) -> NextStep:
        if self.streams.ecog.key:
            return NextStep(self._advice(), "▶ Start", self.toggle)
        return NextStep("Start the amplifier, and choose its stream above.", "▶ Start", None)

    def enter(self) -> None:
        self._shell.dashboard.show_traces(self.traces_button.isChecked())

    def stop(self) -> None:
        self.job.stop()

    def _advice(self) -> str:
        """What to know before pressing Start."""
        raise NotImplementedError

    def _begin(self, task: str, stream: str | None, **arguments: Any) -> None:
        self._stream = stream or ""
        self._shell.banner.hide()
        self._shell.clear()
        self._shell.status.set_idle("Connecting")
        self._shell.show_waiting(f"Connecting to {stream or 'a simulated participant'}", self.stop)
        given = {"stream": stream, "marked": self._marked(), "lan": self._workspace.lan}
        self.job.start(f"sessions.{task}", self._receive, self._ended, **given, **arguments)
        self._workspace.changed.emit()

    def _marked(self) -> frozenset[str]:
        return frozenset(self._workspace.subject.marked_in(self._stream))

    def _receive(self, message: object) -> None:
        match message:
            case Entry():
                self._workspace.log(message)
            case Notice():
                self._workspace.report(message.text)
            case Step():
                self._shell.waiting.show_step(message)
            case Scene():
                self._stream = self._stream or message.source
                self._shell.receive(message)
                self._workspace.changed.emit()
            case Update() | Frozen():
                self._shell.receive(message)

    def _ended(self, failure: str | None) -> None:
        self._shell.status.set_idle("Stopped")
        self._shell.status.set_publishing("")
        self._shell.dashboard.reason.hide()
        self.signal_button.setChecked(False)
        self._show_chosen()

    def _keep_recording(self, path: Path | None) -> str:
        """The news of it, if there is such a file and it is the user's."""
        if not (path and path.exists()):
            return ""
        self._workspace.note_recording(path, self._stream)
        return "" if path.parent == self._workspace.scratch else f"Recorded {path}."

    def _show_chosen(self) -> None:
        self._shell.dashboard.show_traces(self.traces_button.isChecked())
        if self.signal_button.isChecked():
            self._monitor.watch_beside_session(self._stream)
        else:
            self._monitor.rest()
        self._workspace.changed.emit()

    def _refresh(self) -> None:
        self.log.take_notes(self.is_under_way)
        self.signal_button.setEnabled(self.is_under_way)
        self.start_button.setText("■ Stop" if self.job.running else "▶ Start")
