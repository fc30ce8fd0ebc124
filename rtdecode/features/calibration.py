"""What each channel normally looks like, as measured on the training data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rtdecode.arrays import Array, require_array
from rtdecode.features.stand_ins import StandIns

NO_LIMIT = np.float32(1e30)


@dataclass(frozen=True, eq=False)
class Calibration:
    """One value for each channel, and for `centre` each band and channel.

    usable : false for a channel that was bad in training, and is never read
    jump_limit : the largest believable step from one sample to the next, in µV
    centre : the typical log power
    level_limit : how far the mean log power may stray from that of the other channels
    stand_ins : how the features vary together
    """

    usable: Array
    jump_limit: Array
    centre: Array
    level_limit: Array
    stand_ins: StandIns

    def __post_init__(self) -> None:
        require_array("usable", self.usable, (None,), kind="b")
        require_array("jump_limit", self.jump_limit, self.usable.shape)
        require_array("centre", self.centre, (None, len(self.usable)))
        require_array("level_limit", self.level_limit, self.usable.shape)
        require_array("noise", self.stand_ins.noise, self.centre.shape)

    @classmethod
    def neutral(cls, n_channels: int, n_bands: int) -> Self:
        """No expectations: features are plain log power, and only flat or NaN channels fail."""
        limits = np.full(n_channels, NO_LIMIT, np.float32)
        centre = np.zeros((n_bands, n_channels), np.float32)
        return cls(np.ones(n_channels, bool), limits, centre, limits, StandIns.zeros(*centre.shape))
