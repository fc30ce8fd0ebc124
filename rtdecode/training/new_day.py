"""Aligning a model on a day's first minute, and finding out whether learning from it would help."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode._core.findings import code_of
from rtdecode._core.frame import Status
from rtdecode._core.progress import Stages, no_stages
from rtdecode._core.scores import mean_r, moves
from rtdecode.checks.drift import UPDATE_DUE_ABOVE
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.offline import inputs_of, run_decoder
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.training.examples import LEAST_SECONDS
from rtdecode.training.updating import update

_WORTH_AN_UPDATE = 0.03  # in R²


class DailyCheck(NamedTuple):
    """What a day's first recording shows.

    Attributes
    ----------
    aligned : Model or None
        `None` if alignment alone was refused. `why` then says why.
    drift : float
    r : float or None
        The old model's, if the recording has movement that an update can learn from.
    is_due : bool
        Whether an update is. With movement, one has been tried, and it helped.
    why : str
        The reason for that, or what is wrong with the movement.
    """

    aligned: Model | None
    drift: float
    r: float | None
    is_due: bool
    why: str


def align(model: Model, recording: Recording, stages: Stages = no_stages) -> DailyCheck:
    """Alignment uses no labels. Any movement serves only to try an update."""
    decoded = run_decoder(Decoder(model), recording, stages("Decoding"), ignore_controls=True)
    recorded = recording.positions_if_known(model.target_spec, decoded.rows)
    scored = (decoded.status != Status.WARMING_UP) & ~np.isnan(recorded).any(axis=1)
    aligned, refusal, r, drift = None, "", None, decoded.drift
    try:
        aligned = update(model, replace(inputs_of(model, recording), tracks=()), stages=stages)
        aligned = _without_advice_to_record(aligned)
    except RecordingError as error:
        refusal = str(error)

    is_due, why = bool(refusal), refusal
    if scored.sum() * model.features.hop_seconds >= LEAST_SECONDS and any(moves(recorded[scored])):
        r = mean_r(decoded.position[scored], recorded[scored])
        try:
            tried = update(model, recording, stages=stages).training.history[-1]
        except RecordingError as error:
            return DailyCheck(aligned, drift, None, False, str(error))
        if tried.r2_before is None or tried.r2_after is None:
            return DailyCheck(
                aligned, drift, None, is_due, f"{why} {' '.join(tried.notes)}".strip()
            )
        is_due = tried.kind == "learned" and tried.r2_after > tried.r2_before + _WORTH_AN_UPDATE
        if is_due:
            why = f"In a test it raised R² from {tried.r2_before:.2f} to {tried.r2_after:.2f}."
    elif not refusal and drift > UPDATE_DUE_ABOVE:
        is_due = True
        why = f"The drift is above {UPDATE_DUE_ABOVE}, and alignment makes up for only part."
    return DailyCheck(aligned, drift, r, is_due, why)


def _without_advice_to_record(model: Model) -> Model:
    """The movement was withheld on purpose, so the note that it is missing would mislead."""
    *earlier, last = model.training.history
    notes = tuple(note for note in last.notes if code_of(note) != "no_targets")
    history = (*earlier, replace(last, notes=notes))
    return replace(model, training=replace(model.training, history=history))
