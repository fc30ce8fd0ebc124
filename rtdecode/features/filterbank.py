"""Band power from a bank of recursive complex filters, each sample processed once.

A band is a fourth-order gammatone filter: four times z[n] = pole · z[n−1] + x[n], with a complex
pole at the band's centre. It is a causal relative of the Morlet wavelet, and |z|² is the power.
"""

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import compiled, inlined
from rtdecode.features.cleaning import TINY
from rtdecode.features.design import Bands

ORDER = 4
POWER_FLOOR = np.float32(1e-20)  # keeps the logarithm of silence finite

_PASS = 4  # samples filtered before the state goes back to memory


def poles_and_gains(bands: Bands, rate: float, decimation: int = 1) -> tuple[Array, Array]:
    """Each band's pole, and the gain on its input, for steps between samples at `rate`.

    The gain undoes the first difference at the centre, so that a sine of amplitude A there has
    power A² / 2.
    """
    centres, half_width_hz = np.array(bands.centres_hz), np.array(bands.half_widths_hz)
    decay_hz = half_width_hz / np.sqrt(2 ** (1 / ORDER) - 1)
    poles = np.exp(2 * np.pi * (1j * centres - decay_hz) * decimation / rate)
    gains = np.sqrt(2) * (1 - np.abs(poles)) ** ORDER / (2 * np.sin(np.pi * centres / rate))
    return poles, gains


class FilterBank:
    """Turns each hop of clean samples into the log power of the time bin that ends with it."""

    def __init__(
        self, bands: Bands, rate: float, decimation: int, hops_per_bin: int, out: Array
    ) -> None:
        """`out` is (bands, channels), and is filled by each step."""
        (poles, gains), n_channels = poles_and_gains(bands, rate, decimation), out.shape[1]
        self._bands = np.column_stack([poles.real, poles.imag, gains]).astype(np.float32)
        self._state = aligned_zeros(len(poles), 2 * ORDER, n_channels)
        self._energy = aligned_zeros(hops_per_bin, len(poles), n_channels)
        self._samples = [0] * hops_per_bin
        self._log_power = out
        self._slot = 0

    def step(self, clean: Array) -> None:
        """Write the natural log of µV²."""
        self._slot = (self._slot + 1) % len(self._samples)
        self._samples[self._slot] = len(clean)
        n_samples = sum(self._samples)
        _bin_power(
            clean, self._bands, self._state, self._energy, self._slot, n_samples, self._log_power
        )
        np.log(self._log_power, out=self._log_power)


@inlined
def _filter(x: Array, bands: Array, state: Array, energy: Array) -> None:
    """Vectorised across channels. Several samples a pass keep the state in registers meanwhile."""
    energy[:] = 0
    whole = len(x) - len(x) % _PASS
    for band in range(len(bands)):
        pole, gain = np.complex64(complex(bands[band, 0], bands[band, 1])), bands[band, 2]
        for start in range(0, whole, _PASS):
            _pass(x, start, _PASS, pole, gain, state, energy, band)
        for start in range(whole, len(x)):
            _pass(x, start, 1, pole, gain, state, energy, band)


@inlined
def _pass(
    x: Array,
    start: int,
    count: int,
    pole: np.complex64,
    gain: float,
    state: Array,
    energy: Array,
    band: int,
) -> None:
    for c in range(x.shape[1]):
        z1 = np.complex64(complex(state[band, 0, c], state[band, 1, c]))
        z2 = np.complex64(complex(state[band, 2, c], state[band, 3, c]))
        z3 = np.complex64(complex(state[band, 4, c], state[band, 5, c]))
        z4 = np.complex64(complex(state[band, 6, c], state[band, 7, c]))
        total = energy[band, c]
        for i in range(count):
            z1 = pole * z1 + (gain * x[np.uint64(start + i), c] + TINY)
            z2 = pole * z2 + z1
            z3 = pole * z3 + z2
            z4 = pole * z4 + z3
            total += z4.real * z4.real + z4.imag * z4.imag
        state[band, 0, c], state[band, 1, c] = z1.real, z1.imag
        state[band, 2, c], state[band, 3, c] = z2.real, z2.imag
        state[band, 4, c], state[band, 5, c] = z3.real, z3.imag
        state[band, 6, c], state[band, 7, c] = z4.real, z4.imag
        energy[band, c] = total


@compiled
def _bin_power(
    x: Array, bands: Array, state: Array, energy: Array, slot: int, n_samples: int, out: Array
) -> None:
    _filter(x, bands, state, energy[slot])
    power, hops = out.reshape(-1), energy.reshape(len(energy), -1)
    share = np.float32(1 / max(n_samples, 1))
    power[:] = POWER_FLOOR
    for hop in range(len(hops)):
        for f in range(len(power)):
            power[f] += share * hops[hop, f]
