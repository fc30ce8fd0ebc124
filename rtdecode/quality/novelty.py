"""Whether a tensor is like those of training.

Far from its stored points a kernel model quietly predicts the mean pose, so this has to be
asked separately. Averaged over its window, a tensor has a level in each band, which a change of
gain moves, and a pattern across channels, which moved or swapped electrodes change.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.jit import compiled
from rtdecode.quality.latch import Latch
from rtdecode.quality.settings import Hysteresis

_TAIL = 0.002  # the share of training that may lie beyond each bound, before the margins
_LEVEL_MARGIN = 0.3  # in log power: 16% in amplitude
_RANGE_MARGIN = 0.2  # of the training range
_PATTERN_MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """Bounds on each band's level, and the largest pattern of training.

    Familiarity falls from 1 at that pattern to 0 at `pattern_margin` times it.
    """

    lowest: Array
    highest: Array
    largest_pattern: float
    pattern_margin: float

    def __post_init__(self) -> None:
        require_array("lowest", self.lowest, (None,))
        require_array("highest", self.highest, self.lowest.shape)

    @classmethod
    def fit(cls, summaries: Array) -> Self:
        """From the `summarise` of each training tensor."""
        low, high = np.quantile(summaries, [_TAIL, 1 - _TAIL], axis=0)
        margin = _LEVEL_MARGIN + _RANGE_MARGIN * (high - low)
        return cls(
            (low - margin)[:-1], (high + margin)[:-1], float(high[-1]) + 1e-6, _PATTERN_MARGIN
        )


class NoveltyCheck:
    """Applies a `NoveltyDetector` to each tensor, with hysteresis."""

    def __init__(self, step_seconds: float) -> None:
        self._latch, self._score = Latch(step_seconds), np.zeros(1)

    def step(self, detector: NoveltyDetector, hysteresis: Hysteresis, summary: Array) -> float:
        """The familiarity: 1 within the range of training, and 0 while the check fails."""
        familiarity = _familiarity(
            summary,
            detector.lowest,
            detector.highest,
            detector.largest_pattern,
            detector.pattern_margin,
            self._score,
        )
        return 0.0 if self._latch.step(hysteresis, self._score) else familiarity


def summarise(tensor: Array, bands: slice) -> Array:
    """The mean of each of the rows `bands`, and then their variance across channels."""
    return _summary(np.ascontiguousarray(tensor.T), bands.start, bands.stop - bands.start)


@compiled
def _summary(bins: Array, first: int, n_bands: int) -> Array:
    n_bins, _, n_channels = bins.shape
    summary = np.zeros(n_bands + 1)
    mean = np.empty(n_channels, np.float32)
    for band in range(n_bands):
        mean[:] = 0
        for at in range(n_bins):
            for c in range(n_channels):
                mean[c] += bins[at, np.uint64(first + band), c] / np.float32(n_bins)
        level = square = np.float32(0)
        for c in range(n_channels):
            level += mean[c]
        level /= np.float32(n_channels)
        for c in range(n_channels):
            square += (mean[c] - level) * (mean[c] - level)
        summary[band] = level
        summary[-1] += square / (n_bands * n_channels)
    return summary


@compiled
def _familiarity(
    summary: Array,
    lowest: Array,
    highest: Array,
    largest_pattern: float,
    margin: float,
    score: Array,
) -> float:
    """`score` becomes the largest share of any bound that the summary reaches."""
    score[0] = summary[-1] / largest_pattern / margin
    for band in range(len(lowest)):
        middle, reach = (highest[band] + lowest[band]) / 2, (highest[band] - lowest[band]) / 2
        score[0] = max(score[0], abs(summary[band] - middle) / reach)
    excess = (summary[-1] / largest_pattern - 1) / (margin - 1)
    return float(min(max(1 - excess, 0.0), 1.0))
