"""From a score that comes once a block to a verdict that does not flicker."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place

_NEWS = 0.15  # the weight of each block in the running mean
_MOST_SCORE = 4.0  # so that it takes two blocks to set a latch
_MOST_MEAN, _CLEARS_BELOW = 1.2, 0.4  # so that it clears within 2 s after even the longest fault

SURE = _MOST_SCORE  # the score of evidence that is all or nothing


class Latch(NamedTuple):
    """Sets when a running mean of the score passes 1, and clears once that is well below 1 again.

    There may be several side by side. A `mean` of NaN has seen no score yet.
    """

    is_set: Array
    mean: Array

    @classmethod
    def of(cls, count: int = 1) -> "Latch":
        return cls(np.zeros(count, bool), np.full(count, np.nan))

    def split(self, places: list[int]) -> list["Latch"]:
        """Parts that share its memory."""
        return list(map(Latch, np.split(self.is_set, places), np.split(self.mean, places)))

    def start_afresh(self) -> None:
        """After a break in the signal, the next score counts in full. What is set stays so."""
        self.mean[~self.is_set] = np.nan


@in_place
def set_latch(latch: Latch, score: float, i: int) -> bool:
    """Whether it is set after this score. A NaN counts as the worst."""
    score = score if score < _MOST_SCORE else _MOST_SCORE
    mean = score if math.isnan(latch.mean[i]) else (1 - _NEWS) * latch.mean[i] + _NEWS * score
    latch.mean[i] = min(max(mean, 0.0), _MOST_MEAN)
    latch.is_set[i] = latch.mean[i] > (_CLEARS_BELOW if latch.is_set[i] else 1.0)
    return bool(latch.is_set[i])
