"""The latent vectors of kernel PLS, eq. 5 to 7. Linear PLS is the case K = XXᵀ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array

# An eigenvalue below this share of the first is rounding error.
_EXHAUSTED = {np.float64: 1e-13, np.float32: 1e-6}


@dataclass(frozen=True)
class Latents:
    """T and U of eq. 5, and the `rotations` U (TᵀKU)⁻¹ of eq. 7, all (samples, components).

    The latent scores of a new point are t* = k*ᵀ rotations. TᵀKU is triangular, so the first r
    columns of each array are the model with r components.
    """

    T: Array
    U: Array
    rotations: Array


def find_latents(
    times_k: Callable[[Array], Array], psi: Array, n_components: int, dtype: Any = np.float64
) -> Latents:
    """Solve eq. 6 for one component after another, or for as many as the data hold.

    `times_k(V)` is K_X V for a centred K_X, and `psi` is centred with K_Y = ΨΨᵀ. Writing u = Ψc
    turns K_X K_Y t = λt into the small problem (ΨᵀK_XΨ) c = λc. Only Ψ is deflated, and nothing
    needs K_X to be positive definite. `dtype` is the precision in which `times_k` works.
    """
    T, U, KU = (np.empty((n_components, len(psi))) for _ in range(3))
    psi = np.array(psi, np.float64)
    k_psi = np.array(times_k(psi), np.float64)
    found, first = 0, 0.0
    while found < n_components:
        eigenvalues, eigenvectors = np.linalg.eigh(psi.T @ k_psi)
        first = first or eigenvalues[-1]
        if eigenvalues[-1] <= _EXHAUSTED[dtype] * abs(first):
            break
        c = eigenvectors[:, -1]
        c = c * np.sign(c[np.abs(c).argmax()])
        u, k_u = psi @ c, k_psi @ c
        t = k_u
        for _ in range(2):  # the second pass removes the rounding of the first
            t = t - (T[:found] @ t) @ T[:found]
        if np.linalg.norm(t) <= _EXHAUSTED[np.float64] * np.linalg.norm(k_u):
            break
        t /= np.linalg.norm(t)
        T[found], U[found], KU[found] = t, u / np.linalg.norm(u), k_u / np.linalg.norm(u)
        loading = t @ psi
        psi -= np.outer(t, loading)
        k_psi -= times_k(t[:, None]) * loading
        found += 1
    if not found:  # X and Y do not covary. One component of zeros predicts the mean.
        return Latents(*np.zeros((3, len(psi), 1)))
    T, U, KU = T[:found].T, U[:found].T, KU[:found].T
    return Latents(T, U, U @ np.linalg.inv(np.triu(T.T @ KU)))


def latents_from_sums(xx: Array, xy: Array, n_components: int) -> tuple[Array, Array]:
    """`find_latents` for K = ΦΦᵀ, from the sums `xx` = ΦᵀΦ and `xy` = ΦᵀΨ, with Φ centred.

    Returns the weights W, for which T = ΦW, and the loadings TᵀΨ. No step grows with the number
    of samples. The sums are taken to have the precision of float32.
    """
    W, XT = np.empty((2, n_components, len(xx)))  # the rows of XT are Φᵀt
    loadings, xy = np.empty((n_components, xy.shape[1])), np.array(xy, np.float64)
    found, first = 0, 0.0
    while found < n_components:
        eigenvalues, eigenvectors = np.linalg.eigh(xy.T @ xy)
        first = first or eigenvalues[-1]
        if eigenvalues[-1] <= _EXHAUSTED[np.float32] * first:
            break
        c = eigenvectors[:, -1]
        w = xy @ (c * np.sign(c[np.abs(c).argmax()]))  # Φᵀu, so that Φw = K_X u
        w -= (XT[:found] @ w) @ W[:found]  # makes t orthogonal to those before
        x_t = xx @ w
        if (square := w @ x_t) <= 0:
            break
        W[found], XT[found] = w / math.sqrt(square), x_t / math.sqrt(square)
        loadings[found] = W[found] @ xy
        xy -= XT[found, :, None] * loadings[found]
        found += 1
    if not found:
        return np.zeros((len(xx), 1)), np.zeros((1, xy.shape[1]))
    return W[:found].T, loadings[:found]


def centred_product(K: Array) -> Callable[[Array], Array]:
    """Multiplication of centred columns by the centred K, without a centred copy of K."""

    def times_k(V: Array) -> Array:
        product = np.asarray(K @ V.astype(K.dtype), np.float64)
        product -= product.mean(axis=0)
        return product

    return times_k
