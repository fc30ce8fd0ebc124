"""Whether the channels' spectra fit together as they did in training.

Interference, a wrong gain and a misplaced electrode each change some features and not others, in a
way that the brain never did. That shows even while each feature alone is within its usual range.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part, Positive, Range, Shape
from rtdecode._core.state import doubles
from rtdecode.checks.factor_model import FactorModel, Residuals, distance_of
from rtdecode.checks.rewirings import Rewiring, likely_rewirings, swap

_ROOM_FOR_SIGNED = 3.0
_EXPLAINED_SHARE = 0.5  # of the distance, for a rewiring to be named as its cause
_LEAST_COMPARED = 0.75  # of the sound channels


@dataclass(frozen=True, eq=False)
class SpectraModel(Part):
    """How the features' means over a window vary together, and how far they may stray.

    Attributes
    ----------
    features : FactorModel
        Of (bands, channels), flattened.
    channel_limits : array of shape (n_channels,)
        For the mean square of what the factors leave of a channel's bands, in standard deviations.
    distance_limit : float
        For the distance of all features together.
    n_signed : int
        The last this many bands are slow potentials. Unlike log powers they have heavy tails, so
        they are given more room.
    """

    features: Annotated[FactorModel, Shape("factors", "features * channels")]
    channel_limits: Annotated[Array, Shape("channels"), Range(1e-9)]
    distance_limit: Positive
    n_signed: Annotated[int, Range(0, 256)]


class SpectraCheck(NamedTuple):
    """A `SpectraModel`, ready to run. `by_channel` is filled by `score_spectra`."""

    residuals: Residuals
    mean: Array
    room: Array
    channel_limits: Array
    distance_limit: float
    deviation: Array
    by_channel: Array

    @classmethod
    def of(cls, model: SpectraModel) -> "SpectraCheck":
        mean = doubles(model.features.mean).reshape(-1, len(model.channel_limits))
        is_signed = np.arange(len(mean)) >= len(mean) - model.n_signed
        return cls(
            Residuals.of(model.features),
            mean,
            np.where(is_signed, _ROOM_FOR_SIGNED, 1.0),
            doubles(model.channel_limits),
            float(model.distance_limit),
            np.zeros(mean.size),
            np.zeros(len(model.channel_limits)),
        )

    def likeliest_rewiring(self, means: Array, centre: Array, sound: Array) -> Rewiring | None:
        """One that would make these spectra familiar, if there is any."""
        score, n = score_spectra(self, means, sound), len(sound)
        candidates = [*likely_rewirings(n), swap(n, *np.argsort(-self.by_channel * sound)[:2])]
        unaligned, scores = means + centre, []
        for order, _, _ in candidates:
            used = sound & sound[order]
            if np.count_nonzero(used) < _LEAST_COMPARED * np.count_nonzero(sound):
                scores.append(np.inf)  # it would seem to fit by leaving the evidence out
            else:
                scores.append(score_spectra(self, unaligned.take(order, axis=1) - centre, used))
        if min(scores) < min(1, _EXPLAINED_SHARE * score):
            return candidates[np.argmin(scores)]
        return None


@in_place
def score_spectra(check: SpectraCheck, means: Array, used: Array) -> float:
    """The distance of all `used` channels, and `by_channel` each one's, as shares of their limits.

    `means` is one window's, (bands, channels).
    """
    residuals, by_channel, n = check.residuals, check.by_channel, len(used)
    for band in range(len(means)):
        deviation, share = check.deviation[band * n :], 1 / check.room[band]
        for c in range(n):
            deviation[c] = share * (means[band, c] - check.mean[band, c])
    distance = distance_of(residuals, check.deviation, used)
    by_channel[:] = 0
    for band in range(len(means)):
        rest, precision = residuals.rest[band * n :], residuals.own_precision[band * n :]
        for c in range(n):
            by_channel[c] += rest[c] * rest[c] * precision[c]
    for c in range(n):
        by_channel[c] /= len(means) * check.channel_limits[c]
    return distance / check.distance_limit
