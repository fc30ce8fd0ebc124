"""Figures of how well movement was decoded: figures 2 and 3 of the KTPLS paper."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from rtdecode._core.scores import mean_score, moves
from rtdecode._core.targets import Target, columns_of
from rtdecode.evaluation import charts
from rtdecode.evaluation.scoring import SCORE_LABELS, Evaluation

TRACE_SECONDS = 60.0
PATH_SECONDS = 15.0  # a longer path would cover itself

_SCORES_DRAWN = ("r", "q2")
_PLANES = ((0, 1), (0, 2), (1, 2))


def moving_targets(evaluation: Evaluation) -> dict[Target, slice]:
    """The targets that move in the recording, each with its columns."""
    moving = moves(evaluation.recorded[~np.isnan(evaluation.recorded).any(axis=1)])
    columns = columns_of(evaluation.model.target_spec.targets)
    return {target: span for target, span in columns.items() if moving[span].any()}


def scores_figure(evaluations: Mapping[str, Evaluation]) -> Figure:
    """Draw r and Q² for each target that moves, with a bar for each method.

    Parameters
    ----------
    evaluations : mapping of str to Evaluation
        By the method's name, all on the same recording and targets.

    Returns
    -------
    Figure
    """
    targets = moving_targets(next(iter(evaluations.values())))
    names = [target.name for target in targets]
    rows = [(2.4, 2)] if charts.labels_fit(names, n_panels=2) else [(2.4, 1), (2.4, 1)]
    legend = [(method, charts.colour(i)) for i, method in enumerate(evaluations)]
    figure, panels = charts.new_figure(rows, legend)
    for panel, score in zip(panels, _SCORES_DRAWN, strict=True):
        series = [
            [mean_score(evaluation.scores[score].values[span]) for span in targets.values()]
            for evaluation in evaluations.values()
        ]
        charts.draw_bars(panel, names, np.array(series))
        charts.label(panel, SCORE_LABELS[score], "target", "mean of coordinates")
    return figure


def trajectory_figure(evaluations: Mapping[str, Evaluation], target: Target) -> Figure:
    """Draw one target's decoded and recorded movement.

    Each coordinate is drawn against time, from the first ok frame at which the movement is known.
    A 3-D marker's path is also drawn in three planes.

    Parameters
    ----------
    evaluations : mapping of str to Evaluation
        By the method's name, all on the same recording and targets. The first is drawn, and the
        best of the others.
    target : Target

    Returns
    -------
    Figure
    """
    names, results = list(evaluations), list(evaluations.values())
    first, hop = results[0], results[0].model.features.hop_seconds
    drawn = [0, *sorted(range(1, len(results)), key=lambda i: -results[i].r)[:1]]
    start = int(((first.decoded.status == "ok") & ~np.isnan(first.recorded).any(axis=1)).argmax())
    frames = slice(start, start + round(TRACE_SECONDS / hop))
    columns = columns_of(first.model.target_spec.targets)[target]
    tracks = {charts.colour(i): results[i].decoded.position[frames, columns] for i in drawn[::-1]}
    tracks[charts.RECORDED_COLOUR] = first.recorded[frames, columns]
    seconds = (start + np.arange(len(first.recorded[frames]))) * hop

    rows = [(1.8, 1)] * len(target.coordinates)
    if target.is_marker:
        rows.append((3.0, len(_PLANES)))
    legend = [("recorded", charts.RECORDED_COLOUR), *((names[i], charts.colour(i)) for i in drawn)]
    figure, panels = charts.new_figure(rows, legend)
    for axis, name in enumerate(target.coordinates):
        charts.draw_lines(panels[axis], {c: (seconds, v[:, axis]) for c, v in tracks.items()})
        charts.label(panels[axis], name, "seconds", target.unit)
        panels[axis].margins(x=0)
    if target.is_marker:
        shown = slice(0, round(PATH_SECONDS / hop), first.model.features.hops_per_bin)
        title = f"The first {min(PATH_SECONDS, len(seconds) * hop):.0f} s"
        for panel, (a, b) in zip(panels[-len(_PLANES) :], _PLANES, strict=True):
            charts.draw_lines(panel, {c: (v[shown, a], v[shown, b]) for c, v in tracks.items()})
            labels = [f"{'xyz'[i]}, {target.unit}" if target.unit else "xyz"[i] for i in (a, b)]
            charts.label(panel, title, *labels)
    return figure
