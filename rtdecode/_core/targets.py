"""What is decoded: 3-D markers and single channels."""

from collections.abc import Iterable
from dataclasses import dataclass

from rtdecode._core.errors import InputError

MAX_LEAD_SECONDS = 2.0


@dataclass(frozen=True)
class Target:
    """Something to decode: a 3-D marker, or a single channel such as a grip force.

    Attributes
    ----------
    name : str
    is_marker : bool
        True for a 3-D point, which has three coordinates. A single channel has one.
    unit : str
        Empty if it is unknown. Markers with a known unit of length are converted to "mm".
    """

    name: str
    is_marker: bool
    unit: str = ""

    @property
    def coordinates(self) -> tuple[str, ...]:
        """The names of its values: "wrist_x", "wrist_y" and "wrist_z", or just the name."""
        return tuple(f"{self.name}_{axis}" for axis in "xyz") if self.is_marker else (self.name,)


@dataclass(frozen=True)
class TargetSpec:
    """The targets, measured from the marker `relative_to` if that is set.

    A frame predicts where they will be `lead_seconds` after its time.
    """

    targets: tuple[Target, ...]
    relative_to: str = ""
    lead_seconds: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.lead_seconds <= MAX_LEAD_SECONDS:
            raise InputError(
                f"`lead_seconds` is {self.lead_seconds:g}. Give it in seconds, from 0 to "
                f"{MAX_LEAD_SECONDS:g}."
            )
        if not self.targets or len(set(self.coordinates)) < len(self.coordinates):
            raise InputError("Name at least one target, and each of them once.")

    @property
    def coordinates(self) -> tuple[str, ...]:
        return coordinates_of(self.targets)


def coordinates_of(targets: Iterable[Target]) -> tuple[str, ...]:
    return tuple(name for target in targets for name in target.coordinates)


def columns_of(targets: Iterable[Target]) -> dict[Target, slice]:
    """Where each target lies in a position."""
    columns, start = {}, 0
    for target in targets:
        columns[target] = slice(start, start := start + len(target.coordinates))
    return columns
