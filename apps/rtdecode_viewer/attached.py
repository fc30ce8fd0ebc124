"""The window that `--view` and the demo open. `launcher` starts it and feeds it."""

import os

from PyQt5.QtCore import QBuffer
from PyQt5.QtGui import QCloseEvent

from rtdecode._core.worker_main import Link, yield_to_decoding
from rtdecode_viewer import theme
from rtdecode_viewer.processes.messages import Picture, Ready
from rtdecode_viewer.processes.showing import crash_on_error, keep_showing
from rtdecode_viewer.shell import Shell


class AttachedWindow(Shell):
    """Shows what the decoding process sends, and closes when that asks it to."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.picture = QBuffer()
        self.status.set_idle("Connecting")
        self.dashboard.reason.commanded.connect(link.send)
        keep_showing(self, link, self.receive, 10)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.take_picture().save(self.picture, "PNG")
        super().closeEvent(event)


def run(link: Link) -> None:
    """The function that `launcher.Window` runs in a worker."""
    crash_on_error()
    yield_to_decoding()
    os.environ.setdefault("LP_NUM_THREADS", "0")  # software OpenGL would draw on every core
    app = theme.application()
    with AttachedWindow(link) as window:
        window.show()
        app.processEvents()
        link.send(Ready(" ".join(window.dashboard.arm.notice.split())))
        app.exec()
        link.send(Picture(window.picture.data().data()))
