"""Holding the pose still while the subject rests, and what that gains and costs."""

from dataclasses import dataclass

import numpy as np

from rtdecode.arrays import Array
from rtdecode.errors import InputError
from rtdecode.regression.predictors import Predictor
from rtdecode.targets import Goal

# On the log-odds of moving. It shuts later than it opens, so that it does not chatter.
OPENS_ABOVE, SHUTS_BELOW = 0.0, -1.0

_REST_BEFORE_ONSET_SECONDS = 0.3
_SPEED_SPAN_SECONDS = 0.1  # on each side


@dataclass(frozen=True)
class GateEffect:
    """Jitter is the mean decoded speed while the subject rests, in the targets' unit a second.

    `onset_delay_seconds` is the mean time for which the pose stays held once movement has begun.
    """

    jitter_without: float
    jitter_with: float
    onset_delay_seconds: float
    n_onsets: int

    def described(self, goal: Goal) -> str:
        units = {target.unit for target in goal.targets}
        unit = units.pop() if len(units) == 1 else ""
        return (
            f"jitter at rest goes from {self.jitter_without:.3g} to {self.jitter_with:.3g} "
            f"{unit or 'units'} a second, and {self.n_onsets} movement onsets wait "
            f"{1000 * self.onset_delay_seconds:.0f} ms on average"
        )


@dataclass(frozen=True, eq=False)
class Gate:
    """`log_odds` of moving, which means a recorded speed above `least_speed`.

    `effect` was measured on held-out blocks in training.
    """

    log_odds: Predictor
    least_speed: float
    effect: GateEffect

    def __post_init__(self) -> None:
        if self.log_odds.n_outputs != 1:
            raise InputError("the gate has more than one output")


def is_open(log_odds: float, was_open: bool) -> bool:
    return log_odds > (SHUTS_BELOW if was_open else OPENS_ABOVE)


def recorded_speed(positions: Array, step_seconds: float) -> Array:
    """Over all coordinates together. It looks ahead, so it serves for labels and never as input."""
    span, rows = max(1, round(_SPEED_SPAN_SECONDS / step_seconds)), np.arange(len(positions))
    later, earlier = np.minimum(rows + span, rows[-1]), np.maximum(rows - span, 0)
    distance = np.linalg.norm(positions[later] - positions[earlier], axis=1)
    return np.asarray(distance / ((later - earlier) * step_seconds))


def measure_effect(plain: Array, gated: Array, moving: Array, step_seconds: float) -> GateEffect:
    """From the positions without and with the gate, and when the subject really moved."""

    def jitter(positions: Array) -> float:
        speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1)[~moving[1:]] / step_seconds
        return float(speeds.mean()) if len(speeds) else 0.0

    held = np.concatenate(
        [[False], (gated[1:] == gated[:-1]).all(axis=1) & (plain[1:] != plain[:-1]).any(axis=1)]
    )
    rest = round(_REST_BEFORE_ONSET_SECONDS / step_seconds)
    changes = np.flatnonzero(moving[1:] & ~moving[:-1]) + 1
    onsets = [i for i in changes if i >= rest and not moving[i - rest : i].any()]
    releases = np.append(np.flatnonzero(~(held & moving)), len(held))
    waits = releases[np.searchsorted(releases, onsets)] - np.array(onsets, int)
    delay = float(waits.mean()) * step_seconds if onsets else 0.0
    return GateEffect(jitter(plain), jitter(gated), delay, len(onsets))
