"""Scores of decoded against recorded movement, with their uncertainty."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rtdecode._core import scores
from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError
from rtdecode._core.progress import Progress, no_progress
from rtdecode.decoding.offline import Decoded, decode
from rtdecode.model.gate import GateEffect
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.training.gate_effect import measure_effect, recorded_speed
from rtdecode.training.inputs import require_overlap

SCORES = {
    "r": scores.pearson_r,
    "r2": scores.centred_r2,
    "q2": scores.uncentred_q2,
    "rmse": scores.rmse,
}
SCORE_LABELS = {"r": "r", "r2": "R²", "q2": "Q²", "rmse": "RMSE"}
BLOCK_SECONDS = 10.0
RESAMPLES = 500
LONGEST_LAG_SECONDS = 1.0
LEAST_SECONDS = 3.0

_LEAST_BLOCKS = 5
_MOST_ROWS_RESAMPLED = 3000


@dataclass(frozen=True, eq=False)
class Score:
    """One value and one 95% interval for each coordinate, and the same for their mean."""

    values: Array
    intervals: Array
    mean: float
    interval: Array


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every frame counts as it was emitted, held or not, wherever the movement is known.

    `lag_seconds` is positive if the decoded movement trails the recorded one.
    """

    model: Model
    recording: str
    simulated: bool
    decoded: Decoded
    recorded: Array
    scores: dict[str, Score]
    chance_r: float
    lag_seconds: float
    gate_effect: GateEffect | None

    @property
    def r(self) -> float:
        return self.scores["r"].mean

    @property
    def caveats(self) -> list[str]:
        return self.data_caveats + ["This is no better than chance."] * (not self.r > self.chance_r)

    @property
    def data_caveats(self) -> list[str]:
        """Those that hold whichever method decodes this data."""
        caveats = []
        if share := self.decoded.trained_on:
            caveats.append(
                f"The model was trained on about {share:.0%} of this data, so these scores flatter "
                "it. Evaluate on another recording, or another stretch with --start and --stop."
            )
        if (ok := (self.decoded.status == "ok").mean()) < 0.8:
            caveats.append(f"Only {ok:.0%} of the frames were ok; the others held their position.")
        size = np.nanmax(np.abs(self.recorded)) / (np.abs(self.model.mapping.pose_range).max() or 1)
        if not 0.2 < size < 5:
            caveats.append(
                f"The recorded values are {size:.2g} times the size of those in training. Check "
                "their unit; --motion-unit gives one to a file that names none."
            )
        seconds = (~np.isnan(self.recorded).any(axis=1)).sum() * self.model.features.hop_seconds
        if seconds < _LEAST_BLOCKS * BLOCK_SECONDS:
            caveats.append(
                f"Only {seconds:.0f} s were scored, so the intervals may be too narrow. Evaluate "
                "on a minute or more."
            )
        if self.simulated:
            caveats.append("This is simulated data, which says nothing about a real brain.")
        return caveats

    def as_dict(self) -> dict[str, Any]:
        """For JSON, with `None` for the scores of a coordinate that never moves."""

        def plain(value: Array | float) -> Any:
            return None if np.isnan(value).any() else np.asarray(value).tolist()

        coordinates = {
            coordinate: {name: plain(score.values[i]) for name, score in self.scores.items()}
            | {
                "intervals": {
                    name: plain(score.intervals[i]) for name, score in self.scores.items()
                }
            }
            for i, coordinate in enumerate(self.model.coordinates)
        }
        return {name: plain(score.mean) for name, score in self.scores.items()} | {
            "coordinates": coordinates,
            "intervals": {name: plain(score.interval) for name, score in self.scores.items()},
            "chance_r": self.chance_r,
            "lag_seconds": self.lag_seconds,
            "gate": self.gate_effect and asdict(self.gate_effect),
            "frames": self.decoded.status_counts,
            "trained_on": self.decoded.trained_on,
            "simulated": self.simulated,
            "method": self.model.training.method,
            "caveats": self.caveats,
        }


def evaluate(model: Model, recording: Recording, progress: Progress = no_progress) -> Evaluation:
    """Decode `recording`, and score the frames against its movement."""
    decoded = decode(model, recording, progress)
    require_overlap(recording, model.target_spec)
    recorded = recording.positions(model.target_spec, decoded.rows)
    known = ~np.isnan(recorded).any(axis=1)
    hop = model.features.hop_seconds
    if known.sum() * hop < LEAST_SECONDS or not scores.moves(recorded[known]).any():
        raise RecordingError(
            f"{recording.name} has less than {LEAST_SECONDS:g} s in which the targets are all "
            "seen, or they never move. Evaluate on a longer stretch."
        )
    pair = decoded.position[known], recorded[known]
    effect = None
    if model.output.gate and model.mapping.gate:
        ungated = replace(model, output=replace(model.output, gate=False))
        plain = decode(ungated, recording).position[known]
        moving = recorded_speed(pair[1], hop) > model.mapping.gate.least_speed
        effect = measure_effect(plain, pair[0], moving, hop)
    return Evaluation(
        model,
        recording.name,
        recording.simulated,
        decoded,
        recorded,
        _with_intervals(*pair, block=round(BLOCK_SECONDS / hop)),
        scores.chance_r(*pair),
        _lag(*pair, longest=round(LONGEST_LAG_SECONDS / hop)) * hop,
        effect,
    )


def _with_intervals(predicted: Array, recorded: Array, block: int) -> dict[str, Score]:
    """A circular block bootstrap: frames a moment apart are nearly the same observation."""
    n, rng = len(recorded), np.random.default_rng(0)
    block = max(1, min(block, n // _LEAST_BLOCKS))
    within = np.arange(0, block, -(-n // _MOST_ROWS_RESAMPLED))
    resampled = np.empty((len(SCORES), RESAMPLES, recorded.shape[1]))
    for i in range(RESAMPLES):
        rows = (rng.integers(n, size=(n // block, 1)) + within).ravel() % n
        pair = np.asfortranarray(predicted[rows]), np.asfortranarray(recorded[rows])
        resampled[:, i] = [score(*pair) for score in SCORES.values()]

    def interval(values: Array) -> Array:
        defined = values[~np.isnan(values)]
        return np.quantile(defined, [0.025, 0.975]) if len(defined) else np.full(2, np.nan)

    result = {}
    for (name, score), samples in zip(SCORES.items(), resampled, strict=True):
        values = score(predicted, recorded)
        intervals = np.array([interval(column) for column in samples.T])
        means = np.array([scores.mean_score(sample) for sample in samples])
        result[name] = Score(values, intervals, scores.mean_score(values), interval(means))
    return result


def _lag(predicted: Array, recorded: Array, longest: int) -> int:
    """The shift, in frames, at which the two correlate best."""
    n = len(recorded)
    p, y = scores.standardised(predicted), scores.standardised(recorded)
    middle = p[longest : n - longest]

    def match(lag: int) -> float:
        shifted = y[longest - lag : n - longest - lag]
        return float(np.vdot(middle, shifted) / (np.linalg.norm(shifted) or 1))

    return max(sorted(range(-longest, longest + 1), key=abs), key=match)
