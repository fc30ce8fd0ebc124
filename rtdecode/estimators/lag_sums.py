"""What all folds of the default method share: scaled time bins, and their products with the labels.

Windows overlap tenfold, so the work is done on their bins. The products are summed once for each
block of the cross-validation, and a fold adds up those of the blocks that it trains on.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array, row_blocks
from rtdecode._core.rows import Rows, window_bins
from rtdecode._core.scores import moves
from rtdecode.predictors.scaling import CURVATURE, Scaler

_VALUES_A_BIN = 8192  # as far as the size of a block goes: one of under 256 bins multiplies slowly


@dataclass(frozen=True)
class Windows:
    """Scaled tensors of `shape`. Their features are the `columns` of `bins`, scaled when used."""

    bins: Array
    columns: Array
    newest: Array
    shape: tuple[int, ...]
    scaler: Scaler

    @classmethod
    def of(cls, X: Rows) -> Self:
        bins, newest = X.as_windows()
        used = np.unique(window_bins(newest, X.shape[-1]))
        single_bins = Rows.sliding(bins, used, (bins.shape[1], 1), X.is_curved)
        scaler = Scaler.fit(single_bins, CURVATURE)
        return cls(bins, np.arange(bins.shape[1]), newest, X.shape, scaler)

    def with_only(self, features: Array) -> Self:
        """With these `features`, which make up whole slices of the last mode but one."""
        shape = (*self.shape[:-2], len(features) // math.prod(self.shape[:-2]), self.shape[-1])
        return replace(
            self, columns=self.columns[features], shape=shape, scaler=self._scaler_of(features)
        )

    def scaled(self, features: Array) -> Array:
        """These features in every bin, (bins, features)."""
        picked = self.bins.take(self.columns[features], axis=1)
        return self._scaler_of(features)(picked[..., None])[..., 0]

    def products(self, rows: Array, labels: Array) -> Array:
        """Σ x ⊗ label over these rows, which have these `labels`: (lags, labels, features)."""
        n_lags, n_labels = self.shape[-1], labels.shape[1]
        by_newest = np.zeros((len(self.bins) + n_lags, n_labels), np.float32)
        np.add.at(by_newest, self.newest[rows], labels.astype(np.float32))
        used = np.unique(window_bins(self.newest[rows], n_lags))
        sums = np.zeros((n_lags * n_labels, len(self.columns)), np.float32)
        for block in row_blocks(len(used), min(len(self.columns), _VALUES_A_BIN)):
            bins = self.bins[used[block]]
            if len(self.columns) < bins.shape[1]:
                bins = bins.take(self.columns, axis=1)
            # A bin is the oldest lag of the window that ends n_lags - 1 bins later, and so on.
            later = by_newest[used[block, None] + np.arange(n_lags)[::-1]]
            sums += later.reshape(len(later), -1).T @ self.scaler(bins[..., None])[..., 0]
        return sums.reshape(n_lags, n_labels, -1)

    def _scaler_of(self, features: Array) -> Scaler:
        mean, gain, curvature = self.scaler.mean, self.scaler.gain, self.scaler.curvature
        return Scaler(mean[features], gain[features], self.scaler.clip, curvature[features])


@dataclass(frozen=True)
class LagSums:
    """The `Windows.products` of each block of rows. The last of the `labels` is the constant 1."""

    windows: Windows
    labels: Array
    blocks: list[Array]
    sums: list[Array]

    @classmethod
    def of(cls, windows: Windows, labels: Array, blocks: list[Array]) -> Self:
        labels = np.column_stack([labels, np.ones(len(labels))])
        sums = [windows.products(rows, labels[rows]) for rows in blocks]
        return cls(windows, labels, blocks, sums)

    def with_only(self, features: Array) -> Self:
        sums = [each.take(features, axis=2) for each in self.sums]
        return replace(self, windows=self.windows.with_only(features), sums=sums)

    def covariance(self, rows: Array) -> Array:
        """Of the features with the labels, standardised on these rows: (lags, labels, features).

        A block that has none of the rows plays no part, not even by rounding.
        """
        total, counts = np.zeros_like(self.sums[0]), np.bincount(rows, minlength=len(self.labels))
        for block, sums in zip(self.blocks, self.sums, strict=True):
            if counts[block].any():
                total += sums
                counts[block] -= 1
        if len(rest := np.flatnonzero(counts)):  # rows that are left out, or repeated
            total += self.windows.products(rest, self.labels[rest] * counts[rest, None])
        labels = self.labels[rows, :-1]
        mean = labels.mean(axis=0, dtype=np.float32)[:, None]
        gain = 1 / np.where(moves(labels), labels.std(axis=0), np.inf) / len(rows)
        covariance: Array = total[:, :-1] - mean * total[:, -1:]
        covariance *= gain.astype(np.float32)[:, None]
        return covariance
