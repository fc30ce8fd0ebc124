"""A model brought to another day's signal, with no labels.

The old model decodes the recording first. That corrects the gains and follows the drift just as
it would live, so a rest or a held posture does not mislead an update either.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.frame import Status
from rtdecode._core.progress import Progress, no_progress
from rtdecode.checks.arbiter import RigModel
from rtdecode.decoding.decoder import Decoder
from rtdecode.model.alignment import Alignment
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.training.survey import survey

_MOST_MISWIRED = 0.25  # of the frames
_LEAST_OK = 0.5  # with fewer, the decoder has seen too little to follow the drift


def realigned(
    model: Model, recordings: Sequence[Recording], progress: Progress = no_progress
) -> Model:
    """With the usable channels, levels and checks of these recordings of the model's channels."""
    decoder, ok_share = _having_decoded(model, recordings[-1])
    correction = decoder.gain_correction
    corrected = [replace(each, scale=each.scale * correction) for each in recordings]
    alignment = survey(corrected, model.recipe, progress).alignment
    if alignment.rig.levels:
        alignment = before_correction(alignment, correction)
    elif (correction != 1).any():
        raise RecordingError(
            f"The gains have changed, and {recordings[-1].name} is too short to measure them. "
            "Record at least half a minute."
        )

    old, drift = model.alignment, model.mapping.drift
    alignment = replace(alignment, rig=no_stricter(alignment.rig, old.rig))
    if drift and old.rig.spectra and ok_share >= _LEAST_OK:
        centre = np.where(old.usable, old.centre + decoder.shift, alignment.centre)
        alignment = _recentred(alignment, centre.astype(np.float32))
    drift = drift and replace(drift, earlier_drift=decoder.drift, learned_live=False)
    return replace(model, alignment=alignment, mapping=replace(model.mapping, drift=drift))


def _having_decoded(model: Model, recording: Recording) -> tuple[Decoder, float]:
    """With the share of its frames that were ok. A wrong connector must not become the norm."""
    decoder, counts, reason = Decoder(model), Counter[Status](), ""
    for samples, timestamps in recording.blocks():
        for frame in decoder.push(samples, timestamps):
            counts[frame.status] += 1
            reason = frame.reason if frame.status is Status.MISWIRED else reason
    if counts[Status.MISWIRED] > _MOST_MISWIRED * counts.total():
        raise RecordingError(
            f"{recording.name} is not wired as the model expects. {reason} Then record again."
        )
    return decoder, counts[Status.OK] / max(counts.total(), 1)


def before_correction(alignment: Alignment, correction: Array) -> Alignment:
    """Steps and levels are checked on the samples as they come, and these were measured after."""
    levels = alignment.rig.levels
    assert levels
    log_gains = -np.log(correction, dtype=float)
    as_they_come = replace(levels.levels, mean=levels.levels.mean + log_gains * alignment.usable)
    rig = replace(alignment.rig, levels=replace(levels, levels=as_they_come, log_gains=log_gains))
    return replace(alignment, jump_limit=alignment.jump_limit / correction, rig=rig)


def no_stricter(new: RigModel, old: RigModel) -> RigModel:
    """A short recording shows only part of what is normal, so no limit is narrowed."""

    if not (new.levels and old.levels):
        return new
    levels = replace(
        new.levels,
        texture_limit=max(new.levels.texture_limit, old.levels.texture_limit),
        channel_limits=np.maximum(new.levels.channel_limits, old.levels.channel_limits),
        distance_limits=np.maximum(new.levels.distance_limits, old.levels.distance_limits),
    )
    return replace(new, levels=levels)


def _recentred(alignment: Alignment, centre: Array) -> Alignment:
    """The spectra are stored less the centre, and must stay where they are."""
    rig = alignment.rig
    if spectra := rig.spectra:
        mean = spectra.features.mean + np.ravel((alignment.centre - centre) * alignment.usable)
        rig = replace(rig, spectra=replace(spectra, features=replace(spectra.features, mean=mean)))
    return replace(alignment, centre=centre, rig=rig)
