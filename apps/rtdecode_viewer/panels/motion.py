"""The movement as its stream sends it, with no model: the markers, or else the single channels."""

from collections import deque

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QStackedWidget, QWidget

from rtdecode._core.arrays import Array
from rtdecode._core.targets import Target, columns_of
from rtdecode_viewer import theme
from rtdecode_viewer.panels.arm import ArmPanel
from rtdecode_viewer.panels.skeleton import Pose, Skeleton
from rtdecode_viewer.widgets import canvas, column, label, quiet_plot

_POSES_KEPT, _TRAIL = 300, 20
_SLACK = 0.15  # of the range, so that the view is seldom fitted again
_MOST_SINGLES = 6


class MotionPanel(QWidget):
    """The view grows to take in the movement. `unseen` are the targets that are missing now."""

    _skeleton: Skeleton | None

    def __init__(self) -> None:
        super().__init__()
        self.unseen: list[str] = []
        self.arm, self._singles = ArmPanel(bare=True), canvas()
        self._nothing = label("No movement is being received.", "muted", wrap=True)
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack = QStackedWidget()
        for view in (self._nothing, self.arm, self._singles):
            self._stack.addWidget(view)
        self.setLayout(column(label("MOVEMENT", "heading"), self._stack))
        self._up = ""
        self.set_targets((), "")

    def set_up(self, up: str) -> None:
        """In place of the stream's own up axis."""
        self._up, self._skeleton = up, None

    def set_targets(self, targets: tuple[Target, ...], up: str) -> None:
        self._targets, self._own_up, self.unseen = targets, up, []
        self._poses: deque[Array] = deque(maxlen=_POSES_KEPT)
        self._skeleton = None
        self._range = np.zeros((2, 0))
        self._singles.clear()
        self._curves = []
        if any(target.is_marker for target in targets):
            self._stack.setCurrentWidget(self.arm)
            return
        self._stack.setCurrentWidget(self._singles if targets else self._nothing)
        for i, target in enumerate(targets[:_MOST_SINGLES]):
            plot = quiet_plot(self._singles.addPlot(i, 0))
            plot.hideAxis("bottom")
            plot.getAxis("left").setWidth(44)
            plot.setXRange(-_POSES_KEPT, 0, padding=0)
            name = pg.TextItem(target.name, theme.MUTED)
            name.setParentItem(plot.getViewBox())
            self._curves.append(pg.PlotCurveItem(pen=theme.RECORDED))
            plot.addItem(self._curves[-1])

    def add(self, pose: Array) -> None:
        self._poses.append(np.where(np.isfinite(pose), pose, np.nan))
        self.unseen = [
            target.name
            for target, columns in columns_of(self._targets).items()
            if np.isnan(self._poses[-1][columns]).any()
        ]
        if self.isVisible():
            poses = np.array(self._poses)
            for c, curve in enumerate(self._curves):
                curve.setData(np.arange(-len(poses), 0), poses[:, c], connect="finite")
            if not self._curves:
                self._show_markers(poses)

    def _show_markers(self, poses: Array) -> None:
        seen, up = (
            np.array([np.fmin.reduce(poses), np.fmax.reduce(poses)]),
            self._up or self._own_up,
        )
        if not (needed := Skeleton.around(self._targets, seen, up)):
            return
        shown = self._skeleton
        if not shown or shown.size > 2 * needed.size or self._has_left(seen, shown.columns):
            self._range = seen + _SLACK * needed.size / 2 * np.array([[-1], [1]])
            shown = self._skeleton = Skeleton.around(self._targets, self._range, up)
            assert shown
            self.arm.set_skeleton(shown)
        joints, trail = shown.joints(poses[-1]), shown.joints(poses[-_TRAIL:])[:, needed.tip]
        trail = trail[np.isfinite(trail).all(axis=1)]
        self.arm.view.show_pose(Pose(joints, joints * np.nan, trail, 1.0, theme.MUTED))

    def _has_left(self, seen: Array, columns: Array) -> bool:
        (low, high), (lowest, highest) = seen[:, columns], self._range[:, columns]
        return bool((np.isfinite(low) & ~((lowest <= low) & (high <= highest))).any())
