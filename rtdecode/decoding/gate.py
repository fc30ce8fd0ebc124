"""The output stage of a gate head: from the log-odds of moving to whether the pose may move."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode.model.output_policy import OutputPolicy


class GateStage(NamedTuple):
    """`log_odds` is where the head's output arrives. It is empty if the gate is not in use."""

    log_odds: Array
    opens_above: float
    shuts_below: float
    is_open: Array

    @classmethod
    def of(cls, log_odds: Array, policy: OutputPolicy, earlier: "GateStage | None") -> "GateStage":
        thresholds = float(policy.gate_opens_above), float(policy.gate_shuts_below)
        return cls(log_odds, *thresholds, earlier.is_open if earlier else np.ones(1, bool))


@in_place
def follow_gate(stage: GateStage) -> bool:
    """Whether the subject moves. Without a gate, they always do."""
    if not len(stage.log_odds):
        return True
    stage.is_open[0] = stage.log_odds[0] > (
        stage.shuts_below if stage.is_open[0] else stage.opens_above
    )
    return bool(stage.is_open[0])
