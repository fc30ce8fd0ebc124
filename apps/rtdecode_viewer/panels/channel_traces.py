"""Every channel's trace at once. The cost of drawing depends on the pixels, not the channels."""

import math
from collections.abc import Sequence

import numpy as np
from PyQt5.QtCore import QRect, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget

from rtdecode._core.arrays import Array
from rtdecode.streaming.signal_display import Sweep
from rtdecode_viewer import theme

VALID, FAULTY, MARKED, SELECTED = range(4)  # how a channel is drawn

_COLOURS = ("#aab6c6", theme.BAD, "#5b6677", theme.DECODED)
_SHADES = 64  # of each colour, from the background up
_GUTTER, _FOOT, _LABEL_HEIGHT = 74, 18, 13
_LEAST_ROW_FOR_LINES = 3  # pixels; thinner rows show the amplitude as brightness


class ChannelTraces(QWidget):
    """`rows` are the channels on show, and `spacing` is the µV from one to the next."""

    picked = pyqtSignal(int)
    scrolled = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumHeight(120)
        self.spacing = 100.0
        self._palette = [
            theme.dimmed(colour, shade / (_SHADES - 1)).rgb()
            for colour in _COLOURS
            for shade in range(_SHADES)
        ]
        self.set_channels(())

    def set_channels(self, names: Sequence[str]) -> None:
        self.rows, self.styles = range(len(names)), np.full(len(names), VALID)
        self._names, self.seconds = names, 0.0
        self._low = self._high = np.empty((0, len(names)), np.float32)
        self._next = 0  # the oldest column of the ring

    @property
    def shows_lines(self) -> bool:
        return bool(self._area.height() >= _LEAST_ROW_FOR_LINES * len(self.rows))

    @property
    def usual_swing(self) -> float:
        """A typical valid channel's range in µV, or NaN while that is unknown."""
        some = np.flatnonzero(self.styles != FAULTY)
        some = some[:: max(1, len(some) // 32)]
        known = np.isfinite(self._low[:, 0]) if len(some) else np.zeros(0, bool)
        if known.sum() < 0.1 * len(self._low) or not known.any():
            return math.nan
        low, high = self._low[:, some][known], self._high[:, some][known]
        return float(np.median(np.quantile(high, 0.95, axis=0) - np.quantile(low, 0.05, axis=0)))

    def add(self, sweep: Sweep) -> None:
        if (sweep.n_columns, sweep.seconds) != (len(self._low), self.seconds):
            shape = (2, sweep.n_columns, len(self._names))
            self._low, self._high = np.full(shape, np.nan, np.float32)
            self.seconds, self._next = sweep.seconds, 0
        n = min(len(sweep.low), sweep.n_columns)
        if n:
            places = (self._next + np.arange(n)) % sweep.n_columns
            self._low[places], self._high[places] = sweep.low[-n:], sweep.high[-n:]
            self._next = (self._next + n) % sweep.n_columns
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if 0 <= (row := event.y() * len(self.rows) // self._area.height()) < len(self.rows):
            self.picked.emit(self.rows[row])

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.scrolled.emit(-round(event.angleDelta().y() / 120 * max(1, len(self.rows) / 8)))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, area = QPainter(self), self._area
        painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
        if not (len(self._low) and len(self.rows)):
            return
        draw = self._lines if self.shows_lines else self._shades
        pixels = np.ascontiguousarray(draw(area.width(), area.height()), np.uint8)
        height, width = pixels.shape
        image = QImage(pixels.data, width, height, width, QImage.Format.Format_Indexed8)
        image.setColorTable(self._palette)
        painter.drawImage(area, image)
        font = self.font()
        font.setPixelSize(11)
        painter.setFont(font)
        self._draw_names(painter, area)
        self._draw_times(painter, area)

    @property
    def _area(self) -> QRect:
        return QRect(_GUTTER, 0, max(self.width() - _GUTTER, 1), max(self.height() - _FOOT, 1))

    def _in_pixels(self, width: int) -> tuple[Array, Array]:
        """The lowest and highest µV under each pixel, (rows, width), with the oldest first."""
        n, channels = len(self._low), slice(self.rows.start, self.rows.stop)
        edges = np.arange(width + 1) * n // width
        columns = [
            (np.minimum(edges[:-1] + k, np.maximum(edges[1:] - 1, edges[:-1])) + self._next) % n
            for k in range(math.ceil(n / width))
        ]
        low, high = self._low[columns[0], channels], self._high[columns[0], channels]
        for more in columns[1:]:
            np.fmin(low, self._low[more, channels], out=low)
            np.fmax(high, self._high[more, channels], out=high)
        return low.T, high.T

    def _lines(self, width: int, height: int) -> Array:
        """A trace may reach into the rows on either side of its own."""
        low, high = self._in_pixels(width)
        n, row_height = len(self.rows), height / len(self.rows)
        middle = np.arange(n)[:, None] + np.float32(0.5)

        def to_y(microvolts: Array, unknown: int) -> Array:
            y = (middle - np.clip(microvolts / self.spacing, -1.4, 1.4)) * row_height
            return np.ascontiguousarray(np.nan_to_num(y, nan=unknown), np.int16)

        top, bottom = to_y(high, height), to_y(low, -1)
        colours = (_SHADES * (self.styles[self.rows] + 1) - 1).astype(np.uint8)[:, None]
        y = np.arange(height, dtype=np.int16)[:, None]
        own = np.arange(height) * n // height
        pixels = np.zeros((height, width), np.uint8)
        for rows in (np.maximum(own - 1, 0), np.minimum(own + 1, n - 1), own):
            np.maximum(pixels, ((top[rows] <= y) & (y <= bottom[rows])) * colours[rows], out=pixels)
        return pixels

    def _shades(self, width: int, height: int) -> Array:
        """Where channels share a row of pixels, it shows the largest, and any fault among them."""
        low, high = self._in_pixels(width)
        size = np.fmax(np.fmax(high, -low), 0) * np.float32((_SHADES - 1) / self.spacing)
        shades = np.minimum(size, _SHADES - 1).astype(np.uint8)
        styles = self.styles[self.rows]
        shades[styles != VALID] = np.maximum(shades[styles != VALID], 3 * _SHADES // 4)
        shades += (_SHADES * styles).astype(np.uint8)[:, None]
        return np.maximum.reduceat(
            np.ascontiguousarray(shades), np.arange(height) * len(self.rows) // height
        )

    def _draw_names(self, painter: QPainter, area: QRect) -> None:
        """As many as fit, and first those of the selected and the faulty channels."""
        row_height = area.height() / len(self.rows)
        every = 2 ** max(0, math.ceil(math.log2(_LABEL_HEIGHT / row_height)))
        styles = self.styles[self.rows]
        special = [
            r for style in (SELECTED, FAULTY, MARKED) for r in np.flatnonzero(styles == style)
        ]
        free = np.ones(area.height(), bool)
        for row in (*special, *range(0, len(self.rows), every)):
            y = round((row + 0.5) * row_height - _LABEL_HEIGHT / 2)
            y = min(max(y, 0), area.height() - _LABEL_HEIGHT)
            if free[y + 1 : y + _LABEL_HEIGHT - 1].all():
                free[y : y + _LABEL_HEIGHT] = False
                sign = {FAULTY: "✕ ", MARKED: "⊘ "}.get(styles[row], "")
                name = painter.fontMetrics().elidedText(
                    self._names[self.rows[row]], Qt.TextElideMode.ElideLeft, _GUTTER - 20
                )
                is_plain = styles[row] in (VALID, MARKED)
                painter.setPen(QColor(theme.MUTED if is_plain else _COLOURS[styles[row]]))
                box = QRect(0, y, _GUTTER - 6, _LABEL_HEIGHT)
                painter.drawText(box, Qt.AlignmentFlag.AlignRight, sign + name)

    def _draw_times(self, painter: QPainter, area: QRect) -> None:
        painter.setPen(QColor(theme.MUTED))
        for fifth in range(1, 5):
            x = area.right() - area.width() * fifth // 5
            painter.drawLine(x, area.bottom() + 1, x, area.bottom() + 3)
            box = QRect(x - 30, area.bottom() + 4, 60, _FOOT - 4)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"−{self.seconds * fifth / 5:g} s")
