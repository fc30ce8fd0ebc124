"""Following the real frequency of the mains, which strays from 50 or 60 Hz.

A notch removes a hum entirely only at its centre. The hum's phase advances from one block to the
next by an amount that gives its frequency, and the notches are moved there.
"""

import cmath
import math
from collections.abc import Iterable

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode.features.design import MIN_REFERENCE_CHANNELS, FilterDesign

_HARMONICS = (1, 3)  # one of these is the strongest in nearly any hum
_LEAST_SHARE = 0.1  # of the signal's power; a weaker hum is well enough removed as it is
_LEAST_COHERENCE = (
    0.9  # between blocks: a hum keeps its pattern across channels, and noise does not
)
_MEMORY_SECONDS = 1.0
_PATIENCE_SECONDS = 5.0  # with no hum for this long, the notches go back to where they were


class MainsTracker:
    """Locks on to the strongest hum, if there is a strong one."""

    def __init__(
        self, mains_hz: tuple[float, ...], design: FilterDesign, rate: float, length: int
    ) -> None:
        """`rate` is the decimated rate, and every block has at least `length` samples."""
        self._locked_hz, self._stretch = 1.0, 1.0  # the nominal frequency, and the real one over it
        lines = [(hz, k * hz) for hz in mains_hz for k in _HARMONICS if k * hz in design.notches_hz]
        self._family_hz, self._line_hz = np.array(lines, float).reshape(-1, 2).T.copy()
        self._rate, self._length = rate, length
        taper = np.hanning(length + 2)[1:-1]
        waves = taper * np.exp(-2j * np.pi * np.outer(self._line_hz, np.arange(length)) / rate)
        self._waves = np.vstack([waves.real, waves.imag], dtype=np.float32) / np.float32(
            taper.sum()
        )
        self._previous: Array | None = None
        self._advance = np.zeros(len(lines), complex)
        self._power = np.zeros(len(lines))
        self._seconds_without_hum = np.inf

    def moved(self, notches_hz: Iterable[float]) -> list[float]:
        """With the harmonics of the hum at their real frequencies."""
        return [hz * self._stretch if hz % self._locked_hz == 0 else hz for hz in notches_hz]

    def step(self, block: Array) -> bool:
        """Use up a block from before the notches, and return whether they have to move."""
        seconds, x = len(block) / self._rate, block[-self._length :]
        if not len(self._line_hz):
            return False
        signal_power = _remove_common_mode(x, x.shape[1] >= MIN_REFERENCE_CHANNELS)
        now = self._waves @ x
        before, self._previous = self._previous, now
        if before is None:
            return False
        line, power = _follow_lines(now, before, self._line_hz, seconds, self._advance, self._power)
        is_strong = 2 * power > _LEAST_SHARE * signal_power
        if is_strong and abs(self._advance[line]) > _LEAST_COHERENCE * self._power[line]:
            turns = cmath.phase(self._advance[line]) / math.tau
            self._locked_hz = float(self._family_hz[line])
            self._stretch = 1 + turns / (seconds * float(self._line_hz[line]))
            self._seconds_without_hum = 0.0
            return True
        self._seconds_without_hum += seconds
        if self._seconds_without_hum > _PATIENCE_SECONDS and self._stretch != 1:
            self._stretch = 1.0
            return True
        return False


@compiled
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


@compiled
def _follow_lines(
    now: Array, before: Array, line_hz: Array, seconds: float, advances: Array, powers: Array
) -> tuple[int, float]:
    """Take two blocks' real and then imaginary parts, (2 × lines, channels).

    Returns the line whose phase advances most steadily, and its power now.
    """
    kept, n, best, best_power = math.exp(-seconds / _MEMORY_SECONDS), len(line_hz), 0, 0.0
    for line in range(n):
        advance, power, power_before = 0j, 0.0, 0.0
        for c in range(now.shape[1]):
            new = complex(np.float64(now[line, c]), now[n + line, c])
            old = complex(np.float64(before[line, c]), before[n + line, c])
            advance += new * old.conjugate()
            power += new.real**2 + new.imag**2
            power_before += old.real**2 + old.imag**2
        expected = cmath.rect(1.0, -2 * math.pi * line_hz[line] * seconds)
        advances[line] = kept * advances[line] + advance * expected
        powers[line] = kept * powers[line] + math.sqrt(power * power_before)
        if line == 0 or abs(advances[line]) > abs(advances[best]):
            best, best_power = line, power
    return best, best_power
