"""Kernel-based tensor partial least squares (Zhao, Zhou, Adalı, Zhang and Cichocki, 2013)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.errors import InputError
from rtdecode.estimators.base import TensorRegressor
from rtdecode.estimators.latent import Latents, centred_product, find_latents
from rtdecode.estimators.validation import require_count
from rtdecode.kernels import DistanceKernel, Kernel, is_tensor, make_kernel
from rtdecode.kernels.blocks import BlockKernel
from rtdecode.predictors.expansion import KernelExpansion, embed

MAX_SAMPLES = 30_000  # the kernel matrix has the square of this many entries
MAX_EMBEDDED_VALUES = 2**29

Width = float | Sequence[float] | None


class KTPLS(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TensorRegressor):  # type: ignore[misc]
    """PLS regression between tensors, in the feature space of a kernel.

    Parameters
    ----------
    kernel : str or list of str, default="auto"
        "skl" (eq. 11), "chordal" (eq. 9), "gaussian", "exponential" or "linear". The first two
        need samples that are matrices or higher tensors. "auto" is "skl" for those, and
        "gaussian" for plain vectors. If X is a list, this may be a list with one for each array.
    n_components : int, default=10
        The number R of latent vectors. Fewer are found if the data hold no more.
    width : float, tuple or list, optional
        σ. For "skl", one number or one for each mode. By default a typical pair of training
        samples has k = 1/e. If X is a list, this may be a list with one for each array.
    y_kernel : str, default="linear"
        The kernel on the targets. It affects only the latent vectors, so predictions stay in the
        targets' own space.
    y_width : float or tuple, optional
        As `width`, for `y_kernel`.
    rank : int, default=3
        How many singular vectors of each mode the chordal kernel compares.
    shrinkage : float, default=0.1
        How far the sKL kernel moves each covariance towards the identity, from 0 to 1.
    combine : {"product", "mean"}, default="product"
        How the kernels are joined if X is a list.

    Attributes
    ----------
    x_scores_, y_scores_ : array of shape (n_samples, n_components)
        T and U of eq. 5.
    dual_coef_ : array of shape (n_samples, n_targets)
        α of eq. 8. `n_targets` is the number of entries in one sample of y.
    predictor_ : KernelExpansion
        The kernel, the stored training points and α.
    n_features_in_ : int
        The length of X's first mode. Not set if X is a list.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(80, 6, 5, 4))
    >>> Y = X.var(axis=(2, 3)).reshape(80, 2, 3)
    >>> model = KTPLS(kernel="skl", n_components=5).fit(X, Y)
    >>> model.predict(X[:3]).shape, model.transform(X[:3]).shape
    ((3, 2, 3), (3, 5))
    """

    predictor_: KernelExpansion
    _takes_several_blocks = True

    def __init__(
        self,
        kernel: str | Sequence[str] = "auto",
        n_components: int = 10,
        *,
        width: Width = None,
        y_kernel: str = "linear",
        y_width: Width = None,
        rank: int = 3,
        shrinkage: float = 0.1,
        combine: str = "product",
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.width = width
        self.y_kernel = y_kernel
        self.y_width = y_width
        self.rank = rank
        self.shrinkage = shrinkage
        self.combine = combine

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Find the latent vectors, and regress the targets on them.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes), or a list of such arrays
            The arrays of a list may differ in their modes, and each gets its own kernel.
        y : array of shape (n_samples, *y_modes)

        Returns
        -------
        self
        """
        require_count("n_components", self.n_components)
        blocks, targets = self._training_data(X, y)
        kernel, points = self._embedded_blocks(blocks)
        latents, self.scores_ = solve(
            kernel, points, gram(kernel, points), self._psi(targets), self.n_components
        )
        y_mean = targets.mean(axis=0)
        loadings = latents.T.T @ (targets - y_mean)
        self.predictor_ = self.scores_.followed_by(loadings, y_mean)  # eq. 7
        self.x_scores_, self.y_scores_ = latents.T, latents.U
        self.dual_coef_ = self.predictor_.alpha
        return self

    def transform(self, X: Any) -> Array:
        """Compute the latent scores t*. For the training samples, these are `x_scores_`.

        Parameters
        ----------
        X : array of shape (n_samples, *x_modes)
            As for `predict`.

        Returns
        -------
        array of shape (n_samples, n_components)
        """
        check_is_fitted(self, "predictor_")
        return self.scores_.predict(self._predictor_input(self._new_blocks(X)))

    @property
    def _n_features_out(self) -> int:
        """For scikit-learn's `get_feature_names_out`."""
        return self.scores_.n_outputs

    def _predictor_input(self, blocks: list[Array]) -> Array:
        if not self.is_multi_block_:
            return blocks[0]
        return np.hstack([x.reshape(len(x), -1) for x in blocks])

    def _embedded_blocks(self, blocks: list[Array]) -> tuple[Kernel, Array]:
        names = [self.kernel] * len(blocks) if isinstance(self.kernel, str) else self.kernel
        several = self.is_multi_block_ and isinstance(self.width, list)
        widths: Any = self.width if several else [self.width] * len(blocks)
        if not len(names) == len(widths) == len(blocks) or self.combine not in ("product", "mean"):
            raise InputError(
                f"X has {len(blocks)} predictors. Give one kernel and width, or a list with one "
                'for each, and combine them by "product" or "mean".'
            )
        kernels, points = zip(*map(self._embedded, names, widths, blocks), strict=True)
        if not self.is_multi_block_:
            return kernels[0], points[0]
        size = sum(x[0].size for x in blocks)
        return BlockKernel((size,), kernels, self.combine == "product"), np.hstack(points)

    def _embedded(self, name: str, width: Width, tensors: Array) -> tuple[Kernel, Array]:
        if name == "auto":
            name = "skl" if is_tensor(tensors.shape[1:]) else "gaussian"
        kernel = make_kernel(name, tensors.shape[1:], self.rank, self.shrinkage)
        require_room(kernel, len(tensors))
        points = embed(kernel, tensors, np.dtype(np.float64))
        if not isinstance(kernel, DistanceKernel):
            return kernel, points
        if width is None:
            return kernel.with_typical_widths(points), points
        if np.size(width) not in (1, kernel.n_distances):
            raise InputError(
                f"{np.size(width)} widths were given, and the {name} kernel on tensors of shape "
                f"{kernel.shape} takes {kernel.n_distances}."
            )
        return replace(kernel, widths=np.full(kernel.n_distances, width, float)), points

    def _psi(self, targets: Array) -> Array:
        """A centred Ψ with ΨΨᵀ = K_Y, less any negative part of an indefinite K_Y."""
        if self.y_kernel == "linear":
            centred: Array = targets - targets.mean(axis=0)
            return centred
        tensors = targets.reshape(len(targets), *(self.y_shape_ or (1,)))
        K = gram(*self._embedded(self.y_kernel, self.y_width, tensors))
        K -= K.mean(axis=0)
        K -= K.mean(axis=1, keepdims=True)
        eigenvalues, eigenvectors = np.linalg.eigh(K)
        kept = eigenvalues >= 1e-12 * abs(eigenvalues[-1])
        psi: Array = eigenvectors[:, kept] * np.sqrt(eigenvalues[kept])
        return psi


def solve(
    kernel: Kernel, points: Array, K: Array, psi: Array, n_components: int
) -> tuple[Latents, KernelExpansion]:
    """The latent vectors, and the expansion that gives a new tensor's scores t*.

    The centring of k* is folded into the expansion's intercept, so it costs nothing at run time.
    """
    latents = find_latents(centred_product(K), psi, min(n_components, len(K) - 1), K.dtype.type)
    intercept = -K.mean(axis=0, dtype=np.float64) @ latents.rotations
    return latents, KernelExpansion(kernel, points, latents.rotations, intercept)


def gram(kernel: Kernel, points: Array) -> Array:
    """The kernel matrix, a block of rows at a time."""
    K = np.empty((len(points), len(points)), points.dtype)
    for rows in row_blocks(len(points), len(points) // 4):
        K[rows] = kernel.matrix(points[rows], points)
    return K


def require_room(kernel: Kernel, n_samples: int) -> None:
    """Raise if the kernel matrix or the embedded samples would take too much memory."""
    if n_samples > MAX_SAMPLES or n_samples * kernel.size > MAX_EMBEDDED_VALUES:
        most = min(MAX_SAMPLES, MAX_EMBEDDED_VALUES // kernel.size)
        raise InputError(
            f"KTPLS stores every training sample, and with this kernel on tensors of shape "
            f"{kernel.shape} it has room for {most}, not {n_samples}. Use fewer samples or "
            "channels, or AutoKTPLS (the default method), which stores a fixed number."
        )
