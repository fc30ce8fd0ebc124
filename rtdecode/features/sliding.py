"""The channel × band × time tensor of the past window."""

from functools import lru_cache

import numpy as np

from rtdecode.arrays import Array, aligned_zeros
from rtdecode.features.calibration import Calibration
from rtdecode.features.settings import FeatureSettings
from rtdecode.jit import compiled


class SlidingTensor:
    """Log power relative to each feature's baseline, oldest bin first.

    Every hop completes one time bin. A tensor is every `hops_per_bin`-th of those, so there is a
    ring for each phase. Each bin is written twice, which keeps every window in one piece.
    """

    def __init__(self, settings: FeatureSettings, calibration: Calibration) -> None:
        self._n_bins, shape = settings.n_bins, calibration.centre.shape
        self._rings = aligned_zeros(settings.hops_per_bin, 2 * self._n_bins, *shape)
        self._baseline = calibration.centre.astype(np.float64)
        self._step = settings.hop_seconds / (settings.baseline_seconds or np.inf)
        self._hops = 0
        self._stand_in = lru_cache(maxsize=1)(
            lambda mask: calibration.stand_ins.for_mask(np.frombuffer(mask, bool))
        )

    def step(self, log_power: Array, masked: Array, stand_in: bool, adapt: bool) -> Array:
        """Add a bin, and return a view that stays valid until the next call.

        Masked channels get stand-ins if `stand_in`, or else 0. The baseline moves if `adapt`.
        """
        turn, phase = divmod(self._hops, len(self._rings))
        self._hops += 1
        ring, slot = self._rings[phase], turn % self._n_bins
        _add_bin(log_power, masked, self._baseline, self._step if adapt else 0.0, ring, slot)
        if stand_in:
            ring[slot :: self._n_bins, :, masked] = self._stand_in(masked.tobytes())(ring[slot])
        window: Array = ring[slot + 1 : slot + 1 + self._n_bins]
        return window.T


@compiled
def _add_bin(
    log_power: Array, masked: Array, baseline: Array, step: float, ring: Array, slot: int
) -> None:
    twin = slot + len(ring) // 2
    for band in range(len(baseline)):
        for c in range(len(masked)):
            deviation = 0.0 if masked[c] else log_power[band, c] - baseline[band, c]
            baseline[band, c] += step * deviation
            ring[slot, band, c] = ring[twin, band, c] = deviation
