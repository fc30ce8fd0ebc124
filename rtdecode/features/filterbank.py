"""Band power from a bank of recursive complex filters, each sample processed once.

A band is a fourth-order gammatone filter: four times z[n] = pole · z[n−1] + x[n], with a complex
pole at the band's centre. It is a causal relative of the Morlet wavelet, and |z|² is the power.
"""

import numpy as np

from rtdecode.arrays import Array
from rtdecode.features.cleaning import TINY
from rtdecode.features.settings import FeatureSettings
from rtdecode.jit import compiled

ORDER = 4
POWER_FLOOR = np.float32(1e-20)  # keeps the logarithm of silence finite

_RELATIVE_WIDTH_RANGE = (0.1, 0.7)


def design(settings: FeatureSettings, rate: float) -> tuple[Array, Array]:
    """Each band's pole, and the gain on its input, for a signal that was recorded at `rate`.

    Neighbouring bands cross at half power. The gain undoes the first difference at the centre,
    so that a sine of amplitude A there has power A² / 2.
    """
    centres = settings.centres_hz(rate)
    spacing = np.log(centres[-1] / centres[0]) / max(len(centres) - 1, 1)
    half_width_hz = centres * np.clip(spacing, *_RELATIVE_WIDTH_RANGE) / 2
    decay_hz = half_width_hz / np.sqrt(2 ** (1 / ORDER) - 1)
    poles = np.exp(2 * np.pi * (1j * centres - decay_hz) * settings.decimation(rate) / rate)
    gains = np.sqrt(2) * (1 - np.abs(poles)) ** ORDER / (2 * np.sin(np.pi * centres / rate))
    return poles, gains


class FilterBank:
    """Turns each hop of clean samples into the log power of the time bin that ends with it."""

    def __init__(self, settings: FeatureSettings, n_channels: int, rate: float) -> None:
        poles, gains = design(settings, rate)
        self._bands = np.column_stack([poles.real, poles.imag, gains]).astype(np.float32)
        self._state = np.zeros((len(poles), 2 * ORDER, n_channels), np.float32)
        self._energy = np.zeros((settings.hops_per_bin, len(poles), n_channels), np.float32)
        self._samples = [0] * settings.hops_per_bin
        self._log_power = np.empty((len(poles), n_channels), np.float32)
        self._slot = 0

    def step(self, clean: Array) -> Array:
        """Natural log of µV², (bands, channels). The result is overwritten by the next call."""
        self._slot = (self._slot + 1) % len(self._samples)
        self._samples[self._slot] = len(clean)
        _filter(clean, self._bands, self._state, self._energy[self._slot])
        _mean_power(self._energy, sum(self._samples), self._log_power)
        return np.log(self._log_power, out=self._log_power)


@compiled
def _filter(x: Array, bands: Array, state: Array, energy: Array) -> None:
    for band in range(len(bands)):
        pole_re, pole_im, gain = bands[band, 0], bands[band, 1], bands[band, 2]
        total = energy[band]
        total[:] = 0
        for i in range(len(x)):
            for c in range(len(total)):
                re, im = gain * x[i, c] + TINY, np.float32(0)
                for stage in range(ORDER):
                    old_re, old_im = state[band, 2 * stage, c], state[band, 2 * stage + 1, c]
                    re += pole_re * old_re - pole_im * old_im
                    im += pole_re * old_im + pole_im * old_re
                    state[band, 2 * stage, c], state[band, 2 * stage + 1, c] = re, im
                total[c] += re * re + im * im


@compiled
def _mean_power(energy: Array, n_samples: int, out: Array) -> None:
    power, hops = out.reshape(-1), energy.reshape(len(energy), -1)
    share = np.float32(1 / max(n_samples, 1))
    power[:] = POWER_FLOOR
    for hop in range(len(hops)):
        for f in range(len(power)):
            power[f] += share * hops[hop, f]
