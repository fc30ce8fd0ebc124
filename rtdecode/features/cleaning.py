"""Raw samples to clean ones: pre-whiten, decimate, notch the mains, correct gain, re-reference.

ECoG power falls steeply with frequency, so slow waves would leak through the skirts of the
filter bank. A first difference flattens the spectrum, and removes each channel's offset before
the channels are compared with one another.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars
from rtdecode.features.design import FilterDesign
from rtdecode.features.median import count_of, medians
from rtdecode.features.settings import REFERENCES

# Added to the input of recursive filters, so that in silence they settle above the denormals.
TINY = np.float32(1e-12)

LARGEST_SAMPLE = np.float32(1e12)  # µV; its square, filtered, still fits a float32

_MEDIAN, _NONE = REFERENCES.index("median"), REFERENCES.index("none")


class Tapping(Scalars):
    """The samples in the taps, and the row of the next hop that decimation keeps first."""

    n_tapped: int
    next_kept: int


class Biquads(NamedTuple):
    """Second-order sections, a row (b0, b1, b2, a1, a2) for each, and their state."""

    sections: Array
    state: Array

    @classmethod
    def of(cls, sections: Array, n_channels: int) -> "Biquads":
        return cls(sections, aligned_zeros(len(sections), 2, n_channels))


class Cleaner(NamedTuple):
    """`clean` holds the newest hop.

    `taps` keep a block of hops for the checks on the rig, from before and from after the notches,
    with their gains uncorrected.
    """

    previous: Array
    decimation: int
    low_pass: Biquads
    notches: Biquads
    reference: int
    scratch: Array
    left_out: Array
    common: Array
    clean: Array
    taps: Array
    now: Tapping

    @classmethod
    def of(
        cls, design: FilterDesign, n_channels: int, rate: float, longest: int, hops_per_block: int
    ) -> "Cleaner":
        """`longest` is the most samples that a hop can have."""
        cleaner = cls(
            previous=np.full(n_channels, np.nan, np.float32),
            decimation=design.decimation,
            low_pass=Biquads.of(_anti_alias_sections(design), n_channels),
            notches=Biquads.of(notch_sections(design.notches_hz, design, rate), n_channels),
            reference=REFERENCES.index(design.reference),
            scratch=aligned_zeros(n_channels),
            left_out=np.zeros(n_channels, bool),
            common=aligned_zeros(longest),
            clean=aligned_zeros(longest, n_channels),
            taps=aligned_zeros(2, hops_per_block * (longest // design.decimation + 1), n_channels),
            now=Tapping.zeros(),
        )
        cleaner.start_at(0)
        return cleaner

    def start_at(self, n_samples: int) -> None:
        """Keep the same samples in decimation as a cleaner that has had this many already."""
        self.now.next_kept = (self.decimation - 1 - n_samples) % self.decimation


# The sections are designed here because importing scipy.signal would double the start-up time
# of live decoding.


def notch_sections(notches_hz: Iterable[float], design: FilterDesign, rate: float) -> Array:
    """For a signal that has `rate` before it is decimated."""
    width_hz, rate = design.notch_width_hz, rate / design.decimation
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


@in_place
def clean_hop(cleaner: Cleaner, hop: Array, faulty: Array, masked: Array, correction: Array) -> int:
    """Clean (samples, channels) into the first rows of `cleaner.clean`, and return how many.

    Faulty channels enter as silence, and masked ones have no part in the reference.
    """
    now, x = cleaner.now, cleaner.clean[: len(hop)]
    _difference(hop, faulty, cleaner.previous, x)
    if cleaner.decimation > 1:
        apply_biquads(cleaner.low_pass, x)
        kept = range(now.next_kept, len(hop), cleaner.decimation)
        for i, row in enumerate(kept):
            for c in range(x.shape[1]):
                x[i, c] = x[row, c]
        x, now.next_kept = x[: len(kept)], (now.next_kept - len(hop)) % cleaner.decimation
    if now.n_tapped + len(x) > cleaner.taps.shape[1]:  # nothing has used the last block up
        now.n_tapped = 0
    before, after = cleaner.taps[0, now.n_tapped :], cleaner.taps[1, now.n_tapped :]
    now.n_tapped += len(x)
    for i in range(len(x)):
        for c in range(x.shape[1]):
            before[i, c] = x[i, c]
    apply_biquads(cleaner.notches, x)
    for i in range(len(x)):
        for c in range(x.shape[1]):
            after[i, c] = x[i, c]
            x[i, c] *= correction[c]
    if cleaner.reference != _NONE:
        _rereference(cleaner, x, faulty, masked)
    return len(x)


@in_place
def _difference(hop: Array, faulty: Array, previous: Array, out: Array) -> None:
    for i in range(len(hop)):
        for c in range(len(previous)):
            step = hop[i, c] - previous[c]
            previous[c] = hop[i, c]
            out[i, c] = step if (abs(step) < LARGEST_SAMPLE) & ~faulty[c] else np.float32(0)


@in_place
def apply_biquads(biquads: Biquads, x: Array) -> None:
    """Filter in place, in transposed direct form II."""
    sections, state = biquads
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


@in_place
def _rereference(cleaner: Cleaner, x: Array, faulty: Array, masked: Array) -> None:
    """Subtract from each sample the median or mean of the valid channels."""
    # If nearly all channels are masked, all are used. Without a reference their power would be
    # far from normal, and they would never be unmasked.
    left_out, common, has_enough = (
        cleaner.left_out,
        cleaner.common,
        len(masked) - count_of(masked) >= 2,
    )
    for c in range(len(masked)):
        left_out[c] = masked[c] & has_enough
    if cleaner.reference == _MEDIAN:
        medians(x, left_out, cleaner.scratch, common)
    else:
        share = np.float32(1 / (len(left_out) - count_of(left_out)))
        for i in range(len(x)):
            total = np.float32(0)
            for c in range(len(left_out)):
                total += np.float32(0) if left_out[c] else share * x[i, c]
            common[i] = total
    for i in range(len(x)):
        subtracted = common[i]
        for c in range(len(faulty)):
            x[i, c] -= np.float32(0) if faulty[c] else subtracted
