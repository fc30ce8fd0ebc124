"""Why the frames are not ok, the masked channels, and the operator's hold."""

from html import escape

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QFrame

from rtdecode._core.frame import USUAL_REASONS, Status
from rtdecode.decoding.display import Scene, Update
from rtdecode.quality.drift import update_advice
from rtdecode.quality.remedies import by_cause, with_remedies
from rtdecode.recordings.operator_log import MARKED_BY_HAND
from rtdecode_viewer import theme
from rtdecode_viewer.panels.status import STATES
from rtdecode_viewer.widgets import button, column, label, row, shortcut
from rtdecode_viewer.wording import for_window

HOLD_KEY = "F12"  # unlike a letter, no text field takes it

_UNUSABLE = "bad in training"
_HEIGHT = 76  # three lines, so that the panels do not move when a reason comes or goes
_MOST_CHARACTERS = 200  # of masked channels with their remedies
_HOLD_STYLE = f"""
QPushButton {{ font: 700 22px; border: 0; border-radius: 4px; color: {theme.BACKGROUND};
    background: {theme.CAUTION}; }}
QPushButton:pressed {{ background: {theme.TEXT}; }}
QPushButton:disabled {{ background: {theme.CONTROL}; color: {theme.MUTED}; }}
"""


class ReasonStrip(QFrame):
    """Hold and release have a key each, so that pressing one twice never undoes it."""

    hold_asked = pyqtSignal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(_HEIGHT)
        self.setObjectName("strip")
        self.message, self.masked = label(wrap=True), label(wrap=True)
        self.hold_button = button("Hold (H)", lambda: self.hold_asked.emit(True), "H")
        self.hold_button.setToolTip(f"Keep the pose still (H, or {HOLD_KEY} even while typing)")
        self.hold_button.setStyleSheet(_HOLD_STYLE)
        self.hold_button.setFixedSize(190, 62)
        shortcut(self.hold_button, HOLD_KEY, self.hold_button.click)
        self.release_button = button("Release (R)", lambda: self.hold_asked.emit(False), "R")
        self.release_button.setFixedHeight(62)
        words = column(self.message, self.masked)
        words.setSpacing(0)
        layout = row(words, self.release_button, self.hold_button)
        layout.setStretch(0, 1)
        layout.setContentsMargins(14, 4, 8, 4)
        self.setLayout(layout)
        self._unusable: dict[str, str] = {}
        self._faults: dict[str, str] | None = None
        self.hide()

    def set_scene(self, scene: Scene) -> None:
        self.message.clear()
        self.masked.hide()
        self._unusable = {c: _UNUSABLE for c in scene.channels if c in scene.unusable}
        self._faults = None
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
        is_blocked = len(update.status) and STATES[Status(update.status[-1])][1] == theme.BAD
        style = f"color: {theme.BAD if is_blocked else theme.CAUTION}; font: 600 16px;"
        if style != self.message.styleSheet():
            self.message.setStyleSheet(style)
        self.message.setVisible(bool(self.message.text()) or not (update.faults or self._unusable))
        self.release_button.setEnabled(update.held)
        self.hold_button.setText("❚❚ Held" if update.held else "Hold (H)")
        if update.faults != self._faults:
            self._faults = update.faults
            self._show_masked(update.faults | self._unusable)

    def _show_masked(self, faults: dict[str, str]) -> None:
        is_known = set(faults.values()) <= {MARKED_BY_HAND, _UNUSABLE}  # and so needs no alarm
        sign, colour = ("⊘", theme.MUTED) if is_known else ("✕", theme.BAD)
        self.masked.setStyleSheet(f"color: {colour}; font: 600 14px;")
        text = " ".join(with_remedies(faults))
        if len(text) > _MOST_CHARACTERS:
            text = by_cause(faults, 8)
        self.masked.setText(f"{sign} {len(faults)} masked.  {text}" if faults else "")
        self.masked.setToolTip("<qt>" + "<br>".join(map(escape, with_remedies(faults, 200))))
        self.masked.setVisible(bool(faults))
