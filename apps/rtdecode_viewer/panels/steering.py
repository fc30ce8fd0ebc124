"""What an operator changes while decoding: the learning, and the limits on the output."""

from functools import partial
from typing import NamedTuple

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QWheelEvent
from PyQt5.QtWidgets import QCheckBox, QDoubleSpinBox, QGridLayout, QWidget

from rtdecode import OutputPolicy
from rtdecode.model.output_policy import MAX_SMOOTHING_SECONDS
from rtdecode.streaming.session.commands import Freeze, Resume, RollBack
from rtdecode.streaming.session.feed import LearningState
from rtdecode_viewer.widgets import button, column, label, row


class LearningPanel(QWidget):
    """It shows only while the session learns."""

    commanded = pyqtSignal(object)  # a `Command`

    def __init__(self) -> None:
        super().__init__()
        self.state = label(wrap=True)
        self.buttons = {
            name: button(name.replace("_", " ").capitalize(), partial(self.commanded.emit, command))
            for name, command in {
                "freeze": Freeze(),
                "resume": Resume(),
                "roll_back": RollBack(),
            }.items()
        }
        self.setLayout(
            column(label("LEARNING", "heading"), self.state, row(*self.buttons.values()))
        )
        self.show_state(None)

    def show_state(self, learning: LearningState | None) -> None:
        self.setVisible(learning is not None)
        if not learning:
            return
        doing = "Stopped" if learning.has_stopped else "Frozen" if learning.is_frozen else "On"
        model = f"update {learning.number}" if learning.number else "first model"
        score = "" if learning.r2 is None else f"  ·  R² {learning.r2:.2f}"
        self.state.setText(f"{doing}  ·  {model}{score}")
        self.buttons["freeze"].setEnabled(doing == "On")
        self.buttons["resume"].setEnabled(doing == "Frozen")
        self.buttons["roll_back"].setEnabled(learning.number > 0)


class _Number(NamedTuple):
    """`shown_times` is the factor from the setting to its field. `first` is offered while off."""

    title: str
    suffix: str
    lowest: float
    highest: float
    step: float
    decimals: int
    first: float | None = None
    shown_times: float = 1.0


_NUMBERS = {
    "max_speed": _Number("Top speed", " mm/s", 0.01, 1e6, 50, 2, first=500),
    "speed_factor": _Number("Speed", " × trained", 0.01, 100, 0.1, 2, first=1.1),
    "workspace_margin": _Number("Workspace", " % wider", 0, 1000, 5, 0, first=10, shown_times=100),
    "steadiness": _Number("Steadiness", "", 0, 100, 0.25, 2),
    "smoothing_seconds": _Number("Smoothing", " s", 0, MAX_SMOOTHING_SECONDS, 0.05, 2),
}
_SWITCHES = {"keep_bones": "Keep bones", "gate": "Still at rest"}


class NumberField(QDoubleSpinBox):
    def __init__(
        self, suffix: str, lowest: float, highest: float, step: float, decimals: int
    ) -> None:
        super().__init__()
        self.setDecimals(decimals)
        self.setRange(lowest, highest)
        self.setSingleStep(step)
        self.setSuffix(suffix)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.editingFinished.connect(self.clearFocus)  # so that R releases again

    def textFromValue(self, value: float) -> str:
        return f"{value:g}".replace(".", self.locale().decimalPoint())

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A robot's limit must not change because the wheel was turned in passing."""
        event.ignore()


class LimitsPanel(QWidget):
    """A limit is lifted by its box alone, so that lowering a number can never lift it."""

    changed = pyqtSignal(str, object)  # a field of `OutputPolicy`, and its value

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QDoubleSpinBox] = {}
        self.boxes: dict[str, QCheckBox] = {}
        self._typed_in: set[str] = set()
        grid = QGridLayout()
        grid.setVerticalSpacing(3)
        for i, (name, number) in enumerate(_NUMBERS.items()):
            field = self.fields[name] = NumberField(
                number.suffix, number.lowest, number.highest, number.step, number.decimals
            )
            field.valueChanged.connect(partial(self._tell, name))
            field.editingFinished.connect(partial(self._finish_editing, name))
            field.lineEdit().textEdited.connect(lambda text, name=name: self._typed_in.add(name))
            title = label(number.title) if number.first is None else self._box(name, number.title)
            grid.addWidget(title, i, 0)
            grid.addWidget(field, i, 1)
        for i, (name, text) in enumerate(_SWITCHES.items()):
            grid.addWidget(self._box(name, text), len(_NUMBERS), i)
        self.setLayout(column(label("OUTPUT LIMITS", "heading"), grid))

    def set_model(self, unit: str, has_bones: bool, has_gate: bool) -> None:
        for name, field in self.fields.items():
            field.blockSignals(True)
            field.setValue(_NUMBERS[name].first or 0)
            field.blockSignals(False)
        self.fields["max_speed"].setSuffix(f" {unit or 'units'}/s")
        self.boxes["keep_bones"].setVisible(has_bones)
        self.boxes["gate"].setVisible(has_gate)

    def show_policy(self, policy: OutputPolicy) -> None:
        for name, box in self.boxes.items():
            value = getattr(policy, name)
            box.setChecked(value if name in _SWITCHES else value is not None)
        for name, field in self.fields.items():
            if (value := getattr(policy, name)) is not None and not field.hasFocus():
                field.blockSignals(True)
                field.setValue(value * _NUMBERS[name].shown_times)
                field.blockSignals(False)

    def _finish_editing(self, name: str) -> None:
        """Typing the number that is already there turns its limit on too."""
        if name in self._typed_in:
            self._typed_in.remove(name)
            self._tell(name, self.fields[name].value())

    def _box(self, name: str, text: str) -> QCheckBox:
        box = self.boxes[name] = QCheckBox(text)
        box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        box.clicked.connect(partial(self._tell, name))
        return box

    def _tell(self, name: str, what: float | bool) -> None:
        """Entering a number also turns its limit on."""
        if name in _SWITCHES:
            self.changed.emit(name, what)
        elif what is False:
            self.changed.emit(name, None)
        else:
            self.changed.emit(name, self.fields[name].value() / _NUMBERS[name].shown_times)
