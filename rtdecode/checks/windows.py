"""What the checks on the rig see: measures of about the last second, renewed every block."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.state import copy_into
from rtdecode.checks.correlations import (
    CorrelationMeter,
    Correlations,
    mean_over_blocks,
    measure_correlations,
)

LEAST_WINDOWS = 8  # to learn anything from
NEARLY_ALL = 0.995

_SHORT_WINDOWS = 60  # with this few, limits grow by half, since the model was fitted to them


def learned_limit(values: Array, margin: float, floor: float) -> Array:
    """A margin above nearly all of training's windows. The floor is for a calm recording."""
    usual = np.quantile(values, NEARLY_ALL, axis=0)
    return np.asarray(np.maximum(margin * usual, floor) * caution(len(values)))


def caution(n_windows: int) -> float:
    return 1 + (_SHORT_WINDOWS / (n_windows + _SHORT_WINDOWS)) ** 2 * 2


class Window(NamedTuple):
    """What the checks see of the newest blocks. A channel is `valid` if it was so throughout.

    `levels` is (channels,), from before any gain correction. `spectra` is (bands, channels).
    """

    levels: Array
    correlations: Correlations
    spectra: Array
    valid: Array


class WindowMeter(NamedTuple):
    """Collects blocks, in rings with a slot for each. Each block overwrites the `window`."""

    levels: Array
    invalid: Array
    spectra: Array
    block_levels: Array
    correlations: CorrelationMeter
    window: Window

    @classmethod
    def of(
        cls, n_channels: int, n_bands: int, n_blocks: int, n_spectra: int, longest: int
    ) -> "WindowMeter":
        """`longest` is the most samples that a block can have."""
        correlations = CorrelationMeter.of(n_channels, n_blocks, longest)
        return cls(
            levels=np.zeros((n_blocks, n_channels)),
            invalid=np.ones((max(n_blocks, n_spectra), n_channels), bool),
            spectra=np.zeros((n_spectra, n_bands, n_channels)),
            block_levels=aligned_zeros(n_channels),
            correlations=correlations,
            window=Window(
                np.zeros(n_channels),
                correlations.seen,
                np.zeros((n_bands, n_channels)),
                np.zeros(n_channels, bool),
            ),
        )

    def realign(self, change: Array) -> None:
        """Add `change` to the spectra that have been measured."""
        self.spectra[:] += change


@in_place
def add_block(meter: WindowMeter, number: int, steps: Array, invalid: Array) -> None:
    """The block's `steps` are overwritten. Its spectra must be in their slot already."""
    levels, window, share = meter.block_levels, meter.window, np.float32(1 / max(len(steps), 1))
    levels[:] = 0
    for i in range(len(steps)):
        for c in range(len(levels)):
            levels[c] += share * abs(steps[i, c])
    copy_into(meter.invalid[number % len(meter.invalid)], invalid)
    for c in range(len(levels)):
        meter.levels[number % len(meter.levels), c] = np.log(levels[c] + 1e-20)
        window.levels[c], window.valid[c] = 0, True
        for block in range(len(meter.levels)):
            window.levels[c] += meter.levels[block, c] / len(meter.levels)
        for block in range(len(meter.invalid)):
            window.valid[c] &= not meter.invalid[block, c]
    mean_over_blocks(meter.spectra, window.spectra)
    measure_correlations(meter.correlations, steps, levels, invalid, number)
