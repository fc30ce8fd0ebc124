"""Decoding a whole recording, through the same `Decoder` as a live stream."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from rtdecode._core.ahead import one_ahead
from rtdecode._core.arrays import Array
from rtdecode._core.channels import BAD, left_out_notes
from rtdecode._core.errors import RecordingError, require_type
from rtdecode._core.frame import REST, Frame, Status
from rtdecode._core.progress import Progress, no_progress
from rtdecode._core.words import listed
from rtdecode.decoding.back_stages import (
    CONFIDENCE,
    EVIDENCE,
    HAS_OWN_REASON,
    POSITION,
    PRESSES,
    REASONS,
    ROW,
    STATE,
    STATUS,
    TIME,
    Batch,
)
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.front_stages import OK, STATUSES
from rtdecode.decoding.notes import masked_listed
from rtdecode.decoding.schedule import Schedule
from rtdecode.model.model import Model
from rtdecode.recordings.fingerprints import fingerprints, seen_share
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.subjects import strangers

_OFTEN_MASKED = 0.1  # of the frames


@dataclass(frozen=True, eq=False)
class Decoded:
    """A recording's frames, as columns.

    Attributes
    ----------
    time, status, confidence : array of shape (n_frames,)
        As in `Frame`.
    position : array of shape (n_frames, n_coordinates)
    velocity : array of shape (n_frames, n_coordinates)
    state, presses, evidence : array of shape (n_frames,)
        As in `Frame`.
    reasons : dict
        How many frames were not ok for each reason, the commonest first.
    rows : array of shape (n_frames,)
        Each frame's newest sample, as an index into the recording.
    drift : float
        `Decoder.drift` at the end.
    trained_on : float
        The share of the recording that was in the model's training data.
    notes : tuple of str
        Whether the holds and output settings of a live session were applied, and what was masked.
    often_masked : dict of str to str
        The channels that the recording marks bad, each with how, and those that were masked in
        over a tenth of the frames, with "".
    """

    time: Array
    status: Array
    confidence: Array
    position: Array
    velocity: Array
    state: Array
    presses: Array
    evidence: Array
    reasons: dict[str, int]
    rows: Array
    trained_on: float
    drift: float
    notes: tuple[str, ...] = ()
    often_masked: dict[str, str] = field(default_factory=dict)

    @property
    def status_counts(self) -> dict[str, int]:
        """How many frames have each status that occurs."""
        counts = {status.value: int((self.status == status).sum()) for status in Status}
        return {status: count for status, count in counts.items() if count}


class Watcher(Protocol):
    def see_samples(self, samples: Array) -> None: ...

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        """Called just after each frame."""


def inputs_of(model: Model, recording: Recording) -> Recording:
    """The recording with just the model's channels, in the model's order."""
    require_type(model, Model, "load_model")
    require_type(recording, Recording, "read_recording")
    montage, named = model.recipe.montage, recording.named
    offered = recording.with_auxiliary(model.channels, None if named else montage.n_unnamed)
    places = montage.find_channels(offered.channels, named, recording.rate, recording.name)
    return replace(offered.pick_places(places), channels=model.channels)


def other_subject_notes(model: Model, recording: Recording) -> list[str]:
    if not strangers([recording.subject], model.subjects):
        return []
    return [
        f"{recording.name} is of the subject {recording.subject}, and the model is of "
        f"{listed(model.subjects)}. Check that you meant that."
    ]


def run_decoder(
    decoder: Decoder,
    recording: Recording,
    progress: Progress = no_progress,
    watcher: Watcher | None = None,
    *,
    ignore_controls: bool = False,
    on_loss: Callable[[Decoder], None] | None = None,
) -> Decoded:
    """Drive a new decoder through a recording. The public `decode` describes the arguments.

    `on_loss` is called when `decoder.lost` changes, unless a live session's controls are repeated.
    """
    model, lost = decoder.model, decoder.lost
    inputs = inputs_of(model, recording)
    schedule = Schedule(model, replace(recording, controls=()) if ignore_controls else recording)
    batches: list[Batch] = []
    hashes, n_read = [], 0
    blocks = inputs_of(model, schedule.recording).blocks()
    read = ((*block, fingerprints(block[0], model.rate)) for block in blocks)
    with threadpool_limits(1):  # the matrices are small, and idle BLAS threads spin
        for samples, timestamps, own_hashes in one_ahead(read):
            hashes.append(own_hashes)
            if watcher:
                watcher.see_samples(samples)
            for batch in schedule.batches(
                decoder, samples, timestamps, one_by_one=watcher is not None
            ):
                batches.append(batch)
                if watcher:
                    watcher.see_frame(decoder, batch.first)
                if on_loss and lost != (lost := decoder.lost) and not schedule.is_repeated:
                    on_loss(decoder)
            progress((n_read := n_read + len(samples)) / len(inputs.timestamps))
    if not batches:
        raise RecordingError(f"{recording.name} is shorter than one hop. Decode a longer stretch.")

    table = np.concatenate([batch.table for batch in batches])
    position, velocity = (part.copy() for part in np.hsplit(table[:, POSITION:], 2))
    notes = [*schedule.notes, *left_out_notes(model.channels, recording.left_out)]
    notes += other_subject_notes(model, recording)
    if masked := _often_masked(model, inputs, batches):
        notes.append(
            f"Often masked, and filled in from the other channels: {masked_listed(masked)}."
        )
    return Decoded(
        time=table[:, TIME].copy(),
        status=np.array([status.value for status in STATUSES])[table[:, STATUS].astype(int)],
        confidence=table[:, CONFIDENCE].copy(),
        position=position,
        velocity=velocity,
        state=np.array(model.states or [REST])[table[:, STATE].astype(int)],
        presses=table[:, PRESSES].astype(int),
        evidence=table[:, EVIDENCE].copy(),
        reasons=_commonest_reasons(batches, table),
        rows=table[:, ROW].astype(int),
        trained_on=seen_share(np.concatenate(hashes), model.training.fingerprints),
        drift=decoder.drift,
        notes=tuple(notes),
        often_masked=masked,
    )


def _often_masked(model: Model, inputs: Recording, batches: list[Batch]) -> dict[str, str]:
    """A channel that is marked bad reads as NaN, so it is masked even if no frame is ok."""
    marked = compress(model.channels, np.isnan(inputs.scale) & model.alignment.usable)
    masked = {name: inputs.left_out.get(name, BAD) for name in marked}
    counts = Counter(
        name for b in batches if b.masked and b.table[0, STATUS] == OK for name in b.masked
    )
    least = _OFTEN_MASKED * sum(len(batch.table) for batch in batches)
    return masked | {
        name: "" for name, n in counts.most_common() if n > least and name not in masked
    }


def _commonest_reasons(batches: list[Batch], table: Array) -> dict[str, int]:
    reasons = Counter[str]()
    for code, n in enumerate(np.bincount(table[table[:, HAS_OWN_REASON] == 0, STATUS].astype(int))):
        reasons[REASONS[code]] += int(n)
    for batch in batches:
        if batch.reason:
            reasons[batch.reason] += int(batch.table[:, HAS_OWN_REASON].sum())
    return {reason: n for reason, n in reasons.most_common() if reason and n}
