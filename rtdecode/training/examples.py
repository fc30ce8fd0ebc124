"""Pairs of a tensor and a pose, one for each time bin of the training recordings."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rtdecode._core.ahead import one_ahead
from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.frame import Status
from rtdecode._core.progress import Progress, part
from rtdecode._core.rows import Rows
from rtdecode._core.scores import classes_of, moves
from rtdecode._core.targets import TargetSpec
from rtdecode.decoding.confidence import levels_of
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.estimators.tuning import Split
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.alignment import Alignment
from rtdecode.model.recipe import Recipe
from rtdecode.recordings.recording import Recording
from rtdecode.training.labels.stillness import without_noise

LEAST_SECONDS = 10.0
STORED = UNKNOWN = -1
_N_FOLDS = 5
_LEAST_TRIALS = 3
_PIECE_WINDOWS, _STORED_STRETCHES = 2, 3 * _N_FOLDS


class StillError(InputError):
    """No target moves."""


@dataclass(frozen=True)
class Examples:
    """Tensors `X` and poses `Y`, in time order. A tensor is built from its bins when used.

    `states` numbers each row's state, with 0 for rest, or is `UNKNOWN`.
    `sources` numbers each row's recording, or is `STORED` for those that a model brought along,
    which come first. `newest_samples` are the rows' last samples in their recordings.
    `notes` say what was changed in the poses.
    """

    recipe: Recipe
    X: Rows
    Y: Array
    states: Array
    weights: Array
    sources: Array
    newest_samples: Array
    bins: Array
    notes: tuple[str, ...]
    is_curved: bool = True

    def with_only(self, blocks: Collection[str]) -> Self:
        """Without the other blocks of features."""
        if set(blocks) >= set(self.recipe.filters.rows):
            return self
        recipe, bins = (
            self.recipe.with_only(blocks),
            self.bins.take(self.recipe.rows_of(blocks), axis=1),
        )
        return replace(
            self, recipe=recipe, X=_tensors(recipe, bins, self.X.index, self.is_curved), bins=bins
        )

    def without(self, channels: Array) -> Self:
        """With the channels of that mask at their usual level throughout, so that none is used."""
        if not channels.any():
            return self
        return self.with_bins(self.bins * ~channels)

    def with_bins(self, bins: Array) -> Self:
        return replace(self, X=_tensors(self.recipe, bins, self.X.index, self.is_curved), bins=bins)

    def where(self, rows: Array | slice) -> Self:
        return replace(
            self,
            X=self.X[rows],
            Y=self.Y[rows],
            states=self.states[rows],
            weights=self.weights[rows],
            sources=self.sources[rows],
            newest_samples=self.newest_samples[rows],
        )

    def curved(self, is_curved: bool) -> Self:
        """With or without the scaler's curve on log power. Signed features never get it."""
        return replace(
            self, X=_tensors(self.recipe, self.bins, self.X.index, is_curved), is_curved=is_curved
        )

    def less_baseline(self, seconds: float) -> Self:
        """Nearly the examples that this running baseline would give, made from the bins alone.

        The real one moves at every valid hop, and this one at every bin that ends an example.
        """
        bins, rate = self.bins.copy(), self.settings.bin_seconds / seconds
        for source in np.unique(self.sources):
            newest = self.X.index[self.sources == source]
            baseline, ends_example = np.zeros_like(bins[0]), set(newest.tolist())
            for at in range(newest[0], newest[-1] + 1):
                bins[at] -= baseline
                if at in ends_example:
                    baseline += rate * bins[at]
        return self.with_bins(bins)

    def levels(self) -> Array:
        """Of each tensor's bands of power, for the model of the error."""
        bands = self.recipe.filters.rows["power"]
        return levels_of(self.bins, self.X.index, self.settings.n_bins, bands)

    @property
    def n_stored(self) -> int:
        return int(np.count_nonzero(self.sources == STORED))

    @property
    def split(self) -> Split:
        """For cross-validation. Without stored examples, the folds are contiguous blocks, or for
        cues whole trials.

        Stored ones are dealt to the folds in trials too, or else in stretches of equal weight. New
        ones that follow them are dealt in short pieces: they may be only a minute, in which a block
        would take a whole kind of movement with it.
        """
        n_rows, n_stored, n_bins = len(self.Y), self.n_stored, self.settings.n_bins
        rows, folds, classes = np.arange(n_rows), [], self._classes()
        if n_stored:
            weight = np.cumsum(self.weights[:n_stored])
            stretches = (_STORED_STRETCHES * weight / (weight[-1] + 1e-9)).astype(int)
            if classes is not None and classes[:n_stored].any():
                stretches = _folds_of_trials(classes[:n_stored])
            pieces = rows[: n_rows - n_stored] // (_PIECE_WINDOWS * n_bins)
            fold_of = np.append(stretches, pieces) % _N_FOLDS
        elif classes is not None:
            fold_of = _folds_of_trials(classes)
        else:
            return Split.blocked(n_rows, self.gap, _N_FOLDS).weighted(self.weights)
        for fold in range(_N_FOLDS):
            overlaps = np.convolve(fold_of == fold, np.ones(2 * n_bins - 1), "same") > 0
            folds.append((rows[~overlaps], rows[fold_of == fold]))
        return Split([fold for fold in folds if all(map(len, fold))], rows).weighted(self.weights)

    def _classes(self) -> Array | None:
        """Each row's cue, if the labels are cues. Rest, or else the commonest, is 0."""
        if (self.states > 0).any():
            return np.maximum(self.states, 0)
        if (classes := classes_of(self.Y)) is None:
            return None
        return np.where(classes == np.bincount(classes).argmax(), 0, classes + 1)

    @property
    def afresh(self) -> Array:
        """Which rows follow a gap."""
        return np.append(True, ~self.consecutive)

    @property
    def consecutive(self) -> Array:
        """Which steps of `Y` take one bin. The others skip time, and so give no speed."""
        return np.asarray(np.diff(self.X.index) == 1)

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


def _folds_of_trials(classes: Array) -> Array:
    """Each class's trials, each with the rest before it, are shared out in time order.

    Dealing them in turn would hide the drift of the signal from cross-validation. Those of a class
    that has too few are cut into pieces first.
    """
    ends = np.flatnonzero((classes > 0) & (classes != np.append(classes[1:], 0))) + 1
    trials = np.split(np.arange(len(classes)), ends[:-1])
    fold_of = np.empty(len(classes), int)
    for label in np.unique(classes[ends - 1]):
        own = [rows for rows, end in zip(trials, ends, strict=True) if classes[end - 1] == label]
        for number, rows in enumerate(own):
            is_cued = classes[rows] > 0
            share = (np.cumsum(is_cued) - 1).clip(0) / is_cued.sum() * (len(own) < _LEAST_TRIALS)
            fold_of[rows] = _N_FOLDS * (number + share) // len(own)
    return fold_of


def collect_examples(
    recordings: Sequence[Recording],
    recipe: Recipe,
    alignment: Alignment,
    target_spec: TargetSpec,
    progress: Progress,
) -> Examples:
    """Leaves out moments at which the ECoG is in problem or a target is unseen.

    A coordinate that holds only measurement noise is made constant.
    """
    settings = recipe.features
    bins, valid, newest_samples, refused = collect_bins(recordings, recipe, alignment, progress)
    positions = [
        recording.positions(target_spec, rows)
        for recording, rows in zip(recordings, newest_samples, strict=True)
    ]
    Y, notes = without_noise(np.vstack(positions), target_spec, settings.bin_seconds)
    sources = np.repeat(np.arange(len(recordings)), [len(poses) for poses in positions])
    seen = ~np.isnan(Y).any(axis=1)
    refused["a target unseen"] = int((~seen).sum())
    X = _tensors(recipe, bins, valid[seen])
    notes = [*notes, *_losses(refused, len(X), settings.bin_seconds)]
    ends, weights = np.concatenate(newest_samples)[seen], np.ones(len(X))
    examples = Examples(
        recipe,
        X,
        Y[seen],
        np.full(len(X), UNKNOWN),
        weights,
        sources[seen],
        ends,
        bins,
        tuple(notes),
    )
    if examples.seconds < (least := max(LEAST_SECONDS, 10 * settings.window_seconds)):
        raise RecordingError(_too_little(recordings, target_spec, Y, settings.bin_seconds, least))
    if not moves(examples.Y).any():
        raise StillError(
            "The targets never move by more than their measurement noise, so there is nothing to "
            "learn. Check their sensors, or pick other `targets`."
        )
    return examples


def collect_bins(
    recordings: Sequence[Recording], recipe: Recipe, alignment: Alignment, progress: Progress
) -> tuple[Array, Array, list[Array], Counter[str]]:
    """Every time bin, those that end a valid tensor, and each recording's newest samples then.

    Last comes the count of the other bins, by their status.
    """
    bins, hops_per_bin = empty_bins(recordings, recipe), recipe.features.hops_per_bin
    n_bins, valid, newest_samples, refused = 0, [], [], Counter[str]()
    for done, recording in enumerate(recordings):
        stream, rows = FrontEnd(recipe, alignment), []
        blocks = one_ahead(recording.blocks(part(progress, done, len(recordings))))
        for hop in (hop for block in blocks for hop in stream.push(*block, every=hops_per_bin)):
            bins[n_bins] = hop.newest
            if hop.status is Status.OK:
                valid.append(n_bins)
                rows.append(hop.n_samples - 1)
            elif hop.status is not Status.WARMING_UP:
                refused[hop.status.replace("_", " ")] += 1
            n_bins += 1
        newest_samples.append(np.array(rows, int))
    return bins, np.array(valid, int), newest_samples, refused


def _losses(refused: Counter[str], n_kept: int, bin_seconds: float) -> list[str]:
    """A note, if whole seconds were left out."""
    causes = [
        f"{n * bin_seconds:.0f} s ({why})"
        for why, n in refused.most_common()
        if n * bin_seconds >= 1
    ]
    if not causes:
        return []
    return [f"{n_kept * bin_seconds:.0f} s were trained on. Left out: {', '.join(causes)}."]


def empty_bins(recordings: Sequence[Recording], recipe: Recipe) -> Array:
    """Room for all their time bins, (n, features, channels)."""
    per_bin = recipe.montage.rate * recipe.features.bin_seconds
    room = sum(int(len(recording.timestamps) / per_bin) + 1 for recording in recordings)
    n_channels, n_features, _ = recipe.tensor_shape
    return np.zeros((room, n_features, n_channels), np.float32)


def examples_of(recipe: Recipe, bins: Array, newest: Array, Y: Array) -> Examples:
    """From (n, features, channels) bins, and the last bin and the pose of each example."""
    X, n = _tensors(recipe, bins, newest), len(Y)
    return Examples(
        recipe, X, Y, np.full(n, UNKNOWN), np.ones(n), np.zeros(n, int), np.zeros(n, int), bins, ()
    )


def _tensors(recipe: Recipe, bins: Array, newest: Array, is_curved: bool = True) -> Rows:
    n_channels, n_features, _ = recipe.tensor_shape
    is_power = np.arange(n_features) < len(recipe.filters.power_centres_hz)
    is_curved_power = np.repeat(is_power & is_curved, n_channels)
    return Rows.sliding(bins, newest, recipe.tensor_shape, is_curved_power)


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
    return message + "Train on some minutes without gaps and artefacts; check `start` and `stop`."
