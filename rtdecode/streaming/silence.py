"""Noticing that a stream has stopped, whether or not it declares a rate."""

import math
from collections import deque

from rtdecode.recordings.description import Description

_SHORTEST_SECONDS = 0.8
_MISSED_SAMPLES = 5
_PAUSES_REMEMBERED = 10


class Silence:
    """Knows how long a stream may say nothing before it counts as stopped.

    Numbers that come with no declared rate are judged by their recent pace. Events may pause for
    any length of time.
    """

    def __init__(self, description: Description) -> None:
        self._description = description
        self._pauses: deque[float] = deque(maxlen=_PAUSES_REMEMBERED)

    def heard_after(self, seconds: float) -> None:
        if seconds <= self.allowed_seconds:  # an outage says nothing about the usual pace
            self._pauses.append(seconds)

    @property
    def allowed_seconds(self) -> float:
        description, kind = self._description, self._description.type.lower()
        if description.rate > 0:
            pause = 1 / description.rate
        elif not description.is_numeric or kind in ("markers", "events"):
            pause = math.inf
        elif len(self._pauses) == _PAUSES_REMEMBERED:
            pause = max(self._pauses)
        else:
            pause = 0.5 if kind == "mocap" else math.inf  # motion capture never pauses for long
        return max(_SHORTEST_SECONDS, _MISSED_SAMPLES * pause)
