"""Learning while decoding. This is the logic alone: it knows no clock, socket or process."""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, as_numbers, require_shape
from rtdecode._core.errors import InputError
from rtdecode._core.findings import code_of
from rtdecode._core.words import listed
from rtdecode.estimators.projected import LIVE
from rtdecode.model.heads import StateHead
from rtdecode.model.model import Model
from rtdecode.training.acceptance import Acceptance, Output
from rtdecode.training.examples import UNKNOWN, Examples, examples_of
from rtdecode.training.fit import QUICK_EFFORT, PoseFitter, fit
from rtdecode.training.intent.fitting import CursorFitter
from rtdecode.training.labels.cues import states_of, with_states
from rtdecode.training.labels.doubts import doubt_labels
from rtdecode.training.remembering import pooled, stored_examples

CANNOT_REFIT = "its predictor is your own, which rtdecode cannot refit"

_EARLIER_SECONDS = 120.0  # what a model brings along counts, at first, as this much of today
_STORED_ROWS_TESTED = 3000


@dataclass(frozen=True)
class LearningSettings:
    """How a model learns while it decodes. Both times count only what is learned from.

    Attributes
    ----------
    half_life_seconds : float
        After this long an example counts half as much.
    block_seconds : float
        How much is gathered before it is scored and learned from.
    """

    half_life_seconds: float = 300.0
    block_seconds: float = 15.0

    def __post_init__(self) -> None:
        if not 2 <= self.block_seconds <= 600:
            raise InputError(f"`block_seconds` is {self.block_seconds:g}. Use 2 to 600.")
        if not self.half_life_seconds >= self.block_seconds:
            raise InputError(
                f"`half_life_seconds` is {self.half_life_seconds:g}. Use at least the length of a "
                f"block, {self.block_seconds:g} s."
            )


def require_pose_model(model: Model) -> None:
    if model.steers_cursor:
        raise InputError(
            "This model steers a cursor, so it learns from targets and not from recorded movement. "
            "Leave out `learn`, or go on calibrating it in a task."
        )
    if not model.can_refit:
        raise InputError(f"This model cannot learn: {CANNOT_REFIT}. Leave out `learn`.")


class Verdict(NamedTuple):
    """What came of one block: the running model's R² on it, and any model that takes over.

    `news` says what is wrong with the labels, in the first block that shows it.
    """

    r2: float
    model: Model | None
    news: str = ""


class Refit(NamedTuple):
    """A model for other channels, or `None` if there can be none. `note` says which, and why."""

    model: Model | None
    note: str


def refitted(running: Model, base: Model, masked: Array) -> Refit:
    """`base` is the running model with other channels in use. It is fitted to its stored examples.

    The two are then judged on those, with the channels `masked` that are gone.
    """
    if not running.can_refit:
        return Refit(None, CANNOT_REFIT)
    if not (stored := stored_examples(running)):
        return Refit(None, "this model is from an earlier release, and has kept no examples")
    fitter = CursorFitter() if base.steers_cursor else PoseFitter()
    candidate = fit(base, stored, fitter).model
    weighty = stored.where(stored.weights >= np.median(stored.weights[stored.split.rows]))
    tested = weighty.where(slice(-_STORED_ROWS_TESTED, None))
    if not candidate.training.beats_chance:
        return Refit(None, "the other channels decode no better than chance")
    old, new = (Output.on_features(model, tested, masked) for model in (running, candidate))
    refusal = Acceptance(running).judge(old, new, tested.Y, tested.states).refusal
    return Refit(None, f"on the stored examples {refusal}") if refusal else Refit(candidate, "")


def brought_along(model: Model) -> Examples | None:
    """The examples of earlier sessions, weighted so that today's soon count as much."""
    if not (stored := stored_examples(model)):
        return None
    seconds = stored.weights.sum() * model.features.bin_seconds
    return replace(stored, weights=stored.weights * min(1, _EARLIER_SECONDS / seconds))


class Learner:
    """KTPLS that goes on learning, and forgets with a half-life. It is repeatable.

    Each block first tests the running model and a candidate, neither of which has seen it. Then
    the block joins the weighted examples, and the next candidate is fitted. The limits on the pose
    never change.

    Parameters
    ----------
    model : Model
    settings : LearningSettings
    source : str
        What the model's history calls the data.

    Attributes
    ----------
    model : Model
        The one that was handed over last, or else the first.
    """

    def __init__(self, model: Model, settings: LearningSettings, source: str = "arrays") -> None:
        self._first, self._settings, self._source = model, settings, source
        self._window: deque[Array] = deque(maxlen=model.features.n_bins)
        self._n_unstored = 0  # of the window's bins, those that the block lacks
        self._doubt: str | None = None
        self.go_back_to(model)

    def go_back_to(self, model: Model) -> None:
        """Go on from the first model or one that was handed over, and forget what came after it.

        Parameters
        ----------
        model : Model
        """
        self.model, self._acceptance, self._seconds = model, Acceptance(model), 0.0
        self._candidate: Model | None = None
        self._for_channels = {model.mapping.ignored: model}  # until it learns something new
        self._start_block()

    def do_without(self, lost: Collection[str]) -> Refit:
        """Refit the running model without these channels, and with all others. It needs no labels.

        Parameters
        ----------
        lost : collection of str

        Returns
        -------
        Refit
            With the model that takes over, if any, and a note for the operator.
        """
        running, is_lost = self.model, np.isin(self.model.channels, list(lost))
        ignored = tuple(name for name in running.channels if name in lost)
        change = f"does without {listed(ignored)}" if ignored else "uses all its channels again"
        if not (model := self._for_channels.get(ignored)):
            base = replace(running, mapping=replace(running.mapping, ignored=ignored))
            model, why = refitted(running, base, is_lost)
            if not model:
                return Refit(None, f"No model that {change} takes over: {why}. Check the leads.")
            self._for_channels[ignored] = model
        self.model, self._candidate = model, None
        back = [name for name in running.mapping.ignored if name not in ignored]
        returned = f"The signal of {listed(back)} is good again. " if back else ""
        return Refit(model, f"{returned}The model now {change}.")

    def add(self, bins: Array, poses: Array, states: Array | None = None) -> list[Verdict]:
        """Take consecutive time bins, and learn from each block that they complete.

        Parameters
        ----------
        bins : array of shape (n, n_features, n_channels)
            `decoder.tensor[..., -1].T`, at every `model.features.hops_per_bin`-th frame.
        poses : array of shape (n, n_coordinates)
            What those frames should have been. NaN if that is unknown, or a frame was not ok.
        states : array of shape (n,), optional
            For a model with states, the index in `model.states` of the one that was cued, or −1 if
            that is unknown.

        Returns
        -------
        list of Verdict
        """
        require_pose_model(self.model)
        verdicts, features = [], self.model.features
        bins, poses = as_numbers("bins", bins, np.float32), as_numbers("poses", poses, np.float64)
        cued = as_numbers("states", [UNKNOWN] * len(bins) if states is None else states, np.float64)
        if len(bins) or len(poses):
            require_shape("the bins", bins, (None, *self.model.alignment.centre.shape))
            require_shape("the poses", poses, (len(bins), len(self.model.coordinates)))
            require_shape("the states", cued, (len(bins),))
        if not np.isin(cued, range(UNKNOWN, len(self.model.states))).all():
            raise InputError("Give each state as its index in `model.states`, or as −1.")
        for values, pose, state in zip(bins, poses, cued, strict=True):
            self._window.append(np.array(values, np.float32))
            self._n_unstored = min(self._n_unstored + 1, features.n_bins)
            if len(self._window) < features.n_bins or not np.isfinite(pose).all():
                continue
            self._bins += list(self._window)[-self._n_unstored :]
            self._n_unstored = 0
            self._poses[len(self._bins) - 1] = np.array(pose, float)
            self._cued.append(int(state))
            if len(self._poses) >= round(self._settings.block_seconds / features.bin_seconds):
                verdicts.append(self._finish_block())
        return verdicts

    def _start_block(self) -> None:
        self._bins: list[Array] = []
        self._poses: dict[int, Array] = {}  # by the last bin of their window
        self._cued: list[int] = []
        self._n_unstored = self.model.features.n_bins

    def _finish_block(self) -> Verdict:
        model, Y = self.model, np.array(list(self._poses.values()))
        Y = np.where(model.mapping.error_model.gain > 0, Y, model.mapping.mean_pose)  # never moved
        block = examples_of(model.recipe, np.array(self._bins), np.array(list(self._poses)), Y)
        if head := model.mapping.find(StateHead):
            block = with_states(
                block, np.array(self._cued) if head.predictor else states_of(Y), head
            )
            Y = block.Y
        self._start_block()
        running = Output.on_features(model, block)
        r2 = self._acceptance.r2(running, Y)
        before, self._doubt = self._doubt, doubt_labels(self._first.mapping, Y, running.values)
        if self._doubt:
            is_news = code_of(self._doubt) not in (
                code_of(before),
                "nothing_moved",
            )  # rest is usual
            return Verdict(r2, None, f"Nothing is being learned. {self._doubt}" if is_news else "")
        newest = self._candidate or model
        stored = stored_examples(newest) if self._seconds else brought_along(newest)
        successor = None
        if candidate := self._candidate:
            tried = Output.on_features(candidate, block)
            judged = self._acceptance.judge(running, tried, Y, block.states)
            successor = None if judged.refusal else self._take_over(candidate, judged.r2_after)
        self._seconds += block.seconds
        kept = math.pow(0.5, block.seconds / self._settings.half_life_seconds)
        fitter = PoseFitter(method=LIVE)
        candidate = fit(model, pooled(stored, kept, block), fitter, effort=QUICK_EFFORT).model
        self._candidate = self._within_the_session(candidate)
        return Verdict(r2, successor)

    def _take_over(self, model: Model, r2: float | None = None) -> Model:
        if self._first.training.seconds:
            first = self._first.training
            revised = first.revised("learned live", [self._source], self._seconds, r2_after=r2)
            model = replace(model, training=replace(model.training, history=revised.history))
        self.model, self._for_channels = model, {model.mapping.ignored: model}
        return model

    def _within_the_session(self, candidate: Model) -> Model:
        """The limits stay, and so does the reference of the alignment, which is still running."""
        first = self._first.mapping
        drift = first.drift and replace(
            first.drift, earlier_shift=None, earlier_drift=0.0, learned_live=True
        )
        mapping = replace(
            candidate.mapping, pose_range=first.pose_range, movement=first.movement, drift=drift
        )
        return replace(candidate, mapping=mapping)
