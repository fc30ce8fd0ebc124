"""KTPLS on all rows with few stored points."""

import numpy as np
from scipy import linalg

from rtdecode._core.arrays import Array, evenly_spaced, row_blocks
from rtdecode.estimators.latent import find_latents
from rtdecode.estimators.tuning import COMPONENT_COUNTS, Family
from rtdecode.kernels.base import Kernel
from rtdecode.kernels.flat import ExponentialKernel, LinearKernel
from rtdecode.predictors.expansion import KernelExpansion

_JITTER = 1e-4  # added to K_mm's diagonal, relative to its mean, so that it can be inverted


def fit_nystrom(
    X: Array, Y: Array, max_points: int, factor: float | None
) -> Family[KernelExpansion]:
    """With K ≈ K_nm K_mm⁻¹ K_mn for m evenly spaced points.

    The kernel is exponential, with `factor` times the typical width, or linear if that is `None`.
    """
    rows = X.reshape(len(Y), -1)
    points = rows[evenly_spaced(len(rows), max_points)]
    kernel: Kernel = LinearKernel(X.shape[1:])
    if factor is not None:
        kernel = ExponentialKernel(kernel.shape, np.ones(1)).with_typical_widths(points, factor)

    k_mm = kernel.matrix(points.astype(np.float64), points.astype(np.float64))
    k_mm.flat[:: len(points) + 1] += _JITTER * (k_mm.diagonal().mean() or 1)
    k_mm_inverse = linalg.cho_solve((np.linalg.cholesky(k_mm), True), np.eye(len(points)))
    k_nm = np.empty((len(rows), len(points)), np.float32)
    for block in row_blocks(len(rows), 8 * len(points)):
        k_nm[block] = kernel.matrix(rows[block], points)
    k_mean = k_nm.mean(axis=0, dtype=np.float64)
    k_nm -= k_mean.astype(np.float32)

    def onto_points(V: Array) -> Array:
        weights: Array = k_mm_inverse @ (k_nm.T @ V.astype(np.float32))
        return weights

    latents = find_latents(
        lambda V: k_nm @ onto_points(V).astype(np.float32),
        Y,
        min(COMPONENT_COUNTS[-1], len(points) - 1),
        np.float32,
    )
    rotations = onto_points(latents.rotations)
    scores = KernelExpansion(kernel, points, rotations, -k_mean @ rotations)
    return Family(scores, latents.T.T @ Y)
