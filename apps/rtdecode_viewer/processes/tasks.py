"""The work behind the window's buttons: thin calls into the library, each run as a `Job`.

They import what they need as they start, so that a quick task is not slowed by the others.
"""

import itertools
import logging
import pkgutil
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rtdecode
from rtdecode._core.files import require_separate
from rtdecode._core.progress import Progress
from rtdecode._core.worker_main import Link
from rtdecode_viewer.processes.messages import Captured, Notice, Step, Stream, Streams, Trained

if TYPE_CHECKING:
    from rtdecode import Model, Recording

SIMULATED_TRAINING_SECONDS = 90
SIMULATED_REPLAY_SECONDS = 60
SIMULATOR_SECONDS = 3600

_ROWS_SHOWN = ("Inputs", "Bad channels", "Targets", "Trained on", "Cross-validated r")


class Cancelled(Exception):
    """Raised from a progress callback, to end work that the window has asked to stop."""


@dataclass(frozen=True)
class Task:
    """How a running task reports to the window, and learns that it should stop."""

    send: Callable[[object], None]
    stop: threading.Event
    receive: Callable[[], Any]  # waits for a message, and gives `None` once no more can come
    _numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    def warn(self, text: str) -> None:
        self.send(Notice(text))

    def stage(self, name: str) -> Progress:
        title = f"Step {next(self._numbers)}: {name}"

        def progress(fraction: float) -> None:
            if self.stop.is_set():
                raise Cancelled
            self.send(Step(title, fraction))

        progress(0)
        return progress


def run(link: Link, name: str, arguments: dict[str, Any]) -> None:
    """The function that a `Job` runs in a worker. `name` is that of a function below."""
    logging.getLogger("pyxdf").addHandler(logging.NullHandler())  # we report damage ourselves
    with suppress(Cancelled):
        pkgutil.resolve_name(f"{__name__}:{name}")(
            Task(link.send, link.stop, link.receive), **arguments
        )


def inspect(task: Task, path: Path) -> None:
    """Describes `path` if it is a model, and says nothing if it is anything else."""
    from rtdecode.model.file import is_model_file

    if is_model_file(path):
        task.send(_described(rtdecode.load_model(path)))


def watch_streams(task: Task, lan: bool) -> None:
    from rtdecode.recordings.description import BRAIN_TYPES
    from rtdecode.streaming import lsl
    from rtdecode.streaming.discovery import find_streams

    lsl.library(lan)
    while not task.stop.is_set():
        found = find_streams(0.5)
        names = [stream.name for stream in found]
        streams = []
        for s in found:
            key, details = s.name, f"{s.n_channels} channels, {s.rate:g} Hz"
            if names.count(s.name) > 1:
                key, details = f"{s.name}#{s.uid}", f"{details}, {s.host}, {s.source_id}"
            kind = s.type.lower()
            streams.append(
                Stream(key, f"{s.name} ({details})", kind in BRAIN_TYPES, kind == "mocap")
            )
        task.send(Streams(tuple(streams)))
        task.stop.wait(0.5)


def live(
    task: Task,
    model: Path,
    stream: str,
    motion: str | None,
    publish: str | None,
    allow_chance: bool,
    record: Path | None,
    lan: bool,
) -> None:
    from rtdecode.streaming import lsl
    from rtdecode.streaming.session import Outputs, Session

    lsl.library(lan)
    if record:
        require_separate(record, [model])
    # The dialog confirmed any replacing.
    outputs = Outputs(publish, record=record, force=True, allow_chance=allow_chance)
    with Session(rtdecode.load_model(model), outputs, task.warn) as session:
        task.send(session.live(stream, motion).scene)
        for note in session.notes:
            task.warn(note)

        def take_holds() -> None:
            while (message := task.receive()) is not None:
                session.controls.set_hold(message.held)

        threading.Thread(target=take_holds, daemon=True).start()
        session.show(task.send)
        session.run(task.stop)


def review(task: Task, model: Path, recording: Path, options: dict[str, Any]) -> None:
    from rtdecode.decoding.review import review

    loaded = rtdecode.load_model(model)
    reviewed = review(loaded, _read(task, recording, options), task.stage("Decoding"))
    for note in reviewed.notes:
        task.warn(note)
    task.send(reviewed)


def capture(task: Task, path: Path, streams: list[str], lan: bool) -> None:
    from rtdecode.streaming import lsl
    from rtdecode.streaming.capture import Capture

    lsl.library(lan)
    with Capture(task.warn) as session:
        session.open(path, streams, force=True)  # the dialog confirmed any replacing
        simulated = session.streams[streams[0]][0].description.simulated
        while not task.stop.is_set() and not session.is_full:
            session.run(task.stop, session.seconds + 0.25)
            task.send(Captured(session.seconds, session.summary, bool(session.silent), simulated))


def train(
    task: Task, recording: Path, options: dict[str, Any], targets: list[str], model: Path
) -> None:
    trained = rtdecode.train(_read(task, recording, options), targets=targets, stages=task.stage)
    rtdecode.save_model(trained, model, force=True)
    task.send(_described(trained))


def prepare_simulator(task: Task, model: Path, recording: Path) -> None:
    """A model of the simulated subject, and a session that it has not seen."""
    from rtdecode.simulation.demo import prepare_demo

    trained, unseen = prepare_demo(SIMULATED_TRAINING_SECONDS, SIMULATED_REPLAY_SECONDS, task.stage)
    unseen.write_xdf(recording, True, task.stage("Simulating a session to replay"))
    rtdecode.save_model(trained, model, force=True)
    task.send(_described(trained))


def stream_simulator(task: Task, name: str, lan: bool) -> None:
    from rtdecode.streaming import lsl
    from rtdecode.streaming.replay import RecordingPublisher, Replay

    lsl.library(lan)
    simulation = rtdecode.Simulation(SIMULATOR_SECONDS, seed=2 + secrets.randbelow(10**6))
    RecordingPublisher(Replay(simulation.recording(streamed=True)), name).run(task.stop)


def _read(task: Task, path: Path, options: dict[str, Any]) -> "Recording":
    task.stage(f"Reading {path.name}")
    recording = rtdecode.read_recording(path, **options)
    for note in recording.notes:
        task.warn(note)
    return recording


def _described(model: "Model") -> Trained:
    from rtdecode.model.summary import model_headline, model_rows, model_warnings

    rows = [f"{label}: {text}" for label, text in model_rows(model) if label in _ROWS_SHOWN]
    details, training = "\n".join([*rows, *model_warnings(model)]), model.training
    return Trained(model_headline(model), details, training.beats_chance, training.is_reliable)
