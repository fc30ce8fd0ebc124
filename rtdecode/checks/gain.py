"""Tracking each channel's gain, so that it can be corrected before the reference.

Where the signal that all channels share is far larger than the local one, the reference removes it
only from channels whose gain is right. An error of a few percent then spoils a channel's features.

There, too, a gain can be measured. A channel's level, the log of its mean absolute step, is then
its share of that common signal, which the muscle or the alpha under one electrode hardly moves.
What the state of the brain does to the levels is read from their texture, which no gain changes,
and is subtracted. On any other rig nothing is corrected: a gain cannot be told from physiology
there, and only shifts a channel's log power, which alignment follows.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part, Positive, Shape
from rtdecode._core.state import Pinned, Scalars, copy_into, doubles, singles, unpinned
from rtdecode.checks.factor_model import FactorModel, Residuals, distance_of, fit_factor_model
from rtdecode.checks.settings import GainTracking, RigChecks
from rtdecode.checks.windows import LEAST_WINDOWS, learned_limit
from rtdecode.features.design import MIN_REFERENCE_CHANNELS

SPANS = (1, 4, 24)  # in windows: a large change shows in the first, and a small one in the last

_LINE_WINDOWS = 24  # the most through which a line is fitted
_STRICTER = 2.0  # once gains have changed, less evidence is needed that they are still changing
_MOST_LOCAL = 0.55  # of the typical channel's level, so that 70% of its power is common
_STATE_FACTORS, _LEVEL_FACTORS = 20, 6
_LEAST_TEXTURE_DISTANCE = 4.0
_LEAST_GAIN_CHANGES = (0.12, 0.07, 0.05)  # in log amplitude, for each of SPANS
_LEAST_LEVEL_DISTANCES = (3.5, 1.5, 0.8)


@dataclass(frozen=True, eq=False)
class LevelModel(Part):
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

    texture: Annotated[FactorModel, Shape("states", "2 * channels")]
    texture_limit: Positive
    state_effect: Annotated[Array, Shape("states", "channels")]
    levels: Annotated[FactorModel, Shape("factors", "channels")]
    channel_limits: Annotated[Array, Shape(len(SPANS), "channels")]
    distance_limits: Annotated[Array, Shape(len(SPANS))]
    log_gains: Annotated[Array, Shape("channels")]

    @property
    def shows_gains(self) -> bool:
        """Whether the common signal is most of the typical channel's level."""
        local = self.texture.mean[: len(self.log_gains)]  # 0 for a channel that is not usable
        return bool(local.any() and np.median(local[local != 0]) < math.log(_MOST_LOCAL))

    def with_gains(self, log_gains: Array) -> "LevelModel":
        """For samples that come with these gains. Levels are measured before their correction."""
        change = (log_gains - self.log_gains) * (self.levels.mean != 0)
        levels = replace(self.levels, mean=self.levels.mean + change)
        return replace(self, levels=levels, log_gains=log_gains)


def fit_level_model(levels: Array, texture: Array, usable: Array) -> LevelModel | None:
    """From training's windows. With few channels a gain cannot be told from the brain."""
    from scipy import ndimage  # decoding does not need it, and it is slow to import

    if usable.sum() < MIN_REFERENCE_CHANNELS or len(levels) < LEAST_WINDOWS:
        return None
    texture = (texture * usable).reshape(len(texture), -1)
    texture_model = fit_factor_model(texture, _STATE_FACTORS)
    state, _, texture_distance = texture_model.split(texture - texture_model.mean, usable)
    state_effect = np.linalg.lstsq(state, (levels - levels.mean(axis=0)) * usable)[0]
    levels = levels - state @ state_effect
    model = fit_factor_model(levels * usable, _LEVEL_FACTORS)
    channel_limits, distance_limits = [], []
    for span, least_change, least_distance in zip(
        SPANS, _LEAST_GAIN_CHANGES, _LEAST_LEVEL_DISTANCES, strict=True
    ):
        means = ndimage.uniform_filter1d(levels * usable - model.mean, span, axis=0)
        _, rest, distance = model.split(means, usable)
        channel_limits.append(learned_limit(np.abs(rest), 1.5, least_change))
        distance_limits.append(learned_limit(distance, 2.0, least_distance))
    texture_limit = float(learned_limit(texture_distance, 1.5, _LEAST_TEXTURE_DISTANCE))
    return LevelModel(
        texture_model,
        texture_limit,
        state_effect,
        model,
        np.array(channel_limits),
        np.array(distance_limits),
        np.zeros(len(usable)),
    )


def estimate_gains(
    levels: FactorModel, deviation: Array, known: Array, n_windows: float, tracking: GainTracking
) -> Array:
    """Log gains, from the mean `deviation` of the levels over `n_windows`; 0 where not `known`.

    If only some channels have changed, the others show what the factors were, and the estimate is
    exact. That is tried first. Otherwise all gains are taken to come from one normal distribution.
    """
    share = tracking.lasting_share + (1 - tracking.lasting_share) / math.sqrt(n_windows)
    deviation, noise = np.where(known, deviation, 0), share * levels.noise
    residuals = Residuals.of(levels)

    def rest_given(common: float, variance: Array | float) -> Array:
        rest = residuals.rest_given(deviation - common, known * share / (noise + variance))
        return np.asarray(rest * known)

    def clear_or_zero(common: float) -> float:
        return common if abs(common) > tracking.least_common_change else 0.0

    common = clear_or_zero(float(np.mean(deviation[known])))
    spread = float(np.var(rest_given(common, 0.0)[known])) + 1e-6
    dense = common + rest_given(common, spread) * spread / (spread + noise)

    common = clear_or_zero(float(np.median(deviation[known])))
    rest = rest_given(common, spread)
    for _ in range(tracking.reweightings):
        rest = rest_given(common, np.maximum(rest**2 - noise, 0))
    changed = rest**2 > tracking.unchanged_sigmas**2 * noise
    is_sparse = np.mean(~changed[known]) >= tracking.mostly_unchanged
    return np.asarray((common + rest * changed if is_sparse else dense) * known)


class Tracking(Scalars):
    """Counts of blocks. The last two are as in `GainTracker`."""

    n_in_mean: int
    n_in_line: int
    n_unlike: int  # in a row, that did not fit the mean
    n_to_settle: int
    n_steps: int
    is_measuring: bool
    sees_another_source: bool


class LevelHistory(NamedTuple):
    """The `mean` of the levels' deviation since its last change, and the gains that follow from it.

    A least-squares line through it, with its newest end and its `slope`, keeps up with a drift.
    """

    mean: Array
    line: Array
    slope: Array
    log_gains: Array
    now: Tracking


class LevelCheck(NamedTuple):
    """A `LevelModel`, ready to run. `measure_deviation` fills `deviation`."""

    state: Residuals
    mean_texture: Array
    texture_limit: float
    state_effect: Array
    levels: Residuals
    mean_levels: Array
    channel_limits: Array
    distance_limits: Array
    window_blocks: int
    most_in_mean: int
    largest_change: float
    deviation: Array
    scratch: Array

    @classmethod
    def of(cls, model: LevelModel, checks: RigChecks) -> "LevelCheck":
        return cls(
            Residuals.of(model.texture),
            doubles(model.texture.mean),
            float(model.texture_limit),
            doubles(model.state_effect),
            Residuals.of(model.levels),
            doubles(model.levels.mean),
            doubles(model.channel_limits),
            doubles(model.distance_limits),
            int(checks.window_blocks),
            int(checks.gain_tracking.memory_windows * checks.window_blocks),
            math.log(checks.largest_gain_change),
            np.zeros(len(model.levels.mean)),
            np.zeros(len(model.texture.mean)),
        )


@in_place
def measure_deviation(check: LevelCheck, levels: Array, texture: Array, valid: Array) -> bool:
    """The levels less their mean and the state's effect. True if training has seen such a state."""
    unusual, flat, deviation = check.scratch, texture.reshape(texture.size), check.deviation
    for v in range(len(flat)):
        unusual[v] = flat[v] - check.mean_texture[v]
    distance = distance_of(check.state, unusual, valid)
    for c in range(len(levels)):
        deviation[c] = levels[c] - check.mean_levels[c]
    for f, factor in enumerate(check.state.factors):
        for c in range(len(levels)):
            deviation[c] -= factor * check.state_effect[f, c]
    return distance <= check.texture_limit


@in_place
def is_chance(
    check: LevelCheck, change: Array, factor: float, known: Array, n_windows: float
) -> bool:
    """Whether the levels' means over so many windows changed by `factor` · `change` in training."""
    span, difference = 0, check.scratch[: len(known)]
    for longer in SPANS[1:]:
        span += n_windows >= longer
    for c in range(len(known)):
        difference[c] = factor * change[c]
    is_usual = distance_of(check.levels, difference, known) <= check.distance_limits[span]
    for c in range(len(known)):
        is_usual &= not known[c] or abs(check.levels.rest[c]) <= check.channel_limits[span, c]
    return bool(is_usual)


@in_place
def _follow_levels(
    kind: type[tuple[LevelCheck, LevelHistory]],
    address: int,
    levels: Array,
    texture: Array,
    valid: Array,
) -> tuple[bool, bool]:
    """Returns whether the gains may have changed, and whether a known cause is at work."""
    check, history = unpinned(kind, address)
    now = history.now
    now.n_to_settle, now.n_steps = max(now.n_to_settle - 1, 0), now.n_steps + 1
    now.sees_another_source = not measure_deviation(check, levels, texture, valid)
    n_far = n_gains = 0
    for c in range(len(valid)):
        n_far += abs(check.deviation[c]) > check.largest_change
        n_gains += history.log_gains[c] != 0
    may_have_changed = False
    if now.sees_another_source or 2 * n_far > len(valid):
        now.n_unlike = 0
    elif _take_deviation(check, history, valid, _STRICTER if n_gains else 1.0):
        n_windows = now.n_in_mean / check.window_blocks
        may_have_changed = n_gains > 0 or not is_chance(check, history.mean, 1.0, valid, n_windows)
    now.is_measuring = now.n_unlike > 0 or now.n_to_settle > 0
    return may_have_changed, now.is_measuring or now.sees_another_source


@in_place
def _take_deviation(
    check: LevelCheck, history: LevelHistory, valid: Array, strictness: float
) -> bool:
    """Into the mean and the line, or in their place. True if it is time to look at the mean."""
    mean, line, slope, _, now = history
    new, per_window = check.deviation, check.window_blocks
    for c in range(len(valid)):
        new[c] = new[c] if valid[c] else mean[c]
        check.scratch[c] = new[c] - mean[c]
    if not is_chance(check, check.scratch, 1.0, valid, 1.0):
        now.n_unlike += 1
        if now.n_unlike <= per_window:  # the moment of change is still in the window
            return False
        for c in range(len(valid)):
            mean[c], line[c], slope[c] = new[c], new[c], 0
        now.n_in_mean = now.n_in_line = per_window
        now.n_unlike, now.n_to_settle = 0, 2 * per_window
        return True

    now.n_unlike, now.n_in_mean = 0, min(now.n_in_mean + 1, check.most_in_mean)
    n = now.n_in_line = min(now.n_in_line + 1, _LINE_WINDOWS * per_window)
    for c in range(len(valid)):
        mean[c] += (new[c] - mean[c]) / now.n_in_mean
        surprise = (new[c] - line[c] - slope[c]) / (n * (n + 1))
        line[c] += slope[c] + 2 * (2 * n - 1) * surprise
        slope[c] += 6 * surprise * (n > 1)
    if now.n_steps % per_window:
        return False
    # A mean over the line's blocks lags behind its end by the slope times half their number.
    is_long = n >= SPANS[1] * per_window
    if is_long and not is_chance(check, slope, strictness * n / 2, valid, float(SPANS[1])):
        copy_into(mean, line)
        now.n_in_mean = SPANS[1] * per_window
    return True


class GainTracker:
    """Averages the levels back to their last change, and estimates the gains from that mean.

    Attributes
    ----------
    follow : callable
        Takes the newest window's levels and texture, and which channels are good. It returns
        whether `estimate` is due, and whether either of the following is true.
    now.is_measuring : bool
        Whether the levels have just changed, so that the features may still hold wrong gains.
    now.sees_another_source : bool
        Whether the texture is one that training never showed, as when interference reaches all
        channels. Some of that passes the reference.
    """

    def __init__(self, model: LevelModel, checks: RigChecks) -> None:
        self.model, self.now = model, Tracking.zeros()
        self._history = LevelHistory(*np.zeros((4, len(model.log_gains))), self.now)  # type: ignore[call-arg]
        self.set_model(model, checks)

    @property
    def correction(self) -> Array:
        """What each channel must be multiplied by. It changes only on clear evidence."""
        return np.asarray(np.exp(-self._history.log_gains - self.model.log_gains))

    def set_model(self, model: LevelModel, checks: RigChecks) -> None:
        """The gains become relative to the new model's levels."""
        mean, line, slope, log_gains, now = self._history
        if not np.array_equal(model.levels.mean, self.model.levels.mean):
            if log_gains.any():  # keep the correction, until the new model's limits refute it
                log_gains += self.model.log_gains - model.log_gains
            mean[:], line[:], slope[:], now.n_in_mean, now.n_in_line = log_gains, log_gains, 0, 0, 0
        self.model, self._checks, self._check = model, checks, LevelCheck.of(model, checks)
        window = np.zeros(1), singles([[0]]), np.zeros(1, bool)
        self.follow = Pinned.of(_follow_levels, (self._check, self._history), *window)

    def estimate(self, valid: Array) -> None:
        """Renew the gains of these channels."""
        history, n_windows = self._history, self.now.n_in_mean / self._checks.window_blocks
        estimate = self._gains(history.mean, valid, n_windows)
        # Far beyond its gain a channel is broken, and is left to the check on harm.
        is_believed = valid & (np.abs(estimate) <= self._check.largest_change)
        history.log_gains[is_believed] = estimate[is_believed]

    def steady_gains(self, levels: Array, texture: Array, valid: Array) -> Array:
        """The log gains of a whole recording, from the measures of all its windows."""
        deviations, valid = np.zeros(levels.shape), valid.copy()
        for level, own, out in zip(doubles(levels), singles(texture), deviations, strict=True):
            measure_deviation(self._check, level, own, valid)
            out[:] = self._check.deviation
        gains = self._gains(np.median(deviations, axis=0), valid, len(levels))
        return np.asarray(self.model.log_gains + gains)

    def _gains(self, deviation: Array, known: Array, n_windows: float) -> Array:
        strictness = _STRICTER if self._history.log_gains.any() else 1.0
        if is_chance(self._check, deviation, strictness, known, float(n_windows)):
            return np.zeros(len(known))
        tracking = self._checks.gain_tracking
        return estimate_gains(self.model.levels, deviation, known, max(n_windows, 1), tracking)
