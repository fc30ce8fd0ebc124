"""Training the gate: a binomial tensor GLM of moving against resting."""

import numpy as np

from rtdecode._core.arrays import Array, evenly_spaced
from rtdecode._core.errors import RecordingError
from rtdecode._core.progress import Progress
from rtdecode._core.rows import Rows
from rtdecode.decoding.gate import GateStage, follow_gate
from rtdecode.estimators.glm.decoders import fit_maps
from rtdecode.estimators.glm.families import BINOMIAL
from rtdecode.estimators.glm.structures import cp
from rtdecode.estimators.tuning import blocked_folds, rows_that_fit
from rtdecode.model.heads import GateHead
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.scaling import Scaled, Scaler
from rtdecode.training.examples import Examples
from rtdecode.training.gate_effect import measure_effect, recorded_speed

RANK, RIDGE = 2, 0.003
REST_BELOW = 0.15  # of the 95th percentile of the speed
LEAST_SHARE = 0.05  # of the time, for each of moving and resting


def train_gate(examples: Examples, held_out: Array, progress: Progress) -> GateHead:
    """`held_out` are the decoder's cross-validated positions, on which the effect is measured."""
    step = examples.settings.bin_seconds
    speed = recorded_speed(examples.Y, step)
    least_speed = REST_BELOW * float(np.quantile(speed, 0.95))
    moving = speed > least_speed
    folds = blocked_folds(len(moving), 5, examples.gap)
    if not all(LEAST_SHARE < moving[train].mean() < 1 - LEAST_SHARE for train, _ in folds):
        raise RecordingError(
            f"The subject moves {moving.mean():.0%} of the time, and a gate needs both movement "
            "and rest throughout the recording. Record with pauses, or leave out `gate`."
        )
    log_odds = np.empty(len(moving))
    for done, (train, test) in enumerate(folds, start=1):
        predictor = _fit(examples.X[train], moving[train])
        log_odds[test] = examples.X[test].collect(predictor.predict)[:, 0]
        progress(done / (len(folds) + 1))

    stage, is_fresh = GateStage.of(np.zeros(1), OutputPolicy(), None), np.zeros(len(moving), bool)
    for row, value in enumerate(log_odds):
        stage.log_odds[0] = value
        is_fresh[row] = follow_gate(stage)
    gated = held_out[np.maximum.accumulate(np.arange(len(held_out)) * is_fresh)]
    return GateHead(
        _fit(examples.X, moving), least_speed, measure_effect(held_out, gated, moving, step)
    )


def _fit(X: Rows, moving: Array) -> Predictor:
    kept = evenly_spaced(len(X), rows_that_fit(X.shape))
    scaler = Scaler.fit(X[kept])
    tensors, labels = X[kept].collect(scaler), moving[kept, None].astype(float)
    structure = cp(X.shape, min(RANK, int(np.prod(X.shape)) // max(X.shape)))
    return Scaled(scaler, fit_maps(tensors, labels, structure, BINOMIAL, RIDGE))
