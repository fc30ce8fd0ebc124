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
from rtdecode.training.labels.cleaning import clean_targets
from rtdecode.training.labels.stillness import without_noise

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
_MOST_ROWS_RESAMPLED = 3000  # neighbouring frames are nearly equal, so more would only cost time
_LEAST_OK_SHARE = 0.8  # below this, held frames weigh enough in the scores to need a caveat
_MOST_SIZE_RATIO = 5.0  # low enough to catch cm taken for mm, which is a ratio of 10


@dataclass(frozen=True, eq=False)
class Score:
    """One score for each coordinate and for their mean, with 95% block-bootstrap intervals.

    Attributes
    ----------
    values : array of shape (n_coordinates,)
        NaN for a coordinate that never moves.
    intervals : array of shape (n_coordinates, 2)
        The lower and upper bounds.
    mean : float
        Over the coordinates that move.
    interval : array of shape (2,)
        The bounds of the mean.
    """

    values: Array
    intervals: Array
    mean: float
    interval: Array


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well a model decoded a recording. `evaluate` and `compare` make these.

    Every frame at which the movement is known is scored. One that was not ok is scored with the
    position that it held.

    Attributes
    ----------
    model : Model
    recording : str
        The recording's name.
    simulated : bool
        Whether the recording is simulated.
    decoded : Decoded
        The frames, as `decode` gives them.
    recorded : array of shape (n_frames, n_coordinates)
        The recorded movement at each frame, and NaN where it is unknown or impossible.
    scores : dict of str to Score
        "r" (Pearson's), "r2" (R²), "q2" (the paper's uncentred Q²) and "rmse".
    chance_r : float
        The mean r that chance stays below 95% of the time.
    lag_seconds : float
        The shift at which decoded and recorded movement correlate best. It is positive if the
        decoded movement trails.
    gate_effect : GateEffect or None
        For a gated model, how the gate changes jitter at rest and delays the onset of movement.
    motion_notes : tuple of str
        What was wrong with the recorded movement, and so not scored. They are among the `caveats`.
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
    motion_notes: tuple[str, ...]

    @property
    def r(self) -> float:
        """Pearson's r, averaged over the coordinates that move."""
        return self.scores["r"].mean

    @property
    def caveats(self) -> list[str]:
        """Reasons to distrust the scores, as sentences for the user."""
        if self.r > self.chance_r:
            return self.data_caveats
        return [*self.data_caveats, "This is no better than chance."]

    @property
    def data_caveats(self) -> list[str]:
        """The caveats that concern the data, and so apply to every method."""
        caveats = list(self.motion_notes)
        if share := self.decoded.trained_on:
            caveats.append(
                f"The model was trained on about {share:.0%} of this data, so these scores flatter "
                "it. Evaluate on another recording, or another stretch with `start` and `stop`."
            )
        if (ok := (self.decoded.status == "ok").mean()) < _LEAST_OK_SHARE:
            caveats.append(f"Only {ok:.0%} of the frames were ok; the others held their position.")
        size = np.nanmax(np.abs(self.recorded)) / (np.abs(self.model.mapping.pose_range).max() or 1)
        if not 1 / _MOST_SIZE_RATIO < size < _MOST_SIZE_RATIO:
            caveats.append(
                f"The recorded values are {size:.2g} times the size of those in training. Check "
                "their unit; `motion_unit` gives one to a file that names none."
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
        """Give the results as plain values, ready for JSON.

        Returns
        -------
        dict
            The mean "r", "r2", "q2" and "rmse" and their "intervals"; the same for each of the
            "coordinates", with `None` for one that never moves; and "chance_r", "lag_seconds",
            "gate", "frames" (a count for each status), "drift", "trained_on" (the share of this
            data that the model was trained on), "simulated", "method" and "caveats".
        """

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
            "drift": self.decoded.drift,
            "trained_on": self.decoded.trained_on,
            "simulated": self.simulated,
            "method": self.model.training.method,
            "caveats": self.caveats,
        }


def evaluate(model: Model, recording: Recording, progress: Progress = no_progress) -> Evaluation:
    """Decode a recording, and score the frames against its movement.

    Parameters
    ----------
    model : Model
    recording : Recording
        With the model's channels, and at least 3 s of its targets.
    progress : callable, optional
        Called with the share of the decoding that is done, from 0 to 1.

    Returns
    -------
    Evaluation
    """
    decoded = decode(model, recording, progress)
    require_overlap(recording, model.target_spec)
    cleaned, notes = clean_targets(recording, model.target_spec)
    recorded = cleaned.positions(model.target_spec, decoded.rows)
    recorded, still = without_noise(recorded, model.target_spec, model.features.hop_seconds)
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
        scores.chance_r(*pair, seconds=known.sum() * hop),
        _lag(*pair, longest=round(LONGEST_LAG_SECONDS / hop)) * hop,
        effect,
        (*notes, *still),
    )


def _with_intervals(predicted: Array, recorded: Array, block: int) -> dict[str, Score]:
    """Scores with intervals from a circular block bootstrap, since frames are autocorrelated."""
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
