"""What the time-frequency tensor looks like, in hertz and seconds."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rtdecode._core.errors import InputError
from rtdecode._core.parts import OneOf, Part, Range

REFERENCES = ("median", "mean", "none")
Reference = Annotated[str, OneOf(*REFERENCES)]
BLOCKS = ("low_power", "power", "high_power", "slow_potential")  # in the tensor's order


@dataclass(frozen=True)
class FeatureSettings(Part):
    """The time-frequency tensor: (channels, features, `n_bins`), renewed at every hop.

    Parameters
    ----------
    n_bands : int
        The number of bands in the block "power". Their centres are evenly spaced in log frequency.
    low_hz, high_hz : float
        The lowest and the highest centre. The highest moves down if the rate is too low for it.
    n_bins : int
        The number of time bins. A bin must be a whole number of hops.
    window_seconds : float
        How much of the past a tensor covers.
    hop_seconds : float
        The time from one frame to the next.
    reference : {"median", "mean", "none"}
        What is subtracted from all channels. With fewer than four channels nothing is.
    mains_hz : tuple of float
        The mains frequencies whose harmonics are removed: 50, 60, both or neither.
    baseline_seconds : float
        The time constant of a running mean that is subtracted from each feature; 0 for none.
    blocks : tuple of str, optional
        The features: "power", which is always there, and any of "low_power" (2 to 8 Hz),
        "high_power" (195 and 250 Hz) and "slow_potential". By default training picks them by
        cross-validation, unless the bands above were changed.
    """

    n_bands: Annotated[int, Range(1, 64)] = 10
    low_hz: Annotated[float, Range(1, 1000)] = 10.0
    high_hz: float = 150.0
    n_bins: Annotated[int, Range(1, 100)] = 10
    window_seconds: Annotated[float, Range(0.05, 10)] = 1.0
    hop_seconds: Annotated[float, Range(0.005, 1)] = 0.02
    reference: Reference = "median"
    mains_hz: tuple[float, ...] = (50.0, 60.0)
    baseline_seconds: Annotated[float, Range(0, 86400)] = 0.0
    blocks: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "mains_hz", tuple(np.ravel(self.mains_hz).tolist()))
        if self.blocks is not None:
            given = {"power", *np.ravel(self.blocks).tolist()}
            if unknown := given - set(BLOCKS):
                raise InputError(
                    f"There is no block {min(map(str, unknown))!r}. Give `blocks` "
                    f"any of {', '.join(BLOCKS)}."
                )
            object.__setattr__(self, "blocks", tuple(name for name in BLOCKS if name in given))
        super().__post_init__()
        Range(self.low_hz, 1000).require("high_hz", self.high_hz)
        if 0 < self.baseline_seconds < self.window_seconds:
            raise InputError(
                "A baseline shorter than the window would erase the signal. Give "
                f"`baseline_seconds` at least {self.window_seconds:g} s, or 0 for none."
            )
        if len(self.mains_hz) > 2 or not set(self.mains_hz) <= {50, 60}:
            raise InputError(f"Mains of {self.mains_hz} Hz is unknown. Use 50, 60, both or none.")
        if not math.isclose(self.hops_per_window * self.hop_seconds, self.window_seconds):
            raise InputError(
                f"A bin of {self.bin_seconds:g} s is not a whole number of hops of "
                f"{self.hop_seconds:g} s. Change the hop, the window or the number of bins."
            )

    @property
    def bin_seconds(self) -> float:
        """The length of one time bin."""
        return self.window_seconds / self.n_bins

    @property
    def hops_per_bin(self) -> int:
        """How many hops one time bin spans."""
        return round(self.bin_seconds / self.hop_seconds)

    @property
    def hops_per_window(self) -> int:
        """How many hops one tensor spans."""
        return self.n_bins * self.hops_per_bin

    def hops_in(self, seconds: float) -> int:
        """The fewest hops that cover `seconds`."""
        return math.ceil(seconds / self.hop_seconds - 1e-9)
