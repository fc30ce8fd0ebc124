"""A live task's learner, which runs in a process of its own so that no hop waits for it."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rtdecode._core.errors import OutputError, RtdecodeError
from rtdecode._core.worker import Worker
from rtdecode._core.worker_main import Link
from rtdecode.model.changes import changed_model, changes_between
from rtdecode.model.file import model_id
from rtdecode.model.model import Model
from rtdecode.recordings.task_log import Rules
from rtdecode.streaming.controls import TaskModel
from rtdecode.streaming.learner_process import give_way, save_or_report
from rtdecode.training.intent.learner import IntentLearner
from rtdecode.training.intent.moments import Moment

_CLOSING_SECONDS = 60.0


class _Ask(NamedTuple):
    """To the learner: refit."""


class _Save(NamedTuple):
    """To the learner: its model of this identity is running. Save that, with these notes."""

    identity: str
    notes: tuple[str, ...] = ()


class _Answer(NamedTuple):
    """From the learner. There is no model while there is too little to learn from."""

    model: TaskModel | None


def for_recording(before: Model | None, model: Model) -> TaskModel:
    """Without its remembered examples, which decoding does not need."""
    bare = before and replace(before, experience=None)
    return TaskModel(model_id(model), changes_between(bare, replace(model, experience=None)))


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
    ) -> None:
        self.taken: TaskModel | None = None
        self._newest, self._on_failure = replace(first, experience=None), on_failure
        self._is_asked = self._has_stopped = False
        self._ready: tuple[Model, TaskModel] | None = None
        self._outbox: queue.SimpleQueue[Moment | _Ask | _Save | None] = queue.SimpleQueue()
        arguments = {"learner": IntentLearner(first, rules, source, simulated), "save": save}
        self._worker = Worker(f"{__name__}:learn", arguments, self._receive, self._ended)
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._sender.start()

    @property
    def is_busy(self) -> bool:
        return self._is_asked and not self._has_stopped

    def add(self, moment: Moment) -> None:
        if not self._has_stopped:
            self._outbox.put(moment)

    def ask(self) -> None:
        self._is_asked = True
        self._outbox.put(_Ask())

    def take(self) -> Model | None:
        if not self._ready:
            return None
        (model, self.taken), self._ready, self._is_asked = self._ready, None, False
        self._outbox.put(_Save(self.taken.identity))
        return model

    def close(self, notes: tuple[str, ...]) -> None:
        """Wait until the running model has been saved with these notes."""
        if self.taken:
            self._outbox.put(_Save(self.taken.identity, notes))
        self._outbox.put(None)
        self._sender.join(_CLOSING_SECONDS)
        self._worker.finish(_CLOSING_SECONDS)

    def _send(self) -> None:
        with suppress(OSError):  # the learner has ended, which `_ended` reports
            for message in iter(self._outbox.get, None):
                self._worker.send(message)

    def _receive(self, message: _Answer | OutputError) -> None:
        if isinstance(message, OutputError):
            self._on_failure(message)
        elif message.model:
            self._newest = changed_model(self._newest, message.model.changes)
            self._ready = self._newest, message.model
        else:
            self._is_asked = False

    def _ended(self, error: Exception | None) -> None:
        self._has_stopped = True
        if error:
            self._on_failure(
                RtdecodeError(
                    f"Learning has stopped. {error} The model in use stays, and so does the one "
                    "that was saved last. To learn again, start a new task with that."
                )
            )


def learn(link: Link, learner: IntentLearner, save: Path | None) -> None:
    """The learner's process."""
    give_way()
    models: dict[str, Model] = {}
    while (message := link.receive()) is not None:
        if isinstance(message, Moment):
            learner.add(message)
        elif isinstance(message, _Save):
            model = models[message.identity]
            notes = model.training.notes + message.notes
            save_or_report(
                link, replace(model, training=replace(model.training, notes=notes)), save
            )
        elif not link.stop.is_set():
            before, new = learner.model, learner.refit()
            if new:
                models = {model_id(each): each for each in (before, new)}
            link.send(_Answer(for_recording(before, new) if new else None))
