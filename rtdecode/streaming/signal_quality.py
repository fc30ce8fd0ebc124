"""Judging channels with no model: each is compared with the others, and not with training."""

from collections.abc import Sequence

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
from rtdecode.features.design import MIN_REFERENCE_CHANNELS
from rtdecode.streaming.scope import referenced
from rtdecode.streaming.signal_display import Quality

_LEVEL_RATIO = 4.0  # in amplitude
_LEVEL_BAND_HZ = (10, 200)
_HIGHEST_HZ = 500
_MAINS_HALF_WIDTH_HZ = 2  # of a line in a spectrum of one tapered second
_BRIDGED_BELOW = 0.05  # of the typical difference between neighbours
_MEMORY = 0.5  # the share of the spectra that is kept from one measurement to the next
_STEPS_JUDGED = 200  # are enough to know a usual step
_LEAST_POWER = 1e-12


class QualityMeter:
    """`check` the samples as they come, `add` them at `working_rate`, and `measure` now and then.

    `sound` are the channels whose samples were neither NaN nor flat at the last measurement.
    """

    def __init__(self, channels: Sequence[str], rate: float, working_rate: float) -> None:
        self._channels, n = channels, len(channels)
        self.sound = np.ones(n, bool)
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

    def check(self, samples: Array) -> None:
        check_samples(self._monitor, samples, self._nothing_imposed)
        self._fault = np.where(self._monitor.faulty, self._monitor.fault, self._fault)

    def add(self, samples: Array) -> None:
        self._recent.append(samples)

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
        self.sound = fault == 0
        used = self.sound & ~marked
        signals = {
            each: referenced(window, self.sound, marked, each) for each in {"Median", reference}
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
