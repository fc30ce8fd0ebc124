"""The frame around the dashboard: banner, status bar, remembered layout and pictures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self

from PyQt5 import sip
from PyQt5.QtCore import QEventLoop, QSettings, QSize, Qt, QUrl, pyqtSignal
from PyQt5.QtGui import QCloseEvent, QDesktopServices, QKeySequence, QPixmap
from PyQt5.QtWidgets import (
    QAction,
    QActionGroup,
    QApplication,
    QDialog,
    QFileDialog,
    QMainWindow,
    QMenu,
    QMessageBox,
    QStackedWidget,
    QWidget,
)

from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode.recordings.recording import UP_AXES
from rtdecode.streaming.session.feed import SessionState
from rtdecode_viewer.panels.banner import Banner
from rtdecode_viewer.panels.dashboard import Dashboard
from rtdecode_viewer.panels.help import HelpWindow, pages
from rtdecode_viewer.panels.pages import WaitingPage
from rtdecode_viewer.panels.status import StatusBar
from rtdecode_viewer.processes.messages import Step
from rtdecode_viewer.widgets import Aside, column, row, shortcut, toggle_full_screen

RECENT_FILES = 10


class _Pages(QStackedWidget):
    def setCurrentWidget(self, page: QWidget | None) -> None:
        super().setCurrentWidget(page)
        self.updateGeometry()

    def minimumSizeHint(self) -> QSize:
        """The page on show decides, so a taller one takes no room from the strips below."""
        page = self.currentWidget()
        return page.minimumSizeHint() if page else super().minimumSizeHint()


class Shell(QMainWindow):
    """`pages` holds the dashboard, and whatever else a subclass shows in its place or `aside`.

    Use it in a `with` block, which ends by destroying it. Python's garbage collector would strip
    the plots of their attributes while Qt still lays them out, and that aborts the process.
    """

    cancelled = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("rtdecode")
        self.settings = QSettings()
        self.banner, self.status = Banner(), StatusBar()
        self.dashboard = Dashboard(self.status)
        self.pages = _Pages()
        self.waiting = WaitingPage()
        for page in (self.dashboard, self.waiting):
            self.pages.addWidget(page)
        self.aside = Aside()
        self.status.place_beside_state(self.dashboard.reason)
        pages_and_aside = row(self.pages, self.aside)
        pages_and_aside.setStretch(0, 1)
        self.body = column(pages_and_aside)
        self.body.setStretch(0, 1)
        self._above_the_status = QWidget()
        self._above_the_status.setLayout(self.body)
        # The banner lies below the page's buttons and above Hold, so that it moves none of them.
        whole = column(self._above_the_status, self.banner, self.status)
        whole.setStretch(0, 1)
        for layout in (pages_and_aside, self.body, whole):
            layout.setSpacing(0)
        centre = QWidget()
        centre.setLayout(whole)
        self.setCentralWidget(centre)
        QApplication.instance().installEventFilter(self.dashboard.reason)
        # A dialog disables this part, so that an R meant for a file's name releases nothing.
        shortcut(self._above_the_status, "R", self.dashboard.reason.release_button.click)
        self.dashboard.reason.hold_button.clicked.connect(
            lambda: self.dialog and self.dialog.activateWindow()
        )
        self.dialog: QDialog | None = None
        self._alarm = self.up = ""

        self.file_menu, self.view_menu = self.add_menu("&File"), self.add_menu("&View")
        self.add_action(self.file_menu, "Save &picture…", "Ctrl+P", self._ask_to_save_picture)
        self.add_action(self.file_menu, "&Quit", "Ctrl+Q", self.quit)
        self.add_action(self.view_menu, "&Full screen", "F11", partial(toggle_full_screen, self))

        self.up_menu, choices = self.view_menu.addMenu("&Up axis"), QActionGroup(self)
        for up in ("", *UP_AXES):
            action = self.add_action(self.up_menu, up or "Automatic", "", partial(self.set_up, up))
            action.setCheckable(True)
            action.setChecked(not up)
            choices.addAction(action)
        self.help, self.help_menu = HelpWindow(self), self.add_menu("&Help")
        for i, (title, html) in enumerate(pages().items()):
            keys = "" if i else "F1"
            self.add_action(self.help_menu, title, keys, partial(self.help.show_page, html))

        self.resize(1280, 720)
        self.restoreGeometry(self.settings.value("layout/window", b""))
        for name, splitter in self.dashboard.splitters.items():
            splitter.restoreState(self.settings.value(f"layout/{name}", b""))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
        QApplication.instance().removeEventFilter(self.dashboard.reason)
        sip.delete(self)

    def receive(self, message: Scene | Update | Frozen | SessionState) -> None:
        if isinstance(message, SessionState):
            self.status.set_publishing(message.published_as)
            return
        if isinstance(message, Scene):
            self._alarm = ""
            self.dashboard.set_scene(message)
            self.pages.setCurrentWidget(self.dashboard)
            simulated = " (simulated model)" * message.model_simulated
            self.setWindowTitle(f"{message.source}{simulated} – rtdecode")
            return
        if isinstance(message, Frozen):
            self.status.set_idle("Not updated")
            self.banner.tell(message.message)
            return
        self.dashboard.add(message)
        if message.alarm != self._alarm:
            self._alarm = message.alarm
            if message.alarm:
                self.banner.tell(message.alarm)
            else:
                self.banner.hide()

    def set_up(self, up: str) -> None:
        """The axis that is drawn upwards. With "" it is that of the model or the stream, or z."""
        self.up = up
        self.dashboard.set_up(up)

    def clear(self) -> None:
        """Forget what the dashboard shows."""
        self.dashboard.history = None
        self.dashboard.reason.hide()
        self.status.set_source("", simulated=False)
        self.status.set_idle("Idle")
        self.setWindowTitle("rtdecode")

    def may_close(self) -> bool:
        """Asked when the user closes the window, and not when the program does."""
        return True

    def quit(self) -> None:
        if self.may_close():
            self.close()

    def show_waiting(self, title: str, cancel: Callable[[], None]) -> None:
        def cancel_and_tell() -> None:
            cancel()
            self.cancelled.emit()

        self.waiting.title.setText(title)
        self.waiting.show_step(Step("Starting", 0))
        self.waiting.on_cancel = cancel_and_tell
        self.pages.setCurrentWidget(self.waiting)

    def show_report(self, path: Path, failure: str | None) -> None:
        if failure:
            self.banner.tell(failure)
        elif QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self.banner.tell(f"Saved {path}.", problem=False)
        else:
            self.banner.note(f"Saved {path}. No browser could be started, so open it yourself.")

    @property
    def recent(self) -> list[Path]:
        return [
            path for path in map(Path, self.settings.value("recent", [], list)) if path.exists()
        ]

    def remember(self, path: Path) -> None:
        paths = dict.fromkeys([path.absolute(), *self.recent])
        self.settings.setValue("recent", [str(each) for each in paths][:RECENT_FILES])
        self.settings.setValue("folder", str(path.absolute().parent))

    def take_picture(self) -> QPixmap:
        self.dashboard.redraw(everything=True)
        return self.grab()

    def add_menu(self, title: str) -> QMenu:
        menu, bar = QMenu(title, self), self.menuBar()
        assert bar is not None
        help_menu = getattr(self, "help_menu", None)  # it stays the last
        bar.insertMenu(help_menu.menuAction() if help_menu else None, menu)
        return menu

    def add_action(
        self, menu: QMenu, text: str, keys: str, act: Callable[[], object], first: bool = False
    ) -> QAction:
        action = QAction(text, self)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: act())
        menu.insertAction(menu.actions()[0] if first else None, action)
        return action

    def ask_what_to_open(self, title: str, kinds: str = "") -> Path | None:
        folder = self.settings.value("folder", str(Path.cwd()))
        dialog = QFileDialog(self, title, folder, kinds)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        return self._ask_for_path(dialog)

    def ask_where_to_save(self, title: str, name: str) -> Path | None:
        """The dialog adds the suffix before it asks about replacing a file."""
        suffix, folder = Path(name).suffix, self.settings.value("folder", str(Path.cwd()))
        dialog = QFileDialog(self, title, str(Path(folder) / name), f"*{suffix}")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        if path := self._ask_for_path(dialog):
            self.settings.setValue("folder", str(path.parent))
        return path

    def ask_for_folder(self, title: str) -> Path | None:
        dialog = QFileDialog(self, title, self.settings.value("folder", str(Path.cwd())))
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
        return self._ask_for_path(dialog)

    def ask(self, question: str, *answers: str) -> str:
        """The last answer is the harmless one, which Enter and Escape give."""
        box = QMessageBox(QMessageBox.Icon.Warning, "rtdecode", question, parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        buttons = [box.addButton(text, QMessageBox.ButtonRole.ActionRole) for text in answers]
        box.setDefaultButton(buttons[-1])
        box.setEscapeButton(buttons[-1])
        self.run_dialog(box)
        return answers[buttons.index(box.clickedButton() or buttons[-1])]

    def run_dialog(self, dialog: QDialog) -> bool:
        """A modal dialog would block the Hold button, so all else is disabled in its stead."""
        self.dialog, waiting = dialog, QEventLoop()
        blocked = (self._above_the_status, self.menuBar())
        for widget in blocked:
            widget.setEnabled(False)
        dialog.setWindowModality(Qt.WindowModality.NonModal)
        dialog.finished.connect(waiting.quit)
        dialog.show()
        waiting.exec()
        for widget in blocked:
            widget.setEnabled(True)
        self.dialog = None
        dialog.deleteLater()
        return bool(dialog.result() == QDialog.DialogCode.Accepted)

    def _ask_for_path(self, dialog: QFileDialog) -> Path | None:
        # The system's own dialog would not pass the hold's key on.
        can_hold = self.dashboard.reason.hold_button.isVisible()
        dialog.setOption(QFileDialog.Option.DontUseNativeDialog, can_hold)
        return Path(dialog.selectedFiles()[0]) if self.run_dialog(dialog) else None

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.settings.setValue("layout/window", self.saveGeometry())
        if self.dashboard.stage.isVisible() and self.dashboard.side.isVisible():
            for name, splitter in self.dashboard.splitters.items():
                self.settings.setValue(f"layout/{name}", splitter.saveState())
        self.settings.sync()
        super().closeEvent(event)

    def _ask_to_save_picture(self) -> None:
        picture = self.take_picture()
        if path := self.ask_where_to_save("Save a picture", "rtdecode.png"):
            if picture.save(str(path), "PNG"):
                self.banner.tell(f"Saved {path}.", problem=False)
            else:
                self.banner.tell(f"Cannot write {path}. Choose another place.")
