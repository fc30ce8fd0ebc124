"""Live decoding: the strip of controls above the dashboard, and the column beside it."""

import filecmp
from pathlib import Path
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QLineEdit

from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode.streaming.console import ConsoleState
from rtdecode.streaming.event_log import Entry
from rtdecode_viewer.modes.monitor import Monitor
from rtdecode_viewer.modes.session_mode import SessionMode
from rtdecode_viewer.modes.streams import StreamControls
from rtdecode_viewer.modes.workspace import MadeModel, Workspace
from rtdecode_viewer.panels.steering import LearningPanel, LimitsPanel
from rtdecode_viewer.processes.messages import Notice, Step, Trained
from rtdecode_viewer.widgets import button
from rtdecode_viewer.wording import ALLOW_CHANCE

LEARNING: dict[str, float] = {}  # the fields of `LearningSettings` that differ from its own


class LiveMode(SessionMode):
    """While it runs, the boxes show what the session does. Limits carry over to the next run."""

    name = "Live"
    purpose = "Decode an amplifier's stream"
    needs_model = True

    def __init__(self, workspace: Workspace) -> None:
        learning, limits = LearningPanel(), LimitsPanel()
        super().__init__(workspace, learning, limits)
        self.learning, self.limits = learning, limits
        self.streams = StreamControls(workspace)
        self.ecog, self.motion = self.streams.ecog, self.streams.motion
        self.state: ConsoleState | None = None
        self.learn, self.record = QCheckBox("Learn"), QCheckBox("Record")
        self.learn.setToolTip("Go on learning from the motion stream")
        self.publish, self.publish_name = QCheckBox("Publish as"), QLineEdit("rtdecode")
        self.publish_name.setFixedWidth(110)
        self.publish_name.returnPressed.connect(self.publish_name.clearFocus)
        self.allow_chance = QCheckBox(ALLOW_CHANCE)
        self.allow_chance.setToolTip("Publish although this model is no better than chance")
        # Space must not switch what was last clicked, nor H be typed in a field nobody chose.
        for box in (self.learn, self.record, self.publish, self.allow_chance):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.publish_name.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.start_button = button("", self.toggle, "Ctrl+Return")
        self.start_button.setMinimumWidth(100)
        self.lay_out(
            self.streams, self.learn, self.record, self.publish, self.publish_name,
            self.allow_chance, self.start_button, stretching=(self.streams,),
        )  # fmt: skip
        self._settings: dict[str, Any] = {}  # of the output policy, as far as they were changed
        self._awaited: tuple[str, str] | None = None

        self.record.clicked.connect(self._switch_recording)
        self.publish.clicked.connect(self._switch_publishing)
        self.learning.asked.connect(self._ask)
        self.limits.changed.connect(self._change_output)
        workspace.changed.connect(self._refresh)
        workspace.model_replaced.connect(lambda: self.allow_chance.setChecked(False))
        self.streams.changed.connect(self._refresh)
        self._refresh()

    @property
    def at_stake(self) -> str:
        doing = [
            text
            for text, box in (("recording", self.record), ("publishing", self.publish))
            if box.isChecked()
        ]
        if not (self.job.running and doing):
            return ""
        readers = " Whatever reads its frames will get no more." * self.publish.isChecked()
        return f"The session is {' and '.join(doing)}.{readers}"

    def hint(self) -> str:
        if self._workspace.model:
            return "Choose the ECoG stream above, and press Start."
        return "Open a model to begin, or make one under Calibrate."

    def leave(self) -> None:
        self._awaited = None

    def use_simulator(self, recording: Path) -> None:
        self._awaited = self._workspace.wanted[False], self._workspace.wanted[True]
        self._refresh()

    def toggle(self) -> None:
        self._awaited = None
        if self.job.running:
            self.job.stop()
        elif self.learn.isChecked() and not self.motion.key:
            self._workspace.report(
                "Learning needs the real movement. Choose its stream under Motion."
            )
        elif not self.record.isChecked():
            self._start(None)
        elif path := self._workspace.new_recording_path("session"):
            self._start(path)

    def _start(self, record: Path | None) -> None:
        workspace, described = self._workspace, self._workspace.described
        assert described
        self._stream = self.ecog.key
        self._show_connecting(self._stream)
        self.state, self._learned = None, None
        if self.learn.isChecked():
            file = workspace.model_file
            self._learned = MadeModel(
                "learned", workspace.new_model_path(), described, workspace.successor_name(),
                [file] if file else [],
            )  # fmt: skip
        if not described.has_gate:
            self._settings.pop("gate", None)
        self.job.start(
            "live",
            self._receive,
            self._ended,
            model=workspace.model,
            stream=self.ecog.key,
            motion=self.motion.key or None,
            marked=set(Monitor.of(workspace).marked_in(self.ecog.key)),
            extra=self.streams.extra if record else [],
            publish=self.publish_name.text() if self.publish.isChecked() else None,
            allow_chance=self.allow_chance.isChecked(),
            record=record,
            learned=self._learned and self._learned.path,
            learning=LEARNING,
            settings=self._settings,
            lan=workspace.lan,
        )
        workspace.changed.emit()

    def _switch_recording(self, wanted: bool) -> None:
        if self.job.running:
            path = self._workspace.new_recording_path("session") if wanted else None
            self._ask("record", path=path, extra=self.streams.extra)

    def _switch_publishing(self, wanted: bool) -> None:
        name = self.publish_name.text() if wanted else None
        self._ask("publish", name=name, allow_chance=self.allow_chance.isChecked())
        self._refresh()

    def _change_output(self, name: str, value: float | bool | None) -> None:
        self._settings[name] = value
        self._ask("change_output", **{name: value})

    def _receive(
        self, message: Scene | Update | Frozen | ConsoleState | Entry | Notice | Step | Trained
    ) -> None:
        if isinstance(message, ConsoleState):
            self._show_state(message)
        elif isinstance(message, Entry):
            self._workspace.logged.emit(message)
        elif isinstance(message, Notice):
            self._workspace.report(message.text)
        elif isinstance(message, Step):
            self._shell.waiting.show_step(message)
        elif isinstance(message, Trained):
            assert self._learned
            self._learned.described = message
        else:
            self._shell.receive(message)
        if isinstance(message, Scene):
            assert self._workspace.described
            units = [target.unit for target in message.targets if target.is_marker]
            self.limits.set_model(units[0] if units else None, self._workspace.described.has_gate)
            self._workspace.being_learned = self._learned

    def _show_state(self, state: ConsoleState) -> None:
        before, self.state = self.state, state
        if before and before.recorded_to != state.recorded_to:
            self._tell_recorded(before.recorded_to)
        self.record.setChecked(state.recorded_to is not None)
        self.publish.setChecked(bool(state.published_as))
        self._shell.status.set_publishing(state.published_as)
        self.learning.show_state(state.learning)
        self.limits.show_policy(state.policy)
        self._refresh()

    def _tell_recorded(self, path: Path | None) -> None:
        if path and path.exists():
            self._shell.remember(path)
            Monitor.of(self._workspace).note_recording(path, self._stream)
            if not self._shell.banner.isVisible():
                self._shell.banner.tell(f"Recorded {path}.", trouble=False)

    def _ended(self, failure: str | None) -> None:
        state, self.state, self._workspace.being_learned = self.state, None, None
        self._show_stopped()
        self.learning.show_state(None)
        self._workspace.report(failure)
        self._tell_recorded(state.recorded_to if state else None)
        if self._learned and state and state.learning and state.learning.number:
            saved = self._learned.saved  # during the run, and perhaps before the last update
            if saved and not (saved.is_file() and filecmp.cmp(saved, self._learned.path, False)):
                self._learned.saved = None
            self._workspace.use_made(self._learned)
        self._workspace.changed.emit()

    def _refresh(self) -> None:
        running, ready = self.job.running, bool(self._workspace.model and self.ecog.key)
        for widget in (self.ecog, self.motion, self.learn):
            widget.setEnabled(not running)
        if self._workspace.is_steered:  # it learns only in a task
            self.learn.setChecked(False)
        for part in (self.learn, self.learning):
            part.setVisible(not self._workspace.is_steered)
        for widget in (self.record, self.publish):
            widget.setEnabled(not running or self.state is not None)
        for widget in (self.publish_name, self.allow_chance):
            widget.setEnabled(not (running and self.publish.isChecked()))
        self.streams.extra_button.setEnabled(not (running and self.record.isChecked()))
        for widget in (self.learning, self.limits):
            widget.setEnabled(self.state is not None)
        self.log.take_notes(self.state is not None)
        described = self._workspace.described
        self.allow_chance.setVisible(described is not None and not described.beats_chance)
        self.start_button.setText("■ Stop" if running else "▶ Start")
        self.start_button.setEnabled(running or ready)
        if ready and (self.ecog.key, self.motion.key) == self._awaited:
            self.toggle()
