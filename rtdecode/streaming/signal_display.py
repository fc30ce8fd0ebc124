"""What a window needs to show a signal without a model. These pass between processes."""

from dataclasses import dataclass
from typing import NamedTuple

from rtdecode._core.arrays import Array
from rtdecode._core.targets import Target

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


class Quality(NamedTuple):
    """The last seconds of each channel.

    Attributes
    ----------
    level, mains : arrays of shape (n_channels,)
        In µV RMS after a median reference: above 10 Hz without the mains, and the mains alone.
    mains_hz : float
    faults : dict
        The faulty channels, and what is wrong with each.
    hz : array of shape (n_frequencies,)
    spectra : array of shape (n_channels, n_frequencies)
        In dB of 1 µV²/Hz, with the chosen reference and no filter.
    typical : array of shape (3, n_frequencies)
        Their 5th, 50th and 95th percentiles, over the sound channels.
    advice : str
        What is wrong with the signal as a whole, and the remedy.
    """

    level: Array
    mains: Array
    mains_hz: float
    faults: dict[str, str]
    hz: Array
    spectra: Array
    typical: Array
    advice: str


class Glimpse(NamedTuple):
    """All that is new. `pose` is the motion's newest, and `trouble` says why no ECoG is coming."""

    sweep: Sweep
    quality: Quality | None
    pose: Array | None
    trouble: str
    motion_trouble: str
