"""Learning to steer. This is the logic alone: it knows no clock, socket or process."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves
from rtdecode.model.heads import CursorHead, StateHead
from rtdecode.model.model import Model
from rtdecode.model.provenance import RELIABLE_SECONDS
from rtdecode.recordings.task_log import Rules, Screens
from rtdecode.training.acceptance import Output
from rtdecode.training.examples import Examples, examples_of
from rtdecode.training.fit import QUICK_EFFORT, fit
from rtdecode.training.intent.fitting import CursorFitter, with_effort
from rtdecode.training.intent.labels import intents, likeliest_delay, squeeze_delay, with_clicks
from rtdecode.training.intent.time_bins import CHECKS_FROM_SECONDS, TimeBin, todays_alignment
from rtdecode.training.learner import Learner, LearningSettings, Refit, brought_along
from rtdecode.training.remembering import MOST_BINS, pooled

LEAST_SECONDS = 15.0  # of labelled signal, for a first fit
_LEAST_TEST_SECONDS = 2.0
_MOST_VALUES = 2**26  # of features, in all the time bins that are kept
_GROWTH_TO_REALIGN = 1.4  # the norms change slowly, so they are measured again only this often


class IntentLearner(Learner):
    """The learner of a task, whose labels are the intents that the screen asks for.

    They depend on the reaction delay, which is learned too. So it keeps the session's time bins,
    and labels them anew for each fit.

    Parameters
    ----------
    first : Model
        A blank model, or that of an earlier day, whose examples are learned from too.
    rules : Rules
        Of the task that the cursor is tuned for.
    source : str
        What the model calls the data.
    simulated : bool
    """

    def __init__(self, first: Model, rules: Rules, source: str, simulated: bool = False) -> None:
        super().__init__(first, LearningSettings(), source)
        self._rules, self._simulated = rules, simulated
        n_channels, n_features, _ = first.tensor_shape
        most = min(MOST_BINS, _MOST_VALUES // (n_channels * n_features))
        self._time_bins: deque[TimeBin] = deque(maxlen=most)
        self._n_valid = self._aligned_at = self._n_unseen = 0

    def add_bin(self, time_bin: TimeBin) -> None:
        """Take the next of consecutive time bins."""
        self._time_bins.append(time_bin)
        self._n_valid += time_bin.is_ok
        self._n_unseen += 1

    def answer(self, lost: Collection[str] | None) -> Refit:
        """`do_without` these channels, or with `None` `refit`."""
        return Refit(self.refit(), "") if lost is None else self.do_without(lost)

    def refit(self) -> Model | None:
        """Test the last candidate on what has come since, and fit the next one.

        If the last has passed, the next takes over, as after an update's test. It also does while
        no model is reliable, since there is nothing to lose, and if it has found no control and so
        stands still.
        """
        has_passed = self.passes_test()
        if not (newest := self.fit_candidate(self._candidate or self.model)):
            return None
        training, gain = self.model.training, newest.mapping.head(CursorHead).gain
        is_at_stake = training.beats_chance and training.is_reliable and gain
        return self._take_over(newest) if has_passed or not is_at_stake else None

    def passes_test(self) -> bool:
        """Whether the candidate does, on the time bins that have come since it was fitted."""
        if not (candidate := self._candidate):
            return False
        screens, rows, labels = self._labelled(candidate)
        is_unseen = rows >= len(self._time_bins) - self._n_unseen
        if is_unseen.sum() * self.model.features.bin_seconds < _LEAST_TEST_SECONDS:
            return False
        before, after = (
            self._examples(model, rows[is_unseen], labels[is_unseen])
            for model in (self.model, candidate)
        )
        if click := candidate.mapping.find(StateHead):
            after = with_clicks(after, screens, click.delay_seconds)
        old, new = Output.on_features(self.model, before), Output.on_features(candidate, after)
        return not self._acceptance.judge(old, new, after.Y, after.states).refusal

    def fit_candidate(self, base: Model) -> Model | None:
        """On all the time bins. There is none while there is too little to learn from."""
        step = base.features.bin_seconds
        if self._n_valid * step < LEAST_SECONDS:
            return None
        screens, rows, labels = self._labelled(base)
        if len(rows) * step < LEAST_SECONDS or not moves(with_effort(labels)).all():
            return None
        can_now_check = self._aligned_at * step < CHECKS_FROM_SECONDS <= self._n_valid * step
        if can_now_check or self._n_valid >= _GROWTH_TO_REALIGN * self._aligned_at:
            if not (found := todays_alignment(self._first, self._time_bins)):
                return None
            training = replace(base.training, channel_faults=found[1])
            base = replace(base, alignment=found[0], training=training)
            self._aligned_at = self._n_valid

        kept = 0.5 ** (step * np.arange(len(rows))[::-1] / self._settings.half_life_seconds)
        new = replace(self._examples(base, rows, labels), weights=kept)
        if click := base.mapping.find(StateHead):
            new = with_clicks(new, screens, delay := squeeze_delay(new, screens))
            base = replace(
                base, mapping=base.mapping.with_head(replace(click, delay_seconds=delay))
            )
        fitter = CursorFitter(
            self._rules, lambda found: likeliest_delay(screens, rows, found, step)
        )
        examples = pooled(brought_along(self._first), kept[0], new)
        model = fit(base, examples, fitter, effort=QUICK_EFFORT).model
        self._seconds, self._n_unseen = new.seconds, 0
        self._candidate = self._described(model)
        return self._candidate

    def _labelled(self, model: Model) -> tuple[Screens, Array, Array]:
        """The screens, the bins that have a label, and those labels, for this model's delay."""
        _, _, is_ok, *screen = zip(*self._time_bins, strict=True)
        screens, features = Screens(*map(np.array, screen)), model.features
        delay = round(model.mapping.head(CursorHead).delay_seconds / features.bin_seconds)
        labels = intents(screens, delay)
        rows = np.flatnonzero(np.array(is_ok) & np.isfinite(labels).all(axis=1))
        rows = rows[rows >= features.n_bins]
        return screens, rows, labels[rows]

    def _examples(self, model: Model, rows: Array, labels: Array) -> Examples:
        """With this model's centre, and 0 for a masked channel."""
        bins = np.array([time_bin.measurements.features for time_bin in self._time_bins])
        valid = np.array([time_bin.measurements.fault == 0 for time_bin in self._time_bins])
        bins -= model.alignment.centre
        bins = np.where((valid & model.alignment.usable)[:, None], bins, np.float32(0))
        return examples_of(model.recipe, bins, rows, labels)

    def _described(self, model: Model) -> Model:
        first, seconds = self._first.training, self._seconds
        training = replace(model.training, simulated=first.simulated or self._simulated, notes=())
        if not first.seconds:
            short = f"Only {seconds:.0f} s were learned from. Calibrate for five minutes or more."
            notes = (short,) if seconds < RELIABLE_SECONDS else ()
            training = replace(training, seconds=seconds, recordings=(self._source,), notes=notes)
        return replace(model, training=training)
