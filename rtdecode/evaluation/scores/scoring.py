"""Scores of decoded against recorded movement, with their uncertainty."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core import scores
from rtdecode._core.arrays import Array
from rtdecode._core.errors import RecordingError, require_type
from rtdecode._core.progress import Progress, no_progress
from rtdecode.checks.drift import update_advice
from rtdecode.decoding.notes import reason_notes
from rtdecode.decoding.offline import Decoded
from rtdecode.evaluation.scores.intervals import BLOCK_SECONDS, LEAST_BLOCKS, Score, with_intervals
from rtdecode.evaluation.scores.state_scoring import StateEvaluation, evaluate_states
from rtdecode.evaluation.scores.task_scoring import TaskEvaluation, evaluate_task
from rtdecode.evaluation.scores.trials import (
    Condition,
    Frames,
    Span,
    Trial,
    find_trials,
    plain_trial,
    score_trials,
)
from rtdecode.model.heads import GateEffect, GateHead
from rtdecode.model.model import Model
from rtdecode.model.summary import model_identity
from rtdecode.recordings import clock
from rtdecode.recordings.recording import Recording
from rtdecode.training.gating import measure_effect, recorded_speed
from rtdecode.training.inputs import require_overlap
from rtdecode.training.labels.cleaning import clean_targets
from rtdecode.training.labels.cues import with_state_tracks
from rtdecode.training.labels.stillness import without_noise
from rtdecode.training.offline import decode

LONGEST_LAG_SECONDS = 1.0
LEAST_SECONDS = 3.0

_LEAST_OK_SHARE = 0.8  # below this, held frames weigh enough in the scores to need a caveat
_MOST_SIZE_RATIO = 5.0  # low enough to catch cm taken for mm, which is a ratio of 10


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
    span : (float, float)
        Where the decoded stretch begins and ends, in seconds from the start of its file.
    seconds : array of shape (n_frames,)
        Each frame's time, on that scale.
    trials : tuple of Trial
        Those that the recording's events mark, in time order, each with its scores.
    conditions : dict of str to Condition
        By label, the scores and average paths of its trials.
    trials_left_out : dict of str to int
        How many trials could not be scored, for each reason.
    recording_notes : tuple of str
        What was doubtful about the file, from `Recording.notes`.
    states : StateEvaluation or None
        For a model with states, if the recording has their cues.
    subject, date : str
        Those of the recording.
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
    span: tuple[float, float]
    seconds: Array
    trials: tuple[Trial, ...]
    conditions: dict[str, Condition]
    trials_left_out: dict[str, int]
    recording_notes: tuple[str, ...]
    states: StateEvaluation | None = None
    subject: str = ""
    date: str = ""

    @property
    def is_scored(self) -> Array:
        """Which frames were scored: those at which all the targets are known."""
        return np.asarray(~np.isnan(self.recorded).any(axis=1))

    @property
    def scored_seconds(self) -> float:
        """How long those frames last together."""
        return float(self.is_scored.sum() * self.model.features.hop_seconds)

    @property
    def trials_described(self) -> str:
        """How many trials were scored and left out, as sentences for the user."""
        reasons = ", ".join(f"{count} {why}" for why, count in self.trials_left_out.items())
        scored = f"Trials cut from the one continuous decode: {len(self.trials)}."
        return f"{scored} Left out: {reasons}." if reasons else scored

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
    def all_caveats(self) -> list[str]:
        """Those, and every note on the file and its decoding."""
        decoded = self.decoded
        decoding = [*decoded.notes, *reason_notes(decoded.reasons), update_advice(decoded.drift)]
        return [*self.recording_notes, *filter(None, decoding), *self.caveats]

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
        if (seconds := self.scored_seconds) < LEAST_BLOCKS * BLOCK_SECONDS:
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
            "coordinates", with `None` for one that never moves, and for each of the "conditions";
            the "trials" and "trials_left_out"; and "span", "chance_r", "lag_seconds",
            "gate", "states", "frames" (a count for each status), "drift", "trained_on" (the share
            of this data that the model was trained on), "simulated", "method", its tuned
            "settings" and "cv_r", "caveats", and the "model", "recording", "subject" and "date".
        """
        coordinates = {}
        for j, coordinate in enumerate(self.model.coordinates):
            own = {name: score.over(slice(j, j + 1)) for name, score in self.scores.items()}
            coordinates[coordinate] = {name: plain(each.value) for name, each in own.items()} | {
                "intervals": {name: plain(each[1:]) for name, each in own.items()}
            }
        return _plain_means(self.scores) | {
            "coordinates": coordinates,
            "intervals": _plain_intervals(self.scores),
            "span": list(self.span),
            "conditions": {
                label: _plain_means(condition.scores)
                | {"intervals": _plain_intervals(condition.scores), "trials": len(condition.trials)}
                for label, condition in self.conditions.items()
            },
            "trials": [plain_trial(trial) for trial in self.trials],
            "trials_left_out": self.trials_left_out,
            "chance_r": self.chance_r,
            "lag_seconds": self.lag_seconds,
            "gate": self.gate_effect and asdict(self.gate_effect),
            "states": self.states and self.states.as_dict(),
            "frames": self.decoded.status_counts,
            "drift": self.decoded.drift,
            "trained_on": self.decoded.trained_on,
            "simulated": self.simulated,
            "method": self.model.training.method,
            "settings": list(self.model.training.choices),
            "cv_r": self.model.training.cv_r,
            "caveats": self.all_caveats,
            "model": model_identity(self.model),
            "recording": self.recording,
            "subject": self.subject or None,
            "date": self.date or None,
        }


def evaluate_one(
    model: Model,
    recording: Recording,
    progress: Progress = no_progress,
    *,
    conditions: Sequence[str] | None = None,
    window: tuple[float, float] | None = None,
) -> Evaluation | TaskEvaluation:
    """`evaluate`, for a single recording."""
    require_type(model, Model, "load_model")
    require_type(recording, Recording, "read_recording")
    if model.steers_cursor:
        return evaluate_task(model, recording)
    if model.has_states_alone:  # a cue does not vary within its trial, so that has no r
        recording = with_state_tracks(recording, model.states[1:])
        if not recording.has_track(model.states[1]):
            with_state_tracks(recording, model.states[1:], insist=True)
        return score_decoded(model, recording, decode(model, recording, progress))
    spans = find_trials(recording, conditions, window)
    return score_decoded(model, recording, decode(model, recording, progress), spans)


def score_decoded(
    model: Model, recording: Recording, decoded: Decoded, spans: Sequence[Span] = ()
) -> Evaluation:
    """The second half of `evaluate`, for frames that the model has already given."""
    recording = with_state_tracks(recording, model.states[1:])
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
    if model.output.gate:
        ungated = replace(model, output=replace(model.output, gate=False))
        without_gate = decode(ungated, recording).position[known]
        moving = recorded_speed(pair[1], hop) > model.mapping.head(GateHead).least_speed
        effect = measure_effect(without_gate, pair[0], moving, hop)
    start = recording.start_seconds
    seconds = start + np.maximum.accumulate(clock.elapsed(recording.timestamps)[decoded.rows])
    lead = model.target_spec.lead_seconds
    times, is_ok = recording.timestamps[decoded.rows] + lead, decoded.status == "ok"
    varying = scores.moves(pair[1])
    frames = Frames(times, seconds + lead, is_ok, decoded.position, recorded, varying, hop)
    return Evaluation(
        model,
        recording.name,
        recording.simulated,
        decoded,
        recorded,
        with_intervals(*pair, seconds=known.sum() * hop),
        scores.chance_r(*pair, seconds=known.sum() * hop),
        _lag(*pair, longest=round(LONGEST_LAG_SECONDS / hop)) * hop,
        effect,
        (*notes, *still),
        (start, start + recording.seconds),
        seconds,
        *score_trials(spans, recording.events, frames),
        recording.notes,
        evaluate_states(model, recording, decoded),
        recording.subject,
        recording.date,
    )


def plain(value: ArrayLike) -> Any:
    """A number or an array as JSON holds it, with `None` if any of it is undefined."""
    return np.asarray(value).tolist() if np.isfinite(value).all() else None


def _plain_means(scores: dict[str, Score]) -> dict[str, Any]:
    return {name: plain(score.mean) for name, score in scores.items()}


def _plain_intervals(scores: dict[str, Score]) -> dict[str, Any]:
    return {name: plain(score.interval) for name, score in scores.items()}


def _lag(predicted: Array, recorded: Array, longest: int) -> int:
    """The shift, in frames, at which the two correlate best."""
    n = len(recorded)
    p, y = scores.standardised(predicted), scores.standardised(recorded)
    middle = p[longest : n - longest]

    def match(lag: int) -> float:
        shifted = y[longest - lag : n - longest - lag]
        return float(np.vdot(middle, shifted) / (np.linalg.norm(shifted) or 1))

    return max(sorted(range(-longest, longest + 1), key=abs), key=match)
