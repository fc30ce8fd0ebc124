"""The times that live frames go out with."""

import math
import time

from rtdecode._core.frame import Frame, Status

_NEW_CLOCK_SECONDS = 1.0  # a longer step back is not made up for gradually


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
