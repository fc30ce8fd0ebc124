"""The one rule by which a new model takes over from the one in use.

Both run through the decoder on the same data. The candidate takes over only if its frames are ok,
it beats both chance and holding still, and its squared error is no larger.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import chance_r, mean_r, moves
from rtdecode.decoding.back_stages import POSITION, STATE, STATUS
from rtdecode.decoding.from_features import decode_features
from rtdecode.decoding.front_stages import OK
from rtdecode.model.model import Model
from rtdecode.training.examples import UNKNOWN, Examples

_ENOUGH_OK, _LEAST_OK = 0.9, 0.5  # of the frames. In between, the old model's share must be met.
_LEAST_VARIANCE = 0.25  # of the usual, so that a coordinate which hardly moves cannot decide
_TRIALS_KEPT = 8  # one short trial is too little to beat chance on


class Output(NamedTuple):
    """What a decoder sent out at the moments of some labels: poses, or a cursor's velocities.

    `states` are their numbers.
    """

    values: Array
    is_ok: Array
    states: Array | None = None

    @classmethod
    def on_features(cls, model: Model, examples: Examples, masked: Array | None = None) -> "Output":
        """For examples that this model's own features would have given."""
        masked = np.zeros(len(model.channels), bool) if masked is None else masked
        frames = decode_features(model, examples.bins, examples.X.index, masked)
        position, velocity = np.hsplit(frames[:, POSITION:], 2)
        if not model.steers_cursor:
            return cls(position, frames[:, STATUS] == OK, frames[:, STATE])
        # The labels are intents, of any speed. The gain is tuned for the closed loop, not for them.
        gain = np.vdot(velocity, examples.Y) / (np.vdot(velocity, velocity) + 1e-12)
        return cls(max(gain, 0) * velocity, frames[:, STATUS] == OK, frames[:, STATE])


class Judgement(NamedTuple):
    """The mean R² of each model. `refusal` is why the candidate must not take over, or ""."""

    r2_before: float
    r2_after: float
    refusal: str


class Acceptance:
    """Judges the candidates for one model's place, one after another."""

    def __init__(self, model: Model) -> None:
        self._step_seconds = model.features.bin_seconds
        gain = model.mapping.error_model.gain
        self._usual = np.divide(1, gain**2, out=np.zeros(len(gain)), where=gain > 0)
        self._steers_cursor = model.steers_cursor
        self._has_own_states = bool(model.states) and not model.has_states_alone
        self._trials: deque[tuple[Array, Array]] = deque(maxlen=_TRIALS_KEPT)

    def r2(self, output: Output, labels: Array) -> float:
        """The mean over the coordinates that move. A cursor that holds still has no velocity."""
        if self._steers_cursor:
            return float(
                1 - np.square(output.values - labels).sum() / (np.square(labels).sum() + 1e-12)
            )
        variance = np.maximum(labels.var(axis=0), _LEAST_VARIANCE * self._usual)[moves(labels)]
        errors = np.square(output.values - labels).mean(axis=0)[moves(labels)]
        return float(1 - np.mean(errors / variance)) if len(variance) else 0.0

    def judge(
        self, running: Output, candidate: Output, labels: Array, states: Array | None = None
    ) -> Judgement:
        """States that have a predictor of their own count as much as the movement does."""
        before, after = self.r2(running, labels), self.r2(candidate, labels)
        if self._has_own_states and states is not None and (states > 0).any():
            before = (before + _state_score(running, states)) / 2
            after = (after + _state_score(candidate, states)) / 2
        ok_share, needed = (
            candidate.is_ok.mean(),
            np.clip(running.is_ok.mean(), _LEAST_OK, _ENOUGH_OK),
        )
        self._trials.append((candidate.values, labels))
        refusal = ""
        if ok_share < needed:
            refusal = f"only {ok_share:.0%} of its frames were ok"
        elif (
            after <= 0 or not self._beats_chance()
        ):  # else a model that has shrunk to the mean would win
            refusal = "it did no better than chance"
        elif after < before:
            refusal = f"its R² was {after:.3f}, against {before:.3f}"
        return Judgement(before, after, refusal)

    def _beats_chance(self) -> bool:
        values, labels = map(np.vstack, zip(*self._trials, strict=True))
        return mean_r(values, labels) > chance_r(values, labels, len(labels) * self._step_seconds)


def _state_score(output: Output, states: Array) -> float:
    """Like R²: 1 if every state is right, and 0 for always resting."""
    return float(1 - np.sum((output.states != states) & (states != UNKNOWN)) / np.sum(states > 0))
