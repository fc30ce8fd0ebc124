"""Choosing the blocks of features, their scaling and the baseline, by a quick cross-validation."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

from rtdecode._core.arrays import Array
from rtdecode._core.progress import Progress, part
from rtdecode.estimators.auto import quick_method
from rtdecode.estimators.tuning import scores_by_fold, tune
from rtdecode.features.settings import BLOCKS, FeatureSettings
from rtdecode.training.examples import Examples

# Slow enough that a posture held for a minute keeps nine tenths of its size.
BASELINE_SECONDS = 600.0

_MUST_GAIN = 0.003  # in mean r; each further block or stage costs time in every hop
_STANDARD_ERRORS = 2.0  # by which a block must gain across the folds, so that luck is not enough
_N_FOLDS = 5


class Trial(NamedTuple):
    """Some features with their cross-validated r, over all rows and within each fold."""

    examples: Examples
    r: float
    by_fold: Array

    @classmethod
    def of(cls, examples: Examples, progress: Progress) -> Self:
        tuned = tune(
            quick_method(), examples.X, examples.Y, examples.gap, _N_FOLDS, progress=progress
        )
        return cls(examples, tuned.r, scores_by_fold(tuned.held_out, examples.Y, _N_FOLDS))

    def beats(self, other: "Trial") -> bool:
        return self.r > other.r + _MUST_GAIN

    def surely_beats(self, other: "Trial") -> bool:
        gains = self.by_fold - other.by_fold
        error = gains.std(ddof=1) / math.sqrt(len(gains))
        return self.beats(other) and bool(gains.mean() > _STANDARD_ERRORS * error)


def candidate_features(asked: FeatureSettings) -> FeatureSettings:
    """With every block that training may pick. Whoever sets the bands gets just those."""
    usual = FeatureSettings()
    has_usual_bands = (asked.n_bands, asked.low_hz, asked.high_hz) == (
        usual.n_bands,
        usual.low_hz,
        usual.high_hz,
    )
    return replace(asked, blocks=asked.blocks or (BLOCKS if has_usual_bands else ("power",)))


def choose_features(examples: Examples, blocks_are_given: bool, progress: Progress) -> Trial:
    """Try the scaler's curve, and then add each further block in turn if it helps."""
    optional = [
        name for name in examples.recipe.filters.rows if name != "power" and not blocks_are_given
    ]
    n_trials = len(optional) + 2
    start = examples if blocks_are_given else examples.with_only(())
    trials = [Trial.of(start.curved(bool(i)), part(progress, i, n_trials)) for i in range(2)]
    best = max(trials, key=lambda trial: trial.r)
    for done, name in enumerate(reversed(optional), start=2):
        more = examples.with_only({*best.examples.recipe.filters.rows, name})
        trial = Trial.of(more.curved(best.examples.is_curved), part(progress, done, n_trials))
        best = trial if trial.surely_beats(best) else best
    return best
