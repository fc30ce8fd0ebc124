"""A simulated subject: an arm that reaches and rests, and ECoG that follows it.

The link between the two is planted, so results on this data show that a pipeline works, and say
nothing about a real brain. The seed changes the movement and the noise. The subject, meaning
which channel responds to what, stays the same, so a model carries over from one seed to another.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rtdecode._core import limits
from rtdecode._core.arrays import Array
from rtdecode._core.channels import default_names
from rtdecode._core.errors import InputError
from rtdecode._core.files import PathLike, atomic_file
from rtdecode._core.progress import Progress, no_progress
from rtdecode._core.targets import Target
from rtdecode.recordings.description import Description, ecog_channels, motion_channels
from rtdecode.recordings.recording import Recording, Track
from rtdecode.recordings.signal_formats.xdf_writer import XdfWriter
from rtdecode.simulation.noise import Noise, band, one_over_f
from rtdecode.tasks.arm import HAND, JOINTS, elbow_between, unit

MARKERS = tuple(Target(name, True, "mm") for name in JOINTS)
MOTION_RATE_HZ = 120.0
MAX_SECONDS = 86_400

# Millimetres, with x forward, y to the left and z up.
_SHOULDER = np.array([0.0, 0.0, 500.0])
_REST = np.array([230.0, 0.0, 240.0])
_WORKSPACE = np.array([[220.0, -220.0, 260.0], [420.0, 220.0, 620.0]])

_CORTEX_LEADS_SECONDS = 0.12
_SECONDS_BETWEEN_ARTEFACTS = 45.0
_MAINS_HZ = 50.0


@dataclass(frozen=True)
class Simulation:
    """One session of a simulated subject, whose arm reaches and rests.

    Its markers are "shoulder", "elbow", "wrist" and "hand". Results on it show that a pipeline
    works, and say nothing about a real brain.

    Parameters
    ----------
    seconds : float, default 300
        The session's length, from 1 to 86400.
    n_channels : int, default 64
    rate : float, default 1000
        The ECoG's sampling rate, in Hz.
    seed : int, default 0
        Changes the movement and the noise. The subject stays the same, so a model that was
        trained on one seed decodes another.
    hold_seconds : (float, float), default (0.2, 1.0)
        The shortest and longest time for which the arm stays still after a reach.
    """

    seconds: float = 300.0
    n_channels: int = 64
    rate: float = 1000.0
    seed: int = 0
    hold_seconds: tuple[float, float] = (0.2, 1.0)

    def __post_init__(self) -> None:
        limits.require_signal(self.n_channels, self.rate)
        if not 1 <= self.seconds <= MAX_SECONDS or self.seed < 0:
            raise InputError(f"Simulate from 1 to {MAX_SECONDS} seconds, with a seed of 0 or more.")

    def recording(self, streamed: bool = False) -> Recording:
        """The session as a recording.

        Parameters
        ----------
        streamed : bool, default False
            Make the samples as they are read, to save memory. They can then be read only once,
            in order.

        Returns
        -------
        Recording
        """
        blocks = (samples for samples, _ in self.ecog_blocks())
        times, positions = self.motion
        timestamps = np.arange(round(self.seconds * self.rate)) / self.rate
        return Recording(
            name=f"simulation {self.seed}",
            rate=self.rate,
            channels=default_names(self.n_channels),
            timestamps=timestamps,
            samples=_Streamed(blocks, len(timestamps)) if streamed else np.vstack(list(blocks)),
            columns=np.arange(self.n_channels),
            scale=np.ones(self.n_channels, np.float32),
            tracks=tuple(Track(m, times, positions[:, i]) for i, m in enumerate(MARKERS)),
            simulated=True,
        )

    def write_xdf(
        self, path: PathLike, force: bool = False, progress: Progress = no_progress
    ) -> None:
        """Write the session as an XDF file, with the streams "ECoG" and "arm".

        Parameters
        ----------
        path : str or path
        force : bool, default False
            Replace the file if it exists.
        progress : callable, optional
            Called with the fraction that has been written.
        """
        names = ecog_channels(default_names(self.n_channels))
        times, positions = self.motion
        with atomic_file(path, force) as file:
            writer = XdfWriter(file)
            ecog = writer.add_stream(Description("ECoG", "ECoG", self.rate, names, simulated=True))
            arm = writer.add_stream(
                Description(
                    "arm", "MoCap", MOTION_RATE_HZ, motion_channels(MARKERS), simulated=True
                )
            )
            for stream in (ecog, arm):
                writer.write_clock_offset(stream, 0.0, 0.0)
            writer.write_samples(arm, positions.reshape(len(times), -1), times)
            for samples, timestamps in self.ecog_blocks():
                writer.write_samples(ecog, samples, timestamps)
                progress(timestamps[-1] / self.seconds)
            writer.finish()

    @cached_property
    def motion(self) -> tuple[Array, Array]:
        """The arm's movement, at 120 Hz.

        Returns
        -------
        timestamps : array of shape (n,)
            In seconds.
        positions : array of shape (n, 4, 3)
            Each marker in millimetres, with x forward, y to the left and z up.
        """
        times = np.arange(math.ceil(self.seconds * MOTION_RATE_HZ) + 1) / MOTION_RATE_HZ
        return times, _arm(self._wrist(times)).astype(np.float32)

    def ecog_blocks(self) -> Iterator[tuple[Array, Array]]:
        """Make the ECoG, a second at a time. Every call gives the same samples.

        Yields
        ------
        samples : float32 array of shape (n, n_channels)
            In microvolts.
        timestamps : array of shape (n,)
            In seconds.
        """
        subject, rng = np.random.default_rng(2013), np.random.default_rng([self.seed, 1])
        n, rate = self.n_channels, self.rate
        tuning = subject.normal(size=(7, n)) * np.array([[1, 1, 1, 0.3, 0.3, 0.3, 0.5]]).T
        tuning /= np.linalg.norm(tuning, axis=0)
        responsive = np.arange(n) % 3 == 0 if n > 12 else np.ones(n)
        offset, hum, gain = (
            subject.normal(0, 300, n),
            subject.uniform(10, 40, n),
            subject.lognormal(0, 0.2, n),
        )

        slow = Noise(one_over_f(rate), n + 1, rng)
        beta = Noise(band(13, 30, rate), n, rng)
        gamma = Noise(band(65, 170, rate), n, rng)
        total, step = round(self.seconds * rate), math.ceil(rate)
        for start in range(0, total, step):
            t = np.arange(start, min(start + step, total)) / rate
            state = self._state(t + _CORTEX_LEADS_SECONDS)
            background = slow.draw(len(t))
            local = 50 * background[:, :n] + rng.standard_normal((len(t), n), np.float32)
            local += 14 * beta.draw(len(t)) * np.exp(-0.3 * responsive * state[:, -1:])
            local += 6 * gamma.draw(len(t)) * np.exp(0.5 * responsive * np.tanh(state @ tuning))
            phase = 2 * np.pi * _MAINS_HZ * t[:, None]
            mains = sum(np.sin(k * phase) / k**2 for k in (1, 2, 3) if k * _MAINS_HZ < rate / 2)
            samples = gain * local + 150 * background[:, n:] + hum * mains + offset
            if rng.random() < 1 / _SECONDS_BETWEEN_ARTEFACTS:
                samples += _artefact(t, n, rng)
            yield np.ascontiguousarray(samples, np.float32), t

    @cached_property
    def _reaches(self) -> tuple[Array, Array, Array]:
        """When each reach starts, how long it takes, and the places before and after each."""
        rng = np.random.default_rng([self.seed, 0])
        starts, durations, places = [0.5], [], [_REST]
        while True:
            resting = places[-1] is not _REST and rng.random() < 0.3
            places.append(_REST if resting else rng.uniform(*_WORKSPACE))
            durations.append(rng.uniform(0.7, 1.3))
            if starts[-1] > self.seconds + 1:
                return np.array(starts), np.array(durations), np.array(places)
            pause = rng.uniform(1, 3) if resting else rng.uniform(*self.hold_seconds)
            starts.append(starts[-1] + durations[-1] + pause)

    def _wrist(self, t: Array) -> Array:
        """Straight reaches with minimum jerk."""
        starts, durations, places = self._reaches
        reach = np.maximum(np.searchsorted(starts, t) - 1, 0)
        s = np.clip((t - starts[reach]) / durations[reach], 0, 1)[:, None]
        wrist: Array = places[reach] + (places[reach + 1] - places[reach]) * s**3 * (
            10 - 15 * s + 6 * s**2
        )
        return wrist

    def _state(self, t: Array) -> Array:
        """What the cortex responds to: position, velocity and speed, each of about unit size."""
        wrist = self._wrist(t)
        velocity = (self._wrist(t + 0.01) - wrist) / 0.01 / 200
        position = (wrist - _WORKSPACE.mean(axis=0)) / (0.35 * np.ptp(_WORKSPACE, axis=0))
        return np.column_stack([position, velocity, np.linalg.norm(velocity, axis=1) - 0.5])


class _Streamed:
    def __init__(self, blocks: Iterator[Array], n_rows: int) -> None:
        self._blocks, self._ahead, self._n_rows = blocks, next(blocks), n_rows

    def __len__(self) -> int:
        return self._n_rows

    def __getitem__(self, rows: slice) -> Array:
        parts, wanted = [self._ahead], rows.stop - rows.start
        while sum(map(len, parts)) < wanted:
            parts.append(next(self._blocks))
        block, self._ahead = np.split(np.vstack(parts), [wanted])
        return block


def _artefact(t: Array, n_channels: int, rng: np.random.Generator) -> Array:
    """A cable bump on all channels, with a burst of muscle noise."""
    envelope = np.sin(np.pi * np.clip((t - t[0] - rng.uniform(0, 0.6)) / 0.3, 0, 1))[:, None] ** 2
    bump: Array = rng.uniform(300, 900, n_channels) + rng.normal(0, 25, (len(t), n_channels))
    return np.asarray(envelope * bump)


def _arm(wrist: Array) -> Array:
    """The four markers. The elbow hangs down and outwards, and the hand levels out a little."""
    elbow = elbow_between(_SHOULDER, wrist, hang=np.array([0.0, -0.5, -1.0]))
    hand = wrist + HAND * unit(unit(wrist - elbow) + np.array([0.7, 0.0, -0.2]))
    return np.stack([np.broadcast_to(_SHOULDER, wrist.shape), elbow, wrist, hand], axis=1)
