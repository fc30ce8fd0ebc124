"""Coloured noise, of which simulated ECoG is made."""

import numpy as np
from scipy import signal

from rtdecode._core.arrays import Array


class Noise:
    """White noise through a filter, scaled to unit variance, drawn a block at a time."""

    def __init__(self, sections: Array, n_channels: int, rng: np.random.Generator) -> None:
        frequencies = np.concatenate([[0], np.geomspace(1e-6, np.pi, 4000)])
        power = np.abs(signal.sosfreqz(sections, frequencies)[1]) ** 2
        self._gain = 1 / np.sqrt(np.trapezoid(power, frequencies) / np.pi)
        self._sections, self._rng = sections, rng
        self._state = np.zeros((len(sections), n_channels, 2))

    def draw(self, n: int) -> Array:
        white = self._rng.standard_normal((self._state.shape[1], n), np.float32)
        coloured, self._state = signal.sosfilt(self._sections, white, zi=self._state)
        noise: Array = self._gain * coloured.T
        return noise


def one_over_f(rate: float) -> Array:
    """Amplitude falls as 1/f above 2 Hz."""
    return np.asarray(signal.butter(1, 2.0, fs=rate, output="sos"))


def band(low: float, high: float, rate: float) -> Array:
    high = min(high, 0.45 * rate)
    return np.asarray(
        signal.butter(2, (min(low, high / 2), high), "bandpass", fs=rate, output="sos")
    )
