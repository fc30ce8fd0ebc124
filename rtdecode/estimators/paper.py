"""The paper's two kernels and its three baselines, on the whole tensor, as methods to tune."""

from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.rows import Rows
from rtdecode.estimators.hopls import hopls
from rtdecode.estimators.ktpls import require_room, solve
from rtdecode.estimators.latent import find_latents
from rtdecode.estimators.tuning import COMPONENT_COUNTS, Candidates, Family, Method, rows_that_fit
from rtdecode.kernels import DistanceKernel, make_kernel
from rtdecode.predictors.expansion import KernelExpansion, embed
from rtdecode.predictors.linear import LinearMap

MAX_STORED_POINTS = 6000  # ten minutes at ten rows a second
CHORDAL_RANKS = (1, 3)
HOPLS_RANKS = (2, 4, 8)

_COMPONENTS = COMPONENT_COUNTS[-1]
_MULTILINEAR_COMPONENTS = 25  # each costs a tensor decomposition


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
        from tensorly.regression import CP_PLSR
        from tensorly.tenalg import khatri_rao

        x = _in_memory(X)
        # CP_PLSR starts from column 0, so constant columns go last.
        order = np.argsort(-Y.std(axis=0).round(), kind="stable")
        count = _most_components(x, _MULTILINEAR_COMPONENTS)
        model = CP_PLSR(count, tol=1e-2, n_iter_max=12).fit(x, Y[:, order].astype(x.dtype))
        # CP_PLSR removes each rank-one weight tensor from X before it applies the next.
        W = khatri_rao(model.X_factors[1:])
        weights = W @ np.linalg.inv(np.eye(count) + np.triu(W.T @ W, 1)).astype(x.dtype)
        scores = LinearMap(weights.reshape(*X.shape, -1), -model.X_mean_.ravel() @ weights)
        y_weights = model.Y_factors[1][np.argsort(order)]
        inner = scores.followed_by(model.coef_, np.zeros(count))  # regresses u on t
        return Family(inner, y_weights.T.astype(np.float64))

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

    @cache
    def embedded() -> tuple[Array, Array]:
        points = X.collect(partial(embed, kernel, dtype=np.dtype(np.float32)))
        distances = np.empty((kernel.n_distances, len(points), len(points)), np.float32)
        for rows in row_blocks(len(points), len(points) // 4):
            distances[:, rows] = kernel.distances(points[rows], points)
        return points, distances

    def fit(factor: Array) -> Family[KernelExpansion]:
        points, distances = embedded()
        widened = kernel.with_typical_widths(points, factor)
        latents, scores = solve(widened, points, widened.from_distances(distances), Y, _COMPONENTS)
        return Family(scores, latents.T.T @ Y)

    for factor in factors:
        yield "width " + ", ".join(f"{f:g}" for f in factor), partial(fit, factor)


PLS = Method(_pls, max_rows=rows_that_fit)
NPLS = Method(_npls, max_rows=rows_that_fit)
HOPLS = Method(_hopls, max_rows=rows_that_fit)
KTPLS_SKL = Method(_skl, max_rows=lambda shape: MAX_STORED_POINTS, is_costly=True)
KTPLS_CHORDAL = Method(_chordal, max_rows=lambda shape: MAX_STORED_POINTS, is_costly=True)
