"""The one way to make a model: fit every part that depends on the examples, for an earlier model.

Training starts from a blank model. An update, live learning, a task and the loss of a channel start
from the one in use. They differ in their examples, and in how those are weighted.
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.progress import Stages, no_progress, no_stages
from rtdecode._core.scores import chance_r, mean_r
from rtdecode.checks.factor_model import imputer_for
from rtdecode.estimators.choosing import Choice
from rtdecode.estimators.dynamics import SecondStage, fit_dynamics
from rtdecode.estimators.projected import AUTO, BRIEF, LIVE
from rtdecode.estimators.tuning import Tunable, tune
from rtdecode.model.heads import GateHead, PoseHead, StateHead
from rtdecode.model.mapping import Importance, Mapping
from rtdecode.model.model import Model
from rtdecode.training.drift import fit_drift_model
from rtdecode.training.error_model import fit_error_model
from rtdecode.training.examples import Examples
from rtdecode.training.gating import train_gate
from rtdecode.training.importance import held_out_importance
from rtdecode.training.intent.loop_tuning import as_the_loop_sees
from rtdecode.training.labels.cues import indicators_of
from rtdecode.training.movement import measure_movement, revised_movement, with_adaptive_smoothing
from rtdecode.training.remembering import remembered
from rtdecode.training.states import fit_evidence, has_attempts, with_decision

QUICK_EFFORT = 0.15  # the share of the usual work that goes into measuring importance


class Fit(NamedTuple):
    """`held_out` are the cross-validated outputs for the examples.

    `of_fold` gives the model as it would be without one fold of the examples' `split`.
    """

    model: Model
    held_out: Array
    of_fold: Callable[[int], Mapping] | None = None


HeadFitter = Callable[[Model, Examples, Stages], Fit]
"""Fits the heads, and the parts that only its kind of head can explain."""


def fit(
    base: Model,
    examples: Examples,
    fit_heads: HeadFitter,
    stages: Stages = no_stages,
    effort: float = 1.0,
) -> Fit:
    """Channels that `base` does not read, or ignores, are stored and not learned from."""
    is_unused = ~base.alignment.usable | np.isin(base.channels, base.mapping.ignored)
    used = examples.without(is_unused)
    model, held_out, of_fold = fit_heads(base, used, stages)
    progress = stages("Measuring what the model uses")
    measured = used
    if base.steers_cursor:  # the noise of single bins never reaches the cursor
        measured = used.with_bins(as_the_loop_sees(used.bins, used.settings.bin_seconds))
    importance = held_out_importance(model.mapping.predictor, measured, progress, effort)
    mapping, evidence = replace(model.mapping, imputer=imputer_for(used.X)), None
    head = base.mapping.find(StateHead)
    if head and not head.predictor:
        mapping = mapping.with_head(with_decision(head, held_out, used))
    elif head and has_attempts(used.states):
        stages("Learning the states")
        method = BRIEF if base.steers_cursor else AUTO if effort == 1 else LIVE
        evidence = fit_evidence(used, len(head.names), method)
        head = with_decision(replace(head, predictor=evidence.predictor), evidence.held_out, used)
        mapping = mapping.with_head(head)
        if head.held_out:
            labelled = replace(used, Y=indicators_of(used.states, len(head.names)))
            own = held_out_importance(evidence.predictor, labelled, no_progress, effort)
            importance = Importance(*map(np.maximum, astuple(importance), astuple(own)))
    mapping = replace(mapping, importance=importance)

    def without_fold(fold: int) -> Mapping:
        assert of_fold
        found = mapping.with_head(of_fold(fold).heads[0])
        if head and evidence:
            found = found.with_head(replace(head, predictor=evidence.of_fold(fold)))
        return found

    training = replace(model.training, failed_test=False)
    model = replace(model, mapping=mapping, training=training, experience=remembered(examples))
    return Fit(model, held_out, without_fold if of_fold else None)


@dataclass(frozen=True)
class PoseFitter:
    """The `HeadFitter` of recorded movement, by the method of that `name`."""

    name: str = "auto"
    method: Tunable = AUTO
    tries_dynamics: bool = True

    def __call__(self, base: Model, examples: Examples, stages: Stages) -> Fit:
        X, Y, split, step = examples.X, examples.Y, examples.split, examples.settings.bin_seconds
        tuned = tune(self.method, X, Y, split, progress=stages(f"Tuning {self.name}"))
        second = SecondStage(None, tuned.held_out, lambda fold: None)
        if self.tries_dynamics:
            stages("Fitting the movement's dynamics")
            second = fit_dynamics(X, tuned.held_out, Y, examples.afresh, step, split)
        gated = replace(base, mapping=_with_gate(base, examples, second.held_out, stages))
        model = with_pose_head(
            gated, PoseHead(tuned.predictor, second.dynamics), second.held_out, examples
        )
        choices = tuple(self._described(*chosen) for chosen in tuned.choices.items())
        mapping, training = (
            model.mapping,
            replace(model.training, method=self.name, choices=choices),
        )

        def of_fold(fold: int) -> Mapping:
            predictor, dynamics = tuned.of_fold(fold), second.of_fold(fold)
            own = replace(mapping.head(PoseHead), predictor=predictor, dynamics=dynamics)
            return mapping.with_head(own)

        return Fit(replace(model, training=training), second.held_out, of_fold)

    def _described(self, choice: Choice, share: float) -> str:
        text = choice.setting
        if self.method.has_components:
            text += f", {choice.n_components} components"
        return f"{text} ({share:.0%})" if share < 1 else text


def with_pose_head(base: Model, head: PoseHead, held_out: Array, examples: Examples) -> Model:
    """With all that follows from its `held_out` poses: confidence, limits, smoothing and scores."""
    Y, rows, step = examples.Y, examples.split.rows, examples.settings.bin_seconds
    mapping = replace(
        base.mapping.with_head(head),
        error_model=fit_error_model(examples.levels(), held_out, Y, step, rows),
        mean_pose=Y[rows].mean(axis=0),
    )
    if examples.n_stored < len(Y):
        mapping = _with_today(base, mapping, examples, held_out)
    counted = np.unique(rows)
    training = replace(
        base.training,
        cv_r=mean_r(held_out[rows], Y[rows]),
        chance_r=chance_r(held_out[counted], Y[counted]),
    )
    return replace(
        base, mapping=with_adaptive_smoothing(mapping, held_out, examples), training=training
    )


def _with_today(base: Model, mapping: Mapping, examples: Examples, held_out: Array) -> Mapping:
    """The limits take in the new movement, and drift counts from the new features."""
    rows = slice(examples.n_stored, None)
    new, spec, errors = examples.where(rows), mapping.target_spec, mapping.error_model
    return replace(
        mapping,
        drift=fit_drift_model(new, held_out[rows], errors)
        or fit_drift_model(examples, held_out, errors),
        pose_range=np.quantile(np.vstack([mapping.pose_range, new.Y]), [0, 1], axis=0),
        movement=revised_movement(mapping.movement, new, spec)
        if base.training.seconds
        else measure_movement(new, spec),
    )


def _with_gate(base: Model, examples: Examples, held_out: Array, stages: Stages) -> Mapping:
    """An earlier one stays if the examples lack either rest or movement."""
    try:
        if base.mapping.find(GateHead):
            stages("Training the gate")
            return base.mapping.with_head(train_gate(examples, held_out))
    except RecordingError:
        if not base.training.seconds:
            raise
    return base.mapping
