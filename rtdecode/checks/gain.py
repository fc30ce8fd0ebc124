"""Tracking each channel's gain, so that it can be corrected before the reference.

The common signal is far larger than the local one. The reference removes it only from channels
whose gain is right, so an error of a few percent already spoils a channel's features. Until
the levels give clear evidence of a change, nothing is corrected.
"""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode._core.state import doubles, singles
from rtdecode.checks.factor_model import FactorModel, Residuals, distance_of
from rtdecode.checks.levels import SPANS, LevelCheck, LevelModel, find_suspects, measure_deviation
from rtdecode.checks.settings import GainTracking, RigChecks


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


def windows_since_step(values: Array, step_fits_better: float) -> int:
    """How many of these values, newest first, follow a step. 0 if a line describes them as well.

    A line through a step would overshoot, and so would one through a brief artefact at its end.
    """
    n, centred = len(values), values - values.mean()
    age, n_newer = np.arange(n) - (n - 1) / 2, np.arange(1, n)
    left_by_line = centred @ centred - (age @ centred) ** 2 / (age @ age)
    left_by_step = centred @ centred - np.cumsum(centred)[:-1] ** 2 * n / (n_newer * (n - n_newer))
    best = int(left_by_step.argmin())
    return int(n_newer[best]) if step_fits_better * left_by_step[best] < left_by_line else 0


class GainVerdict(NamedTuple):
    """`unsettled` is true while too many channels are off. Otherwise it is just the `suspects`.

    `changed` marks the channels whose correction has just jumped, if any has.
    """

    unsettled: bool
    suspects: Array
    changed: Array | None
    believable: bool


class GainTracker:
    """`log_gains` is each channel's estimated gain, relative to its `model`.

    It is replaced when it changes, and never changed in place.
    """

    def __init__(self, model: LevelModel, checks: RigChecks) -> None:
        n_channels = len(model.levels.mean)
        self.model, self._checks = model, checks
        self.log_gains = np.zeros(n_channels)
        self._check = LevelCheck.of(model, checks.most_suspects)
        self._history = np.full(
            (checks.gain_tracking.memory_windows, n_channels), np.nan, np.float32
        )  # newest first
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
        self._check = LevelCheck.of(model, checks.most_suspects)

    def step(self, levels: Array, texture: Array, sound: Array, believable: bool) -> GainVerdict:
        """Take the newest window's levels. Nothing is learned unless the signal is `believable`."""
        deviation, suspects = np.empty(len(sound)), np.empty_like(sound)
        believable &= measure_deviation(self._check, levels, texture, sound, deviation)
        errors, self._blocks = deviation - self.log_gains, self._blocks + 1
        n_suspects, unsettled = find_suspects(self._check, errors, sound, 0, suspects)
        self._alarms = self._alarms + 1 if believable and (unsettled or n_suspects) else 0
        if self._alarms > self._checks.window_blocks:  # the moment of change has left the window
            self._alarms, before = 0, self.log_gains
            self._restart(deviation, sound, suspects if not unsettled else sound)
            changed = np.abs(self.log_gains - before) > self.model.channel_limits[0] / 2
            return GainVerdict(unsettled, suspects, changed, believable)
        if believable and not unsettled and self._blocks % self._checks.window_blocks == 0:
            self._remember(np.where(sound & ~suspects, deviation, np.nan))
        return GainVerdict(unsettled or self._is_racing, suspects, None, believable)

    def steady_gains(self, levels: Array, texture: Array, sound: Array) -> Array:
        """The log gains of a whole recording, from the measures of all its windows."""
        deviations, sound = np.zeros(levels.shape), sound.copy()
        for level, own_texture, out in zip(
            doubles(levels), singles(texture), deviations, strict=True
        ):
            measure_deviation(self._check, level, own_texture, sound, out)
        deviation = np.median(deviations, axis=0)
        if self._fits(deviation, sound, len(SPANS) - 1):
            return self.model.log_gains
        return np.asarray(self.model.log_gains + self._estimate(deviation, sound, len(levels)))

    def _estimate(self, deviation: Array, known: Array, n_windows: float) -> Array:
        tracking = self._checks.gain_tracking
        return estimate_gains(self.model.levels, deviation, known, n_windows, tracking)

    def _fits(self, errors: Array, known: Array, span: int) -> bool:
        n_suspects, unsettled = find_suspects(
            self._check, errors, known, span, np.empty_like(known)
        )
        return not (unsettled or n_suspects)

    def _restart(self, deviation: Array, sound: Array, jumped: Array) -> None:
        """Estimate the gains of the channels that `jumped` afresh, from this window alone."""
        if self._fits(deviation, sound, span=0):  # the rig is as it was in training again
            self.log_gains = np.zeros_like(self.log_gains)
            self._history[:], self._is_racing = np.nan, False
            return
        change = self._estimate(deviation, sound, 1)
        if not jumped[sound].all():
            distance_of(self._check.levels, (deviation - self.log_gains) * sound, sound & ~jumped)
            change = self.log_gains + self._check.levels.rest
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
        self._n_steady = min(self._n_steady + 1, len(self._history))
        self._is_racing = False
        is_tracking = bool(np.count_nonzero(self.log_gains))
        if is_tracking and self._follow_drift():
            return
        strictness = self._checks.gain_tracking.strictness_while_tracking if is_tracking else 1.0
        for span, length in list(enumerate(SPANS))[1:]:
            mean, known, n_windows = _mean_of(self._history[:length])
            if n_windows == length and not self._fits(
                strictness * (mean - self.log_gains), known, span
            ):
                self._n_steady, is_tracking = length, True
                break
        if is_tracking:
            self._refine()

    def _follow_drift(self) -> bool:
        """A mean would trail gains that keep moving, so follow a line through them instead."""
        tracking = self._checks.gain_tracking
        fewest, most = tracking.trend_windows
        mean, known, n_windows = _mean_of(self._history[:most])
        if n_windows < fewest:
            return False
        age = np.arange(n_windows) - (n_windows - 1) / 2
        centred = np.nan_to_num(self._history[:n_windows] - mean)
        slope = age @ centred / (age @ age)
        lag = slope * age[0]
        if self._fits(tracking.lag_strictness * lag, known, span=1):
            return False
        if n_since := windows_since_step(centred @ (slope * known), tracking.step_fits_better):
            if n_since >= tracking.least_after_step:
                self._history[n_since:], self._n_steady = np.nan, n_since
                self._refine()
            return True
        self._adopt(mean + lag, known, n_windows / 4)  # a line's end is as uncertain as that mean
        self._n_steady = SPANS[1]
        is_sure = n_windows >= most / 2 + 1
        self._is_racing = is_sure and not self._fits(
            tracking.fast_drift_windows * slope, known, span=1
        )
        return True

    def _refine(self) -> None:
        mean, known, n_windows = _mean_of(self._history[: self._n_steady])
        if n_windows >= SPANS[-1] and self._fits(2 * mean, known, len(SPANS) - 1):
            self.log_gains = np.where(known, 0.0, self.log_gains)  # well within the trained range
        elif known.any():
            self._adopt(mean, known, n_windows)

    def _adopt(self, deviation: Array, known: Array, n_windows: float) -> None:
        estimate = self._estimate(deviation, known, n_windows)
        in_range = np.abs(estimate) <= math.log(self._checks.largest_gain_change)
        self.log_gains = np.where(known & in_range, estimate, self.log_gains)


@compiled
def _mean_of(recent: Array) -> tuple[Array, Array, int]:
    """The mean of these windows, the channels sound in nearly all, and how many are not empty."""
    mean, counts, n_windows = np.zeros(recent.shape[1]), np.zeros(recent.shape[1]), 0
    for window in recent:
        n_seen = 0
        for c in range(len(mean)):
            is_seen = not math.isnan(window[c])
            mean[c] += window[c] if is_seen else 0.0
            counts[c] += is_seen
            n_seen += is_seen
        n_windows += n_seen > 0
    known = np.zeros(len(mean), np.bool_)
    for c in range(len(mean)):
        mean[c] /= max(counts[c], 1.0)
        known[c] = counts[c] >= max(0.9 * n_windows, 1.0)
    return mean, known, n_windows
