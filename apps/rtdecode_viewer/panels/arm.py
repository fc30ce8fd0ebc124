"""The arm, in 3-D where OpenGL works, with its legend and camera buttons."""

from functools import partial
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PyQt5.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext
from PyQt5.QtWidgets import QPushButton, QWidget

from rtdecode_viewer import theme
from rtdecode_viewer.panels.history import History
from rtdecode_viewer.panels.skeleton import Pose, Skeleton
from rtdecode_viewer.widgets import button, canvas, column, key, label, quiet_plot, row

if TYPE_CHECKING:
    from rtdecode_viewer.panels.arm_3d import Arm3D

_VIEWS = {"Side": ([0, 2], 0, 0), "Front": ([1, 2], 0, 1), "Top": ([0, 1], 1, 0)}

TRAIL_SECONDS = 2.0
FAINTEST = 0.25  # the arm's opacity at confidence 0

_TRAIL_STRIDE = 4  # frames; all of them would draw a scribble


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


def recorded_key(history: History) -> str:
    return "○ target" if history.scene.shows_target else "○ recorded"


def opengl_problem() -> str:
    """Why nothing can be drawn in 3-D, or "" if it can."""
    if (platform := QGuiApplication.platformName()) in ("offscreen", "minimal"):
        return f"Qt's {platform} platform does not draw OpenGL"
    context, surface = QOpenGLContext(), QOffscreenSurface()
    if context.create():
        surface.create()
    if not context.isValid() or not context.makeCurrent(surface):
        return "no OpenGL context could be created; check the graphics driver"
    context.doneCurrent()
    if (version := context.format().version()) < (2, 1):
        return f"the driver has OpenGL {version[0]}.{version[1]}, and 2.1 is needed"
    try:
        import rtdecode_viewer.panels.arm_3d  # noqa: F401
    except Exception as error:  # PyOpenGL fails in many ways without its system library
        return f"PyOpenGL did not load ({error})"
    return ""


class ArmPanel(QWidget):
    """`notice` says why the view is flat, if it is. A `bare` one has no legend or buttons."""

    def __init__(self, bare: bool = False) -> None:
        super().__init__()
        problem = opengl_problem()
        self.notice = problem and f"Showing 2-D projections, because {problem}."
        self.cameras: list[QPushButton] = []
        self.view: Arm2D | Arm3D = Arm2D() if problem else self._make_3d()
        self._skeleton: Skeleton | None = None
        self._recorded_key = key("○ recorded", theme.RECORDED)
        if bare:
            self.setLayout(column(self.view))
            return
        header = row(key("● decoded", theme.DECODED), self._recorded_key, None, *self.cameras)
        layout = column(header, self.view, margin=8)
        layout.setStretch(1, 1)
        if self.notice:
            layout.addWidget(label(self.notice, "heading", wrap=True))
        self.setLayout(layout)

    def set_skeleton(self, skeleton: Skeleton) -> None:
        self._skeleton = skeleton
        self.view.set_skeleton(skeleton)

    def redraw(self, history: History) -> None:
        if (skeleton := self._skeleton) and len(history.time):
            trail = history.position[history.seconds_ago < TRAIL_SECONDS]
            pose = Pose(
                decoded=skeleton.joints(history.position[-1]),
                recorded=skeleton.joints(history.recorded[-1]),
                trail=skeleton.joints(trail[::-1][::_TRAIL_STRIDE])[::-1, skeleton.tip],
                opacity=float(np.interp(history.confidence[-1], [0, 0.5], [FAINTEST, 1])),
                is_grasping=history.is_pressed if history.scene.has_states else None,
            )
            if history.scene.shows_target:
                pose.recorded[np.arange(len(skeleton.names)) != skeleton.tip] = np.nan
            self.view.show_pose(pose)
            self._recorded_key.setText(recorded_key(history))
            self._recorded_key.setVisible(bool(np.isfinite(history.recorded).any()))

    def _make_3d(self) -> "Arm3D":
        from rtdecode_viewer.panels.arm_3d import CAMERAS, Arm3D

        view = Arm3D()
        for number, name in enumerate(CAMERAS, start=1):
            tip = f"{name} view; drag to orbit, and scroll to zoom"
            self.cameras.append(button(name, partial(view.look, name), str(number), tip))
            self.cameras[-1].setStyleSheet("padding: 4px 7px;")
        return view
