"""What our worker processes send, besides the library's `Scene`, `Update` and `Review`."""

from typing import NamedTuple


class Ready(NamedTuple):
    """The attached window has opened. `notice` says why its view is not 3-D, if it is not."""

    notice: str


class Picture(NamedTuple):
    """The attached window, as it closed."""

    png: bytes


class Hold(NamedTuple):
    """From a window to its live session: hold the output, or release it."""

    held: bool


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
    summary: str
    stalled: bool
    simulated: bool


class Trained(NamedTuple):
    """A model, whether it was just trained or opened."""

    headline: str
    details: str
    beats_chance: bool
    is_reliable: bool
