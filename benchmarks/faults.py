"""Faults of a real rig, each a function from clean samples to the samples that would arrive.

A fault takes (samples in µV, rate, channels from most to least important, random generator).
"""

import numpy as np
from scipy import signal

import rtdecode


def _seconds(x, rate):
    return np.arange(len(x))[:, None] / rate


def _gains(x, rng):
    return 1 + rng.choice([-1, 1], x.shape[1]) * rng.uniform(0.2, 0.5, x.shape[1])


def _with(x, channels, values):
    x = x.copy()
    x[:, channels] = values
    return x


def _white(x, rng):
    """Noise whose steps between samples are as large as usual."""
    step = np.abs(np.diff(x, axis=0)).mean(axis=0)
    return x.mean(axis=0) + rng.standard_normal(x.shape) * step * np.sqrt(np.pi) / 2


def _band_noise(shape, rate, band, rng):
    sections = signal.butter(2, np.minimum(band, 0.45 * rate), "bandpass", fs=rate, output="sos")
    noise = signal.sosfilt(sections, rng.standard_normal(shape), axis=0)
    return noise / noise.std()


def _bridged(x, pairs):
    x = x.copy()
    for pair in pairs:
        x[:, pair] = x[:, pair].mean(axis=1, keepdims=True)
    return x


def _reversed(first, last):
    """From and to these shares of the channels."""

    def fault(x, rate, important, rng):
        bank = slice(round(first * x.shape[1]), round(last * x.shape[1]))
        return _with(x, bank, x[:, bank][:, ::-1])

    return fault


def _repeated(seconds):
    return lambda x, rate, important, rng: x[np.arange(len(x)) % round(seconds * rate)]


def _mains(hz, microvolts):
    def fault(x, rate, important, rng):
        phase = 2 * np.pi * hz * _seconds(x, rate) + rng.normal(0, 0.3, x.shape[1])
        hum = np.sin(phase) + 0.3 * np.sin(3 * phase)
        return x + microvolts * rng.uniform(0.5, 1.5, x.shape[1]) * hum

    return fault


def _lost_reference(x, rate, important, rng):
    phase = 2 * np.pi * 49.9 * _seconds(x, rate)
    common = 1500 * np.sin(phase) + 300 * _band_noise((len(x), 1), rate, (1, 200), rng)
    return x + common * rng.normal(1, 0.05, x.shape[1])


def _stimulation(pulsed):
    def fault(x, rate, important, rng):
        cycle = 130 * _seconds(x, rate)
        wave = np.sin(2 * np.pi * cycle)
        if pulsed:
            wave = np.diff(np.diff(np.floor(cycle), axis=0, prepend=0), axis=0, prepend=0)
        distance = np.abs(np.arange(x.shape[1]) - rng.integers(x.shape[1])) / x.shape[1]
        return x + 300 * wave * (
            np.exp(-3 * distance) if pulsed else rng.uniform(0.5, 1, x.shape[1])
        )

    return fault


def _chewing(n_sources):
    def fault(x, rate, important, rng):
        bursts = np.maximum(np.sin(2 * np.pi * 1.5 * _seconds(x, rate)), 0) ** 2
        muscle = _band_noise((len(x), n_sources or x.shape[1]), rate, (20, 300), rng)
        return x + 200 * bursts * muscle * rng.uniform(0.5, 1, x.shape[1])

    return fault


def _another_subject(x, rate, important, rng):
    other = rtdecode.Simulation(len(x) / rate, x.shape[1], rate, seed=5).recording().samples
    return rng.permutation(other, axis=1) * np.diff(x, axis=0).std() / np.diff(other, axis=0).std()


GAIN_FAULTS = {
    "Every gain off by 20 to 50%": lambda x, rate, important, rng: x * _gains(x, rng),
    "Every gain up by 20 to 50%": lambda x, rate, important, rng: (
        x * rng.uniform(1.2, 1.5, x.shape[1])
    ),
    "Gains drifting to 20 to 50% off": lambda x, rate, important, rng: (
        x * _gains(x, rng) ** np.linspace(0, 1, len(x))[:, None]
    ),
    "One important channel × 1.25": lambda x, rate, important, rng: _with(
        x, important[0], 1.25 * x[:, important[0]]
    ),
    "One bank × 0.75": lambda x, rate, important, rng: _with(
        x, slice(x.shape[1] // 4), 0.75 * x[:, : x.shape[1] // 4]
    ),
    "All channels × 0.65": lambda x, rate, important, rng: 0.65 * x,
}
OTHER_FAULTS = {
    "All channels reversed": _reversed(0, 1),
    "Half of them reversed": _reversed(0, 0.5),
    "A quarter of them reversed": _reversed(0.5, 0.75),
    "Shifted by one": lambda x, rate, important, rng: np.roll(x, 1, axis=1),
    "Banks swapped": lambda x, rate, important, rng: np.roll(x, x.shape[1] // 2, axis=1),
    "Two important channels swapped": lambda x, rate, important, rng: _with(
        x, important[:2], x[:, important[1::-1]]
    ),
    "Four important channels bridged": lambda x, rate, important, rng: _bridged(x, [important[:4]]),
    "Three bridged to their neighbours": lambda x, rate, important, rng: _bridged(
        x, [[c, c ^ 1] for c in important[:3]]
    ),
    "All unplugged": lambda x, rate, important, rng: _white(x, rng),
    "Three important channels unplugged": lambda x, rate, important, rng: _with(
        x, important[:3], _white(x[:, important[:3]], rng)
    ),
    "A test sine": lambda x, rate, important, rng: (
        100 * np.sin(2 * np.pi * 23.7 * _seconds(x, rate)) + rng.normal(0, 5, x.shape)
    ),
    "Another subject": _another_subject,
    "A buffer of 0.1 s repeated": _repeated(0.1),
    "A buffer of 1 s repeated": _repeated(1.0),
    "Mains at 49.8 Hz, 0.2 mV": _mains(49.8, 200),
    "Mains at 49.8 Hz, 1 mV": _mains(49.8, 1000),
    "Mains at 60.3 Hz, 0.5 mV": _mains(60.3, 500),
    "A lost reference": _lost_reference,
    "Stimulation at 130 Hz, a sine": _stimulation(pulsed=False),
    "Stimulation at 130 Hz, pulses": _stimulation(pulsed=True),
    "Chewing, one source": _chewing(1),
    "Chewing, a source for each channel": _chewing(None),
}
FAULTS = GAIN_FAULTS | OTHER_FAULTS
