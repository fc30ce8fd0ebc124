"""Learning to steer. This is the logic alone: it knows no clock, socket or process."""

import datetime
from collections import deque
from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.progress import no_progress
from rtdecode._core.scores import centred_r2, chance_r, mean_r, mean_score, moves
from rtdecode.checks.drift import DriftModel, least_movement
from rtdecode.checks.imputation import imputer_for
from rtdecode.model.heads import CursorHead
from rtdecode.model.mapping import Mapping
from rtdecode.model.model import Model
from rtdecode.model.provenance import RELIABLE_SECONDS, Provenance
from rtdecode.recordings.task_log import Rules, Screens
from rtdecode.training.drift import mean_features
from rtdecode.training.examples import Examples, examples_of
from rtdecode.training.importance import measure_importance
from rtdecode.training.intent.blank import constant_error
from rtdecode.training.intent.fitting import IntentFit, as_the_loop_sees, fit_intent, with_effort
from rtdecode.training.intent.labels import intents, likeliest_delay
from rtdecode.training.intent.loop_tuning import FIRST_GUESS, Response, tune_loop
from rtdecode.training.intent.moments import CHECKS_FROM_SECONDS, Moment, todays_alignment
from rtdecode.training.learner import LearningSettings, brought_along
from rtdecode.training.relearning import next_revision, revised
from rtdecode.training.remembering import MOST_BINS, remembered, with_remembered

LEAST_SECONDS = 15.0  # of labelled signal, for a first fit

_MOST_VALUES = 2**26  # of features, in all the moments that are kept
_GROWTH_TO_REALIGN = 1.4  # the norms change slowly, so they are measured again only this often
_IMPORTANCE_EFFORT = 0.08  # of training's
# Chance is asked at every update, so it gets many tries. This lifts its level from the 95th
# percentile to about the 99.8th.
_CHANCE_MARGIN = 1.75
_SECONDS_TO_DISPROVE = 60.0  # in less, even a good model often fails to beat chance


class IntentLearner:
    """Refits a task's model on all that it has been shown, forgetting with a half-life.

    Parameters
    ----------
    first : Model
        A blank model, or that of an earlier day, whose examples are learned from too.
    rules : Rules
        Of the task that the cursor is tuned for.
    source : str
        What the model calls the data.
    simulated : bool
    kind : str
        What the history of an earlier day's model calls this update.

    Attributes
    ----------
    model : Model
        The newest.
    """

    def __init__(
        self,
        first: Model,
        rules: Rules,
        source: str,
        simulated: bool = False,
        kind: str = "learned live",
    ) -> None:
        self.model = self._first = first
        self._rules, self._source, self._simulated = rules, source, simulated
        self._kind = kind
        n_channels, n_features, _ = first.tensor_shape
        most = min(MOST_BINS, _MOST_VALUES // (n_channels * n_features))
        self._moments: deque[Moment] = deque(maxlen=most)
        self._n_sound = self._aligned_at = 0
        self._bad_channels: dict[str, str] = {}

    def add(self, moment: Moment) -> None:
        """Take the next of consecutive time bins."""
        self._moments.append(moment)
        self._n_sound += moment.is_ok

    def refit(self) -> Model | None:
        """The next model, or `None` while there is too little to learn from."""
        model, step = self.model, self.model.features.bin_seconds
        cursor = model.mapping.head(CursorHead)
        if self._n_sound * step < LEAST_SECONDS:
            return None
        _, _, is_ok, *screen = zip(*self._moments, strict=True)
        screens = Screens(*map(np.array, screen))
        labels = intents(screens, round(cursor.delay_seconds / step))
        rows = np.flatnonzero(np.array(is_ok) & np.isfinite(labels).all(axis=1))
        rows = rows[rows >= model.features.n_bins]
        if len(rows) * step < LEAST_SECONDS or not moves(with_effort(labels[rows])).all():
            return None

        can_now_check = self._aligned_at * step < CHECKS_FROM_SECONDS <= self._n_sound * step
        is_due = can_now_check or self._n_sound >= _GROWTH_TO_REALIGN * self._aligned_at
        if is_due:
            if not (found := todays_alignment(self._first, self._moments)):
                return None
            model, self._bad_channels = replace(model, alignment=found[0]), found[1]
            self._aligned_at = self._n_sound
        new = examples_of(model.recipe, self._aligned_bins(model), rows, labels[rows])
        pooled, weights = with_remembered(brought_along(self._first), new, model.alignment.usable)
        ages = step * np.arange(len(rows))[::-1]
        weights = np.append(weights, np.ones(len(rows))) * 0.5 ** (
            np.append(np.full(len(weights), ages[0]), ages) / LearningSettings.half_life_seconds
        )

        fit = fit_intent(pooled, weights, len(rows))
        training = self._provenance(fit, new)
        delay = round(cursor.delay_seconds / step)
        if training.beats_chance:
            delay = likeliest_delay(screens, rows, fit.uncalibrated[:, :-1], step)
        was_proven = self._first.training.beats_chance and new.seconds < _SECONDS_TO_DISPROVE
        may_move = training.beats_chance or was_proven
        mapping = _with_fit(model.mapping, fit, new, delay, self._rules, may_move)
        if is_due:
            mapping = self._with_norms(mapping, new)
        importance = measure_importance(
            mapping.predictor, new, mapping.imputer, no_progress, _IMPORTANCE_EFFORT
        )
        self.model = replace(
            model,
            mapping=replace(mapping, importance=importance),
            training=training,
            experience=replace(remembered(pooled, weights), trained_share=0.0),
        )
        if self._first.experience:
            revision = next_revision(self._first, self._kind, [self._source], new.seconds)
            self.model = revised(self.model, revision)
        return self.model

    def _aligned_bins(self, model: Model) -> Array:
        """With 0 for a masked channel."""
        bins = np.array([moment.measurements.features for moment in self._moments])
        sound = np.array([moment.measurements.fault == 0 for moment in self._moments])
        bins -= model.alignment.centre
        return np.where((sound & model.alignment.usable)[:, None], bins, np.float32(0))

    def _with_norms(self, mapping: Mapping, new: Examples) -> Mapping:
        """With what the features normally look like today."""
        return replace(
            mapping,
            imputer=imputer_for(new.X),
            drift=DriftModel(mean_features(new, np.ones(len(new.Y), bool)), least_movement(0)),
        )

    def _provenance(self, fit: IntentFit, new: Examples) -> Provenance:
        first, decoded = self._first.training, fit.uncalibrated[:, :-1]
        training = replace(
            first,
            choices=(f"the intended velocity, from a projection of the newest bin, {fit.kernel}",),
            cv_r=mean_r(decoded, new.Y),
            chance_r=_CHANCE_MARGIN * abs(chance_r(decoded, new.Y, new.seconds)),
            simulated=first.simulated or self._simulated,
            channel_faults=self._bad_channels,
            notes=(),
        )
        if self._first.experience:
            return training
        short = f"Only {new.seconds:.0f} s were learned from. Calibrate for five minutes or more."
        return replace(
            training,
            seconds=new.seconds,
            recordings=(self._source,),
            date=datetime.date.today().isoformat(),
            notes=(short,) if new.seconds < RELIABLE_SECONDS else (),
        )


def _with_fit(
    mapping: Mapping, fit: IntentFit, new: Examples, delay: int, rules: Rules, may_move: bool
) -> Mapping:
    """With the new predictors, and the loop tuned for them.

    A model at chance gets no gain, since all that it could add to the cursor is noise.
    """
    head = mapping.head(CursorHead)
    step, response = new.settings.bin_seconds, Response.of(fit.held_out, new.Y)
    loop = (
        tune_loop(head, response, delay, rules, step)
        if may_move
        else FIRST_GUESS._replace(gain=0.0)
    )

    smoothed = (as_the_loop_sees(values, step) for values in (fit.uncalibrated[:, :-1], new.Y))
    square_error = float(np.clip(1 - mean_score(centred_r2(*smoothed)), 1e-3, 1))
    top_speed = max(loop.gain * head.longest_intent**loop.exponent, head.assisted_speed)
    head = replace(
        head,
        predictor=fit.direction,
        effort=fit.effort,
        resting=response.resting,
        delay_seconds=delay * step,
        **loop._asdict(),
    )
    return replace(
        mapping.with_head(head),
        error_model=constant_error(square_error, rules.dimensions, new.settings.n_bands),
        movement=replace(
            mapping.movement, top_speeds=np.full_like(mapping.movement.top_speeds, top_speed)
        ),
    )
