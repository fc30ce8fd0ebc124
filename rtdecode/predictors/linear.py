"""Linear maps from a tensor to the targets."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Part, Shape
from rtdecode.predictors.base import LinearReadout


@dataclass(frozen=True, eq=False)
class LinearMap(LinearReadout, Part, kind="linear map"):
    """y_j = ⟨B_j, X⟩ + intercept_j, where `weights` is (*shape, outputs)."""

    weights: Annotated[Array, Shape("*inputs", "outputs")]
    intercept: Annotated[Array, Shape("outputs")]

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
class FactoredMap(LinearMap, kind="factored map"):
    """Low-rank weights with their `factors`, for reading: (outputs, length, rank) for each mode."""

    factors: tuple[Annotated[Array, Shape("outputs", "any", "any")], ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if tuple(factor.shape[1] for factor in self.factors) != self.shape:
            raise InputError(f"The factors do not fit weights of the shape {self.shape}.")
