"""The tables of an evaluation, for the terminal and the report alike."""

from collections.abc import Mapping

import numpy as np

from rtdecode.evaluation.scores.differences import Comparison
from rtdecode.evaluation.scores.intervals import SCORES, Estimate, holm_adjusted
from rtdecode.evaluation.scores.scoring import Evaluation
from rtdecode.evaluation.scores.state_scoring import StateEvaluation
from rtdecode.evaluation.scores.tables import Cell, Column, Table

_TRIAL_SCORES = ("r", "r2", "rmse")


def coordinates_table(evaluation: Evaluation) -> Table:
    """A row of scores and intervals for each coordinate, and one for their mean."""
    spans = [(name, slice(j, j + 1)) for j, name in enumerate(evaluation.model.coordinates)]
    rows: list[list[Cell]] = [
        [name, *(score.over(columns) for score in evaluation.scores.values())]
        for name, columns in [*spans, ("mean", slice(None))]
    ]
    return Table("coordinates", [Column("coordinate"), *score_columns(evaluation).values()], rows)


def confusion_table(states: StateEvaluation) -> Table:
    """For each cued state, the share of its frames that were decoded as each state."""
    rows: list[list[Cell]] = [
        [name, float(counts.sum()), *(counts / (counts.sum() or np.nan)).tolist()]
        for name, counts in zip(states.names, states.confusion, strict=True)
    ]
    decoded = (Column(f"as {name}", ".2f") for name in states.names)
    return Table("confusion", [Column("cued"), Column("frames", ".0f"), *decoded], rows)


def methods_table(evaluations: Mapping[str, Evaluation]) -> Table:
    """A row for each method: its mean scores and intervals, its chance level and its lag."""
    scores = score_columns(next(iter(evaluations.values()))).values()
    rows: list[list[Cell]] = [
        [method, *(score.over() for score in e.scores.values()), e.chance_r, 1000 * e.lag_seconds]
        for method, e in evaluations.items()
    ]
    columns = [Column("method"), *scores, Column("chance r", ".2f"), Column("lag, ms", ".0f")]
    return Table("methods", columns, rows)


def settings_table(evaluations: Mapping[str, Evaluation]) -> Table:
    """What cross-validation chose for each method, with a row for each member of an average."""
    rows: list[list[Cell]] = [
        [method, e.model.training.cv_r, choice]
        for method, e in evaluations.items()
        for choice in e.model.training.choices
    ]
    columns = [Column("method"), Column("cross-validated r", ".3f"), Column("tuned settings")]
    return Table("settings", columns, rows)


def traces_table(evaluations: Mapping[str, Evaluation]) -> Table:
    """The recorded movement and each method's, with a row for each frame."""
    first = next(iter(evaluations.values()))
    traces = {"recorded": first.recorded} | {m: e.decoded.position for m, e in evaluations.items()}
    columns = [Column(f"{name} {axis}") for name in traces for axis in first.model.coordinates]
    rows = np.column_stack([first.seconds.round(9), *traces.values()]).tolist()
    return Table("traces", [Column("time, s"), *columns], rows, is_shown=False)


def differences_table(evaluations: Mapping[str, Evaluation]) -> Table:
    """Each further method minus the first. The p values are for r, with Holm's correction."""
    comparison, (first, *others) = Comparison(evaluations), evaluations
    p_values = holm_adjusted([comparison.difference(method, first).p for method in others])
    rows: list[list[Cell]] = [
        [
            f"{method} − {first}",
            *(Estimate(*comparison.difference(method, first, name)[:3]) for name in _TRIAL_SCORES),
            p,
        ]
        for method, p in zip(others, p_values, strict=True)
    ]
    rmse = score_columns(evaluations[first])["rmse"].label
    scores = [Column("r", "+.3f"), Column("R²", "+.3f"), Column(rmse, "+")]
    return Table("differences", [Column("difference"), *scores, Column("p for r", ".2g")], rows)


def conditions_table(evaluations: Mapping[str, Evaluation]) -> Table:
    """A row for each condition, and for each method if there are several."""
    first = next(iter(evaluations.values()))
    named = slice(0, 2 if len(evaluations) > 1 else 1)
    rows: list[list[Cell]] = [
        [
            *(label, method)[named],
            len(e.conditions[label].trials),
            *(e.conditions[label].scores[name].over() for name in _TRIAL_SCORES),
        ]
        for label in first.conditions
        for method, e in evaluations.items()
    ]
    scores = [score_columns(first)[name] for name in _TRIAL_SCORES]
    names = [Column("condition"), Column("method")][named]
    return Table("conditions", [*names, Column("trials", "d"), *scores], rows)


def trials_table(evaluation: Evaluation) -> Table:
    """A row for each trial, in time order."""
    rows: list[list[Cell]] = [
        [
            trial.condition,
            trial.number,
            trial.seconds,
            trial.duration,
            trial.ok_share,
            *(trial.scores[name] for name in _TRIAL_SCORES),
        ]
        for trial in evaluation.trials
    ]
    columns = [
        *(Column("condition"), Column("trial", "d"), Column("onset, s", ".2f")),
        *(Column("duration, s", ".2f"), Column("frames ok", ".0%")),
        *(score_columns(evaluation)[name] for name in _TRIAL_SCORES),
    ]
    return Table("trials", columns, rows)


def average_paths_table(evaluation: Evaluation) -> Table:
    """The values behind the figures of average paths: a row for each condition and time."""
    rows: list[list[Cell]] = [
        [label, *values]
        for label, c in evaluation.conditions.items()
        if len(c.trials) > 1
        for values in np.column_stack(
            [c.times.round(9), c.decoded, c.recorded, c.decoded_sd, c.recorded_sd]
        ).tolist()
    ]
    values = [
        Column(f"{kind} {coordinate}")
        for kind in ("decoded", "recorded", "decoded SD", "recorded SD")
        for coordinate in evaluation.model.coordinates
    ]
    columns = [Column("condition"), Column("time from the event, s"), *values]
    return Table("average-paths", columns, rows, is_shown=False)


def score_columns(evaluation: Evaluation) -> dict[str, Column]:
    """A column for each score. RMSE names its unit, if all the targets share one."""
    units = {target.unit for target in evaluation.model.target_spec.targets}
    unit = f", {min(units)}" if len(units) == 1 and min(units) else ""
    columns = {name: Column(kind.label, ".2f", "still") for name, kind in SCORES.items()}
    return columns | {"rmse": Column(f"RMSE{unit}", "", "still")}
