"""The output stage: from each decoded pose to the one that goes out.

In order: the gate, steadying, smoothing, and the limits.
"""

import math

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled
from rtdecode.decoding.limits import limited_move, make_possible, pose_limits
from rtdecode.model.mapping import Mapping
from rtdecode.model.output_policy import OutputPolicy

_CLOSING_SECONDS = 0.11  # how fast the steadying returns, so that a movement's end is not delayed
_SLOWEST_SECONDS = 2.0  # the steadying's longest time constant, so that it always arrives


class GateStage:
    """Says whether the subject rests, from the log-odds of moving."""

    def __init__(self) -> None:
        self._is_open = True

    def rests(self, policy: OutputPolicy, log_odds: float) -> bool:
        self._is_open = log_odds > (
            policy.gate_shuts_below if self._is_open else policy.gate_opens_above
        )
        return not self._is_open


class OutputStage:
    """Applies an `OutputPolicy`. `position` is the pose that went out last."""

    def __init__(self, mapping: Mapping, policy: OutputPolicy, step_seconds: float) -> None:
        self._step_seconds = step_seconds
        self._gate = GateStage()
        self._was_held = True
        self._share = 1.0  # of a change, that the steadying lets through
        self._closing = math.exp(-step_seconds / _CLOSING_SECONDS)
        self.configure(mapping, policy)
        self.position = mapping.mean_pose.astype(np.float64)
        limits = self._limits
        make_possible(self.position, limits.lowest, limits.highest, limits.bones, limits.bone_sizes)
        self._filtered = np.tile(self.position, (2, 1))  # after steadying, and after smoothing

    def configure(self, mapping: Mapping, policy: OutputPolicy) -> None:
        """Go on from the present pose, with other limits."""
        self._policy, self._limits = policy, pose_limits(mapping, policy, self._step_seconds)
        self._weights = mapping.error_model.square_weights
        # The gate would freeze a steadied pose before it has arrived.
        self._steady_square = (
            0.0 if policy.gate else (mapping.steady_within * policy.steadiness) ** 2
        )
        # With this weight the filter's mean delay is exactly `smoothing_seconds`.
        self._kept = policy.smoothing_seconds / (policy.smoothing_seconds + self._step_seconds)

    def step(self, decoded: Array, log_odds: float | None) -> Array:
        """Move `position`, and return its velocity. `log_odds` are `None` without the gate."""
        resting = log_odds is not None and self._gate.rests(self._policy, log_odds)
        if self._was_held or not resting:  # after a hold the pose is out of date, even at rest
            least_share = max(self._closing * self._share, self._step_seconds / _SLOWEST_SECONDS)
            self._share = _filter(
                decoded, self._weights, self._steady_square, least_share, self._kept, self._filtered
            )
        self._was_held, before = False, self.position
        self.position = limited_move(before, self._filtered[1], *self._limits)
        return (self.position - before) / self._step_seconds

    def hold(self) -> None:
        """Take the place of `step` for a frame that is not ok."""
        self._was_held = True


@compiled
def _filter(
    decoded: Array,
    weights: Array,
    steady_square: float,
    least_share: float,
    kept: float,
    state: Array,
) -> float:
    """Two one-pole filters. It returns the first one's gain, which rises with the change."""
    square = 0.0
    for j in range(len(decoded)):
        square += weights[j] * (decoded[j] - state[0, j]) ** 2
    share = max((square / steady_square) ** 3, least_share) if square < steady_square else 1.0
    for j in range(len(decoded)):
        state[0, j] = (1 - share) * state[0, j] + share * decoded[j]
        state[1, j] = kept * state[1, j] + (1 - kept) * state[0, j]
    return share
