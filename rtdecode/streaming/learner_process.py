"""The learner's own process, and the messages that it exchanges with a live session."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from rtdecode._core.errors import OutputError
from rtdecode._core.worker_main import Link
from rtdecode.model.changes import changes_between
from rtdecode.model.file import save_model
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Track
from rtdecode.training.learner import Learner, LearningSettings
from rtdecode.training.pairing import Moment, Pairing

_NICENESS = 10  # decoding comes first


class Running(NamedTuple):
    """To the learner: the models that can be rolled back to, and last the one that decodes.

    The first has the number 0. Proposals after `n_considered` have not arrived yet.
    """

    numbers: tuple[int, ...]
    n_considered: int


class Proposal(NamedTuple):
    """From the learner: a better model, as its changes from the first."""

    number: int
    changes: bytes


def learn(
    link: Link, model: Model, settings: LearningSettings, source: str, save: Path | None
) -> None:
    """Each message is a list of `Moment`, `Track` and `Running`.

    It sends each block's R², each `Proposal`, and an `OutputError` if it cannot save.
    """
    give_way()
    learner, pairing = Learner(model, settings, source), Pairing(model)
    models, n_proposed = {0: model}, 0
    while (items := link.receive()) is not None:
        for item in items:
            if isinstance(item, Track):
                pairing.add_motion(item)
            elif isinstance(item, Running):
                running = models[item.numbers[-1]]
                if running is not learner.model:
                    learner.go_back_to(running)
                    pairing.forget_waiting()
                save_or_report(link, running, save)
                for number in set(models) - set(item.numbers):
                    if number <= item.n_considered:
                        del models[number]
            elif isinstance(item, Moment) and not link.stop.is_set():
                paired = pairing.add_moment(item)
                for r2, better in learner.add(*paired) if paired else ():
                    link.send(r2)
                    if better:
                        n_proposed += 1
                        models[n_proposed] = better
                        changes = changes_between(model.mapping, better.mapping)
                        link.send(Proposal(n_proposed, changes))


def give_way() -> None:
    """Leave the cores to the decoding."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
    threadpool_limits(1)


def save_or_report(link: Link, model: Model, path: Path | None) -> None:
    try:
        if path:
            save_model(model, path, force=True)
    except OutputError as error:
        link.send(error)
