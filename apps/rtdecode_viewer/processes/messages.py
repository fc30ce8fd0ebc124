"""What our worker processes send, besides the library's `Scene`, `Update` and `Review`."""

from pathlib import Path
from typing import Any, NamedTuple

from rtdecode.recordings.operator_log import Kind

Electrodes = dict[str, tuple[float, float, float]]


class Ready(NamedTuple):
    """The attached window has opened. `notice` says why its view is not 3-D, if it is not."""

    notice: str


class Picture(NamedTuple):
    """The attached window, as it closed."""

    png: bytes


class Hold(NamedTuple):
    """From a window to its live session: hold the output, or release it."""

    held: bool


class Command(NamedTuple):
    """From a window to its live session: a method of `Console`, and its keywords."""

    action: str
    arguments: dict[str, Any]


class Logged(NamedTuple):
    """From a window to its recording: an entry for the event log."""

    kind: Kind
    text: str


class Notice(NamedTuple):
    """A warning from a task that goes on."""

    text: str


class Step(NamedTuple):
    name: str
    fraction: float


class Stream(NamedTuple):
    """An LSL stream on offer. `key` is its name, with its id if another has the same name."""

    key: str
    text: str
    is_brain: bool
    is_motion: bool


class Streams(NamedTuple):
    found: tuple[Stream, ...]


class Captured(NamedTuple):
    seconds: float
    summary: tuple[str, ...]


class Trained(NamedTuple):
    """A model, whether it was just trained or opened.

    `channels` are those that it reads, and `news` is what its last update found.
    `is_steered` is for a task's model.
    """

    headline: str
    details: str
    beats_chance: bool
    is_reliable: bool
    channels: tuple[str, ...] = ()
    has_gate: bool = False
    electrodes: Electrodes | None = None
    news: str = ""
    is_steered: bool = False


class Aligned(NamedTuple):
    """A `Morning`, with its model described."""

    described: Trained | None
    drift: float
    r: float | None
    why_due: str


class Scored(NamedTuple):
    """A whole recording's score. If there is no `headline`, the `caveats` say why.

    `is_complete` is false for a task that was stopped early.
    """

    headline: str
    beats_chance: bool
    figures: str
    caveats: str
    is_complete: bool = True


class WriteReport(NamedTuple):
    path: Path
    model_name: str


class Reported(NamedTuple):
    path: Path
    failure: str = ""
