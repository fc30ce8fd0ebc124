"""The participant's window. It has a process of its own, so nothing else can make it stutter."""

from functools import partial

from PyQt5.QtCore import QBuffer, Qt
from PyQt5.QtGui import QGuiApplication

from rtdecode._core.worker_main import Link
from rtdecode_viewer import theme
from rtdecode_viewer.panels.room import Room
from rtdecode_viewer.processes.crashing import crash_on_error
from rtdecode_viewer.processes.messages import Hold, Picture, Ready
from rtdecode_viewer.processes.showing import keep_showing
from rtdecode_viewer.widgets import shortcut, toggle_full_screen


class ParticipantWindow(Room):
    """Where it covers the operator's window, the keys that pause and resume work in it too."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.setWindowTitle("Participant – rtdecode")
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.resize(640, 640)
        for keys in ("H", "Space", "F12", "R"):
            shortcut(self, keys, partial(link.send, Hold(keys != "R")))
        shortcut(self, "Escape", self.showNormal)
        shortcut(self, "F11", partial(toggle_full_screen, self))
        keep_showing(self, link, self.show_scene, 5)

    def fill_a_screen(self) -> None:
        """One that is not the main screen, if there is such a one."""
        main = QGuiApplication.primaryScreen()
        screen = min(QGuiApplication.screens(), key=lambda screen: screen is main)
        self.setGeometry(screen.geometry())
        self.showFullScreen()


def run(link: Link, full_screen: bool) -> None:
    """The function that `launcher.Window.for_participant` runs in a worker."""
    crash_on_error()
    app, window, picture = theme.application(), ParticipantWindow(link), QBuffer()
    if full_screen:
        window.fill_a_screen()
    window.show()
    app.processEvents()
    link.send(Ready(""))
    app.exec()
    window.grab().save(picture, "PNG")
    link.send(Picture(picture.data().data()))
