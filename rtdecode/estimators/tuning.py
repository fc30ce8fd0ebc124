"""The cross-validation that tunes every method.

Folds are contiguous blocks, and rows within a gap of the held-out block are not trained on, so
overlapping windows cannot leak. Whatever is learned from the targets is fitted inside each fold.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array, drawn_by_weight, evenly_spaced
from rtdecode._core.errors import InputError
from rtdecode._core.progress import Progress, no_progress
from rtdecode._core.rows import Rows
from rtdecode._core.scores import mean_r, moves, standardised
from rtdecode.estimators.choosing import Choice, Chooser, Trial
from rtdecode.predictors.base import LinearReadout, Predictor, Sum
from rtdecode.predictors.scaling import CURVATURE, Scaled, Scaler

COMPONENT_COUNTS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 25, 30, 40)
_MIN_TRAINING_ROWS = 5
_MOST_REPEATS = 3  # of the weightiest row, in a weighted sample
_MAX_VALUES_IN_MEMORY = 2**27

Scores = TypeVar("Scores", bound=LinearReadout, covariant=True)

_MAX_LARGE_THREADS = 4  # each holds a fold in memory

Result = TypeVar("Result")


@dataclass(frozen=True)
class Family(Generic[Scores]):
    """The PLS models with 1, 2, ... components: y = scores[:r] @ loadings[:r]."""

    scores: Scores
    loadings: Array

    def member(self, n_components: int, share: float, Y: Array) -> Scores:
        """`share` of the model with `n_components`, in the units of Y, whose z-scores it fits."""
        loadings = share * self.loadings * Y.std(axis=0)
        loadings[n_components:] = 0
        return self.scores.followed_by(loadings, share * Y.mean(axis=0))

    def trial(self, scores: Array, Y: Array, then: Callable[[Any], Predictor] | None) -> Trial:
        """With its `scores` on a held-out block. It was fitted on the z-scores of Y.

        `then` completes a member, so that it takes unscaled tensors.
        """
        member = partial(self._completed, Y, then) if then else None
        return Trial(
            scores.astype(np.float32),
            self.loadings * Y.std(axis=0),
            Y.mean(axis=0),
            member,
        )

    def _completed(
        self, Y: Array, then: Callable[[Any], Predictor], count: int, share: float
    ) -> Predictor:
        return then(self.member(count, share, Y))


Candidates = Iterator[tuple[str, Callable[[], Family[LinearReadout]]]]
Folds = list[tuple[Array, Array]]


class Split(NamedTuple):
    """Each fold's training rows and held-out rows, and the `rows` of the final fit.

    A row that has more weight than others is repeated, except among the held-out ones.
    """

    folds: Folds
    rows: Array

    @classmethod
    def blocked(cls, n_rows: int, gap: int, n_folds: int = 5) -> "Split":
        return cls(blocked_folds(n_rows, n_folds, gap), np.arange(n_rows))

    def weighted(self, weights: Array) -> "Split":
        n_rows = min(len(weights), round(_MOST_REPEATS * weights.sum() / weights.max()))
        rows = drawn_by_weight(weights, n_rows)
        return Split([(rows[np.isin(rows, train)], test) for train, test in self.folds], rows)

    @property
    def scored(self) -> list[Array]:
        """Each fold's held-out rows, as often as they count."""
        return [self.rows[np.isin(self.rows, test)] for _, test in self.folds]

    def scores(self, held_out: Array, Y: Array) -> Array:
        """The mean r within each fold, or 0 for one in which nothing moves."""
        return np.nan_to_num([mean_r(held_out[rows], Y[rows]) for rows in self.scored])


class Search(Protocol):
    """A method's settings, ready to be fitted on one set of rows."""

    def trials(self, train: Array, test: Array) -> dict[str, Trial]:
        """Each setting by name, fitted on the rows `train` and applied to the rows `test`."""

    def refit(self, choices: dict[Choice, float], rows: Array) -> Predictor:
        """The average of the choices, fitted on these rows."""


class Tunable(Protocol):
    """What `tune` and training need of a method. `Method` says what each attribute means."""

    @property
    def n_members(self) -> int: ...

    @property
    def has_components(self) -> bool: ...

    @property
    def is_costly(self) -> bool: ...

    @property
    def has_small_folds(self) -> bool: ...

    def search(self, X: Rows, Y: Array, folds: Folds) -> Search:
        """Do the work that the folds share."""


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
    has_small_folds : bool
        Whether a fold needs so little memory that more of them may run than there are cores.
    """

    candidates: Callable[[Rows, Array], Candidates]
    n_members: int = 1
    max_rows: Callable[[tuple[int, ...]], int] | None = None
    has_components: bool = True
    curvature: float = CURVATURE
    is_costly: bool = False
    max_fold_rows: int | None = None
    has_small_folds: bool = False

    def search(self, X: Rows, Y: Array, folds: Folds) -> Search:
        """The folds share nothing: each scales its own rows, and fits them afresh."""
        return _SeparateFits(self, X, Y)


class Validated(NamedTuple):
    """The result of `cross_validate`.

    Attributes
    ----------
    choices : dict of Choice to float
        The chosen settings, each with its share in the average.
    held_out : array of shape (n_rows, n_targets)
        Each block is predicted by models fitted on the other blocks, with the settings that scored
        best on the other blocks.
    of_fold : callable
        Gives the predictor that made a fold's part of those, for a method with small folds.
    """

    choices: dict[Choice, float]
    held_out: Array
    of_fold: Callable[[int], Predictor]


class Tuned(NamedTuple):
    """The same, with the `predictor` that is fitted on all rows."""

    predictor: Predictor
    choices: dict[Choice, float]
    held_out: Array
    of_fold: Callable[[int], Predictor]


def rows_that_fit(shape: tuple[int, ...]) -> int:
    """How many tensors of this shape a method may hold in memory."""
    return _MAX_VALUES_IN_MEMORY // math.prod(shape)


def blocked_folds(n_rows: int, n_folds: int, gap: int) -> Folds:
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
    method: Tunable,
    X: Rows,
    Y: Array,
    split: Split,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Tuned:
    """Choose among the method's settings, and fit the choice on all rows.

    X are tensors in time order, whose last mode is the lag, and Y is (rows, targets). `n_jobs`
    folds are fitted at once, by default as `for_each` decides.
    """
    if not moves(Y).any():
        raise InputError("The targets never move, so there is nothing to learn. Pick others.")
    progress(0)
    search, share = method.search(X, Y, split.folds), 1 - 1 / (len(split.folds) + 1)
    validated = cross_validate(method, search, Y, split, n_jobs, lambda x: progress(share * x))
    predictor = search.refit(validated.choices, split.rows)
    progress(1)
    return Tuned(predictor, *validated)


def cross_validate(
    method: Tunable, search: Search, Y: Array, split: Split, n_jobs: int | None, progress: Progress
) -> Validated:
    trials = for_each(search.trials, split.folds, n_jobs, progress, method.has_small_folds)
    scored = [
        {name: trial.at(np.searchsorted(test, rows)) for name, trial in own.items()}
        for own, (_, test), rows in zip(trials, split.folds, split.scored, strict=True)
    ]
    counts = COMPONENT_COUNTS if method.has_components else None
    chooser = Chooser(scored, [Y[rows] for rows in split.scored], counts)
    blocks, held_out = np.arange(len(trials)), np.empty_like(Y)
    chosen = [chooser.choose(blocks != block, method.n_members) for block in blocks]
    for own, choices, (_, test) in zip(trials, chosen, split.folds, strict=True):
        held_out[test] = sum(
            share * own[choice.setting].predict(choice.n_components)
            for choice, share in choices.items()
        )

    def of_fold(fold: int) -> Predictor:
        members = []
        for choice, share in chosen[fold].items():
            member = trials[fold][choice.setting].member
            assert member, "this method does not keep its folds' fits"
            members.append(member(choice.n_components, share))
        return Sum(tuple(members))

    return Validated(chooser.choose(blocks >= 0, method.n_members), held_out, of_fold)


def averaged(scaler: Scaler, members: list[Predictor]) -> Predictor:
    """Of members that have their shares folded in."""
    return Scaled(scaler, members[0] if len(members) == 1 else Sum(tuple(members)))


@dataclass(frozen=True)
class _SeparateFits:
    """The `Search` of a `Method`."""

    method: Method
    X: Rows
    Y: Array

    def trials(self, train: Array, test: Array) -> dict[str, Trial]:
        if self.method.max_fold_rows:
            train = train[evenly_spaced(len(train), self.method.max_fold_rows)]
        scaler, candidates, Y = self._prepared(train)
        families = {setting: fit() for setting, fit in candidates}
        scores: dict[str, list[Array]] = {setting: [] for setting in families}
        for _, block in self.X[test].through(scaler).blocks():
            for setting, family in families.items():
                scores[setting].append(family.scores.predict(block).astype(np.float32))
        then = partial(Scaled, scaler) if self.method.has_small_folds else None
        return {
            name: family.trial(np.vstack(scores[name]), Y, then)
            for name, family in families.items()
        }

    def refit(self, choices: dict[Choice, float], rows: Array) -> Predictor:
        scaler, candidates, Y = self._prepared(rows)
        wanted = {choice.setting: choice for choice in choices}
        members: list[Predictor] = []
        for setting, fit in candidates:
            if choice := wanted.pop(setting, None):
                members.append(fit().member(choice.n_components, choices[choice], Y))
            if not wanted:
                break
        return averaged(scaler, members)

    def _prepared(self, rows: Array) -> tuple[Scaler, Candidates, Array]:
        """The scaler, the method's candidates, and the targets that they are fitted on."""
        if self.method.max_rows:
            rows = rows[evenly_spaced(len(rows), self.method.max_rows(self.X.shape))]
        X, Y = self.X[rows], self.Y[rows]
        scaler = Scaler.fit(X, self.method.curvature)
        return scaler, self.method.candidates(X.through(scaler), standardised(Y)), Y


def for_each(
    work: Callable[..., Result],
    arguments: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    progress: Progress,
    is_small: bool = False,
) -> list[Result]:
    """`work` of each set of arguments, in order.

    Without `n_jobs`, that of `joblib.parallel_config` counts. Without either, there is a thread for
    each core, and any other backend uses all the workers that it has. Work that `is_small` in
    memory gets one more thread, so that no core idles while the last of an odd number runs.
    """
    backend, _ = get_active_backend(prefer="threads")
    _, configured = get_active_backend()
    cores = cpu_count()
    threads = cores + 1 if is_small and cores > 1 else min(cores, _MAX_LARGE_THREADS)
    usual = threads if isinstance(backend, ThreadingBackend) else -1
    workers = min(backend.effective_n_jobs(n_jobs or configured or usual), len(arguments))
    return_as = "generator" if backend.supports_return_generator else "list"
    results = []
    with threadpool_limits(1 if workers > 1 else None):
        run = Parallel(workers, prefer="threads", return_as=return_as)
        for result in run(delayed(work)(*each) for each in arguments):
            results.append(result)
            progress(len(results) / len(arguments))
    return results
