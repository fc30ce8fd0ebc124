"""The kernels that treat a tensor as one long vector."""

import math
from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place, inlined
from rtdecode.kernels.base import DistanceKernel, Kernel

_PASS = 8  # squares added in one pass over the points, which saves loads and stores of the sums


@dataclass(frozen=True, eq=False)
class LinearKernel(Kernel, kind="linear kernel"):
    """k = ⟨vec X, vec X′⟩."""

    def matrix(self, a: Array, b: Array) -> Array:
        products: Array = a @ b.T
        return products

    def _vector(self, points: Array, query: Array) -> Array:
        k = np.empty(len(points))
        _inner_products(points, query, k)
        return k


@dataclass(frozen=True, eq=False)
class _EuclideanKernel(DistanceKernel):
    """D = ‖X − X′‖²."""

    points_order = "F"

    def distances(self, a: Array, b: Array) -> Array:
        centre = b.mean(axis=0)
        a, b = a - centre, b - centre
        squares: Array = a @ (-2 * b.T)
        squares += np.einsum("ij,ij->i", a, a)[:, None]
        squares += np.einsum("ij,ij->i", b, b)
        return np.maximum(squares, 0, out=squares)[None]

    def _k_star(self, points: Array, query: Array, root: bool) -> Array:
        k = np.empty(len(points), points.dtype)
        exponents(np.ascontiguousarray(points.T), query, self.rates.item(), root, k)
        return np.exp(k, out=k)


@dataclass(frozen=True, eq=False)
class GaussianKernel(_EuclideanKernel, kind="gaussian kernel"):
    """k = exp(−‖X − X′‖² / 2σ²)."""

    def _vector(self, points: Array, query: Array) -> Array:
        return self._k_star(points, query, root=False)


@dataclass(frozen=True, eq=False)
class ExponentialKernel(_EuclideanKernel, kind="exponential kernel"):
    """k = exp(−‖X − X′‖ / √2σ). It is not in the paper. Its sharp peak suits sudden movements."""

    def from_distances(self, distances: Array) -> Array:
        k: Array = np.sqrt(distances[0])
        k *= -math.sqrt(self.rates[0])
        return np.exp(k, out=k)

    def _vector(self, points: Array, query: Array) -> Array:
        return self._k_star(points, query, root=True)


@in_place
def _inner_products(points: Array, query: Array, out: Array) -> None:
    for n in range(len(points)):
        total = points.dtype.type(0)
        for i in range(len(query)):
            total += points[n, i] * query[i]
        out[n] = total


@in_place
def exponents(by_value: Array, query: Array, rate: float, root: bool, out: Array) -> None:
    """The log of k*. `by_value` is (values, points), because the points are the many."""
    out[:] = 0
    whole = len(query) - len(query) % _PASS
    for start in range(0, whole, _PASS):
        _add_squares(by_value, query, start, _PASS, out)
    for start in range(whole, len(query)):
        _add_squares(by_value, query, start, 1, out)
    factor = out.dtype.type(rate)
    for n in range(len(out)):
        out[n] = -(np.sqrt(factor * out[n]) if root else factor * out[n])


@inlined
def _add_squares(by_value: Array, query: Array, start: int, count: int, out: Array) -> None:
    for n in range(len(out)):
        total = out[n]
        for i in range(count):
            difference = by_value[np.uint64(start + i), n] - query[np.uint64(start + i)]
            total += difference * difference
        out[n] = total
