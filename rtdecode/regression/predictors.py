"""What is left of a fitted estimator: the arrays that turn a tensor into targets.

A model file stores a predictor, and the decoder runs it. Each checks its arrays when it is made,
so that compiled code never meets an inconsistent one. Nothing here needs scikit-learn.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from rtdecode.arrays import Array, require_array, row_blocks
from rtdecode.errors import InputError
from rtdecode.jit import compiled
from rtdecode.kernels import Kernel


class Predictor(ABC):
    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one input tensor."""

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @abstractmethod
    def predict(self, X: Array) -> Array:
        """(samples, *shape) to (samples, n_outputs)."""

    def predict_one(self, x: Array) -> Array:
        """The same for a single tensor, as fast as can be."""
        y: Array = self.predict(x[None])[0]
        return y


class Remixable(Predictor):
    """A predictor whose last step is linear, so that a further linear step folds into it."""

    @abstractmethod
    def then(self, matrix: Array, offset: Array) -> Self:
        """The predictor of `y @ matrix + offset`."""


@dataclass(frozen=True, eq=False)
class LinearMap(Remixable):
    """y_j = ⟨B_j, X⟩ + intercept_j, where `weights` is (*shape, outputs)."""

    weights: Array
    intercept: Array

    def __post_init__(self) -> None:
        require_array("intercept", self.intercept, (None,))
        require_array("weights", self.weights, (*self.shape, self.n_outputs))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape[:-1]

    @property
    def n_outputs(self) -> int:
        return len(self.intercept)

    def predict(self, X: Array) -> Array:
        y: Array = X.reshape(len(X), -1) @ self.weights.reshape(-1, self.n_outputs)
        return y + self.intercept

    def then(self, matrix: Array, offset: Array) -> Self:
        weights = (self.weights @ matrix).astype(self.weights.dtype)
        return replace(self, weights=weights, intercept=self.intercept @ matrix + offset)


@dataclass(frozen=True, eq=False)
class FactoredMap(LinearMap):
    """Low-rank weights with their `factors`, for reading: (outputs, length, rank) for each mode."""

    factors: tuple[Array, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        for length, factor in zip(self.shape, self.factors, strict=True):
            require_array("a factor", factor, (self.n_outputs, length, None))


@dataclass(frozen=True, eq=False)
class KernelExpansion(Remixable):
    """Eq. 8: y_j = Σ_n α_nj k(X, X_n) + intercept_j, over the stored, embedded `points`."""

    kernel: Kernel
    points: Array
    alpha: Array
    intercept: Array

    def __post_init__(self) -> None:
        require_array("intercept", self.intercept, (None,))
        require_array("points", self.points, (None, self.kernel.size))
        require_array("alpha", self.alpha, (len(self.points), self.n_outputs))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.kernel.shape

    @property
    def n_outputs(self) -> int:
        return len(self.intercept)

    def k_star(self, X: Array) -> Array:
        """The kernel between each tensor and each stored point."""
        return self.kernel.matrix(embed(self.kernel, X, self.points.dtype), self.points)

    def predict(self, X: Array) -> Array:
        blocks = row_blocks(len(X), max(self.kernel.size, len(self.points)))
        return np.vstack([self.k_star(X[rows]) @ self.alpha + self.intercept for rows in blocks])

    def predict_one(self, x: Array) -> Array:
        query = np.ascontiguousarray(self.kernel.embed(x[None])[0], self.points.dtype)
        y = np.empty(len(self.intercept))
        _weighted_sum(self.kernel.vector(self._points, query), self._alpha_t, self.intercept, y)
        return y

    @cached_property
    def _points(self) -> Array:
        return np.asarray(self.points, order=self.kernel.points_order)

    @cached_property
    def _alpha_t(self) -> Array:
        return np.ascontiguousarray(self.alpha.T)

    def then(self, matrix: Array, offset: Array) -> Self:
        return replace(self, alpha=self.alpha @ matrix, intercept=self.intercept @ matrix + offset)


@dataclass(frozen=True, eq=False)
class Sum(Predictor):
    """Several predictors added up. An average has its weights folded into the members."""

    members: tuple[Predictor, ...]

    def __post_init__(self) -> None:
        if len({(member.shape, member.n_outputs) for member in self.members}) != 1:
            raise InputError("the members of a sum differ in shape")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.members[0].shape

    @property
    def n_outputs(self) -> int:
        return self.members[0].n_outputs

    def predict(self, X: Array) -> Array:
        return reduce(np.add, [member.predict(X) for member in self.members])

    def predict_one(self, x: Array) -> Array:
        return reduce(np.add, [member.predict_one(x) for member in self.members])


def embed(kernel: Kernel, X: Array, dtype: np.dtype[np.floating]) -> Array:
    """Embed many tensors, a block at a time."""
    points = np.empty((len(X), kernel.size), dtype)
    for rows in row_blocks(len(X), max(kernel.size, math.prod(kernel.shape))):
        points[rows] = kernel.embed(X[rows])
    return points


@compiled
def _weighted_sum(k_star: Array, alpha_t: Array, intercept: Array, y: Array) -> None:
    for j in range(len(y)):
        total = 0.0
        for n in range(len(k_star)):
            total += alpha_t[j, n] * k_star[n]
        y[j] = total + intercept[j]
