import logging
import os
from pathlib import Path

import pytest
from PyQt5.QtCore import QSettings, Qt, QTimer

from fakes import ThreadWorker
from rtdecode._core.worker import Worker
from rtdecode.streaming.replay import RecordingPublisher, Replay
from support import unique

# The window must stay alive beside these, and be able to cancel them, so they are real processes.
_IN_PROCESSES = ("review", "train")


@pytest.fixture(scope="session")
def qapp(display):
    from rtdecode_viewer import theme

    os.environ.setdefault("LP_NUM_THREADS", "0")  # software OpenGL would draw on every core
    return theme.application()


def children():
    tasks = Path(f"/proc/{os.getpid()}/task").iterdir()
    pids = [pid for task in tasks for pid in (task / "children").read_text().split()]
    return [pid for pid in pids if "worker" in Path(f"/proc/{pid}/cmdline").read_text()]


@pytest.fixture
def _jobs_on_the_clock(qapp, clock, monkeypatch):
    """Qt's event loop lets the fake clock run, except while a job's process does."""
    if not clock:
        yield
        return
    processes = []

    def start_worker(function, arguments, *others):
        if arguments["name"] not in _IN_PROCESSES:
            return ThreadWorker(clock, function, arguments, *others)
        processes.append(Worker(function, arguments, *others))
        return processes[-1]

    def tick():
        clock.sleep(0 if any(process.running for process in processes) else 0.1)

    monkeypatch.setattr("rtdecode_viewer.processes.jobs.Worker", start_worker)
    # A job leaves its own handler there, which would outlive it.
    monkeypatch.setattr(logging.getLogger("rtdecode._core.compiling"), "handlers", [])
    timer = QTimer(interval=10, timeout=tick)
    timer.start()
    yield
    timer.stop()


@pytest.fixture
def app(_jobs_on_the_clock, qapp, qtbot, tmp_path, monkeypatch):
    """As on the smallest screen. `answers` go to its questions, which `asked` keeps."""
    from rtdecode_viewer.app import App

    def ask(window, question, *offered):
        window.asked.append(question)
        assert window.answers[0] in offered
        return window.answers.pop(0)

    QSettings().clear()
    monkeypatch.setattr("rtdecode_viewer.panels.dashboard.MOST_DRAWS_PER_SECOND", 4)
    monkeypatch.setattr(
        App, "ask_where_to_save", lambda _, __, name: tmp_path / f"saved{Path(name).suffix}"
    )
    monkeypatch.setattr(App, "ask_for_folder", lambda *_: tmp_path)
    monkeypatch.setattr(App, "ask", ask)
    with App() as window:
        window.asked, window.answers = [], []
        window.resize(1366, 700)
        with qtbot.waitExposed(window):
            window.show()
        qapp.setActiveWindow(window)
        yield window
        assert window.minimumSizeHint().width() <= 1366
        assert window.minimumSizeHint().height() <= 700
    assert not children()


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


@pytest.fixture
def click(qtbot, until):
    def click(button):
        until(button.isEnabled)
        assert button.isVisible()
        qtbot.mouseClick(button, Qt.LeftButton, pos=button.rect().center() * 0.3)

    return click


class Rig:
    """Outlets for a recording's ECoG and any motion. They are silent until `play`."""

    def __init__(self, clock, recording, speed):
        self.name, self._stop = unique("rig"), clock.Event()
        self.publisher = RecordingPublisher(Replay(recording, speed), self.name)
        self._thread = clock.Thread(target=self.publisher.run, args=(self._stop,))

    def play(self):
        self._thread.start()
        return self

    def stop(self):
        self._stop.set()
        if self._thread.ident:
            self._thread.join()


@pytest.fixture
def rig(clock):
    rigs = []

    def make(recording, speed=1.0):
        rigs.append(Rig(clock, recording, speed))
        return rigs[-1]

    yield make
    for each in rigs:
        each.stop()
        each.publisher.close()
