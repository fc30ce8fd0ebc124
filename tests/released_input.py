"""The input on which released models are pinned. Changing it would void the stored frames.

It is simulated, and uses nothing of rtdecode. NumPy promises that `RandomState` never changes, and
whole microvolts hide any difference in rounding between machines.
"""

import numpy as np
from scipy import signal

N_CHANNELS = 12
MOTION_RATE = 100


def wrist(times):
    """In mm. It moves for 1.5 s and rests for 1.5 s, in turn."""
    turns, within = np.divmod(times, 3.0)
    progress = turns + (1 - np.cos(np.pi * np.minimum(within / 1.5, 1))) / 2
    return 100 * np.sin(progress[:, None] * [1.9, 2.6, 3.7] + [0, 1, 2]) + [300, 0, 400]


def _noise(random, rate, n_samples, band, kind, n_channels=N_CHANNELS):
    band = np.minimum(band, 0.45 * rate)
    sections = signal.butter(2, band, kind, fs=rate, output="sos")
    white = random.standard_normal((n_samples, n_channels)) * np.sqrt(rate / 1000)
    return signal.sosfilt(sections, white, axis=0)


def clean(rate, seconds, seed, is_tuned=True):
    """Samples and timestamps, with slow waves, a common mode and hum at 50 and 60 Hz."""
    random, times = np.random.RandomState(seed), np.arange(round(seconds * rate)) / rate

    def noise(band, kind, n_channels):
        return _noise(random, rate, len(times), band, kind, n_channels)

    position = (wrist(times + 0.1) - [300, 0, 400]) / 100
    speed = np.linalg.norm(np.gradient(position, axis=0), axis=1, keepdims=True) * rate
    tuning = np.hstack([position, -0.4 * position, speed - 1, np.zeros((len(times), 5))])
    samples = 400 * noise(4, "lowpass", N_CHANNELS) + 30 * noise(300, "lowpass", N_CHANNELS)
    if is_tuned:
        samples += 80 * noise((40, 160), "bandpass", N_CHANNELS) * np.exp(0.5 * np.tanh(tuning))
    samples += 150 * noise(100, "lowpass", 1)
    for hz in (50, 60, 100, 180):
        samples += np.sin(2 * np.pi * hz * times)[:, None] * np.linspace(10, 40, N_CHANNELS)
    return np.rint(samples).astype(np.float32), times


def with_faults(rate):
    """24 s that lead the decoder through every status that samples can cause."""
    samples, times = clean(rate, 24, seed=1)

    def during(start, stop):
        return (start <= times) & (times < stop)

    samples[during(3, 4), 10] = 0  # a channel that models hardly use
    samples[during(4.5, 4.505), 9] = 30_000
    samples[during(6, 6.5), 3:6] = np.nan  # three that they use a little
    samples[during(9, 9.1)] = 32_767
    samples[during(12, 13), 11] *= 0.05
    samples[during(15, 16.5)] *= 0.3
    samples[during(22, 22.5), :3] = np.inf  # three that they rely on
    arrived = ~during(19, 19.2)
    return samples[arrived], times[arrived]


def on_a_later_day(rate):
    """60 s that the decoder must follow: other levels, gains that change, and a hum off 50 Hz."""
    samples, times = clean(rate, 60, seed=6)
    samples += (
        4 * np.random.RandomState(7).standard_normal(samples.shape) * np.arange(N_CHANNELS) / 6
    )
    samples += np.sin(2 * np.pi * 50.2 * times)[:, None] * np.linspace(-400, 400, N_CHANNELS)
    samples[times > 25, 2] *= 1.6
    samples[:, 7] *= 1 + np.clip(times - 35, 0, None) / 50
    return np.rint(samples).astype(np.float32), times


class Participant:
    """Steers a cursor in two dimensions, with a signal like that of `clean`."""

    channels = tuple(f"ch{n + 1}" for n in range(N_CHANNELS))

    def __init__(self, rate, seed=8):
        self.rate, self._n_samples = rate, 0
        self._rest = clean(rate, 200, seed, is_tuned=False)[0]
        random = np.random.RandomState(seed + 1)
        self._band = _noise(random, rate, len(self._rest), (40, 100), "bandpass")

    def step(self, cursor, target):
        """The next 20 ms."""
        rows = np.arange(self._n_samples, self._n_samples + self.rate // 50)
        self._n_samples += len(rows)
        way = np.zeros(2) if target is None else np.subtract(target[:2], cursor[:2])
        intent = way / max(np.linalg.norm(way), 0.3)
        tuning = np.hstack([intent, -intent, 0.5 * intent, np.linalg.norm(intent), np.zeros(5)])
        samples = self._rest[rows] + 80 * self._band[rows] * np.exp(0.8 * tuning)
        return np.rint(samples).astype(np.float32), rows / self.rate


def steered(rate):
    """40 s of a `Participant` who pushes one way after another, rests, and loses a channel."""
    person, ways = Participant(rate, seed=10), [[1, 0], None, [-1, 1], [0, -1], None, None, [-1, 0]]
    steps = [person.step([0, 0], ways[step // 125 % len(ways)]) for step in range(2000)]
    samples, times = map(np.concatenate, zip(*steps, strict=True))
    samples[(times > 20) & (times < 22), 10] = 0
    return samples, times
