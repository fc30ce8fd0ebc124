"""The part of a model that says what the channels normally look like on one day."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.parts import Part, Shape
from rtdecode.checks.arbiter import RigModel
from rtdecode.checks.samples import NO_LIMIT


@dataclass(frozen=True, eq=False)
class Alignment(Part):
    """One value for each channel, and for `centre` each band and channel.

    Attributes
    ----------
    usable : array of shape (n_channels,)
        False for a channel that was bad in training, and is never read.
    jump_limit : array of shape (n_channels,)
        The largest believable step from one sample to the next, in µV.
    centre : array of shape (n_bands, n_channels)
        The typical log power, which is subtracted from the features.
    rig : RigModel
        The usual gains, correlations and spectra.
    """

    usable: Annotated[Array, Shape("channels", dtypes=(np.bool_,))]
    jump_limit: Annotated[Array, Shape("channels")]
    centre: Annotated[Array, Shape("features", "channels")]
    rig: RigModel

    @classmethod
    def neutral(cls, n_channels: int, n_bands: int) -> Self:
        """No expectations: features are plain log power, and only flat or NaN channels fail."""
        limits = np.full(n_channels, NO_LIMIT, np.float32)
        centre = np.zeros((n_bands, n_channels), np.float32)
        return cls(np.ones(n_channels, bool), limits, centre, RigModel())
