"""Following the real frequency of the mains, which strays from 50 or 60 Hz.

A notch removes a hum entirely only at its centre. The hum's phase advances from one block to the
next by an amount that gives its frequency, and the notches are moved there.
"""

import math
from collections.abc import Iterable

import numpy as np

from rtdecode._core.arrays import Array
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
        self._family_hz, self._line_hz = np.reshape(lines, (-1, 2)).T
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
        """Take a block from before the notches, and return whether they have to move."""
        seconds, x = len(block) / self._rate, block[-self._length :]
        if (
            x.shape[1] >= MIN_REFERENCE_CHANNELS
        ):  # the common mode is noise here, and harmless later
            x = x - x.mean(axis=1, keepdims=True)
        parts = (self._waves @ x).astype(float)
        now = parts[: len(self._line_hz)] + 1j * parts[len(self._line_hz) :]
        before, self._previous = self._previous, now
        if before is None or not len(now):
            return False

        power, kept = np.square(np.abs(now)).sum(axis=1), math.exp(-seconds / _MEMORY_SECONDS)
        advance = (now * before.conj()).sum(axis=1) * np.exp(-2j * np.pi * self._line_hz * seconds)
        self._advance = kept * self._advance + advance
        self._power = kept * self._power + np.sqrt(power * np.square(np.abs(before)).sum(axis=1))
        line = int(np.abs(self._advance).argmax())
        is_strong = 2 * power[line] > _LEAST_SHARE * float(np.vdot(x, x)) / len(x)
        if is_strong and abs(self._advance[line]) > _LEAST_COHERENCE * self._power[line]:
            turns = np.angle(self._advance[line]) / (2 * np.pi)
            self._locked_hz, self._stretch = (
                self._family_hz[line],
                1 + turns / (seconds * self._line_hz[line]),
            )
            self._seconds_without_hum = 0.0
            return True
        self._seconds_without_hum += seconds
        if self._seconds_without_hum > _PATIENCE_SECONDS and self._stretch != 1:
            self._stretch = 1.0
            return True
        return False
