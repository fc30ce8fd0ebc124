"""The paper's two kernels and its three baselines, on the whole tensor, as methods to tune."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows
from rtdecode.estimators.hopls import hopls
from rtdecode.estimators.ktpls import require_room, solve
from rtdecode.estimators.latent import find_latents
from rtdecode.estimators.methods import SLOW_FOLD_ROWS
from rtdecode.estimators.npls import npls
from rtdecode.estimators.tuning import COMPONENT_COUNTS, Candidates, Family, Method, rows_that_fit
from rtdecode.kernels import DistanceKernel, make_kernel
from rtdecode.predictors.base import LinearReadout
from rtdecode.predictors.expansion import KernelExpansion, embed
from rtdecode.predictors.linear import LinearMap

MAX_STORED_POINTS = 6000  # ten minutes at ten rows a second
CHORDAL_RANKS = (1, 3)
HOPLS_RANKS = (2, 4, 8)

_COMPONENTS = COMPONENT_COUNTS[-1]
_MULTILINEAR_COMPONENTS = 25  # each costs a tensor decomposition
_BLOCK_ROWS = 512


def _in_memory(X: Rows) -> Array:
    return X.collect(lambda block: block)


def _pls(X: Rows, Y: Array) -> Candidates:
    def fit() -> Family[LinearMap]:
        x = _in_memory(X).reshape(len(X), -1)
        x_mean = x.mean(axis=0)
        x -= x_mean
        latents = find_latents(
            lambda V: x @ (x.T @ V.astype(x.dtype)), Y, _most_components(x), x.dtype.type
        )
        weights = x.T @ latents.rotations.astype(x.dtype)
        scores = LinearMap(weights.reshape(*X.shape, -1), -x_mean @ weights)
        return Family(scores, latents.T.T @ Y)

    yield "linear", fit


def _most_components(x: Array, wanted: int = _COMPONENTS) -> int:
    return min(wanted, len(x) - 1, x[0].size)


def _npls(X: Rows, Y: Array) -> Candidates:
    def fit() -> Family[LinearMap]:
        x = _in_memory(X)
        return npls(x, Y, _most_components(x, _MULTILINEAR_COMPONENTS))

    yield "rank 1", fit


def _hopls(X: Rows, Y: Array) -> Candidates:
    x = _in_memory(X)
    count = _most_components(x, _MULTILINEAR_COMPONENTS)
    for rank in HOPLS_RANKS:
        yield f"rank {rank}", partial(hopls, x, Y, count, rank, y_rank=1)


def _skl(X: Rows, Y: Array) -> Candidates:
    """Three widths common to all modes, then each mode in turn made narrower or wider."""
    modes = np.eye(len(X.shape), dtype=bool)
    factors = [np.full(len(modes), factor) for factor in (0.7, 1.4, 2.8)]
    factors += [np.where(mode, *pair) for mode in modes for pair in ((0.7, 2.8), (5.6, 1.4))]
    yield from _ktpls("skl", X, Y, factors)


def _chordal(X: Rows, Y: Array) -> Candidates:
    for rank in CHORDAL_RANKS:
        for name, fit in _ktpls("chordal", X, Y, np.array([[0.35], [0.7], [1.4]]), rank):
            yield f"rank {rank}, {name}", fit


def _ktpls(name: str, X: Rows, Y: Array, factors: Iterable[Array], rank: int = 3) -> Candidates:
    """The distances are computed once, and serve every width."""
    kernel = make_kernel(name, X.shape, rank)
    assert isinstance(kernel, DistanceKernel)
    require_room(kernel, len(X))
    distances = _Distances(kernel, X)

    def fit(factor: Array) -> Family[_Scores]:
        widened = replace(kernel, widths=factor * distances.typical_widths)
        K = widened.from_distances(distances.among_points)
        latents, scores = solve(widened, distances.points, K, Y, _COMPONENTS)
        return Family(_Scores(scores, distances.to_points), latents.T.T @ Y)

    for factor in factors:
        yield "width " + ", ".join(f"{f:g}" for f in factor), partial(fit, factor)


class _Distances:
    """A kernel's distances to the training points, which do not depend on its widths."""

    def __init__(self, kernel: DistanceKernel, X: Rows) -> None:
        self._kernel, self._X = kernel, X
        self._latest: tuple[Array, Array] | None = None

    @cached_property
    def points(self) -> Array:
        return self._X.collect(partial(embed, self._kernel, dtype=np.dtype(np.float32)))

    @cached_property
    def typical_widths(self) -> Array:
        return self._kernel.with_typical_widths(self.points).widths

    @cached_property
    def among_points(self) -> Array:
        """They are symmetric, so only one half is computed."""
        points, n = self.points, len(self.points)
        distances = np.empty((self._kernel.n_distances, n, n), np.float32)
        for start in range(0, n, _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = self._kernel.distances(points[rows], points[start:])
            distances[:, rows, start:], distances[:, start:, rows] = block, block.mT
        return distances

    def to_points(self, X: Array) -> Array:
        """Tuning shows each block of held-out tensors to all the widths in turn."""
        if self._latest is None or self._latest[0] is not X:
            embedded = embed(self._kernel, X, self.points.dtype)
            self._latest = X, self._kernel.distances(embedded, self.points)
        return self._latest[1]


@dataclass(frozen=True, eq=False)
class _Scores(LinearReadout):
    """One width's latent scores while it is tuned. The model gets the plain `expansion`."""

    expansion: KernelExpansion
    distances: Callable[[Array], Array]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.expansion.shape

    @property
    def n_outputs(self) -> int:
        return self.expansion.n_outputs

    def _predict(self, X: Array) -> Array:
        kernel = self.expansion.kernel
        assert isinstance(kernel, DistanceKernel)
        k_star = kernel.from_distances(self.distances(X))
        return np.asarray(k_star @ self.expansion.alpha + self.expansion.intercept)

    def followed_by(self, matrix: Array, offset: Array) -> Any:
        return self.expansion.followed_by(matrix, offset)


def _kernel_method(candidates: Callable[[Rows, Array], Candidates]) -> Method:
    return Method(
        candidates,
        max_rows=lambda shape: MAX_STORED_POINTS,
        is_costly=True,
        max_fold_rows=SLOW_FOLD_ROWS,
    )


PLS = Method(_pls, max_rows=rows_that_fit)
NPLS = Method(_npls, max_rows=rows_that_fit)
HOPLS = Method(_hopls, max_rows=rows_that_fit)
KTPLS_SKL = _kernel_method(_skl)
KTPLS_CHORDAL = _kernel_method(_chordal)
