"""A model of two coordinates, drawn as a cursor on a plane."""

from html import escape

import numpy as np
import pyqtgraph as pg
from PyQt5.QtWidgets import QWidget

from rtdecode.decoding.display import Scene
from rtdecode_viewer import theme
from rtdecode_viewer.panels.arm import FAINTEST, TRAIL_SECONDS, recorded_key
from rtdecode_viewer.panels.history import History
from rtdecode_viewer.widgets import canvas, column, key, quiet_plot, row


def is_cursor(scene: Scene) -> bool:
    return len(scene.targets) == 2 and not any(target.is_marker for target in scene.targets)


class CursorPanel(QWidget):
    """The first coordinate runs to the right, and the second up."""

    def __init__(self) -> None:
        super().__init__()
        view = canvas()
        self._plot = quiet_plot(view.addPlot())
        self._frame = pg.PlotCurveItem(pen=theme.GRID)
        self._trail = pg.PlotCurveItem(pen=pg.mkPen(theme.faded(theme.DECODED, 0.4), width=2))
        self._recorded = pg.ScatterPlotItem(size=34, pen=pg.mkPen(theme.RECORDED), brush=None)
        self.cursor_dot = pg.ScatterPlotItem(size=28, pen=None)
        for item in (self._frame, self._trail, self._recorded, self.cursor_dot):
            self._plot.addItem(item)
        self._recorded_key = key("○ recorded", theme.RECORDED)
        header = row(key("● decoded", theme.DECODED), self._recorded_key, None)
        self.setLayout(column(header, view, margin=8))

    def set_scene(self, scene: Scene) -> None:
        low, high = scene.pose_range
        if scene.is_steered:
            low, high = np.minimum(low, -1), np.maximum(high, 1)
        for side, target in zip(("bottom", "left"), scene.targets, strict=True):
            self._plot.setLabel(side, escape(f"{target.name} {target.unit}"))
        (left, bottom), (right, top) = low, high
        self._frame.setData([left, right, right, left, left], [bottom, bottom, top, top, bottom])
        self._plot.setAspectLocked(scene.targets[0].unit == scene.targets[1].unit)
        self._plot.setRange(xRange=(left, right), yRange=(bottom, top), padding=0.12)

    def redraw(self, history: History) -> None:
        self._trail.setData(*history.position[history.seconds_ago < TRAIL_SECONDS].T)
        opacity = float(np.interp(history.confidence[-1], [0, 0.5], [FAINTEST, 1]))
        colour = theme.GOOD if history.is_pressed else theme.DECODED
        self.cursor_dot.setData(pos=history.position[-1:], brush=theme.dimmed(colour, opacity))
        recorded = history.recorded[-1:]
        self._recorded.setData(pos=recorded[np.isfinite(recorded).all(axis=1)])
        self._recorded_key.setText(recorded_key(history))
        self._recorded_key.setVisible(bool(np.isfinite(history.recorded).any()))
