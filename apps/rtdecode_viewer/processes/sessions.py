"""The window's sessions. Each runs as a `Job`, and obeys the commands that the window sends."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import rtdecode
from rtdecode import TaskProtocol
from rtdecode._core.worker_main import yield_to_decoding
from rtdecode.decoding.display import Update
from rtdecode.recordings.operator_log import Kind
from rtdecode.streaming import lsl
from rtdecode.streaming.session import Outputs, Session
from rtdecode.streaming.session.commands import Command, Note
from rtdecode.streaming.session.cursor import Screen
from rtdecode.streaming.session.task import LiveTask, TaskSettings
from rtdecode.streaming.signal_monitor import SignalMonitor
from rtdecode.streaming.simulated_rig import SimulatedRig
from rtdecode.streaming.stream_quality import RecordingWatch
from rtdecode.tasks.protocol import SHORT_PROTOCOL
from rtdecode.tasks.scene import TaskScene
from rtdecode.training.learner import LearningSettings
from rtdecode_viewer.processes.describing import described, scored_task
from rtdecode_viewer.processes.launcher import Window, WindowError
from rtdecode_viewer.processes.messages import ANOTHER_SCREEN, Captured, ShowParticipant
from rtdecode_viewer.processes.tasks import Task

_UPDATE_SECONDS, _PROGRESS_SECONDS = 0.05, 0.1


def monitor(task: Task, stream: str, motion: str | None, lan: bool) -> None:
    """It takes `ScopeSettings`. Each update says what is wrong, so it needs no alarms."""
    lsl.library(lan)
    yield_to_decoding()
    with Session(None, Outputs(), lambda alarm: None) as session:
        watching = SignalMonitor(session.live(stream, motion))
        for note in watching.notes:
            task.warn(note)
        task.send(watching.scene)

        def monitor_update() -> None:
            while settings := task.receive(0):
                watching.analysis.configure(settings)
            task.send(watching.monitor_update())

        session.observers.add(_Every(_UPDATE_SECONDS, monitor_update))
        session.run(task.stop)


def capture(
    task: Task,
    path: Path,
    streams: list[str],
    marked: frozenset[str],
    force: bool,
    seconds: float | None,
    lan: bool,
    subject: str = "",
) -> None:
    lsl.library(lan)
    with Session(
        None, Outputs(record=path, force=force, subject=subject), task.warn, task.send
    ) as session:
        watch = RecordingWatch(session.live(streams[0], extra=streams[1:], marked=marked))

        def tell() -> None:
            task.send(Captured(watch.seconds, watch.summary))

        session.observers.add(_Every(_PROGRESS_SECONDS, tell))
        _run(task, session, seconds)
        tell()


def live(
    task: Task,
    model: Path,
    stream: str,
    motion: str | None,
    marked: frozenset[str],
    extra: list[str],
    outputs: dict[str, Any],
    learning: dict[str, float],
    first_commands: list[Command],
    lan: bool,
) -> None:
    """It learns if `outputs` name a file to save to."""
    lsl.library(lan)
    task.tell_of_compiling()
    wanted = Outputs(**outputs)
    with Session(rtdecode.load_model(model), wanted, task.warn, task.send) as session:
        learn = LearningSettings(**learning) if wanted.save else None
        session.live(stream, motion, learn, extra, marked)
        if session.model and session.model.steers_cursor:
            session.enter_context(closing(_ParticipantsWindow(task, session)))
        for command in first_commands:
            session.controls.submit(command)
        _show(task, session, task.send)
        _run(task, session)
        task.send(session.state)
    if wanted.save:
        task.send(described(rtdecode.load_model(wanted.save)))


def reach(
    task: Task,
    stream: str | None,
    model: Path | None,
    dimensions: int | None,
    protocol: Path | None,
    marked: frozenset[str],
    extra: list[str],
    outputs: dict[str, Any],
    first_commands: list[Command],
    screen: int,
    operators_screen: str,
    lan: bool,
    click: bool = False,
) -> None:
    """With no `stream`, the participant is simulated."""
    lsl.library(lan)
    task.tell_of_compiling()
    course = TaskProtocol.read(protocol) if protocol else None if stream else SHORT_PROTOCOL
    earlier, wanted = rtdecode.load_model(model) if model else None, Outputs(**outputs)
    with ExitStack() as stack:
        window = Window.for_participant(task.stop, screen if stream else None, operators_screen)
        stack.callback(window.close)
        screens: list[Callable[[Any], None]] = [window.send]
        if not stream:
            stream = f"participant-{secrets.token_hex(3)}"
            rig = SimulatedRig(rtdecode.SimulatedParticipant(), stream)
            screens.append(stack.enter_context(closing(rig)).see)
        settings = TaskSettings(
            stream, earlier, dimensions, course, bad=marked, extra=extra, click=click
        )
        running = LiveTask(settings, wanted, task.warn, task.send)
        session = stack.enter_context(running.session)
        newest = running.open().task.model
        for each in screens:
            running.show_scenes(each)
        for command in first_commands:
            session.controls.submit(command)
        window.steer(session.controls)
        session.notes += filter(None, [window.notice])

        def deliver(message: object) -> None:
            nonlocal newest
            task.send(message)
            if isinstance(message, Update):
                task.send(running.task.scene)
                if newest is not running.task.model:
                    task.send(described(newest := running.task.model))

        _show(task, session, deliver)
        _run(task, session)
    simulated = ("The participant was simulated.",) if session.scene.simulated else ()
    task.send(scored_task(running.task.scores, (*simulated, *running.warnings)))
    if running.has_saved and wanted.save:
        task.send(described(rtdecode.load_model(wanted.save)))


def _show(task: Task, session: Session, deliver: Callable[[Any], None]) -> None:
    task.send(session.scene)
    for note in session.notes:
        task.warn(note)
    session.show(deliver)


def _run(task: Task, session: Session, seconds: float | None = None) -> None:
    """The session ends with the window, if that is closed or killed."""
    means = session.controls.attend("The link to the window")

    def listen() -> None:
        try:
            while (command := task.receive(None)) is not None:
                session.controls.offer(lambda: command)
        except Exception as error:
            means.crash(repr(error))

    threading.Thread(target=listen, daemon=True).start()
    session.run(task.stop, seconds)


class _ParticipantsWindow:
    """Shows them their cursor on request. Opening takes a while, so the screen's thread does it."""

    def __init__(self, task: Task, session: Session) -> None:
        self._task, self._session, self._wish = task, session, ShowParticipant(False)
        self._window: Window | None = None
        self._was_closed = threading.Event()
        session.observers.add(session.enter_context(closing(Screen(self._show))))
        session.controls.handle(ShowParticipant, lambda wish: setattr(self, "_wish", wish))

    def close(self) -> None:
        window, self._window = self._window, None
        if window:
            window.close()

    def _show(self, scene: TaskScene) -> None:
        if self._was_closed.is_set():
            self._was_closed.clear()
            self._wish = ShowParticipant(False)
            self._task.send(self._wish)
        if not self._wish.is_wanted:
            self.close()
        elif self._window:
            with suppress(OSError):  # it is closing
                self._window.send(scene)
        else:
            self._open()

    def _open(self) -> None:
        try:
            screens = ANOTHER_SCREEN, self._wish.operators_screen
            self._window = window = Window.for_participant(self._was_closed, *screens)
        except WindowError as error:
            self._task.warn(str(error))
            self._was_closed.set()
        else:
            window.steer(self._session.controls)
            if window.notice:
                self._session.controls.submit(Note(window.notice, Kind.STATUS))


class _Every:
    """An observer that reports to the window from a session with no frames, which may wait."""

    def __init__(self, seconds: float, act: Callable[[], None]) -> None:
        self._seconds, self._act, self._due = seconds, act, 0.0

    def tick(self) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = max(self._due + self._seconds, now)
            self._act()
