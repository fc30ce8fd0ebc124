"""Live decoding: the strip of controls above the dashboard, and the column beside it."""

import filecmp
from dataclasses import replace
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QLineEdit, QWidget

from rtdecode.streaming.session.commands import Centre, Command, Hold, Publish, Record, SetOutput
from rtdecode.streaming.session.feed import SessionState
from rtdecode_viewer.modes.bridges import DrivingPanel
from rtdecode_viewer.modes.mode import Mode
from rtdecode_viewer.modes.session_mode import SessionMode
from rtdecode_viewer.modes.streams import StreamControls
from rtdecode_viewer.modes.subject import KnownModel
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.pages import NextStep
from rtdecode_viewer.panels.steering import LearningPanel, LimitsPanel
from rtdecode_viewer.processes.messages import ShowParticipant, Trained
from rtdecode_viewer.wording import ALLOW_CHANCE

LEARNING: dict[str, float] = {}  # the fields of `LearningSettings` that differ from its own


class LiveMode(SessionMode):
    """While it runs, the boxes show what the session does. Publishing always begins held."""

    name = "Live"
    purpose = "Decode an amplifier's stream"
    needs_model = True

    def __init__(self, workspace: Workspace) -> None:
        panels = LearningPanel(), LimitsPanel(), DrivingPanel(workspace)
        super().__init__(workspace, StreamControls(workspace), *panels)
        self.learning, self.limits, self.driving = panels
        self.ecog, self.motion = self.streams.ecog, self.streams.motion
        self.state: SessionState | None = None
        self.learn, self.record = QCheckBox("Learn"), QCheckBox("Record")
        self.learn.setToolTip("Go on learning from the motion stream")
        self.publish = QCheckBox("Publish as")
        self.publish.setToolTip("The output is held until you release it")
        self.publish_name = QLineEdit(workspace.subject.published_name)
        self.publish_name.setFixedWidth(110)
        self.publish_name.returnPressed.connect(self.publish_name.clearFocus)
        self.allow_chance = QCheckBox(ALLOW_CHANCE)
        self.allow_chance.setToolTip("Publish although this model is no better than chance")
        # Space must not switch what was last clicked, nor R be typed in a field nobody chose.
        for box in (self.learn, self.record, self.publish, self.allow_chance):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.publish_name.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.lay_out(
            self.streams, self.learn, self.record, self.publish, self.publish_name,
            self.allow_chance, self.start_button, stretching=(self.streams,),
        )  # fmt: skip
        self._awaited: tuple[str, str] | None = None

        self.record.clicked.connect(self._switch_recording)
        self.publish.clicked.connect(self._switch_publishing)
        self.publish_name.textChanged.connect(self._name_the_stream)
        self.learning.commanded.connect(self.job.send)
        self.limits.changed.connect(self._change_output)
        self.driving.centred.connect(lambda: self.job.send(Centre()))
        self.driving.window_box.clicked.connect(lambda: self.job.send(self._window_wish()))
        for switch in self.driving.switches:
            switch.clicked.connect(self._publish_for_a_bridge)
        workspace.changed.connect(self._refresh)
        workspace.subject_changed.connect(self._show_subject)
        workspace.model_replaced.connect(self._show_model)
        self.streams.changed.connect(self._refresh)
        self._show_model()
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

    def next_step(self) -> NextStep:
        return super().next_step() if self._workspace.model else Mode.next_step(self)

    def aside(self) -> QWidget | None:
        return self._column if self._workspace.model else None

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

    def _advice(self) -> str:
        return "Set any limits first. Whatever is published is held until you release it."

    def _start(self, record: Path | None) -> None:
        workspace, described = self._workspace, self._workspace.described
        assert described
        self.state, self._learned = None, None
        if self.learn.isChecked():
            file = workspace.model_file
            self._learned = KnownModel(
                "learned", workspace.new_model_path(), described, workspace.successor_name(),
                [file] if file else [],
            )  # fmt: skip
        first_commands: list[Command] = [SetOutput(workspace.subject.limits)]
        if self.publish.isChecked():
            first_commands.append(Hold())
        if workspace.is_steered:
            first_commands.append(self._window_wish())
        self._begin(
            "live",
            self.ecog.key,
            model=workspace.model,
            motion=self.motion.key or None,
            extra=self.streams.extra if record else [],
            outputs={
                "publish": self.publish_name.text() if self.publish.isChecked() else None,
                "allow_chance": self.allow_chance.isChecked(),
                "record": record,
                "subject": workspace.subject.code,
                "save": self._learned and self._learned.path,
            },
            learning=LEARNING,
            first_commands=first_commands,
        )

    def _switch_recording(self, wanted: bool) -> None:
        if self.job.running:
            path = self._workspace.new_recording_path("session") if wanted else None
            self.record.setChecked(path is not None)
            self.job.send(Record(path, tuple(self.streams.extra)))

    def _switch_publishing(self, wanted: bool) -> None:
        if wanted:
            self.job.send(Hold())
        name = self.publish_name.text() if wanted else None
        self.job.send(Publish(name, self.allow_chance.isChecked()))
        self._refresh()

    def _publish_for_a_bridge(self, wanted: bool) -> None:
        """A bridge reads the published frames. Like them, it always begins held."""
        if wanted and not self.publish.isChecked():
            self.publish.click()
        elif wanted:
            self.job.send(Hold())

    def _window_wish(self) -> ShowParticipant:
        return ShowParticipant(self.driving.window_box.isChecked(), self.screen().name())

    def _name_the_stream(self, name: str) -> None:
        self._workspace.subject.published_name = name

    def _change_output(self, name: str, value: float | bool | None) -> None:
        self._workspace.subject.limits[name] = value
        self.job.send(SetOutput({name: value}))
        if not self.job.running:
            self._show_limits()

    def _show_subject(self) -> None:
        self.publish.setChecked(False)
        self.driving.begin_afresh()
        self.publish_name.setText(self._workspace.subject.published_name)

    def _show_model(self) -> None:
        described = self._workspace.described
        self.allow_chance.setChecked(False)
        self.limits.setVisible(described is not None)
        if described:
            if not described.has_gate:
                self._workspace.subject.limits.pop("gate", None)
            self.limits.set_model(described.unit, described.has_bones, described.has_gate)
            self.driving.set_unit(described.unit)
            self._show_limits()

    def _show_limits(self) -> None:
        if described := self._workspace.described:
            self.limits.show_policy(replace(described.policy, **self._workspace.subject.limits))

    def _receive(self, message: object) -> None:
        if isinstance(message, SessionState):
            self._show_state(message)
        elif isinstance(message, ShowParticipant):
            self.driving.window_box.setChecked(message.is_wanted)
        elif isinstance(message, Trained):
            assert self._learned
            self._learned.described = message
        else:
            super()._receive(message)

    def _show_state(self, state: SessionState) -> None:
        before, self.state = self.state, state
        if before and before.recorded_to != state.recorded_to:
            self._tell_recorded(before.recorded_to)
        subject = self._workspace.subject  # so that a limit which was refused is not kept
        subject.limits = {name: getattr(state.policy, name) for name in subject.limits}
        self._workspace.being_learned = self._learned
        self.record.setChecked(state.recorded_to is not None)
        self.publish.setChecked(bool(state.published_as))
        self._shell.status.set_publishing(state.published_as)
        self.learning.show_state(state.learning)
        self.limits.show_policy(state.policy)
        self._refresh()

    def _tell_recorded(self, path: Path | None) -> None:
        if (news := self._keep_recording(path)) and not self._shell.banner.isVisible():
            self._shell.banner.tell(news, problem=False)

    def _ended(self, failure: str | None) -> None:
        state, self.state, self._workspace.being_learned = self.state, None, None
        super()._ended(failure)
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
        super()._refresh()
        running, ready = self.job.running, bool(self._workspace.model and self.ecog.key)
        for widget in (self.ecog, self.motion, self.learn):
            widget.setEnabled(not running)
        described = self._workspace.described
        can_learn = not described or (described.can_refit and not described.is_steered)
        self.learn.setChecked(can_learn and self.learn.isChecked())
        self.learn.setVisible(can_learn)
        for widget in (self.record, self.publish, self.limits, self.driving):
            widget.setEnabled(not running or self.state is not None)
        for widget in (self.publish_name, self.allow_chance):
            widget.setEnabled(not (running and self.publish.isChecked()))
        self.streams.extra_button.setEnabled(not (running and self.record.isChecked()))
        self.allow_chance.setVisible(described is not None and not described.beats_chance)
        self.driving.show_session(self.state.published_as if self.state else "", bool(self.state))
        self.start_button.setEnabled(running or ready)
        if ready and (self.ecog.key, self.motion.key) == self._awaited:
            self.toggle()
