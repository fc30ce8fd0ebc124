"""A study's scores, with a row for each recording."""

import math

from rtdecode.evaluation.intervals import Estimate
from rtdecode.evaluation.scoring import Evaluation
from rtdecode.evaluation.study import Day, Study
from rtdecode.evaluation.tables import Cell, Column, Table
from rtdecode.evaluation.task_scoring import TaskEvaluation

UNKNOWN = Estimate(math.nan, math.nan, math.nan)

R, R2, CHANCE = Column("r", ".2f"), Column("R²", ".2f"), Column("chance r", ".2f")
OK, DRIFT = Column("ok", ".0%"), Column("drift", ".2f")
FOUND, FALSE = Column("found", ".0%"), Column("false a minute", ".2f")
SUCCESS, TRIAL = Column("success", ".0%"), Column("s a trial", ".2f")
GRID = Column("grid bits/s", ".2f")
TRAINED_ON = Column("trained on", ".0%")
_WITH_INTERVALS, _CHANGED_BY_UPDATES = (R, R2, FALSE), (R, R2, FOUND, FALSE)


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
