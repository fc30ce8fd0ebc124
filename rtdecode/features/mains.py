"""Following the real frequency of the mains, which strays from 50 or 60 Hz.

A notch removes a hum entirely only at its centre. The hum's phase advances from one block to the
next by an amount that gives its frequency, and the notches are moved there.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, singles
from rtdecode.features.design import MIN_REFERENCE_CHANNELS, FilterDesign


class Lock(Scalars):
    """The hum's nominal frequency, and its real one over that."""

    nominal_hz: float
    stretch: float
    seconds_without_hum: float
    n_blocks: int


class MainsTracker(NamedTuple):
    """Locks on to the strongest hum, if there is a strong one.

    A line is one harmonic of one family, such as 50 Hz. `waves` are the real and imaginary parts of
    each line's tapered wave, and `amplitudes` those that the last two blocks had in each channel.
    """

    family_hz: Array
    line_hz: Array
    rate: float
    removes_common_mode: bool
    least_share: float
    least_coherence: float
    memory_seconds: float
    patience_seconds: float
    waves: Array
    amplitudes: Array
    advance: Array
    power: Array
    lock: Lock

    @classmethod
    def of(
        cls,
        mains_hz: tuple[float, ...],
        design: FilterDesign,
        n_channels: int,
        rate: float,
        length: int,
    ) -> "MainsTracker":
        """`rate` is the decimated rate, and every block has at least `length` samples."""
        own = design.mains
        lines = [
            (hz, k * hz) for hz in mains_hz for k in own.harmonics if k * hz in design.notches_hz
        ]
        family_hz, line_hz = np.array(lines, float).reshape(-1, 2).T.copy()
        taper = np.hanning(length + 2)[1:-1]
        phases = -2 * np.pi * np.outer(line_hz, np.arange(length)) / rate
        lock = Lock.zeros()
        lock.nominal_hz, lock.stretch, lock.seconds_without_hum = 1.0, 1.0, np.inf
        return cls(
            family_hz,
            line_hz,
            float(rate),
            n_channels >= MIN_REFERENCE_CHANNELS,
            float(own.least_share),
            float(own.least_coherence),
            float(own.memory_seconds),
            float(own.patience_seconds),
            singles(np.stack([np.cos(phases), np.sin(phases)], axis=1) * taper / taper.sum()),
            aligned_zeros(2, len(lines), 2, n_channels),
            np.zeros(len(lines), complex),
            np.zeros(len(lines)),
            lock,
        )

    def moved(self, notches_hz: Iterable[float]) -> list[float]:
        """With the harmonics of the hum at their real frequencies."""
        nominal_hz, stretch = float(self.lock.nominal_hz), float(self.lock.stretch)
        return [hz * stretch if hz % nominal_hz == 0 else hz for hz in notches_hz]


@in_place
def follow_mains(mains: MainsTracker, block: Array) -> bool:
    """Use up a block from before the notches, and return whether they have to move."""
    if not len(mains.line_hz):
        return False
    lock, seconds = mains.lock, len(block) / mains.rate
    x = block[max(len(block) - mains.waves.shape[2], 0) :]
    signal_power = _remove_common_mode(x, mains.removes_common_mode)
    now, before = mains.amplitudes[lock.n_blocks % 2], mains.amplitudes[1 - lock.n_blocks % 2]
    _measure_amplitudes(x, mains.waves, now)
    lock.n_blocks += 1
    if lock.n_blocks == 1:
        return False

    line, power = _follow_lines(mains, now, before, seconds)
    advance, is_strong = mains.advance[line], 2 * power > mains.least_share * signal_power
    if is_strong and abs(advance) > mains.least_coherence * mains.power[line]:
        turns = math.atan2(advance.imag, advance.real) / math.tau
        lock.nominal_hz, lock.seconds_without_hum = mains.family_hz[line], 0.0
        lock.stretch = 1 + turns / (seconds * mains.line_hz[line])
        return True
    lock.seconds_without_hum += seconds
    if lock.seconds_without_hum > mains.patience_seconds and lock.stretch != 1:
        lock.stretch = 1.0
        return True
    return False


@in_place
def _remove_common_mode(x: Array, has_enough_channels: bool) -> float:
    """It is noise here, and harmless later. Returns the power that is left, of all channels."""
    power = 0.0
    for i in range(len(x)):
        mean = square = np.float32(0)
        for c in range(x.shape[1] if has_enough_channels else 0):
            mean += x[i, c]
        mean /= np.float32(x.shape[1])
        for c in range(x.shape[1]):
            x[i, c] -= mean
            square += x[i, c] * x[i, c]
        power += float(square) / len(x)
    return power


@in_place
def _measure_amplitudes(x: Array, waves: Array, amplitudes: Array) -> None:
    amplitudes[:] = 0
    for line in range(len(waves)):
        real, imaginary = amplitudes[line, 0], amplitudes[line, 1]
        for i in range(len(x)):
            cosine, sine = waves[line, 0, i], waves[line, 1, i]
            for c in range(len(real)):
                real[c] += cosine * x[i, c]
                imaginary[c] += sine * x[i, c]


@in_place
def _follow_lines(
    mains: MainsTracker, now: Array, before: Array, seconds: float
) -> tuple[int, float]:
    """The line whose phase advances most steadily, and its power now."""
    kept, best, best_power, most = math.exp(-seconds / mains.memory_seconds), 0, 0.0, -1.0
    for line in range(len(now)):
        advance, power, power_before = 0j, 0.0, 0.0
        for c in range(now.shape[2]):
            new = complex(np.float64(now[line, 0, c]), now[line, 1, c])
            old = complex(np.float64(before[line, 0, c]), before[line, 1, c])
            advance += new * old.conjugate()
            power += new.real**2 + new.imag**2
            power_before += old.real**2 + old.imag**2
        expected = -math.tau * mains.line_hz[line] * seconds
        advance *= complex(math.cos(expected), math.sin(expected))
        mains.advance[line] = advance = kept * mains.advance[line] + advance
        mains.power[line] = kept * mains.power[line] + math.sqrt(power * power_before)
        if abs(advance) > most:
            best, best_power, most = line, power, abs(advance)
    return best, best_power
