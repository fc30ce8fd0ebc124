"""The evaluation of a recorded task, and its tables."""

import math
from dataclasses import dataclass
from typing import Any

from rtdecode._core.errors import RecordingError
from rtdecode.evaluation.scores.tables import Column, Table
from rtdecode.model.file import model_id
from rtdecode.model.model import Model
from rtdecode.model.summary import model_identity, model_warnings
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.task_log import holds_task, read_task_log
from rtdecode.tasks.scores import TaskScores, score_task


@dataclass(frozen=True, eq=False)
class TaskEvaluation:
    """How well a person steered in a recorded task.

    Attributes
    ----------
    model : Model
    recording : str
        The recording's name.
    scores : TaskScores
        With the `test`, the unassisted trials while `learning`, and a `verdict`.
    caveats : tuple of str
    recording_notes : tuple of str
        What was doubtful about the file, from `Recording.notes`.
    subject, date : str
        Those of the recording.
    """

    model: Model
    recording: str
    scores: TaskScores
    caveats: tuple[str, ...]
    recording_notes: tuple[str, ...]
    subject: str = ""
    date: str = ""

    @property
    def all_caveats(self) -> list[str]:
        """The caveats, after the notes on the file."""
        return [*self.recording_notes, *self.caveats]

    def as_dict(self) -> dict[str, Any]:
        """Give the results as plain values, ready for JSON.

        Returns
        -------
        dict
        """
        return self.scores.as_dict() | {
            "caveats": self.all_caveats,
            "model": model_identity(self.model),
            "recording": self.recording,
            "subject": self.subject or None,
            "date": self.date or None,
        }


def evaluate_task(model: Model, recording: Recording) -> TaskEvaluation:
    if not holds_task(recording):
        raise RecordingError(
            f"This model steers a cursor, so it is scored by the targets that are hit, and "
            f"{recording.name} holds no task. Record one, with a test block."
        )
    caveats = []
    if model_id(model) not in [control.model_id for control in recording.controls[-1:]]:
        caveats.append(
            "These are the scores of the task as it was run, which ended with another model. The "
            "person would have steered this one differently, so only a new task can test it."
        )
    if recording.simulated:
        caveats.append("This is a simulated participant, who says nothing about a real person.")
    scores = score_task(read_task_log(recording))
    caveats += [text for text in model_warnings(model) if text != scores.verdict]
    return TaskEvaluation(
        model,
        recording.name,
        scores,
        tuple(caveats),
        recording.notes,
        recording.subject,
        recording.date,
    )


def performance_table(scores: TaskScores) -> Table:
    columns = [
        Column("unassisted trials"),
        Column("n", "d"),
        Column("success", ".0%"),
        Column("chance", ".1%"),
        Column("s a trial", ".2f"),
        Column("s to touch", ".2f"),
        Column("s to settle", ".2f"),
        Column("path efficiency", ".2f"),
        Column("bits/s", ".2f"),
    ]
    rows = [
        [
            name,
            part.n_trials,
            part.success,
            part.chance_success,
            part.seconds,
            *map(_number, (part.touch_seconds, part.settle_seconds, part.path_efficiency)),
            part.throughput,
        ]
        for name, part in (("frozen test", scores.test), ("while learning", scores.learning))
        if part
    ]
    return Table("performance", columns, rows)  # type: ignore[arg-type]


def trials_table(scores: TaskScores) -> Table:
    columns = [
        Column("trial", "d"),
        Column("ends at (s)", ".1f"),
        Column("block"),
        Column("assistance", ".0%"),
        Column("result"),
        Column("seconds", ".2f"),
        Column("s to touch", ".2f"),
        Column("path length", ".2f"),
    ]
    rows = [
        (
            t.trial,
            end,
            t.block,
            t.assistance,
            t.result,
            t.seconds,
            _number(t.touch_seconds),
            t.path_length,
        )
        for end, t in scores.trials
    ]
    return Table("trials", columns, rows)


def updates_table(scores: TaskScores) -> Table:
    columns = [
        Column("update", "d"),
        Column("at (s)", ".1f"),
        Column("cross-validated r", ".2f"),
        Column("chance r", ".2f"),
        Column("delay (s)", ".2f"),
        Column("gain", ".2f"),
        Column("smoothing (s)", ".2f"),
    ]
    rows = [
        (u.number, time, u.r, u.chance_r, u.delay_seconds, u.gain, u.smoothing_seconds)
        for time, u in scores.updates
    ]
    return Table("updates", columns, rows, is_shown=False)


def _number(value: float | None) -> float:
    return math.nan if value is None else value
