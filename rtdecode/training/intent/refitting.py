"""A task's model from recordings of tasks, by the learner that a live task uses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.progress import Progress, Stages
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.offline import inputs_of
from rtdecode.model.model import Model
from rtdecode.recordings import clock
from rtdecode.recordings.events import within_bad_spans
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.task_log import holds_task, read_task_log
from rtdecode.training.intent.learner import LEAST_SECONDS, IntentLearner
from rtdecode.training.intent.time_bins import BinPicker, TimeBin
from rtdecode.training.offline import RefittingInStep

_FIRST_SHARE = 0.75


def learned_from_tasks(first: Model, recordings: Sequence[Recording], stages: Stages) -> Model:
    """Each recording is one more day for the model before it. Its test is learned from too."""
    for recording in recordings:
        if not holds_task(recording):
            raise InputError(f"{recording.name} holds no task, and the others do. Leave it out.")
    model = first
    for recording in recordings:
        model = _learned(model, recording, stages(f"Learning from {recording.name}"))
    return model


def _learned(first: Model, recording: Recording, progress: Progress) -> Model:
    log = read_task_log(recording)
    if log.rules.dimensions != len(first.coordinates):
        raise InputError(
            f"The task in {recording.name} has {log.rules.dimensions} dimensions, and the model "
            f"has {len(first.coordinates)}. Use tasks of one kind."
        )
    if len(clock.segments(recording.timestamps)) > 1:
        raise RecordingError(
            f"The clock of {recording.name} steps back, so its task cannot be matched with its "
            "ECoG. Pick a stretch with `start` and `stop`."
        )
    learner = IntentLearner(first, log.rules, recording.name, recording.simulated)
    decoder, picker, refitting = Decoder(first), BinPicker(first), RefittingInStep(first)
    seen = []
    for samples, timestamps in inputs_of(first, recording).blocks(progress):
        steps = decoder.steps(samples, timestamps)
        time_bins = [time_bin for _, frame in steps if (time_bin := picker.step(decoder, frame))]
        refitting.follow_losses(decoder)
        times = np.array([time_bin.time for time_bin in time_bins])
        is_bad = within_bad_spans(recording.events, times - first.features.window_seconds, times)
        is_valid = ~is_bad & ~log.is_paused(times)
        for time_bin, valid, *screen in zip(time_bins, is_valid, *log.screens(times), strict=True):
            seen.append(
                TimeBin(time_bin.time, time_bin.measurements, time_bin.is_ok and valid, *screen)
            )
    # A first fit finds the reaction delay, and is tested on the rest against an earlier model.
    n_first = round(_FIRST_SHARE * len(seen))
    for time_bin in seen[:n_first]:
        learner.add_bin(time_bin)
    model = learner.fit_candidate(first) or first
    for time_bin in seen[n_first:]:
        learner.add_bin(time_bin)
    is_proven = first.training.beats_chance and first.training.is_reliable and model is not first
    if is_proven and not learner.passes_test():
        note = (
            f"Nothing was learned from {recording.name}, because the model did no worse on its end "
            "than one that had learned from the rest. If control is poor, run a longer task."
        )
        kept = first.training.revised("kept", [recording.name], recording.seconds, notes=(note,))
        return replace(first, training=kept)
    if not (final := learner.fit_candidate(model)):
        raise RecordingError(
            f"{recording.name} has less than {LEAST_SECONDS:g} s of trials with a valid signal. "
            "Record a longer task, and check `start` and `stop`."
        )
    if first.training.seconds:
        revised = first.training.revised("learned", [recording.name], recording.seconds)
        final = replace(final, training=replace(final.training, history=revised.history))
    return replace(final, electrodes=dict(recording.electrodes) or final.electrodes)
