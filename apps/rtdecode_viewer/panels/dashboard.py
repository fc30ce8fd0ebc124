"""Everything that is drawn of a session, and the timer that caps how often."""

import time

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QSplitter, QStackedWidget, QWidget

from rtdecode.decoding.display import Scene, Update
from rtdecode_viewer.panels.arm import ArmPanel
from rtdecode_viewer.panels.cursor import CursorPanel, is_cursor
from rtdecode_viewer.panels.history import History
from rtdecode_viewer.panels.reason import ReasonStrip
from rtdecode_viewer.panels.signals import EcogPanel, TensorPanel
from rtdecode_viewer.panels.skeleton import Skeleton
from rtdecode_viewer.panels.status import StatusBar
from rtdecode_viewer.panels.traces import Traces
from rtdecode_viewer.widgets import column

MOST_DRAWS_PER_SECOND = 25
_SIDE_PANEL_SECONDS = 0.1


class Dashboard(QWidget):
    """Updates only add to the history. However many came, the next draw shows the newest.

    `stage` holds the arm or the cursor, and `side` the other panels. The window places `reason`, as
    it does the `status`.
    """

    def __init__(self, status: StatusBar) -> None:
        super().__init__()
        self.history: History | None = None
        self.status = status
        self.arm, self.traces = ArmPanel(), Traces()
        self.ecog, self.tensor = EcogPanel(), TensorPanel()
        signals = _split(Qt.Orientation.Horizontal, {self.ecog: 310, self.tensor: 220})
        self.side = side = _split(Qt.Orientation.Vertical, {self.traces: 550, signals: 450})
        self.cursor_view, self.stage = CursorPanel(), QStackedWidget()
        for view in (self.arm, self.cursor_view):
            self.stage.addWidget(view)
        whole = _split(Qt.Orientation.Horizontal, {self.stage: 560, side: 560})
        self.splitters = {"signals": signals, "side": side, "whole": whole}
        self.reason = ReasonStrip()
        self.setLayout(column(whole))

        self._arm_is_stale = self._side_is_stale = False
        self._side_drawn_at = 0.0
        self._up, self._wants_traces = "", True
        self.traces.chooser.currentIndexChanged.connect(self._touch)
        self.tensor.chooser.currentIndexChanged.connect(self._touch)
        self.ecog.scroll_bar.valueChanged.connect(self._touch)
        timer = QTimer(self)
        timer.timeout.connect(self.redraw)
        timer.start(1000 // MOST_DRAWS_PER_SECOND)

    def set_scene(self, scene: Scene) -> None:
        self.history = History(scene)
        if skeleton := Skeleton.of(scene, self._up):
            self.arm.set_skeleton(skeleton)
            self.stage.setCurrentWidget(self.arm)
        elif is_cursor(scene):
            self.cursor_view.set_scene(scene)
            self.stage.setCurrentWidget(self.cursor_view)
        self.stage.setVisible(skeleton is not None or is_cursor(scene))
        self.show_traces(self._wants_traces)
        for panel in (self.traces, self.ecog, self.tensor, self.reason):
            panel.set_scene(scene)
        self.status.set_source(scene.source, scene.simulated)

    def show_traces(self, wanted: bool) -> None:
        """A model with no arm or cursor to draw always has them."""
        self._wants_traces = wanted
        self.side.setVisible(wanted or self.stage.isHidden())
        self._touch()

    def set_up(self, up: str) -> None:
        """In place of the model's own up axis."""
        self._up = up
        if self.history and (skeleton := Skeleton.of(self.history.scene, up)):
            self.arm.set_skeleton(skeleton)
            self._touch()

    def add(self, update: Update, afresh: bool = False) -> None:
        """`afresh` forgets what came before, as after a seek."""
        if self.history:
            self.history = History(self.history.scene) if afresh else self.history
            self.history.add(update)
            self.status.redraw(self.history)
            self.reason.redraw(update)
            self._touch()

    def redraw(self, everything: bool = False) -> None:
        if not self.history or not len(self.history.time):
            return
        if self._arm_is_stale:
            self._arm_is_stale = False
            if not self.stage.isHidden():
                self.stage.currentWidget().redraw(self.history)
        due = everything or time.monotonic() - self._side_drawn_at > _SIDE_PANEL_SECONDS
        if self._side_is_stale and due and not self.side.isHidden():
            self._side_is_stale, self._side_drawn_at = False, time.monotonic()
            for panel in (self.traces, self.ecog, self.tensor):
                panel.redraw(self.history)

    def _touch(self) -> None:
        self._arm_is_stale = self._side_is_stale = True


def _split(orientation: Qt.Orientation, shares: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation)
    for i, widget in enumerate(shares):
        splitter.addWidget(widget)
        splitter.setStretchFactor(i, 1)
        splitter.setCollapsible(i, False)
    splitter.setSizes([10 * share for share in shares.values()])
    return splitter
