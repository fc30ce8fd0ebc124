"""Calibrating someone who cannot move. The task opens the participant's window itself."""

from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QComboBox

from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode.streaming.event_log import Entry
from rtdecode.tasks.scene import TaskScene
from rtdecode_viewer.modes.monitor import Monitor
from rtdecode_viewer.modes.session_mode import SessionMode
from rtdecode_viewer.modes.streams import StreamControls
from rtdecode_viewer.modes.workspace import MadeModel, Workspace
from rtdecode_viewer.panels.task import TaskPanel
from rtdecode_viewer.processes.messages import Notice, Scored, Step, Trained
from rtdecode_viewer.widgets import button, label, stamped

MARKER_STREAM = "rtdecode-task"

_FROM_THE_MODEL = "From the model in use"


class TaskMode(SessionMode):
    name = "Task"
    purpose = "Calibrate someone who cannot move, by reaching for targets"
    simulates_itself = True

    def __init__(self, workspace: Workspace) -> None:
        panel = TaskPanel()
        super().__init__(workspace, panel)
        self.panel = panel
        self.streams = StreamControls(workspace, has_motion=False)
        self.origin = QComboBox()
        for dimensions in (3, 2):
            self.origin.addItem(f"{dimensions}-D, from nothing", dimensions)
        self.origin.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.protocol: Path | None = None
        self.protocol_button = button("", self._choose_protocol)
        self.protocol_button.setMaximumWidth(220)
        self.record, self.publish = QCheckBox("Record"), QCheckBox("Publish events")
        self.record.setChecked(True)
        self.publish.setToolTip(f"As the LSL streams {MARKER_STREAM} and {MARKER_STREAM}-cursor")
        for box in (self.record, self.publish):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.start_button = button("", self.toggle, "Ctrl+Return")
        self.start_button.setMinimumWidth(100)
        self._settings = self.streams, self.origin, self.protocol_button, self.record, self.publish
        self.participant = label("ECoG   A simulated participant")
        self._is_simulated = self._would_record = False
        sources = self.participant, self.streams
        self.lay_out(self.participant, *self._settings, self.start_button, stretching=sources)

        self.panel.hold_asked.connect(self._hold)
        self.panel.skip_asked.connect(lambda: self._ask("skip"))
        self.panel.assistance_set.connect(
            lambda share: self._ask("set_assistance", assistance=share)
        )
        workspace.changed.connect(self._refresh)
        workspace.model_replaced.connect(self._offer_the_model)
        self.streams.changed.connect(self._refresh)
        self._refresh()

    @property
    def at_stake(self) -> str:
        return "A task is running." if self.job.running else ""

    def hint(self) -> str:
        return (
            "Choose the ECoG stream above, and press Start. The participant's window fills "
            "another screen, if there is one."
        )

    def own_model(self) -> str:
        if made := self._workspace.being_learned:
            return f"the task's newest   ·   {made.described.headline}"
        return "none yet" if self.job.running and self.origin.currentData() else ""

    def use_simulator(self, recording: Path) -> None:
        """It is not recorded. The box gets its tick back afterwards, for a real participant."""
        self._is_simulated, self._would_record = True, self.record.isChecked()
        self.record.setChecked(False)
        self._start(None, None)

    def toggle(self) -> None:
        if self.job.running:
            self.job.stop()
        elif self.origin.currentData() and not self._workspace.offer_to_save():
            return
        elif not self.record.isChecked():
            self._start(self.streams.ecog.key, None)
        elif path := self._workspace.new_recording_path("task"):
            self._start(self.streams.ecog.key, path)

    def _start(self, stream: str | None, record: Path | None) -> None:
        workspace, dimensions = self._workspace, self.origin.currentData()
        self._show_connecting(stream or "a simulated participant")
        self.panel.reset()
        self._recorded, self._learned = record, workspace.new_model_path()
        self._name = stamped("cursor", ".rtd") if dimensions else workspace.successor_name()
        self._sources = [path for path in (record, workspace.model_file) if path]
        self._score: Scored | None = None
        self.job.start(
            "reach",
            self._receive,
            self._ended,
            stream=stream,
            model=None if dimensions else workspace.model,
            dimensions=dimensions,
            protocol=self.protocol,
            marked=set(Monitor.of(workspace).marked_in(stream)) if stream else set(),
            extra=self.streams.extra if record else [],
            publish=MARKER_STREAM if self.publish.isChecked() else None,
            record=record,
            learned=self._learned,
            lan=workspace.lan,
        )
        workspace.changed.emit()

    def _receive(self, message: object) -> None:
        match message:
            case TaskScene():
                self.panel.show_scene(message)
            case Entry():
                self._workspace.logged.emit(message)
            case Notice():
                self._workspace.report(message.text)
            case Step():
                self._shell.waiting.show_step(message)
            case Scored():
                self._score = message
            case Trained():
                self._workspace.being_learned = self._made(message)
                self._workspace.changed.emit()
            case Scene() | Frozen():
                self._shell.receive(message)
                self._shell.status.set_publishing(MARKER_STREAM * self.publish.isChecked())
                self._refresh()
            case Update():
                self._shell.receive(message)
                self.panel.show_held(message.held)

    def _made(self, described: Trained) -> MadeModel:
        return MadeModel("calibrated", self._learned, described, self._name, self._sources)

    def _ended(self, failure: str | None) -> None:
        shell, workspace = self._shell, self._workspace
        last_view = shell.dashboard.history
        made, workspace.being_learned = workspace.being_learned, None
        if made and made.path.exists():
            workspace.use_made(made)
        shell.dashboard.history = last_view
        self._show_stopped()
        if self._is_simulated:
            self._is_simulated = False
            self.record.setChecked(self._would_record)
        news = [failure] if failure else []
        if self._score:
            if not self._score.is_complete:
                self.panel.stage.setText("Cut short")
            self.panel.hits.setText(self._score.figures)
            news += filter(None, [self._score.figures, self._score.caveats])
            news.append("Save the model to keep it." if made else "No model was made.")
        if self._recorded and self._recorded.exists():
            shell.remember(self._recorded)
            news.append(f"Recorded {self._recorded}.")
        if news:
            score = None if failure else self._score
            if score and not score.is_complete:
                shell.banner.note(" ".join(news))
            else:
                shell.banner.tell(" ".join(news), trouble=not (score and score.beats_chance))
        workspace.changed.emit()

    def _choose_protocol(self) -> None:
        """Cancelling the dialog goes back to the usual one."""
        self.protocol = self._shell.ask_what_to_open("Open a protocol", "Protocols (*.toml)")
        self._refresh()

    def _offer_the_model(self) -> None:
        """Only that of an earlier task can be gone on from."""
        self.origin.removeItem(self.origin.findText(_FROM_THE_MODEL))
        if self._workspace.is_steered:
            self.origin.addItem(_FROM_THE_MODEL)
            self.origin.setCurrentText(_FROM_THE_MODEL)

    def _refresh(self) -> None:
        running = self.job.running
        for widget in self._settings:
            widget.setEnabled(not running)
        is_under_way = running and self._shell.dashboard.history is not None
        self.panel.setEnabled(is_under_way)
        self.log.take_notes(is_under_way)
        self.participant.setVisible(self._is_simulated)
        self.streams.setVisible(not self._is_simulated)
        default = "short" if self._is_simulated else "usual"
        name = self.protocol.name.replace("&", "&&") if self.protocol else default
        self.protocol_button.setText(f"Protocol: {name}…")
        self.start_button.setText("■ Stop" if running else "▶ Start")
        self.start_button.setEnabled(running or bool(self.streams.ecog.key))
