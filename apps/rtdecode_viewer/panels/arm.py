"""The arm, in 3-D where OpenGL works, with its legend and camera buttons."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PyQt5.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext
from PyQt5.QtWidgets import QPushButton, QWidget

from rtdecode_viewer import theme
from rtdecode_viewer.panels.arm_2d import Arm2D
from rtdecode_viewer.panels.history import History
from rtdecode_viewer.panels.skeleton import Pose, Skeleton
from rtdecode_viewer.widgets import button, column, key, label, row

if TYPE_CHECKING:
    from rtdecode_viewer.panels.arm_3d import Arm3D

TRAIL_SECONDS = 2.0
FAINTEST = 0.25  # the arm's opacity at confidence 0

_TRAIL_STRIDE = 4  # frames; all of them would draw a scribble


def recorded_key(history: History) -> str:
    return "○ target" if history.scene.shows_target else "○ recorded"


def opengl_trouble() -> str:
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
        trouble = opengl_trouble()
        self.notice = trouble and f"Showing 2-D projections, because {trouble}."
        self.cameras: list[QPushButton] = []
        self.view: Arm2D | Arm3D = Arm2D() if trouble else self._make_3d()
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
