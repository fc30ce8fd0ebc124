"""Whether the channels' spectra fit together as they did in training.

Interference, a wrong gain and a misplaced electrode each change some features and not others, in a
way that the brain never did. That shows even while each feature alone is within its usual range.
"""

from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError
from rtdecode.quality.factor_model import FactorModel, Residuals
from rtdecode.quality.rewirings import Rewiring, likely_rewirings, swap

_ROOM_FOR_SIGNED = 3.0
_EXPLAINED_SHARE = 0.5  # of the distance, for a rewiring to be named as its cause


@dataclass(frozen=True, eq=False)
class SpectraModel:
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

    features: FactorModel
    channel_limits: Array
    distance_limit: float
    n_signed: int

    def __post_init__(self) -> None:
        require_array("channel_limits", self.channel_limits, (None,))
        if self.channel_limits.min() <= 0:
            raise InputError("a limit on the spectra is not positive")


class SpectraCheck:
    def __init__(self, model: SpectraModel) -> None:
        self.model = model
        self._residuals = Residuals(model.features)
        self._n_bands = len(model.features.mean) // len(model.channel_limits)
        self._band_shares = np.full(self._n_bands, 1 / self._n_bands)
        is_signed = np.arange(self._n_bands) >= self._n_bands - model.n_signed
        self._room = np.repeat(np.where(is_signed, _ROOM_FOR_SIGNED, 1), len(model.channel_limits))

    def distances(self, means: Array, used: Array) -> tuple[Array, Array]:
        """Each channel's, and that of all the `used` ones. `means` is (..., bands, channels)."""
        features = self.model.features
        deviation = (means.reshape(*means.shape[:-2], -1) - features.mean) / self._room
        _, rest, distance = self._residuals(deviation, used)
        return self._band_shares.dot((rest * rest / features.noise).reshape(means.shape)), distance

    def scores(self, means: Array, used: Array) -> tuple[Array, float]:
        """The same for one window, as shares of their limits."""
        by_channel, distance = self.distances(means, used)
        return by_channel / self.model.channel_limits, float(distance) / self.model.distance_limit

    def likeliest_rewiring(self, means: Array, centre: Array, sound: Array) -> Rewiring | None:
        """One that would make these spectra familiar, if there is any."""
        by_channel, score = self.scores(means, sound)
        n = len(sound)
        candidates = [*likely_rewirings(n), swap(n, *np.argsort(-by_channel * sound)[:2])]
        orders = np.array([rewiring.order for rewiring in candidates])
        undone = (means + centre)[:, orders].swapaxes(0, 1) - centre
        undone *= sound[orders][:, None]
        distances = self.distances(undone, sound)[1] / self.model.distance_limit
        if distances.min() < min(1, _EXPLAINED_SHARE * score):
            return candidates[distances.argmin()]
        return None
