"""The chordal kernel, eq. 9.

For each mode, V holds the leading right singular vectors of the unfolded tensor. The distance is
the squared norm ‖VVᵀ − V′V′ᵀ‖² = 2r − 2‖VᵀV′‖², which needs no projector. Eq. 9 prints the norm
unsquared; squared, it matches the 2σ² beneath it and is a Gaussian kernel on the projectors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode._core.parts import Range
from rtdecode.kernels.base import DistanceKernel, unfold


@dataclass(frozen=True, eq=False)
class ChordalKernel(DistanceKernel, kind="chordal kernel"):
    """One width for all modes. At most `rank` singular vectors are kept for each."""

    rank: Annotated[int, Range(1, 2**24, advice="Use 1 or more.")]

    @cached_property
    def _layout(self) -> Array:
        """A row for each mode: where its vectors start, how many there are, and their length."""
        rows, start = [], 0
        for height in self.shape:
            length = super().size // height
            rank = max(1, min(self.rank, height, length - 1))  # full rank would span everything
            rows.append((start, rank, length))
            start += rank * length
        return np.array(rows)

    @property
    def size(self) -> int:
        return int(self._layout[:, 1] @ self._layout[:, 2])

    def _embed(self, X: Array) -> Array:
        bases = [
            _right_singular_vectors(unfold(X, mode).astype(np.float64), rank).reshape(len(X), -1)
            for mode, rank in enumerate(self._layout[:, 1])
        ]
        return np.hstack(bases)

    def distances(self, a: Array, b: Array) -> Array:
        total = np.full((len(a), len(b)), 2 * self._layout[:, 1].sum(), a.dtype)
        for start, rank, length in self._layout:
            vectors = [slice(start + i * length, start + (i + 1) * length) for i in range(rank)]
            for v in vectors:
                for v_other in vectors:
                    total -= 2 * np.square(a[:, v] @ b[:, v_other].T)
        return np.maximum(total, 0, out=total)[None]

    def _vector(self, points: Array, query: Array) -> Array:
        k = np.empty(len(points))
        _exponents(points, query, self._layout, self.rates[0], k)
        return np.exp(k, out=k)


def _right_singular_vectors(matrices: Array, rank: int) -> Array:
    """Orthonormal rows, (samples, rank, columns), from the smaller of the two Gram matrices."""
    if matrices.shape[1] > matrices.shape[2]:
        return np.linalg.eigh(matrices.mT @ matrices).eigenvectors[:, :, : -rank - 1 : -1].mT
    left = np.linalg.eigh(matrices @ matrices.mT).eigenvectors[:, :, : -rank - 1 : -1]
    return np.linalg.qr(matrices.mT @ left).Q.mT


@compiled
def _exponents(points: Array, query: Array, layout: Array, rate: float, out: Array) -> None:
    for n in range(len(points)):
        distance = 0.0
        for mode in range(len(layout)):
            start, rank, length = layout[mode, 0], layout[mode, 1], layout[mode, 2]
            distance += 2 * rank
            for i in range(rank):
                v = points[n, start + i * length : start + (i + 1) * length]
                for j in range(rank):
                    v_other = query[start + j * length : start + (j + 1) * length]
                    cosine = points.dtype.type(0)
                    for at in range(len(v)):
                        cosine += v[at] * v_other[at]
                    distance -= 2 * cosine * cosine
        out[n] = -rate * max(distance, 0.0)
