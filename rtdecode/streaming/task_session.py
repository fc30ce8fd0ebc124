"""A reaching task on a live stream: from the amplifier to the screen and the recording."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Self

from rtdecode._core.channels import match_channels
from rtdecode._core.errors import InputError, MismatchError
from rtdecode._core.files import require_writable
from rtdecode._core.findings import Finding
from rtdecode._core.frame import Frame, Status
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.display import Update
from rtdecode.model.model import Model
from rtdecode.model.recipe import Montage
from rtdecode.model.summary import model_warnings
from rtdecode.recordings.task_log import Entry, Rules
from rtdecode.streaming.discovery import find_stream
from rtdecode.streaming.event_log import EventLog
from rtdecode.streaming.inlet import Inlet
from rtdecode.streaming.recorder import Recorder
from rtdecode.streaming.session import Outputs, Session
from rtdecode.streaming.task_learning import TaskLearning, for_recording
from rtdecode.streaming.task_streams import TaskStreams
from rtdecode.tasks.protocol import TaskProtocol
from rtdecode.tasks.reach import ReachTask, first_model
from rtdecode.tasks.scene import TaskScene

_FAREWELL_SECONDS = 2.0  # for which the person sees that the task is over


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


class TaskSession(Session):
    """Call `open` inside a `with`. The task pauses while `controls` hold the output.

    Of `outputs`, `save` gets each model that takes over, and `publish` names the task's marker
    stream. No frames are published, since the cursor of a task is partly the computer's.

    Attributes
    ----------
    task : ReachTask
        Any thread may call its `skip` and `set_assistance`.
    on_entry : callable
        Told of each event, on the decoding thread.
    """

    def __init__(
        self,
        settings: TaskSettings,
        outputs: Outputs,
        on_alarm: Callable[[str], None],
        log: EventLog | None = None,
    ) -> None:
        if outputs.save:
            require_writable(outputs.save, outputs.force)
        first, self._simulated = _first_model(settings, outputs.publish)
        super().__init__(first, Outputs(record=outputs.record, force=outputs.force), on_alarm, log)
        self.on_entry: Callable[[Entry], None] = lambda entry: None
        self._settings, self._task_outputs = settings, outputs
        self._learner: TaskLearning | None = None
        self._n_sent, self._finished_hops = 0, 0
        self._stop = threading.Event()

    @property
    def has_saved(self) -> bool:
        """Whether there has been a model to save."""
        return self._learner is not None and self._learner.taken is not None

    @property
    def warnings(self) -> list[str]:
        """What should be known before relying on the model that has been saved."""
        return model_warnings(self.task.model) if self.has_saved else []

    def open(self) -> Self:
        settings, first = self._settings, self._model
        self.task = ReachTask(
            first.channels,
            first.rate,
            model=first,
            seed=settings.seed,
            protocol=settings.protocol,
            refitting=self._start_learner,
        )
        self._streams = self.enter_context(TaskStreams(self.task.rules))
        if (name := self._task_outputs.publish) is not None:
            self._streams.publish(name)
        self.live(settings.stream, extra=settings.extra, marked=settings.bad)
        self.scene = replace(self.scene, shows_target=True)
        self._recorded = lambda: self.task.scene.target
        self._noted = self.task.model
        self.controls.note_task(
            0, None, self.task.decoder.guidance, for_recording(None, self._noted)
        )
        self.loop.on_frame = self._see_frame
        return self

    def show_scenes(self, deliver: Callable[[TaskScene], None]) -> None:
        """Keep the person's screen up to date. `deliver` may block, and raise `OSError`."""
        screen = _Screen(self.task, deliver)
        self.callback(screen.close)
        self.loop.add_sink(screen)

    def run(self, stop: threading.Event, seconds: float | None = None) -> None:
        """It sets `stop` itself, soon after the protocol is complete."""
        self._stop = stop
        super().run(stop, seconds)

    def _start_learner(self, first: Model, rules: Rules) -> TaskLearning:
        source, save = self._settings.stream, self._task_outputs.save
        self._learner = TaskLearning(first, rules, source, self._simulated, save, self._alarm)
        self.callback(self._close_learner, self._learner)
        return self._learner

    def _close_learner(self, learner: TaskLearning) -> None:
        scores = self.task.scores if self.has_saved else None
        is_worth_noting = scores and (scores.test or not scores.is_complete)
        learner.close((scores.verdict,) if scores and is_worth_noting else ())

    def _annotate(self, update: Update) -> Update:
        """Before the first model there is no level of training to draw the tensor against."""
        update = super()._annotate(update)
        if self.task.model.training.seconds:
            return update
        return replace(update, has_model=False, tensor=None)

    def _live_decoder(self) -> Decoder:
        return self.task.decoder

    def _add_own_streams(self, recorder: Recorder) -> None:
        self._streams.record(recorder)

    def _see_frame(self, decoder: Decoder, frame: Frame) -> None:
        assert self._learner
        task = self.task
        task.see_frame(frame)
        new, self._noted = None if task.model is self._noted else self._learner.taken, task.model
        self.controls.note_task(decoder.n_samples, frame.time, decoder.guidance, new)
        entries = [entry for _, entry in task.entries[self._n_sent :]]
        self._n_sent += len(entries)
        self._streams.send(entries, task.scene, frame.time + self._inlet.offset)
        for entry in entries:
            self.on_entry(entry)
        self._finished_hops += task.is_finished
        if self._finished_hops * task.rules.hop_seconds >= _FAREWELL_SECONDS:
            self._stop.set()


class _Screen:
    """A sink that hands on the newest scene from a thread of its own, and drops any older."""

    def __init__(self, task: ReachTask, deliver: Callable[[TaskScene], None]) -> None:
        self._task, self._deliver = task, deliver
        self._newest: TaskScene | None = None
        self._has_news, self._is_closing = threading.Event(), False
        threading.Thread(target=self._run, daemon=True).start()

    def send(self, frames: Sequence[Frame]) -> None:
        scene, frame = self._task.scene, frames[-1]
        is_stalled = frame.status is Status.STALLED
        self._newest = replace(scene, pause=frame.reason) if is_stalled else scene
        self._has_news.set()

    def close(self) -> None:
        self._is_closing = True
        self._has_news.set()

    def _run(self) -> None:
        with suppress(OSError):  # the window has gone
            while self._has_news.wait() and not self._is_closing:
                self._has_news.clear()
                if self._newest:
                    self._deliver(self._newest)


def _first_model(settings: TaskSettings, publish: str | None) -> tuple[Model, bool]:
    """With whether the stream is simulated."""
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
    return first_model(montage, settings.dimensions, settings.model), description.simulated
