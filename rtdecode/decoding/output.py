"""The output stage: from each decoded pose to the one that goes out."""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.model.output_policy import OutputPolicy


class OutputStage:
    """Applies an `OutputPolicy`. `position` is the pose that went out last."""

    def __init__(self, start: Array, step_seconds: float) -> None:
        self.position = start.astype(np.float64)
        self._step_seconds = step_seconds
        self._gate_is_open = True
        self._was_held = True

    def step(self, policy: OutputPolicy, decoded: Array, log_odds: float | None) -> Array:
        """`log_odds` are those of moving, or `None` without the gate."""
        resting = log_odds is not None and self._rests(policy, log_odds)
        # After a hold the pose is out of date, so it is renewed even at rest.
        if self._was_held or not resting:
            # With this weight the filter's mean delay is exactly `smoothing_seconds`.
            kept = policy.smoothing_seconds / (policy.smoothing_seconds + self._step_seconds)
            self.position = kept * self.position + (1 - kept) * decoded if kept else decoded
        self._was_held = False
        return self.position

    def hold(self) -> None:
        """Take the place of `step` for a frame that is not ok."""
        self._was_held = True

    def _rests(self, policy: OutputPolicy, log_odds: float) -> bool:
        threshold = policy.gate_shuts_below if self._gate_is_open else policy.gate_opens_above
        self._gate_is_open = log_odds > threshold
        return not self._gate_is_open
