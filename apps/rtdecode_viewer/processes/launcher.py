"""Opening the window in a process of its own, and talking to it. Nothing here imports Qt.

Drawing in the decoder's process would hold its interpreter lock for milliseconds at a time.
The window reads pickles on its standard input. On its standard output it writes one line when it
is ready, and a PNG of itself as it closes.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rtdecode._core.errors import RtdecodeError
from rtdecode.decoding.display import Scene, Update

READY = b"ready "

_START_SECONDS = 60.0
_CLOSE_SECONDS = 10.0


class WindowError(RtdecodeError):
    """No window can be shown."""


def require_display() -> None:
    """Qt aborts the process if there is none."""
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, variables)):
        raise WindowError("There is no display: neither DISPLAY nor WAYLAND_DISPLAY is set.")


def require_working_qt() -> None:
    """Try it in a process that may abort, before this one does."""
    require_display()
    probe = "from PyQt5.QtWidgets import QApplication; QApplication([])"
    tried = subprocess.run([sys.executable, "-P", "-c", probe], capture_output=True)
    if tried.returncode:
        raise why_not(tried.stderr.decode(errors="replace"))


def why_not(log: str) -> WindowError:
    """From what a process printed when it could not open a window."""
    if "could not connect to display" in log:
        return WindowError(f"The display {os.environ.get('DISPLAY', '')} does not answer.")
    if "platform plugin" in log or "cannot open shared object" in log:
        packages = (Path(__file__).parents[1] / "debian-packages.txt").read_text().split()
        return WindowError(
            "Qt's system libraries are missing. On Debian or Ubuntu, run "
            f"`sudo apt-get install {' '.join(packages)}`."
        )
    return WindowError(f"The window did not open: {last_line(log)}.")


class Window:
    """`on_end` is called with `None` if the user closes it, and with the cause if it crashes.

    A `hidden` window is drawn off screen, for its picture alone. `notice` says why the view is
    not 3-D, if it is not.
    """

    def __init__(self, on_end: Callable[[str | None], None], hidden: bool = False) -> None:
        if not hidden:
            require_display()
        self.picture = b""
        self._on_end = on_end
        self._closing = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the window)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "rtdecode_viewer.attached"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | ({"QT_QPA_PLATFORM": "offscreen"} if hidden else {}),
            start_new_session=True,  # Ctrl-C is for the decoder, which then closes the window
        )
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        self._to, self._from = self._process.stdin, self._process.stdout
        impatience = threading.Timer(_START_SECONDS, self._process.kill)
        impatience.daemon = True
        impatience.start()
        greeting = self._from.readline()
        impatience.cancel()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        if not greeting.startswith(READY):
            self._closing, log = True, self._read_log()
            self._watcher.start()
            self.close()
            raise why_not(log)
        self.notice = greeting.removeprefix(READY).decode().strip()
        self._watcher.start()

    def begin(self, scene: Scene) -> None:
        with suppress(OSError):
            self.send(scene)

    def send(self, message: Scene | Update) -> None:
        pickle.dump(message, self._to)
        self._to.flush()

    def close(self) -> None:
        self._closing = True
        impatience = threading.Timer(_CLOSE_SECONDS, self._process.kill)
        impatience.start()
        with suppress(OSError):
            self._to.close()
        self._watcher.join()
        impatience.cancel()
        self._from.close()
        self._log.close()

    def _watch(self) -> None:
        picture, code = self._from.read(), self._process.wait()
        self.picture = b"" if code else picture
        if not self._closing:
            self._on_end(f"{last_line(self._read_log())}; exit code {code}" if code else None)

    def _read_log(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")


def last_line(log: str) -> str:
    return (log.strip().splitlines() or ["no message"])[-1]
