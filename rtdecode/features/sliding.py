"""The channel × band × time tensor of the past window."""

import numpy as np

from rtdecode.arrays import Array
from rtdecode.features.settings import FeatureSettings
from rtdecode.jit import compiled


class SlidingTensor:
    """Log power relative to each feature's baseline, oldest bin first.

    Every hop completes one time bin. A tensor is every `hops_per_bin`-th of those, so there is a
    ring for each phase. Each bin is written twice, which keeps every window in one piece.
    """

    def __init__(self, settings: FeatureSettings, centre: Array) -> None:
        self._n_bins = settings.n_bins
        self._rings = np.zeros((settings.hops_per_bin, 2 * self._n_bins, *centre.shape), np.float32)
        self._baseline = centre.astype(np.float64)
        self._step = settings.hop_seconds / (settings.baseline_seconds or np.inf)
        self._hops = 0

    def step(self, log_power: Array, masked: Array, adapt: bool) -> Array:
        """Add a bin, and return a view that stays valid until the next call.

        A masked channel gets the mean of the others. The baseline moves only if `adapt`.
        """
        turn, phase = divmod(self._hops, len(self._rings))
        self._hops += 1
        ring, slot = self._rings[phase], turn % self._n_bins
        _add_bin(log_power, masked, self._baseline, self._step if adapt else 0.0, ring, slot)
        window: Array = ring[slot + 1 : slot + 1 + self._n_bins]
        return window.T


@compiled
def _add_bin(
    log_power: Array, masked: Array, baseline: Array, step: float, ring: Array, slot: int
) -> None:
    n_sound = max(len(masked) - masked.sum(), 1)
    for band in range(len(baseline)):
        first, second = ring[slot, band], ring[slot + len(ring) // 2, band]
        total = 0.0
        for c in range(len(masked)):
            deviation = 0.0 if masked[c] else log_power[band, c] - baseline[band, c]
            baseline[band, c] += step * deviation
            first[c] = deviation
            total += deviation
        stand_in = np.float32(total / n_sound)
        for c in range(len(masked)):
            first[c] = second[c] = stand_in if masked[c] else first[c]
