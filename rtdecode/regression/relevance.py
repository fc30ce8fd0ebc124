"""Learning where to focus: which features and lags predict the targets.

The paper's kernels weigh every channel and band alike, so activity that has nothing to do with
movement dominates their distances. Each focus found here leaves mostly what does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from rtdecode.arrays import Array
from rtdecode.regression.focus import Focus
from rtdecode.regression.rows import Rows, by_lag

MAX_RIDGE_FEATURES = 1024  # the ridge fits cost the cube of this
MAX_RIDGE_TARGETS = 16  # more targets are replaced by their principal components
PICKED_FEATURES = 24
REWEIGHTINGS = 3

_NEGLIGIBLE_PRIOR = 0.003  # of the mean prior variance
_LAG_SMOOTHING = 1.0  # standard deviation, in lags
_WEAKEST_DIRECTION = 0.2  # of the strongest


def find_foci(X: Rows, Y: Array, strengths: Sequence[float]) -> Iterator[tuple[str, Focus]]:
    """Named candidates, for scaled X and standardised Y with rows in time order.

    - "correlated": the features that correlate best with the targets, weighted by that.
    - "projection": a trace for each target, from a ridge fit that learns which channels and bands
      to trust. It can subtract noise that channels share, which no weighting can.
    - "selection": the features that this fit leans on most, weighted by that.
    """
    Y = _with_speed(_leading_components(Y))
    covariance = sum(np.tensordot(by_lag(x), Y[rows], (0, 0)) for rows, x in X.blocks())
    relevance = np.square(covariance / len(Y))  # (lags, features, targets)
    profile = _lag_profile(relevance.sum(axis=(1, 2)))
    temporal = _temporal_map(profile)

    def focus(features: Array, spatial: Array) -> Focus:
        return Focus(X.shape, features, np.ascontiguousarray(spatial, np.float32), temporal)

    def weighted(features: Array, weights: Array) -> Focus:
        best = np.sort(np.argsort(-weights, kind="stable")[:PICKED_FEATURES])
        return focus(features[best], np.diag(weights[best] / (weights.max() or 1)))

    by_feature = np.tensordot(profile, relevance, 1)
    yield "correlated", weighted(np.arange(len(by_feature)), by_feature.sum(axis=1))

    ridge = _Ridge.of(X, Y, profile, by_feature)
    for strength in strengths:
        weights = ridge.fit(strength)
        importance = np.linalg.norm(weights, axis=1)
        used = importance >= 1e-3 * importance.max()
        spatial = (weights / ridge.deviations[:, None])[used].T
        yield f"projection (ridge {strength:g})", focus(ridge.features[used], spatial)
        yield f"selection (ridge {strength:g})", weighted(ridge.features, importance)


@dataclass(frozen=True)
class _Ridge:
    """Ridge regression of each target on the features, averaged over lags and standardised."""

    modes: tuple[int, ...]
    features: Array
    deviations: Array
    xx: Array
    xy: Array

    @classmethod
    def of(cls, X: Rows, Y: Array, profile: Array, relevance: Array) -> Self:
        modes = X.shape[-2::-1]
        promise = (_prior(relevance, modes) * relevance).sum(axis=1)
        features = np.sort(np.argsort(-promise, kind="stable")[:MAX_RIDGE_FEATURES])
        Z = X.collect(lambda x: (profile @ by_lag(x))[:, features])
        Z -= Z.mean(axis=0)
        xx, xy = (Z.T @ Z).astype(np.float64) / len(Z), (Z.T @ Y).astype(np.float64) / len(Z)
        deviations = np.sqrt(np.diag(xx)) + 1e-6
        correlations = xx / np.outer(deviations, deviations)
        return cls(modes, features, deviations, correlations, xy / deviations[:, None])

    def fit(self, strength: float) -> Array:
        """Weights, (features, targets). Each fit sets the prior variances of the next."""
        weights = self.xy
        for _ in range(1 + REWEIGHTINGS):
            effects = np.zeros((np.prod(self.modes, dtype=int), weights.shape[1]))
            effects[self.features] = weights**2
            priors = _prior(effects, self.modes)[self.features]
            priors /= priors.mean(axis=0)
            weights = np.zeros_like(self.xy)
            for target, prior in enumerate(priors.T):
                free = np.flatnonzero(prior > _NEGLIGIBLE_PRIOR)
                system = self.xx.take(free, 0).take(free, 1)
                system.flat[:: len(free) + 1] += strength / prior[free]
                factor = np.linalg.cholesky(system), True
                weights[free, target] = linalg.cho_solve(factor, self.xy[free, target])
        return weights


def _prior(effects: Array, modes: tuple[int, ...]) -> Array:
    """A prior variance for each feature and target, from their squared `effects`.

    One feature's effect is a noisy estimate. It is replaced by its channel's mean effect times its
    band's, and then nudged by how much the feature matters to all targets together.
    """
    effects = effects + 1e-14
    effects = (effects / effects.mean(axis=0)).reshape(*modes, -1)
    prior = effects.mean(axis=-1, keepdims=True) ** 0.25
    for mode in range(len(modes)):
        others = tuple(m for m in range(len(modes)) if m != mode)
        prior = prior * np.sqrt(effects.mean(axis=others, keepdims=True))
    return np.broadcast_to(prior, effects.shape).reshape(-1, effects.shape[-1])


def _lag_profile(relevance: Array) -> Array:
    """Weights that sum to 1. Most of the least relevant lag's share is noise common to all."""
    profile = relevance - 0.8 * relevance.min() + 1e-14
    return np.asarray(profile / profile.sum(), np.float32)


def _temporal_map(profile: Array) -> Array:
    """Smooth over neighbouring lags, then weigh each lag by the root of its relevance.

    Only the strong directions of that map are kept: the rest add little to any distance.
    """
    lags = np.arange(len(profile))
    smoothing = np.exp(-0.5 * ((lags[:, None] - lags) / _LAG_SMOOTHING) ** 2)
    smoothing /= smoothing.sum(axis=1, keepdims=True)
    _, strengths, directions = np.linalg.svd(np.sqrt(profile)[:, None] * smoothing)
    kept = strengths >= _WEAKEST_DIRECTION * strengths[0]
    return np.asarray(strengths[kept, None] * directions[kept], np.float32)


def _leading_components(Y: Array) -> Array:
    if Y.shape[1] <= MAX_RIDGE_TARGETS:
        return Y
    components: Array = Y @ np.linalg.eigh(Y.T @ Y).eigenvectors[:, -MAX_RIDGE_TARGETS:]
    return components / (components.std() or 1)


def _with_speed(Y: Array) -> Array:
    """Y and the root of its speed, to which motor cortex responds whatever the direction."""
    speed = np.sqrt(np.linalg.norm(np.gradient(Y, axis=0), axis=1))
    speed = (speed - speed.mean()) / (speed.std() or 1)
    return np.column_stack([Y, speed]).astype(np.float32)
