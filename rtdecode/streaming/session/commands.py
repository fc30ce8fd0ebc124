"""All that can be asked of a running session, whether by a key, a button, a line or a program."""

from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar

from rtdecode._core.errors import InputError
from rtdecode.recordings.operator_log import Kind

_NOT_LEARNING = "This session does not learn. Start it with `learn`."
_NO_TASK = "This session is no task. That command belongs to one."
_IN_A_REPLAY = (
    "A replay follows the controls that were recorded. To change its output, replay with a model "
    "that has another policy."
)


@dataclass(frozen=True)
class Command:
    """`logged_as` is the kind of its entry in the event log.

    `unavailable` is the error in a session that does not take it.
    """

    logged_as: ClassVar[Kind] = Kind.CONTROL
    unavailable: ClassVar[str] = (
        "This session cannot do that. Start one that decodes a live stream."
    )


@dataclass(frozen=True)
class Hold(Command):
    """Keep the pose still. `because` is given when the session does that by itself."""

    because: str = ""


@dataclass(frozen=True)
class Release(Command):
    """End the hold."""


@dataclass(frozen=True)
class SetOutput(Command):
    """Change some fields of the `OutputPolicy`."""

    settings: dict[str, Any]
    unavailable = _IN_A_REPLAY


@dataclass(frozen=True)
class Mark(Command):
    """From now on, these and no other channels of the stream are marked bad, and so masked."""

    channels: frozenset[str]
    logged_as = Kind.MARKED


@dataclass(frozen=True)
class Note(Command):
    """Add a line to the event log."""

    text: str
    kind: Kind = Kind.NOTE


@dataclass(frozen=True)
class Record(Command):
    """End any recording, and begin one at `path` unless that is `None`."""

    path: Path | None
    extra: tuple[str, ...] = ()


@dataclass(frozen=True)
class Publish(Command):
    """Close any published stream, and publish under `name` unless that is `None`."""

    name: str | None
    allow_chance: bool = False


@dataclass(frozen=True)
class Centre(Command):
    """Carry the cursor back to the middle, within the speed limit."""

    unavailable = "Only a cursor that is decoded live, outside a task, can be centred."


@dataclass(frozen=True)
class Stop(Command):
    """End the session."""


@dataclass(frozen=True)
class LearningCommand(Command):
    logged_as = Kind.UPDATE
    unavailable = _NOT_LEARNING


@dataclass(frozen=True)
class Freeze(LearningCommand):
    """Keep the present model, and learn from nothing."""


@dataclass(frozen=True)
class Resume(LearningCommand):
    """Go on learning."""


@dataclass(frozen=True)
class RollBack(LearningCommand):
    """Go back to the model before the last update, and freeze."""


@dataclass(frozen=True)
class Skip(Command):
    """End a task's present trial or rest."""

    unavailable = _NO_TASK


@dataclass(frozen=True)
class Assist(Command):
    """Fix the computer's share of a task's velocity, or with `None` let it fade by itself."""

    share: float | None
    unavailable = _NO_TASK

    def __post_init__(self) -> None:
        if self.share is not None and not (isinstance(self.share, Real) and 0 <= self.share <= 1):
            raise InputError(f"The assistance is {self.share!r}. Give a share from 0 to 1.")
