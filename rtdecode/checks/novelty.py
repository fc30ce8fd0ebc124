"""Whether a tensor is like those of training.

Far from its stored points a kernel model quietly predicts the mean pose, so this has to be
asked separately. Averaged over its window, a tensor has a level in each band, which a change of
gain moves, and a pattern across channels, which moved or swapped electrodes change.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part, Positive, Range, Shape
from rtdecode._core.state import doubles
from rtdecode.checks.latch import Latch, set_latch
from rtdecode.features.sliding import SlidingTensor, slot_of

_TAIL = 0.002  # the share of training that may lie beyond each bound, before the margins
_LEVEL_MARGIN = 0.3  # in log power: 16% in amplitude
_RANGE_MARGIN = 0.2  # of the training range
_PATTERN_MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class NoveltyDetector(Part):
    """Bounds on each band's level, and the largest pattern of training.

    Familiarity falls from 1 at that pattern to 0 at `pattern_margin` times it.
    """

    lowest: Annotated[Array, Shape("bands")]
    highest: Annotated[Array, Shape("bands")]
    largest_pattern: Positive
    pattern_margin: Annotated[float, Range(1.001)]

    @classmethod
    def fit(cls, summaries: Array) -> Self:
        """From the `summarise` of each training tensor."""
        low, high = np.quantile(summaries, [_TAIL, 1 - _TAIL], axis=0)
        margin = _LEVEL_MARGIN + _RANGE_MARGIN * (high - low)
        return cls(
            (low - margin)[:-1], (high + margin)[:-1], float(high[-1]) + 1e-6, _PATTERN_MARGIN
        )


class NoveltyCheck(NamedTuple):
    """A `NoveltyDetector` with its latch. `summary` is the newest tensor's, from `summarise`."""

    lowest: Array
    highest: Array
    largest_pattern: float
    pattern_margin: float
    first_band: int
    latch: Latch
    summary: Array
    scratch: Array

    @classmethod
    def of(
        cls, detector: NoveltyDetector, bands: slice, n_channels: int, latch: Latch
    ) -> "NoveltyCheck":
        return cls(
            doubles(detector.lowest),
            doubles(detector.highest),
            float(detector.largest_pattern),
            float(detector.pattern_margin),
            bands.start,
            latch,
            np.zeros(len(detector.lowest) + 1),
            aligned_zeros(len(detector.lowest), n_channels),
        )


def summaries_of(bins: Array, newest: Array, n_bins: int, bands: slice) -> Array:
    """`summarise` of the tensors that end with the `newest` of consecutive `bins`."""
    assert n_bins - 1 <= newest.min(initial=n_bins) and newest.max(initial=-1) < len(bins)  # noqa: PT018
    n_bands = len(range(bins.shape[1])[bands])
    summaries, scratch = np.zeros((len(newest), n_bands + 1)), aligned_zeros(n_bands, bins.shape[2])
    _summarise_all(
        np.ascontiguousarray(bins, np.float32), newest, n_bins, bands.start, scratch, summaries
    )
    return summaries


@in_place
def _summarise_all(
    bins: Array, newest: Array, n_bins: int, first_band: int, scratch: Array, summaries: Array
) -> None:
    for i in range(len(newest)):
        summarise(bins, newest[i], n_bins, 1, first_band, scratch, summaries[i])


@in_place
def summarise(
    bins: Array,
    newest: int,
    n_bins: int,
    stride: int,
    first_band: int,
    means: Array,
    summary: Array,
) -> None:
    """Each band's mean over a tensor in the ring `bins`, and then the variance across channels."""
    n_bands, n_channels = means.shape
    flat, share = means.reshape(means.size), np.float32(1 / n_bins)
    flat[:] = 0
    for age in range(n_bins):
        one = bins[slot_of(newest, age, stride, len(bins)), first_band : first_band + n_bands]
        values = one.reshape(means.size)
        for f in range(len(flat)):
            flat[f] += share * values[f]
    summary[-1] = 0
    for band in range(n_bands):
        level = square = np.float32(0)
        for c in range(n_channels):
            level += means[band, c]
        level /= np.float32(n_channels)
        for c in range(n_channels):
            square += (means[band, c] - level) * (means[band, c] - level)
        summary[band] = level
        summary[-1] += square / (n_bands * n_channels)


@in_place
def familiarity(check: NoveltyCheck, sliding: SlidingTensor, newest: int) -> float:
    """Of the tensor that ends in that slot: 1 within training's range, and 0 while it fails."""
    summary, stride, margin = check.summary, sliding.hops_per_bin, check.pattern_margin
    n_bins = len(sliding.bins) // stride
    summarise(sliding.bins, newest, n_bins, stride, check.first_band, check.scratch, summary)
    score = summary[-1] / check.largest_pattern / margin  # the largest share of any bound
    for band in range(len(check.lowest)):
        low, high = check.lowest[band], check.highest[band]
        score = max(score, abs(2 * summary[band] - high - low) / (high - low))
    if set_latch(check.latch, score, 0):
        return 0.0
    excess = (summary[-1] / check.largest_pattern - 1) / (margin - 1)
    return float(min(max(1 - excess, 0.0), 1.0))
