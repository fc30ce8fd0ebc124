"""What our worker processes send, besides the library's `Scene`, `Update` and `Review`."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rtdecode import OutputPolicy
from rtdecode.streaming.session.commands import Command

ANOTHER_SCREEN = 0  # for the participant: any but the operator's. Real screens count from 1.

Electrodes = dict[str, tuple[float, float, float]]


class Ready(NamedTuple):
    """A window has opened. `notice` says what is not as the user might expect."""

    notice: str


class Picture(NamedTuple):
    """The attached window, as it closed."""

    png: bytes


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
    `is_steered` is for a task's model. `unit` is that of its first target.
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
    is_simulated: bool = False
    policy: OutputPolicy = OutputPolicy()
    unit: str = ""
    has_bones: bool = False
    subjects: tuple[str, ...] = ()
    can_refit: bool = True


class Aligned(NamedTuple):
    """A `DailyCheck`, with its model described."""

    described: Trained | None
    drift: float
    r: float | None
    is_due: bool
    why: str


class Scored(NamedTuple):
    """A whole recording's score. If there is no `headline`, the `caveats` say why.

    `is_complete` is false for a task that was stopped early.
    """

    headline: str
    beats_chance: bool
    figures: str
    caveats: str
    is_complete: bool = True


@dataclass(frozen=True)
class ShowParticipant(Command):
    """Open or close the participant's window. It comes back when that has closed."""

    is_wanted: bool
    operators_screen: str = ""


class WriteReport(NamedTuple):
    path: Path
    model_name: str


class Reported(NamedTuple):
    path: Path
    failure: str = ""
