"""Live time: how late a stream's samples are, and the times that frames go out with."""

import math
import time

from rtdecode._core.frame import Frame, Status

STALE_SECONDS = 0.5  # a sample this much later than usual is too old to act on

_DRIFT = 5e-4  # how much slower a valid clock may run than ours; crystals stay within 1e-4
_STEP_BACK_SECONDS = 0.25  # anything smaller is jitter
# LSL's clock counts from the machine's start, so another clock is hardly ever this close to it.
_SAME_CLOCK_SECONDS = 10.0

_NEW_CLOCK_SECONDS = 1.0  # a longer step back is not made up for gradually


class Lateness:
    """Learns a stream's `usual` age: our clock less the timestamp of a sample that is on time.

    That is the least age seen. It rises only as fast as clocks drift, and not at all while the
    samples are stale, so a delay or a backlog never becomes usual.

    A stream that is stamped on LSL's clock can also be late from its first sample. Once it has
    sent `grace_samples`, its usual delay is never more than `longest_delay`. That clock is ours, so
    there is no drift to allow for.
    """

    def __init__(self, longest_delay: float, grace_samples: int = 0) -> None:
        self._longest_delay, self._grace_samples = longest_delay, grace_samples
        self.restart()

    def restart(self) -> None:
        """Forget the clock, because the source is a new one."""
        self.usual = math.inf
        self.seconds = 0.0  # how much later than usual the newest sample came
        self._newest = -math.inf
        self._seen_at: float | None = None
        self._is_on_our_clock = False
        self._grace_left: int | None = self._grace_samples

    def see(self, now: float, newest: float, n_samples: int, offset: float) -> None:
        """Take a chunk's newest timestamp. `offset` is LSL's, from the source's machine to ours."""
        age, step_back = now - newest, self._newest - newest
        if step_back > _STEP_BACK_SECONDS:
            # The clock was set back, or a chunk is out of order, which does not end a backlog.
            in_backlog = self.seconds > STALE_SECONDS and step_back < _SAME_CLOCK_SECONDS
            self.usual = age - self.seconds if in_backlog else age
            self._grace_left, self._is_on_our_clock = self._grace_samples, False
        elif self._seen_at is not None and self.seconds <= STALE_SECONDS:
            self.usual += _DRIFT * (now - self._seen_at)
        self.usual = min(self.usual, age)
        if self._grace_left is not None:
            self._grace_left -= n_samples
            if self._grace_left <= 0:
                self._grace_left = None
                self._is_on_our_clock = self.usual - offset < _SAME_CLOCK_SECONDS
        if self._is_on_our_clock:
            self.usual = min(self.usual, offset + self._longest_delay)
        self.seconds, self._newest, self._seen_at = age - self.usual, newest, now


class Timeline:
    """Adds the clock offset to each frame's time, and keeps the times of ok frames rising.

    After a small step back, as when the offset is measured again, time runs at half speed until it
    is right. After a large one, as when a source restarts its own clock, it goes on from where it
    was.
    """

    def __init__(self, hop_seconds: float) -> None:
        self._hop_seconds = hop_seconds
        self._shift = 0.0
        self._last_ok, self._last_ok_sent_at = -math.inf, 0.0

    def place(self, frame: Frame, offset: float) -> Frame:
        placed = frame.time + offset + self._shift
        if frame.status is Status.OK:
            now = time.monotonic()
            if placed < self._last_ok - _NEW_CLOCK_SECONDS:
                resumed = self._last_ok + max(now - self._last_ok_sent_at, self._hop_seconds)
                self._shift += resumed - placed
                placed = resumed
            elif placed <= self._last_ok:
                placed = self._last_ok + self._hop_seconds / 2
            self._last_ok, self._last_ok_sent_at = placed, now
        if placed == frame.time:
            return frame
        # `dataclasses.replace` would take a good part of the hop.
        return Frame(
            placed, frame.position, frame.status, frame.confidence, frame.masked, frame.velocity,
            frame.reason, frame.state, frame.presses, frame.evidence,
        )  # fmt: skip
