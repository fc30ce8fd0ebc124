"""A reaching task on a live stream: from the amplifier to the screen and the recording."""

import datetime
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from rtdecode._core.channels import match_channels
from rtdecode._core.errors import InputError, MismatchError
from rtdecode._core.files import require_writable
from rtdecode._core.findings import Finding
from rtdecode._core.frame import Frame
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.display import Update
from rtdecode.model.model import Model
from rtdecode.model.recipe import Montage
from rtdecode.model.summary import model_warnings
from rtdecode.recordings import task_log
from rtdecode.recordings.description import Channel, Description, motion_channels
from rtdecode.recordings.events import TASK_EVENTS
from rtdecode.recordings.operator_log import Kind
from rtdecode.recordings.task_log import (
    CURSOR_NAME,
    CURSOR_TYPE,
    Entry,
    Rules,
    point_targets,
)
from rtdecode.streaming.lsl.discovery import find_stream, require_unused
from rtdecode.streaming.lsl.inlet import Inlet
from rtdecode.streaming.lsl.outlet import Outlet
from rtdecode.streaming.session import log
from rtdecode.streaming.session.commands import Assist, Skip, Stop
from rtdecode.streaming.session.cursor import Screen
from rtdecode.streaming.session.learner_process import TaskModel
from rtdecode.streaming.session.learning import TaskLearning
from rtdecode.streaming.session.recorder import RecordedStream, Recorder
from rtdecode.streaming.session.session import Outputs, Session, session_subject
from rtdecode.tasks.protocol import TaskProtocol
from rtdecode.tasks.reach import ReachTask, first_model
from rtdecode.tasks.scene import TaskScene

_Send = Callable[[list[Any], float], None]

_FAREWELL_SECONDS = 2.0  # for which the person sees that the task is over


class TaskStreams(ExitStack):
    """The events are a marker stream of JSON. The other stream has a sample for each hop."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._no_target = [np.nan] * rules.dimensions
        points = (
            *point_targets("cursor", rules.dimensions),
            *point_targets("target", rules.dimensions),
        )
        self._channels = (*motion_channels(points), Channel("assistance", "Value"))
        self._for_events: list[_Send] = []
        self._for_cursor: list[_Send] = []

    def add_streams(self, recorder: Recorder) -> None:
        events, cursor = map(recorder.add_own, self._descriptions(TASK_EVENTS, CURSOR_NAME))
        self._for_events.append(lambda line, time: _store(events, [line[0].encode()], time, object))
        self._for_cursor.append(lambda sample, time: _store(cursor, sample, time, float))

    def publish(self, name: str) -> None:
        """As `name`, and "`name`-cursor"."""
        descriptions = self._descriptions(name, f"{name}-cursor")
        for description, senders in zip(
            descriptions, (self._for_events, self._for_cursor), strict=True
        ):
            require_unused(description.name)
            senders.append(self.enter_context(closing(Outlet(description))).push_one)

    def send(self, entries: Sequence[Entry], scene: TaskScene, time: float) -> None:
        for entry in entries:
            for send in self._for_events:
                send([msgspec.json.encode(entry).decode()], time)
        target = self._no_target if scene.target is None else scene.target.tolist()
        for send in self._for_cursor:
            send([*scene.cursor.tolist(), *target, scene.assistance], time)

    def _descriptions(self, events: str, cursor: str) -> tuple[Description, Description]:
        """Neither declares a rate, so no reader evens out their timestamps."""
        return (
            Description(events, "Markers", 0.0, (Channel("event", "JSON"),), "string"),
            Description(cursor, CURSOR_TYPE, 0.0, self._channels, "double64"),
        )


def _store(stream: RecordedStream, sample: list[Any], time: float, kind: type) -> None:
    stream.samples(np.array([sample], kind), np.array([time]))


@dataclass(frozen=True)
class TaskSettings:
    """The arguments of `ReachTask` that a stream does not give, and the inputs to use.

    Channels that are `bad` are left out of a new model, and masked for an earlier one.
    """

    stream: str
    model: Model | None = None
    dimensions: int | None = None
    protocol: TaskProtocol | None = None
    seed: int = 0
    channels: Sequence[str] | None = None
    bad: Collection[str] = ()
    extra: Sequence[str] = ()
    click: bool = False


class LiveTask:
    """The observer that makes a `session` a task. Enter that in a `with`, and then call `open`.

    The task pauses while the output is held, and stops the session soon after its protocol is
    complete. Of `outputs`, `save` gets each model that takes over, and `publish` names the task's
    marker stream. No frames are published, since the cursor of a task is partly the computer's.
    """

    def __init__(
        self,
        settings: TaskSettings,
        outputs: Outputs,
        on_alarm: Callable[[str], None],
        on_entry: Callable[[log.Entry], None] = lambda entry: None,
    ) -> None:
        if outputs.save:
            require_writable(outputs.save, outputs.force)
        first, description = _first_model(settings, outputs.publish)
        subject = session_subject(first, outputs, description.subject)
        self._first = first.learned_from([subject], [datetime.date.today().isoformat()])
        self._simulated = description.simulated
        recorded = Outputs(record=outputs.record, force=outputs.force, subject=subject)
        self.session = Session(self._first, recorded, on_alarm, on_entry)
        self._settings, self._outputs = settings, outputs
        self._learner: TaskLearning | None = None
        self._n_sent, self._finished_hops = 0, 0

    @property
    def has_saved(self) -> bool:
        """Whether there has been a model to save."""
        return self._learner is not None and self._learner.taken is not None

    @property
    def warnings(self) -> list[str]:
        """What should be known before relying on the model that has been saved."""
        return model_warnings(self.task.model) if self.has_saved else []

    def open(self) -> Self:
        settings, first, session = self._settings, self._first, self.session
        self.task = ReachTask(
            first.channels,
            first.rate,
            model=first,
            seed=settings.seed,
            protocol=settings.protocol,
            refitting=self._start_learner,
        )
        self._streams = session.enter_context(TaskStreams(self.task.rules))
        if (name := self._outputs.publish) is not None:
            self._streams.publish(name)
        self.add_streams = self._streams.add_streams
        session.observers.add(self)
        session.live(
            settings.stream, extra=settings.extra, marked=settings.bad, decoder=self.task.decoder
        )
        session.scene = replace(session.scene, shows_target=True)
        session.recorded_pose = lambda: self.task.scene.target
        session.controls.handle(Skip, self._skip)
        session.controls.handle(Assist, self._assist)
        self._noted = self.task.model
        self._note(TaskModel.of(None, self._noted, with_file=False))
        return self

    def show_scenes(self, deliver: Callable[[TaskScene], None]) -> None:
        """Keep the person's screen up to date. `deliver` may block, and raise `OSError`."""
        self.session.observers.add(self.session.enter_context(closing(Screen(deliver, self.task))))

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        assert self._learner
        task, session = self.task, self.session
        task.see_frame(frame)
        is_new = task.model.mapping is not self._noted.mapping
        if is_new or decoder.guidance != session.loop.control.guidance:
            self._note(self._learner.taken if is_new else None)
            self._noted = task.model
        entries = [entry for _, entry in task.entries[self._n_sent :]]
        self._n_sent += len(entries)
        self._streams.send(entries, task.scene, frame.time + session.inlets[0].offset)
        for entry in entries:
            if isinstance(entry, task_log.Update):
                session.log.add(Kind.UPDATE, f"{entry.described}.")
            elif isinstance(entry, task_log.End):
                session.log.add(Kind.STATUS, "The protocol is complete.")
        self._finished_hops += task.is_finished
        if self._finished_hops * task.rules.hop_seconds >= _FAREWELL_SECONDS:
            session.controls.submit(Stop())

    def annotate(self, update: Update) -> Update:
        """Before the first model there is no level of training to draw the tensor against."""
        if self.task.model.training.seconds:
            return update
        return replace(update, has_model=False, tensor=None)

    def _note(self, new: TaskModel | None) -> None:
        """For the recording: the decoder has just been given its guidance, and any new model."""
        model = {"model_id": new.identity, "task_model": new.changes} if new else {}
        self.session.loop.change(guidance=self.task.decoder.guidance, **model)

    def _skip(self, command: Skip) -> str:
        self.task.skip()
        return "Skipped."

    def _assist(self, command: Assist) -> str:
        self.task.set_assistance(command.share)
        if command.share is None:
            return "The assistance fades by itself."
        return f"The assistance is fixed at {command.share:.0%}, except in a test."

    def _start_learner(self, first: Model, rules: Rules) -> TaskLearning:
        source, save = self._settings.stream, self._outputs.save
        self._learner = TaskLearning(
            first, rules, source, self._simulated, save, self.session.alarm, self.session.log.alarm
        )
        self.session.callback(self._close_learner, self._learner)
        return self._learner

    def _close_learner(self, learner: TaskLearning) -> None:
        if self.session.inlets and self.task.scene.phase != "finished":
            self.session.log.add(Kind.CONTROL, "Stopped before the end of the protocol.")
        scores = self.task.scores if self.has_saved else None
        is_worth_noting = scores and (scores.test or not scores.is_complete)
        learner.close(
            (scores.verdict,) if scores and is_worth_noting else (),
            self.task.model.training.failed_test,
        )


def _first_model(settings: TaskSettings, publish: str | None) -> tuple[Model, Description]:
    """With the stream's header."""
    with closing(Inlet(find_stream(settings.stream, unused=publish))) as inlet:
        description = inlet.description
    if not description.is_numeric:
        raise MismatchError(Finding("text_stream", name=description.name))
    inputs = description.inputs()
    names = inputs.names
    if settings.channels:
        if settings.model:
            raise InputError("A model keeps its channels. Leave out either it or `channels`.")
        places = match_channels(settings.channels, names, f"The stream {description.name}")
        names = tuple(names[place] for place in places)
    if not settings.model:
        names = tuple(name for name in names if name not in settings.bad)
    montage = Montage(names, description.rate, 0 if inputs.named else len(inputs.names))
    return first_model(montage, settings.dimensions, settings.model, settings.click), description
