"""The page that shows the signal without a model, and the process behind it."""

import time

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QWidget

from rtdecode.recordings.electrodes import of_channels
from rtdecode.streaming.signal_display import MonitorUpdate, SignalScene
from rtdecode_viewer import theme
from rtdecode_viewer.modes.mode import Mode
from rtdecode_viewer.modes.streams import StreamControls
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.signal_view import SignalView
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Notice
from rtdecode_viewer.widgets import Aside, row

_MOTION_SECONDS = 2.0  # a tracker that sends nothing for this long is not running


class Monitor(QWidget):
    """Several modes share it, each with its own steps in `aside`.

    A mode may set `activity` and `recording_seconds`, which the status bar then shows.
    """

    shown = pyqtSignal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.job, self.view, self.aside = Job(self), SignalView(), Aside()
        self.activity = ""
        self.recording_seconds: float | None = None
        self._workspace, self._shell = workspace, workspace.shell
        self._streams = ("", "")
        self._shows_status = True
        self._monitor_update: MonitorUpdate | None = None
        self._begun_at = 0.0
        layout = row(self.aside, self.view)
        layout.setStretch(1, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.setLayout(layout)
        self._shell.pages.addWidget(self)
        for changed in (self.view.settings_changed, self.view.marks_changed):
            changed.connect(lambda: self.job.send(self.view.settings))
        workspace.subject_changed.connect(self._show_subject)
        workspace.model_replaced.connect(self.place_electrodes)
        self.view.clear("Choose the ECoG stream above.")

    @classmethod
    def of(cls, workspace: Workspace) -> "Monitor":
        """The window's only one."""
        monitor: Monitor = workspace.shell.findChild(cls) or cls(workspace)
        return monitor

    @property
    def lacks_motion(self) -> bool:
        """Whether a motion stream is being watched, and no movement comes from it."""
        is_known = self._monitor_update and time.monotonic() - self._begun_at > _MOTION_SECONDS
        return bool(
            self._streams[1]
            and is_known
            and self._monitor_update
            and self._monitor_update.pose is None
        )

    def watch(self, ecog: str, motion: str) -> None:
        """A stream that has merely gone is still watched, so that its return is seen."""
        wanted = self._workspace.wanted
        if not motion and wanted.get(True) != "" and ecog in ("", self._streams[0]):
            motion = self._streams[1]
        if not ecog and wanted.get(False) != "":
            ecog = self._streams[0]
        if (ecog, motion) == self._streams:
            return
        self.rest()
        self._connect(ecog, motion)

    def watch_beside_session(self, ecog: str) -> None:
        """The status bar stays the session's."""
        self.rest()
        self._shows_status = False
        self.aside.show_only(None)
        self.view.show_movement(False)
        self._connect(ecog, "")

    def _connect(self, ecog: str, motion: str) -> None:
        self._streams = ecog, motion
        if ecog:
            self.view.clear("Connecting…")
            self.view.marked = self._workspace.subject.marked_in(ecog)
            arguments = {"stream": ecog, "motion": motion or None, "lan": self._workspace.lan}
            self.job.start("sessions.monitor", self._receive, self._ended, **arguments)
            self.job.send(self.view.settings)
        self.show_status()

    def rest(self) -> None:
        self.job.cancel()
        self._streams, self._monitor_update, self._shows_status = ("", ""), None, True
        self.view.clear("Choose the ECoG stream above.")

    def place_electrodes(self) -> None:
        """By the table that was opened, or else by the model."""
        subject, described = self._workspace.subject, self._workspace.described
        if scene := self.view.scene:
            known = subject.electrodes or (described and described.electrodes)
            self.view.set_electrodes(of_channels(known or {}, scene.channels))

    def show_status(self) -> None:
        status, view = self._shell.status, self.view
        if not self._shows_status:
            return
        if view.scene:
            status.set_source(view.scene.source, view.scene.simulated)
        state, colour = "Connecting" if self.job.running else "Idle", theme.MUTED
        if self.activity:
            state, colour = self.activity, theme.TEXT
        elif view.faults:
            state, colour = f"▲ {len(view.faults)} faulty", theme.CAUTION
        elif view.quality:
            state, colour = ("▲ Check", theme.CAUTION) if view.problems else ("✔ OK", theme.GOOD)
        stalled = bool(self._monitor_update and self._monitor_update.problem)
        status.set_idle(state, self.recording_seconds, stalled, colour)

    def _show_subject(self) -> None:
        self.view.marked = self._workspace.subject.marked_in(self._streams[0])
        self.view.marks_changed.emit()

    def _receive(self, message: SignalScene | MonitorUpdate | Notice) -> None:
        if isinstance(message, SignalScene):
            self._begun_at = time.monotonic()
            self._workspace.subject.see_channels(self._streams[0], message.channels)
            self.job.send(self.view.settings)
            self.view.set_scene(message)
            self.place_electrodes()
        elif isinstance(message, Notice):
            self._workspace.report(message.text)
        else:
            self._monitor_update = message
            self.view.add(message)
            self.show_status()
            self.shown.emit()

    def _ended(self, failure: str | None) -> None:
        self._monitor_update = None
        self.view.clear(failure or "", is_problem=True)
        self.show_status()


class MonitoredMode(Mode):
    """A mode that shows the chosen streams. Its `steps`, if it has any, stand beside them."""

    steps: QWidget | None = None

    def __init__(self, workspace: Workspace, records: bool = True) -> None:
        super().__init__(workspace)
        self.monitor, self.streams = Monitor.of(workspace), StreamControls(workspace, records)
        self.ecog, self.motion = self.streams.ecog, self.streams.motion
        self._is_on_show = False
        self.lay_out(self.streams)
        self.streams.changed.connect(self._follow)

    def page(self) -> QWidget | None:
        return self.monitor

    def enter(self) -> None:
        self._is_on_show = True
        self.monitor.aside.show_only(self.steps)
        self.monitor.view.show_movement(self.steps is not None)
        self._follow()
        self.monitor.show_status()

    def leave(self) -> None:
        self._is_on_show = False

    def _follow(self) -> None:
        if self._is_on_show:
            self.monitor.watch(self.ecog.key, self.motion.key)


class SignalMode(MonitoredMode):
    name = "Signal"
    purpose = "Look at every channel, with no model"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, records=False)
