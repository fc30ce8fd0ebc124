"""Keeping a pose where a body, and a robot that follows it, can be: workspace, bones and speed."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import copy_into
from rtdecode.model.mapping import Mapping
from rtdecode.model.output_policy import OutputPolicy

_BONE_ROUNDS = 30
_SPEED_ATTEMPTS = 8


class PoseLimits(NamedTuple):
    """An `OutputPolicy`'s limits for one model, as arrays for compiled code.

    A row of `groups` marks coordinates whose speed together is limited, to its entry in
    `longest_steps`. A row of `bones` holds the
    first coordinates of its two markers, or −1 for the origin. A row of `bone_sizes` holds its
    length, and the share of any correction that the first marker takes. The rest is scratch.
    """

    lowest: Array
    highest: Array
    groups: Array
    longest_steps: Array
    bones: Array
    bone_sizes: Array
    bone_tolerance: float
    apart: Array
    goal: Array


def pose_limits(
    mapping: Mapping, policy: OutputPolicy, step_seconds: float, bone_tolerance: float
) -> PoseLimits:
    targets, movement = mapping.target_spec.targets, mapping.movement
    edges = np.cumsum([0, *(len(target.coordinates) for target in targets)])
    low, high = mapping.pose_range.astype(np.float64)
    margin = np.inf if policy.workspace_margin is None else policy.workspace_margin * (high - low)

    speeds = np.full(len(targets), np.inf)
    if policy.speed_factor is not None:
        speeds = policy.speed_factor * movement.top_speeds.astype(np.float64)
    groups = np.repeat(np.eye(len(targets), dtype=bool), np.diff(edges), axis=1)
    if policy.max_speed is not None:
        is_marker = np.array([target.is_marker for target in targets])
        speeds[is_marker] = np.minimum(speeds[is_marker], policy.max_speed)
        groups = np.vstack([groups, groups[~is_marker].any(axis=0)])
        speeds = np.append(speeds, policy.max_speed)

    # The marker that travels further is decoded less exactly, so it gives way more.
    travel = np.append(np.add.reduceat(np.square(high - low), edges[:-1]), 0.0)
    starts, bones = np.append(edges[:-1], -1), movement.bones if policy.keep_bones else ()
    places = [(starts[bone.first], starts[bone.second]) for bone in bones]
    sizes = [(b.length, travel[b.first] / (travel[b.first] + travel[b.second] or 1)) for b in bones]
    return PoseLimits(
        low - margin,
        high + margin,
        np.ascontiguousarray(groups),
        speeds * step_seconds,
        np.array(places, np.int64).reshape(-1, 2),
        np.array(sizes, np.float64).reshape(-1, 2),
        float(bone_tolerance),
        np.zeros(3),
        np.zeros(len(low)),
    )


@in_place
def make_possible(limits: PoseLimits, pose: Array) -> None:
    """Move `pose` a short way into the workspace, with each bone at its length."""
    lowest, highest, _, _, bones, bone_sizes, tolerance, apart, _ = limits
    for _ in range(_BONE_ROUNDS):
        worst = 0.0
        for j in range(len(pose)):
            pose[j] = min(max(pose[j], lowest[j]), highest[j])
        for bone in range(len(bones)):
            a, b, length, share = (
                bones[bone, 0],
                bones[bone, 1],
                bone_sizes[bone, 0],
                bone_sizes[bone, 1],
            )
            for axis in range(3):
                apart[axis] = (pose[a + axis] if a >= 0 else 0.0) - (
                    pose[b + axis] if b >= 0 else 0.0
                )
            distance = math.sqrt(apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2)
            if abs(distance / length - 1) <= tolerance or distance == 0:
                continue
            worst = max(worst, abs(distance / length - 1))
            for axis in range(3):
                correction = apart[axis] * (1 - length / distance)
                if a >= 0:
                    pose[a + axis] -= share * correction
                if b >= 0:
                    pose[b + axis] += (1 - share) * correction
        if worst == 0:
            return
    for j in range(len(pose)):
        pose[j] = min(max(pose[j], lowest[j]), highest[j])


@in_place
def limited_move(limits: PoseLimits, start: Array, wanted: Array, pose: Array) -> None:
    """`pose` becomes the possible one that one step from `start` towards `wanted` reaches."""
    goal, share = limits.goal, 1.0
    copy_into(goal, wanted)
    make_possible(limits, goal)
    copy_into(pose, goal)
    for _ in range(_SPEED_ATTEMPTS):
        if not _shorten(start, pose, limits.groups, limits.longest_steps, 1 + 1e-9):
            return
        # A straight line between two possible poses shortens the bones, and mending those
        # can make the step too long again. Then a shorter one is tried.
        copy_into(pose, goal)
        _shorten(start, pose, limits.groups, limits.longest_steps, share)
        make_possible(limits, pose)
        share *= 0.8
    _shorten(start, pose, limits.groups, limits.longest_steps, 1.0)  # speed comes first


@in_place
def _shorten(start: Array, pose: Array, groups: Array, longest_steps: Array, share: float) -> bool:
    """Cut each group's step down to that share of its longest, and say whether any was cut."""
    was_cut = False
    for group in range(len(longest_steps)):
        square, is_in = 0.0, groups[group]
        for j in range(len(pose)):
            square += (pose[j] - start[j]) ** 2 if is_in[j] else 0.0
        longest = share * longest_steps[group]
        if square > longest**2:
            was_cut = True
            for j in range(len(pose)):
                if is_in[j]:
                    pose[j] = start[j] + (pose[j] - start[j]) * longest / math.sqrt(square)
    return was_cut
