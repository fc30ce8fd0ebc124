"""The learners' own processes, and the messages that they exchange with a session.

Each message to a learner is a list. With `sends_files`, each model comes with its whole file.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from rtdecode._core.worker_main import Link, yield_to_decoding
from rtdecode.model.changes import changes_between
from rtdecode.model.file import model_id, model_to_bytes
from rtdecode.model.model import Model
from rtdecode.recordings.events import Event
from rtdecode.recordings.recording import Track
from rtdecode.training.intent.learner import IntentLearner
from rtdecode.training.learner import Learner, LearningSettings
from rtdecode.training.pairing import Pairing


class Running(NamedTuple):
    """To the learner of poses: the models that can be rolled back to, and last the one in use.

    The first has the number 0. Proposals after `n_considered` have not arrived yet.
    """

    numbers: tuple[int, ...]
    n_considered: int


class Lost(NamedTuple):
    """To the learner of poses: the channels to do without."""

    channels: tuple[str, ...]


class Proposal(NamedTuple):
    """From the learner of poses: a better model, as its changes from the first.

    `note` says what is new in it, if that is not what it has learned.
    """

    number: int
    changes: bytes
    file: bytes
    note: str = ""


@dataclass(frozen=True)
class Refit:
    """To a task's learner, with any channels to do without. It comes back if no model is new."""

    lost: tuple[str, ...] | None


class TaskModel(NamedTuple):
    """From it: a model's identity, and its changes from the one before."""

    identity: str
    changes: bytes
    file: bytes

    @classmethod
    def of(cls, before: Model | None, model: Model, with_file: bool) -> "TaskModel":
        """The changes leave out the stored examples, which decoding does not need."""
        bare = before and replace(before, experience=None)
        changes = changes_between(bare, replace(model, experience=None))
        return cls(model_id(model), changes, model_to_bytes(model) if with_file else b"")


def learn_poses(
    link: Link, model: Model, settings: LearningSettings, source: str, sends_files: bool
) -> None:
    """It takes `TimeBin`, `Track`, `Event`, `Lost` and `Running`.

    It sends each block's R², each `Proposal`, and in words any problem.
    """
    learner, pairing = Learner(model, settings, source), Pairing(model)
    models, numbers = {0: model}, count(1)

    def propose(better: Model, note: str = "") -> None:
        models[number := next(numbers)] = better
        changes = changes_between(model.mapping, better.mapping)
        link.send(Proposal(number, changes, model_to_bytes(better) if sends_files else b"", note))

    for item in _items(link):
        if isinstance(item, Track):
            pairing.add_motion(item)
        elif isinstance(item, Event):
            pairing.add_event(item)
        elif isinstance(item, Running):
            running = models[item.numbers[-1]]
            if running is not learner.model:
                learner.go_back_to(running)
                pairing.forget_waiting()
            for number in set(models) - set(item.numbers):
                if number <= item.n_considered:
                    del models[number]
        elif isinstance(item, Lost):
            better, note = learner.do_without(item.channels)
            if better:
                propose(better, note)
            else:
                link.send(note)
        elif paired := pairing.add_bin(item):
            for r2, better, news in learner.add(*paired):
                link.send(r2)
                if news:
                    link.send(news)
                if better:
                    propose(better)


def learn_intents(link: Link, learner: IntentLearner, sends_files: bool) -> None:
    """It takes a task's `TimeBin`, and answers each `Refit`."""
    for item in _items(link):
        if isinstance(item, Refit):
            before, (new, note) = learner.model, learner.answer(item.lost)
            if note:
                link.send(note)
            link.send(TaskModel.of(before, new, sends_files) if new else item)
        else:
            learner.add_bin(item)


def _items(link: Link) -> Iterator[Any]:
    """Those of all the messages. The process first gives way to the decoding."""
    yield_to_decoding()
    threadpool_limits(1)
    while (items := link.receive()) is not None and not link.stop.is_set():
        yield from items
