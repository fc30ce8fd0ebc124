"""The default method: KTPLS on the part of the tensor that predicts movement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.rows import Rows
from rtdecode._core.scores import standardised
from rtdecode.estimators.choosing import Choice, Trial
from rtdecode.estimators.lag_sums import LagSums, Windows
from rtdecode.estimators.nystrom import fit_embedded, fit_nystrom
from rtdecode.estimators.relevance import REWEIGHTINGS, Kind, Relevance, labels_for, velocities_of
from rtdecode.estimators.tuning import COMPONENT_COUNTS, Family, Folds, averaged
from rtdecode.kernels.reduced import AnchoredChordalKernel, ReducedSklKernel
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.expansion import KernelExpansion
from rtdecode.predictors.projection import ProjectedExpansion, Projection
from rtdecode.predictors.scaling import Scaled, Scaler

_FOLD_POINTS = 256
_ROWS_FOR_A_MEAN = 500


class Setting(NamedTuple):
    """A projection with the strength of its ridge, and a kernel on it.

    The kernel is linear if `width` is `None`. Otherwise it is exponential, and `width` is a
    multiple of the width at which a typical pair has k = 1/e.

    With `ranks` for the channels and the bands, the projection keeps a tensor. The kernel is then
    sKL if there is a `shrinkage`, with a width for the lags, the bands and the channels. Otherwise
    it is chordal.
    """

    kind: Kind
    strength: float
    width: float | tuple[float, ...] | None
    ranks: tuple[int, int] | None = None
    shrinkage: float | None = None

    @property
    def name(self) -> str:
        ridge = "" if self.kind == Kind.CORRELATED else f" (ridge {self.strength:g})"
        width = ", ".join(f"{each:g}" for each in np.ravel(self.width or 0))
        if self.ranks:
            kernel = (
                f"sKL kernel (shrinkage {self.shrinkage:g}, "
                if self.shrinkage
                else "chordal kernel ("
            )
            ranks = f"{self.ranks[0]} × {self.ranks[1]} of channels × bands"
            return f"{ranks} from a {self.kind}{ridge}, {kernel}width {width})"
        kernel = f"exponential kernel (width {width})" if self.width else "linear kernel"
        return f"{self.kind}{ridge}, {kernel}"

    def fit(
        self, traces: Array, Y: Array, n_points: int, n_components: int
    ) -> Family[KernelExpansion]:
        if not self.ranks:
            assert not isinstance(self.width, tuple)
            return fit_nystrom(traces, Y, n_points, self.width, n_components)
        sample = traces[evenly_spaced(len(traces), _ROWS_FOR_A_MEAN)]
        typical_norm = float(np.sqrt(np.square(sample).sum() / len(sample)))
        kernel = (
            ReducedSklKernel.of(sample, self.shrinkage)
            if self.shrinkage
            else AnchoredChordalKernel(traces.shape[1:], np.ones(1), anchor=typical_norm or 1.0)
        )
        widths = np.array(self.width)
        return fit_embedded(kernel, kernel.embed(traces), Y, n_points, widths, n_components)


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
        The most points that a kernel stores.
    max_features : int
        How many features a projection may read.
    max_components : int
    reweightings : int
        Those of the ridge.
    fold_stride : int
        A fold fits its ridge and its kernels on one in this many rows, as neighbours are alike.
    least_fold_rows : int
        But it takes this many rows, evenly spaced, if it has them.
    n_lags : int or None
        As in `Relevance`.
    """

    settings: tuple[Setting, ...]
    n_members: int
    max_points: int
    max_features: int
    max_components: int
    reweightings: int
    fold_stride: int
    least_fold_rows: int
    n_lags: int | None = None

    has_components = True
    is_costly = False
    has_small_folds = True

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
        n_rows = max(len(train) // self.method.fold_stride, self.method.least_fold_rows)
        fitted = train[evenly_spaced(len(train), n_rows)]
        Y, n_points = self.Y[fitted], min(_FOLD_POINTS, self.method.max_points)
        targets, trials = standardised(Y), {}
        rows, n_components = np.append(fitted, test), self.method.max_components
        for setting, projection, traces in self.projected(
            self.method.settings, train, fitted, rows
        ):
            family = setting.fit(traces[: len(fitted)], targets, n_points, n_components)
            then = partial(_completed, self.sums.windows.scaler, projection)
            trials[setting.name] = family.trial(
                family.scores.predict(traces[len(fitted) :]), Y, then
            )
        return trials

    def refit(self, choices: dict[Choice, float], rows: Array) -> Predictor:
        Y, named = self.Y[rows], {choice.setting: choice for choice in choices}
        settings = [setting for setting in self.method.settings if setting.name in named]
        targets = standardised(Y)
        members: list[Predictor] = []
        for setting, projection, traces in self.projected(settings, rows, rows, rows):
            count, share = named[setting.name].n_components, choices[named[setting.name]]
            family = setting.fit(traces, targets, self.method.max_points, count)
            members.append(ProjectedExpansion(projection, family.member(count, share, Y)))
        return averaged(self.sums.windows.scaler, members)

    def projected(
        self, settings: Sequence[Setting], train: Array, fitted: Array, rows: Array
    ) -> Iterator[tuple[Setting, Projection, Array]]:
        """Each setting with its projection (see `Relevance`), and the traces of `rows`."""
        method = self.method
        relevance = Relevance(
            self.sums,
            train,
            fitted,
            method.max_features,
            self.velocities,
            method.reweightings,
            method.n_lags,
        )
        for (kind, strength, ranks), alike in groupby(settings, key=lambda s: (*s[:2], s.ranks)):
            if ranks:
                projection, shape = relevance.reduction(kind, strength, ranks)
                traces = relevance.traces(projection, rows).reshape(-1, *shape)
            else:
                projection = relevance.projection(kind, strength)
                traces = relevance.traces(projection, rows)
            yield from ((setting, projection, traces) for setting in alike)


def _completed(scaler: Scaler, projection: Projection, expansion: KernelExpansion) -> Predictor:
    return Scaled(scaler, ProjectedExpansion(projection, expansion))


AUTO = ProjectedMethod(
    (
        Setting(Kind.CORRELATED, 0, 1.0),
        Setting(Kind.RIDGE, 0.1, 1.4),
        Setting(Kind.RIDGE, 3.0, 1.4),
        Setting(Kind.RIDGE, 20.0, 1.4),
        Setting(Kind.STRUCTURED, 0.2, 1.4),
    ),
    n_members=4,
    max_points=512,
    max_features=1024,
    max_components=COMPONENT_COUNTS[-1],
    reweightings=REWEIGHTINGS,
    fold_stride=2,
    least_fold_rows=3200,
)

# A coarse, cheap search, for comparing ways of computing the features.
QUICK = ProjectedMethod(
    (
        Setting(Kind.RIDGE, 0.15, None),
        Setting(Kind.RIDGE, 0.15, 1.4),
        Setting(Kind.RIDGE, 4.0, 1.4),
    ),
    n_members=4,
    max_points=128,
    max_features=384,
    max_components=20,
    reweightings=3,
    fold_stride=3,
    least_fold_rows=1600,
)

# For learning while decoding, where a fit is due every few seconds.
LIVE = replace(
    AUTO,
    settings=(Setting(Kind.RIDGE, 0.15, 1.0), Setting(Kind.RIDGE, 0.75, 1.0)),
    n_members=2,
    max_components=20,
    fold_stride=4,
    least_fold_rows=1600,
)

# For a click. It is too brief and too rare to weigh the lags by, and a linear kernel keeps the
# noise at rest Gaussian, which its threshold relies on.
BRIEF = replace(
    LIVE, settings=(Setting(Kind.STRUCTURED, 0.2, None),), n_members=1, fold_stride=1, n_lags=3
)


def _on_reduced_tensors(
    *kernels: tuple[float | tuple[float, ...], float | None],
) -> ProjectedMethod:
    """Each of the `kernels` is a width and a shrinkage."""
    settings = [
        Setting(Kind.RIDGE, strength, width, ranks, shrinkage)
        for strength in (0.1, 1.0, 10.0)
        for ranks in ((4, 1), (12, 1), (12, 3))
        for width, shrinkage in kernels
    ]
    return replace(AUTO, settings=tuple(settings), n_members=2, max_points=192, fold_stride=3)


REDUCED_SKL = _on_reduced_tensors(((5, 5, 1), 0.5), ((5, 5, 1), 0.9), ((3, 3, 2), 0.9))
REDUCED_CHORDAL = _on_reduced_tensors((1.4, None))
