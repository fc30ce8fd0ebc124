"""The paper's two kernels for a small tensor of three modes, in a form that runs in the hop.

Both distances are inner products of embeddings, so that k = exp ⟨φ(X), ψ(X′)⟩. A stored point is
kept as its ψ, and k* is then one matrix product.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, ClassVar, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Positive, Shape, Share, Sizes
from rtdecode._core.state import singles
from rtdecode.kernels.base import DistanceKernel, unfold

MOST_VALUES = 1024  # in such a tensor
_ROOT_2 = math.sqrt(2)
# Times a mode's mean variance, this is added to each of its variances. Otherwise the inverse would
# make the reduction's faint directions count as much as its strong ones.
_ADDED_VARIANCE = 3.0


@dataclass(frozen=True, eq=False)
class ReducedKernel(DistanceKernel):
    """An embedding has a part for each mode, and ends with a 1."""

    is_skl: ClassVar[bool]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.shape) != 3 or math.prod(self.shape) > MOST_VALUES:
            raise InputError(f"A tensor of shape {self.shape} is not a reduced one.")

    @property
    @abstractmethod
    def sizes(self) -> list[int]:
        """The length of each mode's part of an embedding."""

    @property
    @abstractmethod
    def settings(self) -> tuple[float, Array]:
        """The `factor` and the `offsets` that `embed_reduced` takes."""

    @abstractmethod
    def _duals(self, points: Array) -> Array:
        """(distances, points, size), such that a distance is its product with an embedding."""

    @property
    def size(self) -> int:
        return sum(self.sizes) + 1

    @property
    def work_size(self) -> int:
        n = math.prod(self.shape)
        return max(2 * (n + d * d) + d * d + 2 * d for d in self.shape)

    @cached_property
    def _parts(self) -> list[slice]:
        return [slice(*edges) for edges in pairwise(np.cumsum([0, *self.sizes]).tolist())]

    def coefficients(self, points: Array) -> Array:
        """ψ of each embedded point."""
        return np.asarray(np.tensordot(-self.rates.astype(points.dtype), self._duals(points), 1))

    def distances(self, a: Array, b: Array) -> Array:
        return np.asarray(np.maximum(a @ self._duals(b).mT, 0))

    def matrix(self, a: Array, b: Array) -> Array:
        exponents: Array = np.minimum(a @ self.coefficients(b).T, 0)
        return np.exp(exponents, out=exponents)

    def _vector(self, points: Array, query: Array) -> Array:
        return np.asarray(self.matrix(query[None], points)[0])

    def _embed(self, X: Array) -> Array:
        out, work = np.empty((len(X), self.size), np.float32), np.empty(self.work_size)
        flat, (rows, bands, channels) = singles(X).reshape(len(X), -1), self.shape
        _embed_each(self.is_skl, flat, (rows, bands, channels), *self.settings, work, out)
        return out


@dataclass(frozen=True, eq=False)
class ReducedSklKernel(ReducedKernel, kind="reduced skl kernel"):
    """Eq. 10 and 11, embedded as in `skl.py`.

    A small tensor has few observations. So each Σ is moved the fraction `shrinkage` of the way to
    the mean Σ of training. `mean_covariances` holds that of each mode in turn, flattened.
    """

    shrinkage: Share
    mean_covariances: Annotated[Array, Shape("entries")]
    is_skl = True

    @classmethod
    def of(cls, X: Array, shrinkage: float) -> Self:
        """For training tensors like X, with widths of 1."""
        means = []
        for mode in range(3):
            observations = unfold(X, mode).astype(np.float64)
            observations -= observations.mean(axis=2, keepdims=True)
            mean = np.tensordot(observations, observations, ((0, 2), (0, 2)))
            mean /= len(X) * observations.shape[2]
            variance = np.trace(mean) / len(mean) or float(np.square(X).mean()) or 1.0
            means.append((mean + _ADDED_VARIANCE * variance * np.eye(len(mean))).ravel())
        return cls(X.shape[1:], np.ones(3), shrinkage, np.concatenate(means))

    def given_sizes(self) -> Sizes:
        return super().given_sizes() | {"entries": sum(d * d for d in self.shape)}

    @property
    def n_distances(self) -> int:
        return 3

    @property
    def sizes(self) -> list[int]:
        return [(d + 1) * (d + 2) for d in self.shape]

    @property
    def settings(self) -> tuple[float, Array]:
        return 1.0 - self.shrinkage, singles(self.shrinkage * self.mean_covariances)

    def _duals(self, points: Array) -> Array:
        """D = ½⟨M, M′⁻¹⟩ + ½⟨M⁻¹, M′⟩ − (d + 1)."""
        duals = np.zeros((3, *points.shape), points.dtype)
        for dual, part, d in zip(duals, self._parts, self.shape, strict=True):
            dual[:, part] = np.roll(points[:, part], (part.stop - part.start) // 2, axis=1) / 2
            dual[:, -1] = -(d + 1)
        return duals


@dataclass(frozen=True, eq=False)
class AnchoredChordalKernel(ReducedKernel, kind="anchored chordal kernel"):
    """Eq. 9, on the row space of each unfolding with `anchor` times the identity beside it.

    The unfolding's own row space is the same for X, 2X and −X. But it is the amplitude and the sign
    of the features that follow movement. Beside a fixed block, those tilt the row space.
    """

    anchor: Positive
    is_skl = False

    @property
    def sizes(self) -> list[int]:
        lengths = (math.prod(self.shape) // d + d for d in self.shape)
        return [n * (n + 1) // 2 for n in lengths]

    @property
    def settings(self) -> tuple[float, Array]:
        return float(self.anchor), np.zeros(0, np.float32)

    def _duals(self, points: Array) -> Array:
        """D = Σ ‖P − P′‖² = Σ 2d − 2⟨P, P′⟩, for each mode's projector P."""
        dual = -2 * points
        dual[:, -1] = 2 * sum(self.shape)
        return dual[None]


@in_place
def _embed_each(
    is_skl: bool,
    X: Array,
    shape: tuple[int, int, int],
    factor: float,
    offsets: Array,
    work: Array,
    out: Array,
) -> None:
    for n in range(len(X)):
        embed_reduced(is_skl, X[n], shape, factor, offsets, work, out[n])


@in_place
def embed_reduced(
    is_skl: bool,
    x: Array,
    shape: tuple[int, int, int],
    factor: float,
    offsets: Array,
    work: Array,
    out: Array,
) -> None:
    """φ of one flat tensor.

    For sKL each Σ is `factor` times its own, plus `offsets`. Otherwise `factor` is the anchor.
    """
    at, stride = 0, len(x)
    for d in shape:
        n, stride = len(x) // d, stride // d
        width = n if is_skl else n + d
        unfolded, rest = work[: d * width].reshape(d, width), work[d * width :]
        square, rest = rest[: d * d].reshape(d, d), rest[d * d :]
        for outer in range(n // stride):
            for i in range(d):
                for inner in range(stride):
                    unfolded[i, outer * stride + inner] = x[(outer * d + i) * stride + inner]
        if is_skl:
            at += _pack_moments(unfolded, factor, offsets, square, rest, out[at:])
            offsets = offsets[d * d :]
        else:
            at += _pack_projector(unfolded, factor, square, rest, out[at:])
    out[at] = 1


@in_place
def _pack_moments(
    observations: Array, own_share: float, offsets: Array, square: Array, rest: Array, out: Array
) -> int:
    """The lower triangles of M and M⁻¹. Returns how many values that makes."""
    d, n = observations.shape
    mean, weighted, half = rest[:d], rest[d:], (d + 1) * (d + 2) // 2
    for i in range(d):
        mean[i] = 0
        for t in range(n):
            mean[i] += observations[i, t] / n
    _gram(observations, square)
    at = 0
    for i in range(d):
        for j in range(i + 1):
            both = mean[i] * mean[j]
            square[i, j] = square[j, i] = own_share * (square[i, j] / n - both) + offsets[i * d + j]
            out[at + j] = (square[i, j] + both) * (1.0 if i == j else _ROOT_2)
        at += i + 1
    _invert(square)
    at, corner = 0, 1.0
    for i in range(d):
        weighted[i] = 0
        for j in range(d):
            weighted[i] += square[i, j] * mean[j]
        for j in range(i + 1):
            out[half + at + j] = square[i, j] * (1.0 if i == j else _ROOT_2)
        at, corner = at + i + 1, corner + weighted[i] * mean[i]
    for i in range(d):
        out[at + i], out[half + at + i] = _ROOT_2 * mean[i], -_ROOT_2 * weighted[i]
    out[half - 1], out[2 * half - 1] = 1, corner
    return int(2 * half)


@in_place
def _pack_projector(rows: Array, anchor: float, square: Array, rest: Array, out: Array) -> int:
    """The lower triangle of Aᵀ(AAᵀ)⁻¹A, where A is `rows` with the anchor in its last columns."""
    d, width = rows.shape
    for i in range(d):
        for j in range(d):
            rows[i, width - d + j] = anchor * (i == j)
    _gram(rows, square)
    _invert(square)
    at = 0
    for a in range(width):
        packed = out[at : at + a + 1]
        packed[:] = 0
        for i in range(d):
            solved = 0.0
            for j in range(d):
                solved += _ROOT_2 * square[i, j] * rows[j, a]
            for b in range(a + 1):
                packed[b] += solved * rows[i, b]
        packed[a] /= _ROOT_2
        at += a + 1
    return at


@in_place
def _gram(rows: Array, square: Array) -> None:
    for i in range(len(rows)):
        for j in range(i + 1):
            total = 0.0
            for t in range(rows.shape[1]):
                total += rows[i, t] * rows[j, t]
            square[i, j] = square[j, i] = total


@in_place
def _invert(square: Array) -> None:
    """A positive definite matrix, in place, by Gauss-Jordan elimination."""
    for k in range(len(square)):
        pivot, square[k, k] = 1 / square[k, k], 1.0
        for j in range(len(square)):
            square[k, j] *= pivot
        for i in range(len(square)):
            if i != k:
                multiple, square[i, k] = square[i, k], 0.0
                for j in range(len(square)):
                    square[i, j] -= multiple * square[k, j]
