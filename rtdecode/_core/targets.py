"""What is decoded: 3-D markers and single channels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from rtdecode._core.errors import InputError
from rtdecode._core.parts import Part, Range, Sizes

MAX_LEAD_SECONDS = 2.0

_LEAD_ADVICE = f"Give it in seconds, from 0 to {MAX_LEAD_SECONDS:g}."


@dataclass(frozen=True)
class Target(Part):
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
class TargetSpec(Part):
    """The targets, measured from the marker `relative_to` if that is set.

    A frame predicts where they will be `lead_seconds` after its time.
    """

    targets: tuple[Target, ...]
    relative_to: str = ""
    lead_seconds: Annotated[float, Range(0, MAX_LEAD_SECONDS, _LEAD_ADVICE)] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.targets or len(set(self.coordinates)) < len(self.coordinates):
            raise InputError("Name at least one target, and each of them once.")

    def given_sizes(self) -> Sizes:
        return {"targets": len(self.targets), "coordinates": len(self.coordinates)}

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
