"""Finding lost samples, clock steps and a wrong rate, from raw timestamps.

A hop's lateness is its timestamp less the time that the count of samples accounts for. Lost
samples raise it for good. Jitter and bursts raise it too, but it falls back: so a rise is at
first only suspected, and the size of the falls sets how large a rise must be to be suspected.
"""

import math
import statistics
from collections import deque

from rtdecode.errors import MismatchError
from rtdecode.features.settings import FeatureSettings

RATE_TOLERANCE = 0.02  # a clock may run this much fast or slow
SMALLEST_GAP_SECONDS = 0.01
LARGEST_JITTER_SECONDS = 0.12
STEP_BACK_SECONDS = 0.2

_CONFIRM_SECONDS = 0.3
_JITTER_MEMORY_SECONDS = 30.0
_RATE_SPAN_SECONDS = 0.5
_RATE_SPANS = 6


class ClockWatch:
    """Is `suspicious` while the timestamps are late, and counts the `breaks` that it confirms."""

    def __init__(self, settings: FeatureSettings, rate: float) -> None:
        self.breaks = 0
        self._rate = rate
        self._drift = RATE_TOLERANCE * settings.hop_seconds
        self._forgetting = math.exp(-settings.hop_seconds / _JITTER_MEMORY_SECONDS)
        self._hops_to_confirm = settings.hops_in(_CONFIRM_SECONDS)
        self._span = settings.hops_in(_RATE_SPAN_SECONDS)
        self._periods: deque[float] = deque(maxlen=self._span * _RATE_SPANS)
        self._hops = 0
        self._time: float | None = None
        self._behind = 0.0  # lateness above its usual floor
        self._fall = 0.0
        self._jitter = 0.0
        self._suspect: list[float] = []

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
        self._behind = max(0.0, self._behind + rise - (0 if self._suspect else self._drift))
        was_falling = self._fall > STEP_BACK_SECONDS
        self._fall = max(0.0, min(self._fall, STEP_BACK_SECONDS) - rise - self._drift)
        if self._fall > STEP_BACK_SECONDS:
            self.breaks += not was_falling
            self._behind, self._suspect = 0.0, []
            return 0
        if was_falling:
            self._fall = 0.0
        self._jitter = max(self._jitter * self._forgetting, self._fall)
        if self._behind <= SMALLEST_GAP_SECONDS + min(1.2 * self._jitter, LARGEST_JITTER_SECONDS):
            self._suspect.clear()
            return None
        self._suspect.append(self._behind)
        if len(self._suspect) < self._hops_to_confirm:
            return None
        self.breaks += 1
        self._behind, self._suspect = self._behind - min(self._suspect), []
        return self._hops_to_confirm - 1

    def _watch_rate(self, period: float) -> None:
        """Refuse a rate that is steadily wrong. Gaps do not count: they spare the typical hop."""
        self._periods.append(period * self._rate)
        self._hops += 1
        if self._hops % self._span or len(self._periods) != self._periods.maxlen:
            return
        periods = list(self._periods)
        if abs(sorted(periods)[len(periods) // 2] - 1) <= RATE_TOLERANCE:
            return
        spans = [
            statistics.fmean(periods[i : i + self._span])
            for i in range(0, len(periods), self._span)
        ]
        if min(spans) > 1 + RATE_TOLERANCE or max(spans) < 1 - RATE_TOLERANCE:
            typical = statistics.median(spans)
            arriving = f"arrive at {self._rate / typical:.4g} Hz" if typical > 0 else "stand still"
            raise MismatchError(
                f"By their timestamps the samples {arriving}, where {self._rate:g} Hz is expected. "
                "Check the amplifier's rate, and that the timestamps are in seconds."
            )
