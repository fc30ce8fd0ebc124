"""Calibrating someone who cannot move."""

import os
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtdecode_cli.options import Force, Lan, MixSubjects, Seconds, Subject, check_outputs, names
from rtdecode_cli.running import open_window, run_session
from rtdecode_cli.summaries import print_task
from rtdecode_cli.terminal import busy, warn

if TYPE_CHECKING:
    from rtdecode.streaming.session import Outputs
    from rtdecode.streaming.session.task import LiveTask
    from rtdecode_viewer.processes.launcher import Window


def task(
    stream: Annotated[str, typer.Option(metavar="NAME", help="The ECoG's LSL stream.")],
    save: Annotated[Path, typer.Option(metavar="NEW", help="Keep the newest model here.")],
    model_path: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Go on from an earlier task's.")
    ] = None,
    dimensions: Annotated[
        int | None, typer.Option(metavar="2|3", min=2, max=3, help="By default the model's, or 3.")
    ] = None,
    click: Annotated[bool, typer.Option("--click", help="Calibrate a click too, in 2-D.")] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="OUT.xdf", help="Record the ECoG and the task.")
    ] = None,
    protocol: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Other blocks, sizes or times.")
    ] = None,
    publish: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Publish the events, and the cursor as NAME-cursor."),
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="Use only these channels.")
    ] = None,
    extra: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --record, another stream; repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Decides the targets.")] = 0,
    view: Annotated[bool, typer.Option("--view", help="Also open the operator's window.")] = False,
    headless: Annotated[
        bool, typer.Option("--headless", help="Open no participant's window.")
    ] = False,
    screen: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The participant's screen. By default a second one."),
    ] = None,
    seconds: Seconds = None,
    subject: Subject = None,
    mix_subjects: MixSubjects = False,
    lan: Lan = False,
    force: Force = False,
) -> None:
    """Calibrate someone who cannot move, by reaching for targets on a screen.

    H or Space holds the task, R releases it, and S skips a trial. 0 to 9 fix the assistance at 0
    to 90%, and A lets it fade by itself. If standard input is not a terminal, it takes lines: hold,
    release, skip, stop, "note TEXT", "assistance 0.5" and "assistance auto".
    """
    check_outputs([save, record], filter(None, [model_path, protocol]), force)
    from rtdecode import TaskProtocol, load_model
    from rtdecode.streaming import lsl
    from rtdecode.streaming.session import Outputs
    from rtdecode.streaming.session.task import LiveTask, TaskSettings
    from rtdecode_viewer.processes.messages import ANOTHER_SCREEN

    settings = TaskSettings(
        stream,
        load_model(model_path) if model_path else None,
        dimensions,
        TaskProtocol.read(protocol) if protocol else None,
        seed,
        names(channels),
        extra=extra or (),
        click=click,
    )
    lsl.library(lan)
    stop = threading.Event()
    with ExitStack() as stack:
        with busy(f"Connecting to {stream}"):
            outputs = Outputs(
                publish,
                record=record,
                save=save,
                force=force,
                subject=subject,
                mix_subjects=mix_subjects,
            )
            live = LiveTask(settings, outputs, warn)
            stack.enter_context(live.session)
        operators = _open(stack, open_window(stop)) if view else None
        participants = (
            None if headless else _open(stack, _participants_window(stop, screen or ANOTHER_SCREEN))
        )
        try:
            _run(live.open(), participants, operators, stop, seconds)
        finally:
            if live.has_saved:
                print(f"Wrote {save}." if save.exists() else f"{save} could not be written.")
    if not live.has_saved:
        print(f"The task ended before there was a new model, so {save} was not written.")


def demo_task(
    headless: bool, seconds: float | None, wants_picture: bool, click: bool, outputs: "Outputs"
) -> bytes:
    """Returns a picture of the participant's window, if there was one."""
    from rtdecode import SimulatedParticipant
    from rtdecode.streaming.session.task import LiveTask, TaskSettings
    from rtdecode.streaming.simulated_rig import SimulatedRig
    from rtdecode.tasks.protocol import SHORT_PROTOCOL

    name, stop = f"rtdecode-demo-{os.getpid()}", threading.Event()
    with ExitStack() as stack:
        operators = None if headless else _open(stack, open_window(stop))
        participants = None
        if operators or wants_picture:
            participants = _open(
                stack, _participants_window(stop, None, hidden=not operators), wants_picture
            )
        rig = stack.enter_context(closing(SimulatedRig(SimulatedParticipant(), name)))
        settings = TaskSettings(name, protocol=SHORT_PROTOCOL, click=click)
        with busy("Starting"):
            live = LiveTask(settings, outputs, warn)
            stack.enter_context(live.session)
            live.open().show_scenes(rig.see)
        _run(live, participants, operators, stop, seconds)
    return participants.picture if participants else b""


def _open(
    stack: ExitStack, window: "Window | None", wants_picture: bool = False
) -> "Window | None":
    if window:
        stack.callback(window.close, wants_picture)
    return window


def _participants_window(
    stop: threading.Event, screen: int | None, hidden: bool = False
) -> "Window | None":
    from rtdecode_viewer.processes.launcher import Window, WindowError

    try:
        window = Window.for_participant(stop, screen, hidden=hidden)
    except WindowError as error:
        warn(f"{error} The participant sees nothing, unless a program of yours draws the task.")
        return None
    if window.notice:
        warn(window.notice)
    return window


def _run(
    live: "LiveTask",
    participants: "Window | None",
    operators: "Window | None",
    stop: threading.Event,
    seconds: float | None,
) -> None:
    from rtdecode_cli.steering import taking_commands

    def describe() -> str:
        scene, training = live.task.scene, live.task.model.training
        r = f"  r {training.cv_r:.2f}, chance {training.chance_r:.2f}" * live.has_saved
        return (
            f"{scene.stage}, {scene.progress:.0%} done  assistance {scene.assistance:.0%}  "
            f"hit {scene.n_hits} of {scene.n_trials}{r}"
        )

    if participants:
        participants.steer(live.session.controls)
        live.show_scenes(participants.send)
    try:
        with taking_commands(live.session):
            run_session(live.session, operators, stop, seconds, describe)
    finally:
        simulated = ["The participant was simulated."] if live.session.scene.simulated else []
        print_task(live.task.scores, [*simulated, *live.warnings])
