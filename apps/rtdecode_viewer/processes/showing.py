"""A window in a worker, which shows what its parent sends."""

import os
import sys
from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QWidget

from rtdecode._core.worker_main import Link


def keep_showing(
    window: QWidget, link: Link, show: Callable[[Any], None], milliseconds: int
) -> None:
    """Look for messages this often, and close the window when the worker is asked to stop."""

    def take() -> None:
        stopping = link.stop.is_set()  # read first, so that the last messages are shown
        while (message := link.receive(timeout=0)) is not None:
            show(message)
        if stopping:
            window.close()

    timer = QTimer(window)
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(take)
    timer.start(milliseconds)


def crash_on_error() -> None:
    def crash(*exception: Any) -> None:
        sys.__excepthook__(*exception)
        os._exit(1)

    sys.excepthook = crash
