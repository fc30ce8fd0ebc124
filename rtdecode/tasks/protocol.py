"""A task's blocks, sizes and times, which a small TOML file can set."""

import tomllib
from pathlib import Path
from typing import Literal

import msgspec

from rtdecode._core.errors import InputError
from rtdecode._core.files import PathLike
from rtdecode.recordings.task_log import USUAL_RULES, Rules

_LARGEST_FILE = 2**16  # bytes
_GRID_SHARE, _LEAST_GRID_SECONDS = 0.4, 30.0


class Block(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the protocol. It ends with the trial in which its time or its trials are used up.

    Parameters
    ----------
    kind : {"watch", "shared", "test", "grid"}
        The computer moves the cursor; or it helps less and less; or the model is frozen and gets
        no help; or that frozen model points and clicks on a grid.
    seconds : float, optional
        Its length, without pauses.
    trials : int, optional
        Or its number of trials.
    """

    kind: Literal["watch", "shared", "test", "grid"]
    seconds: float | None = None
    trials: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in ("watch", "shared", "test", "grid"):
            raise InputError(f"There is no block {self.kind!r}. Use watch, shared, test or grid.")
        if (self.seconds is None) == (self.trials is None):
            raise InputError(f"Give the {self.kind} block either seconds or trials.")
        if not 1 <= (self.seconds or self.trials or 0) <= 86_400:
            raise InputError(f"Give the {self.kind} block 1 to 86400 seconds or trials.")


class TaskProtocol(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The course of a `ReachTask`. Lengths are in the units of a cube from −1 to 1.

    Parameters
    ----------
    blocks : tuple of Block
        By default 30 s of watching, 270 s of shared control, and a test of 32 trials.
    distance : float, default 0.8
        From the centre to each outer target. Every second target is the centre.
    radius : float, default 0.15
        Of a target.
    dwell_seconds : float, default 0.5
        How long the cursor must stay within it.
    timeout_seconds : float, default 10
    rest_seconds : float, default 3
    trials_between_rests : int, default 4
    update_seconds : float, default 12
        How often the model is refitted.
    """

    blocks: tuple[Block, ...] = (Block("watch", 30), Block("shared", 270), Block("test", trials=32))
    distance: float = USUAL_RULES.distance
    radius: float = USUAL_RULES.radius
    dwell_seconds: float = USUAL_RULES.dwell_seconds
    timeout_seconds: float = USUAL_RULES.timeout_seconds
    rest_seconds: float = 3.0
    trials_between_rests: int = 4
    update_seconds: float = 12.0

    def __post_init__(self) -> None:
        for name, lowest, highest in [
            ("distance", 0.1, 1),
            ("radius", 0.02, self.distance / 2),
            ("dwell_seconds", 0.05, 5),
            ("timeout_seconds", self.dwell_seconds + 1, 120),
            ("rest_seconds", 1, 120),
            ("trials_between_rests", 1, 100),
            ("update_seconds", 5, 600),
        ]:
            if not lowest <= (value := getattr(self, name)) <= highest:
                raise InputError(
                    f"{name} is {value:g}. Use a value from {lowest:g} to {highest:g}."
                )
        if not self.blocks:
            raise InputError("There are no blocks. Give at least one.")

    @classmethod
    def read(cls, path: PathLike) -> "TaskProtocol":
        """Read a TOML file. Whatever it leaves out keeps its default.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        TaskProtocol
        """
        if not Path(path).is_file() or Path(path).stat().st_size > _LARGEST_FILE:
            raise InputError(f"There is no protocol at {path}. Give the path of a small TOML file.")
        try:
            return msgspec.convert(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")), cls)
        except ValueError as error:
            cause = str(error).replace("`", "").rstrip(".")
            advice = ""
            if isinstance(error, tomllib.TOMLDecodeError | UnicodeError):
                advice = " It must be TOML, saved as UTF-8."
            elif "unknown field" in cause:
                advice = (
                    f" Before any [[blocks]] it can set {', '.join(cls.__struct_fields__[1:])}."
                    " Each block has a kind, and seconds or trials."
                )
            raise InputError(f"The protocol {path} cannot be used: {cause}.{advice}") from error

    def with_grid(self) -> "TaskProtocol":
        """Make the protocol of a task with a click, which ends with a grid unless it has one.

        Returns
        -------
        TaskProtocol
        """
        if any(block.kind == "grid" for block in self.blocks):
            return self
        seconds = _GRID_SHARE * sum(block.seconds or 0 for block in self.blocks)
        grid = Block("grid", max(seconds, _LEAST_GRID_SECONDS))
        return msgspec.structs.replace(self, blocks=(*self.blocks, grid))

    def rules(self, dimensions: int, hop_seconds: float) -> Rules:
        """What a recording needs of this to be scored.

        Parameters
        ----------
        dimensions : int
        hop_seconds : float

        Returns
        -------
        Rules
        """
        sizes = self.radius, self.distance, self.dwell_seconds, self.timeout_seconds
        radius, distance, dwell, timeout = map(float, sizes)
        return Rules(dimensions, radius, distance, dwell, timeout, hop_seconds)


# For a demonstration with the simulated participant, who learns nothing and needs little time.
SHORT_PROTOCOL = TaskProtocol(
    blocks=(Block("watch", 20), Block("shared", 40), Block("test", trials=8))
)
