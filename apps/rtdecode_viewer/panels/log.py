"""Lists of what has happened: the operator's event log, and a recording's events."""

import time
from collections.abc import Callable, Iterable

from PyQt5.QtCore import QEvent, QSize, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QFont, QHelpEvent, QMouseEvent, QTextCharFormat, QTextCursor
from PyQt5.QtWidgets import QLineEdit, QPlainTextEdit, QToolTip, QWidget

from rtdecode.recordings.operator_log import Kind, shown
from rtdecode.streaming.session.log import Entry
from rtdecode_viewer import theme
from rtdecode_viewer.widgets import as_tooltip, column, label
from rtdecode_viewer.wording import for_window

MOST_LINES = 2000
_MOST_CHARACTERS = 500  # of a line, as it is shown

# Each has a sign, so that colour is never the only signal.
STYLES: dict[str, tuple[str, str]] = {
    Kind.FAULT: ("▲", theme.CAUTION),
    Kind.STATUS: ("✔", theme.MUTED),
    Kind.UPDATE: ("↻", theme.TEXT),
    Kind.CONTROL: ("▪", theme.MUTED),
    Kind.NOTE: ("✎", theme.DECODED),
    Kind.MARKED: ("⊘", theme.MUTED),
    "event": ("◆", theme.TEXT),
}


class EventList(QPlainTextEdit):
    """It keeps the newest entries. `picked` gives the number of one that is clicked."""

    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setMaximumBlockCount(MOST_LINES)
        self.setMinimumHeight(42)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        sideways = self.horizontalScrollBar()  # it would follow the end of a long line
        sideways.valueChanged.connect(lambda: sideways.setValue(0))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it would take the keys of the controls
        self.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.viewport().setCursor(Qt.CursorShape.ArrowCursor)

    def sizeHint(self) -> QSize:
        """It takes the room that is left, and asks for no more."""
        return self.minimumSize()

    @property
    def lines(self) -> list[str]:
        return list(self.toPlainText().splitlines())

    def add_lines(self, lines: Iterable[tuple[str, str, str]]) -> None:
        """Each is a time, a kind and a text."""
        end, look = QTextCursor(self.document()), QTextCharFormat()
        end.beginEditBlock()
        end.movePosition(QTextCursor.MoveOperation.End)
        for when, kind, text in lines:
            sign, colour = STYLES[kind]
            text = " ".join((for_window(text) if kind == Kind.FAULT else shown(kind, text)).split())
            text = text[:_MOST_CHARACTERS]
            if end.position():
                end.insertBlock()
            look.setForeground(QColor(colour))
            look.setFontWeight(QFont.Weight.Bold if kind == Kind.NOTE else QFont.Weight.Normal)
            end.insertText(f"{when}  {sign} {text}", look)
        end.endEditBlock()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            line = self.cursorForPosition(event.pos()).block().text()
            QToolTip.showText(event.globalPos(), as_tooltip(line), self)
            return True
        return bool(super().viewportEvent(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.document().isEmpty():
            self.picked.emit(self.cursorForPosition(event.pos()).blockNumber())


class LogPanel(QWidget):
    """The log, and below it the operator's own notes, which no fault pushes out of sight."""

    noted = pyqtSignal(str)

    def __init__(self, entries: Callable[[], Iterable[Entry]]) -> None:
        super().__init__()
        self.list, self.notes, self.note = EventList(), EventList(), QLineEdit()
        self.list.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.notes.setFixedHeight(42)
        self.notes.hide()
        self._entries = entries
        self.take_notes(False)
        self.note.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._follows = True
        self.list.verticalScrollBar().actionTriggered.connect(self._scrolled)
        self.list.verticalScrollBar().rangeChanged.connect(self._follow)
        self.note.returnPressed.connect(self._take_note)
        self.setLayout(column(label("EVENT LOG", "heading"), self.list, self.notes, self.note))

    def take_notes(self, is_running: bool) -> None:
        """Only a running session can store them."""
        self.note.setEnabled(is_running)
        self.note.setPlaceholderText(
            "Type a note, and press Enter" if is_running else "Notes can be added during a run"
        )

    def add(self, entry: Entry) -> None:
        when = time.strftime("%H:%M:%S", time.localtime(entry.wall_time))
        self.list.add_lines([(when, entry.kind, entry.text)])
        if entry.kind == Kind.NOTE:
            self.notes.add_lines([(when, entry.kind, entry.text)])
            self.notes.show()
            self.notes.moveCursor(QTextCursor.MoveOperation.End)

    def refill(self) -> None:
        self.list.clear()
        self.notes.clear()
        self.notes.hide()
        for entry in self._entries():
            self.add(entry)

    def _scrolled(self) -> None:
        bar = self.list.verticalScrollBar()
        self._follows = bar.sliderPosition() == bar.maximum()

    def _follow(self) -> None:
        """The newest line stays in view, unless the user has scrolled back."""
        if self._follows:
            bar = self.list.verticalScrollBar()
            bar.setValue(bar.maximum())

    def _take_note(self) -> None:
        if text := self.note.text().strip():
            self.noted.emit(text)
        self.note.clear()
        self.note.clearFocus()  # so that R releases again
