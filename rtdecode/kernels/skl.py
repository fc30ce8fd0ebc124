"""The symmetric Kullback-Leibler kernel, eq. 10 and 11.

For each mode, the columns of the unfolded tensor are taken as draws from a Gaussian (μ, Σ). With

    M = [[Σ + μμᵀ, μ],
         [μᵀ,      1]]

the symmetric divergence between two such Gaussians is −½ ⟨M − M′, M⁻¹ − M′⁻¹⟩. A tensor is
embedded as the packed triangles of M and M⁻¹, so that comparing two needs no matrix algebra.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.jit import compiled
from rtdecode._core.parts import Share
from rtdecode.kernels.base import DistanceKernel, difference_products, unfold

_VARIANCE_FLOOR = 1e-30  # a constant tensor still gets an inverse


@dataclass(frozen=True, eq=False)
class SklKernel(DistanceKernel, kind="skl kernel"):
    """One width for each mode.

    Σ is moved the fraction `shrinkage` of the way to a multiple of the identity: the channels'
    covariance comes from bands × bins observations, and is singular once they outnumber those.
    The kernel is not always positive definite.
    """

    shrinkage: Share

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shrinkage == 0 and max(self.shape) ** 2 >= super().size:
            raise InputError(
                f"A tensor of shape {self.shape} has too few observations for the covariance of "
                "its longest mode. Use a shrinkage above 0."
            )

    @property
    def n_distances(self) -> int:
        return len(self.shape)

    @cached_property
    def _bounds(self) -> Array:
        """Where each mode's part of an embedding starts and ends."""
        return np.cumsum([0] + [(d + 1) * (d + 2) for d in self.shape])

    @property
    def size(self) -> int:
        return int(self._bounds[-1])

    def _embed(self, X: Array) -> Array:
        embedded = np.empty((len(X), self.size))
        for mode, (start, stop) in enumerate(pairwise(self._bounds)):
            observations = unfold(X, mode).astype(np.float64)
            mean = observations.mean(axis=2)
            observations -= mean[:, :, None]
            covariance = observations @ observations.mT / observations.shape[2]
            variance = np.trace(covariance, axis1=1, axis2=2) / self.shape[mode]
            ridge = self.shrinkage * variance + _VARIANCE_FLOOR
            covariance *= 1 - self.shrinkage
            covariance += ridge[:, None, None] * np.eye(self.shape[mode])
            _pack(mean, covariance, np.linalg.inv(covariance), embedded[:, start:stop])
        return embedded

    def distances(self, a: Array, b: Array) -> Array:
        divergences = np.empty((self.n_distances, len(a), len(b)), a.dtype)
        for mode, (start, stop) in enumerate(pairwise(self._bounds)):
            m, inverse = slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)
            divergences[mode] = difference_products(a[:, m], b[:, m], a[:, inverse], b[:, inverse])
        divergences *= -0.5
        return np.maximum(divergences, 0, out=divergences)

    def _vector(self, points: Array, query: Array) -> Array:
        k = np.empty(len(points))
        _exponents(points, query, self._bounds, self.rates, k)
        return np.exp(k, out=k)


@compiled
def _pack(means: Array, covariances: Array, precisions: Array, out: Array) -> None:
    """Lower triangles of M, then of M⁻¹, scaled so that a dot product is the matrices' ⟨·, ·⟩."""
    d, half = means.shape[1], out.shape[1] // 2
    for n in range(len(means)):
        mean = means[n]
        weighted = (precisions[n] * mean).sum(axis=1)
        at = 0
        for i in range(d):
            for j in range(i + 1):
                scale = 1.0 if i == j else np.sqrt(2.0)
                out[n, at] = scale * (covariances[n, i, j] + mean[i] * mean[j])
                out[n, half + at] = scale * precisions[n, i, j]
                at += 1
        out[n, at : at + d] = np.sqrt(2.0) * mean
        out[n, half + at : half + at + d] = -np.sqrt(2.0) * weighted
        out[n, half - 1] = 1.0
        out[n, 2 * half - 1] = 1.0 + (mean * weighted).sum()


@compiled
def _exponents(points: Array, query: Array, bounds: Array, rates: Array, out: Array) -> None:
    """Memory bandwidth limits this loop, and is highest with four distant rows read at once."""
    out[:] = 0
    quarter, last = (len(points) + 3) // 4, len(points) - 1
    for n in range(quarter):
        rows = n, min(n + quarter, last), min(n + 2 * quarter, last), min(n + 3 * quarter, last)
        a, b, c, d = points[rows[0]], points[rows[1]], points[rows[2]], points[rows[3]]
        for mode in range(len(rates)):
            start, half = np.uint64(bounds[mode]), np.uint64((bounds[mode + 1] - bounds[mode]) // 2)
            sum_a = sum_b = sum_c = sum_d = points.dtype.type(0)
            for i in range(start, start + half):
                m, inverse = query[i], query[i + half]
                sum_a += (a[i] - m) * (a[i + half] - inverse)
                sum_b += (b[i] - m) * (b[i + half] - inverse)
                sum_c += (c[i] - m) * (c[i + half] - inverse)
                sum_d += (d[i] - m) * (d[i + half] - inverse)
            sums = sum_a, sum_b, sum_c, sum_d
            for k in range(4):
                if n + k * quarter <= last:
                    out[rows[k]] -= rates[mode] * max(-0.5 * sums[k], 0.0)
