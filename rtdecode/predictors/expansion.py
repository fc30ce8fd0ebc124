"""The prediction of KTPLS: k* against the stored points, times the coefficients α."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.jit import compiled
from rtdecode._core.parts import Part, Shape, Sizes
from rtdecode.kernels.base import Kernel
from rtdecode.predictors.base import LinearReadout


@dataclass(frozen=True, eq=False)
class KernelExpansion(LinearReadout, Part, kind="kernel expansion"):
    """Eq. 8: y_j = Σ_n α_nj k(X, X_n) + intercept_j, over the stored, embedded `points`."""

    kernel: Kernel
    points: Annotated[Array, Shape("points", "embedded")]
    alpha: Annotated[Array, Shape("points", "outputs")]
    intercept: Annotated[Array, Shape("outputs")]

    def given_sizes(self) -> Sizes:
        return {"embedded": self.kernel.size}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.kernel.shape

    @property
    def n_outputs(self) -> int:
        return len(self.intercept)

    def k_star(self, X: Array) -> Array:
        """The kernel between each tensor and each stored point."""
        return self.kernel.matrix(embed(self.kernel, X, self.points.dtype), self.points)

    def _predict(self, X: Array) -> Array:
        blocks = row_blocks(len(X), max(self.kernel.size, len(self.points)))
        return np.vstack([self.k_star(X[rows]) @ self.alpha + self.intercept for rows in blocks])

    def _predict_one(self, x: Array) -> Array:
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

    def followed_by(self, matrix: Array, offset: Array) -> Self:
        return replace(self, alpha=self.alpha @ matrix, intercept=self.intercept @ matrix + offset)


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
