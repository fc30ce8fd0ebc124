"""What the report of a task says, with its learning curve."""

import datetime
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from rtdecode.evaluation.report.charts import COLOURS, draw_dots, draw_lines, label, new_figure
from rtdecode.evaluation.report.document import Caveat, Chart, Facts, Section
from rtdecode.evaluation.report.sections import importance_parts
from rtdecode.evaluation.scores.task_scoring import (
    TaskEvaluation,
    performance_table,
    trials_table,
    updates_table,
)
from rtdecode.model.summary import model_rows
from rtdecode.recordings.task_log import Outcome
from rtdecode.tasks.scores import TaskScores

_KINDS = {
    "unassisted hit": COLOURS[0],
    "hit in the test": COLOURS[2],
    "unassisted miss": COLOURS[5],
    "assisted or skipped": "#c4c4c4",
}
_METHOD = (
    "Only trials with no assistance are scored, and their times leave out pauses. A miss counts "
    "with its whole timeout. The times to touch and to settle, and the path efficiency, are over "
    "the hits. Chance is the success of the cursor's own movements, taken from other moments and "
    "turned at random. Bits a second are Fitts's throughput."
)


def task_sections(
    evaluation: TaskEvaluation, model_name: str, reword: Callable[[str], str]
) -> list[Section]:
    scores, model = evaluation.scores, evaluation.model
    about = [
        ("Model", model_name or "a task's model"),
        ("Recording", evaluation.recording),
        ("Trials", f"{len(scores.trials)}, with {len(scores.updates)} updates of the model"),
        ("Report made", f"{datetime.datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"),
    ]
    curve = Chart(
        "learning-curve",
        "Each trial's time, the assistance, and the model's score, through the task",
        partial(_learning_curve, scores),
    )
    caveats = [*evaluation.recording_notes, *evaluation.caveats]
    return [
        Section("", [Facts("about", about), *(Caveat(reword(c)) for c in caveats)]),
        Section("Scores", [scores.verdict, performance_table(scores), _METHOD]),
        Section("Learning curve", [curve, updates_table(scores)] if scores.trials else []),
        Section("Each trial", [trials_table(scores)] if scores.trials else []),
        Section("What the model relies on", list(importance_parts(model))),
        Section("The model", [Facts("model", model_rows(model))]),
    ]


def _learning_curve(scores: TaskScores) -> Figure:
    figure, panels = new_figure([(2.6, 1), (1.7, 1), (1.9, 1)], list(_KINDS.items()))
    ends, seconds, assistance = np.transpose(
        [(end, trial.seconds, 100 * trial.assistance) for end, trial in scores.trials]
    )
    kinds = np.array([_kind(trial) for _, trial in scores.trials])
    for kind, fill in _KINDS.items():
        draw_dots(panels[0], ends[kinds == kind], seconds[kinds == kind], fill, size=6)
    label(panels[0], "Time for each trial", "", "seconds")
    draw_lines(panels[1], {COLOURS[0]: (ends, assistance)})
    label(panels[1], "Assistance", "", "%")
    if scores.updates:
        times, r, chance = np.transpose([(t, u.r, u.chance_r) for t, u in scores.updates])
        draw_lines(panels[2], {"#999999": (times, chance), COLOURS[0]: (times, r)})
        draw_dots(panels[2], times, r, COLOURS[0])
    label(panels[2], "Each new model's cross-validated r, and chance in grey", "seconds", "r")
    for panel in panels:
        panel.set_xlim(0, 1.02 * ends.max())
        panel.set_ylim(bottom=min(panel.get_ylim()[0], 0))
    return figure


def _kind(trial: Outcome) -> str:
    if trial.assistance or trial.result == "skip":
        return "assisted or skipped"
    if trial.result == "miss":
        return "unassisted miss"
    return "hit in the test" if trial.block == "test" else "unassisted hit"
