"""Calibrating someone who cannot move."""

import os
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rtdecode_cli.options import Force, Lan, Seconds, check_outputs, names
from rtdecode_cli.running import open_window, run_session
from rtdecode_cli.steering import taking_task_commands
from rtdecode_cli.summaries import print_task
from rtdecode_cli.terminal import busy, warn

if TYPE_CHECKING:
    from rtdecode.streaming.task_session import TaskSession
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
    seconds: Seconds = None,
    lan: Lan = False,
    force: Force = False,
) -> None:
    """Calibrate someone who cannot move, by reaching for targets on a screen.

    H or Space pauses, R resumes, and S skips a trial. 0 to 9 fix the assistance at 0 to 90%, and
    A lets it fade by itself. If standard input is not a terminal, it takes lines: pause, resume,
    skip, stop, "assistance 0.5" and "assistance auto".
    """
    check_outputs([save, record], filter(None, [model_path, protocol]), force)
    from rtdecode.model.file import load_model
    from rtdecode.streaming import lsl
    from rtdecode.streaming.session import Outputs
    from rtdecode.streaming.task_session import TaskSession, TaskSettings
    from rtdecode.tasks.protocol import TaskProtocol

    settings = TaskSettings(
        stream,
        load_model(model_path) if model_path else None,
        dimensions,
        TaskProtocol.read(protocol) if protocol else None,
        seed,
        names(channels),
        extra=extra or (),
    )
    lsl.library(lan)
    stop = threading.Event()
    with ExitStack() as stack:
        with busy(f"Connecting to {stream}"):
            outputs = Outputs(publish, record=record, save=save, force=force)
            session = stack.enter_context(TaskSession(settings, outputs, warn))
        operators = _open(stack, open_window(stop)) if view else None
        participants = None if headless else _open(stack, _participants_window(stop, True))
        try:
            _run(session.open(), participants, operators, stop, seconds)
        finally:
            if session.has_saved:
                print(f"Wrote {save}." if save.exists() else f"{save} could not be written.")
    if not session.has_saved:
        print(f"The task ended before there was a model, so {save} was not written.")


def demo_task(headless: bool, seconds: float | None, wants_picture: bool) -> bytes:
    """Returns a picture of the participant's window, if there was one."""
    from rtdecode.simulation.participant import SimulatedParticipant
    from rtdecode.streaming.session import Outputs
    from rtdecode.streaming.stand_in import StandIn
    from rtdecode.streaming.task_session import TaskSession, TaskSettings
    from rtdecode.tasks.protocol import SHORT_PROTOCOL

    name, stop = f"rtdecode-demo-{os.getpid()}", threading.Event()
    with ExitStack() as stack:
        operators = None if headless else _open(stack, open_window(stop))
        participants = None
        if operators or wants_picture:
            participants = _open(stack, _participants_window(stop, False, hidden=not operators))
        stand_in = stack.enter_context(closing(StandIn(SimulatedParticipant(), name)))
        settings = TaskSettings(name, protocol=SHORT_PROTOCOL)
        with busy("Starting"):
            session = stack.enter_context(TaskSession(settings, Outputs(), warn)).open()
        session.show_scenes(stand_in.see)
        _run(session, participants, operators, stop, seconds)
    return participants.picture if participants else b""


def _open(stack: ExitStack, window: "Window | None") -> "Window | None":
    return stack.enter_context(closing(window)) if window else None


def _participants_window(
    stop: threading.Event, full_screen: bool, hidden: bool = False
) -> "Window | None":
    """If it goes, the task stops: nobody could steer."""
    from rtdecode_viewer.processes.launcher import Window, WindowError

    def ended(crash: str | None) -> None:
        if crash:
            warn(f"The participant's window crashed ({crash}), so the task stops.")
        stop.set()

    try:
        return Window.for_participant(ended, full_screen, hidden)
    except WindowError as error:
        warn(f"{error} The participant sees nothing, unless a program of yours draws the task.")
        return None


def _run(
    session: "TaskSession",
    participants: "Window | None",
    operators: "Window | None",
    stop: threading.Event,
    seconds: float | None,
) -> None:
    def describe() -> str:
        scene, training = session.task.scene, session.task.model.training
        r = f"  r {training.cv_r:.2f}, chance {training.chance_r:.2f}" * session.has_saved
        return (
            f"{scene.stage}, {scene.progress:.0%} done  assistance {scene.assistance:.0%}  "
            f"hit {scene.n_hits} of {scene.n_trials}{r}"
        )

    if participants:
        participants.on_hold = session.controls.set_hold
        session.show_scenes(participants.send)
    try:
        with taking_task_commands(session, stop):
            run_session(session, operators, stop, seconds, describe)
    finally:
        simulated = ["The participant was simulated."] if session.scene.simulated else []
        print_task(session.task.scores, [*simulated, *session.warnings])
