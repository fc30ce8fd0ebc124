"""The two kernels that treat a tensor as one long vector."""

from dataclasses import dataclass

import numpy as np

from rtdecode.arrays import Array
from rtdecode.jit import compiled
from rtdecode.kernels.base import DistanceKernel, Kernel


@dataclass(frozen=True, eq=False)
class LinearKernel(Kernel):
    """k = ⟨vec X, vec X′⟩."""

    def matrix(self, a: Array, b: Array) -> Array:
        products: Array = a @ b.T
        return products

    def vector(self, points: Array, query: Array) -> Array:
        k = np.empty(len(points))
        _inner_products(points, query, k)
        return k


@dataclass(frozen=True, eq=False)
class GaussianKernel(DistanceKernel):
    """k = exp(−‖X − X′‖² / 2σ²)."""

    def distances(self, a: Array, b: Array) -> Array:
        centre = b.mean(axis=0)
        a, b = a - centre, b - centre
        squares: Array = a @ (-2 * b.T)
        squares += np.einsum("ij,ij->i", a, a)[:, None]
        squares += np.einsum("ij,ij->i", b, b)
        return np.maximum(squares, 0, out=squares)[None]

    def vector(self, points: Array, query: Array) -> Array:
        k = np.empty(len(points))
        _gaussian_exponents(points, query, self.rates[0], k)
        return np.exp(k, out=k)


@compiled
def _inner_products(points: Array, query: Array, out: Array) -> None:
    for n in range(len(points)):
        total = points.dtype.type(0)
        for i in range(len(query)):
            total += points[n, i] * query[i]
        out[n] = total


@compiled
def _gaussian_exponents(points: Array, query: Array, rate: float, out: Array) -> None:
    for n in range(len(points)):
        total = points.dtype.type(0)
        for i in range(len(query)):
            difference = points[n, i] - query[i]
            total += difference * difference
        out[n] = -rate * total
