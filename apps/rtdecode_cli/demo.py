"""The commands that open a window with no set-up: the demo and the desktop app."""

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtdecode._core.errors import InputError, OutputError
from rtdecode._core.files import atomic_file
from rtdecode_cli.options import Force, Lan, check_outputs
from rtdecode_cli.reader import Reader
from rtdecode_cli.running import open_window, run_session
from rtdecode_cli.task import demo_task
from rtdecode_cli.terminal import busy, ending_signals, progress_bars, say, warn

if TYPE_CHECKING:
    from rtdecode import Frame, Model
    from rtdecode.streaming.replay import RecordingPublisher

TRAINING_SECONDS, DECODING_SECONDS = 120, 30


def demo(
    headless: Annotated[bool, typer.Option("--headless", help="Open no window.")] = False,
    task: Annotated[
        bool, typer.Option("--task", help="Calibrate a simulated participant who cannot move.")
    ] = False,
    click: Annotated[bool, typer.Option("--click", help="That task, with a click.")] = False,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="S", min=2, max=600, help="By default 30, or the whole task."),
    ] = None,
    screenshot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Save a picture of the window at the end."),
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="NEW", help="Keep the task's model.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="OUT.xdf", help="Record the task.")] = None,
    force: Force = False,
) -> None:
    """Simulate, train, and decode unseen data live over LSL."""
    if (save or record) and not (task or click):
        raise InputError("--save and --record belong to the task. Add --task.")
    check_outputs([screenshot, save, record], [], force)
    from rtdecode.streaming import lsl

    lsl.library()
    if task or click:
        from rtdecode.streaming.session import Outputs

        outputs = Outputs(record=record, save=save, force=force)
        picture = demo_task(headless, seconds, bool(screenshot), click, outputs)
    else:
        picture = _demo_decoding(headless, seconds or DECODING_SECONDS, bool(screenshot))
    if screenshot:
        if not picture:
            raise OutputError(f"No window could be drawn, so {screenshot} was not written.")
        with atomic_file(screenshot, force) as file:
            file.write(picture)
        print(f"Wrote {screenshot}.")


def _demo_decoding(headless: bool, seconds: float, wants_picture: bool) -> bytes:
    from rtdecode.simulation.demo import prepare_demo
    from rtdecode.streaming.replay import RecordingPublisher, Replay
    from rtdecode.streaming.session import Outputs, Session

    with progress_bars() as stages:
        model, unseen = prepare_demo(TRAINING_SECONDS, seconds + 1, stages)
    with busy("Simulating"):
        recording = unseen.recording()
    say(
        f"Trained on {TRAINING_SECONDS} s of simulated ECoG: "
        f"cross-validated r = {model.training.cv_r:.2f}."
    )

    name, stop, kept = f"rtdecode-demo-{os.getpid()}", threading.Event(), _Kept()
    with ExitStack() as stack:
        window = None if headless else open_window(stop)
        if wants_picture and not window:
            window = open_window(stop, hidden=True)
        if window:
            stack.callback(window.close, wants_picture)
        amplifier = RecordingPublisher(Replay(recording), name)
        stack.callback(amplifier.close)
        session = stack.enter_context(Session(model, Outputs(), warn)).live(name, f"{name}-motion")
        session.observers.add(kept)
        streaming = threading.Thread(target=amplifier.run, args=(stop,))
        stack.callback(streaming.join)
        stack.callback(stop.set)
        streaming.start()
        run_session(session, window, stop, seconds)
    _print_accuracy(kept, model, amplifier)
    return window.picture if window else b""


class _Kept(list["Frame"]):
    def send(self, frames: Sequence["Frame"]) -> None:
        self.extend(frames)


def _print_accuracy(frames: list["Frame"], model: "Model", amplifier: "RecordingPublisher") -> None:
    """Score every frame from the first ok one on, including later ones that are not ok."""
    import numpy as np

    from rtdecode._core import scores

    frames = frames[next((i for i, f in enumerate(frames) if f.status == "ok"), len(frames)) :]
    if len(frames) < 2:
        print("Stopped before there was anything to score.")
        return
    recording = amplifier.replay.recording
    rows = np.rint((np.array([f.time for f in frames]) - amplifier.started_at) * model.rate)
    recorded = recording.positions(
        model.target_spec, rows.astype(int).clip(0, len(recording.timestamps) - 1)
    )
    decoded = np.array([frame.position for frame in frames])
    print(
        f"Accuracy on unseen, simulated data: r = {scores.mean_r(decoded, recorded):.2f}, "
        f"RMSE = {scores.mean_score(scores.rmse(decoded, recorded)):.0f} mm."
    )


def view(
    model_path: Annotated[Path | None, typer.Argument(metavar="[MODEL]")] = None,
    recording_path: Annotated[Path | None, typer.Argument(metavar="[RECORDING]")] = None,
    lan: Lan = False,
    *,
    reader: Reader,
) -> None:
    """Open the desktop app, to calibrate, decode and review."""
    from rtdecode_viewer.processes.launcher import WindowError, require_working_qt

    try:
        require_working_qt()
    except WindowError as error:
        raise WindowError(f"{error} The other commands need no window.") from error
    from rtdecode_viewer.app import main

    paths = [path for path in (model_path, recording_path) if path]
    main(paths, reader.options(), lan, ending_signals())
