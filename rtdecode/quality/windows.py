"""What the checks on the rig see: measures of about the last second, renewed every block."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode.quality.wiring import CorrelationMeter, Correlations, mean_over_blocks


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
        """`steps` are overwritten."""
        levels, log_levels, sound = _add_block(
            steps, unsound, self._blocks, self._levels, self._unsound
        )
        self._spectra[self._blocks % len(self._spectra)] = spectra
        self._blocks += 1
        correlations = self._correlations.step(steps, levels, unsound)
        return Window(log_levels, correlations, mean_over_blocks(self._spectra), sound)


@compiled
def _add_block(
    steps: Array, unsound: Array, number: int, past_levels: Array, past_unsound: Array
) -> tuple[Array, Array, Array]:
    """The block's levels, and over the window their mean log and the channels that were sound."""
    n_channels = len(unsound)
    levels, share = np.zeros(n_channels, np.float32), np.float32(1 / max(len(steps), 1))
    for i in range(len(steps)):
        for c in range(n_channels):
            levels[c] += share * abs(steps[i, c])
    mean, sound = np.zeros(n_channels), np.ones(n_channels, np.bool_)
    for c in range(n_channels):
        past_levels[number % len(past_levels), c] = np.log(levels[c] + 1e-20)
        past_unsound[number % len(past_unsound), c] = unsound[c]
        for block in range(len(past_levels)):
            mean[c] += past_levels[block, c] / len(past_levels)
        for block in range(len(past_unsound)):
            sound[c] &= not past_unsound[block, c]
    return levels, mean, sound
