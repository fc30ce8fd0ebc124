"""Multilinear PLS (N-PLS): each latent vector has a weight tensor of rank one."""

from functools import reduce

import numpy as np
from tensorly import unfold

from rtdecode._core.arrays import Array
from rtdecode.estimators.tuning import Family
from rtdecode.predictors.linear import LinearMap

MOST_ITERATIONS = 12
TOLERANCE = 1e-2  # in the norm of u, whose entries are standardised targets

_EXHAUSTED = 1e-10  # a cross-covariance this small, relative to the first, is rounding error


def npls(X: Array, Y: Array, n_components: int) -> Family[LinearMap]:
    """Fit N-PLS to a centred Y. X is centred in place.

    A component's weights w and q maximise wᵀ(EᵀF)q, for the residuals E = X − T Wᵀ and F. That
    search needs only the small cross-covariance, so a component reads X just twice.
    """
    x = X.reshape(len(X), -1)
    x_mean = x.mean(axis=0, dtype=np.float64)
    x -= x_mean.astype(x.dtype)
    F = np.array(Y, np.float64)
    W, XT = np.zeros((2, n_components, x.shape[1]))  # XT holds Xᵀt for each component
    T, Q = np.zeros((n_components, len(x))), np.zeros((n_components, F.shape[1]))
    inner = np.zeros((n_components, n_components))  # regresses each u on the t up to its own
    XF = (x.T @ F.astype(x.dtype)).astype(np.float64)
    initial_norm = np.linalg.norm(XF)

    for r in range(n_components):
        C = XF - W.T @ (T @ F)
        if np.linalg.norm(C) <= _EXHAUSTED * initial_norm:
            break
        W[r], Q[r] = _weights(C, F, X.shape[1:])
        T[r] = x @ W[r].astype(x.dtype) - (W[:r] @ W[r]) @ T[:r]
        XT[r] = x.T @ T[r].astype(x.dtype)
        inner[: r + 1, r] = np.linalg.lstsq(T[: r + 1].T, F @ Q[r])[0]
        F -= np.outer(inner[:, r] @ T, Q[r])
        XF -= np.outer(inner[:, r] @ XT, Q[r])

    # Each weight tensor applies to what the earlier ones have left of X.
    weights = W.T @ np.linalg.solve(np.eye(n_components) + np.triu(W @ W.T, 1), inner)
    scores = LinearMap(weights.reshape(*X.shape[1:], -1).astype(x.dtype), -x_mean @ weights)
    return Family(scores, Q)


def _weights(C: Array, F: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """w and q, by alternating updates that start from the first target with any covariance."""
    q = np.eye(F.shape[1])[C.any(axis=0).argmax()]
    unfoldings = [unfold((C @ q).reshape(shape), mode) for mode in range(len(shape))]
    factors = [np.linalg.eigh(matrix @ matrix.T).eigenvectors[:, -1] for matrix in unfoldings]
    for iteration in range(MOST_ITERATIONS):
        Z = (C @ q).reshape(shape)
        for mode in range(len(shape)):
            factor = unfold(Z, mode) @ _outer(factors[:mode] + factors[mode + 1 :])
            factors[mode] = factor / np.linalg.norm(factor)
        w, earlier = _outer(factors), q
        q = w @ C / np.linalg.norm(w @ C)
        if iteration and np.linalg.norm(F @ (q - earlier)) < TOLERANCE:
            break
    return w, q


def _outer(factors: list[Array]) -> Array:
    """The vectors' outer product, flattened."""
    return np.ravel(reduce(np.multiply.outer, factors, np.ones(1)))
