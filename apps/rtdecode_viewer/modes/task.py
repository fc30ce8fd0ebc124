"""Calibrating someone who cannot move. The task opens the participant's window itself."""

from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QGuiApplication
from PyQt5.QtWidgets import QCheckBox, QComboBox, QWidget

from rtdecode.streaming.session.commands import Hold
from rtdecode.tasks.scene import TaskScene
from rtdecode_viewer.modes.session_mode import SessionMode
from rtdecode_viewer.modes.streams import StreamControls
from rtdecode_viewer.modes.subject import KnownModel
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.task import TaskPanel
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.processes.messages import ANOTHER_SCREEN, Scored, Trained
from rtdecode_viewer.widgets import button, label, stamped

MARKER_STREAM = "rtdecode-task"

# The dimensions of each new model that is offered, and whether it has a click.
_FROM_NOTHING = {
    "3-D, from nothing": (3, False),
    "2-D, from nothing": (2, False),
    "2-D with a click": (2, True),
}


class TaskMode(SessionMode):
    name = "Task"
    purpose = "Calibrate someone who cannot move, by reaching for targets"
    simulates_itself = True

    def __init__(self, workspace: Workspace) -> None:
        panel = TaskPanel()
        super().__init__(workspace, StreamControls(workspace, has_motion=False), panel)
        self.panel, self._reporting = panel, Job(self)
        self.origin, self.screens = QComboBox(), QComboBox()
        for name, (dimensions, _) in _FROM_NOTHING.items():
            self.origin.addItem(name, dimensions)
        self.origin.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.screens.setToolTip("The screen that the participant's window fills")
        self.protocol: Path | None = None
        self.protocol_button = button("", self._choose_protocol)
        self.protocol_button.setMaximumWidth(220)
        self.record, self.publish = QCheckBox("Record"), QCheckBox("Publish events")
        self.record.setChecked(True)
        self.publish.setToolTip(
            f"As the LSL streams {MARKER_STREAM} and {MARKER_STREAM}-cursor. It then begins held"
        )
        for box in (self.record, self.publish):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._settings = (
            self.streams,
            self.origin,
            self.protocol_button,
            self.screens,
            self.record,
            self.publish,
        )
        self.participant = label("ECoG   A simulated participant")
        self._is_simulated = False
        self._finished: tuple[KnownModel, Path] | None = None  # a task's model and recording
        sources = self.participant, self.streams
        self.lay_out(self.participant, *self._settings, self.start_button, stretching=sources)

        self.panel.commanded.connect(self.job.send)
        self.panel.report_button.clicked.connect(self._write_report)
        workspace.changed.connect(self._refresh)
        workspace.subject_changed.connect(lambda: self.publish.setChecked(False))
        workspace.model_replaced.connect(self._offer_the_model)
        self.streams.changed.connect(self._refresh)
        self._refresh()

    @property
    def at_stake(self) -> str:
        return "A task is running." if self.job.running else ""

    def aside(self) -> QWidget | None:
        return self._column if self._shell.dashboard.history else None

    def own_model(self) -> str:
        if model := self._workspace.being_learned:
            simulated = "SIMULATED   " * model.described.is_simulated
            return f"{simulated}the task's newest   ·   {model.described.headline}"
        return "none yet" if self.job.running and self.origin.currentData() else ""

    def enter(self) -> None:
        super().enter()
        self.screens.clear()
        self.screens.addItem("Another screen", ANOTHER_SCREEN)
        for number, screen in enumerate(QGuiApplication.screens(), start=1):
            self.screens.addItem(f"Screen {number}", number)
            self.screens.setItemData(number, screen.name(), Qt.ItemDataRole.ToolTipRole)

    def use_simulator(self, recording: Path) -> None:
        """It is recorded only for its report and its replay, and that file is not kept."""
        self._is_simulated = True
        self._start(None, self._workspace.scratch / stamped("simulated-task", ".xdf"))

    def toggle(self) -> None:
        workspace = self._workspace
        if self.job.running:
            self.job.stop()
        elif self.origin.currentData() and not workspace.offer_to_save(workspace.subject):
            return
        elif not self.record.isChecked():
            self._start(self.streams.ecog.key, None)
        elif path := workspace.new_recording_path("task"):
            self._start(self.streams.ecog.key, path)

    def _advice(self) -> str:
        return "The participant's window opens as the task starts."

    def _start(self, stream: str | None, record: Path | None) -> None:
        workspace, dimensions = self._workspace, self.origin.currentData()
        self.panel.reset()
        self._recorded, self._learned = record, workspace.new_model_path()
        self._name = stamped("cursor", ".rtd") if dimensions else workspace.successor_name()
        self._sources = [path for path in (record, workspace.model_file) if path]
        self._score: Scored | None = None
        self._finished = None
        self._begin(
            "reach",
            stream,
            model=None if dimensions else workspace.model,
            dimensions=dimensions,
            click=bool(dimensions) and _FROM_NOTHING[self.origin.currentText()][1],
            protocol=self.protocol,
            extra=self.streams.extra if record and stream else [],
            outputs={
                "publish": MARKER_STREAM if self.publish.isChecked() else None,
                "record": record,
                "subject": workspace.subject.code,
                "save": self._learned,
            },
            first_commands=[Hold()] if self.publish.isChecked() else [],
            screen=self.screens.currentData(),
            operators_screen=self.screen().name(),
        )

    def _receive(self, message: object) -> None:
        match message:
            case TaskScene():
                self.panel.show_scene(message)
                self._shell.status.set_publishing(MARKER_STREAM * self.publish.isChecked())
            case Scored():
                self._score = message
            case Trained():
                self._workspace.being_learned = KnownModel(
                    "calibrated", self._learned, message, self._name, self._sources
                )
                self._workspace.changed.emit()
            case _:
                super()._receive(message)

    def _ended(self, failure: str | None) -> None:
        shell, workspace = self._shell, self._workspace
        last_view = shell.dashboard.history
        model, workspace.being_learned = workspace.being_learned, None
        if model and model.path.exists():
            workspace.use_made(model)
            self._finished = (model, self._recorded) if self._recorded else None
        shell.dashboard.history = last_view
        self._is_simulated = False
        super()._ended(failure)
        news = [failure or ""]
        if self._score:
            self.panel.show_result(self._score)
            news.append(
                "The task is over." if self._score.is_complete else "The task was cut short."
            )
            news.append("Save the model to keep it." if model else "No model was made.")
        news.append(self._keep_recording(self._recorded))
        score = None if failure else self._score
        if text := " ".join(filter(None, [*news, score and score.caveats])):
            if score and not (score.is_complete and score.beats_chance):
                shell.banner.note(text)
            else:
                shell.banner.tell(text, problem=not score)

    def _write_report(self) -> None:
        assert self._finished
        model, recording = self._finished
        if not (path := self._shell.ask_where_to_save("Save the report", f"{recording.stem}.html")):
            return

        def ended(failure: str | None) -> None:
            self._shell.show_report(path, failure)
            self._refresh()

        given = {"model": model.path, "recording": recording, "model_name": model.name}
        self._reporting.start("report_task", print, ended, path=path, **given)
        self._refresh()

    def _choose_protocol(self) -> None:
        """Cancelling the dialog goes back to the usual one."""
        self.protocol = self._shell.ask_what_to_open("Open a protocol", "Protocols (*.toml)")
        self._refresh()

    def _offer_the_model(self) -> None:
        """Only that of an earlier task can be gone on from. A simulated one must be chosen."""
        described, place = self._workspace.described, len(_FROM_NOTHING)
        if self.origin.currentIndex() == place:
            self.origin.setCurrentIndex(0)
        self.origin.removeItem(place)
        if described and described.is_steered and described.is_simulated:
            self.origin.addItem("From the simulated model")
        elif described and described.is_steered:
            self.origin.addItem("From the model in use")
            self.origin.setCurrentIndex(place)

    def _refresh(self) -> None:
        super()._refresh()
        running = self.job.running
        for widget in self._settings:
            widget.setEnabled(not running)
        self.panel.show_controls(self.is_under_way)
        self.panel.report_button.setVisible(self._finished is not None)
        self.panel.report_button.setEnabled(not self._reporting.running)
        self.participant.setVisible(self._is_simulated)
        for widget in (self.streams, self.screens, self.record):
            widget.setVisible(not self._is_simulated)
        default = "short" if self._is_simulated else "usual"
        name = self.protocol.name.replace("&", "&&") if self.protocol else default
        self.protocol_button.setText(f"Protocol: {name}…")
        self.start_button.setEnabled(running or bool(self.streams.ecog.key))
