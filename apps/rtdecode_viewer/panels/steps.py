"""A job as numbered steps, one below the other, each with its buttons and what came of it."""

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QFrame, QLayout, QScrollArea, QWidget

from rtdecode_viewer import theme
from rtdecode_viewer.panels.pages import StepBar
from rtdecode_viewer.widgets import column, label
from rtdecode_viewer.wording import for_window

WIDTH = 350


class StepCard(QFrame):
    """`verdict` is one line in colour, and `details` the rest."""

    def __init__(self, title: str, instruction: str, *controls: QWidget | QLayout) -> None:
        super().__init__()
        self.progress, self.verdict = StepBar(0), label(wrap=True)
        self.details, self._instruction = label(role="muted", wrap=True), instruction
        layout = column(label(title, "step"), *controls, self.progress, self.verdict, self.details)
        layout.setContentsMargins(10, 6, 8, 8)
        layout.setSpacing(5)
        self.setLayout(layout)
        self.progress.hide()
        self.tell()
        self.set_current(False)

    def tell(self, verdict: str = "", colour: str = theme.TEXT, details: str = "") -> None:
        """With nothing to tell, it shows its instruction."""
        self.verdict.setStyleSheet(f"color: {colour}; font-weight: 600;")
        self.verdict.setText(for_window(verdict))
        self.verdict.setVisible(bool(verdict))
        self.details.setText(for_window(details) if verdict or details else self._instruction)
        self.details.setVisible(bool(self.details.text()))

    def set_current(self, is_current: bool) -> None:
        """The step to do next stands out."""
        edge = theme.DECODED if is_current else theme.PANEL
        self.setStyleSheet(
            f"StepCard {{ background: {theme.PANEL}; border-left: 3px solid {edge}; }}"
        )


class Steps(QScrollArea):
    """The last of `parts` takes the room that is left."""

    def __init__(self, *parts: QWidget) -> None:
        super().__init__()
        layout = column(*parts, margin=8)
        layout.setStretch(len(parts) - 1, 1)
        content = QWidget()
        content.setLayout(layout)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFixedWidth(WIDTH)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
