"""Intervals for the scores of time series, from a circular block bootstrap.

Neighbouring frames are nearly equal, so whole blocks of them are drawn. The draws depend on the
length of the data alone. Two methods that are scored on the same frames therefore get the same
draws, and their difference is paired.

An interval is Student's t times the resamples' spread, on a scale on which the score is about
normal. The resamples' own percentiles would be too narrow with as few blocks as minutes give.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from rtdecode._core import scores
from rtdecode._core.arrays import Array

RESAMPLES = 1000
BLOCK_SECONDS = 10.0
LEAST_BLOCKS = 5  # a short stretch gets shorter blocks
MOST_BLOCKS = 20  # a long one gets longer blocks, which also span its slower changes

_FEWEST_BLOCKS = 4  # with fewer there is no interval
_MOST_PIECES = 400  # a block may begin at any piece; finer ones would only cost time
_STILL = 1e-10  # a variance below this share of the mean square is rounding
_TINY = 1e-12
_STEP = 1e-4  # for a numerical derivative


class Estimate(NamedTuple):
    """A value with its 95% interval. What is undefined is NaN."""

    value: float
    low: float
    high: float


class Difference(NamedTuple):
    """One method's score minus another's, with its paired 95% interval and two-sided p value."""

    value: float
    low: float
    high: float
    p: float


class _Kind(NamedTuple):
    """A score, and the way to and from the scale on which it is about normal."""

    label: str
    of: Callable[[Array, Array], Array]
    to_normal: Callable[[Array], Array]
    from_normal: Callable[[Array], Array]


def _fisher_z(r: Array) -> Array:
    return np.asarray(np.arctanh(np.clip(r, _TINY - 1, 1 - _TINY)))


def _minus_log_unexplained(explained: Array) -> Array:
    return np.asarray(-np.log(np.maximum(1 - explained, _TINY)))


def _explained(minus_log_unexplained: Array) -> Array:
    return np.asarray(-np.expm1(-minus_log_unexplained))


SCORES = {
    "r": _Kind("r", scores.pearson_r, _fisher_z, np.tanh),
    "r2": _Kind("R²", scores.centred_r2, _minus_log_unexplained, _explained),
    "q2": _Kind("Q²", scores.uncentred_q2, _minus_log_unexplained, _explained),
    "rmse": _Kind("RMSE", scores.rmse, lambda rmse: np.log(rmse + _TINY**2), np.exp),
}


@dataclass(frozen=True, eq=False)
class Score:
    """One score for each coordinate and for their mean, with 95% block-bootstrap intervals.

    Attributes
    ----------
    name : {"r", "r2", "q2", "rmse"}
    values : array of shape (n_coordinates,)
        NaN for a coordinate that never moves.
    resampled : array of shape (n_resamples, n_coordinates)
    n_blocks : float
        How many blocks the data hold. With too few, there are no resamples and no intervals.
    """

    name: str
    values: Array
    resampled: Array
    n_blocks: float

    @property
    def mean(self) -> float:
        """Over the coordinates that move."""
        return scores.mean_score(self.values)

    @property
    def interval(self) -> Array:
        """The lower and upper bound of the mean."""
        return np.array(self.over()[1:])

    @property
    def intervals(self) -> Array:
        """The bounds of each value, (n_coordinates, 2)."""
        return np.array([self.over(slice(j, j + 1))[1:] for j in range(len(self.values))])

    def over(self, columns: slice = slice(None)) -> Estimate:
        """The mean over some of the coordinates, such as one marker's, with its interval."""
        kind, value = SCORES[self.name], scores.mean_score(self.values[columns])
        error = self._standard_error(kind.to_normal(self._resampled_means(columns)))
        reach = self._critical_t * error * np.array([-1, 1])
        low, high = kind.from_normal(kind.to_normal(np.array(value)) + reach)
        return Estimate(value, float(np.minimum(low, value)), float(np.maximum(high, value)))

    def minus(self, other: "Score") -> Difference:
        """The difference of the means. Both must have been scored on the same frames."""
        value = self.mean - other.mean
        error = self._standard_error(self._linearised() - other._linearised())
        reach = self._critical_t * error
        p = 2 * stdtr(self.n_blocks - 1, -abs(value) / (error or _TINY**2))
        return Difference(value, value - reach, value + reach, float(p))

    @property
    def _critical_t(self) -> float:
        return float(stdtrit(self.n_blocks - 1, 0.975))

    def _resampled_means(self, columns: slice = slice(None)) -> Array:
        """A coordinate that stands still throughout a resample is left out of that one's mean."""
        resampled = self.resampled[:, columns][:, ~np.isnan(self.values[columns])]
        counts = (~np.isnan(resampled)).sum(axis=1)
        return np.asarray(np.nansum(resampled, axis=1) / np.where(counts, counts, np.nan))

    def _linearised(self) -> Array:
        """The resampled means, taken to the normal scale and brought back along its tangent.

        A resample with little movement has an R² far below 0, which would dominate their spread.
        """
        kind = SCORES[self.name]
        below, above = kind.from_normal(
            kind.to_normal(np.array(self.mean)) + np.array([-_STEP, _STEP])
        )
        return np.asarray(kind.to_normal(self._resampled_means()) * (above - below) / (2 * _STEP))

    def _standard_error(self, resampled: Array) -> float:
        """Blocks scatter less about their own mean than about the truth, hence the factor."""
        defined = resampled[~np.isnan(resampled)]
        if len(defined) < 2:
            return math.nan
        return float(defined.std() * math.sqrt(self.n_blocks / (self.n_blocks - 1)))


def with_intervals(
    predicted: Array,
    recorded: Array,
    seconds: float,
    starts: Array | None = None,
    moving: Array | None = None,
) -> dict[str, Score]:
    """Score frames that are in time order.

    Parameters
    ----------
    predicted, recorded : array of shape (n_frames, n_coordinates)
    seconds : float
        The time over which the frames are spread.
    starts : int array, optional
        The first frame of each piece that must stay whole, such as a trial.
    moving : bool array of shape (n_coordinates,), optional
        As for `score_values`.

    Returns
    -------
    dict of str to Score
        For each of `SCORES`.
    """
    if starts is None:
        n_pieces = min(len(recorded), _MOST_PIECES)
        starts = np.arange(n_pieces) * len(recorded) // n_pieces
    wanted = np.clip(seconds // BLOCK_SECONDS, LEAST_BLOCKS, MOST_BLOCKS)
    block = max(1, round(len(starts) / wanted))
    n_blocks = len(starts) / block
    draws = _draws(len(starts), block) if n_blocks >= _FEWEST_BLOCKS else np.empty((0, len(starts)))
    resampled = _scores_from_sums(np.tensordot(draws, _sums(predicted, recorded, starts), 1))
    return {
        name: Score(name, values, resampled[name], n_blocks)
        for name, values in score_values(predicted, recorded, moving).items()
    }


def score_values(
    predicted: Array, recorded: Array, moving: Array | None = None
) -> dict[str, Array]:
    """Each of `SCORES`, for each coordinate.

    For part of a recording, `moving` names the coordinates that move in the whole of it. Those
    have an RMSE even here if they rest, because what a decoder does at rest matters.
    """
    values = {name: kind.of(predicted, recorded) for name, kind in SCORES.items()}
    if moving is not None:
        errors = np.sqrt(np.square(predicted - recorded).mean(axis=0))
        values["rmse"] = np.where(moving, errors, np.nan)
    return values


def holm_adjusted(p_values: list[float]) -> list[float]:
    """Holm's correction: the chance that any true equality gets p < α is then at most α."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted: list[float] = np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()
    return adjusted


def _draws(n_pieces: int, block: int) -> Array:
    """How often each resample holds each piece, (n_resamples, n_pieces)."""
    firsts = np.random.default_rng(0).integers(n_pieces, size=(RESAMPLES, -(-n_pieces // block), 1))
    drawn = (firsts + np.arange(block)).reshape(RESAMPLES, -1)[:, :n_pieces] % n_pieces
    places = drawn + n_pieces * np.arange(RESAMPLES)[:, None]
    return np.bincount(places.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def _sums(predicted: Array, recorded: Array, starts: Array) -> Array:
    """All that the scores need to know of each piece, (n_pieces, 8, n_coordinates)."""
    p, y = predicted - predicted.mean(axis=0), recorded - recorded.mean(axis=0)
    one, error = np.ones_like(y), predicted - recorded
    pairs = [(one, one), (one, p), (one, y), (p, p), (y, y), (p, y), (error,) * 2, (recorded,) * 2]
    return np.stack([np.add.reduceat(a * b, starts) for a, b in pairs], axis=1)


def _scores_from_sums(sums: Array) -> dict[str, Array]:
    """The functions of `SCORES`, for many resamples at once."""
    p, y, pp, yy, py, squared_error, uncentred = np.moveaxis(sums[:, 1:] / sums[:, :1], 1, 0)
    p_variance = np.where(pp - p * p > _STILL * pp, pp - p * p, np.inf)
    y_variance = np.where(yy - y * y > _STILL * yy, yy - y * y, np.nan)
    return {
        "r": (py - p * y) / np.sqrt(p_variance * y_variance),
        "r2": 1 - squared_error / y_variance,
        "q2": 1 - squared_error / np.where(np.isnan(y_variance), np.nan, uncentred),
        "rmse": np.sqrt(squared_error),
    }
