"""Many tensors that are made a block at a time.

Sliding windows overlap, so holding them all would take ten times the memory of their features.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array, row_blocks


@dataclass(frozen=True)
class Rows:
    """Row i is the tensor `fetch(index[[i]])[0]`, of `shape`."""

    fetch: Callable[[Array], Array]
    index: Array
    shape: tuple[int, ...]
    is_curved: Array | bool = True  # which features a `Scaler` may curve, in `by_lag` order

    @classmethod
    def of(cls, X: Array) -> Self:
        return cls(X.__getitem__, np.arange(len(X)), X.shape[1:])

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Array | slice) -> Self:
        return replace(self, index=self.index[rows])

    def through(self, change: Callable[[Array], Array]) -> Self:
        """The same rows, each block changed as it is fetched."""
        return replace(self, fetch=lambda index: change(self.fetch(index)))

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


def by_lag(X: Array) -> Array:
    """(samples, *modes, lags) as (samples, lags, features), the first mode running fastest.

    The sliding tensor lies in memory in this order, so for it this copies nothing.
    """
    return X.transpose(0, *range(X.ndim - 1, 0, -1)).reshape(len(X), X.shape[-1], -1)


def from_lags(Z: Array, shape: tuple[int, ...]) -> Array:
    """The inverse of `by_lag`."""
    return Z.reshape(len(Z), *shape[::-1]).transpose(0, *range(len(shape), 0, -1))
