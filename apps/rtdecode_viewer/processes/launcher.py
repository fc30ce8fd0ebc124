"""Opening the window in a process of its own, and talking to it. Nothing here imports Qt.

Drawing in the decoder's process would hold its interpreter lock for milliseconds at a time.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rtdecode import RtdecodeError
from rtdecode._core.worker import CrashError, Worker, last_line
from rtdecode.decoding.display import Frozen, Scene, Update
from rtdecode.streaming.session.commands import Command
from rtdecode.streaming.session.feed import SessionState
from rtdecode.tasks.scene import TaskScene
from rtdecode_viewer.processes.messages import Picture, Ready

if TYPE_CHECKING:
    from rtdecode.streaming.session.controls import Controls, MeansOfHolding

_KILLED = -9  # by SIGKILL, so its last words tell nothing
_START_SECONDS = 60.0
_CLOSE_SECONDS, _PICTURE_SECONDS = 2.0, 20.0


class WindowError(RtdecodeError):
    """No window can be shown."""


def require_display() -> None:
    """Check before Qt starts, because without a display it aborts the process."""
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, variables)):
        raise WindowError("There is no display: neither DISPLAY nor WAYLAND_DISPLAY is set.")


def require_working_qt() -> None:
    """Start Qt in another process first, because a failure to start aborts the process."""
    require_display()
    probe = "from PyQt5.QtWidgets import QApplication; QApplication([])"
    tried = subprocess.run([sys.executable, "-P", "-c", probe], capture_output=True)
    if tried.returncode:
        raise why_not(tried.stderr.decode(errors="replace"))


def why_not(log: str) -> WindowError:
    """The error that explains the log of a process that could not open a window."""
    if "could not connect to display" in log:
        return WindowError(f"The display {os.environ.get('DISPLAY', '')} does not answer.")
    if "No module named 'PyQt5'" in log:
        return WindowError(
            "The window needs PyQt5, which is not installed. On ARM Linux, install the system's "
            "(python3-pyqt5), and make the environment with `venv --system-site-packages`."
        )
    if "platform plugin" in log or "cannot open shared object" in log:
        packages = (Path(__file__).parents[1] / "debian-packages.txt").read_text().split()
        return WindowError(
            "Qt's system libraries are missing. On Debian or Ubuntu, run "
            f"`sudo apt-get install {' '.join(packages)}`."
        )
    return WindowError(f"The window did not open: {last_line(log)}.")


class Window:
    """A window that shows a session which this process decodes.

    Closing it sets `stop`. A `hidden` window is drawn off screen, only to take its picture.
    `notice` says what is not as the user might expect, such as a view that is not 3-D. `picture` is
    a PNG of the window, once it has closed.
    """

    def __init__(
        self,
        stop: threading.Event,
        hidden: bool = False,
        kind: str = "attached",
        **arguments: object,
    ) -> None:
        if not hidden:
            require_display()
        self.notice, self.picture = "", b""
        self._stop, self._kind, self._is_hidden = stop, kind, hidden
        self._controls: Controls | None = None
        self._means: MeansOfHolding | None = None
        self._crash = ""
        self._lock = threading.Lock()
        self._opened = self._closing = False
        self._log = ""
        self._opened_or_ended = threading.Event()
        environment = {"QT_QPA_PLATFORM": "offscreen"} if hidden else {}
        self._worker = Worker(
            f"rtdecode_viewer.{kind}:run", arguments, self._receive, self._ended, environment
        )
        self._opened_or_ended.wait(_START_SECONDS)
        if not self._opened:
            self._closing = True
            self._worker.finish(0)
            raise why_not(self._log)

    @classmethod
    def for_participant(
        cls,
        stop: threading.Event,
        screen: int | None,
        operators_screen: str = "",
        hidden: bool = False,
    ) -> Self:
        """It takes `TaskScene`s, and needs no `begin`. If it crashes, that too sets `stop`.

        `participant.run` describes the screens.
        """
        return cls(stop, hidden, "participant", screen=screen, operators_screen=operators_screen)

    def steer(self, controls: "Controls") -> None:
        """From now on its buttons and keys command that session, which is told if it crashes."""
        name = "The participant's window" if self._kind == "participant" else "The window"
        with self._lock:
            self._controls, self._means = (
                controls,
                controls.attend(name, lambda: not self._is_hidden),
            )
            if self._crash:
                self._means.crash(self._crash)

    def begin(self, scene: Scene) -> None:
        with suppress(OSError):
            self.send(scene)

    def send(self, message: Scene | Update | Frozen | SessionState | TaskScene) -> None:
        self._worker.send(message)

    def close(self, wants_picture: bool = False) -> None:
        self._closing = True
        self._worker.finish(_PICTURE_SECONDS if wants_picture else _CLOSE_SECONDS)

    def _receive(self, message: Ready | Command | Picture) -> None:
        if isinstance(message, Command):
            if self._controls:
                self._controls.offer(lambda: message)
        elif isinstance(message, Picture):
            self.picture = message.png
        else:
            self.notice, self._opened = message.notice, True
            self._opened_or_ended.set()

    def _ended(self, error: Exception | None) -> None:
        cause = ""
        if isinstance(error, CrashError):
            self._log, cause = error.log, f"{last_line(error.log)}; exit code {error.exit_code}"
            cause = "it was killed" if error.exit_code == _KILLED else cause
        elif error:
            self._log = cause = str(error)
        self._opened_or_ended.set()
        if not self._opened or self._closing:
            return
        with self._lock:
            self._crash = cause
            if cause and self._means:
                self._means.crash(cause)
        if not cause or self._kind == "participant":
            self._stop.set()
