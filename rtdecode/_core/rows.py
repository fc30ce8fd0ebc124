"""Many tensors that are made a block at a time.

Sliding windows overlap, so holding them all would take ten times the memory of their features.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array, row_blocks


@dataclass(frozen=True)
class Rows:
    """Row i is the tensor `fetch(index[[i]])[0]`, of `shape`.

    If there are `bins`, (n, features) in the order of `by_lag`, each tensor is a window on them,
    and its index is that of its newest bin.
    """

    fetch: Callable[[Array], Array]
    index: Array
    shape: tuple[int, ...]
    is_curved: Array | bool = True  # which features a `Scaler` may curve, in `by_lag` order
    bins: Array | None = None

    @classmethod
    def of(cls, X: Array) -> Self:
        return cls(X.__getitem__, np.arange(len(X)), X.shape[1:])

    @classmethod
    def sliding(
        cls, bins: Array, newest: Array, shape: tuple[int, ...], is_curved: Array | bool = True
    ) -> Self:
        bins = bins.reshape(len(bins), math.prod(shape[:-1]))
        return cls(partial(_windows, bins, shape), newest, shape, is_curved, bins)

    def as_windows(self) -> tuple[Array, Array]:
        """The bins, and each row's newest. A row that slides on from the last adds one bin."""
        if self.bins is not None:
            return self.bins, self.index
        is_new = np.ones((len(self), self.shape[-1]), bool)
        for rows, block in self.blocks():
            changed = (block[1:, ..., :-1] != block[:-1, ..., 1:]).any(tuple(range(1, block.ndim)))
            is_new[rows][1:, :-1] = changed[:, None]
        ends = np.cumsum(is_new.sum(axis=1))
        bins = np.empty((ends[-1], math.prod(self.shape[:-1])), self.fetch(self.index[:1]).dtype)
        for rows, block in self.blocks():
            new, end = by_lag(block)[is_new[rows]], ends[rows][-1]
            bins[end - len(new) : end] = new
        return bins, ends - 1

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(self, index=self.index[rows])

    def through(self, change: Callable[[Array], Array]) -> Self:
        """The same rows, each block changed as it is fetched."""
        return replace(self, fetch=lambda index: change(self.fetch(index)), bins=None)

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        for rows in row_blocks(len(self), math.prod(self.shape)):
            yield rows, self.fetch(self.index[rows])

    def collect(self, summarise: Callable[[Array], Array]) -> Array:
        """`summarise` of every block, joined."""
        first = summarise(self.fetch(self.index[:1]))
        joined = np.empty((len(self), *first.shape[1:]), first.dtype)
        for rows, block in self.blocks():
            joined[rows] = summarise(block)
        return joined


def window_bins(newest: Array, n_lags: int) -> Array:
    """The bins of each window, (windows, lags), oldest first."""
    return newest[:, None] + np.arange(1 - n_lags, 1)


def _windows(bins: Array, shape: tuple[int, ...], newest: Array) -> Array:
    return from_lags(bins[window_bins(newest, shape[-1])], shape)


def by_lag(X: Array) -> Array:
    """(samples, *modes, lags) as (samples, lags, features), the first mode running fastest.

    The sliding tensor lies in memory in this order, so for it this copies nothing.
    """
    return X.transpose(0, *range(X.ndim - 1, 0, -1)).reshape(len(X), X.shape[-1], -1)


def from_lags(Z: Array, shape: tuple[int, ...]) -> Array:
    """The inverse of `by_lag`."""
    return Z.reshape(len(Z), *shape[::-1]).transpose(0, *range(len(shape), 0, -1))
