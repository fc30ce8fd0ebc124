"""Calibration: record ECoG and motion, train on them, and go live."""

import uuid
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QFormLayout, QLineEdit, QMessageBox, QWidget

from rtdecode._core.errors import RtdecodeError
from rtdecode._core.files import atomic_file, require_separate
from rtdecode.recordings.belongings import files_of
from rtdecode_viewer import theme
from rtdecode_viewer.modes.reading_options import ask_reading_options
from rtdecode_viewer.modes.workspace import StreamChooser, Workspace
from rtdecode_viewer.panels.pages import StepBar, centred
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Captured, Notice, Step, Trained
from rtdecode_viewer.widgets import button, label, row, stamped
from rtdecode_viewer.wording import for_window


@dataclass
class _Result:
    """A model that was trained here. `path` is our own copy, and `saved` the user's."""

    path: Path
    trained: Trained
    suggested_name: str
    saved: Path | None = None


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
        self.live_button = button("▶ Go live", self._go_live)
        self.targets = QLineEdit()
        self.targets.setPlaceholderText("Every marker; or names, separated by commas")
        self.recorded = label("Five to ten minutes of varied movement is a good start.", wrap=True)
        self.progress, self.score, self.details = StepBar(), label(), label(wrap=True)
        self._open_button = button("Use a file…", self._ask_for_recording)
        self._options_button = button("Reading options…", self._ask_options)
        self._workspace, self._shell = workspace, workspace.shell
        self._options: dict[str, Any] = {}
        self._result: _Result | None = None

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
        self._refresh()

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
        assert self.recording
        model = self._workspace.scratch / f"{uuid.uuid4().hex}.rtd"
        self.progress.show_step(Step("Starting", 0))
        self.training.start(
            "train",
            partial(self._receive_training, model, f"{self.recording.stem}.rtd"),
            self._training_ended,
            recording=self.recording,
            options=self._options,
            targets=[name.strip() for name in self.targets.text().split(",") if name.strip()],
            model=model,
        )
        self._workspace.changed.emit()

    def save(self) -> None:
        result = self._result
        assert result
        if path := self._shell.ask_where_to_save("Save the model", result.suggested_name):
            inputs = filter(None, [self.recording, self._options.get("motion")])
            try:
                require_separate(path, [file for each in inputs for file in files_of(Path(each))])
                with atomic_file(path, force=True) as file:  # the dialog confirmed any replacing
                    file.write(result.path.read_bytes())
            except RtdecodeError as error:
                self._shell.banner.tell(str(error))
                return
            result.saved = path
            self._shell.remember(path)
            self._shell.banner.tell(f"Saved {path}.", trouble=False)
            if self._workspace.model == result.path:
                self._use(result)

    def offer_to_save(self) -> bool:
        """False if a model is still unsaved, and the user wants to keep it."""
        if not (result := self._result) or result.saved:
            return True
        answers = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self._shell,
            "rtdecode",
            "Save the model that you trained?",
            answers.Save | answers.Discard | answers.Cancel,
            answers.Save,
        )
        if answer == answers.Save:
            self.save()
        return bool(answer == answers.Discard or result.saved)

    def _ask_for_recording(self) -> None:
        if path := self._shell.ask_what_to_open("Train on"):
            self._options = {}
            self.use_recording(path)

    def _ask_options(self) -> None:
        self._options = ask_reading_options(self, self._options) or self._options

    def _receive(self, message: Captured | Notice | Step) -> None:
        if isinstance(message, Captured):
            self.recorded.setText(message.summary)
            self._shell.status.set_source(self.ecog.key, message.simulated)
            self._shell.status.set_idle("Calibrating", message.seconds, message.stalled)
        elif isinstance(message, Notice):
            self._shell.banner.tell(message.text)
        else:
            self.progress.show_step(message)

    def _receive_training(self, model: Path, name: str, message: Notice | Step | Trained) -> None:
        if isinstance(message, Trained):
            self._result = _Result(model, message, name)
            self._use(self._result)
        else:
            self._receive(message)

    def _use(self, result: _Result) -> None:
        name = result.saved.name if result.saved else "not saved yet"
        self._workspace.use_model(result.path, name, result.trained)

    def _go_live(self) -> None:
        """Decode with the model that was trained here, even if another has been opened since."""
        assert self._result
        self._use(self._result)
        self.go_live.emit(self.ecog.key, self.motion.key)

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

    def _show_score(self, trained: Trained | None) -> None:
        colour = theme.MUTED
        if trained:
            colour = theme.GOOD if trained.is_reliable else theme.CAUTION
            colour = colour if trained.beats_chance else theme.BAD
        self.score.setStyleSheet(f"color: {colour}; font: 600 20px;")
        self.score.setText(trained.headline if trained else "No score yet")
        self.details.setText(for_window(trained.details) if trained else "")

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
            widget.setEnabled(self._result is not None and not self.busy)
        self._show_score(self._result.trained if self._result and not training else None)
