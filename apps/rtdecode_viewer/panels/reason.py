"""Why the frames are not ok, the masked channels, and the operator's hold."""

from PyQt5.QtCore import QEvent, QObject, Qt, pyqtSignal
from PyQt5.QtGui import QKeyEvent, QMouseEvent
from PyQt5.QtWidgets import QApplication, QLabel, QWidget

from rtdecode import Status
from rtdecode._core.frame import USUAL_REASONS
from rtdecode.checks.drift import update_advice
from rtdecode.checks.remedies import by_cause, with_remedies
from rtdecode.decoding.display import Scene, Update
from rtdecode.recordings.operator_log import MARKED_BY_HAND
from rtdecode.streaming.session.commands import Hold, Release
from rtdecode_viewer import theme
from rtdecode_viewer.panels.status import STATES
from rtdecode_viewer.widgets import Squeezable, as_tooltip, button, column, label, row
from rtdecode_viewer.wording import for_window

_UNUSABLE = "bad in training"
_MOST_CHARACTERS = 200  # of masked channels with their remedies
_HOLD_STYLE = f"""
QPushButton {{ font: 700 22px; border: 0; border-radius: 4px; color: {theme.BACKGROUND};
    background: {theme.CAUTION}; }}
QPushButton:pressed {{ background: {theme.TEXT}; }}
"""


class ReasonStrip(QWidget):
    """One line for the cause and one for its remedy, and then the masked channels.

    Hold and release have a key each, so that pressing one twice never undoes it.
    """

    commanded = pyqtSignal(object)  # `Hold` or `Release`

    def __init__(self) -> None:
        super().__init__()
        self.message, self.remedy, self.masked = Squeezable(), Squeezable(), label(wrap=True)
        self.hold_button = button("Hold (H)", lambda: self.commanded.emit(Hold()))
        self.hold_button.setToolTip("Keep the pose still (H or F12, even while typing)")
        self.hold_button.setStyleSheet(_HOLD_STYLE)
        self.hold_button.setFixedSize(170, 58)
        self.release_button = button("Release (R)", self._release)
        self.release_button.setFixedHeight(58)
        words = column(None, self.message, self.remedy, self.masked, None)
        words.setSpacing(0)
        layout = row(words, self.release_button, self.hold_button)
        layout.setStretch(0, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.setFixedHeight(58)  # so that the panels do not move when a reason comes or goes
        self._unusable: dict[str, str] = {}
        self.hide()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """As the application's filter, it hears a hold in any field, menu or dialog."""
        is_hold, button = False, self.hold_button
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            is_for_menu = event.modifiers() & Qt.KeyboardModifier.AltModifier
            is_hold = event.key() in (Qt.Key.Key_H, Qt.Key.Key_F12) and not is_for_menu
        elif isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseButtonPress:
            is_on_button = button.rect().contains(button.mapFromGlobal(event.globalPos()))
            is_hold = is_on_button and QApplication.activePopupWidget() is not None
        if is_hold and button.isVisible():
            self.commanded.emit(Hold())
        return False

    def _release(self) -> None:
        """A limit that is being typed takes effect first."""
        if field := QApplication.focusWidget():
            field.clearFocus()
        self.commanded.emit(Release())

    def set_scene(self, scene: Scene) -> None:
        for line in (self.message, self.remedy, self.masked):
            _say(line, "", "")
        self._unusable = {c: _UNUSABLE for c in scene.channels if c in scene.unusable}
        for each in (self.hold_button, self.release_button):
            each.setVisible(scene.can_hold)
        self.release_button.setEnabled(False)
        self.show()

    def redraw(self, update: Update) -> None:
        held = USUAL_REASONS[Status.HELD] if update.held else ""
        reason = for_window(update.reason or held or update_advice(update.drift))
        cause, full_stop, remedy = reason.partition(". ")
        is_blocked = len(update.status) and STATES[Status(update.status[-1])][1] == theme.BAD
        colour = theme.BAD if is_blocked else theme.CAUTION
        _say(self.message, cause + full_stop.strip(), f"color: {colour}; font: 600 15px;")
        _say(self.remedy, remedy, "font-size: 13px;")
        self.release_button.setEnabled(update.held)
        self.hold_button.setText("❚❚ Held" if update.held else "Hold (H)")
        self._show_masked(update.faults | self._unusable, has_room=not reason)

    def _show_masked(self, faults: dict[str, str], has_room: bool) -> None:
        """Where the remedies do not fit, they are in the tooltip."""
        is_known = set(faults.values()) <= {MARKED_BY_HAND, _UNUSABLE}  # and so needs no alarm
        sign, colour = ("⊘", theme.MUTED) if is_known else ("✕", theme.BAD)
        whole = " ".join(with_remedies(faults))
        text = whole if has_room and len(whole) <= _MOST_CHARACTERS else by_cause(faults, 8)
        _say(
            self.masked,
            text and f"{sign} {len(faults)} masked.  {text}",
            f"color: {colour}; font: 600 13px;",
        )
        self.masked.setToolTip(as_tooltip(whole))


def _say(line: QLabel, text: str, style: str) -> None:
    line.setText(text)
    line.setVisible(bool(text))
    if style != line.styleSheet():
        line.setStyleSheet(style)
