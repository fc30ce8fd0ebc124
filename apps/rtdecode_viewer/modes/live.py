"""Live decoding: the strip of controls above the dashboard."""

from pathlib import Path

from PyQt5.QtWidgets import QCheckBox, QLineEdit, QWidget

from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode_viewer.modes.workspace import StreamChooser, Workspace
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Hold, Notice
from rtdecode_viewer.widgets import button, label, row, stamped
from rtdecode_viewer.wording import ALLOW_CHANCE


class LiveControls(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.job = Job(self)
        self.ecog, self.motion = StreamChooser(workspace, False), StreamChooser(workspace, True)
        self.publish, self.record = QCheckBox("Publish as"), QCheckBox("Record")
        self.publish_name = QLineEdit("rtdecode")
        self.publish_name.setMaximumWidth(130)
        self.allow_chance = QCheckBox(ALLOW_CHANCE)
        self.allow_chance.setToolTip("Publish although this model is no better than chance")
        self.start_button = button("", self.toggle, "Ctrl+Return")
        self.start_button.setMinimumWidth(100)
        self._workspace, self._shell = workspace, workspace.shell
        self._recording: Path | None = None
        self._awaited: tuple[str, str] | None = None

        self._settings = (
            self.ecog,
            self.motion,
            self.publish,
            self.publish_name,
            self.allow_chance,
            self.record,
        )
        layout = row(
            label("ECoG"), self.ecog, label("Motion"), *self._settings[1:], self.start_button
        )
        layout.setContentsMargins(10, 6, 10, 6)
        layout.setSpacing(10)
        layout.setStretch(1, 1)
        layout.setStretch(3, 1)
        self.setLayout(layout)
        self._shell.dashboard.reason.hold_asked.connect(lambda held: self.job.send(Hold(held)))
        workspace.changed.connect(self._refresh)
        workspace.model_replaced.connect(lambda: self.allow_chance.setChecked(False))
        for chooser in (self.ecog, self.motion):
            chooser.currentIndexChanged.connect(self._refresh)
        self._refresh()

    def start_on(self, ecog: str, motion: str) -> None:
        """Start as soon as these streams are there."""
        self.ecog.want(ecog)
        self.motion.want(motion)
        self._awaited = (ecog, motion)
        self._refresh()

    def toggle(self) -> None:
        self._awaited = None
        if self.job.running:
            self.job.stop()
            return
        self._recording = None
        if self.record.isChecked():
            self._recording = self._shell.ask_where_to_save("Record to", stamped("session", ".xdf"))
            if not self._recording:
                return
        self._shell.banner.hide()
        self._shell.status.set_idle("Connecting")
        self.job.start(
            "live",
            self._receive,
            self._ended,
            model=self._workspace.model,
            stream=self.ecog.key,
            motion=self.motion.key or None,
            publish=self.publish_name.text() if self.publish.isChecked() else None,
            allow_chance=self.allow_chance.isChecked(),
            record=self._recording,
            lan=self._workspace.lan,
        )
        self._workspace.changed.emit()

    def _receive(self, message: Scene | Update | Frozen | Notice) -> None:
        if isinstance(message, Notice):
            self._shell.banner.tell(message.text)
        else:
            self._shell.receive(message)

    def _ended(self, failure: str | None) -> None:
        self._shell.status.set_idle("Stopped")
        self._shell.dashboard.reason.hide()
        self._workspace.report(failure)
        if self._recording and self._recording.exists():
            self._shell.remember(self._recording)
            if not self._shell.banner.isVisible():
                self._shell.banner.tell(f"Recorded {self._recording}.", trouble=False)
        self._workspace.changed.emit()

    def _refresh(self) -> None:
        running, ready = self.job.running, bool(self._workspace.model and self.ecog.key)
        for widget in self._settings:
            widget.setEnabled(not running)
        described = self._workspace.described
        self.allow_chance.setVisible(described is not None and not described.beats_chance)
        self.start_button.setText("■ Stop" if running else "▶ Start")
        self.start_button.setEnabled(running or ready)
        if ready and (self.ecog.key, self.motion.key) == self._awaited:
            self.toggle()
