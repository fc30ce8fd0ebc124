"""What the participant drives in a live session: the pointer, a robot, and their own window."""

from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QCheckBox, QGridLayout, QWidget

from rtdecode.bridges.pointer import CURSOR_GAIN, PIXELS_A_METRE
from rtdecode.bridges.ros2 import RosSettings
from rtdecode_viewer import theme
from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.steering import NumberField
from rtdecode_viewer.processes.jobs import Job
from rtdecode_viewer.widgets import Squeezable, as_tooltip, button, column, row

_DWELL_SECONDS = 1.0


class BridgeSwitch(QCheckBox):
    """While it is ticked, its bridge runs whenever the session publishes."""

    def __init__(
        self, text: str, task: str, workspace: Workspace, settings: Callable[[], dict[str, Any]]
    ) -> None:
        super().__init__(text)
        self.job, self.state = Job(self), Squeezable()
        self._task, self._workspace, self._settings = task, workspace, settings
        self._published_as, self._is_stopping = "", False
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.state.hide()
        self.toggled.connect(lambda: self.follow(self._published_as))

    def follow(self, published_as: str) -> None:
        self._published_as = published_as
        if not (self.isChecked() and published_as):
            self._is_stopping = self.job.running
            self.job.stop()
        elif not self.job.running:
            given = {"stream": published_as, "lan": self._workspace.lan, **self._settings()}
            self.job.start(f"bridges.{self._task}", self._show, self._ended, **given)
            self._show(("connecting", "", ""))

    def _show(self, status: tuple[str, str, str]) -> None:
        word, details, described = status
        connected = "" if word == "connecting" else "connected, "
        self.state.setText(f"{connected}{word}. {details}".strip())
        self.state.setStyleSheet(f"color: {theme.GOOD if word == 'driving' else theme.CAUTION};")
        self.state.show()
        self.setToolTip(as_tooltip(described))

    def _ended(self, failure: str | None) -> None:
        self.state.hide()
        was_stopping, self._is_stopping = self._is_stopping, False
        if was_stopping:
            self.follow(self._published_as)
        else:
            self.setChecked(False)
            self._workspace.report(failure)


class DrivingPanel(QWidget):
    """A bridge's settings are fixed while it is ticked."""

    centred = pyqtSignal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.gain = NumberField("", 0.1, 1e5, 50, 1)
        self.gain.setToolTip("The gain: pixels for each unit of the model")
        self.speed = NumberField(" m/s", 0.01, 2, 0.01, 2)
        self.speed.setToolTip("The robot's top speed")
        self.dwell, self.window_box = QCheckBox("Dwell"), QCheckBox("Participant's window")
        self.dwell.setToolTip(f"Click when the pointer stays still for {_DWELL_SECONDS:g} s")
        self.pointer = BridgeSwitch("Pointer", "pointer", workspace, self._pointer_settings)
        self.robot = BridgeSwitch(
            "ROS 2 robot", "ros2", workspace, lambda: {"max_speed": self.speed.value()}
        )
        self.switches = self.pointer, self.robot
        self.centre_button = button("Centre", self.centred.emit)
        self.centre_button.setToolTip("Carry the cursor back to the middle")
        grid = QGridLayout()
        grid.setVerticalSpacing(3)
        for place, (switch, field) in enumerate(
            zip(self.switches, (self.gain, self.speed), strict=True)
        ):
            grid.addWidget(switch, 2 * place, 0)
            grid.addWidget(field, 2 * place, 1)
            grid.addWidget(switch.state, 2 * place + 1, 0, 1, 3)
            switch.toggled.connect(field.setDisabled)
        grid.addWidget(self.dwell, 0, 2)
        self.pointer.toggled.connect(self.dwell.setDisabled)
        for box in (self.dwell, self.window_box):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        cursors = row(self.window_box, None, self.centre_button)
        self.setLayout(column(grid, cursors))
        self.begin_afresh()

    def show_session(self, published_as: str, is_running: bool) -> None:
        for switch in self.switches:
            switch.follow(published_as)
        for widget in (self.window_box, self.centre_button):
            widget.setVisible(self._workspace.is_steered)
        self.centre_button.setEnabled(is_running)

    def begin_afresh(self) -> None:
        """For another subject, who must not inherit what this one drives."""
        for switch in self.switches:
            switch.setChecked(False)
        self.speed.setValue(RosSettings.max_speed)

    def set_unit(self, unit: str) -> None:
        """That of the model. The gain stays as it was set, until there is another unit."""
        if (suffix := f" px/{unit or 'unit'}") != self.gain.suffix():
            self.pointer.setChecked(False)
            self.gain.setSuffix(suffix)
            self.gain.setValue(PIXELS_A_METRE / 1000 if unit == "mm" else CURSOR_GAIN)

    def _pointer_settings(self) -> dict[str, Any]:
        return {
            "gain": self.gain.value(),
            "dwell": _DWELL_SECONDS if self.dwell.isChecked() else None,
        }
