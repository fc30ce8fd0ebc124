"""Calibration: record ECoG and motion, train on them, and go live."""

import uuid
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QFormLayout, QLineEdit, QWidget

from rtdecode.errors import RtdecodeError
from rtdecode.files import atomic_file
from rtdecode_viewer import theme
from rtdecode_viewer.jobs import Job
from rtdecode_viewer.messages import Captured, Notice, Step, Trained
from rtdecode_viewer.pages import StepBar, centred
from rtdecode_viewer.reading_options import ask_reading_options
from rtdecode_viewer.widgets import button, label, row, stamped
from rtdecode_viewer.workspace import StreamChooser, Workspace


class CalibratePage(QWidget):
    go_live = pyqtSignal(str, str)  # the ECoG's stream and the motion's

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.capture, self.training = Job(self), Job(self)
        self.recording: Path | None = None
        self.ecog, self.motion = StreamChooser(workspace, False), StreamChooser(workspace, True)
        self.record_button = button("", self.toggle_recording, "Ctrl+R")
        self.train_button = button("", self.toggle_training, "Ctrl+T")
        self.save_button = button("Save model…", self.save, "Ctrl+S")
        self.live_button = button(
            "▶ Go live", lambda: self.go_live.emit(self.ecog.key, self.motion.key)
        )
        self.targets = QLineEdit()
        self.targets.setPlaceholderText("Every marker; or names, separated by commas")
        self.recorded = label("Five to ten minutes of varied movement is a good start.", wrap=True)
        self.progress, self.score, self.details = StepBar(), label(), label(wrap=True)
        self._open_button = button("Use a file…", self._ask_for_recording)
        self._options_button = button("Reading options…", self._ask_options)
        self._workspace, self._shell = workspace, workspace.shell
        self._options: dict[str, Any] = {}
        self._model: Path | None = None
        self._trained: Trained | None = None

        form = QFormLayout()
        form.setVerticalSpacing(11)
        form.addRow(label("1  Record", "title"))
        form.addRow("ECoG", self.ecog)
        form.addRow("Motion", self.motion)
        form.addRow("", row(self.record_button, self._open_button, self._options_button, None))
        form.addRow("", self.recorded)
        form.addRow(label("2  Train", "title"))
        form.addRow("Targets", self.targets)
        form.addRow("", row(self.train_button, self.progress, None))
        form.addRow(label("3  Decode", "title"))
        form.addRow("", self.score)
        form.addRow("", self.details)
        form.addRow("", row(self.save_button, self.live_button, None))
        self.setLayout(centred(form))
        workspace.changed.connect(self._refresh)
        self.ecog.currentIndexChanged.connect(self._refresh)
        self._show_result(None)

    @property
    def busy(self) -> bool:
        return self.capture.running or self.training.running

    def toggle_recording(self) -> None:
        if self.capture.running:
            self.capture.stop()
        elif path := self._shell.ask_where_to_save("Record to", stamped("calibration", ".xdf")):
            streams = [key for key in (self.ecog.key, self.motion.key) if key]
            self.recording, self._options = None, {}
            self._shell.banner.hide()
            self._shell.status.set_source(self.ecog.key, simulated=False)
            self._shell.status.set_idle("Connecting")
            ended = partial(self._captured, path)
            self.capture.start(
                "capture", self._receive, ended, path=path, streams=streams, lan=self._workspace.lan
            )
            self._workspace.changed.emit()

    def use_recording(self, path: Path) -> None:
        self.recording = path
        self.recorded.setText(f"Training data: {path}")
        self._refresh()

    def toggle_training(self) -> None:
        if self.training.running:
            self.training.cancel()
            self._training_ended(None)
            return
        self._shell.banner.hide()
        self._shell.status.set_idle("Training")
        self._show_result(None)
        self._model = self._workspace.scratch / f"{uuid.uuid4().hex}.rtd"
        self.progress.show_step(Step("Starting", 0))
        self.training.start(
            "train",
            self._receive,
            self._training_ended,
            recording=self.recording,
            options=self._options,
            targets=[name.strip() for name in self.targets.text().split(",") if name.strip()],
            model=self._model,
        )
        self._workspace.changed.emit()

    def save(self) -> None:
        assert self._model and self._trained and self.recording  # noqa: PT018
        if path := self._shell.ask_where_to_save("Save the model", f"{self.recording.stem}.rtd"):
            try:
                with atomic_file(path, force=True) as file:  # the dialog has asked
                    file.write(self._model.read_bytes())
            except RtdecodeError as error:
                self._shell.banner.tell(str(error))
                return
            self._shell.remember(path)
            self._shell.banner.tell(f"Saved {path}.", trouble=False)
            self._workspace.use_model(path, path.name, self._trained)

    def _ask_for_recording(self) -> None:
        if path := self._shell.ask_what_to_open("Train on"):
            self._options = {}
            self.use_recording(path)

    def _ask_options(self) -> None:
        self._options = ask_reading_options(self, self._options) or self._options

    def _receive(self, message: Captured | Notice | Step | Trained) -> None:
        if isinstance(message, Captured):
            self.recorded.setText(message.summary)
            self._shell.status.set_source(self.ecog.key, message.simulated)
            self._shell.status.set_idle("Calibrating", message.seconds, message.stalled)
        elif isinstance(message, Notice):
            self._shell.banner.tell(message.text)
        elif isinstance(message, Step):
            self.progress.show_step(message)
        elif self._model:
            self._show_result(message)
            self._workspace.use_model(self._model, "not saved yet", message)

    def _captured(self, path: Path, failure: str | None) -> None:
        if not failure:
            summary = self.recorded.text()
            self.use_recording(path)
            self.recorded.setText(f"{self.recorded.text()} ({summary})")
            self._shell.remember(path)
        self._training_ended(failure)

    def _training_ended(self, failure: str | None) -> None:
        self._shell.status.set_idle("Idle")
        self._workspace.report(failure)
        self._workspace.changed.emit()

    def _show_result(self, trained: Trained | None) -> None:
        self._trained = trained
        colour = theme.MUTED if not trained else theme.GOOD if trained.beats_chance else theme.BAD
        self.score.setStyleSheet(f"color: {colour}; font: 600 20px;")
        self.score.setText(trained.headline if trained else "No score yet")
        self.details.setText(trained.details if trained else "")
        self._refresh()

    def _refresh(self) -> None:
        capturing, training = self.capture.running, self.training.running
        for widget in (self.ecog, self.motion, self._open_button, self.targets):
            widget.setEnabled(not self.busy)
        self.record_button.setText("■ Stop recording" if capturing else "● Record…")
        self.record_button.setEnabled(capturing or (bool(self.ecog.key) and not training))
        self.train_button.setText("Cancel" if training else "Train")
        self.train_button.setEnabled(self.recording is not None)
        self._options_button.setEnabled(self.recording is not None and not self.busy)
        self.progress.setVisible(training)
        for widget in (self.save_button, self.live_button):
            widget.setEnabled(bool(self._trained and self.recording) and not self.busy)
