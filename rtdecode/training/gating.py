"""Training the gate: the states of moving and resting, labelled by the recorded speed."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.decoding.state import Decision
from rtdecode.estimators.projected import LIVE
from rtdecode.estimators.tuning import tune
from rtdecode.model.heads import GateEffect, GateHead
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.training.examples import Examples
from rtdecode.training.states import decoded_states

REST_BELOW = 0.15  # of the 95th percentile of the speed
LEAST_SHARE = 0.05  # of the time, for each of moving and resting
_LOG_ODDS_SLOPE = 6.0  # against the probability, between about 0.1 and 0.9

_REST_BEFORE_ONSET_SECONDS = 0.3
_SPEED_SPAN_SECONDS = 0.1  # on each side


def train_gate(examples: Examples, held_out: Array) -> GateHead:
    """`held_out` are the decoder's cross-validated positions, on which the effect is measured."""
    step = examples.settings.bin_seconds
    speed = recorded_speed(examples.Y, step)
    least_speed = REST_BELOW * float(np.quantile(speed, 0.95))
    moving = speed > least_speed
    if not all(
        LEAST_SHARE < moving[train].mean() < 1 - LEAST_SHARE for train, _ in examples.split.folds
    ):
        raise RecordingError(
            f"The subject moves {moving.mean():.0%} of the time, and a gate needs both movement "
            "and rest throughout the recording. Record with pauses, or leave out `gate`."
        )
    labels = _LOG_ODDS_SLOPE * (moving[:, None] - 0.5)  # the policy's thresholds are on that scale
    log_odds = tune(LIVE, examples.X, labels, examples.split)
    is_open = decoded_states(Decision.of_gate(OutputPolicy()), log_odds.held_out, examples)
    gated = held_out[np.maximum.accumulate(np.arange(len(held_out)) * is_open)]
    return GateHead(log_odds.predictor, least_speed, measure_effect(held_out, gated, moving, step))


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
