"""Finding lost samples, clock steps and a wrong rate, from raw timestamps.

A hop's lateness is its timestamp less the time that the count of samples accounts for. After lost
samples the hops stay late. With jitter or bursts they are late too, but soon catch up. So a late
hop is at first only a suspected gap, and the more the timestamps have jittered, the later a hop
must be to be suspected.
"""

import math
import statistics
from collections import deque

from rtdecode._core.errors import MismatchError
from rtdecode.features.settings import FeatureSettings
from rtdecode.quality.settings import ClockChecks

_TICK_SECONDS = 1e-6


class ClockMonitor:
    """Is `suspicious` while the timestamps are late, and counts the `breaks` that it confirms."""

    def __init__(self, checks: ClockChecks, settings: FeatureSettings, rate: float) -> None:
        self.breaks = 0
        self._rate = rate
        self._periods: deque[float] = deque()
        self.set_checks(checks, settings)
        self._hops = 0
        self._time: float | None = None
        self._behind = 0.0  # lateness above its usual floor
        self._fall = 0.0  # how much the lateness has just dropped
        self._jitter = 0.0
        self._suspect: list[float] = []

    def set_checks(self, checks: ClockChecks, settings: FeatureSettings) -> None:
        self._checks = checks
        self._drift = checks.rate_tolerance * settings.hop_seconds
        self._forgetting = math.exp(-settings.hop_seconds / checks.jitter_memory_seconds)
        self._hops_to_confirm = settings.hops_in(checks.confirm_seconds)
        self._span = settings.hops_in(checks.rate_span_seconds)
        self._periods = deque(self._periods, maxlen=self._span * checks.rate_spans)

    @property
    def suspicious(self) -> bool:
        return bool(self._suspect)

    def step(self, time: float, n_samples: int) -> int | None:
        """Take a hop's last timestamp and size. If a break is now certain, its age in hops."""
        previous, self._time = self._time, time
        if previous is None:
            return None
        self._watch_rate((time - previous) / n_samples)
        rise = time - previous - n_samples / self._rate
        if abs(rise) <= self._drift and not (self._behind or self._fall):  # as nearly always
            self._jitter *= self._forgetting
            return None
        checks = self._checks
        self._behind = max(0.0, self._behind + rise - (0 if self._suspect else self._drift))
        was_falling = self._fall > checks.step_back_seconds
        self._fall = max(0.0, min(self._fall, checks.step_back_seconds) - rise - self._drift)
        if self._fall > checks.step_back_seconds:
            self.breaks += not was_falling
            self._behind, self._suspect = 0.0, []
            return 0
        if was_falling:
            self._fall = 0.0
        self._jitter = max(self._jitter * self._forgetting, self._fall)
        allowance = min(checks.jitter_margin * self._jitter, checks.largest_jitter_seconds)
        if self._behind <= checks.smallest_gap_seconds + allowance:
            self._suspect.clear()
            return None
        self._suspect.append(self._behind)
        if len(self._suspect) < self._hops_to_confirm:
            return None
        self.breaks += 1
        self._behind, self._suspect = self._behind - min(self._suspect), []
        return self._hops_to_confirm - 1

    def _watch_rate(self, period: float) -> None:
        """Refuse a rate that is steadily wrong. A gap lengthens one hop, and does not count."""
        self._periods.append(period * self._rate)
        self._hops += 1
        if self._hops % self._span or len(self._periods) != self._periods.maxlen:
            return
        periods, tolerance = list(self._periods), self._checks.rate_tolerance
        if abs(sorted(periods)[len(periods) // 2] - 1) <= tolerance:
            return
        spans = [
            statistics.fmean(periods[i : i + self._span])
            for i in range(0, len(periods), self._span)
        ]
        if min(spans) > 1 + tolerance or max(spans) < 1 - tolerance:
            typical = statistics.median(spans)
            arriving = f"arrive at {self._rate / typical:.4g} Hz" if typical > 0 else "stand still"
            raise MismatchError(
                f"By their timestamps the samples {arriving}, where {self._rate:g} Hz is expected. "
                "Check the amplifier's rate, and that the timestamps are in seconds."
            )


class ForwardTime:
    """Keeps the times of ok frames from going back, as with chunks that come twice or swapped."""

    def __init__(self) -> None:
        self._newest = -math.inf

    def step(self, checks: ClockChecks, time: float) -> float | None:
        """The time to give an ok frame, or `None` if its samples are older than the last one's."""
        behind = self._newest - time
        if checks.step_back_seconds < behind <= checks.longest_rewind_seconds:
            return None
        is_jitter = 0 <= behind <= checks.step_back_seconds
        self._newest = self._newest + _TICK_SECONDS if is_jitter else time
        return self._newest
