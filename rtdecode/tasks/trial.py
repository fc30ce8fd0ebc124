"""One reach, and the places that are reached for."""

import math
from collections.abc import Iterator

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.recordings.task_log import GRID_SIDE, Outcome, Reach, Rules

_ROUNDING = 1e-9  # seconds


def centre_out_targets(rules: Rules, seed: int) -> Iterator[Array]:
    """Out and back to the centre, along each axis of a random frame, so that no way is favoured."""
    random, n = np.random.default_rng(seed), rules.dimensions
    while True:
        for axis in np.linalg.qr(random.standard_normal((n, n)))[0].T:
            yield rules.distance * random.choice([-1, 1]) * axis
            yield np.zeros(n)


def grid_targets(seed: int) -> Iterator[Array]:
    """The centres of cells of a grid that fills the square, never the same twice in a row."""
    random, cell = np.random.default_rng(seed), 0
    while True:
        cell = (cell + int(random.integers(1, GRID_SIDE**2))) % GRID_SIDE**2
        yield (2 * np.array(divmod(cell, GRID_SIDE)) + 1) / GRID_SIDE - 1


class Trial:
    """It is shown the cursor at each hop that is not paused. `assistance` is the most so far."""

    def __init__(self, rules: Rules, reach: Reach, cursor: Array) -> None:
        self.reach, self.assistance = reach, reach.assistance
        self._rules = rules
        self._start = self._cursor = tuple(cursor.tolist())
        self._hops = self._hops_inside = 0
        self._touch_seconds: float | None = None
        self._path_length = 0.0

    @property
    def seconds(self) -> float:
        return self._hops * self._rules.hop_seconds

    @property
    def dwelt(self) -> float:
        """The share of the dwell time that the cursor has now spent in the target."""
        return min(
            (self._hops_inside * self._rules.hop_seconds + _ROUNDING) / self._rules.dwell_seconds, 1
        )

    @property
    def is_inside(self) -> bool:
        return self._hops_inside > 0

    def step(self, cursor: Array, pressed: bool = False) -> Outcome | None:
        """On a grid any press ends it. Otherwise the dwell does."""
        before, self._cursor = self._cursor, tuple(cursor.tolist())
        self._hops += 1
        self._path_length += math.dist(before, self._cursor)
        is_inside = math.dist(self._cursor, self.reach.target) < self._rules.radius
        if is_grid := self.reach.block == "grid":
            is_inside = bool(np.abs(cursor - self.reach.target).max() < 1 / GRID_SIDE)
        self._hops_inside = self._hops_inside + 1 if is_inside else 0
        if is_inside and self._touch_seconds is None:
            self._touch_seconds = self.seconds
        if pressed if is_grid else self.dwelt == 1:
            return self.outcome("hit" if is_inside else "wrong")
        return (
            self.outcome("miss")
            if self.seconds + _ROUNDING >= self._rules.timeout_seconds
            else None
        )

    def outcome(self, result: str) -> Outcome:
        return Outcome(
            trial=self.reach.trial,
            block=self.reach.block,
            result=result,
            assistance=self.assistance,
            start=self._start,
            target=self.reach.target,
            seconds=self.seconds,
            touch_seconds=self._touch_seconds,
            path_length=self._path_length,
        )
