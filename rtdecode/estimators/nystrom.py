"""KTPLS on all rows with few stored points."""

import numpy as np
from scipy import linalg

from rtdecode._core.arrays import Array, evenly_spaced, row_blocks
from rtdecode.estimators.latent import latents_from_sums
from rtdecode.estimators.tuning import COMPONENT_COUNTS, Family
from rtdecode.kernels.base import DistanceKernel
from rtdecode.kernels.flat import ExponentialKernel, LinearKernel
from rtdecode.predictors.expansion import KernelExpansion

_JITTER = 1e-4  # added to K_mm's diagonal of ones, so that it can be inverted
_POINTS_FOR_WIDTH = 128


def fit_nystrom(
    X: Array,
    Y: Array,
    max_points: int,
    factor: float | None,
    n_components: int = COMPONENT_COUNTS[-1],
) -> Family[KernelExpansion]:
    """With K ≈ K_nm K_mm⁻¹ K_mn for m evenly spaced points, and centred Y.

    The kernel is exponential, with `factor` times the typical width, or linear if that is `None`.
    """
    rows = X.reshape(len(Y), -1)
    if factor is None:
        return _fit_linear(rows, Y, LinearKernel(X.shape[1:]), n_components)
    kernel = ExponentialKernel(X.shape[1:], np.ones(1))
    return fit_embedded(kernel, rows, Y, max_points, factor, n_components)


def fit_embedded(
    kernel: DistanceKernel,
    rows: Array,
    Y: Array,
    max_points: int,
    factor: float | Array,
    n_components: int,
) -> Family[KernelExpansion]:
    """The same for any kernel, from the `rows` as it embeds them."""
    points = rows[evenly_spaced(len(rows), max_points)]
    sample = points[evenly_spaced(len(points), _POINTS_FOR_WIDTH)]
    kernel = kernel.with_typical_widths(sample, factor)
    k_nm = np.empty((len(rows), len(points)), np.float32)
    for block in row_blocks(len(rows), 16 * len(points)):
        k_nm[block] = kernel.matrix(rows[block], points)
    k_mean, kk, ky = _centred_sums(k_nm, Y)

    to_phi = _whitening(kernel.matrix(points.astype(np.float64), points.astype(np.float64)))
    weights, loadings = latents_from_sums(
        to_phi @ kk @ to_phi.T, to_phi @ ky, min(n_components, len(to_phi) - 1)
    )
    alpha = to_phi.T @ weights
    return Family(KernelExpansion(kernel, points, alpha, -k_mean @ alpha), loadings)


def _whitening(k_mm: Array) -> Array:
    """With K_mm = LLᵀ, the approximate kernel is the inner product of φ = L⁻¹k.

    The sKL kernel is not always positive definite. Then only its positive part is used.
    """
    try:
        lower = np.linalg.cholesky(k_mm + _JITTER * np.eye(len(k_mm)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(k_mm)
        kept = values > _JITTER
        return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T)
    return np.asarray(linalg.lapack.dtrtri(lower, lower=True)[0])


def _fit_linear(
    rows: Array, Y: Array, kernel: LinearKernel, n_components: int
) -> Family[KernelExpansion]:
    """This needs no approximation. Each component's weights stand in for the training points."""
    mean, xx, xy = _centred_sums(np.array(rows, np.float32), Y)
    weights, loadings = latents_from_sums(xx, xy, min(n_components, len(xx), len(rows) - 1))
    points = np.ascontiguousarray(weights.T, rows.dtype)
    return Family(KernelExpansion(kernel, points, np.eye(len(points)), -mean @ weights), loadings)


def _centred_sums(values: Array, Y: Array) -> tuple[Array, Array, Array]:
    """Centre `values` in place. Returns their mean, and their products with themselves and Y."""
    mean = values.mean(axis=0)
    values -= mean
    products = values.T @ values, values.T @ Y.astype(np.float32)
    return mean.astype(float), products[0].astype(float), products[1].astype(float)
