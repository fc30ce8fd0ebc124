"""The participant's window. It has a process of its own, so nothing else can make it stutter."""

from collections.abc import Sequence
from functools import partial

from PyQt5.QtCore import QBuffer, Qt
from PyQt5.QtGui import QGuiApplication

from rtdecode._core.worker_main import Link
from rtdecode.streaming.session.commands import Hold, Release
from rtdecode_viewer import theme
from rtdecode_viewer.panels.room import Room
from rtdecode_viewer.processes.messages import ANOTHER_SCREEN, Picture, Ready
from rtdecode_viewer.processes.showing import crash_on_error, keep_showing
from rtdecode_viewer.widgets import shortcut, toggle_full_screen


class ParticipantWindow(Room):
    """Where it covers the operator's window, the keys that hold and release work in it too."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.setWindowTitle("Participant – rtdecode")
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.resize(640, 640)
        for keys in ("H", "Space", "F12", "R"):
            shortcut(self, keys, partial(link.send, Release() if keys == "R" else Hold()))
        shortcut(self, "Escape", self.showNormal)
        shortcut(self, "F11", partial(toggle_full_screen, self))
        keep_showing(self, link, self.show_scene, 5)


def screen_to_fill(names: Sequence[str], wanted: int, operators: str) -> tuple[int | None, str]:
    """An index into `names`, or else `None` and the reason for an ordinary window."""
    others = [place for place, name in enumerate(names) if name != operators]
    if wanted == ANOTHER_SCREEN and others:
        return others[0], ""
    if 1 <= wanted <= len(names):
        return wanted - 1, ""
    lacking = f"screen {wanted}" if wanted else "second screen"
    return (
        None,
        f"There is no {lacking}, so the participant has an ordinary window. F11 enlarges it.",
    )


def run(link: Link, screen: int | None, operators_screen: str) -> None:
    """The function that `launcher.Window.for_participant` runs in a worker.

    It fills the screen with that number, or `ANOTHER_SCREEN` than the operator's, which by default
    is the main one. With `None` it is an ordinary window.
    """
    crash_on_error()
    app, window, picture, notice = theme.application(), ParticipantWindow(link), QBuffer(), ""
    if screen is not None:
        screens = QGuiApplication.screens()
        operators = operators_screen or QGuiApplication.primaryScreen().name()
        place, notice = screen_to_fill([each.name() for each in screens], screen, operators)
        if place is not None:
            window.setGeometry(screens[place].geometry())
            window.showFullScreen()
    window.show()
    app.processEvents()
    link.send(Ready(notice))
    app.exec()
    window.grab().save(picture, "PNG")
    link.send(Picture(picture.data().data()))
