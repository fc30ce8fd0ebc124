"""Learning while decoding. This is the logic alone: it knows no clock, socket or process."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, as_numbers, require_shape
from rtdecode._core.errors import InputError
from rtdecode._core.progress import no_progress
from rtdecode._core.scores import centred_r2, chance_r, mean_r, mean_score
from rtdecode.estimators.weighted import fit_weighted
from rtdecode.model.experience import Experience
from rtdecode.model.heads import PoseHead
from rtdecode.model.model import Model
from rtdecode.predictors.base import Predictor
from rtdecode.training.error_model import fit_error_model
from rtdecode.training.examples import Examples, examples_of
from rtdecode.training.importance import measure_importance
from rtdecode.training.relearning import (
    Inheritance,
    Mix,
    next_revision,
    predicted,
    revised,
    squared_errors,
)
from rtdecode.training.remembering import remembered, with_remembered

_EARLIER_SECONDS = 120.0  # what a model brings along counts, at first, as this much of today
_RECENT_BLOCKS = 8  # on which the mix is chosen, and the error model fitted
_LEAST_MOVEMENT = 0.02  # of the usual deviation; less is rest, or a tracker that has frozen
_IMPORTANCE_EFFORT = 0.1  # of training's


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


class Verdict(NamedTuple):
    """What came of one block: the running model's R² on it, and any model that takes over."""

    r2: float
    model: Model | None


class _Scored(NamedTuple):
    """A block, with poses that were predicted before it was learned from."""

    levels: Array
    recorded: Array
    mixes: dict[Mix, Array]


def brought_along(model: Model) -> Experience | None:
    """The examples of earlier sessions, weighted so that today's soon count as much."""
    if not (earlier := model.experience):
        return None
    seconds = earlier.weights.sum() * model.features.bin_seconds
    return replace(earlier, weights=earlier.weights * min(1, _EARLIER_SECONDS / seconds))


class Learner:
    """KTPLS that goes on learning, and forgets with a half-life. It is repeatable.

    Each block first scores the running model and a candidate, neither of which has seen it. The
    candidate takes over if it is no worse, and if candidates have lately beaten chance. Then the
    block joins the weighted examples, and the next candidate is fitted. The limits on the pose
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
        require_pose_model(model)
        self._first, self._settings, self._source = model, settings, source
        self._inheritance = Inheritance.of(model)
        self._window: deque[Array] = deque(maxlen=model.features.n_bins)
        self._n_unstored = 0  # of the window's bins, those that the block lacks
        self.go_back_to(model)

    def go_back_to(self, model: Model) -> None:
        """Go on from the first model or one that was handed over, and forget what came after it.

        Parameters
        ----------
        model : Model
        """
        self.model = model
        self._experience = brought_along(model) if model is self._first else model.experience
        self._seconds = 0.0 if model is self._first else model.training.history[-1].seconds
        self._candidate: tuple[Predictor, Experience] | None = None
        self._recent: deque[_Scored] = deque(maxlen=_RECENT_BLOCKS)
        self._start_block()

    def add(self, bins: Array, poses: Array) -> list[Verdict]:
        """Take consecutive time bins, and learn from each block that they complete.

        Parameters
        ----------
        bins : array of shape (n, n_features, n_channels)
            `decoder.tensor[..., -1].T`, at every `model.features.hops_per_bin`-th frame.
        poses : array of shape (n, n_coordinates)
            What those frames should have been. NaN if that is unknown, or a frame was not ok.

        Returns
        -------
        list of Verdict
        """
        verdicts, features = [], self.model.features
        bins, poses = as_numbers("bins", bins, np.float32), as_numbers("poses", poses, np.float64)
        if len(bins) or len(poses):
            require_shape("the bins", bins, (None, *self.model.alignment.centre.shape))
            require_shape("the poses", poses, (len(bins), len(self.model.coordinates)))
        for values, pose in zip(bins, poses, strict=True):
            self._window.append(np.array(values, np.float32))
            self._n_unstored = min(self._n_unstored + 1, features.n_bins)
            if len(self._window) < features.n_bins or not np.isfinite(pose).all():
                continue
            self._bins += list(self._window)[-self._n_unstored :]
            self._n_unstored = 0
            self._poses[len(self._bins) - 1] = np.array(pose, float)
            if len(self._poses) >= round(self._settings.block_seconds / features.bin_seconds):
                verdicts.append(self._finish_block())
        return verdicts

    def _start_block(self) -> None:
        self._bins: list[Array] = []
        self._poses: dict[int, Array] = {}  # by the last bin of their window
        self._n_unstored = self.model.features.n_bins

    def _finish_block(self) -> Verdict:
        mapping, Y = self._first.mapping, np.array(list(self._poses.values()))
        Y = np.where(mapping.error_model.gain > 0, Y, mapping.mean_pose)  # the rest never moved
        block = examples_of(self.model.recipe, np.array(self._bins), np.array(list(self._poses)), Y)
        self._start_block()
        running = predicted(self.model.mapping, block)
        r2 = mean_score(centred_r2(running, Y))
        if not (Y.std(axis=0) * mapping.error_model.gain > _LEAST_MOVEMENT).any():
            return Verdict(r2, None)

        pooled, weights = with_remembered(self._experience, block, self.model.alignment.usable)
        successor = self._judge(block, running, pooled)
        self.model = successor or self.model
        kept = math.pow(0.5, block.seconds / self._settings.half_life_seconds)
        weights = np.append(kept * weights, np.ones(len(Y)))
        self._experience = remembered(pooled, weights)
        self._candidate = fit_weighted(pooled.X, pooled.Y, weights), self._experience
        self._seconds += block.seconds
        return Verdict(r2, successor)

    def _judge(self, block: Examples, running: Array, pooled: Examples) -> Model | None:
        """The candidate as a model, if it is to take over."""
        if self._candidate is None:
            return None
        (predictor, experience), usual = self._candidate, pooled.Y
        mixes = self._inheritance.predictions(block.X.collect(predictor.predict), block)
        mix = self._best_mix(list(mixes), usual)
        self._recent.append(_Scored(block.levels(), block.Y, mixes))
        recorded = np.vstack([each.recorded for each in self._recent])
        held_out = np.vstack([each.mixes[mix] for each in self._recent])
        r = mean_r(held_out, recorded)
        chance = chance_r(held_out, recorded, len(recorded) * block.settings.bin_seconds)
        new, old = (squared_errors(poses, block.Y, usual).mean() for poses in (mixes[mix], running))
        # Where the labels are nonsense, a model that has shrunk to the mean pose is "no worse".
        if not (new <= old and r > chance and mean_r(mixes[mix], block.Y) > 0):
            return None

        first, levels = self._first, np.vstack([each.levels for each in self._recent])
        mapping = self._inheritance.mixed(first.mapping, predictor, mix)
        mapping = replace(
            mapping,
            error_model=fit_error_model(
                levels, held_out, recorded, block.settings.bin_seconds, usual
            ),
            importance=measure_importance(
                mapping.predictor, pooled, mapping.imputer, no_progress, _IMPORTANCE_EFFORT
            ),
            mean_pose=np.average(experience.poses, axis=0, weights=experience.weights),
            drift=mapping.drift and replace(mapping.drift, earlier_drift=0.0, learned_live=True),
        )
        model = replace(
            first,
            mapping=mapping,
            training=replace(first.training, cv_r=r, chance_r=chance),
            experience=self._inheritance.kept(experience, mix),
        )
        revision = next_revision(first, "learned live", [self._source], self._seconds)
        return revised(
            model, replace(revision, r2_after=mean_score(centred_r2(held_out, recorded)))
        )

    def _best_mix(self, mixes: list[Mix], usual: Array) -> Mix:
        """By the earlier blocks alone, so that the newest is a fair test. At first, an even one."""
        if not self._recent:
            has_dynamics = self.model.mapping.head(PoseHead).dynamics is not None
            return Mix(0.5 if self._inheritance.predictor else 0.0, has_dynamics)
        recorded = np.vstack([each.recorded for each in self._recent])

        def error(mix: Mix) -> float:
            poses = np.vstack([each.mixes[mix] for each in self._recent])
            return float(squared_errors(poses, recorded, usual).mean())

        return min(mixes, key=error)
