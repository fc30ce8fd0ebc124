"""What every kernel offers, and the arithmetic that they share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import numpy as np

from rtdecode._core.arrays import Array, require_shape
from rtdecode._core.errors import InputError
from rtdecode._core.parts import (
    Part,
    Range,
    Shape,
    Sizes,
    TensorShape,
)

_POINTS_FOR_WIDTH = 300  # enough pairs for a stable median


@dataclass(frozen=True, eq=False)
class Kernel(Part, ABC):
    """A similarity between two tensors of one `shape`.

    `embed` does all the work that needs only one tensor, so a stored training point is embedded
    once. `matrix` then compares many points with many, for training, and `vector` compares one
    with the stored points: the paper's k*.
    """

    shape: TensorShape
    points_order: ClassVar[Literal["C", "F"]] = "C"  # the layout in which `vector` copies nothing

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.shape:
            raise InputError("A tensor needs at least one mode.")

    @property
    def size(self) -> int:
        """The length of an embedded tensor."""
        return math.prod(self.shape)

    def embed(self, X: Array) -> Array:
        """(samples, *shape) to (samples, size)."""
        require_shape("X", X, (None, *self.shape))
        return self._embed(X)

    @abstractmethod
    def matrix(self, a: Array, b: Array) -> Array:
        """The kernel between each row of `a` and each row of `b`, both embedded."""

    def vector(self, points: Array, query: Array) -> Array:
        """The same as `matrix(points, query[None])[:, 0]`, in one pass over the points."""
        require_shape("the points", points, (None, self.size))
        require_shape("the query", query, (self.size,))
        return self._vector(points, query)

    def _embed(self, X: Array) -> Array:
        return X.reshape(len(X), -1)

    @abstractmethod
    def _vector(self, points: Array, query: Array) -> Array:
        """`vector`, once the shapes have been checked."""


@dataclass(frozen=True, eq=False)
class DistanceKernel(Kernel):
    """k = Π_m exp(−D_m / 2σ_m²), for one or more distances D_m and their `widths` σ_m."""

    widths: Annotated[
        Array, Shape("distances"), Range(1e-15, advice="Kernel widths must be positive.")
    ]

    def given_sizes(self) -> Sizes:
        return {"distances": self.n_distances}

    @property
    def n_distances(self) -> int:
        return 1

    @cached_property
    def rates(self) -> Array:
        """1 / 2σ_m²."""
        return np.asarray(0.5 / self.widths**2)

    @abstractmethod
    def distances(self, a: Array, b: Array) -> Array:
        """D_m between each row of `a` and each row of `b`: (distances, len(a), len(b))."""

    def from_distances(self, distances: Array) -> Array:
        """The kernel matrix, from the result of `distances`."""
        exponent: Array = np.tensordot(-self.rates.astype(distances.dtype), distances, axes=1)
        np.exp(exponent, out=exponent)
        return exponent

    def matrix(self, a: Array, b: Array) -> Array:
        return self.from_distances(self.distances(a, b))

    def with_typical_widths(self, points: Array, factor: float | Array = 1.0) -> Self:
        """Widths at which a typical pair of `points` has k = 1/e, each times `factor`."""
        sample = points[:: math.ceil(len(points) / _POINTS_FOR_WIDTH)]
        rows, columns = np.triu_indices(len(sample), 1)
        typical = np.median(self.distances(sample, sample)[:, rows, columns], axis=1).astype(float)
        widths = np.sqrt(np.where(typical > 1e-12, typical, 1.0) * self.n_distances / 2)
        return replace(self, widths=factor * widths)


def difference_products(a: Array, b: Array, c: Array, d: Array) -> Array:
    """⟨a_i − b_j, c_i − d_j⟩ for all i and j, by matrix products.

    Centring changes no difference, and keeps the products small enough for float32.
    """
    b_mean, d_mean = b.mean(axis=0), d.mean(axis=0)
    a, b, c, d = a - b_mean, b - b_mean, c - d_mean, d - d_mean
    products: Array = a @ d.T
    products += c @ b.T
    products -= np.einsum("ij,ij->i", a, c)[:, None]
    products -= np.einsum("ij,ij->i", b, d)
    return np.negative(products, out=products)


def unfold(X: Array, mode: int) -> Array:
    """Each sample's mode-m matricization: (samples, I_m, the other modes together)."""
    return np.moveaxis(X, mode + 1, 1).reshape(len(X), X.shape[mode + 1], -1)
