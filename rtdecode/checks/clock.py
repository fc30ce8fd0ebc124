"""Finding lost samples, clock steps and a wrong rate, from raw timestamps.

A hop's lateness is its timestamp less the time that the count of samples accounts for. After lost
samples the hops stay late. With jitter or bursts they are late too, but soon catch up. So a late
hop is at first only a suspected gap, and the more the timestamps have jittered, the later a hop
must be to be suspected.
"""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars
from rtdecode.checks.settings import ClockChecks
from rtdecode.features.median import median_of
from rtdecode.features.settings import FeatureSettings

NO_BREAK = -1

_TICK_SECONDS = 1e-6


class Timing(Scalars):
    """What the timestamps have done so far."""

    hops: int
    time: float
    behind: float  # lateness above its usual floor
    fall: float  # how much the lateness has just dropped
    jitter: float
    n_suspect: int  # hops in a row that were late, and the least lateness among them
    least_behind: float
    breaks: int  # that were confirmed
    has_wrong_rate: bool
    newest_ok: float


class ClockMonitor(NamedTuple):
    """`ClockChecks` for one hop and rate. `periods` are the latest hops', relative to that rate."""

    rate: float
    tolerance: float
    drift: float
    forgetting: float
    smallest_gap: float
    jitter_margin: float
    largest_jitter: float
    hops_to_confirm: int
    step_back: float
    longest_rewind: float
    periods: Array
    span_means: Array
    now: Timing

    @classmethod
    def of(
        cls,
        checks: ClockChecks,
        settings: FeatureSettings,
        rate: float,
        earlier: "ClockMonitor | None" = None,
    ) -> "ClockMonitor":
        """It goes on from the state of any `earlier` one."""
        periods = np.ones((checks.rate_spans, settings.hops_in(checks.rate_span_seconds)))
        now = Timing.zeros()
        now.newest_ok = -math.inf
        if earlier is not None:
            now = earlier.now
            periods = earlier.periods if earlier.periods.shape == periods.shape else periods
        return cls(
            rate=float(rate),
            tolerance=float(checks.rate_tolerance),
            drift=float(checks.rate_tolerance * settings.hop_seconds),
            forgetting=math.exp(-settings.hop_seconds / checks.jitter_memory_seconds),
            smallest_gap=float(checks.smallest_gap_seconds),
            jitter_margin=float(checks.jitter_margin),
            largest_jitter=float(checks.largest_jitter_seconds),
            hops_to_confirm=settings.hops_in(checks.confirm_seconds),
            step_back=float(checks.step_back_seconds),
            longest_rewind=float(checks.longest_rewind_seconds),
            periods=periods,
            span_means=np.ones(len(periods)),
            now=now,
        )

    def require_rate(self) -> None:
        """Refuse a rate that has just been found to be steadily wrong."""
        if self.now.has_wrong_rate:
            self.now.has_wrong_rate, typical = False, median_of(self.span_means)
            arriving = f"arrive at {self.rate / typical:.4g} Hz" if typical > 0 else "stand still"
            raise MismatchError(
                f"By their timestamps the samples {arriving}, where {self.rate:g} Hz is expected. "
                "Check the amplifier's rate, and that the timestamps are in seconds."
            )


@in_place
def check_clock(clock: ClockMonitor, time: float, n_samples: int) -> int:
    """Take a hop's last timestamp and size. Returns `NO_BREAK`, or a sure break's age in hops."""
    now = clock.now
    previous, now.time = now.time, time
    now.hops += 1
    if now.hops == 1:
        return NO_BREAK
    _watch_rate(clock, (time - previous) / n_samples * clock.rate)
    rise = time - previous - n_samples / clock.rate
    if abs(rise) <= clock.drift and not (now.behind or now.fall):  # as nearly always
        now.jitter *= clock.forgetting
        return NO_BREAK
    now.behind = max(0.0, now.behind + rise - (0.0 if now.n_suspect else clock.drift))
    was_falling = now.fall > clock.step_back
    now.fall = max(0.0, min(now.fall, clock.step_back) - rise - clock.drift)
    if now.fall > clock.step_back:
        now.breaks += not was_falling
        now.behind, now.n_suspect = 0.0, 0
        return 0
    if was_falling:
        now.fall = 0.0
    now.jitter = max(now.jitter * clock.forgetting, now.fall)
    if now.behind <= clock.smallest_gap + min(
        clock.jitter_margin * now.jitter, clock.largest_jitter
    ):
        now.n_suspect = 0
        return NO_BREAK
    now.least_behind = min(now.least_behind, now.behind) if now.n_suspect else now.behind
    now.n_suspect += 1
    if now.n_suspect < clock.hops_to_confirm:
        return NO_BREAK
    now.breaks += 1
    now.behind, now.n_suspect = now.behind - now.least_behind, 0
    return clock.hops_to_confirm - 1


@in_place
def _watch_rate(clock: ClockMonitor, period: float) -> None:
    """The rate must be wrong in most hops, and in every span. A gap lengthens just one hop."""
    periods, (n_spans, length) = clock.periods, clock.periods.shape
    span, place = divmod(clock.now.hops - 2, length)
    periods[span % n_spans, place] = period
    if place < length - 1:
        return
    for sign in (1.0, -1.0):
        n_hops = n_wrong_spans = 0
        for span in range(n_spans):
            mean = 0.0
            for value in periods[span]:
                mean += value / length
                n_hops += sign * (value - 1) > clock.tolerance
            clock.span_means[span] = mean
            n_wrong_spans += sign * (mean - 1) > clock.tolerance
        if n_wrong_spans == n_spans and 2 * n_hops >= periods.size:
            clock.now.has_wrong_rate = True


@in_place
def forward_time(clock: ClockMonitor, time: float) -> float:
    """The time to give an ok frame, or NaN if its samples are older than the last one's.

    So the times of ok frames never go back, as with chunks that come twice or swapped.
    """
    now, behind = clock.now, clock.now.newest_ok - time
    if clock.step_back < behind <= clock.longest_rewind:
        return math.nan
    is_jitter = 0 <= behind <= clock.step_back
    now.newest_ok = now.newest_ok + _TICK_SECONDS if is_jitter else time
    return now.newest_ok
