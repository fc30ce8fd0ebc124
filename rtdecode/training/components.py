"""Principal components, of which the models of what is normal are made."""

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array


def principal_loadings(z: Array, count: int) -> Array:
    """The leading directions of (rows, values), each times its standard deviation."""
    is_tall = len(z) > z.shape[1]
    products = (z.T @ z if is_tall else z @ z.T) / len(z)  # the smaller of the two will do
    leading = len(products) - count, len(products) - 1
    with threadpool_limits(1):  # threads meet at every step, which stalls a busy computer
        variances, vectors = linalg.eigh(products, subset_by_index=leading, check_finite=False)
    if is_tall:
        return np.asarray((vectors * np.sqrt(np.maximum(variances, 0))).T[::-1].copy())
    return np.asarray(vectors.T[::-1] @ z / len(z) ** 0.5)
