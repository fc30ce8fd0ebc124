"""What the body did in training, from which the output stage takes its limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError
from rtdecode._core.targets import Target

ORIGIN = -1  # in a bone, the marker from which the others are measured


@dataclass(frozen=True)
class Bone:
    """Two markers that kept their distance. They are indices into the targets, or `ORIGIN`."""

    first: int
    second: int
    length: float


@dataclass(frozen=True, eq=False)
class Movement:
    """Each target's top speed in units a second, and the bones.

    `is_measured` is false if the speeds are only guessed from the range, and bones are unknown.
    """

    top_speeds: Array
    bones: tuple[Bone, ...]
    is_measured: bool

    def require_fit(self, targets: Sequence[Target]) -> None:
        require_array("top_speeds", self.top_speeds, (len(targets),))
        markers = {ORIGIN} | {i for i, target in enumerate(targets) if target.is_marker}
        if self.top_speeds.min() < 0 or any({b.first, b.second} - markers for b in self.bones):
            raise InputError("the speeds or bones do not fit the targets")
