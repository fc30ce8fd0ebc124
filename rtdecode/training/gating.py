"""Training the gate: the states of moving and resting, labelled by the recorded speed."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.decoding.state import Decision
from rtdecode.estimators.projected import LIVE
from rtdecode.estimators.tuning import tune
from rtdecode.model.heads import GateHead
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.training.examples import Examples
from rtdecode.training.gate_effect import measure_effect, recorded_speed
from rtdecode.training.states import decoded_states

REST_BELOW = 0.15  # of the 95th percentile of the speed
LEAST_SHARE = 0.05  # of the time, for each of moving and resting
_LOG_ODDS_SLOPE = 6.0  # against the probability, between about 0.1 and 0.9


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
