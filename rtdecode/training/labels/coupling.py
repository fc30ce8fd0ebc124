"""How one recording's features follow its movement, in blocks of time that can be compared."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import linalg, ndimage

from rtdecode._core.arrays import Array
from rtdecode._core.scores import moves, standardised

N_BLOCKS = 12
_SLOW_SECONDS = 5.0  # what is slower than this says little about timing, and may be drift
_CLIP = 3.0  # standard deviations, so that a few bursts cannot decide
_RIDGE = 0.5  # of a feature's variance, since a short recording has fewer rows than features
_JITTER = 1e-4  # of the largest inner product: well above its rounding, and well below the ridge
_MOST_DIRECTIONS = 3  # of movement
_LEAST_VARIANCE = 1e-3  # of the largest, for a direction to count


@dataclass(frozen=True, eq=False)
class Coupling:
    """Standardised `features` (bins, features) and `state` (bins, k), both 0 in missing bins.

    The state is position, velocity and speed, made uncorrelated. Cortex follows any of them.
    """

    features: Array
    state: Array
    blocks: list[slice]

    @classmethod
    def of(cls, features: Array, Y: Array, bins: Array, bin_seconds: float) -> Self:
        """Row i of `features` and of the poses `Y` belongs to time bin `bins[i]`."""
        bins, width = bins - bins[0], round(_SLOW_SECONDS / bin_seconds) | 1
        fast = _fast_part(features.astype(np.float32), width)
        fast = np.clip(standardised(fast), -_CLIP, _CLIP)
        state = _uncorrelated(_fast_part(_state(Y, bins), width))
        starts = bins[np.arange(N_BLOCKS) * len(bins) // N_BLOCKS].tolist()
        blocks = [slice(*edges) for edges in pairwise([*starts, bins[-1] + 1])]
        return cls(_placed(fast, bins), _placed(state, bins), blocks)

    def products(self, shifts: Array) -> Array:
        """(blocks, features, shifts, k): each feature times the state that many bins later."""
        n, most = len(self.state), int(np.abs(shifts).max())
        padded = np.pad(self.state, ((most, most), (0, 0)))
        later = np.hstack([padded[most + shift : most + shift + n] for shift in shifts])
        sums = np.array([self.features[block].T @ later[block] for block in self.blocks])
        return sums.reshape(*sums.shape[:2], len(shifts), -1)


def whitening(values: Array) -> Array:
    """The matrix W for which `values @ W.T` has roughly uncorrelated columns."""
    factor = _root(values.T @ values / len(values), _RIDGE)
    (invert,) = linalg.get_lapack_funcs(["trtri"], [factor])
    return np.asarray(invert(factor, lower=True)[0])


def whitened(values: Array) -> Array:
    """Rows with the inner products of `values @ whitening(values).T`.

    Those depend only on the inner products of `values`, so no more columns are needed than rows.
    """
    if values.shape[1] > len(values):
        products = (values @ values.T).astype(np.float64)
        values = _root(products, _JITTER * products.diagonal().max() or 1).astype(values.dtype)
    return np.asarray(values @ whitening(values).T)


def _root(products: Array, ridge: float) -> Array:
    """The Cholesky factor, after adding `ridge` to the diagonal in place."""
    products.flat[:: len(products) + 1] += ridge
    return np.asarray(linalg.cholesky(products, lower=True, check_finite=False))


def t_value(by_block: Array) -> float:
    """The mean in standard errors."""
    error = by_block.std(ddof=1) / np.sqrt(len(by_block))
    return float(by_block.mean() / error) if error > 0 else 0.0


def _state(Y: Array, bins: Array) -> Array:
    poses = standardised(Y[:, moves(Y)])
    directions = np.linalg.eigh(poses.T @ poses)[1][:, -_MOST_DIRECTIONS:]
    position = poses @ directions
    velocity = np.gradient(position, bins, axis=0)
    return np.column_stack([position, velocity, np.sqrt(np.linalg.norm(velocity, axis=1))])


def _fast_part(values: Array, width: int) -> Array:
    return np.asarray(values - ndimage.uniform_filter1d(values, width, axis=0))


def _uncorrelated(values: Array) -> Array:
    left, sizes, _ = np.linalg.svd(standardised(values), full_matrices=False)
    return np.asarray(left[:, sizes**2 >= _LEAST_VARIANCE * sizes[0] ** 2] * np.sqrt(len(values)))


def _placed(values: Array, bins: Array) -> Array:
    placed = np.zeros((bins[-1] + 1, values.shape[1]), np.float32)
    placed[bins] = values
    return placed
