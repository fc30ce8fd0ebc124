"""The arm as three flat projections, for when OpenGL does not work."""

from html import escape

import numpy as np
import pyqtgraph as pg
from PyQt5.QtWidgets import QWidget

from rtdecode_viewer import theme
from rtdecode_viewer.panels.skeleton import Pose, Skeleton
from rtdecode_viewer.widgets import canvas, column, quiet_plot

_VIEWS = {"Side": ([0, 2], 0, 0), "Front": ([1, 2], 0, 1), "Top": ([0, 1], 1, 0)}


class Arm2D(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._canvas = canvas()
        self._projections: list[_Projection] = []
        self.setLayout(column(self._canvas))

    def set_skeleton(self, skeleton: Skeleton) -> None:
        self._canvas.clear()
        self._projections = [
            _Projection(quiet_plot(self._canvas.addPlot(row, col, title=title)), skeleton, axes)
            for title, (axes, row, col) in _VIEWS.items()
        ]

    def show_pose(self, pose: Pose) -> None:
        for projection in self._projections:
            projection.show_pose(pose)


class _Projection:
    def __init__(self, plot: pg.PlotItem, skeleton: Skeleton, axes: list[int]) -> None:
        self._axes = axes
        self._bone_ends = np.array(skeleton.bones, int).ravel()
        for side, axis in zip(("bottom", "left"), axes, strict=True):
            sign = "−" if skeleton.signs[axis] < 0 else ""
            plot.setLabel(side, escape(f"{sign}{skeleton.axis_names[axis]} {skeleton.unit}"))
        plot.setAspectLocked(True)
        bounds = skeleton.bounds[:, axes] + 0.08 * skeleton.size * np.array([[-1], [1]])
        plot.setRange(xRange=bounds[:, 0], yRange=bounds[:, 1], padding=0)
        self._trail = pg.PlotCurveItem(pen=pg.mkPen(theme.faded(theme.DECODED, 0.4)))
        self._bodies = [
            (pg.PlotCurveItem(), pg.ScatterPlotItem(size=13, pen=None)) for _ in range(2)
        ]
        self._labels = [pg.TextItem(name, theme.TEXT, anchor=(0.5, 1.2)) for name in skeleton.names]
        for item in (self._trail, *self._bodies[0], *self._bodies[1], *self._labels):
            plot.addItem(item)

    def show_pose(self, pose: Pose) -> None:
        self._trail.setData(*pose.trail[:, self._axes].T)
        arms = (
            (pose.recorded, theme.faded(theme.RECORDED, 0.35)),
            (pose.decoded, theme.faded(pose.colour, pose.opacity)),
        )
        for (joints, colour), (bones, balls) in zip(arms, self._bodies, strict=True):
            flat = joints[:, self._axes]
            ends = flat[self._bone_ends] if np.isfinite(flat).all() else flat[:0]
            bones.setData(*ends.T, connect="pairs", pen=pg.mkPen(colour, width=6))
            balls.setData(pos=flat[np.isfinite(flat).all(axis=1)], brush=colour)
        for text, joint in zip(self._labels, pose.decoded[:, self._axes], strict=True):
            text.setVisible(bool(np.isfinite(joint).all()))
            text.setPos(*np.nan_to_num(joint))
