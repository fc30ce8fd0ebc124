"""The tensors that training and the decoder work on, for analysis elsewhere.

No feature is computed here. Without a model the tensors are training's examples, and with one they
are taken from its decoder.
"""

import math
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RecordingError, require_type
from rtdecode._core.files import PathLike, atomic_file, cannot_write
from rtdecode._core.frame import Frame, Status
from rtdecode._core.progress import Stages, no_stages
from rtdecode._core.rows import Rows
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.offline import run_decoder
from rtdecode.evaluation.scores.trials import overlap_bad_spans
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.model import Model
from rtdecode.model.recipe import Montage, Recipe
from rtdecode.recordings.recording import Recording
from rtdecode.training.examples import collect_bins, empty_bins, examples_of
from rtdecode.training.inputs import (
    as_names,
    require_overlap,
    settle_inputs,
    settle_targets,
    without_bad_spans,
)
from rtdecode.training.labels.cleaning import clean_targets
from rtdecode.training.labels.stillness import without_noise
from rtdecode.training.survey import survey

MOST_BYTES_IN_MEMORY = 2**30


class Tensors(NamedTuple):
    """What `tensors` returns."""

    X: Array
    Y: Array
    times: Array


def tensors(
    recording: Recording,
    model: Model | None = None,
    *,
    targets: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    relative_to: str | None = None,
    lead_seconds: float = 0.0,
    features: FeatureSettings | None = None,
    every: int = 1,
    stages: Stages = no_stages,
) -> Tensors:
    """Compute the tensors and poses that the estimators take, one pair for each time bin.

    Moments at which the ECoG is in problem or marked bad, or a target is unseen, are left out,
    so `times` may have gaps. Neighbouring tensors overlap: to validate, hold out long stretches
    and never single rows.

    Parameters
    ----------
    recording : Recording
        It need not hold movement.
    model : Model, optional
        Gives the tensors that this model's decoder predicts from, and its targets. The next five
        settings are then the model's. Without one they are training's examples, centred on this
        recording's own levels.
    targets, channels, relative_to, lead_seconds : optional
        As for `train`.
    features : FeatureSettings, optional
        As for `train`, except that nothing is chosen by looking at the movement: there are no
        further blocks and no running baseline unless you name them.
    every : int, default=1
        Keep a tensor for every this many bins. With the usual 10 bins, 10 leaves no overlap.
    stages : callable, optional
        Called with the name of each stage, and returns a callable that takes the fraction done.

    Returns
    -------
    X : float32 array of shape (n, n_channels, n_features, n_bins)
        The natural log of each band's power, less its usual level, with the oldest bin first. A
        bad channel is 0. Over 1 GiB, it is mapped from a temporary file and not held in memory.
    Y : array of shape (n, n_coordinates)
        The poses. It has no columns if there is no movement to decode.
    times : array of shape (n,)
        The timestamp of each tensor's newest sample.
    """
    settings = Settings(targets, channels, relative_to, lead_seconds, features)
    found = extract(recording, model, settings, every, stages)
    return Tensors(_as_array(found.X), found.Y, found.times)


@dataclass(frozen=True)
class Settings:
    """Those of `tensors` that a model has of its own."""

    targets: Sequence[str] | None = None
    channels: Sequence[str] | None = None
    relative_to: str | None = None
    lead_seconds: float = 0.0
    features: FeatureSettings | None = None


@dataclass(frozen=True)
class Extracted:
    """Tensors with all that describes them. Only their time bins are in memory."""

    X: Rows
    Y: Array
    times: Array
    recording: Recording
    recipe: Recipe
    target_spec: TargetSpec | None
    usable: Array
    notes: list[str]

    def save(self, path: PathLike, force: bool) -> None:
        """Write an .npz file that needs no pickle. docs/evaluation.md lists its arrays."""
        settings, events = self.recipe.features, self.recording.events
        targets = self.target_spec.targets if self.target_spec else ()
        arrays = {
            "Y": self.Y,
            "times": self.times,
            "channels": np.array(self.recipe.montage.channels),
            "usable": self.usable,
            "features": np.array(self.recipe.filters.feature_names),
            "lags": np.arange(1 - settings.n_bins, 1) * settings.bin_seconds,
            "coordinates": np.array([name for t in targets for name in t.coordinates], str),
            "units": np.array([t.unit for t in targets for _ in t.coordinates], str),
            "event_onsets": np.array([event.onset for event in events], float),
            "event_durations": np.array([event.duration for event in events], float),
            "event_labels": np.array([event.label for event in events], str),
            "event_sources": np.array([event.source for event in events], str),
            "simulated": np.array(self.recording.simulated),
        }
        with atomic_file(path, force) as file, zipfile.ZipFile(file, "w") as archive:
            with archive.open("X.npy", "w", force_zip64=True) as member:
                shape = (len(self.X), *self.X.shape)
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                _write_values(self.X, member)
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def extract(
    recording: Recording, model: Model | None, settings: Settings, every: int, stages: Stages
) -> Extracted:
    """As `tensors`, but no tensor is built until it is used."""
    require_type(recording, Recording, "read_recording")
    if not isinstance(every, int | np.integer) or every < 1:
        raise InputError(f"`every` is {every!r}. Use a whole number, 1 or more.")
    if model is None:
        signal, target_spec = _as_in_training(recording, settings, stages)
    elif any(np.size(value) > 1 or value for value in vars(settings).values()):
        raise InputError(
            "A model has its own channels, features and targets. Leave out either the model or "
            "those settings."
        )
    else:
        signal, target_spec = _as_in_decoding(recording, model, stages)

    Y, notes = np.empty((len(signal.rows), 0)), [*signal.notes]
    if target_spec:
        Y = signal.recording.positions(target_spec, signal.rows)
        Y, still = without_noise(Y, target_spec, signal.recipe.features.bin_seconds)
        notes += still
    else:
        notes.append(f"{recording.name} has no movement to decode, so Y has no columns.")
    kept = ~np.isnan(Y).any(axis=1) & (signal.newest_bins % every == 0)
    if not kept.any():
        raise RecordingError(
            f"{recording.name} has no moment at which the ECoG is valid and every target is seen. "
            "Use a longer stretch, or fewer `targets`."
        )
    X = examples_of(signal.recipe, signal.bins, signal.newest_bins[kept], Y[kept]).X
    times = signal.recording.timestamps[signal.rows[kept]]
    return Extracted(X, Y[kept], times, recording, signal.recipe, target_spec, signal.usable, notes)


class _Signal(NamedTuple):
    """Each valid tensor ends with the bin `newest_bins[i]`, and with the sample `rows[i]`.

    The movement in `recording` is cleaned, and `rows` count its samples.
    """

    recording: Recording
    recipe: Recipe
    usable: Array
    bins: Array
    newest_bins: Array
    rows: Array
    notes: list[str]


def _as_in_training(
    recording: Recording, settings: Settings, stages: Stages
) -> tuple[_Signal, TargetSpec | None]:
    features = settings.features or FeatureSettings()
    require_type(features, FeatureSettings, "FeatureSettings(...)")
    targets, channels = as_names(settings.targets), as_names(settings.channels)
    target_spec, notes = None, list[str]()
    if targets or settings.relative_to or recording.default_targets:
        target_spec = settle_targets(
            recording, targets, settings.relative_to, settings.lead_seconds
        )
        (picked,) = settle_inputs([recording], channels, target_spec)
        picked, notes = clean_targets(picked, target_spec)
    else:
        picked = recording.pick(channels or recording.default_channels)
    (picked,), span_notes = without_bad_spans([picked])
    montage = Montage(picked.channels, picked.rate)
    recipe = Recipe.of(montage, replace(features, blocks=features.blocks or ("power",)))
    surveyed = survey([picked], recipe, stages("Checking the channels"))
    surveyed.require_usable()
    alignment, progress = surveyed.alignment, stages("Computing features")
    bins, newest_bins, (rows,), _ = collect_bins(surveyed.recordings, recipe, alignment, progress)
    notes += [*span_notes, *surveyed.notes]
    if bad := [f"{name} ({why})" for name, why in surveyed.bad_channels.items()]:
        notes.append(f"Bad channels, whose features are 0: {listed(bad, 24)}.")
    return _Signal(picked, recipe, alignment.usable, bins, newest_bins, rows, notes), target_spec


def _as_in_decoding(
    recording: Recording, model: Model, stages: Stages
) -> tuple[_Signal, TargetSpec | None]:
    require_type(model, Model, "load_model")
    target_spec = model.target_spec if any(map(recording.has_track, model.targets)) else None
    cleaned, notes = recording, list[str]()
    if target_spec:
        require_overlap(recording, target_spec)
        cleaned, notes = clean_targets(recording, target_spec)
    settings = model.features
    keeper = _BinKeeper(empty_bins([recording], model.recipe), settings.hops_per_bin)
    decoded = run_decoder(
        Decoder(model), recording, stages("Decoding"), keeper, ignore_controls=True
    )
    bin_ends = slice(settings.hops_per_bin - 1, None, settings.hops_per_bin)
    rows, is_ok = decoded.rows[bin_ends], decoded.status[bin_ends] == Status.OK.value
    if not is_ok.any():
        raise RecordingError(
            f"No frame of {recording.name} is ok with this model. {next(iter(decoded.reasons), '')}"
        )
    # The decoder runs through bad spans, as it would live, but their tensors are not kept.
    times = recording.timestamps[rows]
    is_bad = overlap_bad_spans(recording.events, times - settings.window_seconds, times)
    notes += [*decoded.notes, *without_bad_spans([recording])[1]]
    valid, usable = np.flatnonzero(is_ok & ~is_bad), model.alignment.usable
    signal = _Signal(cleaned, model.recipe, usable, keeper.bins, valid, rows[valid], notes)
    return signal, target_spec


class _BinKeeper:
    """Watches a decoder, and keeps each time bin as it enters the tensor."""

    def __init__(self, bins: Array, hops_per_bin: int) -> None:
        self.bins, self._hops_per_bin, self._hops = bins, hops_per_bin, 0

    def see_samples(self, samples: Array) -> None:
        pass

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        self._hops += 1
        n_bins, within = divmod(self._hops, self._hops_per_bin)
        if not within:
            self.bins[n_bins - 1] = decoder.tensor[..., -1].T


def _as_array(X: Rows) -> Array:
    shape = (len(X), *X.shape)
    if 4 * math.prod(shape) <= MOST_BYTES_IN_MEMORY:
        return X.collect(lambda block: block)
    try:
        with tempfile.TemporaryFile() as file:  # it lasts for as long as it is mapped
            _write_values(X, file)
            file.flush()
            return np.memmap(file, "<f4", "r+", shape=shape)
    except OSError as error:
        raise cannot_write(f"the tensors to {tempfile.gettempdir()}", error) from error


def _write_values(X: Rows, file: IO[bytes]) -> None:
    for _, block in X.blocks():
        file.write(block.astype("<f4", copy=False).tobytes())
