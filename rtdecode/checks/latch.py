"""Hysteresis, so that input near a limit does not make a status flicker."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode.checks.settings import Hysteresis

_RELAPSE_SECONDS = 15.0  # failing again within this time shows a fault that comes and goes
_RELAPSE_FACTOR = 2.0  # and its wait may then be this much longer


class Latch(NamedTuple):
    """Sets when a score passes 1, and clears once the score has stayed well below that.

    The longer it has been set, the longer it waits: a fault that has lasted is likely to return,
    and a brief one should cost little. There may be several side by side. The rows of `seconds` are
    how long each has been raised, how long calm, and its longest wait.
    """

    is_set: Array
    seconds: Array
    step: float
    clears_below: float
    shortest_wait: float
    longest_wait: float

    @classmethod
    def of(cls, hysteresis: Hysteresis, step_seconds: float, count: int = 1) -> "Latch":
        return cls(np.zeros(count, bool), np.zeros((3, count)), float(step_seconds), 0, 0, 0).using(
            hysteresis
        )

    def using(self, hysteresis: Hysteresis) -> "Latch":
        """With the same state."""
        return self._replace(
            clears_below=float(hysteresis.clears_below),
            shortest_wait=float(hysteresis.shortest_wait_seconds),
            longest_wait=float(hysteresis.longest_wait_seconds),
        )

    def clear_calm(self, seconds: float) -> None:
        """End the wait of those that have been calm for so long."""
        self.is_set[self.seconds[1] >= seconds] = False


@in_place
def set_latch(latch: Latch, score: float, i: int) -> bool:
    """Whether it is set after this score. A NaN sets it too."""
    is_set, raised, calm, most = latch.is_set, latch.seconds[0], latch.seconds[1], latch.seconds[2]
    if not score <= (latch.clears_below if is_set[i] else 1.0):
        if not is_set[i]:
            is_relapse = raised[i] > 0 and calm[i] < _RELAPSE_SECONDS
            raised[i] = 2 * raised[i] if is_relapse else 0.0
            most[i] = latch.longest_wait * (_RELAPSE_FACTOR if is_relapse else 1.0)
        is_set[i], calm[i], raised[i] = True, 0.0, min(raised[i], most[i]) + latch.step
    else:
        calm[i] += latch.step
        is_set[i] &= calm[i] < min(max(raised[i], latch.shortest_wait), most[i])
    return bool(is_set[i])
