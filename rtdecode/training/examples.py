"""Pairs of a tensor and a pose, one for each time bin of the training recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.frame import Status
from rtdecode._core.progress import Progress, part
from rtdecode._core.rows import Rows
from rtdecode._core.targets import TargetSpec
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.recordings.recording import Recording

LEAST_SECONDS = 10.0


@dataclass(frozen=True)
class Examples:
    """Tensors `X` and poses `Y`, in time order. A tensor is built from its bins when used."""

    recipe: Recipe
    X: Rows
    Y: Array

    @property
    def settings(self) -> FeatureSettings:
        return self.recipe.features

    @property
    def seconds(self) -> float:
        return len(self.Y) * self.settings.bin_seconds

    @property
    def gap(self) -> int:
        """Rows to leave between training and held-out data: twice the length of a window."""
        return 2 * self.settings.n_bins


def collect_examples(
    recordings: Sequence[Recording],
    recipe: Recipe,
    alignment: Alignment,
    target_spec: TargetSpec,
    progress: Progress,
) -> Examples:
    """Leaves out moments at which the ECoG is in trouble or a target is unseen."""
    n_channels, rate, settings = len(recipe.montage.channels), recipe.montage.rate, recipe.features
    room = sum(int(len(r.timestamps) / rate / settings.bin_seconds) + 1 for r in recordings)
    bins = np.empty((room, settings.n_bands, n_channels), np.float32)
    n_bins, sound, positions = 0, [], []
    for done, recording in enumerate(recordings):
        stream = FrontEnd(recipe, alignment)
        newest_samples = []
        blocks = recording.blocks(part(progress, done, len(recordings)))
        for hop in (hop for block in blocks for hop in stream.push(*block)):
            if hop.number % settings.hops_per_bin == 0:
                bins[n_bins] = hop.tensor[..., -1].T
                if hop.status == Status.OK:
                    sound.append(n_bins)
                    newest_samples.append(hop.n_samples - 1)
                n_bins += 1
        positions.append(recording.positions(target_spec, np.array(newest_samples, int)))

    Y = np.vstack(positions)
    seen = ~np.isnan(Y).any(axis=1)
    shape = (n_channels, settings.n_bands, settings.n_bins)
    X = Rows(partial(_windows, bins, settings.n_bins), np.array(sound, int)[seen], shape)
    examples = Examples(recipe, X, Y[seen])
    if examples.seconds < (least := max(LEAST_SECONDS, 10 * settings.window_seconds)):
        raise RecordingError(_too_little(recordings, target_spec, Y, settings.bin_seconds, least))
    return examples


def _windows(bins: Array, n_bins: int, newest: Array) -> Array:
    return np.asarray(bins[newest[:, None] + np.arange(1 - n_bins, 1)].transpose(0, 3, 2, 1))


def _too_little(
    recordings: Sequence[Recording],
    target_spec: TargetSpec,
    Y: Array,
    row_seconds: float,
    least: float,
) -> str:
    unseen = np.isnan(Y)
    message = (
        f"Too little data: of {sum(r.seconds for r in recordings):.1f} s, "
        f"{(~unseen.any(axis=1)).sum() * row_seconds:.1f} s can be trained on, and at least "
        f"{least:g} s are needed. "
    )
    if len(Y) * row_seconds >= least:
        worst = target_spec.coordinates[unseen.sum(axis=0).argmax()]
        return message + f"Most often unseen is {worst}; leave it out with `targets`."
    return message + "Record for some minutes, without gaps and artefacts."
