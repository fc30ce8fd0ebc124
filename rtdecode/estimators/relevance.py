"""Supervised projections: which features and lags of the tensor predict the targets.

The paper's kernels weigh every channel and band alike, so activity that has nothing to do with
movement dominates their distances. The projections found here remove most of that activity.

Unlike the default's projections, this keeps a tensor, which the paper's kernels can compare. The
sKL kernel sees each mode's mean over the other modes. So the means of the reduced tensor over its
lags and bands are made to match the traces of a ridge fit as well as they can.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, ndimage, sparse

from rtdecode._core.arrays import Array
from rtdecode._core.rows import window_bins
from rtdecode._core.scores import standardised
from rtdecode.estimators.lag_sums import LagSums
from rtdecode.estimators.structured_ridge import structured_ridge
from rtdecode.predictors.projection import Projection

MAX_RIDGE_TARGETS = 16  # more targets are replaced by their principal components
MAX_SPEEDS = 6
PICKED_FEATURES = 24
REWEIGHTINGS = 5

_NEGLIGIBLE_PRIOR = 0.003  # of the mean prior variance; a feature below it gets no weight
_NEGLIGIBLE_WEIGHT = 1e-3  # of the largest; a feature below it is left out, to save time in a hop
_TOLERANCE, _MOST_STEPS = 1e-2, 100  # of the conjugate gradients
_FAINT_SHARE = 0.01  # of the variance of the traces
_STRUCTURED_FEATURES = 832  # 64 channels of 13 bands; its first fit costs the cube of this
_TINY = 1e-30  # keeps 0 / 0 from a label that is solved already
_VELOCITY_ROWS = 2.0  # the standard deviation of the derivative's smoothing
_LAG_SMOOTHING = 1.0  # standard deviation, in lags
_WEAKEST_DIRECTION = 0.2  # the smallest singular value kept in the temporal map, of the largest

# The next two are heuristics. No theory gives their exact values.
# In a prior variance, the mean effects of a feature's channel and band each have the power 1/2.
# The feature's own effect is a mean over fewer values and so is noisier: it gets half that power.
_FEATURE_POWER = 0.25
# Chance correlations add about the same relevance to every lag, and the least relevant lag
# estimates how much. Subtracting only this share of it leaves every lag some weight.
_NOISE_FLOOR_SHARE = 0.8

_RIDGE = 0.1  # of each feature's variance
_FAINTEST = 0.01  # of the strongest trace's variance; a fainter one is left out


class Kind(StrEnum):
    """The kinds of projection.

    - CORRELATED: the features that correlate best with the targets, weighted by how well.
    - RIDGE: a trace for each label, from a ridge fit that penalises irrelevant channels and bands
      more. It can subtract noise that channels share, which weighting alone cannot.
    - STRUCTURED: those traces and one for each target's velocity, from `structured_ridge`, in which
      the channels share a few patterns across the bands.
    """

    CORRELATED = "correlated"
    RIDGE = "projection"
    STRUCTURED = "projection with shared bands"


class Reduction(NamedTuple):
    """A projection whose result is a tensor of this `shape`: (lags, bands, channels)."""

    projection: Projection
    shape: tuple[int, int, int]


def labels_for(Y: Array) -> Array:
    """What gets a trace: the standardised targets Y, and their speeds."""
    return np.hstack([leading_components(Y, MAX_RIDGE_TARGETS), _speeds(Y)])


class Relevance:
    """The projections that some training rows give.

    Parameters
    ----------
    sums : LagSums
        Of the tensors with their `labels_for`.
    train : array of int
        The rows on which the lags are weighted and the features screened.
    fitted : array of int
        Those of them on which the ridge is fitted.
    max_features : int
        How many features pass the screening. The ridge costs the square of this.
    velocities : array of shape (n_rows, n)
        Further labels, for the kind that has traces for them.
    reweightings : int
        How often the ridge is fitted again, with the prior that its last fit gives.
    n_lags : int, optional
        Use only this many of the newest lags, all alike, in place of weighing them.
    """

    def __init__(
        self,
        sums: LagSums,
        train: Array,
        fitted: Array,
        max_features: int,
        velocities: Array,
        reweightings: int = REWEIGHTINGS,
        n_lags: int | None = None,
    ) -> None:
        self._windows, modes = sums.windows, sums.windows.shape[-2::-1]
        relevance = np.square(sums.covariance(train))  # (lags, labels, features)
        profile = _lag_profile(relevance.sum(axis=(1, 2)))
        if n_lags:
            profile[:-n_lags], profile[-n_lags:] = 0, 1 / len(profile[-n_lags:])
        self._profile, self._temporal = profile, _temporal_map(profile)

        by_feature = np.tensordot(profile, relevance, 1)
        screening_score = (_prior(by_feature, modes) * by_feature).sum(axis=0)
        self._features = np.sort(np.argsort(-screening_score, kind="stable")[:max_features])
        self._correlations = by_feature.sum(axis=0)[self._features]
        self._scaled = self._windows.scaled(self._features)

        self._labels = standardised(sums.labels[fitted, :-1]).astype(np.float32)
        self._velocities = standardised(velocities[fitted]).astype(np.float32)
        self._means = _mean_over_lags(self._scaled, self._windows.newest[fitted], profile)
        self._ridge = _Ridge.of(self._means, modes, self._features)
        self._xy = self._ridge.correlations_with(self._means, self._labels)
        self._fit = partial(self._ridge.fit, reweightings=reweightings)
        self._fits: dict[tuple[Kind, float], Array] = {}

    def projection(self, kind: Kind, strength: float) -> Projection:
        """`strength` is that of the ridge."""
        if kind == Kind.CORRELATED:
            return self._picking(self._correlations)
        weights = self._weights(kind, strength)
        importance = np.linalg.norm(weights, axis=0)
        used = np.flatnonzero(importance >= _NEGLIGIBLE_WEIGHT * importance.max())
        return self._projection(used, (weights / self._ridge.deviations)[:, used])

    def reduction(self, kind: Kind, strength: float, ranks: tuple[int, int]) -> Reduction:
        """With these ranks for the channels and the bands. Every second lag is kept."""
        deviations, xx = self._ridge.deviations, self._ridge.xx
        band_of, channel_of = np.divmod(self._features, self._windows.shape[0])
        weights, covariance = (
            self._weights(kind, strength) / deviations,
            xx * np.outer(deviations, deviations),
        )
        channels, bands = mode_factors(weights, covariance, band_of, channel_of, ranks)
        spatial = (bands[:, None, band_of] * channels[:, channel_of]).astype(np.float32)
        spatial = spatial.reshape(-1, len(self._features))
        lags = self._profile[:, None] * _lag_smoothing(len(self._profile))
        temporal = np.ascontiguousarray(lags[::-2][::-1], np.float32)
        projection = Projection(self._windows.shape, self._features, spatial, temporal)
        return Reduction(projection, (len(temporal), len(bands), len(channels)))

    def _weights(self, kind: Kind, strength: float) -> Array:
        """(labels, features), for the features divided by their deviations."""
        if (kind, strength) not in self._fits:
            is_plain = kind == Kind.RIDGE
            fit = partial(self._fit, self._xy) if is_plain else self._structured
            self._fits[kind, strength] = fit(strength)
        return self._fits[kind, strength]

    def traces(self, projection: Projection, rows: Array) -> Array:
        """What one of these projections makes of any rows, trained on or not.

        The spatial map goes first, since it is needed only once for each bin.
        """
        spatial = np.zeros((len(self._features), len(projection.spatial)), np.float32)
        spatial[np.searchsorted(self._features, projection.features)] = projection.spatial.T
        windows = window_bins(self._windows.newest[rows], self._windows.shape[-1])
        by_lag = (self._scaled @ spatial).take(windows.T, axis=0)
        return np.ascontiguousarray(np.tensordot(projection.temporal, by_lag, 1).swapaxes(0, 1))

    def _structured(self, strength: float) -> Array:
        """On a grid of the most relevant channels, with zeros for features screened out."""
        bands, channels = np.divmod(self._features, self._windows.shape[0])
        bands = np.unique(bands, return_inverse=True)[1]
        by_channel = np.bincount(channels, self._correlations)
        best = np.argsort(-by_channel, kind="stable")[
            : _STRUCTURED_FEATURES // (bands[-1] + 1) or 1
        ]
        own = np.flatnonzero(np.isin(channels, best))
        bands, channels = bands[own], np.unique(channels[own], return_inverse=True)[1]

        n_rows, labels = len(self._means), np.hstack([self._labels, self._velocities])
        places, gains = np.zeros((2, bands[-1] + 1, channels.max() + 1), np.float32)
        places[bands, channels], gains[bands, channels] = own, 1 / self._ridge.deviations[own]
        grid = self._means.take(places.astype(int), axis=1) * gains
        fit = structured_ridge(grid, labels, np.ones(n_rows), strength * n_rows)
        weights = np.zeros((labels.shape[1], len(self._features)), np.float32)
        weights[:, own] = fit[bands, channels].T
        return weights

    def _picking(self, weights: Array) -> Projection:
        best = np.sort(np.argsort(-weights, kind="stable")[:PICKED_FEATURES])
        return self._projection(best, np.diag(weights[best] / (weights.max() or 1)))

    def _projection(self, used: Array, spatial: Array) -> Projection:
        """The traces are rotated, which changes no distance, and the faintest are dropped."""
        scaled = spatial * self._ridge.deviations[used]
        xx = self._ridge.xx.take(used, axis=0).take(used, axis=1)
        variances, directions = np.linalg.eigh(scaled @ xx @ scaled.T)
        kept = np.cumsum(variances) >= _FAINT_SHARE * variances.sum()
        kept[-1] = True
        spatial = np.ascontiguousarray(directions[:, kept].T @ spatial, np.float32)
        return Projection(self._windows.shape, self._features[used], spatial, self._temporal)


def _mean_over_lags(bins: Array, newest: Array, profile: Array) -> Array:
    """Each window's weighted mean, less the mean of all windows."""
    columns = window_bins(newest, len(profile)).ravel()
    starts = np.arange(len(newest) + 1) * len(profile)
    weights = (np.tile(profile, len(newest)), columns, starts)
    means: Array = sparse.csr_array(weights, (len(newest), len(bins))) @ bins
    means -= means.mean(axis=0)
    return means


@dataclass(frozen=True)
class _Ridge:
    """Ridge regression of each label on the features, averaged over lags and standardised.

    `xx` holds their correlations. Every other matrix here is (labels, features).
    """

    modes: tuple[int, ...]
    features: Array
    deviations: Array
    xx: Array

    @classmethod
    def of(cls, Z: Array, modes: tuple[int, ...], features: Array) -> Self:
        xx = Z.T @ Z / len(Z)
        deviations = np.sqrt(np.diag(xx)) + 1e-6
        xx /= np.outer(deviations, deviations)
        return cls(modes, features, deviations, xx)

    def correlations_with(self, Z: Array, labels: Array) -> Array:
        return np.asarray(labels.T @ Z / len(Z) / self.deviations)

    def fit(self, xy: Array, strength: float, reweightings: int) -> Array:
        """The weights. Each fit sets the prior variances of the next, and is its starting point."""
        weights, start = xy, np.zeros_like(xy)
        effects = np.zeros((len(xy), np.prod(self.modes, dtype=int)), np.float32)
        for _ in range(1 + reweightings):
            effects[:, self.features] = weights**2
            priors = _prior(effects, self.modes).take(self.features, axis=1)
            priors /= priors.mean(axis=1, keepdims=True)
            variances = np.where(priors > _NEGLIGIBLE_PRIOR, priors, 0) / strength
            weights = start = self.solve(xy, variances, start)
        return weights

    def solve(self, xy: Array, variances: Array, start: Array) -> Array:
        """(XᵀX + diag(1 / variances))⁻¹ XᵀY, with other variances for each label.

        Each label would need its own factorisation, whereas a step of conjugate gradients is one
        matrix product for all of them.
        """
        root = np.sqrt(variances / (1 + variances))  # this scaling gives a unit diagonal
        ridge = 1 / (1 + variances)

        def times(v: Array) -> Array:
            return np.asarray(root * ((root * v) @ self.xx) + ridge * v)

        right = root * xy
        solution = np.divide(start, root, out=np.zeros_like(start), where=root > 0)
        direction = residual = right - times(solution)
        size, enough = np.vecdot(residual, residual), _TOLERANCE**2 * np.vecdot(right, right)
        for _ in range(_MOST_STEPS):
            if (size <= enough + _TINY).all():
                break
            image = times(direction)
            step = (size / (np.vecdot(direction, image) + _TINY))[:, None]
            solution, residual = solution + step * direction, residual - step * image
            size, before = np.vecdot(residual, residual), size
            direction = residual + (size / (before + _TINY))[:, None] * direction
        return np.asarray(root * solution)


def _prior(effects: Array, modes: tuple[int, ...]) -> Array:
    """A prior variance for each label and feature, from their squared `effects`.

    One feature's effect is a noisy estimate. So the prior is the geometric mean of its channel's
    and its band's mean effects, times a low power of its own effect averaged over the labels.
    """
    effects = effects + 1e-14
    effects = (effects / effects.mean(axis=1, keepdims=True)).reshape(-1, *modes)
    prior = effects.mean(axis=0, keepdims=True) ** _FEATURE_POWER
    axes = range(1, effects.ndim)
    for axis in axes:
        others = tuple(other for other in axes if other != axis)
        prior = prior * np.sqrt(effects.mean(axis=others, keepdims=True))
    return np.broadcast_to(prior, effects.shape).reshape(len(effects), -1)


def _lag_profile(relevance: Array) -> Array:
    """A weight for each lag: its relevance above the noise floor, scaled to sum to 1."""
    profile = relevance - _NOISE_FLOOR_SHARE * relevance.min() + 1e-14
    return np.asarray(profile / profile.sum(), np.float32)


def _temporal_map(profile: Array) -> Array:
    """Smooth over neighbouring lags, then weigh each lag by the root of its relevance.

    Only that map's leading singular vectors are kept: the rest add little to any distance.
    """
    smoothing = _lag_smoothing(len(profile))
    _, strengths, directions = np.linalg.svd(np.sqrt(profile)[:, None] * smoothing)
    kept = strengths >= _WEAKEST_DIRECTION * strengths[0]
    return np.asarray(strengths[kept, None] * directions[kept], np.float32)


def _lag_smoothing(n_lags: int) -> Array:
    lags = np.arange(n_lags)
    smoothing = np.exp(-0.5 * ((lags[:, None] - lags) / _LAG_SMOOTHING) ** 2)
    return np.asarray(smoothing / smoothing.sum(axis=1, keepdims=True))


def leading_components(Y: Array, most: int) -> Array:
    if Y.shape[1] <= most:
        return Y
    components: Array = Y @ np.linalg.eigh(Y.T @ Y).eigenvectors[:, -most:]
    return components / (components.std() or 1)


def _speeds(Y: Array) -> Array:
    """The root of each target's speed, to which motor cortex responds whatever the direction."""
    return standardised(np.sqrt(np.abs(np.gradient(leading_components(Y, MAX_SPEEDS), axis=0))))


def velocities_of(Y: Array) -> Array:
    leading = leading_components(Y, MAX_SPEEDS)
    return standardised(ndimage.gaussian_filter1d(leading, _VELOCITY_ROWS, axis=0, order=1))


def mode_factors(
    weights: Array, covariance: Array, bands: Array, channels: Array, ranks: tuple[int, int]
) -> tuple[Array, Array]:
    """The factors of the channels and of the bands, (rank, length), with at most these `ranks`.

    `weights` are a ridge's, (labels, features), for features with that `covariance`. `bands` and
    `channels` say where each feature lies.
    """
    in_band, in_channel = (np.eye(i.max() + 1, dtype=np.float32)[i] for i in (bands, channels))
    tensor = np.zeros((len(weights), bands.max() + 1, channels.max() + 1))
    tensor[:, bands, channels] = weights
    variances, vectors = np.linalg.eigh(np.tensordot(tensor, tensor, ((0, 2), (0, 2))))
    patterns = (vectors * np.sqrt(np.maximum(variances / (variances[-1] or 1), 0))).T[::-1]
    covariance = covariance + _RIDGE * np.diag(np.diag(covariance))
    with_traces = weights @ covariance

    def channel_weights(pattern: Array) -> tuple[Array, Array]:
        """For each label, given one pattern across the bands; with the channels' covariance."""
        design = in_channel * pattern[bands, None].astype(np.float32)
        gram = design.T @ covariance @ design
        return _solved(gram, (with_traces @ design).T).T, gram

    # One step of alternating least squares improves on the leading singular vector.
    spread = channel_weights(patterns[0])[0][:, channels].astype(np.float32)
    gram = in_band.T @ (covariance * (spread.T @ spread)) @ in_band
    pattern = _solved(gram, (with_traces * spread).sum(axis=0) @ in_band)
    pattern /= np.linalg.norm(pattern) or 1
    by_label, gram = channel_weights(pattern)
    variances, vectors = np.linalg.eigh(by_label @ gram @ by_label.T)
    n_channels = min(ranks[0], np.count_nonzero(variances >= _FAINTEST * variances[-1]))

    # The further singular vectors enter as contrasts, so that the bands' mean stays that pattern.
    n_bands = min(ranks[1], len(patterns))
    contrasts = np.sqrt(n_bands) * linalg.helmert(n_bands).T
    return (vectors.T[::-1] @ by_label)[: n_channels or 1], pattern + contrasts @ patterns[
        1:n_bands
    ]


def _solved(gram: Array, right: Array) -> Array:
    """A channel or band with no feature, or with a constant one, gets 0."""
    return np.asarray(np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), right))
