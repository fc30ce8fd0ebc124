"""Aligning a model on a day's first minute, and judging whether it must learn anew too."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode._core.findings import code_of
from rtdecode._core.frame import Status
from rtdecode._core.progress import Stages, no_stages
from rtdecode._core.scores import mean_r, moves
from rtdecode.checks.drift import UPDATE_DUE_ABOVE
from rtdecode.decoding.offline import decode, inputs_of
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.training.updating import update

_MOST_LOST_R = 0.1  # against the model's cross-validated r
_LEAST_OK = 0.8  # of the frames
_LEAST_SECONDS = 10.0  # of movement, which is what an update needs


class Morning(NamedTuple):
    """What a day's first recording shows.

    Attributes
    ----------
    aligned : Model or None
        `None` if alignment alone was refused. `why_due` then says why.
    drift : float
    r : float or None
        The old model's, if the recording has the movement, so that an update can learn from it.
    why_due : str
        Why an update is due, or "" if none is.
    """

    aligned: Model | None
    drift: float
    r: float | None
    why_due: str


def align(model: Model, recording: Recording, stages: Stages = no_stages) -> Morning:
    """Alignment uses no labels. Any movement serves only to score the model as it was."""
    decoded = decode(model, recording, stages("Decoding"), ignore_controls=True)
    recorded = recording.positions_if_known(model.target_spec, decoded.rows)
    judged = decoded.status != Status.WARMING_UP
    scored = judged & ~np.isnan(recorded).any(axis=1)
    r = None
    if scored.sum() * model.features.hop_seconds >= _LEAST_SECONDS and any(moves(recorded[scored])):
        r = mean_r(decoded.position[scored], recorded[scored])
    try:
        aligned = update(model, replace(inputs_of(model, recording), tracks=()), stages=stages)
    except RecordingError as error:
        return Morning(None, decoded.drift, r, str(error))

    ok_share = (decoded.status == Status.OK).sum() / max(judged.sum(), 1)
    why_due = ""
    if decoded.drift > UPDATE_DUE_ABOVE:
        why_due = f"The drift is above {UPDATE_DUE_ABOVE}, and alignment makes up for only part."
    elif r is not None and r < model.training.cv_r - _MOST_LOST_R:
        why_due = f"The model's r has fallen from {model.training.cv_r:.2f} to {r:.2f}."
    elif ok_share < _LEAST_OK:
        why_due = f"Only {ok_share:.0%} of the frames were ok."
    return Morning(_without_advice_to_record(aligned), decoded.drift, r, why_due)


def _without_advice_to_record(model: Model) -> Model:
    """The movement was withheld on purpose, so the note that it is missing would mislead."""
    *earlier, last = model.training.history
    notes = tuple(note for note in last.notes if code_of(note) != "no_targets")
    history = (*earlier, replace(last, notes=notes))
    return replace(model, training=replace(model.training, history=history))
