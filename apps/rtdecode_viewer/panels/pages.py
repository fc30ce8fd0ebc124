"""What fills the window when there is no session to draw."""

from collections.abc import Callable, Mapping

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


class WelcomePage(QWidget):
    """`hint` says what is missing. Buttons are kept by their text."""

    def __init__(
        self, own: Mapping[str, Callable[[], None]], simulated: Mapping[str, Callable[[], None]]
    ) -> None:
        super().__init__()
        self.hint = label(wrap=True)
        self.buttons = {text: button(text, act) for text, act in {**own, **simulated}.items()}
        for each in self.buttons.values():
            each.setMinimumHeight(40)
        content = column(
            label("Decode movement from ECoG", "title"),
            self.hint,
            row(*(self.buttons[text] for text in own)),
            label(),
            label("No hardware? Try the simulator", "title"),
            label(
                "A simulated subject reaches and rests. Its ECoG comes over LSL.",
                wrap=True,
            ),
            row(*(self.buttons[text] for text in simulated)),
        )
        content.setSpacing(12)
        self.setLayout(centred(content))
