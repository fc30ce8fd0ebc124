"""Choosing the blocks of features, their scaling and the baseline, by a quick cross-validation."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.progress import Progress, part
from rtdecode._core.scores import mean_r
from rtdecode.estimators.projected import AUTO, QUICK, ProjectedSearch
from rtdecode.estimators.tuning import Split, cross_validate
from rtdecode.features.settings import BLOCKS, FeatureSettings
from rtdecode.training.examples import Examples

# Slow enough that a posture held for a minute keeps nine tenths of its size.
BASELINE_SECONDS = 600.0

_MUST_GAIN = 0.003  # in mean r; each further block or stage costs time in every hop
_STANDARD_ERRORS = 2.0  # by which a block must gain across the folds, so that luck is not enough
_WIDER = replace(QUICK, max_features=AUTO.max_features, reweightings=AUTO.reweightings)


class Score(NamedTuple):
    """The cross-validated r of some features, over all rows and within each fold."""

    r: float
    by_fold: Array

    @classmethod
    def of(cls, search: ProjectedSearch, split: Split, progress: Progress) -> Self:
        held_out = cross_validate(search.method, search, search.Y, split, None, progress).held_out
        return cls(mean_r(held_out, search.Y), split.scores(held_out, search.Y))

    def beats(self, other: "Score") -> bool:
        return self.r > other.r + _MUST_GAIN

    def surely_beats(self, other: "Score") -> bool:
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


def choose_features(
    examples: Examples, blocks_are_given: bool, progress: Progress
) -> tuple[Examples, Score]:
    """Try the scaler's curve, and then add each further block in turn if it helps.

    The sums over all features are taken once for each scaling, and a trial uses its part of them.
    """
    split, n_channels = examples.split, examples.X.shape[0]
    blocks = list(examples.recipe.filters.rows)
    kept = set(blocks) if blocks_are_given else {"power"}
    optional = [name for name in reversed(blocks) if name not in kept]

    def score(search: ProjectedSearch, names: Collection[str], done: int) -> Score:
        features = examples.recipe.rows_of(names)[:, None] * n_channels + np.arange(n_channels)
        own_progress = part(progress, done, len(optional) + 2)
        return Score.of(search.with_only(features.ravel()), split, own_progress)

    searches = [
        QUICK.search(examples.curved(on).X, examples.Y, split.folds) for on in (False, True)
    ]
    scores = [score(search, kept, done) for done, search in enumerate(searches)]
    is_curved = scores[1].r > scores[0].r
    best = scores[is_curved]
    for done, name in enumerate(optional, start=2):
        if (more := score(searches[is_curved], {*kept, name}, done)).surely_beats(best):
            kept, best = {*kept, name}, more
    return examples.with_only(kept).curved(is_curved), best


def baseline_helps(examples: Examples, without: Score, progress: Progress) -> bool:
    """Whether the examples score better with a running baseline of `BASELINE_SECONDS`.

    A win is checked on more features, with which a projection can often cancel the drift itself.
    """
    split, Y = examples.split, examples.Y
    search = QUICK.search(examples.less_baseline(BASELINE_SECONDS).X, Y, split.folds)
    if not Score.of(search, split, part(progress, 0, 3)).beats(without):
        return False
    with_it = Score.of(replace(search, method=_WIDER), split, part(progress, 1, 3))
    search = _WIDER.search(examples.X, Y, split.folds)
    return with_it.beats(Score.of(search, split, part(progress, 2, 3)))
