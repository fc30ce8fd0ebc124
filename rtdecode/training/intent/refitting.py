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
from rtdecode.training.intent.moments import MomentPicker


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
    learner = IntentLearner(first, log.rules, recording.name, recording.simulated, kind="learned")
    decoder, picker = Decoder(first), MomentPicker(first)
    for samples, timestamps in inputs_of(first, recording).blocks(progress):
        steps = decoder.steps(samples, timestamps)
        moments = [moment for _, frame in steps if (moment := picker.step(decoder, frame))]
        times = np.array([moment.time for moment in moments])
        is_bad = within_bad_spans(recording.events, times - first.features.window_seconds, times)
        is_sound = ~is_bad & ~log.is_paused(times)
        for moment, sound, *screen in zip(moments, is_sound, *log.screens(times), strict=True):
            cursor, target, is_asked = screen
            learner.add(
                moment._replace(
                    is_ok=moment.is_ok and sound, cursor=cursor, target=target, is_asked=is_asked
                )
            )
    # The first fit finds the reaction delay, and the second one's labels have it.
    if not (learner.refit() and (model := learner.refit())):
        raise RecordingError(
            f"{recording.name} has less than {LEAST_SECONDS:g} s of trials with a sound signal. "
            "Record a longer task, and check `start` and `stop`."
        )
    return replace(model, electrodes=dict(recording.electrodes) or model.electrodes)
