"""A Gaussian whose covariance is a few shared factors plus each value's own noise.

Brain states and muscle activity move many channels together, along a few directions. What is left
once those are explained is small and steady, so a fault of the rig stands out in it.

A decoder subtracts channels from each other to cancel the noise that they share. With a constant
in place of one of them that noise would no longer cancel, so the imputed value must hold it too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array, require_shape
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Longest, Part, Range, Shape
from rtdecode._core.rows import Rows
from rtdecode._core.state import copy_into, doubles

# Slow potentials are in µV, and may be in a wrong unit, so these are wide.
_LOADINGS, _MOST_FACTORS, _VARIANCES = Range(-1e15, 1e15), Longest(1024), Range(1e-12)

_VALUES_A_FACTOR, _ROWS_A_FACTOR, _MOST_ROWS = 5, 10, 2000

FACTORS = 128
_MOST_IMPUTER_ROWS = 2000
_ROW_STRIDE = 3  # neighbouring rows are nearly equal
_LEAST_OWN_VARIANCE = 0.02  # of a feature's variance


@dataclass(frozen=True, eq=False)
class FactorModel(Part):
    """x = mean + fᵀ loadings + ε, with f standard normal and ε of variance `noise`.

    `loadings` is (factors, values).
    """

    mean: Annotated[Array, Shape("values")]
    loadings: Annotated[Array, Shape("factors", "values"), _LOADINGS, _MOST_FACTORS]
    noise: Annotated[Array, Shape("values"), _VARIANCES]

    @property
    def axes(self) -> tuple[int, ...]:
        return self.loadings.shape

    @cached_property
    def as_doubles(self) -> tuple[Array, Array]:
        """The loadings and each value's precision, as compiled code takes them."""
        return doubles(self.loadings), doubles(1 / self.noise)

    def split(self, deviations: Array, used: Array) -> tuple[Array, Array, Array]:
        """For each row of x − mean: the factors, their rest, and the distance, as `distance_of`."""
        require_shape("the deviations", deviations, (None, len(self.mean)))
        assert len(self.mean) % len(used) == 0
        residuals, deviations = Residuals.of(self), doubles(deviations)
        factors = np.zeros((len(deviations), len(self.loadings)))
        distances, used = np.zeros(len(deviations)), used.copy()
        for row, deviation in enumerate(deviations):
            distances[row] = distance_of(residuals, deviation, used)
            factors[row], deviation[:] = residuals.factors, residuals.rest
        return factors, deviations, distances


def fit_factor_model(X: Array, n_factors: int, least_own_share: float = 1e-4) -> FactorModel:
    """By principal components of the standardised values, (rows, values).

    There are fewer factors if the rows or the values are too few to determine so many.
    """
    mean, deviation = X.mean(axis=0, dtype=float), X.std(axis=0, dtype=float) + 1e-4
    z = ((X - mean) / deviation).astype(np.float32)
    count = max(1, min(n_factors, X.shape[1] // _VALUES_A_FACTOR, len(X) // _ROWS_A_FACTOR))
    loadings = _principal_loadings(z[:: len(z) // _MOST_ROWS + 1], count).astype(float)
    own = np.maximum(1 - np.square(loadings).sum(axis=0), least_own_share)
    unbiased = len(X) / max(len(X) - count - 1, 1)
    return FactorModel(mean, loadings * deviation, own * unbiased * deviation**2)


def _principal_loadings(z: Array, count: int) -> Array:
    """The leading directions of (rows, values), each times its standard deviation."""
    from scipy import linalg  # decoding does not need it, and it is slow to import

    is_tall = len(z) > z.shape[1]
    products = (z.T @ z if is_tall else z @ z.T) / len(z)  # the smaller of the two will do
    leading = len(products) - count, len(products) - 1
    with threadpool_limits(1):  # threads meet at every step, which stalls a busy computer
        variances, vectors = linalg.eigh(products, subset_by_index=leading, check_finite=False)
    if is_tall:
        return np.asarray((vectors * np.sqrt(np.maximum(variances, 0))).T[::-1].copy())
    return np.asarray(vectors.T[::-1] @ z / len(z) ** 0.5)


class Residuals(NamedTuple):
    """Splits a deviation x − mean into the likeliest `factors`, and the `rest` that they leave.

    `precision` is each value's say in that: one over its variance, or 0 to leave it out. `cholesky`
    factorises the system that follows from it, I + loadings · diag(precision) · loadingsᵀ.
    """

    loadings: Array
    own_precision: Array
    precision: Array
    cholesky: Array
    factors: Array
    rest: Array

    @classmethod
    def of(cls, model: FactorModel) -> "Residuals":
        n_factors, n_values = model.loadings.shape
        return cls(
            *model.as_doubles,
            np.zeros(n_values),
            np.eye(n_factors),
            np.zeros(n_factors),
            np.zeros(n_values),
        )

    def rest_given(self, deviation: Array, precision: Array) -> Array:
        """A copy of the rest, with other precisions than the model's own."""
        assert deviation.size == len(self.rest)
        self.precision[:] = precision.ravel()
        split_afresh(self, doubles(deviation).ravel())
        return self.rest.reshape(deviation.shape).copy()


@in_place
def distance_of(residuals: Residuals, deviation: Array, used: Array) -> float:
    """Split it, and return the mean squared Mahalanobis distance, which is about 1 in training.

    The values are one or more rows of all the channels, and only the channels `used` have a say.
    """
    precision, n_used, n_changed = residuals.precision, 0, 0
    for first in range(0, len(precision), len(used)):
        row, own = precision[first:], residuals.own_precision[first:]
        for c in range(len(used)):
            wanted = own[c] * used[c]
            n_used += used[c]
            n_changed += row[c] != wanted
            row[c] = wanted
    if n_changed:
        _factorise(residuals)
    return _split(residuals, deviation) / max(n_used, 1)


@in_place
def split_afresh(residuals: Residuals, deviation: Array) -> None:
    """After its `precision` has been changed."""
    _factorise(residuals)
    _split(residuals, deviation)


@in_place
def _factorise(residuals: Residuals) -> None:
    loadings, _, precision, lower, _, weighted = residuals
    for i in range(len(loadings)):
        for v in range(len(weighted)):
            weighted[v] = loadings[i, v] * precision[v]
        for j in range(i + 1):
            entry = (i == j) + _dot(weighted, loadings[j]) - _dot(lower[i, :j], lower[j])
            lower[i, j] = math.sqrt(max(entry, 1.0)) if i == j else entry / lower[j, j]


@in_place
def _split(residuals: Residuals, deviation: Array) -> float:
    """Returns the squared Mahalanobis distance."""
    loadings, _, precision, lower, factors, rest = residuals
    for v in range(len(rest)):
        rest[v] = deviation[v] * precision[v]
    for i in range(len(factors)):
        factors[i] = (_dot(loadings[i], rest) - _dot(lower[i, :i], factors)) / lower[i, i]
    copy_into(rest, deviation)
    for i in range(len(factors) - 1, -1, -1):
        factor = factors[i]
        for j in range(i + 1, len(factors)):
            factor -= lower[j, i] * factors[j]
        factors[i] = factor = factor / lower[i, i]
        for v in range(len(rest)):
            rest[v] -= factor * loadings[i, v]
    square = _dot(factors, factors)
    for v in range(len(rest)):
        square += rest[v] * rest[v] * precision[v]
    return square


@in_place
def _dot(a: Array, b: Array) -> float:
    """As far as `a` goes."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def imputer_for(X: Rows) -> FactorModel:
    """The factor model of the tensors' means over their windows, as (bands, channels) flattened."""
    spaced = X[:: max(len(X) // _MOST_IMPUTER_ROWS + 1, _ROW_STRIDE)]
    means = spaced.collect(lambda tensors: tensors.mean(axis=3).mT.reshape(len(tensors), -1))
    model = fit_factor_model(means, FACTORS, _LEAST_OWN_VARIANCE)
    return FactorModel(*(a.astype(np.float32) for a in (model.mean, model.loadings, model.noise)))


def conditional_mean(imputer: FactorModel, masked: Array) -> Callable[[Array], Array]:
    """A map from (..., bands, channels) to the most likely values of the masked channels."""
    loadings, is_missing = imputer.loadings, np.resize(masked, len(imputer.mean))
    evidence = loadings / imputer.noise * ~is_missing
    precision = np.eye(len(loadings)) + evidence @ loadings.T.astype(np.float64)
    to_missing = np.linalg.solve(precision, loadings[:, is_missing])
    offset = imputer.mean[is_missing] - imputer.mean @ evidence.T @ to_missing

    def impute(bins: Array) -> Array:
        values = bins.reshape(-1, evidence.shape[1]) @ evidence.T @ to_missing + offset
        return np.asarray(values.reshape(*bins.shape[:-1], -1))

    return impute


def each_from_the_others(imputer: FactorModel, bins: Array) -> Array:
    """(..., bands, channels) with every channel as it would be imputed if it alone were masked.

    The factors are fitted once, to all channels. As in any ridge regression, leaving a channel out
    turns its residuals r into (I − H)⁻¹ r, where H is its own block of the hat matrix.
    """
    n_bands, n_channels = bins.shape[-2:]
    loadings = imputer.loadings.astype(np.float64)
    evidence = loadings / imputer.noise
    to_factors = np.linalg.solve(np.eye(len(loadings)) + evidence @ loadings.T, evidence)
    flat = bins.reshape(-1, n_bands * n_channels) - imputer.mean.astype(bins.dtype)
    residuals = flat - flat @ to_factors.T.astype(flat.dtype) @ loadings.astype(flat.dtype)

    def by_channel(values: Array) -> Array:
        return np.ascontiguousarray(values.reshape(-1, n_bands, n_channels).transpose(2, 0, 1))

    hat = by_channel(to_factors).mT @ by_channel(loadings)
    left_out = by_channel(residuals) @ np.linalg.inv(np.eye(n_bands) - hat).astype(flat.dtype)
    return np.asarray(bins - left_out.transpose(1, 2, 0).reshape(bins.shape))


class Imputation:
    """Fills in the masked channels of each new bin. The map is kept until the mask changes."""

    def __init__(self, imputer: FactorModel) -> None:
        self._for_mask = lru_cache(maxsize=1)(
            lambda mask: conditional_mean(imputer, np.frombuffer(mask, bool))
        )

    def fill(self, newest: Array, masked: Array) -> None:
        newest[:, masked] = self._for_mask(masked.tobytes())(newest)
