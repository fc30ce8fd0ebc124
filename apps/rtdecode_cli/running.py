"""Running a decoding session in the terminal, with or without a window."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from rtdecode_cli.summaries import counted, print_drift, print_reasons
from rtdecode_cli.terminal import say, status_line, stop_on_signal, warn
from rtdecode_cli.wording import for_command_line

if TYPE_CHECKING:
    from rtdecode.streaming.session import Session
    from rtdecode.streaming.session.learning import Learning
    from rtdecode.streaming.session.log import Entry
    from rtdecode_viewer.processes.launcher import Window


def open_window(stop: threading.Event, hidden: bool = False) -> "Window | None":
    """Closing the window sets `stop`. If it cannot open, or crashes, decoding goes on without."""
    from rtdecode_viewer.processes.launcher import Window, WindowError

    try:
        window = Window(stop, hidden)
    except WindowError as error:
        warn(f"{error} Running in the terminal.")
        return None
    if window.notice and not hidden:
        warn(window.notice)
    return window


def run_session(
    session: "Session",
    window: "Window | None",
    stop: threading.Event,
    seconds: float | None,
    details: Callable[[], str] | None = None,
) -> None:
    """Run to the end and close, even on Ctrl-C, and then say what happened.

    `details` take the place of the usual figures in the status line.
    """
    from rtdecode._core.words import listed
    from rtdecode.checks.drift import UPDATE_DUE_ABOVE

    for note in session.notes:
        warn(note)
    if window:
        window.steer(session.controls)
        window.begin(session.scene)
        session.show(window.send)
    simulated = " (simulated)" if session.scene.simulated else ""
    simulated += ", with a model of simulated data" * session.scene.model_simulated
    loop, controls = session.loop, session.controls
    session.log.on_entry = _say_reply
    counts: deque[tuple[float, int]] = deque(maxlen=5)

    def describe() -> tuple[str, str]:
        counts.append((time.monotonic(), loop.n_samples))
        (then, before), (now, after) = counts[0], counts[-1]
        rate = f"{(after - before) / (now - then):.0f} Hz" if now > then else "unknown"
        frame, faults = loop.newest, loop.with_marks_named(loop.decoder.faults)
        state: str = frame.status if frame else "waiting"
        if controls.is_held and state != "held":
            state += ", held"
        if faults:
            state += ", masked: " + listed([f"{name} ({why})" for name, why in faults.items()], 4)
        if frame and loop.decoder.model.states:
            state += f"  {frame.state} (presses: {frame.presses})"
        if frame and frame.reason:
            state += f": {for_command_line(frame.reason)}"
        if details:
            return state, details()
        if loop.decoder.drift > UPDATE_DUE_ABOVE:
            state += ", an update is due"
        return state, (
            f"confidence {frame.confidence if frame else 0:.2f}  "
            f"drift {loop.decoder.drift:.2f}  "
            f"rate {rate}  "
            f"latency {_milliseconds(loop.latency(0.5, last=100))}  "
            f"gaps {loop.decoder.gaps}  skipped {loop.n_skipped}"
            + (f"  {_learning_state(learning)}" if (learning := controls.learning) else "")
        )

    try:
        with stop_on_signal(stop), session, status_line(describe):
            say(f"Decoding {session.scene.source}{simulated}. Ctrl-C stops.")
            session.run(stop, seconds)
    finally:
        _print_summary(session)
    if session.alarms:
        raise typer.Exit(1)


def _say_reply(entry: "Entry") -> None:
    if entry.is_reply:
        say(entry.shown)


def _print_summary(session: "Session") -> None:
    loop = session.loop
    print(
        f"Frames: {counted(loop.statuses)}. Skipped: {loop.n_skipped}. Gaps: {loop.decoder.gaps}."
    )
    print_reasons(loop.reasons)
    print_drift(loop.decoder.drift)
    if learning := session.controls.learning:
        _print_ending(learning.number)
    elif session.in_step:
        _print_ending(session.in_step.n_updates)
    print(
        f"Latency from the newest sample to its frame: median {_milliseconds(loop.latency(0.5))}, "
        f"99th percentile {_milliseconds(loop.latency(0.99))}."
    )


def _print_ending(update: int) -> None:
    if update:
        print(f"It ended with update {update}.")
    else:
        print(
            "It ended with the first model. Another takes over only after 30 s of movement, "
            "and only if it does as well on new data."
        )


def _learning_state(learning: "Learning") -> str:
    state = "frozen" if learning.is_frozen else "on"
    score = "" if learning.r2 is None else f", R² {learning.r2:.2f}"
    return (
        f"learning {'stopped' if learning.has_stopped else state}, update {learning.number}{score}"
    )


def _milliseconds(seconds: float) -> str:
    return "unknown" if math.isnan(seconds) or abs(seconds) > 60 else f"{1000 * seconds:.1f} ms"
