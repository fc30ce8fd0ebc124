"""Kernel-based tensor partial least squares (Zhao, Zhou, Adalı, Zhang and Cichocki, 2013)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.errors import InputError
from rtdecode.estimators.base import TensorRegressor, as_blocks, as_samples, require_count
from rtdecode.estimators.latent import Latents, centred_product, find_latents
from rtdecode.kernels import DistanceKernel, Kernel, make_kernel
from rtdecode.kernels.blocks import BlockKernel
from rtdecode.predictors.expansion import KernelExpansion, embed

MAX_SAMPLES = 30_000  # the kernel matrix has the square of this many entries
MAX_EMBEDDED_VALUES = 2**29

Width = float | Sequence[float] | None


class KTPLS(TensorRegressor):
    """PLS regression between tensors, in the feature space of a kernel.

    Parameters
    ----------
    kernel : "skl" (eq. 11), "chordal" (eq. 9), "gaussian", "exponential" or "linear"
    n_components : the number R of latent vectors; fewer are found if the data hold no more
    width : σ; for "skl", one number or one for each mode. By default a typical pair of training
        samples has k = 1/e.
    y_kernel, y_width : the same for the targets. They shape the latent vectors alone, so
        predictions stay in the targets' own space.
    rank : how many singular vectors of each mode the chordal kernel compares
    shrinkage : how far the sKL kernel moves each covariance towards the identity, from 0 to 1
    combine : where X is a list of tensors of different shapes, whether their kernels are joined
        by "product" or "mean". `kernel` and `width` may then be lists too.

    Attributes
    ----------
    x_scores_, y_scores_ : T and U of eq. 5, (samples, components)
    dual_coef_ : α of eq. 8, (samples, targets)
    predictor_ : the kernel, the stored training points and α

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(80, 6, 5, 4))
    >>> Y = X.var(axis=(2, 3)).reshape(80, 2, 3)
    >>> model = KTPLS(kernel="skl", n_components=5).fit(X, Y)
    >>> model.predict(X[:3]).shape, model.transform(X[:3]).shape
    ((3, 2, 3), (3, 5))
    """

    predictor_: KernelExpansion

    def __init__(
        self,
        kernel: str | Sequence[str] = "skl",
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

    def fit(self, X: Any, Y: ArrayLike) -> Self:
        require_count("n_components", self.n_components)
        self.is_multi_block_, blocks = as_blocks(X, len(np.atleast_1d(Y)))
        pairs = [self._training_pair(block, Y) for block in blocks]
        kernel, points = self._embedded_blocks([tensors for tensors, _ in pairs])
        targets = pairs[0][1]
        latents, self.scores_ = solve(
            kernel, points, gram(kernel, points), self._psi(targets), self.n_components
        )
        y_mean = targets.mean(axis=0)
        self.predictor_ = self.scores_.followed_by(
            latents.T.T @ (targets - y_mean), y_mean
        )  # eq. 7
        self.x_scores_, self.y_scores_ = latents.T, latents.U
        self.dual_coef_ = self.predictor_.alpha
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The latent scores t*, (samples, components). For the training samples, T."""
        tensors = self._new_tensors(X)
        return self.scores_.predict(tensors)

    def _new_tensors(self, X: Any) -> Array:
        if getattr(self, "is_multi_block_", False):
            blocks = [as_samples("X", x, min_ndim=2) for x in X]
            if (shapes := [x.shape[1:] for x in blocks]) != self.block_shapes_:
                raise InputError(
                    f"X has blocks of {shapes}. Pass a list with {self.block_shapes_}."
                )
            X = np.hstack([x.reshape(len(x), -1) for x in blocks])
        return super()._new_tensors(X)

    def _embedded_blocks(self, blocks: list[Array]) -> tuple[Kernel, Array]:
        self.block_shapes_ = [x.shape[1:] for x in blocks]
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

    Its intercept centres k*, so nothing is left to centre at run time.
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
    if n_samples > MAX_SAMPLES or n_samples * kernel.size > MAX_EMBEDDED_VALUES:
        most = min(MAX_SAMPLES, MAX_EMBEDDED_VALUES // kernel.size)
        raise InputError(
            f"KTPLS stores every training sample, and with this kernel on tensors of shape "
            f"{kernel.shape} it has room for {most}, not {n_samples}. Use fewer samples or "
            "channels, or AutoKTPLS (the default method), which stores a fixed number."
        )
