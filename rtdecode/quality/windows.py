"""What the checks on the rig see: measures of about the last second, renewed every block."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.quality.wiring import CorrelationMeter, Correlations


class Window(NamedTuple):
    """What the checks see of the newest blocks. A channel is `sound` if it was so throughout.

    `levels` is (channels,), from before any gain correction. `spectra` is (bands, channels).
    """

    levels: Array
    correlations: Correlations
    spectra: Array
    sound: Array


class WindowMeter:
    """Collects blocks into windows."""

    def __init__(self, n_channels: int, n_bands: int, n_blocks: int, n_spectra: int) -> None:
        self._levels = np.zeros((n_blocks, n_channels))
        self._unsound = np.ones((max(n_blocks, n_spectra), n_channels), bool)
        self._spectra = np.zeros((n_spectra, n_bands, n_channels))
        self._correlations = CorrelationMeter(n_channels, n_blocks)
        self._blocks = 0

    def realign(self, change: Array) -> None:
        """Add `change` to the spectra that have been measured."""
        self._spectra += change

    def step(self, steps: Array, spectra: Array, unsound: Array) -> Window:
        levels = np.abs(steps).mean(axis=0)
        self._levels[self._blocks % len(self._levels)] = np.log(levels + np.float32(1e-20))
        self._spectra[self._blocks % len(self._spectra)] = spectra
        self._unsound[self._blocks % len(self._unsound)] = unsound
        self._correlations.add(steps, levels, unsound)
        self._blocks += 1
        return Window(
            self._levels.mean(axis=0),
            self._correlations.read(),
            self._spectra.mean(axis=0),
            np.logical_not(self._unsound.any(axis=0)),
        )
