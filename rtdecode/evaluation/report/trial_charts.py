"""Figures of trials and conditions."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from rtdecode._core.targets import Target, columns_of
from rtdecode.evaluation.report import charts
from rtdecode.evaluation.report.movement_charts import PLANES, plane_labels
from rtdecode.evaluation.scores.score_tables import score_columns
from rtdecode.evaluation.scores.scoring import Evaluation

MOST_BANDS = 3  # more would hide each other

_SCORES_DRAWN = ("r", "rmse")
_LINE_STYLES = (("decoded", "-"), ("recorded", "--"))
_OTHER_COLOUR = "#999999"


def conditions_drawn(evaluation: Evaluation) -> list[str]:
    """Those with the most trials, as many as there are colours. One trial makes no average."""
    counts = {label: len(condition.trials) for label, condition in evaluation.conditions.items()}
    commonest = sorted(counts, key=lambda label: -counts[label])[: len(charts.COLOURS)]
    return [label for label in counts if label in commonest and counts[label] > 1]


def conditions_figure(evaluations: Mapping[str, Evaluation]) -> Figure:
    """Draw r and RMSE for each condition, with a bar and an interval for each method."""
    first = next(iter(evaluations.values()))
    labels = conditions_drawn(first)
    side_by_side = charts.labels_fit(labels, n_panels=2) and len(labels) * len(evaluations) <= 24
    legend = charts.methods_legend(evaluations)
    figure, panels = charts.new_figure([(2.4, 2)] if side_by_side else [(2.4, 1)] * 2, legend)
    for panel, score in zip(panels, _SCORES_DRAWN, strict=True):
        estimates = [
            [evaluation.conditions[label].scores[score].over() for label in labels]
            for evaluation in evaluations.values()
        ]
        charts.draw_estimates(panel, labels, np.array(estimates))
        charts.label(panel, score_columns(first)[score].label, "condition", "mean of coordinates")
    return figure


def average_paths_figure(evaluation: Evaluation, target: Target) -> Figure:
    """Draw each condition's average path against time, and a marker's in three planes too."""
    columns = columns_of(evaluation.model.target_spec.targets)[target]
    legend = [(label, charts.colour(i)) for i, label in enumerate(conditions_drawn(evaluation))]
    rows = [(2.6, 3), (3.0, len(PLANES))] if target.is_marker else [(2.8, 1)]
    figure, panels = charts.new_figure(rows, legend, _LINE_STYLES)
    against_time, planes = panels[: len(target.coordinates)], panels[len(target.coordinates) :]
    for label, colour in legend:
        condition = evaluation.conditions[label]
        decoded, recorded = condition.decoded[:, columns], condition.recorded[:, columns]
        for axis, panel in enumerate(against_time):
            if len(legend) <= MOST_BANDS:
                sd = condition.decoded_sd[:, columns][:, axis]
                charts.draw_band(panel, condition.times, decoded[:, axis], sd, colour)
            panel.plot(condition.times, decoded[:, axis], color=colour, linewidth=1.4)
            panel.plot(condition.times, recorded[:, axis], "--", color=colour, linewidth=1)
        for panel, (a, b) in zip(planes, PLANES, strict=False):
            panel.plot(decoded[:, a], decoded[:, b], color=colour, linewidth=1.4)
            panel.plot(recorded[:, a], recorded[:, b], "--", color=colour, linewidth=1)
    for panel, name in zip(against_time, target.coordinates, strict=True):
        charts.label(panel, name, "seconds from the event", target.unit)
        panel.margins(x=0)
    for panel, plane in zip(planes, PLANES, strict=False):
        charts.label(panel, "", *plane_labels(target, plane))
        panel.set_aspect("equal", adjustable="datalim")
    return figure


def trials_figure(evaluation: Evaluation) -> Figure:
    """Draw each trial's r and RMSE at its time, in its condition's colour."""
    colours = {label: charts.colour(i) for i, label in enumerate(conditions_drawn(evaluation))}
    legend = list(colours.items())
    if colours and len(colours) < len(evaluation.conditions):
        legend.append(("others", _OTHER_COLOUR))
    figure, panels = charts.new_figure([(2.2, 1)] * len(_SCORES_DRAWN), legend)
    fills = np.array([colours.get(trial.condition, _OTHER_COLOUR) for trial in evaluation.trials])
    seconds = np.array([trial.seconds for trial in evaluation.trials])
    for panel, score in zip(panels, _SCORES_DRAWN, strict=True):
        values = np.array([trial.scores[score] for trial in evaluation.trials])
        for fill in dict.fromkeys(fills):
            charts.draw_dots(panel, seconds[fills == fill], values[fills == fill], fill)
        charts.label(
            panel, score_columns(evaluation)[score].label, "seconds", "mean of coordinates"
        )
        panel.set_xlim(*evaluation.span)
        panel.axhline(0, color=charts.RECORDED_COLOUR, linewidth=0.5)
    return figure
