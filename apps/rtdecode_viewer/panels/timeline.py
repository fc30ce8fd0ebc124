"""What Replay shows of a whole recording: its timeline of faults and events, and its score."""

from html import escape
from textwrap import shorten

import numpy as np
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PyQt5.QtWidgets import QSlider, QStyle, QWidget

from rtdecode._core.arrays import Array
from rtdecode.decoding.display import Review
from rtdecode.recordings.operator_log import Kind
from rtdecode_viewer import theme
from rtdecode_viewer.panels.log import STYLES
from rtdecode_viewer.processes.messages import Scored
from rtdecode_viewer.widgets import button, column, label
from rtdecode_viewer.wording import for_window

_MARGIN = 7  # half the handle
_MARK_HEIGHT = 7
_NEAR = 4  # pixels

_MOST_CHARACTERS = 330  # of caveats, which leaves room for the events


class Timeline(QSlider):
    """Its value is a slot of the review. A click goes straight to its place."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMinimumHeight(32)
        self.setMouseTracking(True)
        self.set_review(None)

    def set_review(self, review: Review | None) -> None:
        self._marks = review.marks if review else ()
        self._kinds = np.array([mark.kind for mark in self._marks], str)
        self._spans = np.zeros((0, 2))
        if review and self._marks:
            times = [(mark.seconds, mark.seconds + mark.duration) for mark in self._marks]
            self._spans = np.searchsorted(review.slots.seconds, times) / len(review)
        self.blockSignals(True)
        self.setRange(0, len(review) - 1 if review else 0)
        self.setValue(0)
        self.blockSignals(False)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x, width = event.x() - _MARGIN, self.width() - 2 * _MARGIN
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), x, width))
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        left, right = self._pixels().T
        near = np.flatnonzero((left - _NEAR <= event.x()) & (event.x() <= right + _NEAR))
        lines = "<br>".join(escape(self._marks[i].text) for i in near[:5])
        self.setToolTip(lines and "<qt>" + lines)
        super().mouseMoveEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        painter, pixels = QPainter(self), self._pixels()
        for kind, (_, colour) in reversed(STYLES.items()):
            top = 0 if kind == Kind.FAULT else self.height() - _MARK_HEIGHT
            colour = theme.CAUTION if kind == Kind.FAULT else colour
            for left, right in np.unique(pixels[self._kinds == kind], axis=0).tolist():
                painter.fillRect(left - 1, top, right - left + 2, _MARK_HEIGHT, QColor(colour))

    def _pixels(self) -> Array:
        return np.asarray(_MARGIN + self._spans * (self.width() - 2 * _MARGIN), int)


class ScorePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.figures = label(), label(wrap=True)
        self.caveats = label(role="muted", wrap=True)
        self.report_button = button("", lambda: None)
        parts = self.headline, self.figures, self.caveats, self.report_button
        self.setLayout(column(label("WHOLE FILE", "heading"), *parts))
        self.show_score(None)

    def show_score(self, scored: Scored | None) -> None:
        """`None` while it is being computed."""
        colour, headline = theme.MUTED, "No score" if scored else "Scoring…"
        if scored and scored.headline:
            colour, headline = theme.TEXT if scored.beats_chance else theme.BAD, scored.headline
            if scored.beats_chance and not scored.is_complete:
                colour = theme.CAUTION
        self.headline.setStyleSheet(f"color: {colour}; font: 600 24px;")
        self.headline.setText(headline)
        self.figures.setText(scored.figures if scored else "")
        caveats = for_window(scored.caveats) if scored else ""
        self.caveats.setText(shorten(caveats, _MOST_CHARACTERS, placeholder="… See the report."))
        self.set_writing(False)
        self.report_button.setEnabled(bool(scored and scored.headline))

    def set_writing(self, is_writing: bool) -> None:
        self.report_button.setText("Writing the report…" if is_writing else "Open the report…")
        self.report_button.setEnabled(not is_writing)
