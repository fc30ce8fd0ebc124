"""Supervised projections: which features and lags of the tensor predict the targets.

The paper's kernels weigh every channel and band alike, so activity that has nothing to do with
movement dominates their distances. The projections found here remove most of that activity.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.sparse.linalg import LinearOperator, cg

from rtdecode._core.arrays import Array
from rtdecode._core.rows import Rows, by_lag
from rtdecode._core.scores import standardised
from rtdecode.predictors.projection import Projection

MAX_RIDGE_FEATURES = 1024  # the ridge fits cost the square of this
MAX_RIDGE_TARGETS = 16  # more targets are replaced by their principal components
MAX_SPEEDS = 6
PICKED_FEATURES = 24
REWEIGHTINGS = 5
VELOCITY_STRENGTHS = (0.15, 0.75)

_NEGLIGIBLE_PRIOR = 0.003  # of the mean prior variance; a feature below it gets no weight
_NEGLIGIBLE_WEIGHT = 1e-3  # of the largest; a feature below it is left out, to save time in a hop
_TOLERANCE, _MOST_STEPS = 1e-4, 500  # of the conjugate gradients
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


def find_projections(
    X: Rows, Y: Array, strengths: Sequence[float], unsigned: Array | None = None
) -> Iterator[tuple[str, Projection]]:
    """Yield named projections, from scaled X and standardised Y with rows in time order.

    - "correlated": the features that correlate best with the targets, weighted by how well.
    - "projection": a trace for each target, from a ridge fit that penalises irrelevant channels
      and bands more. It can subtract noise that channels share, which weighting alone cannot.
    - "projection with velocity": the same, with a trace for each target's velocity too.
    - "selection": the features with the largest weights in that fit, weighted by their size.

    The targets' speeds get traces too. Any `unsigned` signals take their place.
    """
    velocities = _velocities(Y)
    unsigned = _speeds(Y) if unsigned is None else unsigned
    Y = np.hstack([leading_components(Y, MAX_RIDGE_TARGETS), unsigned], dtype=np.float32)
    covariance = sum(np.tensordot(by_lag(x), Y[rows], (0, 0)) for rows, x in X.blocks())
    relevance = np.square(covariance / len(Y))  # (lags, features, targets)
    profile = _lag_profile(relevance.sum(axis=(1, 2)))
    temporal = _temporal_map(profile)

    def projection(features: Array, spatial: Array) -> Projection:
        return Projection(X.shape, features, np.ascontiguousarray(spatial, np.float32), temporal)

    def weighted(features: Array, weights: Array) -> Projection:
        best = np.sort(np.argsort(-weights, kind="stable")[:PICKED_FEATURES])
        return projection(features[best], np.diag(weights[best] / (weights.max() or 1)))

    by_feature = np.tensordot(profile, relevance, 1)
    yield "correlated", weighted(np.arange(len(by_feature)), by_feature.sum(axis=1))

    ridge = _Ridge.of(X, np.hstack([Y, velocities], dtype=np.float32), profile, by_feature)

    def traces(weights: Array) -> Projection:
        importance = np.linalg.norm(weights, axis=1)
        used = importance >= _NEGLIGIBLE_WEIGHT * importance.max()
        return projection(ridge.features[used], (weights / ridge.deviations[:, None])[used].T)

    of_position = replace(ridge, xy=ridge.xy[:, : Y.shape[1]])
    for strength in strengths:
        weights = of_position.fit(strength)
        yield f"projection (ridge {strength:g})", traces(weights)
        importance = np.linalg.norm(weights, axis=1)
        yield f"selection (ridge {strength:g})", weighted(ridge.features, importance)
        if strength in VELOCITY_STRENGTHS:
            of_velocity = replace(ridge, xy=ridge.xy[:, Y.shape[1] :]).fit(strength)
            yield (
                f"projection with velocity (ridge {strength:g})",
                traces(np.hstack([weights, of_velocity])),
            )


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
        screening_score = (_prior(relevance, modes) * relevance).sum(axis=1)
        features = np.sort(np.argsort(-screening_score, kind="stable")[:MAX_RIDGE_FEATURES])
        Z = X.collect(lambda x: (profile @ by_lag(x))[:, features])
        Z -= Z.mean(axis=0)
        xx, xy = Z.T @ Z / len(Z), Z.T @ Y / len(Z)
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
            weights = self.solve(np.where(priors > _NEGLIGIBLE_PRIOR, priors, 0) / strength)
        return weights

    def solve(self, variances: Array) -> Array:
        """(XᵀX + diag(1 / variances))⁻¹ XᵀY, with other variances for each target.

        Each target would need its own factorisation, whereas a step of conjugate gradients is one
        matrix product for all of them. Stopping early only shrinks the weights a little more.
        """
        root = np.sqrt(variances / (1 + variances), dtype=np.float32)  # gives a unit diagonal
        ridge = np.asarray(1 / (1 + variances), np.float32)

        def times(flat: Array) -> Array:
            v = flat.reshape(root.shape)
            return np.ravel(root * (self.xx @ (root * v)) + ridge * v)

        system = LinearOperator((root.size, root.size), times, dtype=np.float32)
        solution, _ = cg(system, np.ravel(root * self.xy), rtol=_TOLERANCE, maxiter=_MOST_STEPS)
        return np.asarray(root * solution.reshape(root.shape), np.float64)


def speeds_and_reach(Y: Array) -> Array:
    """From standardised poses in time order. The reach is the distance from the mean pose."""
    return np.column_stack([_speeds(Y), np.linalg.norm(Y, axis=1)])


def _prior(effects: Array, modes: tuple[int, ...]) -> Array:
    """A prior variance for each feature and target, from their squared `effects`.

    One feature's effect is a noisy estimate. So the prior is the geometric mean of its channel's
    and its band's mean effects, times a low power of its own effect averaged over the targets.
    """
    effects = effects + 1e-14
    effects = (effects / effects.mean(axis=0)).reshape(*modes, -1)
    prior = effects.mean(axis=-1, keepdims=True) ** _FEATURE_POWER
    for mode in range(len(modes)):
        others = tuple(m for m in range(len(modes)) if m != mode)
        prior = prior * np.sqrt(effects.mean(axis=others, keepdims=True))
    return np.broadcast_to(prior, effects.shape).reshape(-1, effects.shape[-1])


def _lag_profile(relevance: Array) -> Array:
    """A weight for each lag: its relevance above the noise floor, scaled to sum to 1."""
    profile = relevance - _NOISE_FLOOR_SHARE * relevance.min() + 1e-14
    return np.asarray(profile / profile.sum(), np.float32)


def _temporal_map(profile: Array) -> Array:
    """Smooth over neighbouring lags, then weigh each lag by the root of its relevance.

    Only that map's leading singular vectors are kept: the rest add little to any distance.
    """
    lags = np.arange(len(profile))
    smoothing = np.exp(-0.5 * ((lags[:, None] - lags) / _LAG_SMOOTHING) ** 2)
    smoothing /= smoothing.sum(axis=1, keepdims=True)
    _, strengths, directions = np.linalg.svd(np.sqrt(profile)[:, None] * smoothing)
    kept = strengths >= _WEAKEST_DIRECTION * strengths[0]
    return np.asarray(strengths[kept, None] * directions[kept], np.float32)


def leading_components(Y: Array, most: int) -> Array:
    if Y.shape[1] <= most:
        return Y
    components: Array = Y @ np.linalg.eigh(Y.T @ Y).eigenvectors[:, -most:]
    return components / (components.std() or 1)


def _speeds(Y: Array) -> Array:
    """The root of each target's speed, to which motor cortex responds whatever the direction."""
    return standardised(np.sqrt(np.abs(np.gradient(leading_components(Y, MAX_SPEEDS), axis=0))))


def _velocities(Y: Array) -> Array:
    leading = leading_components(Y, MAX_SPEEDS)
    return standardised(ndimage.gaussian_filter1d(leading, _VELOCITY_ROWS, axis=0, order=1))
