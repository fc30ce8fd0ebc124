"""Scores of decoded states against the cues of a recording."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.decoding.offline import Decoded
from rtdecode.model.heads import StateScores
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.training.examples import UNKNOWN
from rtdecode.training.labels.cues import cued_states
from rtdecode.training.states import score_states


@dataclass(frozen=True, eq=False)
class StateEvaluation:
    """How well the states were decoded, over all frames as they were sent out.

    Attributes
    ----------
    names : tuple of str
        With "rest" first.
    scores : StateScores
        With `found`, `false_a_minute`, `false_interval` and `latency_seconds`. An attempt is found
        if its state is entered before its cue ends. An entry is false unless its state was cued
        within the last second.
    confusion : array of shape (n_states, n_states)
        The number of frames, with a row for each cued state and a column for each decoded one.
    """

    names: tuple[str, ...]
    scores: StateScores
    confusion: Array

    @property
    def accuracy(self) -> float:
        """The share of frames that are right, averaged over the states that were cued."""
        totals = self.confusion.sum(axis=1)
        return float(np.mean(self.confusion.diagonal()[totals > 0] / totals[totals > 0]))

    @property
    def described(self) -> str:
        return f"States: {self.scores.described}; balanced accuracy {self.accuracy:.2f}."

    def as_dict(self) -> dict[str, Any]:
        scores = self.scores
        return asdict(scores) | {
            "names": list(self.names),
            "accuracy": self.accuracy,
            "found": scores.found,
            "false_a_minute": scores.false_a_minute,
            "false_interval": list(scores.false_interval),
            "confusion": self.confusion.tolist(),
        }


def evaluate_states(model: Model, recording: Recording, decoded: Decoded) -> StateEvaluation | None:
    """For a recording `with_state_tracks`. There is none if it shows no state of the model."""
    if not (names := model.states) or not all(map(recording.has_track, names[1:])):
        return None
    cued = cued_states(recording, names[1:], decoded.rows)
    states = (decoded.state[:, None] == np.array(names)).argmax(axis=1)
    confusion, known = np.zeros((len(names), len(names)), int), cued != UNKNOWN
    np.add.at(confusion, (cued[known], states[known]), 1)
    return StateEvaluation(names, score_states(states, cued, model.features.hop_seconds), confusion)
