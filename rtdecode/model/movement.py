"""What the body did in training, from which the output stage takes its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Longest, Part, Positive, Range, Shape
from rtdecode._core.targets import Target

ORIGIN = -1  # in a bone, the marker from which the others are measured


@dataclass(frozen=True)
class Bone(Part):
    """Two markers that kept their distance. They are indices into the targets, or `ORIGIN`."""

    first: int
    second: int
    length: Positive


@dataclass(frozen=True, eq=False)
class Movement(Part):
    """Each target's top speed in units a second, and the bones.

    `is_measured` is false if the speeds are only guessed from the range, and bones are unknown.
    """

    top_speeds: Annotated[Array, Shape("targets"), Range(0)]
    bones: Annotated[tuple[Bone, ...], Longest(4096)]
    is_measured: bool

    def require_fit(self, targets: Sequence[Target]) -> None:
        markers = {ORIGIN} | {i for i, target in enumerate(targets) if target.is_marker}
        if any({b.first, b.second} - markers for b in self.bones):
            raise InputError("A bone joins something that is no marker.")
