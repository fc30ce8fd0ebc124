"""Pairs of a tensor and a pose, one for each time bin of the training recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rtdecode.arrays import Array
from rtdecode.errors import RecordingError
from rtdecode.features.calibration import Calibration
from rtdecode.features.settings import FeatureSettings
from rtdecode.features.stream import FeatureStream
from rtdecode.frame import Status
from rtdecode.progress import Progress, part
from rtdecode.recordings.recording import Recording
from rtdecode.regression.rows import Rows
from rtdecode.targets import Goal

LEAST_SECONDS = 10.0


@dataclass(frozen=True)
class Examples:
    """In time order. Only the bins are held; a window of them is put together when it is used."""

    settings: FeatureSettings
    X: Rows
    Y: Array

    @property
    def seconds(self) -> float:
        return len(self.Y) * self.settings.bin_seconds

    @property
    def gap(self) -> int:
        """Rows to leave between training and held-out data: their windows, and as much again."""
        return 2 * self.settings.n_bins


def collect_examples(
    recordings: Sequence[Recording],
    settings: FeatureSettings,
    calibration: Calibration,
    goal: Goal,
    progress: Progress,
) -> Examples:
    """Leaves out moments at which the ECoG is in trouble or a target is unseen."""
    n_channels, rate = len(recordings[0].channels), recordings[0].rate
    room = sum(int(len(r.timestamps) / rate / settings.bin_seconds) + 1 for r in recordings)
    bins = np.empty((room, settings.n_bands, n_channels), np.float32)
    n_bins, sound, positions = 0, [], []
    for done, recording in enumerate(recordings):
        stream = FeatureStream(settings, n_channels, rate, calibration)
        newest_samples = []
        blocks = recording.blocks(part(progress, done, len(recordings)))
        for hop in (hop for block in blocks for hop in stream.push(*block)):
            if hop.number % settings.hops_per_bin == 0:
                bins[n_bins] = hop.tensor[..., -1].T
                if hop.status == Status.OK:
                    sound.append(n_bins)
                    newest_samples.append(hop.n_samples - 1)
                n_bins += 1
        positions.append(recording.positions(goal, np.array(newest_samples, int)))

    Y = np.vstack(positions)
    seen = ~np.isnan(Y).any(axis=1)
    shape = (n_channels, settings.n_bands, settings.n_bins)
    X = Rows(partial(_windows, bins, settings.n_bins), np.array(sound, int)[seen], shape)
    examples = Examples(settings, X, Y[seen])
    if examples.seconds < (least := max(LEAST_SECONDS, 10 * settings.window_seconds)):
        raise RecordingError(_too_little(recordings, goal, Y, settings.bin_seconds, least))
    return examples


def _windows(bins: Array, n_bins: int, newest: Array) -> Array:
    return np.asarray(bins[newest[:, None] + np.arange(1 - n_bins, 1)].transpose(0, 3, 2, 1))


def _too_little(
    recordings: Sequence[Recording], goal: Goal, Y: Array, row_seconds: float, least: float
) -> str:
    unseen = np.isnan(Y)
    message = (
        f"Too little data: of {sum(r.seconds for r in recordings):.1f} s, "
        f"{(~unseen.any(axis=1)).sum() * row_seconds:.1f} s can be trained on, and at least "
        f"{least:g} s are needed. "
    )
    if len(Y) * row_seconds >= least:
        worst = goal.coordinates[unseen.sum(axis=0).argmax()]
        return message + f"Most often unseen is {worst}; leave it out with --targets."
    return message + "Record for some minutes, without gaps and artefacts."
