"""A large tensor reduced to the few traces that predict movement, for a kernel to compare."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Part, Shape, Sizes, TensorShape
from rtdecode._core.rows import by_lag
from rtdecode.predictors.base import LinearReadout
from rtdecode.predictors.expansion import KernelExpansion


@dataclass(frozen=True, eq=False)
class Projection(Part):
    """X ×_features `spatial` ×_lags `temporal`, which is a small (rows, traces) tensor.

    Only the listed `features` (in the order of `by_lag`) are read. `spatial` is
    (traces, features) and `temporal` is (rows, lags).
    """

    shape: TensorShape
    features: Annotated[Array, Shape("picked", dtypes=(np.int64,))]
    spatial: Annotated[Array, Shape("traces", "picked")]
    temporal: Annotated[Array, Shape("rows", "lags")]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.features.min() <= self.features.max() < math.prod(self.shape[:-1]):
            raise InputError(f"features point outside a tensor of shape {self.shape}")

    def given_sizes(self) -> Sizes:
        return {"lags": self.shape[-1]}

    @cached_property
    def projected_shape(self) -> tuple[int, int]:
        return len(self.temporal), len(self.spatial)

    def __call__(self, X: Array) -> Array:
        """(samples, *shape) to (samples, *projected_shape)."""
        picked = (self.temporal @ by_lag(X)).take(self.features, axis=2)
        traces: Array = picked.reshape(-1, len(self.features)) @ self.spatial.T
        return traces.reshape(len(X), *self.projected_shape)


@dataclass(frozen=True, eq=False)
class ProjectedExpansion(LinearReadout, Part, kind="projected expansion"):
    """KTPLS on a projected tensor, whose traces may stand for several modes."""

    projection: Projection
    expansion: KernelExpansion

    def __post_init__(self) -> None:
        super().__post_init__()
        rows, *others = self.expansion.shape
        if (rows, math.prod(others)) != self.projection.projected_shape:
            raise InputError(f"a kernel on {self.expansion.shape} does not fit its projection")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.projection.shape

    @property
    def n_outputs(self) -> int:
        return self.expansion.n_outputs

    def _predict(self, X: Array) -> Array:
        return self.expansion.predict(self.projection(X).reshape(len(X), *self.expansion.shape))

    def followed_by(self, matrix: Array, offset: Array) -> Self:
        return replace(self, expansion=self.expansion.followed_by(matrix, offset))
