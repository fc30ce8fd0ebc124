"""Higher-order PLS, eq. 3: each latent vector has a small Tucker block of loadings."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from tensorly import tucker_to_tensor

from rtdecode._core.arrays import Array
from rtdecode.estimators.base import TensorRegressor
from rtdecode.estimators.tuning import Family
from rtdecode.estimators.validation import require_count
from rtdecode.predictors.linear import LinearMap

_EXHAUSTED = 1e-10  # a cross-covariance this small, relative to the first, is rounding error
_MOST_SWEEPS, _TOLERANCE = 10, 1e-4  # of a Tucker model; the tolerance is in its relative error


class HOPLS(TensorRegressor):
    """Multilinear regression of a tensor y on a tensor X.

    Parameters
    ----------
    n_components : int, default=10
        The number of latent vectors.
    rank : int or None, default=3
        The most loadings that each mode of X has for each latent vector. `None` is no limit.
    y_rank : int or None, default=None
        The same for y. With `None` for both ranks this is PLS; with 1, it is close to N-PLS.

    Attributes
    ----------
    coef_ : array of shape (*x_modes, n_targets)
        The weights. `n_targets` is the number of entries in one sample of y.
    predictor_ : LinearMap
        The weights and the intercept.
    n_features_in_ : int
        The length of X's first mode.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 6, 5))
    >>> y = X[:, :2, :3].sum(axis=(1, 2))
    >>> HOPLS(n_components=3, rank=1).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.95
    True
    """

    predictor_: LinearMap

    def __init__(
        self, n_components: int = 10, *, rank: int | None = 3, y_rank: int | None = None
    ) -> None:
        self.n_components = n_components
        self.rank = rank
        self.y_rank = y_rank

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the latent vectors, and regress the targets on them.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes)
            A float32 array is fitted in float32.
        y : array of shape (n_samples, *y_modes)

        Returns
        -------
        self
        """
        require_count("n_components", self.n_components)
        for name, rank in (("rank", self.rank), ("y_rank", self.y_rank)):
            if rank is not None:
                require_count(name, rank)
        (tensors,), targets = self._training_data(X, y)
        y_mean = targets.mean(axis=0)
        centred = (targets - y_mean).reshape(len(targets), *(self.y_shape_ or (1,)))
        family = hopls(tensors, centred, self.n_components, self.rank, self.y_rank)
        self.predictor_ = family.scores.followed_by(family.loadings, y_mean)
        self.coef_ = self.predictor_.weights
        return self


def hopls(
    X: Array, Y: Array, n_components: int, rank: int | None, y_rank: int | None
) -> Family[LinearMap]:
    """Fit HOPLS to a centred Y.

    Each component comes from a Tucker decomposition of the residuals' cross-covariance. Its
    factors are P and Q of eq. 3, and t is the direction within P of greatest covariance.
    The residual E = X − Σ t pᵀ is never formed: it enters only through products.
    """
    x_modes, y_modes = X.shape[1:], Y.shape[1:]
    x_mean = X.mean(axis=0, dtype=np.float64).ravel()
    x = X.reshape(len(X), -1) - x_mean.astype(X.dtype)
    F = Y.reshape(len(Y), -1).astype(np.float64)
    ranks = [min(n, rank or n) for n in x_modes] + [min(n, y_rank or n) for n in y_modes]
    C = (x.T @ F.astype(x.dtype)).astype(np.float64)  # EᵀF
    rotations, P = np.zeros((2, n_components, x.shape[1]))
    T, loadings = np.zeros((n_components, len(x))), np.zeros((n_components, F.shape[1]))
    initial_norm = np.linalg.norm(C)

    for r in range(n_components):
        if np.linalg.norm(C) <= _EXHAUSTED * initial_norm:
            break
        factors = _subspaces(C.reshape(*x_modes, *y_modes), ranks)
        x_factors, y_factors = factors[: len(x_modes)], factors[len(x_modes) :]
        within = _projected(C, factors).reshape(C.shape)
        w = np.linalg.svd(within, full_matrices=False).U[:, 0]
        rotation = w - (P @ w) @ rotations
        t = (x @ rotation.astype(x.dtype)).astype(np.float64)
        rotations[r], t = rotation / np.linalg.norm(t), t / np.linalg.norm(t)
        e_t, f_t = x.T @ t.astype(x.dtype) - (T @ t) @ P, F.T @ t
        T[r], P[r], loadings[r] = t, _projected(e_t, x_factors), _projected(f_t, y_factors)
        C -= np.outer(P[r], f_t - loadings[r]) + np.outer(e_t, loadings[r])
        F -= np.outer(t, loadings[r])

    weights = rotations.T.reshape(*x_modes, -1).astype(X.dtype)
    return Family(LinearMap(weights, -rotations @ x_mean), loadings)


def _subspaces(tensor: Array, ranks: list[int]) -> list[Array]:
    """The orthonormal factors of a Tucker model. A mode of full rank keeps the identity.

    This is higher-order orthogonal iteration. It takes eigenvectors of small Gram matrices, which
    is several times as fast as tensorly's `partial_tucker`.
    """
    factors = [np.eye(length) for length in tensor.shape]
    modes = [mode for mode, rank in enumerate(ranks) if rank < tensor.shape[mode]]

    def update(mode: int, core: Array) -> float:
        """Take the core's leading directions along the mode, and return their squared norm."""
        rank = min(ranks[mode], math.prod(ranks) // ranks[mode])
        matrix = np.moveaxis(core, mode, 0).reshape(tensor.shape[mode], -1)
        is_tall = len(matrix) > matrix.shape[1] >= rank
        values, vectors = np.linalg.eigh(matrix.T @ matrix if is_tall else matrix @ matrix.T)
        leading = vectors[:, : -rank - 1 : -1]
        factors[mode] = np.linalg.qr(matrix @ leading).Q if is_tall else leading
        return float(values[-rank:].sum())

    for mode in modes:
        update(mode, tensor)
    total, errors = float(np.vdot(tensor, tensor)), list[float]()
    while modes and len(errors) < _MOST_SWEEPS:
        for mode in modes:
            core = tensor
            for other in (other for other in modes if other != mode):
                core = (core.swapaxes(other, -1) @ factors[other]).swapaxes(other, -1)
            kept = update(mode, core)
        errors.append(math.sqrt(abs(1 - kept / total)))
        if len(errors) > 2 and abs(errors[-2] - errors[-1]) < _TOLERANCE:
            break
    return factors


def _projected(vector: Array, factors: list[Array]) -> Array:
    """The part of a vectorised tensor that lies within the factors' subspaces."""
    tensor = vector.reshape([len(factor) for factor in factors])
    return np.ravel(tucker_to_tensor((tensor, [factor @ factor.T for factor in factors])))
