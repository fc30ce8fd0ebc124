"""What the operator's keys and lines do to a running `live` or `task`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from rtdecode._core.errors import InputError
from rtdecode_cli import standard_input
from rtdecode_cli.policy import WORDS, setting
from rtdecode_cli.terminal import say, warn

if TYPE_CHECKING:
    from rtdecode.streaming.controls import Controls
    from rtdecode.streaming.task_session import TaskSession

_KEYS = {"h": "hold", " ": "hold", "r": "release", "f": "freeze", "l": "resume", "b": "rollback"}
_TASK_KEYS = {"h": "pause", " ": "pause", "r": "resume", "s": "skip", "a": "assistance auto"}
_TASK_KEYS |= {str(tenths): f"assistance {tenths / 10}" for tenths in range(10)}


@contextmanager
def taking_commands(controls: "Controls") -> Iterator[None]:
    def on_key(key: str) -> None:
        if command := _KEYS.get(key.lower()):
            obey(controls, command)

    if standard_input.is_terminal():
        say("H or Space holds the output, and R releases it.")
        if controls.learning:
            say("F freezes learning, L resumes it, and B rolls back one update.")
    with standard_input.listening(on_key, partial(obey, controls)):
        yield


def obey(controls: "Controls", line: str) -> None:
    """A line that cannot be obeyed gets a warning, and changes nothing."""
    try:
        match line.lower().split():
            case []:
                pass
            case ["hold"]:
                controls.hold()
                say("Holding the output.")
            case ["release"]:
                controls.release()
                say("Released the output.")
            case ["freeze"]:
                controls.freeze()
                say("Learning is frozen.")
            case ["resume"]:
                controls.resume()
                say("Learning goes on.")
            case ["rollback"] | ["roll", "back"]:
                controls.roll_back()
                say("Rolled back one update. Learning is frozen.")
            case [word, text] if (word := word.removeprefix("--")) in WORDS:
                controls.change_output(**setting(word, text))
                say(f"Set {word} to {text}.")
            case _:
                raise InputError(
                    f"{line.strip()!r:.60} is not a command. Send hold, release, or a setting and "
                    f"its value. The settings are {', '.join(WORDS)}. With --learn there are also "
                    "freeze, resume and rollback."
                )
    except InputError as error:
        warn(f"{error} Nothing was changed.")


@contextmanager
def taking_task_commands(session: "TaskSession", stop: threading.Event) -> Iterator[None]:
    def on_line(line: str) -> None:
        try:
            _obey_in_task(session, stop, line)
        except InputError as error:
            warn(f"{error} Nothing was changed.")

    if standard_input.is_terminal():
        say("H or Space pauses, R resumes, and S skips. 0 to 9 fix the assistance, and A frees it.")
    with standard_input.listening(lambda key: on_line(_TASK_KEYS.get(key.lower(), "")), on_line):
        yield


def _obey_in_task(session: "TaskSession", stop: threading.Event, line: str) -> None:
    match line.lower().split():
        case []:
            pass
        case ["pause" | "hold"]:
            session.controls.hold()
            say("Paused.")
        case ["resume" | "release"]:
            session.controls.release()
            say("Resumed.")
        case ["skip"]:
            session.task.skip()
            say("Skipped.")
        case ["stop"]:
            stop.set()
        case ["assistance", "auto"]:
            session.task.set_assistance(None)
            say("The assistance fades by itself.")
        case ["assistance", share] if share.replace(".", "", 1).isdecimal():
            session.task.set_assistance(float(share))
            say(f"The assistance is fixed at {float(share):.0%}, except in a test.")
        case _:
            raise InputError(
                f"{line.strip()!r:.60} is not a command. Send pause, resume, skip, stop, or "
                "assistance with either auto or a share from 0 to 1."
            )
