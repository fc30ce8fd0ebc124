"""How much error an unusual signal is expected to add to the pose, and which channels cause it.

A brain always differs from its training. The shared factors of the spectra absorb most of such a
change, and the decoder has learned to see past them. What they leave of a feature is set against
what they left in training, and counts as far as the model relies on that channel and that band.

Harm is a share of the pose's variance. At 1, it alone is as bad as always giving the mean pose.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part, Range, Shape
from rtdecode._core.state import doubles
from rtdecode.checks.factor_model import FactorModel, Residuals, distance_of, fit_factor_model
from rtdecode.checks.latch import Latch, set_latch
from rtdecode.checks.windows import LEAST_WINDOWS, caution
from rtdecode.features.median import median_of

MOST_HARM = 0.6  # with a decoder's usual error on top, the pose is no better than a still one
MOST_MASKED_HARM = 0.35  # their error comes all at once, in the movements that they stood for

_FACTORS = 16
_OWN_SHARE = 2 / 3  # of a channel's importance. The rest is the error of its imputation.
USUAL_SQUARE = 1.5  # a new session leaves up to this many times what training's own windows did
_MOST_IF_SUSPECT = MOST_HARM / 6  # for a channel that also looks unplugged
_STANDS_OUT = 3.0  # times the typical channel's square
_BROKEN = 30.0  # such a channel is masked even if it is not used, to keep it from the reference
_FARTHEST_FACTOR = 6.0  # standard deviations. A larger move is not a state of this brain.
_ROOM_FOR_SIGNED = 3.0  # slow potentials have heavy tails
_TOGETHER = 3.0  # masked channels cost up to this many times the sum of their importance
_IMPORTANCE_UNKNOWN = 0.25  # of all channels together, for a model that is yet to be trained

_OUTLIER_DISTANCE = 5.0  # where ordinary windows have about 1
_OUTLIER_WINDOWS = 3  # in a row; briefer artefacts are part of ordinary use
_MOST_OUTLIER = 0.35  # of the windows; more than that is a second ordinary state


@dataclass(frozen=True, eq=False)
class SpectraModel(Part):
    """How the features' means over a window vary together.

    Attributes
    ----------
    features : FactorModel
        Of (bands, channels), flattened.
    n_signed : int
        The last this many bands are slow potentials.
    """

    features: Annotated[FactorModel, Shape("factors", "features * channels")]
    n_signed: Annotated[int, Range(0, 256)]


def fit_spectra_model(spectra: Array, usable: Array, n_signed: int) -> SpectraModel | None:
    """From (windows, bands, channels), less their centre."""
    if len(spectra) < LEAST_WINDOWS:
        return None
    flat = (spectra * usable).reshape(len(spectra), -1)
    return SpectraModel(fit_factor_model(flat, _FACTORS), n_signed)


def outlier_windows(spectra: Array) -> Array:
    """Which of consecutive windows, (windows, features), lie in a long stretch of another signal.

    A model of the most ordinary windows is widened to all that it finds plausible, a few times.
    """
    from scipy import ndimage  # decoding does not need it, and it is slow to import

    if len(spectra) < 2 * LEAST_WINDOWS:
        return np.zeros(len(spectra), bool)
    offsets = np.abs(spectra - np.median(spectra, axis=0))
    distance = np.square(offsets / (np.median(offsets, axis=0) + 1e-4)).mean(axis=1)
    ordinary = distance <= np.quantile(distance, 1 - _MOST_OUTLIER)
    limit = _OUTLIER_DISTANCE + 100 / spectra.shape[1]  # with few features, distances scatter more
    for _ in range(4):
        model = fit_factor_model(spectra[ordinary], _FACTORS)
        distance = model.split(spectra - model.mean, np.ones(spectra.shape[1], bool))[2]
        ordinary |= distance < limit * caution(ordinary.sum())
    outlier = ndimage.binary_opening(~ordinary, np.ones(_OUTLIER_WINDOWS))
    return np.asarray(ndimage.binary_dilation(outlier))


class HarmCheck(NamedTuple):
    """A `SpectraModel`, ready to run.

    `weights` are the harm of each feature, for each variance of it that the factors leave.
    `harm_by_channel` fills `by_channel`, and `squares` with the mean of those variances.
    """

    residuals: Residuals
    mean: Array
    scale: Array
    weights: Array
    channel_weights: Array
    deviation: Array
    by_channel: Array
    squares: Array
    scratch: Array
    judged: Array

    @classmethod
    def of(cls, model: SpectraModel, n_channels: int, reliance: Array | None) -> "HarmCheck":
        """`reliance` is the importance of each (band, channel). By default powers are alike."""
        mean = doubles(model.features.mean).reshape(-1, n_channels)
        is_power = np.arange(len(mean)) < len(mean) - model.n_signed
        if reliance is None:
            reliance = np.outer(is_power, np.full(n_channels, _IMPORTANCE_UNKNOWN))
            reliance /= is_power.sum() * n_channels
        weights = doubles(_OWN_SHARE * reliance * _unexplained_share(model.features, n_channels))
        return cls(
            Residuals.of(model.features),
            mean,
            np.where(is_power, 1.0, 1 / _ROOM_FOR_SIGNED),
            weights,
            weights.sum(axis=0),
            np.zeros(mean.size),
            np.zeros(n_channels),
            np.zeros(n_channels),
            np.zeros(n_channels, np.float32),
            np.zeros(n_channels, bool),
        )

    @property
    def stands_out(self) -> Array:
        """Which channels were much further from their usual spectrum than the others."""
        return np.asarray(self.squares > _STANDS_OUT * max(float(np.median(self.squares)), 1.0))


def _unexplained_share(features: FactorModel, n_channels: int) -> Array:
    """Importance is the cost of losing all that the other channels cannot tell of one.

    This is the share of that which is left by the factors, as (bands, channels). With few channels
    it is small, since a factor can then stand for a single channel.
    """
    loadings = (features.loadings / np.sqrt(features.noise)).reshape(
        len(features.loadings), -1, n_channels
    )
    by_channel = loadings.transpose(2, 0, 1)
    own = by_channel @ by_channel.mT
    from_the_others = np.eye(len(loadings)) + own.sum(axis=0) - own
    unknown = (by_channel * np.linalg.solve(from_the_others, by_channel)).sum(axis=1)
    return np.asarray(1 / (1 + unknown.T))


@in_place
def judge_harm(
    check: HarmCheck, spectra: Array, valid: Array, suspect: Array, harmful: Latch
) -> float:
    """Latch each channel that is too harmful alone, and return the harm of the others.

    A channel is not to blame for what all of them show, or masks would hide interference. For
    the same reason, the loss of the latched channels counts too while the others do any harm.
    """
    judged, n_valid, harm, lost = check.judged, 0, 0.0, 0.0
    for c in range(len(valid)):  # one that was far off in the last window would drag the factors
        judged[c] = valid[c] and not harmful.is_set[c] and check.squares[c] < _BROKEN / 2
    harm_by_channel(check, spectra, judged)
    for c in range(len(valid)):
        check.scratch[n_valid] = check.squares[c]
        n_valid += valid[c]
    typical = median_of(check.scratch[:n_valid]) if n_valid else 0.0
    for c in range(len(valid)):
        own = check.by_channel[c] - _STANDS_OUT * typical * check.channel_weights[c]
        most = _MOST_IF_SUSPECT if suspect[c] else MOST_HARM
        score = max(own / most, check.squares[c] / max(typical, 1.0) / _BROKEN)
        if set_latch(harmful, score if valid[c] else 0.0, c):
            lost += check.channel_weights[c] / _OWN_SHARE
        elif valid[c]:
            harm += check.by_channel[c]
    return harm + (harm > 0) * lost * MOST_HARM / MOST_MASKED_HARM


@in_place
def harm_by_channel(check: HarmCheck, spectra: Array, judged: Array) -> None:
    """Of one window, (bands, channels). Only the `judged` channels have a say in the factors."""
    residuals, by_channel, n = check.residuals, check.by_channel, len(judged)
    for band in range(len(spectra)):
        deviation = check.deviation[band * n :]
        for c in range(n):
            deviation[c] = check.scale[band] * (spectra[band, c] - check.mean[band, c])
    distance_of(residuals, check.deviation, judged)
    for f, factor in enumerate(residuals.factors):
        beyond = factor - min(max(factor, -_FARTHEST_FACTOR), _FARTHEST_FACTOR)
        for v in range(len(residuals.rest) if beyond else 0):
            residuals.rest[v] += beyond * residuals.loadings[f, v]
    by_channel[:] = 0
    check.squares[:] = 0
    for band in range(len(spectra)):
        rest, precision = residuals.rest[band * n :], residuals.own_precision[band * n :]
        for c in range(n):
            square = rest[c] * rest[c] * precision[c]
            by_channel[c] += check.weights[band, c] * (square - USUAL_SQUARE)
            check.squares[c] += square / len(spectra)


class MaskedHarm(NamedTuple):
    """`harm` holds that of the channels that are masked, or lately were."""

    importance: Array
    decay: float
    harm: Array

    @classmethod
    def of(cls, importance: Array, hops_per_window: int) -> "MaskedHarm":
        """After a channel recovers, its imputed values take one window to leave the tensor."""
        return cls(doubles(importance), math.exp(-2 / hops_per_window), np.zeros(1))


@in_place
def harm_of_masking(stage: MaskedHarm, masked: Array, n_failed: int) -> float:
    """Channels stand in for each other, so at worst their losses add up in amplitude."""
    squares = amplitudes = 0.0
    for c in range(len(masked) if n_failed else 0):
        squares += stage.importance[c] * masked[c]
        amplitudes += math.sqrt(max(stage.importance[c], 0.0)) * masked[c]
    harm = max(stage.harm[0] * stage.decay, min(amplitudes**2, _TOGETHER * squares))
    stage.harm[0] = harm if harm > 1e-30 else 0.0  # denormals are slow
    return float(stage.harm[0])
