"""What training learns for the output stage: the body's limits, and how firmly to smooth.

A good decoder's noise is far smaller than its movements, and can be smoothed away at no cost. A
weak decoder's is not, and smoothing all of that would only delay the pose.
"""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.scores import mean_r
from rtdecode._core.targets import TargetSpec, columns_of
from rtdecode.decoding.output import OutputStage
from rtdecode.model.heads import PoseHead
from rtdecode.model.mapping import ORIGIN, Bone, Mapping, Movement
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.training.examples import Examples

_FASTEST_IGNORED = 3
_BONE_QUANTILES = (0.05, 0.5, 0.95)
_MOST_STRETCH = 0.06  # of a bone's length, between those quantiles; markers slide a little on skin
_RIGID_STRETCH = 0.005
_LEAST_TRAVEL = 5.0  # times that stretch, or the markers may just not have moved
_ROWS_FOR_BONES = 3000
_BONES_A_MARKER = 3  # as many as fix it in space

_MULTIPLES = (1.7, 1.2, 0.85, 0.6, 0.4, 0.25)  # of the decoder's error at its best
_MOST_LOSS = 0.006  # in mean r
_MOST_ROWS = 12_000


def measure_movement(examples: Examples, target_spec: TargetSpec) -> Movement:
    Y, columns = examples.Y, columns_of(target_spec.targets)
    steps = np.diff(Y, axis=0)[examples.consecutive] / examples.settings.bin_seconds
    speeds = [_top(np.linalg.norm(steps[:, place], axis=1)) for place in columns.values()]

    return Movement(np.array(speeds), _bones(_paths(Y, target_spec)), is_measured=True)


def revised_movement(old: Movement, examples: Examples, target_spec: TargetSpec) -> Movement:
    """The higher of the old and new speeds, and the old bones at the lengths that they now have.

    Markers are put on afresh each day. A short recording may be too calm to show a bone.
    """
    new, paths = measure_movement(examples, target_spec), _paths(examples.Y, target_spec)
    if not old.is_measured:
        return replace(old, top_speeds=np.maximum(old.top_speeds, new.top_speeds), bones=new.bones)
    bones = []
    for bone in old.bones:
        distances = np.linalg.norm(paths[bone.first] - paths[bone.second], axis=1)
        low, length, high = np.quantile(distances, _BONE_QUANTILES)
        if high - low < _MOST_STRETCH * length:
            bones.append(replace(bone, length=float(length)))
    return Movement(np.maximum(old.top_speeds, new.top_speeds), tuple(bones), is_measured=True)


def _paths(Y: Array, target_spec: TargetSpec) -> dict[int, Array]:
    Y, columns = Y[evenly_spaced(len(Y), _ROWS_FOR_BONES)], columns_of(target_spec.targets)
    paths = {
        i: Y[:, place] for i, (target, place) in enumerate(columns.items()) if target.is_marker
    }
    if target_spec.relative_to:
        paths[ORIGIN] = np.zeros((len(Y), 3))
    return paths


def _top(speeds: Array) -> float:
    """Nearly the highest, so that a glitch which the cleaning has missed cannot set it."""
    highest = np.sort(speeds[speeds > 0])[-_FASTEST_IGNORED - 1 :]
    return float(highest[0]) if len(highest) else 0.0


def _bones(paths: dict[int, Array]) -> tuple[Bone, ...]:
    """The pairs whose distance stays the same while one moves about the other, steadiest first."""
    found = []
    for a, b in combinations(paths, 2):
        apart = paths[a] - paths[b]
        low, length, high = np.quantile(np.linalg.norm(apart, axis=1), _BONE_QUANTILES)
        travel = np.linalg.norm(np.ptp(np.quantile(apart, _BONE_QUANTILES, axis=0), axis=0))
        if (
            high - low < _MOST_STRETCH * length
            and travel > _LEAST_TRAVEL * (high - low) + 1e-6 * length
        ):
            found.append(((high - low) / length, Bone(a, b, float(length))))
    bones, body_of = [], {marker: marker for marker in paths}
    for stretch, bone in sorted(found, key=lambda item: item[0]):
        first, second = body_of[bone.first], body_of[bone.second]
        # A pair that is joined through other bones may just span a joint that bent little.
        if first != second or stretch < _RIGID_STRETCH:
            bones.append(bone)
            body_of = {
                marker: first if body == second else body for marker, body in body_of.items()
            }
    return tuple(bones[: _BONES_A_MARKER * len(paths)])


def with_adaptive_smoothing(mapping: Mapping, held_out: Array, examples: Examples) -> Mapping:
    """The firmest that costs the cross-validated poses, `held_out`, next to nothing."""
    poses, recorded = held_out[-_MOST_ROWS:], examples.Y[-_MOST_ROWS:]
    policy = replace(OutputPolicy.unlimited(), steadiness=1.0)
    least_error = math.exp(min(mapping.error_model.bounds[0], 0) / 2)
    head = mapping.head(PoseHead)
    for multiple in _MULTIPLES:
        steadied = mapping.with_head(replace(head, steady_within=multiple * least_error))
        emitted = OutputStage.of(steadied, policy, examples.settings.bin_seconds).follow(poses)
        if mean_r(emitted, recorded) >= mean_r(poses, recorded) - _MOST_LOSS:
            return steadied
    return mapping.with_head(replace(head, steady_within=0.0))
