"""Each channel's quality, drawn where its electrode lies."""

import re
from collections.abc import Callable, Sequence
from html import escape

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QPoint, QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QSizePolicy, QWidget

from rtdecode._core.arrays import Array
from rtdecode_viewer import theme
from rtdecode_viewer.panels.channel_traces import FAULTY, MARKED, VALID

_RANGE = 4.0  # the colours span this factor on either side of the median
_LEGEND_HEIGHT = 30
_LARGEST_CELL, _LEAST_CELL_FOR_TEXT = 56, 22


class QualityMap(QWidget):
    """With `values` the colour is their size in µV, and without it says only whether all is well.

    A faulty channel is always red and crossed out, and one that is marked bad is struck through.
    """

    picked = pyqtSignal(int)

    def __init__(self, describe: Callable[[int], str]) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(130)
        self.setMouseTracking(True)
        self._describe = describe
        self._ramp = pg.colormap.get("viridis").getLookupTable(0.1, 1.0, 64, mode="qcolor")
        self.set_layout((), np.empty((0, 2)))

    def set_layout(self, names: Sequence[str], layout: Array) -> None:
        self._numbers = [re.sub(r".*?(\d{1,4})$", r"\1", name)[-4:] for name in names]
        self._layout = layout * (1, -1)
        self.show_values(None, np.full(len(names), VALID), None, is_measured=False)

    def show_values(
        self, values: Array | None, styles: Array, selected: int | None, is_measured: bool
    ) -> None:
        """Until the signal `is_measured`, no channel is shown as valid."""
        self._is_measured = is_measured
        self._values, self._styles, self._selected = values, styles, selected
        self.update()

    def place_of(self, channel: int) -> QPoint:
        return QPointF(*self._places()[0][channel]).toPoint()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (channel := self._channel_at(event)) is not None:
            self.picked.emit(channel)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        channel = self._channel_at(event)
        self.setToolTip("" if channel is None else "<qt>" + escape(self._describe(channel)))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not len(self._layout):
            return
        painter, (places, cell) = QPainter(self), self._places()
        font = self.font()
        font.setPixelSize(int(np.clip(0.36 * cell, 9, 13)))
        painter.setFont(font)
        half = max(cell - max(1.0, 0.1 * cell), 2) / 2
        boxes = [QRectF(x - half, y - half, 2 * half, 2 * half) for x, y in places.tolist()]
        for box, colour, style, number in zip(
            boxes, self._colours(), self._styles.tolist(), self._numbers, strict=True
        ):
            painter.fillRect(box, colour)
            if style != VALID:
                painter.setPen(QPen(theme.faded(theme.TEXT, 0.45), 1))
                painter.drawLine(box.bottomLeft(), box.topRight())
            if style == FAULTY:
                painter.drawLine(box.topLeft(), box.bottomRight())
            if cell >= _LEAST_CELL_FOR_TEXT:
                painter.setPen(QColor("black" if pg.QtGui.qGray(colour.rgb()) > 130 else "white"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, number)
        if self._selected is not None:
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawRect(boxes[self._selected].adjusted(-1, -1, 1, 1))
        font.setPixelSize(11)
        painter.setFont(font)
        self._draw_legend(painter)

    def _places(self) -> tuple[Array, float]:
        """In pixels, with the size of a cell."""
        low, high = self._layout.min(axis=0), self._layout.max(axis=0)
        room = np.array([self.width() - 4, self.height() - _LEGEND_HEIGHT - 4])
        cell = min(float((room / (high - low + 1)).min()), _LARGEST_CELL)
        return (self._layout - (low + high) / 2) * cell + room / 2 + 2, cell

    def _channel_at(self, event: QMouseEvent) -> int | None:
        if not len(self._layout):
            return None
        places, cell = self._places()
        distances = np.abs(places - (event.x(), event.y())).max(axis=1)
        return int(distances.argmin()) if distances.min() <= max(cell / 2, 3) else None

    def _middle(self, values: Array) -> float:
        valid = values[self._styles == VALID]
        return float(np.median(valid if len(valid) else values)) or 1.0

    def _colours(self) -> list[QColor]:
        plain = theme.dimmed(theme.GOOD, 0.45) if self._is_measured else QColor(theme.CONTROL)
        colours = [plain] * len(self._layout)
        if (values := self._values) is not None:
            ratio = np.clip(values / self._middle(values), 1 / _RANGE, _RANGE)
            share = (np.log(ratio) / np.log(_RANGE) + 1) / 2
            colours = [self._ramp[i] for i in np.round(share * (len(self._ramp) - 1)).astype(int)]
        special = {FAULTY: QColor("#c23b3b"), MARKED: QColor(theme.GRID)}
        return [special.get(s, c) for s, c in zip(self._styles.tolist(), colours, strict=True)]

    def _draw_legend(self, painter: QPainter) -> None:
        top, width = self.height() - _LEGEND_HEIGHT + 5, self.width()
        painter.setPen(QColor(theme.MUTED))
        words, align = QRectF(0, top + 9, width, 15), Qt.AlignmentFlag
        if not self._is_measured:
            painter.drawText(words, align.AlignHCenter, "not measured yet")
            return
        if self._values is None:
            painter.drawText(words, align.AlignHCenter, "green: good    ✕ faulty    ⊘ marked bad")
            return
        for i, colour in enumerate(self._ramp):
            step = width / len(self._ramp)
            painter.fillRect(QRectF(i * step, top, step + 1, 6), colour)
        middle = self._middle(self._values)
        for value, side in (
            (middle / _RANGE, align.AlignLeft),
            (middle, align.AlignHCenter),
            (middle * _RANGE, align.AlignRight),
        ):
            painter.drawText(words, side, f"{float(f'{value:.2g}'):g} µV")
