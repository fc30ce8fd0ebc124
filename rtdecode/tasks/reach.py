"""Calibrating in closed loop: the person steers a cursor to targets while the model learns."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import as_numbers
from rtdecode._core.channels import default_names
from rtdecode._core.errors import InputError, MismatchError, require_type
from rtdecode._core.frame import REST, Frame, Status
from rtdecode._core.limits import require_signal
from rtdecode.decoding.decoder import Decoder
from rtdecode.model.heads import CursorHead
from rtdecode.model.model import Model
from rtdecode.model.recipe import Montage
from rtdecode.recordings.task_log import Entry, Outcome, Pause, Resume, Rules, TaskLog, Update
from rtdecode.tasks.course import Course
from rtdecode.tasks.protocol import TaskProtocol
from rtdecode.tasks.scene import TaskScene
from rtdecode.tasks.scores import TaskScores, score_task
from rtdecode.training.blank import blank_click, blank_cursor_model
from rtdecode.training.intent.learner import IntentLearner
from rtdecode.training.intent.time_bins import BinPicker, TimeBin
from rtdecode.training.offline import LossWatch

_TRIALS_TO_FAIL = 5  # fewer cannot show that a model is at chance


class Refitting(Protocol):
    """Where a task's models come from. No call may block for long in a live session."""

    @property
    def is_busy(self) -> bool:
        """Whether a model that was asked for has yet to be taken."""

    def add(self, time_bin: TimeBin) -> None: ...

    def ask(self, lost: tuple[str, ...] | None = None) -> None:
        """For a model that has learned from the bins, or else for one without these channels."""

    def take(self) -> Model | None: ...


class _InStep:
    """Refits at once, while the samples wait."""

    is_busy = False

    def __init__(self, first: Model, rules: Rules) -> None:
        self._learner = IntentLearner(first, rules, "a reaching task")
        self._ready: Model | None = None

    def add(self, time_bin: TimeBin) -> None:
        self._learner.add_bin(time_bin)

    def ask(self, lost: tuple[str, ...] | None = None) -> None:
        self._ready = self._learner.answer(lost).model

    def take(self) -> Model | None:
        ready, self._ready = self._ready, None
        return ready


class ReachTask:
    """A whole calibration for someone who cannot move. It knows no clock, socket or window.

    The person first watches the cursor go to targets, and tries to move it along. Then the model
    takes over more and more. Last comes a test, with the model frozen and no help. While the
    signal is in problem, the task stands still and learns nothing.

    Parameters
    ----------
    channels : list of str, or int
        The names of the columns that `push` gets, or how many there are.
    rate : float
        The sampling rate, in Hz.
    dimensions : {2, 3}, optional
        By default those of `model`, or else 3.
    model : Model, optional
        That of an earlier task, to go on from.
    seed : int, default 0
        Decides the targets.
    click : bool, default False
        Calibrate a click too, in two dimensions. A `model` that has one keeps it.
    protocol : TaskProtocol, optional
        The blocks, sizes and times.
    refitting : callable, optional
        For a live session, which learns in another process. By default the task learns in step
        with the samples, so that a simulation is repeatable.

    Attributes
    ----------
    model : Model
        The newest. `Decoder(task.model)` runs it frozen.
    scene : TaskScene
        What `push` last returned.
    """

    def __init__(
        self,
        channels: Sequence[str] | int,
        rate: float,
        dimensions: int | None = None,
        model: Model | None = None,
        seed: int = 0,
        *,
        click: bool = False,
        protocol: TaskProtocol | None = None,
        refitting: Callable[[Model, Rules], Refitting] = _InStep,
    ) -> None:
        protocol = protocol or TaskProtocol()
        require_type(protocol, TaskProtocol, "TaskProtocol.read")
        is_count, names = isinstance(channels, Integral), _names_of(channels, rate)
        self.model = first_model(
            Montage(names, float(rate), len(names) * is_count), dimensions, model, click
        )
        if click := bool(self.model.states):
            protocol = protocol.with_grid()
        elif any(block.kind == "grid" for block in protocol.blocks):
            raise InputError("The protocol has a grid, which needs a click. Add `click`.")
        if not self.model.experience and protocol.blocks[0].kind in ("test", "grid"):
            raise InputError(
                "The protocol begins with a test, and there is no model to test. Begin it with a "
                "watch block, or give the model of an earlier task."
            )
        self._n_columns = len(names)
        self._columns = self.model.recipe.montage.find_channels(
            names, not is_count, rate, "The signal"
        )
        self.rules = protocol.rules(len(self.model.coordinates), self.model.features.hop_seconds)
        self.decoder = Decoder(self.model)
        self.entries: list[tuple[float, Entry]] = []

        self._unstamped: list[Entry] = [self.rules]
        self._course = Course(protocol, self.rules, seed, self._unstamped.append, click)
        self._protocol, self._presses = protocol, 0
        self._course.has_control = self.model.training.beats_chance
        self._refitting, self._picker = refitting(self.model, self.rules), BinPicker(self.model)
        self._losses = LossWatch()
        self._commands: deque[Callable[[Frame], None]] = deque()
        self._path = array("d")  # the time and the cursor, at each hop
        self._status, self._n_updates, self._unlearned_seconds = Status.OK, 0, 0.0
        self.decoder.guide(self._course.guidance)
        self.scene = self._course.scene(np.zeros(self.rules.dimensions), "")

    def push(self, samples: ArrayLike, timestamps: ArrayLike) -> TaskScene:
        """Take any number of samples, and return what the person should now see.

        Parameters
        ----------
        samples : array of shape (n, n_channels)
            In microvolts, in the order of `channels`.
        timestamps : array of shape (n,)
            In seconds.

        Returns
        -------
        TaskScene
            With `cursor`, and `target` or `None`, in a cube from −1 to 1.
        """
        samples = as_numbers("samples", samples, np.float32)
        if samples.size:
            if samples.shape[1:] != (self._n_columns,):
                raise MismatchError(
                    f"The samples have shape {samples.shape}, and the task needs "
                    f"(n, {self._n_columns}): a column for each of its channels."
                )
            samples = samples.take(self._columns, axis=1)
        for _, frame in self.decoder.steps(samples, timestamps):
            self.see_frame(frame)
        return self.scene

    def pause(self) -> None:
        """Stop the cursor, the trial's clock and the learning, until `resume`."""
        self.decoder.operator_hold = True

    def resume(self) -> None:
        """Go on where `pause` stopped."""
        self.decoder.operator_hold = False

    def skip(self) -> None:
        """End the present trial, which is then not scored, or the present rest."""
        self._commands.append(lambda frame: self._course.skip(frame.position))

    def set_assistance(self, assistance: float | None) -> None:
        """Fix the computer's share of the velocity. A test is never assisted.

        Parameters
        ----------
        assistance : float or None
            From 0 to 1, or `None` to let it fade by itself again.
        """
        if assistance is not None and not (isinstance(assistance, Real) and 0 <= assistance <= 1):
            raise InputError(f"The assistance is {assistance!r}. Give a share from 0 to 1.")
        share = None if assistance is None else float(assistance)
        self._commands.append(lambda frame: self._course.set_assistance(share))

    @property
    def is_finished(self) -> bool:
        """Whether the protocol is complete."""
        return self._course.phase == "finished" and not self._refitting.is_busy

    @property
    def scores(self) -> TaskScores:
        """Of the unassisted trials so far. `scores.verdict` says whether control beats chance."""
        path = np.array(self._path).reshape(-1, 1 + self.rules.dimensions)
        return score_task(TaskLog(self.rules, list(self.entries), path[:, 0], path[:, 1:]))

    def see_frame(self, frame: Frame) -> None:
        """For a live loop that drives `decoder` itself, in place of `push`.

        Parameters
        ----------
        frame : Frame
            The one that the decoder has just made.
        """
        course, is_ok = self._course, frame.status is Status.OK
        if frame.status is not self._status:
            self._unstamped.append(
                Resume() if is_ok else Pause(frame.status.value, str(frame.reason))
            )
            self._status = frame.status
        while self._commands:
            self._commands.popleft()(frame)
        if is_ok:
            course.step(frame.position, frame.presses > self._presses)
        self._presses = frame.presses
        self.scene = course.scene(frame.position, frame.reason, frame.state != REST)
        self._learn(frame)
        self.decoder.guide(course.guidance)
        self._path.extend((frame.time, *frame.position))
        self.entries += [(frame.time, entry) for entry in self._unstamped]
        has_ended_a_trial = any(isinstance(entry, Outcome) for entry in self._unstamped)
        self._unstamped.clear()
        if has_ended_a_trial and not course.is_learning and (test := self.scores.test):
            has_failed = test.n_trials >= _TRIALS_TO_FAIL and not test.beats_chance
            training = replace(self.model.training, failed_test=has_failed)
            self.model = replace(self.model, training=training)

    def _learn(self, frame: Frame) -> None:
        course, refitting, scene = self._course, self._refitting, self.scene
        if time_bin := self._picker.step(self.decoder, frame):
            is_asked = time_bin.is_ok and course.is_learning and scene.phase != "return"
            target = time_bin.target if scene.target is None else scene.target
            is_ok = time_bin.is_ok and course.is_learning
            refitting.add(
                time_bin._replace(
                    is_ok=is_ok, target=target, is_asked=is_asked, wants_click=scene.wants_click
                )
            )
            self._unlearned_seconds += is_ok * self.model.features.bin_seconds

        is_due = self._unlearned_seconds >= self._protocol.update_seconds
        is_last = self._unlearned_seconds > 0 and not course.is_learning
        if not refitting.is_busy and self._losses.has_news(self.decoder):
            refitting.ask(self.decoder.lost)
        elif (is_due or is_last) and not refitting.is_busy:
            refitting.ask()
            self._unlearned_seconds = 0.0
        if model := refitting.take():
            self._take_over(model)
        course.is_awaiting_model = refitting.is_busy or self._unlearned_seconds > 0

    def _take_over(self, model: Model) -> None:
        self.model, self._n_updates = model, self._n_updates + 1
        self.decoder.set_model(model)
        training, cursor = model.training, model.mapping.head(CursorHead)
        self._course.has_control = training.beats_chance
        self._unstamped.append(
            Update(
                self._n_updates,
                training.cv_r,
                training.chance_r,
                cursor.delay_seconds,
                cursor.gain,
                cursor.smoothing_seconds,
            )
        )


def _names_of(channels: Sequence[str] | int, rate: float) -> tuple[str, ...]:
    if isinstance(channels, int | Integral):
        require_signal(channels, rate)
        return default_names(channels)
    if isinstance(channels, str) or not isinstance(channels, Iterable):
        raise InputError(
            f"`channels` is {channels!r}. Give a list of names, or how many there are."
        )
    names = tuple(map(str, channels))
    require_signal(len(names), rate)
    return names


def first_model(
    montage: Montage, dimensions: int | None, earlier: Model | None, click: bool = False
) -> Model:
    """The one that a task on this signal begins with."""
    if dimensions not in (None, 2, 3):
        raise InputError(f"`dimensions` is {dimensions!r}. Give 2 or 3.")
    if click and (dimensions or len(earlier.coordinates if earlier else "xy")) != 2:
        raise InputError("A click is calibrated in two dimensions. Give `dimensions` 2.")
    if earlier is None:
        return blank_cursor_model(montage, dimensions or (2 if click else 3), click=click)
    require_type(earlier, Model, "load_model")
    if not earlier.steers_cursor:
        raise InputError(
            "This model decodes recorded movement, and a task goes on only from the model of an "
            "earlier task. Start without a model."
        )
    if dimensions not in (None, len(earlier.coordinates)):
        raise InputError(
            f"The model steers in {len(earlier.coordinates)} dimensions. Leave out `dimensions`, "
            "or start without the model."
        )
    if click and not earlier.states:
        heads = (*earlier.mapping.heads, blank_click(earlier.recipe))
        earlier = replace(earlier, mapping=replace(earlier.mapping, heads=heads))
    return replace(earlier, training=replace(earlier.training, notes=()))
