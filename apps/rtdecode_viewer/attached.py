"""The window that `--view` and the demo open. `launcher` starts it and feeds it."""

import os
import pickle
import sys
import threading
from collections import deque
from contextlib import suppress
from typing import Any, BinaryIO

from PyQt5.QtCore import QBuffer, QTimer
from PyQt5.QtGui import QCloseEvent

from rtdecode.decoding.display import Scene, Update
from rtdecode_viewer import theme
from rtdecode_viewer.processes.launcher import READY
from rtdecode_viewer.shell import Shell


class AttachedWindow(Shell):
    """Shows what comes down `pipe`, and closes when that ends."""

    def __init__(self, pipe: BinaryIO) -> None:
        super().__init__()
        self.picture = QBuffer()
        self.status.set_idle("Connecting")
        self._messages: deque[Scene | Update | None] = deque()
        threading.Thread(target=self._receive, args=(pipe,), daemon=True).start()
        timer = QTimer(self)
        timer.timeout.connect(self._take)
        timer.start(10)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.take_picture().save(self.picture, "PNG")
        super().closeEvent(event)

    def _receive(self, pipe: BinaryIO) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.append(pickle.load(pipe))
        self._messages.append(None)

    def _take(self) -> None:
        for _ in range(len(self._messages)):
            if (message := self._messages.popleft()) is None:
                self.close()
            else:
                self.receive(message)


def _crash(*exception: Any) -> None:
    """A window that has stopped drawing must not stay up, showing "OK"."""
    sys.__excepthook__(*exception)
    os._exit(1)


def _yield_to_decoding() -> None:
    """Where cores are short, the decoder's wake-up must not wait for a drawing to end."""
    os.environ.setdefault("LP_NUM_THREADS", "0")  # software OpenGL would draw on every core
    if hasattr(os, "nice"):
        os.nice(10)


def main() -> None:
    sys.excepthook = _crash
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with our replies
    _yield_to_decoding()
    app = theme.application()
    window = AttachedWindow(sys.stdin.buffer)
    window.show()
    app.processEvents()
    to_parent.write(READY + " ".join(window.dashboard.arm.notice.split()).encode() + b"\n")
    to_parent.flush()
    app.exec()
    with suppress(OSError):
        to_parent.write(window.picture.data().data())
        to_parent.flush()
    os._exit(0)  # the receiving thread may be blocked on standard input


if __name__ == "__main__":
    main()
