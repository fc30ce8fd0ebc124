"""Linear maps from a tensor to the targets."""

from dataclasses import dataclass, replace
from typing import Self

from rtdecode._core.arrays import Array, require_array
from rtdecode.predictors.base import LinearReadout


@dataclass(frozen=True, eq=False)
class LinearMap(LinearReadout):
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

    def _predict(self, X: Array) -> Array:
        y: Array = X.reshape(len(X), -1) @ self.weights.reshape(-1, self.n_outputs)
        return y + self.intercept

    def followed_by(self, matrix: Array, offset: Array) -> Self:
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
