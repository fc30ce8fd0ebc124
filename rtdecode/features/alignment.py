"""Features measured against their usual level."""

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import compiled
from rtdecode.features.settings import FeatureSettings


class Aligner:
    """Subtracts a baseline from the log power: the centre, or a running mean that starts there."""

    def __init__(self, settings: FeatureSettings, centre: Array) -> None:
        self._centre = centre
        self._baseline = centre.astype(np.float64)
        self._centre_weight = np.ones(centre.shape[1])  # in the running mean
        self._rate = _baseline_rate(settings)
        self._sums = np.zeros(centre.shape)
        self._n_summed = 0
        self._aligned = aligned_zeros(*centre.shape)

    def step(self, log_power: Array, masked: Array, adapt: bool) -> Array:
        """(bands, channels), with 0 for masked channels. It is overwritten by the next call."""
        rate = self._rate if adapt else 0.0
        _subtract_baseline(
            log_power, masked, rate, self._baseline, self._centre_weight, self._sums, self._aligned
        )
        self._n_summed += 1
        return self._aligned

    @property
    def baseline(self) -> Array:
        return self._baseline

    def take_mean(self) -> Array:
        """The mean since the last call, in which masked channels have their real values."""
        mean = self._sums / self._n_summed
        self._sums[:], self._n_summed = 0, 0
        return mean

    def realign(self, settings: FeatureSettings, centre: Array) -> Array:
        """Go on as if started with this centre, and return how much that raises each feature."""
        before, self._rate = self._baseline, _baseline_rate(settings)
        if self._rate:
            self._baseline = before + self._centre_weight * (centre - self._centre)
        else:
            self._baseline = centre.astype(np.float64)
            self._centre_weight[:] = 1
        self._centre = centre
        self._sums += self._n_summed * (before - self._baseline)
        return np.asarray(before - self._baseline)


def _baseline_rate(settings: FeatureSettings) -> float:
    return settings.hop_seconds / settings.baseline_seconds if settings.baseline_seconds else 0.0


@compiled
def _subtract_baseline(
    log_power: Array,
    masked: Array,
    rate: float,
    baseline: Array,
    centre_weight: Array,
    sums: Array,
    out: Array,
) -> None:
    for band in range(len(baseline)):
        for c in range(len(masked)):
            deviation = log_power[band, c] - baseline[band, c]
            sums[band, c] += deviation
            deviation = 0.0 if masked[c] else deviation
            baseline[band, c] += rate * deviation
            out[band, c] = deviation
    for c in range(len(masked)):
        centre_weight[c] *= 1.0 if masked[c] else 1 - rate
