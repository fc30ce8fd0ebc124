"""The part of a model that never changes: which signal it reads, and how it makes features."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import match_channels, names_by_position, require_rate
from rtdecode._core.limits import require_signal, require_tensor
from rtdecode._core.parts import Part, Sizes
from rtdecode.checks.settings import ChannelChecks, ClockChecks, RigChecks
from rtdecode.features.design import FilterDesign
from rtdecode.features.settings import FeatureSettings


@dataclass(frozen=True)
class Montage(Part):
    """The input: named channels, in µV, at `rate` Hz.

    `n_unnamed` is how many channels the training source had if they had no names, or else 0.
    """

    channels: tuple[str, ...]
    rate: float
    n_unnamed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_signal(len(self.channels), self.rate)

    def find_channels(self, names: Sequence[str], named: bool, rate: float, source: str) -> Array:
        """Where these channels are among a source's, which must also have this rate."""
        require_rate(self.rate, rate, source)
        if not named:
            names = names_by_position(self.channels, names, self.n_unnamed, source)
        return match_channels(self.channels, names, source)


@dataclass(frozen=True)
class Recipe(Part):
    """The montage, the features as they were asked for, their filters, and the checks."""

    montage: Montage
    features: FeatureSettings
    filters: FilterDesign
    channel_checks: ChannelChecks
    clock_checks: ClockChecks
    rig_checks: RigChecks

    def __post_init__(self) -> None:
        super().__post_init__()
        n_channels, n_features, _ = self.tensor_shape
        require_tensor(n_channels * n_features * self.features.hops_per_window)
        self.filters.require_fit(self.features, self.montage.rate)

    def given_sizes(self) -> Sizes:
        shape = self.tensor_shape
        axes = dict(zip(("channels", "features", "bins"), shape, strict=True))
        return {"tensor": shape, "bands": self.features.n_bands, **axes}

    @classmethod
    def of(cls, montage: Montage, features: FeatureSettings) -> Self:
        """With this release's filters and thresholds."""
        filters = FilterDesign.of(features, len(montage.channels), montage.rate)
        features = replace(features, blocks=tuple(filters.rows))  # those that the rate allows
        return cls(montage, features, filters, ChannelChecks(), ClockChecks(), RigChecks())

    @property
    def tensor_shape(self) -> tuple[int, int, int]:
        return len(self.montage.channels), len(self.filters.feature_names), self.features.n_bins

    def with_baseline(self, seconds: float) -> Self:
        return replace(self, features=replace(self.features, baseline_seconds=seconds))

    def with_only(self, blocks: Collection[str]) -> Self:
        """Without the other blocks of features."""
        filters = self.filters.with_only(blocks)
        return replace(
            self, features=replace(self.features, blocks=tuple(filters.rows)), filters=filters
        )

    def rows_of(self, blocks: Collection[str]) -> Array:
        """Where the features that `with_only` keeps lie among this recipe's."""
        kept = [rows for name, rows in self.filters.rows.items() if name in {"power", *blocks}]
        return np.concatenate([np.arange(rows.start, rows.stop) for rows in kept])
