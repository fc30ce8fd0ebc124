"""What each channel normally looks like on one day, and its features measured against that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros, require_array
from rtdecode._core.jit import compiled
from rtdecode.features.settings import FeatureSettings

NO_LIMIT = np.float32(1e30)


@dataclass(frozen=True, eq=False)
class Alignment:
    """The part of a model that belongs to one day and one rig.

    Attributes
    ----------
    usable : array of shape (n_channels,)
        False for a channel that was bad in training, and is never read.
    jump_limit : array of shape (n_channels,)
        The largest believable step from one sample to the next, in µV.
    centre : array of shape (n_bands, n_channels)
        The typical log power, which is subtracted from the features.
    level_limit : array of shape (n_channels,)
        How far a channel's mean log power may stray from that of the other channels.
    """

    usable: Array
    jump_limit: Array
    centre: Array
    level_limit: Array

    def __post_init__(self) -> None:
        require_array("usable", self.usable, (None,), kind="b")
        require_array("jump_limit", self.jump_limit, self.usable.shape)
        require_array("centre", self.centre, (None, len(self.usable)))
        require_array("level_limit", self.level_limit, self.usable.shape)

    @classmethod
    def neutral(cls, n_channels: int, n_bands: int) -> Self:
        """No expectations: features are plain log power, and only flat or NaN channels fail."""
        limits = np.full(n_channels, NO_LIMIT, np.float32)
        centre = np.zeros((n_bands, n_channels), np.float32)
        return cls(np.ones(n_channels, bool), limits, centre, limits)


class Aligner:
    """Subtracts a baseline from the log power: the centre, or a running mean that starts there."""

    def __init__(self, settings: FeatureSettings, alignment: Alignment) -> None:
        self._centre = alignment.centre
        self._baseline = alignment.centre.astype(np.float64)
        self._centre_weight = np.ones(len(alignment.usable))  # in the running mean
        self._rate = _baseline_rate(settings)
        self._aligned = aligned_zeros(*alignment.centre.shape)

    def step(self, log_power: Array, masked: Array, adapt: bool) -> Array:
        """(bands, channels), with 0 for masked channels. It is overwritten by the next call."""
        rate = self._rate if adapt else 0.0
        _subtract_baseline(
            log_power, masked, rate, self._baseline, self._centre_weight, self._aligned
        )
        return self._aligned

    def realign(self, settings: FeatureSettings, alignment: Alignment) -> Array:
        """Go on as if started with this alignment, and return how much that raises each feature."""
        before, self._rate = self._baseline, _baseline_rate(settings)
        if self._rate:
            self._baseline = before + self._centre_weight * (alignment.centre - self._centre)
        else:
            self._baseline = alignment.centre.astype(np.float64)
            self._centre_weight[:] = 1
        self._centre = alignment.centre
        return np.asarray(before - self._baseline)


def _baseline_rate(settings: FeatureSettings) -> float:
    return settings.hop_seconds / settings.baseline_seconds if settings.baseline_seconds else 0.0


@compiled
def _subtract_baseline(
    log_power: Array, masked: Array, rate: float, baseline: Array, centre_weight: Array, out: Array
) -> None:
    for band in range(len(baseline)):
        for c in range(len(masked)):
            deviation = 0.0 if masked[c] else log_power[band, c] - baseline[band, c]
            baseline[band, c] += rate * deviation
            out[band, c] = deviation
    for c in range(len(masked)):
        centre_weight[c] *= 1.0 if masked[c] else 1 - rate
