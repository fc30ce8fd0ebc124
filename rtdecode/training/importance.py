"""Which channels, bands and lags a model relies on, found by taking each away in turn."""

import math
from collections.abc import Iterator

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.progress import Progress
from rtdecode._core.rows import Rows, by_lag
from rtdecode._core.scores import moves
from rtdecode.checks.factor_model import FactorModel, each_from_the_others, imputer_for
from rtdecode.model.mapping import Importance
from rtdecode.predictors.base import Predictor, Sum
from rtdecode.predictors.projection import ProjectedExpansion
from rtdecode.predictors.scaling import Scaled
from rtdecode.training.examples import Examples

_VALUES_TO_SPEND = 4e8  # tensor values predicted from, in all
_ROWS_RANGE = (16, 300)
_N_STRETCHES, _HELD_OUT_EVERY = 20, 5


def held_out_importance(
    predictor: Predictor, examples: Examples, progress: Progress, effort: float = 1.0
) -> Importance:
    """For examples to which the model's imputer is fitted too.

    It knows their noise, so there it fills a channel in several times better than it will on new
    data. Here another imputer is fitted, without the stretches that are measured.
    """
    stretch = np.arange(len(examples.X)) * _N_STRETCHES // len(examples.X)
    is_held_out = stretch % _HELD_OUT_EVERY == _HELD_OUT_EVERY // 2
    imputer = imputer_for(examples.X[~is_held_out])
    return measure_importance(predictor, examples, imputer, progress, effort, is_held_out)


def measure_importance(
    predictor: Predictor,
    examples: Examples,
    imputer: FactorModel,
    progress: Progress,
    effort: float = 1.0,
    measured: Array | None = None,
) -> Importance:
    """A channel is replaced as a masked one is, and a band or a bin by its mean.

    Only some rows may be `measured`. The change is a share of the predictions' variance in all.
    """
    shape = examples.X.shape
    n_rows = int(np.clip(effort * _VALUES_TO_SPEND / sum(shape) / math.prod(shape), *_ROWS_RANGE))

    def sample(rows: Rows) -> Array:
        return rows.fetch(rows.index[evenly_spaced(len(rows), n_rows)])

    deviation = np.where(moves(examples.Y), examples.Y.std(axis=0), np.inf)
    X = sample(examples.X if measured is None else examples.X[measured])
    intact, mean = predictor.predict(X), np.broadcast_to(X.mean(axis=0), X.shape)
    overall = intact if measured is None else predictor.predict(sample(examples.X))
    variance = (overall / deviation).var(axis=0).mean() + 1e-12
    imputed = each_from_the_others(imputer, X.transpose(0, 3, 2, 1)).transpose(0, 3, 2, 1)

    changes: list[float] = []
    for axis, replacement in enumerate([imputed, mean, mean], start=1):
        for poses in _with_each_replaced(predictor, X, replacement, axis):
            changes.append(np.square((poses - intact) / deviation).mean() / variance)
            progress(len(changes) / sum(shape))
    return Importance(*np.split(np.array(changes), np.cumsum(shape[:-1])))


def _with_each_replaced(
    predictor: Predictor, X: Array, replacement: Array, axis: int
) -> Iterator[Array]:
    """The predictions with each slice of X along `axis` in turn taken from `replacement`."""
    match predictor:
        case Scaled(scaler, inner):
            yield from _with_each_replaced(inner, scaler(X), scaler(replacement), axis)
        case Sum(members):
            each = (_with_each_replaced(member, X, replacement, axis) for member in members)
            yield from (np.sum(poses, axis=0) for poses in zip(*each, strict=True))
        case ProjectedExpansion():
            yield from _through_projection(predictor, X, replacement, axis)
        case _:
            changed = X.copy(order="K")
            parts = zip(*(np.moveaxis(a, axis, 0) for a in (changed, replacement, X)), strict=True)
            for part, replaced, original in parts:
                part[...] = replaced
                yield predictor.predict(changed)
                part[...] = original


def _through_projection(
    predictor: ProjectedExpansion, X: Array, replacement: Array, axis: int
) -> Iterator[Array]:
    """A projection is linear, so a slice changes the traces by the projection of its change."""
    projection, shape = predictor.projection, predictor.expansion.shape

    def predict(traces: Array) -> Array:
        return predictor.expansion.predict(traces.reshape(len(traces), *shape))

    features, spatial, temporal = projection.features, projection.spatial, projection.temporal
    traces = projection(X)
    change = by_lag(replacement).take(features, axis=2) - by_lag(X).take(features, axis=2)
    if axis == X.ndim - 1:
        for lag in range(X.shape[axis]):
            moved = temporal[:, lag, None] * (change[:, lag] @ spatial.T)[:, None]
            yield predict(traces + moved)
        return
    intact, change = predict(traces), (temporal @ change).reshape(-1, len(features))
    places = np.unravel_index(features, X.shape[1:-1], order="F")[axis - 1]
    for i in range(X.shape[axis]):
        if len(own := np.flatnonzero(places == i)):
            moved = change.take(own, axis=1) @ spatial[:, own].T
            yield predict(traces + moved.reshape(traces.shape))
        else:
            yield intact
