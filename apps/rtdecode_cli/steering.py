"""The commands that the operator's keys and lines stand for, in a running session."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rtdecode._core.errors import InputError
from rtdecode._core.words import listed
from rtdecode.streaming.session.commands import (
    Assist,
    Centre,
    Command,
    Freeze,
    Hold,
    Mark,
    Note,
    Release,
    Resume,
    RollBack,
    SetOutput,
    Skip,
    Stop,
)
from rtdecode_cli import standard_input
from rtdecode_cli.policy import WORDS, setting
from rtdecode_cli.terminal import say, warn

if TYPE_CHECKING:
    from rtdecode.streaming.session import Session

# The line that each key stands for, by the kind of command that a session must take for it.
_KEYS: dict[type[Command], dict[str, str]] = {
    Hold: {"h": "hold", " ": "hold", "r": "release"},
    Centre: {"c": "centre"},
    Freeze: {"f": "freeze", "l": "resume", "b": "rollback"},
    Skip: {"s": "skip", "a": "assistance auto"}
    | {str(n): f"assistance {n / 10}" for n in range(10)},
}
_ABOUT_KEYS: dict[type[Command], str] = {
    Hold: "H or Space holds the output, and R releases it.",
    Centre: "C centres the cursor.",
    Freeze: "F freezes learning, L resumes it, and B rolls back one update.",
    Skip: "S skips a trial. 0 to 9 fix the assistance, and A frees it.",
}
_ABOUT_LINES: dict[type[Command], str] = {
    Hold: "hold, release, stop",
    Note: "note TEXT",
    Mark: "mark CHANNEL, unmark CHANNEL",
    Centre: "centre",
    Freeze: "freeze, resume, rollback",
    Skip: "skip, assistance auto or a share from 0 to 1",
    SetOutput: f"or a setting and its value. The settings are {', '.join(WORDS)}",
}


@contextmanager
def taking_commands(session: "Session") -> Iterator[None]:
    """The thread that listens only queues commands. It prints nothing, so nothing can block it."""
    controls, lines = session.controls, Lines(session)
    keys = {
        key: line for kind in filter(controls.takes, _KEYS) for key, line in _KEYS[kind].items()
    }
    if standard_input.is_terminal() and not standard_input.is_attended():
        warn("In the background no key can hold the output. Run this in a terminal of its own.")
    elif standard_input.is_terminal():
        for kind in filter(controls.takes, _ABOUT_KEYS):
            say(_ABOUT_KEYS[kind])
    means = controls.attend("The reader of standard input", standard_input.is_attended)
    with standard_input.listening(
        lambda key: lines.take(keys.get(key.lower(), "")), lines.take, means
    ):
        yield


class Lines:
    """A line that cannot be obeyed gets a warning, and changes nothing."""

    def __init__(self, session: "Session") -> None:
        self._session, self._marked = session, session.marked

    def take(self, line: str) -> None:
        self._session.controls.offer(lambda: self._command(line))

    def _command(self, line: str) -> Command | None:
        takes, rest = self._session.controls.takes, "".join(line.strip().split(maxsplit=1)[1:])
        match line.lower().split():
            case []:
                return None
            case ["hold" | "pause", *_]:
                return Hold()
            case ["release"]:
                return Release()
            case ["resume"]:
                return Release() if takes(Skip) else Resume()
            case ["stop"]:
                return Stop()
            case ["note", _, *_]:
                return Note(rest)
            case ["mark" | "unmark" as verb, _, *_] if takes(Mark):
                return self._marking(rest, is_bad=verb == "mark")
            case ["centre" | "center"]:
                return Centre()
            case ["freeze"]:
                return Freeze()
            case ["rollback"] | ["roll", "back"]:
                return RollBack()
            case ["skip"]:
                return Skip()
            case ["assistance", "auto"]:
                return Assist(None)
            case ["assistance", share] if share.replace(".", "", 1).isdecimal():
                return Assist(float(share))
            case [word, text] if (word := word.removeprefix("--")) in WORDS:
                return SetOutput(setting(word, text))
        known = ", ".join(text for kind, text in _ABOUT_LINES.items() if takes(kind))
        raise InputError(f"{line.strip()!r:.60} is not a command. Send {known}.")

    def _marking(self, channel: str, is_bad: bool) -> Mark:
        names = self._session.inlets[0].description.inputs().names
        if channel not in names:
            raise InputError(f"The stream has no channel {channel!r:.60}. It has {listed(names)}.")
        self._marked = self._marked | {channel} if is_bad else self._marked - {channel}
        return Mark(self._marked)
