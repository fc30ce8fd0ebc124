"""Training the gate: the states of moving and resting, labelled by the recorded speed."""

from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode.decoding.gate import GateStage, follow_gate
from rtdecode.estimators.projected import LIVE
from rtdecode.model.heads import GateHead
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.predictors.base import LinearReadout, Predictor, Sum
from rtdecode.predictors.scaling import Scaled
from rtdecode.training.examples import Examples
from rtdecode.training.gate_effect import measure_effect, recorded_speed
from rtdecode.training.states import fit_evidence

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
    evidence = fit_evidence(replace(examples, states=moving.astype(int)), 1, LIVE)
    stage, is_fresh = GateStage.of(np.zeros(1), OutputPolicy(), None), np.zeros(len(moving), bool)
    for row, value in enumerate(_LOG_ODDS_SLOPE * (evidence.held_out[:, 0] - 0.5)):
        stage.log_odds[0] = value
        is_fresh[row] = follow_gate(stage)
    gated = held_out[np.maximum.accumulate(np.arange(len(held_out)) * is_fresh)]
    effect = measure_effect(held_out, gated, moving, step)
    return GateHead(_as_log_odds(evidence.predictor), least_speed, effect)


def _as_log_odds(probability: Predictor) -> Predictor:
    """The output policy's thresholds are on that scale."""
    assert isinstance(probability, Scaled)
    members = (
        probability.inner.members if isinstance(probability.inner, Sum) else (probability.inner,)
    )
    slope, offset = (
        np.full((1, 1), _LOG_ODDS_SLOPE),
        np.full(1, -_LOG_ODDS_SLOPE / 2 / len(members)),
    )
    scaled = [
        each.followed_by(slope, offset) for each in members if isinstance(each, LinearReadout)
    ]
    return Scaled(probability.scaler, Sum(tuple(scaled)))
