"""The output stage of a pose head: from each decoded pose to the one that goes out.

In order: adaptive smoothing, plain smoothing, and the limits.
"""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, require_shape
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, copy_into, doubles
from rtdecode.decoding.limits import PoseLimits, limited_move, make_possible, pose_limits
from rtdecode.model.heads import PoseHead
from rtdecode.model.mapping import Mapping
from rtdecode.model.output_policy import OutputPolicy


class Motion(Scalars):
    """`share` is that of a change which adaptive smoothing last let through."""

    was_held: bool
    share: float


class OutputStage(NamedTuple):
    """Applies an `OutputPolicy`. `position` is the pose that went out last.

    The rows of `filtered` are the pose after adaptive smoothing, fixed smoothing and the limits.
    """

    step_seconds: float
    weights: Array
    steady_square: float
    closing: float
    least_share: float
    kept: float
    limits: PoseLimits
    filtered: Array
    position: Array
    now: Motion

    @classmethod
    def of(
        cls,
        mapping: Mapping,
        policy: OutputPolicy,
        step_seconds: float,
        earlier: "OutputStage | None" = None,
    ) -> "OutputStage":
        """It starts at the mean pose, or goes on from where an `earlier` one is."""
        head = mapping.find(PoseHead) or PoseHead(
            mapping.predictor
        )  # a cursor uses `position` alone
        limits = pose_limits(mapping, policy, step_seconds, head.bone_tolerance)
        if earlier is None:
            position, now = doubles(mapping.mean_pose), Motion.zeros()
            make_possible(limits, position)
            now.was_held, now.share = True, 1.0
            filtered = np.tile(position, (3, 1))
        else:
            filtered, position, now = earlier.filtered, earlier.position, earlier.now
        # The gate would freeze a steadied pose before it has arrived.
        steady_within = 0.0 if policy.gate else float(head.steady_within * policy.steadiness)
        return cls(
            step_seconds=float(step_seconds),
            weights=mapping.error_model.square_weights,
            steady_square=steady_within**2,
            closing=math.exp(-step_seconds / head.closing_seconds),
            least_share=float(step_seconds / head.slowest_seconds),
            # With this weight the filter's mean delay is exactly `smoothing_seconds`.
            kept=float(policy.smoothing_seconds / (policy.smoothing_seconds + step_seconds)),
            limits=limits,
            filtered=filtered,
            position=position,
            now=now,
        )

    def follow(self, poses: Array) -> Array:
        """The positions for consecutive decoded poses, (n, coordinates), with no gate."""
        require_shape("the poses", poses, (None, len(self.position)))
        positions = np.empty(poses.shape)
        _follow(self, doubles(poses), positions)
        return positions


@in_place
def move_pose(stage: OutputStage, decoded: Array, is_gate_open: bool, velocity: Array) -> None:
    """Move `position`, and fill `velocity`."""
    now, position, moved = stage.now, stage.position, stage.filtered[2]
    if is_gate_open or now.was_held:  # after a hold the pose is out of date, even at rest
        _filter(stage, decoded)
    now.was_held = False
    limited_move(stage.limits, position, stage.filtered[1], moved)
    for j in range(len(position)):
        velocity[j], position[j] = (moved[j] - position[j]) / stage.step_seconds, moved[j]


@in_place
def _follow(stage: OutputStage, poses: Array, positions: Array) -> None:
    for i in range(len(poses)):
        move_pose(stage, poses[i], True, positions[i])
        copy_into(positions[i], stage.position)


@in_place
def _filter(stage: OutputStage, decoded: Array) -> None:
    """Two one-pole filters. The first one's gain rises with the change."""
    state, square, share = stage.filtered, 0.0, 1.0
    for j in range(len(decoded)):
        square += stage.weights[j] * (decoded[j] - state[0, j]) ** 2
    if square < stage.steady_square:
        least = max(stage.closing * stage.now.share, stage.least_share)
        share = max((square / stage.steady_square) ** 3, least)
    for j in range(len(decoded)):
        state[0, j] = (1 - share) * state[0, j] + share * decoded[j]
        state[1, j] = stage.kept * state[1, j] + (1 - stage.kept) * state[0, j]
    stage.now.share = share
