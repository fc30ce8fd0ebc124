"""Band power from a bank of recursive complex filters, each sample processed once.

A band is a fourth-order gammatone filter: four times z[n] = pole · z[n−1] + x[n], with a complex
pole at the band's centre. It is a causal relative of the Morlet wavelet, and |z|² is the power.
"""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.elementary import log
from rtdecode._core.jit import in_place, inlined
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


class FilterBank(NamedTuple):
    """`log_power` is that of the time bin which ends with the newest hop, in ln µV².

    A row of `bands` is a pole's two parts and the gain. `energy` and `n_samples` are those of each
    of the bin's hops.
    """

    bands: Array
    state: Array
    energy: Array
    n_samples: Array
    log_power: Array

    @classmethod
    def of(
        cls, bands: Bands, rate: float, decimation: int, hops_per_bin: int, out: Array
    ) -> "FilterBank":
        """`out` is (bands, channels), and becomes `log_power`."""
        (poles, gains), n_channels = poles_and_gains(bands, rate, decimation), out.shape[1]
        return cls(
            np.column_stack([poles.real, poles.imag, gains]).astype(np.float32),
            aligned_zeros(len(poles), 2 * ORDER, n_channels),
            aligned_zeros(hops_per_bin, len(poles), n_channels),
            np.zeros(hops_per_bin, np.int64),
            out,
        )


@in_place
def measure_power(bank: FilterBank, clean: Array, hop: int) -> None:
    """Take the `clean` samples of the hop with that number."""
    slot, size = hop % len(bank.energy), bank.log_power.size
    bank.n_samples[slot], n_samples = len(clean), 0
    _filter(clean, bank.bands, bank.state, bank.energy[slot])
    for count in bank.n_samples:
        n_samples += count
    power, hops = bank.log_power.reshape(size), bank.energy.reshape(len(bank.energy), size)
    share = np.float32(1 / max(n_samples, 1))
    power[:] = POWER_FLOOR
    for each in range(len(hops)):
        for f in range(size):
            power[f] += share * hops[each, f]
    for f in range(size):
        power[f] = log(power[f])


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
