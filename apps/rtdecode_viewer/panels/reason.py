"""Why the frames are not ok, and the operator's hold: the strip above the status bar."""

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QFrame

from rtdecode._core.frame import USUAL_REASONS, Status
from rtdecode.decoding.display import Scene, Update
from rtdecode.quality.drift import update_advice
from rtdecode_viewer import theme
from rtdecode_viewer.widgets import button, label, row
from rtdecode_viewer.wording import for_window

_HEIGHT = 54  # two lines, so that the panels do not move when a reason comes or goes


class ReasonStrip(QFrame):
    """Hold and release have a key each, so that pressing one twice never undoes it."""

    hold_asked = pyqtSignal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(_HEIGHT)
        self.setStyleSheet(f"ReasonStrip {{ background: {theme.PANEL}; }}")
        self.message = label(wrap=True)
        self.message.setStyleSheet(f"color: {theme.CAUTION}; font: 600 17px;")
        self.hold_button = button("Hold (H)", lambda: self.hold_asked.emit(True), "H")
        self.release_button = button("Release (R)", lambda: self.hold_asked.emit(False), "R")
        layout = row(self.message, self.hold_button, self.release_button)
        layout.setStretch(0, 1)
        layout.setContentsMargins(14, 4, 14, 0)
        self.setLayout(layout)
        self.hide()

    def set_scene(self, scene: Scene) -> None:
        self.message.clear()
        for each in (self.hold_button, self.release_button):
            each.setVisible(scene.can_hold)
        self.release_button.setEnabled(False)
        self.show()

    def redraw(self, update: Update) -> None:
        reasons = [
            USUAL_REASONS[Status.HELD] if update.held else "",
            update.reason or update_advice(update.drift),
        ]
        self.message.setText(for_window(" ".join(dict.fromkeys(filter(None, reasons)))))
        self.release_button.setEnabled(update.held)
