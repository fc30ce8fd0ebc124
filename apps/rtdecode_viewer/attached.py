"""The window that `--view` and the demo open. `launcher` starts it and feeds it."""

import os

from PyQt5.QtCore import QBuffer
from PyQt5.QtGui import QCloseEvent

from rtdecode._core.worker_main import Link
from rtdecode_viewer import theme
from rtdecode_viewer.processes.crashing import crash_on_error
from rtdecode_viewer.processes.messages import Hold, Picture, Ready
from rtdecode_viewer.processes.showing import keep_showing
from rtdecode_viewer.shell import Shell


class AttachedWindow(Shell):
    """Shows what the decoding process sends, and closes when that asks it to."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.picture = QBuffer()
        self.status.set_idle("Connecting")
        self.dashboard.reason.hold_asked.connect(lambda held: link.send(Hold(held)))
        keep_showing(self, link, self.receive, 10)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.take_picture().save(self.picture, "PNG")
        super().closeEvent(event)


def _yield_to_decoding() -> None:
    """Lower our priority, so that on few cores the decoder never waits for a drawing."""
    os.environ.setdefault("LP_NUM_THREADS", "0")  # software OpenGL would draw on every core
    if hasattr(os, "nice"):
        os.nice(10)


def run(link: Link) -> None:
    """The function that `launcher.Window` runs in a worker."""
    crash_on_error()
    _yield_to_decoding()
    app = theme.application()
    with AttachedWindow(link) as window:
        window.show()
        app.processEvents()
        link.send(Ready(" ".join(window.dashboard.arm.notice.split())))
        app.exec()
        link.send(Picture(window.picture.data().data()))
