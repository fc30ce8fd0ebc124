"""Tracking each channel's gain, so that it can be corrected before the reference.

The common signal is far larger than the local one. The reference removes it only from channels
whose gain is right, so an error of a few percent already spoils a channel's features.

A channel's level is the log of its mean absolute step between samples. Levels also move with the
state of the brain and the muscles. That state is read from the channels' texture, which no gain
changes, and its effect is subtracted. A change of gain is what is left. Until there is
clear evidence of one, nothing is corrected.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode.quality.factor_model import FactorModel, Residuals
from rtdecode.quality.settings import RigChecks

SPANS = (1, 4, 24)  # in windows: a large change shows in the first, and a small one in the last

_MEMORY = 128  # windows
_LASTING_SHARE = 0.15  # of a level's variance between windows, which no averaging removes
_STRICTER_WHILE_TRACKING = 1.4  # a needless restart then costs only some precision
_LEAST_COMMON_CHANGE = 0.06  # of all gains together; less does no harm, and is hard to measure
_TREND_WINDOWS = (5, 14)  # the fewest and the most through which a line is fitted
_LAG_STRICTNESS = 2.0  # a mean is given up well before its lag would raise an alarm
_RACING_WINDOWS = 4.0  # gains that move by a whole limit within this many cannot be followed
_REWEIGHTINGS = 12
_UNCHANGED_SIGMAS = 2.5
_MOSTLY_UNCHANGED = 0.45  # of the channels


@dataclass(frozen=True, eq=False)
class LevelModel:
    """The levels of training, and how far their mean over each of `SPANS` may stray.

    Attributes
    ----------
    texture : FactorModel
        Of one window's texture, flattened. Its factors are the state.
    texture_limit : float
        Beyond this distance the state is unknown, and no gain is estimated.
    state_effect : array of shape (n_factors, n_channels)
        How the state moves the levels.
    levels : FactorModel
        Of one window's levels, less that effect.
    channel_limits : array of shape (n_spans, n_channels)
        For what the factors leave of a channel's level.
    distance_limits : array of shape (n_spans,)
        For the distance of all levels together.
    log_gains : array of shape (n_channels,)
        The gains that these levels have, relative to those that the mapping was trained with.
    """

    texture: FactorModel
    texture_limit: float
    state_effect: Array
    levels: FactorModel
    channel_limits: Array
    distance_limits: Array
    log_gains: Array

    def __post_init__(self) -> None:
        require_array("the mean texture", self.texture.mean, (2 * len(self.levels.mean),))
        require_array(
            "state_effect", self.state_effect, (len(self.texture.loadings), len(self.levels.mean))
        )
        require_array("channel_limits", self.channel_limits, (len(SPANS), len(self.levels.mean)))
        require_array("log_gains", self.log_gains, self.levels.mean.shape)
        require_array("distance_limits", self.distance_limits, (len(SPANS),))


def estimate_gains(levels: FactorModel, deviation: Array, known: Array, n_windows: float) -> Array:
    """Log gains, from the mean `deviation` of the levels over `n_windows`; 0 where not `known`.

    If only some channels have changed, the others show what the factors were, and the estimate is
    exact. That is tried first. Otherwise all gains are taken to come from one normal distribution.
    """
    share = _LASTING_SHARE + (1 - _LASTING_SHARE) / math.sqrt(n_windows)
    deviation, noise = np.where(known, deviation, 0), share * levels.noise

    def rest_given(common: float, variance: Array | float) -> Array:
        explainer, own = levels.explainer(known * share / (noise + variance)), deviation - common
        return np.asarray((own - explainer @ own @ levels.loadings) * known)

    common = _clear_or_zero(float(np.mean(deviation[known])))
    spread = float(np.var(rest_given(common, 0.0)[known])) + 1e-6
    dense = common + rest_given(common, spread) * spread / (spread + noise)

    common = _clear_or_zero(float(np.median(deviation[known])))
    rest = rest_given(common, spread)
    for _ in range(_REWEIGHTINGS):
        rest = rest_given(common, np.maximum(rest**2 - noise, 0))
    changed = rest**2 > _UNCHANGED_SIGMAS**2 * noise
    is_sparse = np.mean(~changed[known]) >= _MOSTLY_UNCHANGED
    return np.asarray((common + rest * changed if is_sparse else dense) * known)


def _clear_or_zero(common_gain: float) -> float:
    return common_gain if abs(common_gain) > _LEAST_COMMON_CHANGE else 0.0


class GainVerdict(NamedTuple):
    """`unsettled` is true while too many channels are off. Otherwise it is just the `suspects`.

    `changed` marks the channels whose correction has just jumped.
    """

    unsettled: bool
    suspects: Array
    changed: Array
    believable: bool


class GainTracker:
    """`log_gains` is each channel's estimated gain, relative to its `model`."""

    def __init__(self, model: LevelModel, checks: RigChecks) -> None:
        n_channels = len(model.levels.mean)
        self.model, self._checks = model, checks
        self.log_gains = np.zeros(n_channels)
        self._residuals = Residuals(model.levels)
        self._state = Residuals(model.texture)
        self._history = np.full((_MEMORY, n_channels), np.nan, np.float32)  # newest first
        self._n_steady = 0  # the newest windows, since the last drift
        self._is_racing = False  # drifting faster than it can be followed
        self._alarms = 0
        self._blocks = 0

    @property
    def correction(self) -> Array:
        """What each channel must be multiplied by."""
        return np.asarray(np.exp(-self.log_gains - self.model.log_gains))

    def set_model(self, model: LevelModel, checks: RigChecks) -> None:
        """The gains become relative to the new model's levels."""
        if not np.array_equal(model.levels.mean, self.model.levels.mean):
            if self.log_gains.any():  # keep the correction, until the new model's limits refute it
                self.log_gains = self.log_gains + self.model.log_gains - model.log_gains
            self._history[:], self._n_steady = np.nan, 0
        self.model, self._checks = model, checks
        self._residuals, self._state = Residuals(model.levels), Residuals(model.texture)

    def step(self, levels: Array, texture: Array, sound: Array, believable: bool) -> GainVerdict:
        """Take the newest window's levels. Nothing is learned unless the signal is `believable`."""
        deviation, is_known_state = self._deviation(levels, texture, sound)
        believable, self._blocks = believable and bool(is_known_state), self._blocks + 1
        suspects, unsettled = self._misfit(deviation - self.log_gains, sound, span=0)
        nothing = np.zeros_like(sound)
        self._alarms = self._alarms + 1 if believable and (unsettled or suspects.any()) else 0
        if (
            self._alarms > self._checks.window_blocks
        ):  # the window no longer holds the moment of change
            self._alarms, before = 0, self.log_gains
            self._restart(deviation, sound, suspects if not unsettled else sound)
            changed = np.abs(self.log_gains - before) > self.model.channel_limits[0] / 2
            return GainVerdict(unsettled, suspects, changed, believable)
        if believable and not unsettled and self._blocks % self._checks.window_blocks == 0:
            self._remember(np.where(sound & ~suspects, deviation, np.nan))
        return GainVerdict(unsettled or self._is_racing, suspects, nothing, believable)

    def steady_gains(self, levels: Array, texture: Array, sound: Array) -> Array:
        """The log gains of a whole recording, from the measures of all its windows."""
        deviation = np.median(self._deviation(levels, texture, sound)[0], axis=0)
        if self._fits(deviation, sound, len(SPANS) - 1):
            return self.model.log_gains
        return np.asarray(
            self.model.log_gains + estimate_gains(self.model.levels, deviation, sound, len(levels))
        )

    def _deviation(self, levels: Array, texture: Array, sound: Array) -> tuple[Array, Array]:
        """The levels less what the state explains, and whether training has seen such a state."""
        model, texture = self.model, texture.reshape(*levels.shape[:-1], -1)
        state, _, distance = self._state(texture - model.texture.mean, sound)
        return (
            levels - state @ model.state_effect - model.levels.mean,
            distance <= model.texture_limit,
        )

    def _misfit(self, error: Array, known: Array, span: int) -> tuple[Array, bool]:
        """The channels that are off, and whether that is more than a few."""
        error, limits = np.where(known, error, 0), self.model.channel_limits[span]
        most = max(1, self._checks.most_suspects * np.count_nonzero(known))
        suspects = np.zeros_like(known)
        while True:  # the worst first, since it drags the factors and so the other channels
            _, rest, distance = self._residuals(error, known & ~suspects)
            excess = np.abs(rest) / limits * (known & ~suspects)
            if excess.max() <= 1:
                return suspects, bool(distance > self.model.distance_limits[span])
            suspects[excess.argmax()] = True
            if np.count_nonzero(suspects) > most:
                return suspects, True

    def _fits(self, error: Array, known: Array, span: int) -> bool:
        suspects, unsettled = self._misfit(error, known, span)
        return not (unsettled or suspects.any())

    def _restart(self, deviation: Array, sound: Array, jumped: Array) -> None:
        """Estimate the gains of the channels that `jumped` afresh, from this window alone."""
        if self._fits(deviation, sound, span=0):  # the rig is as it was in training again
            self.log_gains = np.zeros_like(self.log_gains)
            self._history[:], self._is_racing = np.nan, False
            return
        change = estimate_gains(self.model.levels, deviation, sound, 1)
        if not jumped[sound].all():
            change = (
                self.log_gains
                + self._residuals((deviation - self.log_gains) * sound, sound & ~jumped)[1]
            )
        if abs(np.median(change[sound])) > math.log(self._checks.largest_common_gain_change):
            return
        # Far beyond its gain a channel is broken, and stays a suspect.
        corrected = jumped & (np.abs(change) <= math.log(self._checks.largest_gain_change))
        self.log_gains = np.where(corrected, change, self.log_gains)
        self._history[:, jumped] = np.nan
        if jumped[sound].all():
            self._history[0, corrected], self._n_steady = deviation[corrected], 1

    def _remember(self, deviation: Array) -> None:
        """Refine the gains from the history, as far back as they have been steady."""
        self._history[1:], self._history[0] = self._history[:-1], deviation
        self._n_steady = min(self._n_steady + 1, _MEMORY)
        self._is_racing = False
        if self._follow_drift():
            return
        is_tracking = bool(self.log_gains.any())
        strictness = _STRICTER_WHILE_TRACKING if is_tracking else 1.0
        for span, length in list(enumerate(SPANS))[1:]:
            mean, known, n_windows = self._mean(length)
            if n_windows == length and not self._fits(
                strictness * (mean - self.log_gains), known, span
            ):
                self._n_steady, is_tracking = length, True
                break
        if is_tracking:
            self._refine()

    def _follow_drift(self) -> bool:
        """A mean would trail gains that keep moving, so follow a line through them instead."""
        mean, known, n_windows = self._mean(_TREND_WINDOWS[1])
        if n_windows < _TREND_WINDOWS[0] or not self.log_gains.any():
            return False
        age = np.arange(n_windows) - (n_windows - 1) / 2
        slope = age @ np.nan_to_num(self._history[:n_windows] - mean) / (age @ age)
        lag = slope * age[0]
        if self._fits(_LAG_STRICTNESS * lag, known, span=1):
            return False
        self._adopt(mean + lag, known, n_windows / 4)  # a line's end is as uncertain as that mean
        self._n_steady = SPANS[1]
        is_sure = n_windows >= _TREND_WINDOWS[1] / 2 + 1
        self._is_racing = is_sure and not self._fits(_RACING_WINDOWS * slope, known, span=1)
        return True

    def _refine(self) -> None:
        mean, known, n_windows = self._mean(self._n_steady)
        if n_windows >= SPANS[-1] and self._fits(2 * mean, known, len(SPANS) - 1):
            self.log_gains = np.where(known, 0.0, self.log_gains)  # well within the trained range
        elif known.any():
            self._adopt(mean, known, n_windows)

    def _adopt(self, deviation: Array, known: Array, n_windows: float) -> None:
        estimate = estimate_gains(self.model.levels, deviation, known, n_windows)
        in_range = np.abs(estimate) <= math.log(self._checks.largest_gain_change)
        self.log_gains = np.where(known & in_range, estimate, self.log_gains)

    def _mean(self, length: int) -> tuple[Array, Array, int]:
        """Over the newest windows, for the channels that were sound in nearly all of them."""
        recent = self._history[:length]
        seen = ~np.isnan(recent)
        n_windows = int(seen.any(axis=1).sum())
        counts = seen.sum(axis=0)
        mean = np.where(seen, recent, 0).sum(axis=0) / np.maximum(counts, 1)
        return mean, (counts >= 0.9 * n_windows) & (counts > 0), n_windows
