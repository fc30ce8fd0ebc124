"""What a window needs to show a signal without a model. These pass between processes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rtdecode._core.arrays import Array
from rtdecode._core.targets import Target

if TYPE_CHECKING:  # a window need not wait for the checks to be imported
    from rtdecode.checks.quality import Quality

# In Hz. Even the widest has a lower edge, because electrodes have offsets of millivolts.
PASS_BANDS: dict[str, tuple[float, float | None]] = {
    "Above 0.1 Hz": (0.1, None),
    "Above 1 Hz": (1.0, None),
    "1–40 Hz": (1.0, 40.0),
    "70–200 Hz": (70.0, 200.0),
}
REFERENCES = ("Median", "Mean", "Next channel", "As recorded")


@dataclass(frozen=True)
class ScopeSettings:
    """`seconds` is the width of the display. `marked` channels have no part in the reference."""

    seconds: float = 5.0
    band: str = "Above 1 Hz"
    notch: bool = True
    reference: str = "Median"
    marked: frozenset[str] = frozenset()


class SignalScene(NamedTuple):
    """What stays the same. `targets` and `up` are those of the motion stream, if there is one."""

    source: str
    simulated: bool
    channels: tuple[str, ...]
    rate: float
    targets: tuple[Target, ...]
    up: str = ""


class Sweep(NamedTuple):
    """The traces' newest columns, as the lowest and highest µV in each: (columns, channels).

    The display is `n_columns` wide, which is `seconds`. NaN stands for no samples.
    """

    low: Array
    high: Array
    n_columns: int
    seconds: float


class MonitorUpdate(NamedTuple):
    """All that is new. `pose` is the motion's newest, and `problem` says why no ECoG is coming."""

    sweep: Sweep
    quality: "Quality | None"
    pose: Array | None
    problem: str
    motion_problem: str
