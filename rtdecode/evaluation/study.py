"""One model over the recordings of many days, as it was trained and as a lab would carry it on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

from rtdecode._core.errors import InputError, RtdecodeError, require_type
from rtdecode._core.progress import Progress, no_progress, part
from rtdecode.decoding.offline import inputs_of
from rtdecode.evaluation.scores.intervals import Estimate
from rtdecode.evaluation.scores.scoring import Evaluation, evaluate_one
from rtdecode.evaluation.scores.tables import Cell, Column, Table
from rtdecode.evaluation.scores.task_scoring import TaskEvaluation
from rtdecode.model.model import Model
from rtdecode.model.summary import model_identity
from rtdecode.recordings.fingerprints import fingerprints, seen_share
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.subjects import distinct_names
from rtdecode.training.examples import LEAST_SECONDS
from rtdecode.training.inputs import require_own_subject

Scorer = Callable[[Model, Recording, Progress], Evaluation | TaskEvaluation]

UNKNOWN = Estimate(math.nan, math.nan, math.nan)

R, R2, CHANCE = Column("r", ".2f"), Column("R²", ".2f"), Column("chance r", ".2f")
OK, DRIFT = Column("ok", ".0%"), Column("drift", ".2f")
FOUND, FALSE = Column("found", ".0%"), Column("false a minute", ".2f")
SUCCESS, TRIAL = Column("success", ".0%"), Column("s a trial", ".2f")
GRID = Column("grid bits/s", ".2f")
TRAINED_ON = Column("trained on", ".0%")
_WITH_INTERVALS, _CHANGED_BY_UPDATES = (R, R2, FALSE), (R, R2, FOUND, FALSE)


class Day(NamedTuple):
    """One recording of a study.

    `as_trained` is `None` if it could not be scored, and `notes` then say why. `updated` is that of
    the model that was carried on, and `update` is the kind of today's `Revision`, if it got one.
    """

    recording: str
    subject: str
    date: str
    as_trained: Evaluation | TaskEvaluation | None = None
    updated: Evaluation | TaskEvaluation | None = None
    update: str = ""
    notes: tuple[str, ...] = ()

    @property
    def caveats(self) -> list[str]:
        """Without those on the drift and on frames that were not ok, which have their columns."""
        first, later = _caveats_of(self.as_trained), _caveats_of(self.updated)
        return [*self.notes, *first, *(f"Updated: {text}" for text in later if text not in first)]


def _caveats_of(evaluation: Evaluation | TaskEvaluation | None) -> list[str]:
    if isinstance(evaluation, Evaluation):
        return [*evaluation.recording_notes, *evaluation.decoded.notes, *evaluation.caveats]
    return evaluation.all_caveats if evaluation else []


@dataclass(frozen=True, eq=False)
class Study:
    """What `evaluate` gives for a list of recordings.

    Attributes
    ----------
    model : Model
    days : tuple of Day
        One for each recording: by date if all have one, and else as they were given. Each has its
        `recording`, `subject` and `date`, and the evaluations `as_trained` and `updated`.
    update_seconds : float or None
    """

    model: Model
    days: tuple[Day, ...]
    update_seconds: float | None

    @property
    def caveats(self) -> list[str]:
        """Each after its recording's name, unless all have it."""
        own = [day.caveats for day in self.days]
        common = [text for text in own[0] if all(text in others for others in own)]
        return common + [
            f"{day.recording}: {text}"
            for day, texts in zip(self.days, own, strict=True)
            for text in texts
            if text not in common
        ]

    def as_dict(self) -> dict[str, Any]:
        """Give the results as plain values, ready for JSON.

        Returns
        -------
        dict
            The "model", "update_seconds", "caveats" and "recordings". Each of those is what its
            evaluation alone gives, with the same for the "updated" model, and the kind of "update".
        """
        rows = [
            (day.as_trained.as_dict() if day.as_trained else {})
            | {
                "recording": day.recording,
                "subject": day.subject or None,
                "date": day.date or None,
                "updated": day.updated and day.updated.as_dict(),
                "update": day.update or None,
                "caveats": [*day.notes, *(day.as_trained.all_caveats if day.as_trained else ())],
            }
            for day in self.days
        ]
        return {
            "model": model_identity(self.model),
            "update_seconds": self.update_seconds,
            "recordings": rows,
            "caveats": self.caveats,
        }


def evaluate(
    model: Model,
    recording: Recording | Sequence[Recording],
    progress: Progress = no_progress,
    *,
    conditions: Sequence[str] | None = None,
    window: tuple[float, float] | None = None,
    update_seconds: float | None = None,
    mix_subjects: bool = False,
) -> Any:
    """Decode a recording, and score the frames against its movement.

    If it has events, each trial and condition is scored too. Trials are cut from the one
    continuous decode, so each has the frames that it would have had live.

    Parameters
    ----------
    model : Model
    recording : Recording or list of Recording
        With the model's channels, and at least 3 s of its targets. A list gives a `Study`.
    progress : callable, optional
        Called with the share of the decoding that is done, from 0 to 1.
    conditions : sequence of str, optional
        The labels of the events that begin trials. By default all, except for bad spans, the
        joins of a file, the operator's log and a closed-loop task's records.
    window : (float, float), optional
        Where a trial begins and ends, in seconds from its event. By default it lasts as long as
        its event. If that is an instant, it lasts until the next such event of the same source,
        and at most 10 s.
    update_seconds : float, optional
        For a list: also carry the model on from day to day, with an `update` on this much of each
        day's start. Both models are then scored on the rest.
    mix_subjects : bool, default False
        Whether those updates may be on another subject's recordings.

    Returns
    -------
    Evaluation, TaskEvaluation or Study
        The second for a model that steers a cursor, with the scores of the recorded task.
    """
    score = partial(evaluate_one, conditions=conditions, window=window)
    if isinstance(recording, list | tuple):
        given = recording
        return run_study(
            model, given.__getitem__, len(given), score, update_seconds, mix_subjects, progress
        )
    if update_seconds is not None:
        raise InputError("`update_seconds` is for a study. Pass a list of recordings.")
    return score(model, cast(Recording, recording), progress)


def run_study(
    model: Model,
    open_recording: Callable[[int], Recording],
    n_recordings: int,
    score: Scorer,
    update_seconds: float | None,
    mix_subjects: bool,
    progress: Progress,
) -> Study:
    """Each recording is opened twice, so that only one is in memory at a time."""
    require_type(model, Model, "load_model")
    if not n_recordings:
        raise InputError("There is no recording to evaluate. Pass at least one.")
    if update_seconds is not None and not LEAST_SECONDS < update_seconds < math.inf:
        raise InputError(f"`update_seconds` is {update_seconds:g}. Give over {LEAST_SECONDS:g} s.")
    if update_seconds and model.steers_cursor:
        raise InputError("A task is scored as it was run, with its own updates. Leave them out.")
    days, sources = [], []
    for number in range(n_recordings):
        require_type(recording := open_recording(number), Recording, "read_recording")
        if update_seconds:
            require_own_subject(model, [recording], mix_subjects)
        days.append(Day(recording.name, recording.subject, recording.date))
        sources.append((recording.name, recording.folders))
    names = distinct_names(sources, ())
    order = list(range(n_recordings))
    if all(day.date for day in days):
        order.sort(key=lambda number: days[number].date)

    carrier, failures = _Carrier(model, update_seconds, mix_subjects), []
    for done, number in enumerate(order):
        recording = replace(open_recording(number), name=names[number])
        day, own = days[number]._replace(recording=names[number]), part(progress, done, len(order))
        try:
            days[number] = carrier.score(day, recording, score, own)
        except RtdecodeError as error:
            days[number] = day._replace(notes=(f"It was not scored. {error}",))
            failures.append(error)
    if len(failures) == n_recordings:
        raise failures[0]
    return Study(model, tuple(days[number] for number in order), update_seconds)


class _Carrier:
    """Takes a model from day to day. Without `seconds` to update it on, it stays as it is."""

    def __init__(self, model: Model, seconds: float | None, mix_subjects: bool) -> None:
        self._first = self._newest = model
        self._seconds, self._mix_subjects, self._date = seconds, mix_subjects, ""

    def score(self, day: Day, recording: Recording, score: Scorer, progress: Progress) -> Day:
        if not self._seconds:
            return day._replace(as_trained=score(self._first, recording, progress))
        if not day.date or day.date != self._date:
            if recording.seconds <= self._seconds:
                raise InputError(
                    f"{day.recording} lasts {recording.seconds:.0f} s, which leaves nothing to "
                    f"score after an update on {self._seconds:g} s. Lower `update_seconds`."
                )
            start, recording = recording.crop(stop=self._seconds), recording.crop(self._seconds)
            day, self._date = self._update(day, start), day.date
        recording = replace(recording, controls=())  # both models get the same conditions
        return day._replace(
            as_trained=score(self._first, recording, part(progress, 0, 2)),
            updated=score(self._newest, recording, part(progress, 1, 2)),
        )

    def _update(self, day: Day, start: Recording) -> Day:
        from rtdecode.training.updating import update  # slow to import

        model = self._newest
        blocks = inputs_of(model, start).blocks()
        if any(
            seen_share(fingerprints(x, model.rate), model.training.fingerprints) for x, _ in blocks
        ):
            return day._replace(notes=("Its start was trained on, so there was no update.",))
        try:
            self._newest = update(model, start, mix_subjects=self._mix_subjects)
        except RtdecodeError as error:
            return day._replace(update="refused", notes=(f"The update was refused. {error}",))
        revision = self._newest.training.history[-1]
        return day._replace(update=revision.kind, notes=revision.notes)


def measures(evaluation: Evaluation | TaskEvaluation | None) -> dict[Column, Estimate]:
    """Those that apply to it. Some have no interval."""
    found: dict[Column, float | Estimate] = {}
    if isinstance(evaluation, TaskEvaluation):
        scores = evaluation.scores
        if trials := scores.test or scores.learning:
            found |= {SUCCESS: trials.success, TRIAL: trials.seconds}
        if scores.grid:
            found[GRID] = scores.grid.bits_a_second
    elif evaluation:
        decoded = evaluation.decoded
        if not evaluation.model.has_states_alone:
            found |= {R: evaluation.scores["r"].over(), R2: evaluation.scores["r2"].over()}
            found[CHANCE] = evaluation.chance_r
        if states := evaluation.states and evaluation.states.scores:
            found[FOUND] = states.found
            found[FALSE] = Estimate(states.false_a_minute, *states.false_interval)
        found |= {OK: float((decoded.status == "ok").mean()), DRIFT: decoded.drift}
        if decoded.trained_on:
            found[TRAINED_ON] = decoded.trained_on
    return {
        column: value if isinstance(value, Estimate) else UNKNOWN._replace(value=value)
        for column, value in found.items()
    }


def study_table(study: Study) -> Table:
    days = study.days
    cells: dict[Column, list[Cell]] = {Column("recording"): [day.recording for day in days]}
    for name in ("subject", "date"):
        if any(texts := [getattr(day, name) for day in days]):
            cells[Column(name)] = texts
    cells |= _score_cells(days, is_updated=False)
    if study.update_seconds:
        cells[Column("update")] = [day.update for day in days]
        cells |= _score_cells(days, is_updated=True)
    return Table("recordings", list(cells), list(zip(*cells.values(), strict=True)))


def _score_cells(days: tuple[Day, ...], is_updated: bool) -> dict[Column, list[Cell]]:
    rows = [measures(day.updated if is_updated else day.as_trained) for day in days]
    cells: dict[Column, list[Cell]] = {}
    for column in dict.fromkeys(column for row in rows for column in row):
        if is_updated and column not in _CHANGED_BY_UPDATES:
            continue
        estimates = [row.get(column, UNKNOWN) for row in rows]
        shown = column._replace(label=f"updated {column.label}") if is_updated else column
        cells[shown] = [each if column in _WITH_INTERVALS else each.value for each in estimates]
    return cells
