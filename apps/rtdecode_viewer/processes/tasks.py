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
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rtdecode
from rtdecode import RtdecodeError
from rtdecode._core.files import require_separate
from rtdecode._core.progress import Progress
from rtdecode._core.worker_main import Link
from rtdecode.recordings.operator_log import MARKED_BY_HAND
from rtdecode_viewer.processes.describing import described, scored, scored_task
from rtdecode_viewer.processes.messages import (
    Aligned,
    Notice,
    Reported,
    Scored,
    Step,
    Stream,
    Streams,
)
from rtdecode_viewer.wording import for_window

if TYPE_CHECKING:
    from rtdecode import Recording
    from rtdecode.evaluation.scores.scoring import Evaluation
    from rtdecode.evaluation.scores.task_scoring import TaskEvaluation

SIMULATOR_SECONDS = 3600


class Cancelled(Exception):
    """Raised from a progress callback, to end work that the window has asked to stop."""


@dataclass(frozen=True)
class Task:
    """How a running task reports to the window, and learns that it should stop."""

    send: Callable[[object], None]
    stop: threading.Event
    receive: Callable[..., Any]  # as `Link.receive`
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
        self.tell_of_compiling()
        return progress

    def tell_of_compiling(self) -> None:
        """From now on, the library's news that it has to compile is sent as a `Step`."""
        send = self.send

        class Sending(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                send(Step(record.getMessage(), getattr(record, "progress", 0)))

        logger = logging.getLogger("rtdecode._core.compiling")
        logger.handlers = [Sending()]
        logger.setLevel(logging.INFO)


def run(link: Link, name: str, arguments: dict[str, Any]) -> None:
    """The function that a `Job` runs in a worker.

    `name` is that of a function below, or of one in a module beside this: "sessions.live".
    """
    logging.getLogger("pyxdf").addHandler(logging.NullHandler())  # we report damage ourselves
    with suppress(Cancelled):
        where = f"{__package__}.{name}" if "." in name else f"{__name__}:{name}"
        pkgutil.resolve_name(where)(Task(link.send, link.stop, link.receive), **arguments)


def inspect(task: Task, path: Path) -> None:
    """Describes `path` if it is a model, and says nothing if it is anything else."""
    from rtdecode.model.file import is_model_file

    if is_model_file(path):
        task.send(described(rtdecode.load_model(path)))


def watch_streams(task: Task, lan: bool) -> None:
    from rtdecode.recordings.description import BRAIN_TYPES
    from rtdecode.streaming import lsl
    from rtdecode.streaming.lsl.discovery import find_streams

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


def check(task: Task, model: Path, stream: str, seconds: float, lan: bool) -> None:
    from rtdecode.streaming import lsl
    from rtdecode.streaming.signal_check import check_signal

    lsl.library(lan)
    task.send(check_signal(rtdecode.load_model(model), stream, seconds, task.stage("Listening")))


def review(
    task: Task, model: Path, recording: Path, options: dict[str, Any], ignore_controls: bool
) -> None:
    """After the `Review` and its score, it stays to take `WriteReport`."""
    from rtdecode.evaluation.review import review_and_decode

    loaded, read = rtdecode.load_model(model), _read(task, recording, options)
    reviewed, decoded = review_and_decode(
        loaded, replace(read, controls=()) if ignore_controls else read, task.stage("Decoding")
    )
    for note in reviewed.notes:
        task.warn(note)
    task.send(reviewed)
    del reviewed

    from rtdecode.evaluation.report.report import write_report
    from rtdecode.evaluation.scores.scoring import score_decoded
    from rtdecode.evaluation.scores.task_scoring import evaluate_task
    from rtdecode.evaluation.scores.trials import find_trials
    from rtdecode.recordings.formats import files_of

    ok = f"{(decoded.status == 'ok').mean():.0%} of the frames are ok."
    evaluation: Evaluation | TaskEvaluation
    try:
        if loaded.steers_cursor:
            evaluation = evaluate_task(loaded, read)
            task.send(scored_task(evaluation.scores, evaluation.caveats))
        else:
            evaluation = score_decoded(loaded, read, decoded, find_trials(read, None, None))
            task.send(scored(evaluation, ok))
    except RtdecodeError as error:
        task.send(Scored("", False, ok, str(error)))
        return
    while request := task.receive(None):
        try:
            require_separate(request.path, [model, *files_of(recording)])
            # The dialog confirmed any replacing.
            write_report(evaluation, request.path, True, for_window, request.model_name)
        except RtdecodeError as error:
            task.send(Reported(request.path, str(error)))
        else:
            task.send(Reported(request.path))


def report_task(task: Task, model: Path, recording: Path, path: Path, model_name: str) -> None:
    from rtdecode.evaluation.report.report import write_report
    from rtdecode.evaluation.scores.task_scoring import evaluate_task

    require_separate(path, [model, recording])
    evaluation = evaluate_task(rtdecode.load_model(model), rtdecode.read_recording(recording))
    write_report(
        evaluation, path, True, for_window, model_name
    )  # the dialog confirmed any replacing


def align(task: Task, model: Path, recording: Path, marks: list[str] | None, new: Path) -> None:
    from rtdecode.training import new_day

    read = _read(task, recording, {"marked_bad": marks})
    daily_check = new_day.align(rtdecode.load_model(model), read, task.stage)
    if daily_check.aligned:
        rtdecode.save_model(daily_check.aligned, new)
    aligned = described(daily_check.aligned) if daily_check.aligned else None
    task.send(
        Aligned(aligned, daily_check.drift, daily_check.r, daily_check.is_due, daily_check.why)
    )


def update(task: Task, model: Path, recording: Path, marks: list[str] | None, new: Path) -> None:
    read = _read(task, recording, {"marked_bad": marks})
    updated = rtdecode.update(rtdecode.load_model(model), read, stages=task.stage)
    rtdecode.save_model(updated, new)
    task.send(described(updated))


def train(
    task: Task, recording: Path, options: dict[str, Any], targets: list[str], model: Path
) -> None:
    read = _read(task, recording, options)
    trained = rtdecode.train(read, targets=targets, stages=task.stage)
    rtdecode.save_model(trained, model, force=True)
    marked = [name for name, why in read.left_out.items() if why == MARKED_BY_HAND]
    task.send(described(trained, marked))


def prepare_simulator(
    task: Task, model: Path, recording: Path, seconds: tuple[float, float], n_channels: int
) -> None:
    """A model of the simulated subject, and a session that it has not seen."""
    from rtdecode.simulation.demo import prepare_demo

    trained, unseen = prepare_demo(*seconds, task.stage, n_channels)
    unseen.write_xdf(recording, True, task.stage("Simulating a session to replay"))
    rtdecode.save_model(trained, model, force=True)
    task.send(described(trained))


def stream_simulator(task: Task, name: str, n_channels: int, lan: bool) -> None:
    from rtdecode.streaming import lsl
    from rtdecode.streaming.replay import RecordingPublisher, Replay

    lsl.library(lan)
    simulation = rtdecode.Simulation(
        SIMULATOR_SECONDS, n_channels, seed=2 + secrets.randbelow(10**6)
    )
    RecordingPublisher(Replay(simulation.recording(streamed=True)), name).run(task.stop)


def _read(task: Task, path: Path, options: dict[str, Any]) -> "Recording":
    task.stage(f"Reading {path.name}")
    recording = rtdecode.read_recording(path, **options)
    for note in recording.notes:
        task.warn(note)
    return recording
