"""The default method: KTPLS on the part of the tensor that predicts movement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.rows import Rows
from rtdecode._core.scores import standardised
from rtdecode.estimators.choosing import Choice, Trial
from rtdecode.estimators.lag_sums import LagSums, Windows
from rtdecode.estimators.nystrom import fit_nystrom
from rtdecode.estimators.relevance import Kind, Relevance, labels_for, velocities_of
from rtdecode.estimators.tuning import Family, Folds, averaged
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.expansion import KernelExpansion
from rtdecode.predictors.projection import ProjectedExpansion, Projection

_FOLD_POINTS = 256
_POINTS_IN_ALL = 640  # shared by the members of an average, because every hop reads them all


class Setting(NamedTuple):
    """A projection with the strength of its ridge, and a kernel on it.

    The kernel is linear if `width` is `None`. Otherwise it is exponential, and `width` is a
    multiple of the width at which a typical pair has k = 1/e.
    """

    kind: Kind
    strength: float
    width: float | None

    @property
    def name(self) -> str:
        ridge = "" if self.kind == Kind.CORRELATED else f" (ridge {self.strength:g})"
        kernel = f"exponential kernel (width {self.width:g})" if self.width else "linear kernel"
        return f"{self.kind}{ridge}, {kernel}"


@dataclass(frozen=True)
class ProjectedMethod:
    """A `Tunable` whose folds share their scaling and their sums.

    Attributes
    ----------
    settings : tuple of Setting
        Those with the same projection stand together.
    n_members : int
        The most settings that the result averages.
    max_points : int
        The most points that an exponential kernel stores.
    max_features : int
        How many features a projection may read.
    max_fold_rows : int
        The most rows, evenly spaced, on which a fold fits its ridge and its kernels.
    """

    settings: tuple[Setting, ...]
    n_members: int
    max_points: int
    max_features: int
    max_fold_rows: int

    has_components = True
    is_costly = False

    def search(self, X: Rows, Y: Array, folds: Folds) -> "ProjectedSearch":
        labels = labels_for(standardised(Y))
        sums = LagSums.of(Windows.of(X), labels, [test for _, test in folds])
        return ProjectedSearch(self, sums, Y, velocities_of(standardised(Y)))


@dataclass(frozen=True)
class ProjectedSearch:
    """The `Search` of a `ProjectedMethod`."""

    method: ProjectedMethod
    sums: LagSums
    Y: Array
    velocities: Array

    def with_only(self, features: Array) -> Self:
        return replace(self, sums=self.sums.with_only(features))

    def trials(self, train: Array, test: Array) -> dict[str, Trial]:
        fitted = train[evenly_spaced(len(train), self.method.max_fold_rows)]
        fits, Y = self.fits(self.method.settings, train, fitted, _FOLD_POINTS), self.Y[fitted]
        return {
            setting.name: family.trial(family.scores.predict(traces[test]), Y)
            for setting, _, traces, family in fits
        }

    def refit(self, choices: dict[Choice, float]) -> Predictor:
        rows, named = np.arange(len(self.Y)), {choice.setting: choice for choice in choices}
        settings = [setting for setting in self.method.settings if setting.name in named]
        n_kernels = sum(setting.width is not None for setting in settings)
        fits = self.fits(settings, rows, rows, _POINTS_IN_ALL // max(n_kernels, 1))
        members: list[Predictor] = []
        for setting, projection, _, family in fits:
            choice = named[setting.name]
            expansion = family.member(choice.n_components, choices[choice], self.Y)
            members.append(ProjectedExpansion(projection, expansion))
        return averaged(self.sums.windows.scaler, members)

    def fits(
        self, settings: Sequence[Setting], train: Array, fitted: Array, max_points: int
    ) -> Iterator[tuple[Setting, Projection, Array, Family[KernelExpansion]]]:
        """Each setting with its projection, what that makes of every row, and its models."""
        relevance = Relevance(self.sums, train, fitted, self.method.max_features, self.velocities)
        Y, max_points = standardised(self.Y[fitted]), min(max_points, self.method.max_points)
        for (kind, strength), alike in groupby(settings, key=lambda setting: setting[:2]):
            projection = relevance.projection(kind, strength)
            traces = relevance.traces(projection)
            for setting in alike:
                family = fit_nystrom(traces[fitted], Y, max_points, setting.width)
                yield setting, projection, traces, family


AUTO = ProjectedMethod(
    (
        Setting(Kind.CORRELATED, 0, 1.0),
        Setting(Kind.RIDGE, 0.1, None),
        Setting(Kind.RIDGE, 0.1, 1.4),
        Setting(Kind.RIDGE, 3.0, 1.4),
        Setting(Kind.WITH_VELOCITY, 3.0, 1.4),
        Setting(Kind.SELECTION, 3.0, 0.7),
        Setting(Kind.RIDGE, 20.0, 1.4),
        Setting(Kind.STRUCTURED, 0.2, 1.4),
    ),
    n_members=4,
    max_points=512,
    max_features=1024,
    max_fold_rows=3200,
)

# A coarse, cheap search, for comparing ways of computing the features.
QUICK = ProjectedMethod(
    (
        Setting(Kind.RIDGE, 0.15, None),
        Setting(Kind.RIDGE, 0.15, 1.4),
        Setting(Kind.RIDGE, 4.0, 1.4),
        Setting(Kind.SELECTION, 4.0, 1.0),
    ),
    n_members=4,
    max_points=128,
    max_features=640,
    max_fold_rows=1600,
)
