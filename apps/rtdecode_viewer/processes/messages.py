"""What a task tells the window, besides the library's `Scene`, `Update` and `Review`."""

from typing import NamedTuple


class Failure(NamedTuple):
    """The task ended early."""

    text: str


class Notice(NamedTuple):
    """The task goes on."""

    text: str


class Step(NamedTuple):
    name: str
    fraction: float


class Stream(NamedTuple):
    """`key` names it beyond doubt."""

    key: str
    text: str
    is_brain: bool
    is_motion: bool


class Streams(NamedTuple):
    found: tuple[Stream, ...]


class Captured(NamedTuple):
    seconds: float
    summary: str
    stalled: bool
    simulated: bool


class Trained(NamedTuple):
    """A model, whether it was just trained or opened."""

    headline: str
    details: str
    beats_chance: bool
    is_reliable: bool
