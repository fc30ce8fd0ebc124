"""What fills the window when there is no session to draw."""

from collections.abc import Callable
from typing import NamedTuple

from PyQt5.QtWidgets import QHBoxLayout, QLayout, QProgressBar, QWidget

from rtdecode_viewer.processes.messages import Step
from rtdecode_viewer.widgets import button, column, label, row

_WIDTH = 640


def centred(content: QLayout) -> QHBoxLayout:
    card = QWidget()
    card.setLayout(content)
    card.setFixedWidth(_WIDTH)
    return row(None, column(None, card, None), None)


class StepBar(QProgressBar):
    def __init__(self, least_width: int = 440) -> None:
        super().__init__()
        self.setMinimumWidth(least_width)

    def show_step(self, step: Step) -> None:
        self.setFormat(step.name.replace("%", "％"))  # noqa: RUF001 (Qt would expand the plain sign)
        self.setValue(round(100 * step.fraction))


class WaitingPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self._bar = label(role="title", wrap=True), StepBar()
        self.on_cancel: Callable[[], None] = lambda: None
        self.cancel_button = button("Cancel", lambda: self.on_cancel(), "Escape")
        self.setLayout(centred(column(self.title, row(self._bar, self.cancel_button))))

    def show_step(self, step: Step) -> None:
        self._bar.show_step(step)


class NextStep(NamedTuple):
    """What a mode needs next. With no `act`, the button cannot be pressed yet."""

    hint: str
    button_text: str
    act: Callable[[], object] | None


class StartPage(QWidget):
    """A mode's purpose, and one large button for its next step."""

    def __init__(self, simulate: Callable[[], None]) -> None:
        super().__init__()
        self.title, self.hint = label(role="title", wrap=True), label(wrap=True)
        self._step = NextStep("", "", None)
        self.button = button("", lambda: self._step.act and self._step.act(), role="primary")
        self.button.setFixedSize(280, 64)
        self.button.setStyleSheet("font-size: 20px;")
        self.simulator_button = button("Try the simulator", simulate)
        no_hardware = row(label("No hardware?", "muted"), self.simulator_button, None)
        content = column(self.title, self.hint, self.button, label(), no_hardware)
        content.setSpacing(14)
        self.setLayout(centred(content))

    def show_step(self, title: str, step: NextStep) -> None:
        self._step = step
        self.title.setText(title)
        self.hint.setText(step.hint)
        self.button.setText(step.button_text)
        self.button.setEnabled(step.act is not None)
