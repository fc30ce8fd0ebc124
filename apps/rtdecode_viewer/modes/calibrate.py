"""Calibration: record ECoG and motion, train on them, and go live."""

from functools import partial
from pathlib import Path

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QLineEdit

from rtdecode_viewer import theme
from rtdecode_viewer.modes.capturing import Capturing
from rtdecode_viewer.modes.monitor import MonitoredMode
from rtdecode_viewer.modes.reading_options import ask_reading_options
from rtdecode_viewer.modes.subject import KnownModel
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.steps import StepCard, Steps
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import Captured, Notice, Step, Trained
from rtdecode_viewer.widgets import button, label, row, stamped

_NO_MOTION = (
    "No motion stream is chosen, so this recording would have no movement to train on. Start the "
    "motion capture, and choose it under Motion.\n\nRecord anyway only if the movement is among "
    "the amplifier's channels, or comes from a file."
)
_SILENT_MOTION = (
    "No movement is coming from {}, so this recording would have none to train on. Start the "
    "motion capture, or choose another stream under Motion."
)

_OTHER_MARKS = "▲ The marks have changed. Train again to follow them."
_OWN_MARKS = "▲ This file was not recorded in this window, so it keeps its own marks."


def colour_of(trained: Trained) -> str:
    """Never green, because a score above chance may still be too low to use."""
    if not trained.beats_chance:
        return theme.BAD
    return theme.TEXT if trained.is_reliable else theme.CAUTION


class CalibrateMode(MonitoredMode):
    name = "Calibrate"
    purpose = "Record movement, and train a model on it"
    go_live = pyqtSignal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.capture, self.training = Capturing(workspace, self.streams, "Calibrating"), Job(self)
        self.record_button = button("", self.toggle_recording, "Ctrl+R")
        self.train_button = button("", self.toggle_training, "Ctrl+T")
        self.save_button = button("Save model…", lambda: workspace.save_model(self._result))
        self.live_button = button("▶ Go live", self._go_live)
        self.targets = QLineEdit()
        self.targets.setPlaceholderText("Every marker")
        self.targets.setToolTip("What to decode: names, separated by commas")
        self._open_button = button("Use a file…", self._ask_for_recording)
        self._options_button = button("Options…", self._ask_options)
        self._options_button.setToolTip("Reading options")
        self.marks_note = label(wrap=True)
        self.marks_note.setStyleSheet(f"color: {theme.CAUTION};")

        self.recorded = StepCard(
            "1  Record",
            "Five to ten minutes of varied movement is a good start.",
            row(self.record_button, self._open_button, self._options_button),
        )
        self.trained = StepCard(
            "2  Train", "", row(label("Targets"), self.targets, self.train_button), self.marks_note
        )
        self._decoding = StepCard("3  Decode", "", row(self.save_button, self.live_button))
        self.steps = Steps(self.recorded, self.trained, self._decoding, self.capture.log)
        self.monitor.aside.keep(self.steps)
        self.capture.progressed.connect(self._show_capture)
        self.capture.ended.connect(self._captured)
        workspace.changed.connect(self._refresh)
        workspace.subject_changed.connect(self._show_subject)
        self.streams.changed.connect(self._refresh)
        self.monitor.view.marks_changed.connect(self._refresh)
        self._refresh()

    @property
    def recording(self) -> Path | None:
        return self._workspace.subject.calibration

    @property
    def _result(self) -> KnownModel | None:
        return self._workspace.subject.made.get("trained")

    @property
    def busy(self) -> bool:
        return self.capture.job.running or self.training.running

    @property
    def at_stake(self) -> str:
        if self.capture.job.running:
            return "A calibration is being recorded. What has been recorded so far is kept."
        return "A model is being trained, and would be lost." if self.training.running else ""

    def stop(self) -> None:
        self.capture.job.stop()
        if self.training.running:
            self.toggle_training()

    def toggle_recording(self) -> None:
        if self.capture.job.running:
            self.capture.job.stop()
        elif self._may_record() and (
            path := self._shell.ask_where_to_save("Record to", stamped("calibration", ".xdf"))
        ):
            self.use_recording(None)
            self.recorded.tell(details="Connecting…")
            self.capture.start(path, force=True)  # the dialog confirmed any replacing

    def use_recording(self, path: Path | None, details: str = "") -> None:
        self._workspace.subject.calibration, self._workspace.subject.reading_options = path, {}
        self._show_recording(details)

    def _show_subject(self) -> None:
        self.targets.clear()
        self._show_recording("")

    def _show_recording(self, details: str) -> None:
        path = self.recording
        self.recorded.tell(f"✔ {path.name}" if path else "", theme.GOOD, details)
        self.recorded.setToolTip(str(path or ""))
        self._refresh()

    def toggle_training(self) -> None:
        if self.training.running:
            self.training.cancel()
            self._training_ended(None)
            return
        assert self.recording
        self._shell.banner.hide()
        self.monitor.activity = "Training"
        self.monitor.show_status()
        model, subject = self._workspace.new_model_path(), self._workspace.subject
        chosen, given = (
            {"electrodes": subject.electrode_table, "up": self._shell.up},
            subject.reading_options,
        )
        options = given | {k: v for k, v in chosen.items() if v and not given.get(k)}
        marks = self._marks()
        self.trained.progress.show_step(Step("Starting", 0))
        self.training.start(
            "train",
            partial(self._receive_training, model, marks),
            self._training_ended,
            recording=self.recording,
            options=options | {"marked_bad": marks, "subject": self._workspace.subject.code},
            targets=[name.strip() for name in self.targets.text().split(",") if name.strip()],
            model=model,
        )
        self._workspace.changed.emit()

    def _marks(self) -> list[str] | None:
        """`None` leaves a file its own."""
        return self._workspace.subject.marks_for(self.recording) if self.recording else None

    def _note_on_marks(self) -> str:
        if not self.recording or self.busy:
            return ""
        if (marks := self._marks()) is None:
            return _OWN_MARKS if self._workspace.subject.marked_in(self.ecog.key) else ""
        return _OTHER_MARKS if self._workspace.subject.trained_with not in (None, marks) else ""

    def _may_record(self) -> bool:
        if self.motion.key and not self.monitor.lacks_motion:
            return True
        objection = _SILENT_MOTION.format(self.motion.key) if self.motion.key else _NO_MOTION
        return self._shell.ask(objection, "Record anyway", "Cancel") != "Cancel"

    def _ask_for_recording(self) -> None:
        if path := self._shell.ask_what_to_open("Train on"):
            self.use_recording(path)

    def _ask_options(self) -> None:
        subject = self._workspace.subject
        subject.reading_options = (
            ask_reading_options(self, subject.reading_options) or subject.reading_options
        )

    def _show_capture(self, captured: Captured) -> None:
        self.recorded.tell(details="\n".join(captured.summary))

    def _captured(self, path: Path | None) -> None:
        if path and self.capture.newest:
            self.use_recording(path, f"{self.capture.newest.seconds:.0f} s were recorded.")
        else:
            self.recorded.tell()

    def _receive_training(
        self, model: Path, marks: list[str] | None, message: Notice | Step | Trained
    ) -> None:
        if isinstance(message, Trained):
            assert self.recording
            subject = self._workspace.subject
            motion, name = subject.reading_options.get("motion"), f"{self.recording.stem}.rtd"
            sources = [Path(each) for each in (self.recording, motion) if each]
            subject.trained_with = marks
            self._workspace.use_made(KnownModel("trained", model, message, name, sources))
        elif isinstance(message, Step):
            self.trained.progress.show_step(message)
        else:
            self._workspace.report(message.text)

    def _go_live(self) -> None:
        """Decode with the model that was trained here, even if another has been made since."""
        assert self._result
        self._workspace.use_made(self._result)
        self.go_live.emit()

    def _training_ended(self, failure: str | None) -> None:
        self.monitor.activity = ""
        self.monitor.show_status()
        self._workspace.report(failure)
        self._workspace.changed.emit()

    def _refresh(self) -> None:
        capturing, training = self.capture.job.running, self.training.running
        for widget in (self.streams, self._open_button, self.targets):
            widget.setEnabled(not self.busy)
        self.record_button.setText("■ Stop" if capturing else "● Record…")
        self.record_button.setEnabled(capturing or (bool(self.ecog.key) and not training))
        self.train_button.setText("Cancel" if training else "Train")
        self.train_button.setEnabled(self.recording is not None)
        self._options_button.setEnabled(self.recording is not None and not self.busy)
        self.trained.progress.setVisible(training)
        self.marks_note.setText(self._note_on_marks())
        self.marks_note.setVisible(bool(self.marks_note.text()))
        for widget in (self.save_button, self.live_button):
            widget.setEnabled(self._result is not None and not self.busy)
        if self._result and not training:
            described = self._result.described
            self.trained.tell(described.headline, colour_of(described), described.details)
        else:
            self.trained.tell()
        current = self.trained if training or not self._result else self._decoding
        for card in (self.recorded, self.trained, self._decoding):
            card.set_current(card is (current if self.recording else self.recorded))
