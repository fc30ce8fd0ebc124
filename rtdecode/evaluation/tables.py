"""Scores as rows of text, for the terminal and the report alike. The first row is the header."""

import math
from collections.abc import Mapping

from rtdecode._core.arrays import Array
from rtdecode.evaluation.scoring import SCORE_LABELS, Evaluation

Table = list[list[str]]


def coordinates_table(evaluation: Evaluation) -> Table:
    """A row of scores and intervals for each coordinate, and one for their mean."""
    scores = evaluation.scores
    rows = [
        [name, *(_cell(key, s.values[i], s.intervals[i]) for key, s in scores.items())]
        for i, name in enumerate(evaluation.model.coordinates)
    ]
    mean = ["mean", *(_cell(key, s.mean, s.interval) for key, s in scores.items())]
    return [["", *_labels(evaluation)], *rows, mean]


def methods_table(evaluations: Mapping[str, Evaluation]) -> Table:
    """A row for each method: its mean scores and intervals, its chance level and its lag."""
    rows = [
        [
            method,
            *(_cell(key, s.mean, s.interval) for key, s in e.scores.items()),
            f"{e.chance_r:.2f}",
            f"{1000 * e.lag_seconds:.0f}",
        ]
        for method, e in evaluations.items()
    ]
    return [["method", *_labels(next(iter(evaluations.values()))), "chance r", "lag, ms"], *rows]


def _labels(evaluation: Evaluation) -> list[str]:
    units = {target.unit for target in evaluation.model.target_spec.targets}
    unit = f", {min(units)}" if len(units) == 1 and min(units) else ""
    return [label + unit if key == "rmse" else label for key, label in SCORE_LABELS.items()]


def _cell(score: str, value: float, interval: Array) -> str:
    if math.isnan(value):
        return "still"
    form = ".3g" if score == "rmse" else ".2f"
    return f"{value:{form}} [{interval[0]:{form}}, {interval[1]:{form}}]"
