"""Repeating a live session's holds, policies and updates, at the samples where they took effect."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.frame import Frame, Status
from rtdecode.decoding.back_stages import HAS_OWN_REASON, HELD, ROW, STATUS, Batch
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.front_stages import STATUSES
from rtdecode.model.changes import changed_mapping, changed_model
from rtdecode.model.file import model_ids
from rtdecode.model.mapping import Mapping
from rtdecode.model.model import Model
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.recordings.controls import Control
from rtdecode.recordings.recording import Recording

_LATE = (
    "These samples reached the live session too late, so their frames did not go out. Check the "
    "load on the computers and the network."
)


class _Change(NamedTuple):
    n_samples: int
    policy: OutputPolicy
    control: Control


class Schedule:
    """Drives a new decoder through a recording. `notes` say what is repeated, or why nothing is.

    A setting in which `model` differs from the model of the live session was changed on purpose,
    and wins over the recorded one. Take the samples from `recording`, in which a channel that was
    marked bad for only part of the time is whole.
    """

    def __init__(self, model: Model, recording: Recording) -> None:
        self.notes: list[str] = []
        self._changes: deque[_Change] = deque()
        self._n_samples = recording.first_row
        self._late, self._mapping = False, model.mapping
        self._was_held = self._is_held = False  # in the recording, and by the present operator
        self._marked: tuple[str, ...] | None = None
        self.recording, self.is_repeated = recording, False
        self._task_model: Model | None = None
        controls, name = recording.controls, recording.name
        if not controls:
            return
        if model_ids(model).isdisjoint(control.model_id for control in controls):
            self.notes.append(
                f"{name} was decoded live with another model, so its recorded holds and output "
                "settings are not applied. Use that model to get the frames that went out."
            )
            return
        try:
            self._changes = deque([_change(model, control) for control in controls])
        except (InputError, TypeError) as error:
            self.notes.append(
                f"The holds and output settings in {name} cannot be used ({error}), and are not "
                "applied. Use the release of rtdecode that recorded it."
            )
        self.is_repeated = bool(self._changes)
        if self._changes and controls[0].marked is not None:
            scales = zip(recording.channels, recording.scale, strict=True)
            scale = [recording.unmarked_scale.get(channel, own) for channel, own in scales]
            self.recording = replace(recording, scale=np.array(scale, recording.scale.dtype))
        if self._changes and controls[0].task_model:
            outcome = "so the cursor is the one that was shown"
            if recording.first_row:
                outcome = (
                    "but from `start` the cursor begins afresh, and differs from the one shown"
                )
            self.notes.append(
                f"{name} holds a task. Its assistance, pauses and updates are applied, {outcome}. "
                "To run this model frozen and unassisted, use `ignore_controls`."
            )
        elif any(each.control.hold or each.policy != model.output for each in self._changes):
            self.notes.append(
                f"The holds and output settings that {name} recorded are applied, as they were "
                "live. To decode without them, use `ignore_controls`."
            )
        if any(change.control.update for change in self._changes):
            self.notes.append(
                f"The model learned while {name} was recorded, and its updates are applied as they "
                "were live. To decode without them, use `ignore_controls`."
            )

    def set_hold(self, decoder: Decoder, held: bool) -> None:
        """Hold the replay itself, on top of the holds that were recorded."""
        self._is_held = held
        decoder.operator_hold = held or self._was_held

    def steps(
        self, decoder: Decoder, samples: Array, timestamps: Array
    ) -> Iterator[tuple[int, Frame]]:
        """Like `Decoder.steps`."""
        for batch in self.batches(decoder, samples, timestamps, one_by_one=True):
            yield int(batch.table[0, ROW]), batch.first

    def batches(
        self, decoder: Decoder, samples: Array, timestamps: Array, one_by_one: bool
    ) -> Iterator[Batch]:
        """Like `Decoder.batches`."""
        changes = self._changes
        while len(samples):
            while changes and changes[0].n_samples <= self._n_samples:
                self._apply(decoder, changes.popleft())
            n = len(samples)
            if changes:
                n = min(n, changes[0].n_samples - self._n_samples)
            masked = with_marks(samples[:n], decoder.model, self._marked)
            for batch in decoder.batches(masked, timestamps[:n], one_by_one or self._late):
                if self._late and batch.table[0, STATUS] == HELD:
                    batch.table[0, [STATUS, HAS_OWN_REASON]] = STATUSES.index(Status.STALLED), True
                    batch = batch._replace(reason=_LATE)
                yield batch
            self._n_samples += n
            samples, timestamps = samples[n:], timestamps[n:]

    def _apply(self, decoder: Decoder, change: _Change) -> None:
        control = change.control
        if control.update:
            set_mapping(decoder, changed_mapping(self._mapping, control.update))
        if control.task_model:
            self._task_model = changed_model(self._task_model, control.task_model)
            decoder.set_model(self._task_model)
        if control.guidance:
            decoder.guide(control.guidance)
        if change.policy != decoder.model.output:
            decoder.set_output(change.policy)
        self._late, self._marked = control.late, control.marked
        self._was_held = control.hold or control.late
        self.set_hold(decoder, self._is_held)


def with_marks(samples: Array, model: Model, marked: Collection[str] | None) -> Array:
    """A channel that is marked bad reaches the decoder as NaN."""
    if not marked:
        return samples
    return np.where([name in marked for name in model.channels], np.float32("nan"), samples)


def set_mapping(decoder: Decoder, mapping: Mapping) -> None:
    decoder.set_model(replace(decoder.model, mapping=mapping, experience=None))


def with_settings(model: Model, **settings: Any) -> Model:
    """The model with these fields of its `OutputPolicy` changed."""
    return replace(model, output=replace(model.output, **settings))


def overruled(recording: Recording, **settings: Any) -> Recording:
    """The recording, with these fields in place of those in each policy that it recorded."""
    controls = [msgspec.structs.replace(c, output=c.output | settings) for c in recording.controls]
    return replace(recording, controls=tuple(controls))


def _change(model: Model, control: Control) -> _Change:
    own = asdict(model.output)
    on_purpose = {
        k: value for k, value in own.items() if control.model_output.get(k, value) != value
    }
    policy = with_settings(model, **control.output | on_purpose).output
    return _Change(control.n_samples, policy, control)
