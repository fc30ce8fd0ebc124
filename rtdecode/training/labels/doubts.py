"""Doubting new labels before anything is learned from them, by what a model knows of the old."""

from itertools import combinations

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.findings import Finding
from rtdecode._core.scores import chance_r, mean_r, moves
from rtdecode._core.targets import columns_of
from rtdecode.model.mapping import Mapping
from rtdecode.training.examples import Examples

_LEAST_MOVEMENT = 0.1  # of a target's usual variance
_LEAST_SHIFT = 1.0  # usual standard deviations
_SHIFT_EXPLAINS = 0.7  # of the squared error
_LEAST_OUTSIDE, _MARGIN = 0.1, 0.1  # of the time, and of the range of training
_LEFT_BY_A_SWAP = 0.5  # of the squared error
_UNRELATED_SHARE = 0.3  # of the best recording's r


def doubt_labels(mapping: Mapping, recorded: Array, decoded: Array) -> Finding | None:
    """What is wrong with `recorded` poses, which the model has `decoded` without learning them.

    A drifting signal leads the decoder astray, and a person may adopt another posture. So a fault
    of the labels must show both against the decoded poses and against those of training.
    """
    if swapped := _swapped_targets(mapping, recorded, decoded):
        return Finding("swapped_targets", first=swapped[0], second=swapped[1])
    if not _has_movement(mapping, recorded):
        return Finding("nothing_moved")
    shifts = origin_shift(recorded, decoded), recorded.mean(axis=0) - mapping.mean_pose
    is_shifted = shifts[0] * shifts[1] > 0
    is_shifted &= np.abs(shifts).min(axis=0) * _per_deviation(mapping) > _LEAST_SHIFT
    is_shifted &= shifts[0] ** 2 > _SHIFT_EXPLAINS * np.square(recorded - decoded).mean(axis=0)
    margin = _MARGIN * np.ptp(mapping.pose_range, axis=0)
    lowest, highest = mapping.pose_range + np.outer([-1, 1], margin)
    is_shifted &= ((recorded < lowest) | (recorded > highest)).mean(axis=0) > _LEAST_OUTSIDE
    if is_shifted.any():
        worst = int(np.argmax(np.abs(shifts[0]) * is_shifted))
        spec = mapping.target_spec
        unit = [target.unit for target in spec.targets for _ in target.coordinates][worst]
        size = f"{shifts[0][worst]:.3g} {unit}".strip()
        return Finding("shifted_origin", coordinate=spec.coordinates[worst], size=size)
    return None


def origin_shift(recorded: Array, decoded: Array) -> Array:
    return np.asarray((recorded - decoded).mean(axis=0))


def _per_deviation(mapping: Mapping) -> Array:
    """One over each coordinate's standard deviation in training, or 0 if it never moved."""
    gain = mapping.error_model.gain
    return np.asarray(gain * np.sqrt(np.mean(gain > 0)))


def _has_movement(mapping: Mapping, recorded: Array) -> bool:
    scale, variance = _per_deviation(mapping), recorded.var(axis=0)
    usual = np.divide(1, scale**2, out=np.zeros(len(scale)), where=scale > 0)
    return any(
        0 < _LEAST_MOVEMENT * usual[columns].sum() < variance[columns].sum()
        for columns in columns_of(mapping.target_spec.targets).values()
    )


def _swapped_targets(mapping: Mapping, recorded: Array, decoded: Array) -> tuple[str, str] | None:
    """Two that are each where the other belongs."""
    places, scale = columns_of(mapping.target_spec.targets), _per_deviation(mapping)
    for (first, a), (second, b) in combinations(places.items(), 2):
        if (first.is_marker, first.unit) != (second.is_marker, second.unit):
            continue
        own, swapped = np.r_[a, b], np.r_[b, a]
        are_apart = np.abs(mapping.mean_pose[own] - mapping.mean_pose[swapped]) * scale[own]
        if are_apart.max() > _LEAST_SHIFT and all(
            _pair_error(recorded[:, swapped] - expected[..., own])
            < _LEFT_BY_A_SWAP * _pair_error(recorded[:, own] - expected[..., own])
            for expected in (decoded, mapping.mean_pose)
        ):
            return first.name, second.name
    return None


def _pair_error(errors: Array) -> float:
    """The squared error of two targets, less an offset that they share, as from a new origin."""
    of_both = np.vstack(np.hsplit(errors, 2))
    return float(np.square(of_both - of_both.mean(axis=0)).sum())


def unrelated_recordings(examples: Examples, held_out: Array) -> list[int]:
    """Of pooled recordings, those whose movement is decoded at chance, while another's is not.

    One with a kind of movement of its own is not judged, since no other could have taught that.
    """
    scores = {}
    for source in np.unique(examples.sources).tolist():
        own = examples.sources == source
        poses, recorded = held_out[own], examples.Y[own]
        if (
            not own.all()
            and moves(recorded).any()
            and moves(examples.Y[~own])[moves(recorded)].all()
        ):
            scores[source] = mean_r(poses, recorded), chance_r(poses, recorded)
    best = max((r for r, chance in scores.values() if r > chance), default=-np.inf)
    return [n for n, (r, chance) in scores.items() if r < min(chance, _UNRELATED_SHARE * best)]
