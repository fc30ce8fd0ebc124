"""A session's side of learning: it feeds a learner's process, and takes and saves its models.

The session itself saves the model that is running, so the file is right whatever the learner does.
"""

import datetime
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RtdecodeError
from rtdecode._core.frame import Frame
from rtdecode._core.worker import Worker
from rtdecode.decoding.decoder import Decoder
from rtdecode.model.changes import changed_mapping, changed_model, changes_between
from rtdecode.model.file import model_from_bytes, model_to_bytes
from rtdecode.model.mapping import Mapping
from rtdecode.model.model import Model
from rtdecode.recordings.description import Output
from rtdecode.recordings.events import marker_events
from rtdecode.recordings.recording import Track
from rtdecode.recordings.task_log import Rules
from rtdecode.streaming.lsl.inlet import Inlet
from rtdecode.streaming.recorded_pose import RecordedPose
from rtdecode.streaming.session.background import NewestFile
from rtdecode.streaming.session.commands import Freeze, LearningCommand, Resume, RollBack
from rtdecode.streaming.session.feed import LearningState
from rtdecode.streaming.session.learner_process import Lost, Proposal, Refit, Running, TaskModel
from rtdecode.training.intent.learner import IntentLearner
from rtdecode.training.intent.time_bins import TimeBin
from rtdecode.training.labels.cues import source_of
from rtdecode.training.learner import LearningSettings
from rtdecode.training.offline import LossWatch
from rtdecode.training.pairing import BinPicker

if TYPE_CHECKING:
    from rtdecode.streaming.session.session import Session

MODELS_KEPT = 12  # to roll back to, besides the first

_SEND_SECONDS = 0.1
_BACKLOG = 20_000  # messages; a learner that hangs loses the oldest


class _LearnerProcess:
    """Runs a function of `learner_process`. No method waits for it, and its failure is an alarm."""

    def __init__(
        self,
        function: str,
        arguments: dict[str, object],
        save: Path | None,
        on_message: Callable[[Any], None],
        on_failure: Callable[[RtdecodeError], None],
        is_needed: bool = True,
    ) -> None:
        """Unless it `is_needed` from the start, the process begins with the first message."""
        self.has_stopped = False
        self.outbox: deque[object] = deque(maxlen=_BACKLOG)
        self.file = NewestFile(save, on_failure)
        self._on_failure, self._closing = on_failure, threading.Event()
        self._start = partial(
            Worker,
            f"rtdecode.streaming.session.learner_process:{function}",
            arguments | {"sends_files": save is not None},
            on_message,
            self._ended,
        )
        self.worker = self._start() if is_needed else None
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if not self.worker:
            self._thread.join()  # it may be starting one
        if self.worker:
            self.worker.finish(0)
        self.file.close()

    def _send(self) -> None:
        with suppress(OSError):  # the learner has ended, which `_ended` reports
            while not self._closing.wait(_SEND_SECONDS):
                if self.outbox:
                    self.worker = self.worker or self._start()
                    self.worker.send([self.outbox.popleft() for _ in range(len(self.outbox))])

    def _ended(self, error: Exception | None) -> None:
        self.has_stopped = True
        if error and not self._closing.is_set():
            self._on_failure(
                RtdecodeError(
                    f"Learning has stopped. {error} The model in use stays, and is the one that is "
                    "saved. To learn again, start anew with that."
                )
            )


@dataclass(frozen=True)
class _TakeOver(LearningCommand):
    """A proposal whose mapping is ready to run."""

    proposal: Proposal
    mapping: Mapping


class Learning:
    """Refits the model when channels are lost or return. With `settings`, it also learns from
    recorded movement, and `Controls` steers that.

    Attributes
    ----------
    is_frozen : bool
    r2 : float or None
        The running model's score on the newest block, before it was learned from.
    """

    def __init__(self, session: "Session", settings: LearningSettings | None, source: str) -> None:
        model, save = session.model, session.outputs.save
        assert model
        self.is_frozen = False
        self.r2: float | None = None
        self._session, self._model = session, model
        unchanged = changes_between(model.mapping, model.mapping)
        file = model_to_bytes(model) if save else b""
        self._first = _TakeOver(Proposal(0, unchanged, file), model.mapping)
        self._later: deque[_TakeOver] = deque(maxlen=MODELS_KEPT)
        self._n_considered, self._newest_marker = 0, dict[Inlet, str]()
        self._picker, self._watch = BinPicker(model) if settings else None, LossWatch()
        controls = session.controls
        controls.handle(_TakeOver, self._consider)
        if settings:
            controls.handle(Freeze, self._freeze)
            controls.handle(Resume, self._resume, self._require_learner)
            controls.handle(RollBack, self._roll_back, self._require_update)
        model = model.learned_from([session.subject], [datetime.date.today().isoformat()])
        arguments = {"model": model, "settings": settings or LearningSettings(), "source": source}
        self._process = _LearnerProcess(
            "learn_poses", arguments, save, self._receive, session.alarm, settings is not None
        )

    @property
    def number(self) -> int:
        """That of the update in use, or 0 for the model that the session began with."""
        return self._current.proposal.number

    @property
    def has_stopped(self) -> bool:
        """Whether the learner's process has ended."""
        return self._process.has_stopped

    @property
    def state(self) -> LearningState:
        return LearningState(self.number, self.r2, self.is_frozen, self.has_stopped)

    def listen_to(self, pose: RecordedPose | None) -> None:
        """Once the session's streams are open. They may hold the cues of states too."""
        inlets, states = self._session.inlets[1:], self._model.states[1:]
        buttons, has_cues = set(map(source_of, states)), False
        for inlet in inlets:
            outputs, description = pose.outputs_of(inlet) if pose else {}, inlet.description
            if states and description.holds_events:
                inlet.listeners.append(partial(self._see_markers, inlet))
                has_cues = True
            elif description.is_numeric:
                own = {o.target.name: o for o in description.outputs() if o.target.name in buttons}
                outputs, has_cues = outputs | own, has_cues or bool(own)
            inlet.listeners.append(partial(self._see_motion, inlet, outputs))
        if states and not has_cues:
            lack = (
                "No stream under `motion` holds cues, so the states are not learned. Add that one."
            )
            if not pose:
                raise InputError(lack)
            self._session.notes.append(lack)

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        """Frames and motion are both put on this machine's clock."""
        if not self.is_frozen and self._watch.has_news(decoder):
            self._process.outbox.append(Lost(decoder.lost))
        if self._picker and (time_bin := self._picker.step(decoder, frame)):
            time, is_ok = (
                time_bin.time + self._session.inlets[0].offset,
                time_bin.is_ok and not self.is_frozen,
            )
            self._process.outbox.append(time_bin._replace(time=time, is_ok=is_ok))

    def close(self) -> None:
        """Wait until the running model has been saved."""
        self._process.close()

    @property
    def _current(self) -> _TakeOver:
        return next(reversed(self._later.copy()), self._first)

    def _see_motion(
        self, inlet: Inlet, outputs: dict[str, Output], samples: Array, timestamps: Array
    ) -> None:
        for name, output in outputs.items():
            target, times = replace(output.target, name=name), timestamps + inlet.offset
            self._process.outbox.append(Track(target, times, output.values(samples)))

    def _see_markers(self, inlet: Inlet, samples: Array, timestamps: Array) -> None:
        """A stream with a rate repeats a code while it lasts."""
        for event in marker_events(timestamps + inlet.offset, samples, inlet.description.name):
            if not inlet.description.rate or event.label != self._newest_marker.get(inlet):
                self._process.outbox.append(event)
            self._newest_marker[inlet] = event.label

    def _receive(self, message: Proposal | float | str) -> None:
        if isinstance(message, str):
            self._session.log.alarm(message)
            return
        if not isinstance(message, Proposal):
            self.r2 = message
            return
        try:
            mapping = changed_mapping(self._model.mapping, message.changes)
            self._session.controls.submit(_TakeOver(message, mapping))
        except RtdecodeError as error:
            self._session.alarm(error)

    def _consider(self, new: _TakeOver) -> str | None:
        self._n_considered = new.proposal.number
        if self.is_frozen:
            self._tell_learner()
            return None
        self._later.append(new)
        self._run_current()
        if note := new.proposal.note:
            self._session.log.alarm(note)
        return None if note else f"Update {self.number} has taken over."

    def _freeze(self, command: Freeze) -> str:
        self.is_frozen = True
        return "Learning is frozen."

    def _resume(self, command: Resume) -> str:
        self.is_frozen, self._watch = False, LossWatch()
        return "Learning goes on."

    def _roll_back(self, command: RollBack) -> str:
        """What came after that model is forgotten."""
        self.is_frozen = True
        self._later.pop()
        self._run_current()
        model = f"update {self.number}" if self.number else "the first model"
        return f"Rolled back to {model}. Learning is frozen."

    def _require_learner(self, command: Resume) -> None:
        if self.has_stopped:
            raise InputError("The learner has stopped. To learn again, start a new session.")

    def _require_update(self, command: RollBack) -> None:
        if not self._later:
            raise InputError("There is no update to roll back: the first model is running.")

    def _run_current(self) -> None:
        current = self._current
        self._session.loop.set_mapping(current.mapping, current.proposal.changes)
        self._process.file.replace_with(current.proposal.file)
        self._tell_learner()

    def _tell_learner(self) -> None:
        numbers = (0, *(each.proposal.number for each in self._later))
        self._process.outbox.append(Running(numbers, self._n_considered))


class TaskLearning:
    """The `Refitting` of a live task. If it fails, the task goes on with the model that it has.

    Attributes
    ----------
    taken : TaskModel or None
        The model that `take` last gave.
    """

    def __init__(
        self,
        first: Model,
        rules: Rules,
        source: str,
        simulated: bool,
        save: Path | None,
        on_failure: Callable[[RtdecodeError], None],
        on_note: Callable[[str], None],
    ) -> None:
        self._on_note = on_note
        self.taken: TaskModel | None = None
        self._newest, self._is_asked = replace(first, experience=None), False
        self._ready: tuple[Model, TaskModel] | None = None
        arguments: dict[str, object] = {"learner": IntentLearner(first, rules, source, simulated)}
        self._process = _LearnerProcess("learn_intents", arguments, save, self._receive, on_failure)

    @property
    def is_busy(self) -> bool:
        return self._is_asked and not self._process.has_stopped

    def add(self, time_bin: TimeBin) -> None:
        self._process.outbox.append(time_bin)

    def ask(self, lost: tuple[str, ...] | None = None) -> None:
        self._is_asked = True
        self._process.outbox.append(Refit(lost))

    def take(self) -> Model | None:
        if not self._ready:
            return None
        (model, self.taken), self._ready, self._is_asked = self._ready, None, False
        self._process.file.replace_with(self.taken.file)
        return model

    def close(self, notes: tuple[str, ...], failed_test: bool) -> None:
        """Wait until the running model has been saved with these notes, and its test's result."""
        if self.taken and self.taken.file and notes:
            model = model_from_bytes(self.taken.file)
            notes = model.training.notes + notes
            training = replace(model.training, notes=notes, failed_test=failed_test)
            self._process.file.replace_with(model_to_bytes(replace(model, training=training)))
        self._process.close()

    def _receive(self, message: TaskModel | Refit | str) -> None:
        if isinstance(message, str):
            self._on_note(message)
        elif isinstance(message, TaskModel):
            self._newest = changed_model(self._newest, message.changes)
            self._ready = self._newest, message
        else:
            self._is_asked = False
