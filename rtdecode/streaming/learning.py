"""A live session's side of learning: it feeds the learner's process, and takes its models."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RtdecodeError
from rtdecode._core.frame import Frame
from rtdecode._core.rows import Rows
from rtdecode._core.worker import Worker
from rtdecode.decoding.decoder import Decoder, compile_kernels
from rtdecode.estimators.weighted import fit_weighted
from rtdecode.model.changes import changed_mapping, changes_between
from rtdecode.model.heads import PoseHead
from rtdecode.model.model import Model
from rtdecode.recordings.description import Output
from rtdecode.recordings.recording import Track
from rtdecode.streaming.controls import Handover
from rtdecode.streaming.inlet import Inlet
from rtdecode.streaming.learner_process import Proposal, Running
from rtdecode.streaming.sources import LslSource
from rtdecode.training.learner import LearningSettings, require_pose_model
from rtdecode.training.pairing import Moment, MomentPicker
from rtdecode.training.relearning import Inheritance

MODELS_KEPT = 12  # to roll back to, besides the first

_SEND_SECONDS = 0.25
_BACKLOG = 5000  # moments and pieces of motion; a learner that hangs loses the oldest
_CLOSING_SECONDS = 20.0
_ROWS_TO_COMPILE = 12


class Learning:
    """Runs the learner, whose failure never stops the decoding. Any thread may steer it.

    Attributes
    ----------
    is_frozen : bool
    has_stopped : bool
        Whether the learner's process has ended.
    r2 : float or None
        The running model's score on the newest block, before it was learned from.
    """

    def __init__(
        self,
        model: Model,
        settings: LearningSettings,
        source: str,
        save: Path | None,
        on_failure: Callable[[RtdecodeError], None],
    ) -> None:
        require_pose_model(model)
        self.is_frozen = self.has_stopped = False
        self.r2: float | None = None
        self.hand_over: Callable[[Handover], None] = lambda handover: None
        self._model, self._on_failure = model, on_failure
        _compile_learned_kernels(model)
        self._first = Handover(0, model.mapping, changes_between(model.mapping, model.mapping))
        self._later: deque[Handover] = deque(maxlen=MODELS_KEPT)
        self._n_considered = 0
        self._picker = MomentPicker(model)
        self._data: deque[Moment | Track] = deque(maxlen=_BACKLOG)
        self._running: deque[Running] = deque(maxlen=1)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._worker = Worker(
            "rtdecode.streaming.learner_process:learn",
            {"model": model, "settings": settings, "source": source, "save": save},
            self._receive,
            self._ended,
        )
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._sender.start()

    @property
    def number(self) -> int:
        """That of the update in use, or 0 for the model that the session began with."""
        return self._current.number

    def freeze(self) -> None:
        """Keep the present model, and learn from nothing until `resume`."""
        with self._lock:
            self.is_frozen = True

    def resume(self) -> None:
        """Go on learning."""
        if self.has_stopped:
            raise InputError("The learner has stopped. To learn again, start a new session.")
        self.is_frozen = False

    def roll_back(self) -> None:
        """Go back to the model before this one, and freeze. What came after it is forgotten."""
        with self._lock:
            if not self._later:
                raise InputError("There is no update to roll back: the first model is running.")
            self.is_frozen = True
            self._later.pop()
            self._announce()

    def see_frame(self, source: LslSource, decoder: Decoder, frame: Frame) -> None:
        """For the decoding thread. Frames and motion are both put on this machine's clock."""
        if moment := self._picker.step(decoder, frame):
            is_ok = moment.is_ok and not self.is_frozen
            self._data.append(moment._replace(time=moment.time + source.offset, is_ok=is_ok))

    def listen_to(self, inlet: Inlet, outputs: dict[str, Output]) -> None:
        """Take these targets from a motion stream. A tap that it has goes on working."""
        inlet.tap = _MotionTap(inlet, outputs, self._data.append)

    def close(self) -> None:
        """Wait until the running model has been saved."""
        with self._lock:
            self._closing.set()
        self._sender.join(_CLOSING_SECONDS)
        self._worker.finish(_CLOSING_SECONDS)

    @property
    def _current(self) -> Handover:
        return next(reversed(self._later.copy()), self._first)

    def _announce(self) -> None:
        self.hand_over(self._current)
        self._tell_learner()

    def _tell_learner(self) -> None:
        numbers = (0, *(handover.number for handover in self._later))
        self._running.append(Running(numbers, self._n_considered))

    def _send(self) -> None:
        last = False
        with suppress(OSError):  # the learner has ended, which `_ended` reports
            while not last:
                last = self._closing.wait(_SEND_SECONDS)
                queues = self._running, self._data
                self._worker.send([queue.popleft() for queue in queues for _ in range(len(queue))])

    def _receive(self, message: Proposal | RtdecodeError | float) -> None:
        if isinstance(message, Proposal):
            try:
                self._consider(message)
            except RtdecodeError as error:
                self._on_failure(error)
        elif isinstance(message, RtdecodeError):
            self._on_failure(message)
        else:
            self.r2 = message

    def _consider(self, proposal: Proposal) -> None:
        mapping = changed_mapping(self._model.mapping, proposal.changes)
        # This lays out the predictor's arrays, which the decoding thread would otherwise do.
        mapping.predictor.predict_one(np.zeros(self._model.tensor_shape, np.float32, order="F"))
        with self._lock:
            self._n_considered = proposal.number
            if self.is_frozen or self._closing.is_set():
                self._tell_learner()
            else:
                self._later.append(Handover(proposal.number, mapping, proposal.changes))
                self._announce()

    def _ended(self, error: Exception | None) -> None:
        self.has_stopped = True
        if error:
            self._on_failure(
                RtdecodeError(
                    f"Learning has stopped. {error} The model in use stays, and so does the one "
                    "that was saved last. To learn again, start a new session with that."
                )
            )


class _MotionTap:
    def __init__(
        self, inlet: Inlet, outputs: dict[str, Output], deliver: Callable[[Track], None]
    ) -> None:
        self._inlet, self._other, self._deliver = inlet, inlet.tap, deliver
        self._outputs = {replace(each.target, name=name): each for name, each in outputs.items()}

    def samples(self, samples: Array, timestamps: Array) -> None:
        if self._other:
            self._other.samples(samples, timestamps)
        for target, output in self._outputs.items():
            self._deliver(Track(target, timestamps + self._inlet.offset, output.values(samples)))

    def clock_offset(self, time: float, offset: float) -> None:
        if self._other:
            self._other.clock_offset(time, offset)


def _compile_learned_kernels(model: Model) -> None:
    """A learned model may use compiled code that the first does not, so run one made from noise."""
    random, n = np.random.default_rng(0), _ROWS_TO_COMPILE
    X = Rows.of(random.standard_normal((n, *model.tensor_shape), np.float32))
    predictor = fit_weighted(X, random.standard_normal((n, len(model.coordinates))), np.ones(n))
    mapping = model.mapping.with_head(PoseHead(predictor, Inheritance.of(model).dynamics))
    mapping = changed_mapping(model.mapping, changes_between(model.mapping, mapping))
    compile_kernels(replace(model, mapping=mapping, experience=None))
