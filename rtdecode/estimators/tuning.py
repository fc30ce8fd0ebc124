"""The cross-validation that tunes every method.

Folds are contiguous blocks, and rows within a gap of the held-out block are not trained on, so
overlapping windows cannot leak. Scales, projections and widths are all fitted inside each fold.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.errors import InputError
from rtdecode._core.progress import Progress, no_progress
from rtdecode._core.rows import Rows
from rtdecode._core.scores import chance_r, mean_r, moves, standardised
from rtdecode.predictors.base import LinearReadout, Predictor, Sum
from rtdecode.predictors.scaling import CURVATURE, Scaled, Scaler

COMPONENT_COUNTS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 25, 30, 40)
_MIN_TRAINING_ROWS = 5
_MAX_SCORED_ROWS = 12_000  # neighbouring rows are nearly equal, so more would only cost time
_MAX_VALUES_IN_MEMORY = 2**27
_MAX_WORKERS = 4  # each holds a fold in memory

Scores = TypeVar("Scores", bound=LinearReadout, covariant=True)


@dataclass(frozen=True)
class Family(Generic[Scores]):
    """The PLS models with 1, 2, ... components: y = scores[:r] @ loadings[:r]."""

    scores: Scores
    loadings: Array


Candidates = Iterator[tuple[str, Callable[[], Family[LinearReadout]]]]


@dataclass(frozen=True)
class Method:
    """A way to fit a decoder, with the settings among which `tune` chooses.

    Attributes
    ----------
    candidates : callable
        Given scaled X and standardised Y, it yields each setting's name and a function to fit it.
    n_members : int
        The most settings that the result averages.
    max_rows : callable or None
        For a method that holds all its rows in memory: how many it can take, given the shape of
        one. It gets that many, evenly spaced.
    has_components : bool
        Whether the number of components is tuned too. If not, all of them are used.
    curvature : float
        That of the `Scaler`.
    is_costly : bool
        Whether a prediction takes milliseconds, so that offline work should ask for few and in
        batches.
    max_fold_rows : int or None
        For a method that is slow to fit: the most rows, evenly spaced, that a fold trains on.
    """

    candidates: Callable[[Rows, Array], Candidates]
    n_members: int = 1
    max_rows: Callable[[tuple[int, ...]], int] | None = None
    has_components: bool = True
    curvature: float = CURVATURE
    is_costly: bool = False
    max_fold_rows: int | None = None


@dataclass(frozen=True, order=True)
class Choice:
    """One of a method's settings, by name, and a number of components."""

    setting: str
    n_components: int


@dataclass(frozen=True)
class Tuned:
    """The result of `tune`.

    Attributes
    ----------
    predictor : Predictor
        Fitted on all rows.
    choices : dict of Choice to float
        The chosen settings, each with its share in the average.
    held_out : array of shape (n_rows, n_targets)
        Cross-validated predictions. Each block is predicted by models fitted on the other blocks,
        with the settings that scored best on the other blocks.
    r, chance : float
        The mean r of `held_out`, and the r that 95% of time shifts of the targets stay below.
    """

    predictor: Predictor
    choices: dict[Choice, float]
    held_out: Array
    r: float
    chance: float


def rows_that_fit(shape: tuple[int, ...]) -> int:
    """How many tensors of this shape a method may hold in memory."""
    return _MAX_VALUES_IN_MEMORY // math.prod(shape)


def blocked_folds(n_rows: int, n_folds: int, gap: int) -> list[tuple[Array, Array]]:
    """(training rows, held-out rows) for each contiguous block."""
    rows = np.arange(n_rows)
    edges = np.linspace(0, n_rows, n_folds + 1).astype(int)
    folds = [(rows[(rows < a - gap) | (rows >= b + gap)], rows[a:b]) for a, b in pairwise(edges)]
    if any(len(train) < _MIN_TRAINING_ROWS or len(test) < 2 for train, test in folds):
        raise InputError(
            f"{n_rows} samples are too few for {n_folds} folds with a gap of {gap}. "
            "Use more data, or fewer folds and a smaller gap."
        )
    return folds


def tune(
    method: Method,
    X: Rows,
    Y: Array,
    gap: int,
    n_folds: int = 5,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Tuned:
    """Choose among the method's settings, and fit the choice on all rows.

    Parameters
    ----------
    method : Method
    X : Rows
        n_rows tensors in time order, whose last mode is the lag.
    Y : array of shape (n_rows, n_targets)
    gap : int
        Rows left out on each side of a held-out block.
    n_folds : int, default=5
    n_jobs : int, optional
        Folds fitted at once. By default one for each core, up to 4.
    progress : callable, optional
        Called with the share that is done, from 0 to 1.

    Returns
    -------
    Tuned
    """
    if not moves(Y).any():
        raise InputError("The targets never move, so there is nothing to learn. Pick others.")
    folds = blocked_folds(len(X), n_folds, gap)
    workers = n_jobs or min(_MAX_WORKERS, cpu_count())
    trials: list[dict[str, _Trial]] = []
    progress(0)
    with threadpool_limits(1 if workers != 1 else None):
        run = Parallel(workers, prefer="threads", return_as="generator")
        for trial in run(delayed(_try)(method, X, Y, *fold) for fold in folds):
            trials.append(trial)
            progress(len(trials) / (n_folds + 1))

    scored = np.arange(0, len(Y), -(-len(Y) // _MAX_SCORED_ROWS))
    predictions = _scored_predictions(trials, folds, scored, method.has_components)
    held_out = np.empty_like(Y)
    for trial, (_, test) in zip(trials, folds, strict=True):
        others = ~np.isin(scored, test)
        choices = _choose(predictions, Y[scored], others, method.n_members)
        held_out[test] = sum(
            share * trial[choice.setting].predict(choice.n_components)
            for choice, share in choices.items()
        )
    choices = _choose(predictions, Y[scored], np.ones(len(scored), bool), method.n_members)
    predictor = _refit(method, X, Y, choices)
    progress(1)
    return Tuned(predictor, choices, held_out, mean_r(held_out, Y), chance_r(held_out, Y))


@dataclass(frozen=True)
class _Trial:
    """One setting's latent scores on one held-out block, and the loadings that give targets."""

    scores: Array
    loadings: Array
    y_mean: Array

    def predict(self, n_components: int, rows: Array | slice = slice(None)) -> Array:
        y: Array = self.scores[rows, :n_components] @ self.loadings[:n_components] + self.y_mean
        return y


def _prepared(method: Method, X: Rows, Y: Array) -> tuple[Scaler, Candidates, Array, Array]:
    """The scaler, the method's candidates, and the mean and deviation of the targets."""
    if method.max_rows and len(X) > (most := method.max_rows(X.shape)):
        kept = evenly_spaced(len(X), most)
        X, Y = X[kept], Y[kept]
    scaler = Scaler.fit(X, method.curvature)
    candidates = method.candidates(X.through(scaler), standardised(Y))
    return scaler, candidates, Y.mean(axis=0), Y.std(axis=0)


def _try(method: Method, X: Rows, Y: Array, train: Array, test: Array) -> dict[str, _Trial]:
    if method.max_fold_rows and len(train) > method.max_fold_rows:
        train = train[evenly_spaced(len(train), method.max_fold_rows)]
    scaler, candidates, y_mean, y_deviation = _prepared(method, X[train], Y[train])
    families = {setting: fit() for setting, fit in candidates}
    scores: dict[str, list[Array]] = {setting: [] for setting in families}
    for _, block in X[test].through(scaler).blocks():
        for setting, family in families.items():
            scores[setting].append(family.scores.predict(block).astype(np.float32))
    return {
        setting: _Trial(np.vstack(scores[setting]), family.loadings * y_deviation, y_mean)
        for setting, family in families.items()
    }


def _scored_predictions(
    trials: list[dict[str, _Trial]], folds: list[tuple[Array, Array]], scored: Array, nested: bool
) -> dict[Choice, Array]:
    rows = [np.flatnonzero(np.isin(test, scored)) for _, test in folds]
    predictions = {}
    for setting in trials[0]:
        found = max(len(trial[setting].loadings) for trial in trials)
        for count in sorted({min(count, found) if nested else found for count in COMPONENT_COUNTS}):
            blocks = [t[setting].predict(count, r) for t, r in zip(trials, rows, strict=True)]
            predictions[Choice(setting, count)] = np.vstack(blocks, dtype=np.float32)
    return predictions


def _choose(
    predictions: dict[Choice, Array], Y: Array, rows: Array, n_members: int
) -> dict[Choice, float]:
    """Give each setting its best number of components, then greedily build the best average."""
    recorded = Y[rows]
    scores = {c: np.nan_to_num(mean_r(p[rows], recorded)) for c, p in predictions.items()}
    best_counts: dict[str, Choice] = {}
    for choice in sorted(scores, key=lambda choice: -scores[choice]):
        best_counts.setdefault(choice.setting, choice)
    picked: list[Choice] = []
    total, best = np.zeros_like(recorded), -np.inf
    while len(picked) < n_members:
        scores = {
            choice: np.nan_to_num(mean_r(total + predictions[choice][rows], recorded))
            for choice in best_counts.values()
        }
        choice = max(scores, key=lambda choice: scores[choice])
        if scores[choice] <= best:
            break
        picked.append(choice)
        total, best = total + predictions[choice][rows], scores[choice]
    return {choice: times / len(picked) for choice, times in Counter(picked).items()}


def _refit(method: Method, X: Rows, Y: Array, choices: dict[Choice, float]) -> Predictor:
    scaler, candidates, y_mean, y_deviation = _prepared(method, X, Y)
    wanted = {choice.setting: choice for choice in choices}
    members: list[Predictor] = []
    for setting, fit in candidates:
        if choice := wanted.pop(setting, None):
            family = fit()
            loadings = family.loadings * y_deviation * choices[choice]
            loadings[choice.n_components :] = 0
            members.append(family.scores.followed_by(loadings, y_mean * choices[choice]))
        if not wanted:
            break
    return Scaled(scaler, members[0] if len(members) == 1 else Sum(tuple(members)))


def scores_by_fold(held_out: Array, Y: Array, n_folds: int) -> Array:
    """The mean r within each contiguous block, or 0 for one in which nothing moves."""
    blocks = zip(np.array_split(held_out, n_folds), np.array_split(Y, n_folds), strict=True)
    return np.nan_to_num([mean_r(*block) for block in blocks])
