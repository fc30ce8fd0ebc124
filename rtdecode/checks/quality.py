"""Judging channels with no model: each is compared with the others, and not with training.

The window's Signal mode shows this for a stream, and `info` for a recording.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from rtdecode._core.arrays import Array
from rtdecode.checks.samples import (
    FAULTS,
    NO_LIMIT,
    ChannelLimits,
    ChannelMonitor,
    check_samples,
)
from rtdecode.checks.settings import JUMP_MARGIN, PLAUSIBLE_JUMP, ChannelChecks
from rtdecode.features.cleaning import LARGEST_SAMPLE
from rtdecode.features.design import MIN_REFERENCE_CHANNELS, FilterDesign
from rtdecode.features.settings import FeatureSettings

_LEVEL_RATIO = 4.0  # in amplitude
_LEVEL_BAND_HZ = (10, 200)
_HIGHEST_HZ = 500
_MAINS_HALF_WIDTH_HZ = 2  # of a line in a spectrum of one tapered second
_BRIDGED_BELOW = 0.05  # of the typical difference between neighbours
_MEMORY = 0.5  # the share of the spectra that is kept from one measurement to the next
_STEPS_JUDGED = 200  # are enough to know a usual step
_LEAST_POWER = 1e-12


class Quality(NamedTuple):
    """The last seconds of each channel.

    Attributes
    ----------
    level, mains : arrays of shape (n_channels,)
        In µV RMS after a median reference: above 10 Hz without the mains, and the mains alone.
    mains_hz : float
    faults : dict
        The faulty channels, and what is wrong with each.
    hz : array of shape (n_frequencies,)
    spectra : array of shape (n_channels, n_frequencies)
        In dB of 1 µV²/Hz, with the chosen reference and no filter.
    typical : array of shape (3, n_frequencies)
        Their 5th, 50th and 95th percentiles, over the valid channels.
    advice : str
        What is wrong with the signal as a whole, and the remedy.
    """

    level: Array
    mains: Array
    mains_hz: float
    faults: dict[str, str]
    hz: Array
    spectra: Array
    typical: Array
    advice: str


class QualityMeter:
    """`add` the samples as they come, and `measure` now and then.

    A fast signal is first averaged down to about 1 kHz, which is the `working_rate`. `valid` are
    the channels whose samples were neither NaN nor flat at the last measurement.
    """

    def __init__(self, channels: Sequence[str], rate: float) -> None:
        self._channels, n = channels, len(channels)
        self._factor = FilterDesign.of(FeatureSettings(), n, rate).decimation
        self.working_rate = working_rate = rate / self._factor
        self._rest, self._last = np.empty((0, n), np.float32), np.zeros(n, np.float32)
        self.valid = np.ones(n, bool)
        self._nothing_imposed = np.zeros(n, np.int8)
        no_limit = np.full(n, NO_LIMIT, np.float32)
        limits = ChannelLimits(np.ones(n, bool), no_limit)
        self._monitor = ChannelMonitor.of(ChannelChecks(), limits, rate, recovery_hops=1)
        self._fault = np.zeros(n, np.int8)
        self._length = round(working_rate)
        self._taper = np.hanning(self._length + 2)[1:-1, None].astype(np.float32)
        self._hz = fft.rfftfreq(self._length, 1 / working_rate)[1 : _HIGHEST_HZ + 1]
        self._to_density = 2 / (working_rate * float(np.square(self._taper).sum()))
        self._recent: list[Array] = []
        self._power: dict[str, Array] = {}

    def add(self, samples: Array) -> Array:
        """Takes (n, channels) of float32 µV, and returns them at the working rate.

        There a channel that is NaN stands still.
        """
        if len(samples):
            check_samples(self._monitor, samples, self._nothing_imposed)
            self._fault = np.where(self._monitor.faulty, self._monitor.fault, self._fault)
            samples = np.where(np.abs(samples) < LARGEST_SAMPLE, samples, self._last)
            self._last = samples[-1]
        rows = np.concatenate([self._rest, samples])
        n = len(rows) // self._factor
        self._rest = rows[n * self._factor :]
        slow = rows[: n * self._factor].reshape(n, self._factor, rows.shape[1]).mean(axis=1)
        self._recent.append(slow)
        return np.asarray(slow)

    def forget(self) -> None:
        """After a pause, whose edge would look like a jump."""
        self._recent, self._power = [], {}

    def measure(self, marked: Array, reference: str) -> Quality | None:
        """`None` until there is a second of signal."""
        if sum(map(len, self._recent)) < self._length:
            return None
        window = np.concatenate(self._recent)[-self._length :]
        self._recent = [window]
        window = window - window.mean(axis=0)
        fault, self._fault = self._fault, np.zeros_like(self._fault)
        self.valid = fault == 0
        used = self.valid & ~marked
        signals = {
            each: referenced(window, self.valid, marked, each) for each in {"Median", reference}
        }
        self._power = {each: self._density(each, x) for each, x in signals.items()}

        level, mains, mains_hz = self._level_and_mains(self._power["Median"], used)
        found = {c: FAULTS[fault[c]] for c in np.flatnonzero(fault).tolist()}
        if used.sum() >= MIN_REFERENCE_CHANNELS:
            for why, which in _outliers(signals["Median"], level, mains, used).items():
                found = dict.fromkeys(np.flatnonzero(which & used).tolist(), why) | found
        spectra = 10 * np.log10(np.maximum(self._power[reference].T, _LEAST_POWER))
        return Quality(
            level,
            mains,
            mains_hz,
            {self._channels[c]: found[c] for c in sorted(found) if not marked[c]},
            self._hz,
            spectra.astype(np.float16),
            np.percentile(spectra[used] if used.any() else spectra, [5, 50, 95], axis=0),
            _advice(window, level, mains, mains_hz, used),
        )

    def _density(self, reference: str, window: Array) -> Array:
        spectrum = fft.rfft(window * self._taper, axis=0)[1 : len(self._hz) + 1]
        power: Array = np.square(np.abs(spectrum), dtype=float) * self._to_density
        return _MEMORY * self._power.get(reference, power) + (1 - _MEMORY) * power

    def _level_and_mains(self, power: Array, used: Array) -> tuple[Array, Array, float]:
        """The hum is what stands above the spectrum on either side of 50 or 60 Hz."""
        hz, width = self._hz, _MAINS_HALF_WIDTH_HZ + 0.5
        hums = {}
        for line in (50.0, 60.0):
            distance = np.abs(hz - line)
            peak, beside = distance < width, (width <= distance) & (distance < 2 * width)
            floor = power[beside].sum(axis=0) / max(beside.sum(), 1)
            hums[line] = np.sqrt(np.maximum((power[peak] - floor).sum(axis=0) * hz[0], 0))
        mains_hz = max(hums, key=lambda line: float(hums[line][used].sum()))
        is_harmonic = np.abs((hz + mains_hz / 2) % mains_hz - mains_hz / 2) < width
        band = (_LEVEL_BAND_HZ[0] <= hz) & (hz <= _LEVEL_BAND_HZ[1]) & ~is_harmonic
        return np.sqrt(power[band].sum(axis=0) * hz[0]), hums[mains_hz], mains_hz


def referenced(samples: Array, valid: Array, marked: Array, reference: str) -> Array:
    """A channel that is not `valid` stays as it is, so that a flat one looks flat.

    A `marked` one has no part in the reference, but is referenced, so that its recovery shows.
    """
    used = np.flatnonzero(valid & ~marked)
    if reference == "Next channel" and len(used) > 1:
        following = np.searchsorted(used, np.arange(len(valid)), "right")
        partners = np.append(used, used[-2])[following]  # the last one takes an earlier one
        return np.asarray(samples - samples[:, partners] * valid)
    if reference in ("Median", "Mean") and len(used) >= MIN_REFERENCE_CHANNELS:
        average = np.median if reference == "Median" else np.mean
        return np.asarray(samples - average(samples[:, used], axis=1, keepdims=True) * valid)
    return samples


def _outliers(window: Array, level: Array, mains: Array, used: Array) -> dict[str, Array]:
    """Where a channel has several faults, the first counts."""
    steps = np.diff(window, axis=0)
    sizes, some = np.abs(steps), max(1, len(steps) // _STEPS_JUDGED)
    usual_step = np.quantile(sizes[::some], 0.9, axis=0)
    apart = np.diff(steps[::some], axis=1).std(axis=0)
    close = (apart < _BRIDGED_BELOW * np.median(apart)) & used[1:] & used[:-1]
    typical = np.median(level[used])
    return {
        "bridged": np.append(close, False) | np.append(False, close),
        "jumping": sizes.max(axis=0) > JUMP_MARGIN * np.maximum(usual_step, np.median(usual_step)),
        "noisy": level > _LEVEL_RATIO * typical,
        "mains": mains > _LEVEL_RATIO * max(np.median(mains[used]), typical / 2),
        "faint": level < typical / _LEVEL_RATIO,
    }


def _advice(window: Array, level: Array, mains: Array, mains_hz: float, used: Array) -> str:
    if used.sum() < len(used) / 2:
        return (
            "Most channels are flat, clipped, NaN or marked bad. Check the connector, the "
            "reference and the amplifier's range."
        )
    step = float(np.median(np.abs(np.diff(window[:, used], axis=0)).max(axis=0)))
    if not PLAUSIBLE_JUMP[0] <= step <= PLAUSIBLE_JUMP[1]:
        return (
            f"The amplitude is implausible for ECoG: it steps by up to {step:.3g} µV. Check the "
            "unit that the amplifier's stream declares."
        )
    if np.median(mains[used]) > 2 * np.median(level[used]):
        return (
            f"The {mains_hz:g} Hz hum is far stronger than the signal on most channels. Check the "
            "ground and the reference, and move power cables away."
        )
    return ""
