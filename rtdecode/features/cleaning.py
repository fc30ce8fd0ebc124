"""Raw samples to clean ones: pre-whiten, decimate, notch the mains, correct gain, re-reference.

ECoG power falls steeply with frequency, so slow waves would leak through the skirts of the
filter bank. A first difference flattens the spectrum, and removes each channel's offset before
the channels are compared with one another.
"""

import math
from collections.abc import Iterable

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import compiled, inlined
from rtdecode.features.design import FilterDesign
from rtdecode.features.median import LANES, medians, sorting_network
from rtdecode.features.settings import REFERENCES

# Added to the input of recursive filters, so that in silence they settle above the denormals.
TINY = np.float32(1e-12)

LARGEST_SAMPLE = np.float32(1e12)  # µV; its square, filtered, still fits a float32

_MEDIAN, _NONE = REFERENCES.index("median"), REFERENCES.index("none")


class Cleaner:
    """Keeps the filters' state from one block of samples to the next."""

    def __init__(
        self, design: FilterDesign, n_channels: int, rate: float, longest: int, hops_per_block: int
    ) -> None:
        """`longest` is the most samples that a hop can have."""
        self._design, self._decimated_rate = design, rate / design.decimation
        self._taps = aligned_zeros(
            2, hops_per_block * (longest // design.decimation + 1), n_channels
        )
        self._n_tapped = 0
        self._decimation = design.decimation
        notches = _notch_sections(design.notches_hz, design.notch_width_hz, self._decimated_rate)
        self._sections = np.vstack([low_pass := _anti_alias_sections(design), notches])
        self._n_low_pass = len(low_pass)
        self._state = aligned_zeros(len(self._sections), 2, n_channels)
        self._reference = REFERENCES.index(design.reference)
        self._previous = np.full(n_channels, np.nan, np.float32)
        self._work = aligned_zeros(longest, n_channels)
        self._network = sorting_network(n_channels)
        self._lanes = aligned_zeros(n_channels, LANES)
        self._next_kept = self._decimation - 1

    def step(self, block: Array, faulty: Array, masked: Array, correction: Array) -> Array:
        """Clean one hop, (samples, channels). The result is overwritten by the next call.

        Faulty channels enter as silence, and masked ones have no part in the reference.
        """
        n_kept = _clean(
            block, faulty, masked, self._previous, self._sections, self._n_low_pass, self._state,
            self._next_kept, self._decimation, self._reference, self._network, self._lanes,
            correction, self._taps, self._n_tapped, self._work,
        )  # fmt: skip
        self._next_kept = (self._next_kept - len(block)) % self._decimation
        self._n_tapped += n_kept
        return self._work[:n_kept]

    def unreferenced(self, n: int) -> Array:
        """The newest `n` samples from after the notches, with gains uncorrected."""
        return self._taps[1, self._n_tapped - n : self._n_tapped]

    def start_at(self, n_samples: int) -> None:
        """Keep the same samples in decimation as a cleaner that has had this many already."""
        self._next_kept = (self._decimation - 1 - n_samples) % self._decimation

    def take_block(self) -> tuple[Array, Array]:
        """The samples since the last call, before and after the notches, with gains uncorrected."""
        n, self._n_tapped = self._n_tapped, 0
        return self._taps[0, :n], self._taps[1, :n]

    def move_notches(self, notches_hz: Iterable[float]) -> None:
        sections = _notch_sections(notches_hz, self._design.notch_width_hz, self._decimated_rate)
        self._sections[self._n_low_pass :] = sections


class Notches:
    """Further notches, for one block of features alone."""

    def __init__(
        self, notches_hz: Iterable[float], width_hz: float, rate: float, n_channels: int
    ) -> None:
        self._width_hz, self._rate = width_hz, rate
        self.move(notches_hz)
        self._state = aligned_zeros(len(self._sections), 2, n_channels)

    def move(self, notches_hz: Iterable[float]) -> None:
        self._sections = _notch_sections(notches_hz, self._width_hz, self._rate)

    def step(self, x: Array) -> None:
        """In place."""
        _notch(x, self._sections, self._state)


# The sections are designed here because importing scipy.signal would double the start-up time
# of live decoding. A row is (b0, b1, b2, a1, a2).


def _notch_sections(notches_hz: Iterable[float], width_hz: float, rate: float) -> Array:
    gain = 1 / (1 + math.tan(math.pi * width_hz / rate))
    middles = [-2 * gain * math.cos(2 * math.pi * hz / rate) for hz in notches_hz]
    return np.array([(gain, m, gain, m, 2 * gain - 1) for m in middles], np.float32).reshape(-1, 5)


def _anti_alias_sections(design: FilterDesign) -> Array:
    """A Butterworth low-pass, by the bilinear transform."""
    order, k = (
        design.anti_alias_order,
        math.tan(math.pi * design.anti_alias_cutoff / design.decimation),
    )
    damping = 2 * np.sin(np.pi * np.arange(1, order, 2) / (2 * order))
    rows = [
        np.array([k * k, 2 * k * k, k * k, 2 * k * k - 2, 1 - d * k + k * k]) / (1 + d * k + k * k)
        for d in damping[::-1]
    ]
    return np.array(rows, np.float32)


@compiled
def _clean(
    block: Array,
    faulty: Array,
    masked: Array,
    previous: Array,
    sections: Array,
    n_low_pass: int,
    state: Array,
    first_kept: int,
    decimation: int,
    reference: int,
    network: Array,
    lanes: Array,
    correction: Array,
    taps: Array,
    n_tapped: int,
    out: Array,
) -> int:
    """Fills the first rows of `out`, and returns how many."""
    x = out[: len(block)]
    _difference(block, faulty, previous, x)
    if decimation > 1:
        _biquads(x, sections[:n_low_pass], state[:n_low_pass])
        kept = range(first_kept, len(block), decimation)
        for i, row in enumerate(kept):
            for c in range(x.shape[1]):
                x[i, c] = x[row, c]
        x = out[: len(kept)]
    before, after = taps[0, n_tapped:], taps[1, n_tapped:]
    for i in range(len(x)):
        for c in range(x.shape[1]):
            before[i, c] = x[i, c]
    _biquads(x, sections[n_low_pass:], state[n_low_pass:])
    for i in range(len(x)):
        for c in range(x.shape[1]):
            after[i, c] = x[i, c]
            x[i, c] *= correction[c]
    if reference != _NONE:
        _rereference(x, faulty, masked, reference == _MEDIAN, network, lanes)
    return len(x)


@compiled
def _difference(block: Array, faulty: Array, previous: Array, out: Array) -> None:
    for i in range(len(block)):
        for c in range(len(previous)):
            step = block[i, c] - previous[c]
            previous[c] = block[i, c]
            out[i, c] = step if (abs(step) < LARGEST_SAMPLE) & ~faulty[c] else np.float32(0)


@compiled
def _notch(x: Array, sections: Array, state: Array) -> None:
    _biquads(x, sections, state)


@inlined
def _biquads(x: Array, sections: Array, state: Array) -> None:
    """Filter in place with second-order sections, in transposed direct form II."""
    for s in range(len(sections)):
        b0, b1, b2 = sections[s, 0], sections[s, 1], sections[s, 2]
        a1, a2 = sections[s, 3], sections[s, 4]
        for i in range(len(x)):
            for c in range(x.shape[1]):
                value = x[i, c] + TINY
                filtered = b0 * value + state[s, 0, c]
                state[s, 0, c] = b1 * value - a1 * filtered + state[s, 1, c]
                state[s, 1, c] = b2 * value - a2 * filtered
                x[i, c] = filtered


@inlined
def _rereference(
    x: Array, faulty: Array, masked: Array, by_median: bool, network: Array, lanes: Array
) -> None:
    """Subtract from each sample the median or mean of the sound channels."""
    # If nearly all channels are masked, all are used. Without a reference their power would be
    # far from normal, and they would never be unmasked.
    left_out = masked if len(masked) - masked.sum() >= 2 else np.zeros_like(masked)
    common = np.zeros(len(x), np.float32)
    if by_median:
        medians(x, left_out, network, lanes, common)
    else:
        share = np.float32(1 / (len(left_out) - left_out.sum()))
        for i in range(len(x)):
            for c in range(len(left_out)):
                common[i] += np.float32(0) if left_out[c] else share * x[i, c]
    for i in range(len(x)):
        subtracted = common[i]
        for c in range(len(faulty)):
            x[i, c] -= np.float32(0) if faulty[c] else subtracted
