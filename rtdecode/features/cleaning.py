"""Raw samples to clean ones: pre-whiten, decimate, notch the mains, re-reference.

ECoG power falls steeply with frequency, so slow waves would leak through the skirts of the
filter bank. A first difference flattens the spectrum, and removes each channel's offset before
the channels are compared with one another.
"""

import math

import numpy as np

from rtdecode.arrays import Array
from rtdecode.features.settings import FeatureSettings
from rtdecode.jit import compiled

NOTCH_WIDTH_HZ = 2.0
MIN_REFERENCE_CHANNELS = 4  # with fewer, the reference is mostly the signal itself

# Added to the input of recursive filters, so that in silence they settle above the denormals.
TINY = np.float32(1e-12)

LARGEST_SAMPLE = np.float32(1e12)  # µV; its square, filtered, still fits a float32

_ANTI_ALIAS_ORDER = 8
_ANTI_ALIAS_CUTOFF = 0.25  # of the decimated rate


class Cleaner:
    """Keeps the filters' state from one block of samples to the next."""

    def __init__(self, settings: FeatureSettings, n_channels: int, rate: float) -> None:
        self.decimation = settings.decimation(rate)
        self.anti_alias = _anti_alias_sections(self.decimation)
        self.notches = _notch_sections(settings, rate / self.decimation)
        self._referenced = settings.reference != "none" and n_channels >= MIN_REFERENCE_CHANNELS
        self._by_median = settings.reference == "median"
        self._previous = np.full(n_channels, np.nan, np.float32)
        self._anti_alias_state = np.zeros((len(self.anti_alias), 2, n_channels), np.float32)
        self._notch_state = np.zeros((len(self.notches), 2, n_channels), np.float32)
        self._work = np.empty((settings.hop_end(1, rate) + 1, n_channels), np.float32)
        self._scratch = np.empty(n_channels, np.float32)
        self._next_kept = self.decimation - 1

    def step(self, block: Array, faulty: Array, masked: Array) -> Array:
        """Clean one hop, (samples, channels). The result is overwritten by the next call.

        Faulty channels enter as silence, and masked ones have no part in the reference.
        """
        x = self._work[: len(block)]
        _difference(block, faulty, self._previous, x)
        if self.decimation > 1:
            _biquads(x, self.anti_alias, self._anti_alias_state)
            x = np.ascontiguousarray(x[self._next_kept :: self.decimation])
            self._next_kept = (self._next_kept - len(block)) % self.decimation
        _biquads(x, self.notches, self._notch_state)
        if self._referenced:
            _rereference(x, faulty, masked, self._by_median, self._scratch)
        return x


# The sections are designed here because importing scipy.signal would double the start-up time
# of live decoding. A row is (b0, b1, b2, a1, a2).


def _notch_sections(settings: FeatureSettings, rate: float) -> Array:
    """A notch for each harmonic of the mains that a band can hear."""
    highest = min(1.5 * settings.high_hz, rate / 2 - NOTCH_WIDTH_HZ)
    harmonics = {k * hz for hz in settings.mains_hz for k in range(1, int(highest / hz) + 1)}
    gain = 1 / (1 + math.tan(math.pi * NOTCH_WIDTH_HZ / rate))
    middles = [-2 * gain * math.cos(2 * math.pi * hz / rate) for hz in sorted(harmonics)]
    return np.array([(gain, m, gain, m, 2 * gain - 1) for m in middles], np.float32).reshape(-1, 5)


def _anti_alias_sections(decimation: int) -> Array:
    """A Butterworth low-pass: about 80 dB down where a frequency would fold into a band."""
    k = math.tan(math.pi * _ANTI_ALIAS_CUTOFF / decimation)
    damping = 2 * np.sin(np.pi * np.arange(1, _ANTI_ALIAS_ORDER, 2) / (2 * _ANTI_ALIAS_ORDER))
    rows = [
        np.array([k * k, 2 * k * k, k * k, 2 * k * k - 2, 1 - d * k + k * k]) / (1 + d * k + k * k)
        for d in damping[::-1]
    ]
    return np.array(rows, np.float32)


@compiled
def _difference(block: Array, faulty: Array, previous: Array, out: Array) -> None:
    for i in range(len(block)):
        for c in range(len(previous)):
            step = block[i, c] - previous[c]
            previous[c] = block[i, c]
            out[i, c] = step if (abs(step) < LARGEST_SAMPLE) & ~faulty[c] else np.float32(0)


@compiled
def _biquads(x: Array, sections: Array, state: Array) -> None:
    """Filter in place with second-order sections, in transposed direct form II."""
    for i in range(len(x)):
        row = x[i]
        for s in range(len(sections)):
            b0, b1, b2 = sections[s, 0], sections[s, 1], sections[s, 2]
            a1, a2 = sections[s, 3], sections[s, 4]
            z1, z2 = state[s, 0], state[s, 1]
            for c in range(len(row)):
                value = row[c] + TINY
                filtered = b0 * value + z1[c]
                z1[c] = b1 * value - a1 * filtered + z2[c]
                z2[c] = b2 * value - a2 * filtered
                row[c] = filtered


@compiled
def _rereference(x: Array, faulty: Array, masked: Array, by_median: bool, scratch: Array) -> None:
    """Subtract from each sample the median or mean of the sound channels."""
    for i in range(len(x)):
        n = 0
        for c in range(len(faulty)):
            scratch[n] = x[i, c]
            n += not masked[c]
        if n < 2:  # with every channel masked, go on referencing, so that they can recover
            n = len(faulty)
            scratch[:] = x[i]
        common = np.float32(np.median(scratch[:n]) if by_median else scratch[:n].mean())
        for c in range(len(faulty)):
            x[i, c] -= np.float32(0) if faulty[c] else common
