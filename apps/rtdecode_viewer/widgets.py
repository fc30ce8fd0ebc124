"""Small things that several panels are made of."""

import time
from collections.abc import Callable
from html import escape

import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QKeySequence, QPainter, QPaintEvent
from PyQt5.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QShortcut,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from rtdecode_viewer import theme


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """A label that shows users' names as they are, and never as markup."""
    result = QLabel(text)
    result.setTextFormat(Qt.TextFormat.PlainText)
    result.setProperty("role", role)
    result.setWordWrap(wrap)
    return result


def as_tooltip(text: str) -> str:
    """It wraps, and is never read as markup."""
    return text and f"<qt>{escape(text)}</qt>"


def key(text: str, colour: str) -> QLabel:
    """An entry of a legend."""
    result = label(text)
    result.setStyleSheet(f"color: {colour}; font-weight: 600; padding-right: 8px;")
    return result


class Squeezable(QLabel):
    """One line of plain text. If it is too long it ends in "…", and its tooltip has it whole."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str | None) -> None:
        if text != self.text():
            super().setText(text)
            self.setToolTip(as_tooltip(text or ""))

    def paintEvent(self, event: QPaintEvent) -> None:
        box = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, box.width())
        QPainter(self).drawText(box, self.alignment(), text)


class Aside(QWidget):
    """A place for one widget at a time. It takes no room while it has none."""

    def __init__(self) -> None:
        super().__init__()
        self.setLayout(column())
        self._shown: QWidget | None = None
        self.hide()

    def keep(self, widget: QWidget) -> None:
        """Make it ours, so that it is destroyed with the window."""
        self.layout().addWidget(widget)
        widget.hide()

    def show_only(self, widget: QWidget | None) -> None:
        if widget is self._shown:
            return
        if self._shown:
            self._shown.hide()
        self._shown = widget
        if widget:
            self.keep(widget)
            widget.show()
        self.setVisible(widget is not None)


def button(
    text: str, act: Callable[[], object], keys: str = "", tip: str = "", role: str = ""
) -> QPushButton:
    """Its `keys` work while it is visible and enabled."""
    result = QPushButton(text)
    result.setProperty("role", role)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.clicked.connect(lambda: act())
    if keys:
        shortcut(result, keys, result.click)
        result.setToolTip(f"{tip} ({keys})" if tip else keys)
    return result


def shortcut(owner: QWidget, keys: str, act: Callable[[], object]) -> None:
    QShortcut(QKeySequence(keys), owner).activated.connect(act)


def toggle_full_screen(window: QWidget) -> None:
    window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen)


def stamped(name: str, suffix: str) -> str:
    """A file name that no earlier session has used."""
    return f"{name}-{time.strftime('%Y%m%d-%H%M%S')}{suffix}"


def row(*items: QWidget | QLayout | None) -> QHBoxLayout:
    """`None` stands for stretchable space."""
    layout = QHBoxLayout()
    _fill(layout, items)
    return layout


def column(*items: QWidget | QLayout | None, margin: int = 0) -> QVBoxLayout:
    layout = QVBoxLayout()
    layout.setContentsMargins(margin, margin, margin, margin)
    _fill(layout, items)
    return layout


def side_column(*parts: QWidget) -> QWidget:
    """For beside the dashboard. The last of `parts` takes the room that is left."""
    layout = column(*parts, margin=8)
    layout.setSpacing(12)
    layout.setStretch(len(parts) - 1, 1)
    widget = QWidget()
    widget.setLayout(layout)
    widget.setFixedWidth(300)
    return widget


def quiet_plot(plot: pg.PlotItem) -> pg.PlotItem:
    """A plot in our colours that the mouse cannot pan or zoom."""
    plot.setMenuEnabled(False)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    for side in ("left", "bottom"):
        axis = plot.getAxis(side)
        axis.setPen(theme.GRID)
        axis.setTextPen(theme.MUTED)
        axis.enableAutoSIPrefix(False)
    return plot


def canvas() -> pg.GraphicsLayoutWidget:
    widget = pg.GraphicsLayoutWidget()
    widget.setBackground(theme.BACKGROUND)
    widget.ci.setContentsMargins(0, 6, 6, 0)
    widget.ci.setSpacing(4)
    return widget


def _fill(layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...]) -> None:
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
