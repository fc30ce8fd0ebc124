"""What the participant sees: a room, a target and the cursor, and no numbers.

In three dimensions, depth shows in several ways at once: perspective, size, what hides what, and a
stalk from each ball down to its shadow.
"""

import time

import numpy as np
from numpy.typing import ArrayLike
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, QRadialGradient
from PyQt5.QtWidgets import QWidget

from rtdecode._core.arrays import Array
from rtdecode.recordings.task_log import GRID_SIDE
from rtdecode.tasks.scene import TaskScene
from rtdecode_viewer import theme

_WALL = 1.15  # from the centre; the cursor stays within 1
_EYE_DISTANCE, _EYE_HEIGHT = 4.0, 0.8
_CURSOR_RADIUS = 0.06
_GLOW_SECONDS = 0.7  # after a hit
_CAPTION_SHARE = 0.12  # of the height
_CAPTIONS = {
    "watch": "Watch, and try to move with it",
    "shared": "Move to the target, and stay there",
    "test": "Move to the target, and stay there",
    "grid": "Move into the lit square, and squeeze",
    "click": "Squeeze once, now",
    "rest": "Rest",
    "free": "",
    "return": "Let it go",
    "finished": "All done. Thank you.",
}


def caption(scene: TaskScene | None) -> str:
    if scene is None or (scene.pause and not scene.progress):
        return "We begin in a moment"
    if scene.pause:
        return "Paused"
    return _CAPTIONS[scene.block if scene.phase == "reach" else scene.phase]


class Room(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.scene: TaskScene | None = None
        self._hit: tuple[Array, float] | None = None  # where and when

    def show_scene(self, scene: TaskScene) -> None:
        before, self.scene = self.scene, scene
        if before and before.target is not None and scene.n_hits > before.n_hits:
            self._hit = before.target, time.monotonic()
        self.update()

    def place(self, point: ArrayLike) -> tuple[QPointF, float]:
        """Where a point of the task's cube is drawn, and how many pixels a unit spans there."""
        height = self.height() * (1 - _CAPTION_SHARE)
        pixels = 0.47 * min(self.width(), height) / _WALL
        right, *away, up = np.asarray(point, float)
        if away:
            nearness = (_EYE_DISTANCE - _WALL) / (_EYE_DISTANCE + away[0])
            right, up = nearness * right, _EYE_HEIGHT + nearness * (up - _EYE_HEIGHT)
        else:
            nearness = 1.0
        return QPointF(
            self.width() / 2 + pixels * right, height / 2 - pixels * up
        ), pixels * nearness

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
        self._draw_caption(painter)
        if not (scene := self.scene):
            return
        self._draw_walls(painter, len(scene.cursor))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setOpacity(0.35 if scene.pause else 1)
        balls = [(scene.cursor, _CURSOR_RADIUS, theme.TEXT if scene.is_pressed else theme.DECODED)]
        is_reached = scene.dwelt or scene.wants_click or scene.phase == "click"
        colour = theme.GOOD if is_reached else theme.CAUTION
        if scene.block == "grid":
            self._draw_grid(painter, scene.target, colour)
        elif scene.target is not None:
            balls.insert(0, (scene.target, scene.radius, colour))
        if len(scene.cursor) == 3:
            for ball in balls:
                self._draw_shadow(painter, *ball)
            if scene.target is not None and scene.cursor[1] > scene.target[1] + scene.radius:
                balls.reverse()
        self._draw_glow(painter, scene.radius)
        for ball in balls:
            self._draw_ball(painter, *ball, opacity=1.0 if ball[0] is scene.cursor else 0.7)
        if scene.target is not None and scene.dwelt:
            self._draw_dwell(painter, scene.target, scene.radius, scene.dwelt)
        if scene.wants_click:
            self._draw_cue(painter, scene.cursor)

    def _draw_grid(self, painter: QPainter, target: Array | None, colour: str) -> None:
        painter.setPen(QColor(theme.GRID).lighter())
        for at in np.linspace(-1, 1, GRID_SIDE + 1):
            painter.drawPolyline(self._polygon([(at, -1), (at, 1)]))
            painter.drawPolyline(self._polygon([(-1, at), (1, at)]))
        if target is not None:
            corners = (self.place(target + side / GRID_SIDE)[0] for side in (-1, 1))
            painter.fillRect(QRectF(*corners).normalized(), theme.faded(colour, 0.6))

    def _draw_cue(self, painter: QPainter, cursor: Array) -> None:
        """Four arrows that press on the cursor, where the person is already looking."""
        arrow = np.array([1.4, 3 + 0.8j, 3 - 0.8j]) * _CURSOR_RADIUS
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.TEXT))
        for turned in np.outer(1j ** np.arange(4), arrow):
            painter.drawPolygon(self._polygon(cursor + np.column_stack([turned.real, turned.imag])))

    def _draw_caption(self, painter: QPainter) -> None:
        font, height = self.font(), round(_CAPTION_SHARE * self.height())
        font.setPixelSize(max(min(round(0.4 * height), self.width() // 22), 1))
        painter.setFont(font)
        painter.setPen(QColor(theme.MUTED))
        strip = self.rect().adjusted(0, self.height() - height, 0, -height // 4)
        painter.drawText(strip, Qt.AlignmentFlag.AlignCenter, caption(self.scene))

    def _draw_walls(self, painter: QPainter, dimensions: int) -> None:
        square = _WALL * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        painter.setPen(QColor(theme.GRID))
        if dimensions == 2:
            painter.setBrush(QColor(theme.PANEL))
            painter.drawPolygon(self._polygon(square))
            return
        # The left, right and far walls, and the floor.
        for axis, side, light in ((0, -1, 0.07), (0, 1, 0.07), (1, 1, 0.04), (2, -1, 0.13)):
            painter.setBrush(theme.dimmed(theme.MUTED, light))
            painter.drawPolygon(self._polygon(np.insert(square, axis, side * _WALL, axis=1)))
        for at in np.linspace(-_WALL, _WALL, 7)[1:-1]:
            across = [(x * _WALL, at, z * _WALL) for x, z in ((-1, 1), (-1, -1), (1, -1), (1, 1))]
            painter.drawPolyline(self._polygon(across))
            painter.drawPolyline(self._polygon([(at, -_WALL, -_WALL), (at, _WALL, -_WALL)]))

    def _draw_shadow(self, painter: QPainter, centre: Array, radius: float, colour: str) -> None:
        foot = np.array([*centre[:2], -_WALL])
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        rim = foot + radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.faded(colour, 0.5))
        painter.drawPolygon(self._polygon(rim))
        painter.setPen(QPen(theme.faded(colour, 0.35), 0.008 * self.place(centre)[1]))
        painter.drawPolyline(self._polygon([foot, centre - (0, 0, radius)]))

    def _draw_ball(
        self, painter: QPainter, centre: Array, radius: float, colour: str, opacity: float
    ) -> None:
        middle, pixels = self.place(centre)
        size = radius * pixels
        shading = QRadialGradient(middle - QPointF(size, size) / 3, 1.4 * size)
        shading.setColorAt(0, theme.faded(colour, opacity).lighter(130))
        shading.setColorAt(1, theme.faded(colour, opacity).darker(170))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(shading)
        painter.drawEllipse(middle, size, size)

    def _draw_dwell(self, painter: QPainter, target: Array, radius: float, share: float) -> None:
        """A ring that closes while the cursor stays in the target."""
        middle, pixels = self.place(target)
        corner = QPointF(radius, radius) * 1.2 * pixels
        painter.setPen(QPen(QColor(theme.GOOD), 0.025 * pixels, cap=Qt.PenCapStyle.RoundCap))
        painter.drawArc(QRectF(middle - corner, middle + corner), 90 * 16, -round(share * 360 * 16))

    def _draw_glow(self, painter: QPainter, radius: float) -> None:
        """A target that was hit swells, and fades."""
        if self._hit and (age := (time.monotonic() - self._hit[1]) / _GLOW_SECONDS) < 1:
            middle, pixels = self.place(self._hit[0])
            size = radius * pixels * (1.2 + 1.3 * age)
            painter.setPen(QPen(theme.faded(theme.GOOD, 1 - age), 0.025 * pixels))
            painter.setBrush(theme.faded(theme.GOOD, 0.5 * (1 - age)))
            painter.drawEllipse(middle, size, size)

    def _polygon(self, points: ArrayLike) -> QPolygonF:
        return QPolygonF([self.place(point)[0] for point in np.asarray(points)])
