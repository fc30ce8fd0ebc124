"""A model brought to another day's signal, with no labels.

The old model decodes the recording first. That corrects the gains and follows the drift just as
it would live, so a rest or a held posture does not mislead an update either.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.findings import code_of
from rtdecode._core.frame import Status
from rtdecode._core.progress import Progress, no_progress
from rtdecode.checks.arbiter import RigModel
from rtdecode.checks.harm import fit_spectra_model
from rtdecode.checks.samples import NO_LIMIT
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.offline import Decoded, run_decoder
from rtdecode.model.alignment import Alignment
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.training.remembering import stored_examples
from rtdecode.training.survey import survey

_MOST_MISWIRED = 0.25  # of the frames
_MISWIRINGS = ("rewired", "unplugged", "unlike_correlations")
_LEAST_FAMILIAR = 0.5  # of the frames
_KEPT_OF_A_LIMIT = 0.9  # on a log scale, in each update that shows a narrower one


class OldModelsView(NamedTuple):
    """What the old model made of each of the day's recordings, and its `decoder` after the last."""

    decoded: list[Decoded]
    decoder: Decoder

    @classmethod
    def of(cls, model: Model, recordings: Sequence[Recording]) -> "OldModelsView":
        """A wrong connector must not become the norm."""
        decoded = []
        for recording in recordings:
            frames = run_decoder(decoder := Decoder(model), recording, ignore_controls=True)
            if (frames.status == Status.MISWIRED).mean() > _MOST_MISWIRED:
                reason = next(why for why in frames.reasons if code_of(why) in _MISWIRINGS)
                raise RecordingError(
                    f"{recording.name} is not wired as the model expects. {reason} Then record "
                    "again."
                )
            decoded.append(frames)
        return cls(decoded, decoder)

    @property
    def is_familiar(self) -> bool:
        """Whether most frames passed the checks on the rig."""
        return self.share(Status.OK, Status.BAD_CHANNELS) >= _LEAST_FAMILIAR

    def share(self, *statuses: Status) -> float:
        """Of the last recording's frames, after the warm-up."""
        status = self.decoded[-1].status
        return float(np.isin(status, statuses).sum() / max((status != Status.WARMING_UP).sum(), 1))


def realigned(
    model: Model,
    recordings: Sequence[Recording],
    view: OldModelsView,
    progress: Progress = no_progress,
) -> Model:
    """With the usable channels, gains and levels of these recordings of the model's channels.

    A minute is a poor sample of the rig. So training's model of its wiring and gains stays, unless
    that finds the recordings unfamiliar or lacks a channel.
    """
    decoder, old, drift = view.decoder, model.alignment, model.mapping.drift
    correction = decoder.gain_correction
    corrected = [replace(each, scale=each.scale * correction) for each in recordings]
    surveyed = survey(corrected, model.recipe, progress)
    surveyed.require_usable()
    today, is_familiar = surveyed.alignment, view.is_familiar
    rig, levels = with_room(today.rig, old.rig), old.rig.levels
    if is_familiar and levels and levels.levels.mean[today.usable].all():
        rig = old.rig
    if rig.levels:
        rig = replace(rig, levels=rig.levels.with_gains(-np.log(correction, dtype=float)))
    elif (correction != 1).any():
        raise RecordingError(
            f"The gains have changed, and {recordings[-1].name} is too short to measure them. "
            "Record at least half a minute."
        )
    is_followed = bool(drift and old.rig.spectra and view.share(Status.OK) >= _LEAST_FAMILIAR)
    centre = np.where(old.usable & is_followed, old.centre + decoder.shift, today.centre)
    centre = np.where(today.usable, centre, old.centre).astype(np.float32)
    assert surveyed.spectra is not None
    spectra = _with_stored_spectra(surveyed.spectra + today.centre - centre, model)
    n_signed = model.recipe.filters.n_signed
    rig = replace(rig, spectra=fit_spectra_model(spectra, today.usable, n_signed))
    jump_limit = _roomy(today.jump_limit / correction, old.jump_limit * (old.jump_limit < NO_LIMIT))
    alignment = Alignment(
        today.usable, np.where(today.usable, jump_limit, old.jump_limit), centre, rig
    )
    if drift:
        shift = (centre - old.centre) * old.usable
        shift += 0 if drift.earlier_shift is None else drift.earlier_shift
        drift = replace(drift, earlier_shift=shift, learned_live=False)
    known = decoder.faults | model.training.channel_faults
    faults = {name: known.get(name, why) for name, why in surveyed.bad_channels.items()}
    return replace(
        model,
        alignment=alignment,
        mapping=replace(model.mapping, drift=drift, ignored=()),
        training=replace(model.training, channel_faults=faults),
    )


def _with_stored_spectra(today: Array, model: Model) -> Array:
    """A minute shows few of the brain's states, so the windows of the stored examples join it.

    Where a channel was not read on those days, it has today's values.
    """
    if not (stored := stored_examples(model)):
        return today
    windows = stored.X[:: model.features.n_bins].collect(lambda X: X.mean(axis=3).mT)
    was_read = windows.any(axis=1, keepdims=True)
    return np.vstack([np.where(was_read, windows, np.resize(today, windows.shape)), today])


def with_room(new: RigModel, old: RigModel) -> RigModel:
    if not (new.levels and old.levels):
        return new
    levels = replace(
        new.levels,
        texture_limit=float(_roomy(new.levels.texture_limit, old.levels.texture_limit)),
        channel_limits=_roomy(new.levels.channel_limits, old.levels.channel_limits),
        distance_limits=_roomy(new.levels.distance_limits, old.levels.distance_limits),
    )
    return replace(new, levels=levels)


def _roomy(new: Array | float, old: Array | float) -> Array:
    """A short recording shows only part of what is normal, so a limit narrows only slowly."""
    return np.asarray(np.maximum(new, old**_KEPT_OF_A_LIMIT * new ** (1 - _KEPT_OF_A_LIMIT)))
