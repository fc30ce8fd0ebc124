"""Hysteresis, so that input near a limit does not make a status flicker."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode.quality.settings import Hysteresis

_RELAPSE_SECONDS = 15.0  # failing again within this time shows a fault that comes and goes
_RELAPSE_FACTOR = 2.0  # and its wait may then be this much longer


class Latch:
    """Sets when a score passes 1, and clears once the score has stayed well below that.

    The longer it has been set, the longer it waits: a fault that has lasted is likely to return,
    and a brief one should cost little. Scores may be an array, with a latch for each.
    """

    def __init__(self, step_seconds: float, shape: tuple[int, ...] = (1,)) -> None:
        self.is_set = np.zeros(shape, bool)
        self._step_seconds = step_seconds
        self._seconds = np.zeros((3, *shape))  # how long raised, how long calm, the longest wait

    def step(self, hysteresis: Hysteresis, scores: Array) -> bool:
        """Whether any latch is now set. A NaN sets it too."""
        return _step(
            scores, self._step_seconds, hysteresis.clears_below, hysteresis.shortest_wait_seconds,
            hysteresis.longest_wait_seconds, self.is_set, self._seconds,
        )  # fmt: skip


@compiled
def _step(
    scores: Array,
    step: float,
    clears_below: float,
    shortest: float,
    longest: float,
    is_set: Array,
    seconds: Array,
) -> bool:
    raised, calm, most = seconds[0], seconds[1], seconds[2]
    for i in range(len(scores)):
        if not scores[i] <= (clears_below if is_set[i] else 1.0):
            if not is_set[i]:
                is_relapse = raised[i] > 0 and calm[i] < _RELAPSE_SECONDS
                raised[i] = 2 * raised[i] if is_relapse else 0.0
                most[i] = _RELAPSE_FACTOR * longest if is_relapse else longest
            is_set[i], calm[i], raised[i] = True, 0.0, min(raised[i] + step, most[i] + step)
        else:
            calm[i] += step
            is_set[i] &= calm[i] < min(max(raised[i], shortest), most[i])
    return bool(is_set.any())
