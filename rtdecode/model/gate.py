"""A second model, which tells moving from resting so that the pose can be held at rest."""

from dataclasses import dataclass

from rtdecode._core.errors import InputError
from rtdecode._core.targets import TargetSpec
from rtdecode.predictors.base import Predictor


@dataclass(frozen=True)
class GateEffect:
    """Jitter is the mean decoded speed while the subject rests, in the targets' unit a second.

    `onset_delay_seconds` is the mean time for which the pose stays held once movement has begun.
    """

    jitter_without: float
    jitter_with: float
    onset_delay_seconds: float
    n_onsets: int

    def described(self, target_spec: TargetSpec) -> str:
        units = {target.unit for target in target_spec.targets}
        unit = units.pop() if len(units) == 1 else ""
        return (
            f"jitter at rest goes from {self.jitter_without:.3g} to {self.jitter_with:.3g} "
            f"{unit or 'units'} a second, and {self.n_onsets} movement onsets wait "
            f"{1000 * self.onset_delay_seconds:.0f} ms on average"
        )


@dataclass(frozen=True, eq=False)
class Gate:
    """`log_odds` of moving, which means a recorded speed above `least_speed`.

    `effect` was measured on held-out blocks in training.
    """

    log_odds: Predictor
    least_speed: float
    effect: GateEffect

    def __post_init__(self) -> None:
        if self.log_odds.n_outputs != 1:
            raise InputError("the gate has more than one output")
