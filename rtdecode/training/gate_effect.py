"""Measuring what the gate gains in stillness and costs in delay."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.model.heads import GateEffect

_REST_BEFORE_ONSET_SECONDS = 0.3
_SPEED_SPAN_SECONDS = 0.1  # on each side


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
