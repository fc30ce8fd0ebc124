"""Figures of how well movement was decoded, after figures 2 and 3 of the KTPLS paper."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rtdecode._core.arrays import Array
from rtdecode._core.scores import mean_r, moves
from rtdecode._core.targets import Target, columns_of
from rtdecode.evaluation.report import charts
from rtdecode.evaluation.scores.differences import Comparison
from rtdecode.evaluation.scores.intervals import SCORES
from rtdecode.evaluation.scores.scoring import Evaluation
from rtdecode.recordings.clock import HOLE_SECONDS

CLOSE_UP_SECONDS = 30.0
PATH_SECONDS = 15.0  # a longer path would cover itself
PLANES = ((0, 1), (0, 2), (1, 2))

_LONGEST_WITHOUT_CLOSE_UP = 90.0  # seconds
_SCORES_DRAWN = ("r", "r2", "q2")
_PART_SECONDS, _MOST_PARTS = 10.0, 60  # of the span, each with a score of its own
_MOST_SHADES = 1000  # about one for each pixel
_NOT_OK_COLOUR = "#dddddd"


def moving_targets(evaluation: Evaluation) -> dict[Target, slice]:
    """The targets that move in the recording, each with its columns."""
    moving = moves(evaluation.recorded[evaluation.is_scored])
    columns = columns_of(evaluation.model.target_spec.targets)
    return {target: span for target, span in columns.items() if moving[span].any()}


def plane_labels(target: Target, plane: tuple[int, int]) -> list[str]:
    """The names of a plane's two axes."""
    return [f"{'xyz'[i]}, {target.unit}" if target.unit else "xyz"[i] for i in plane]


def scores_figure(evaluations: Mapping[str, Evaluation]) -> Figure:
    """Draw r, R² and Q² for each target that moves, with a bar and an interval for each method.

    Parameters
    ----------
    evaluations : mapping of str to Evaluation
        By the method's name, all on the same recording and targets.

    Returns
    -------
    Figure
    """
    targets = moving_targets(next(iter(evaluations.values())))
    names, n_panels = [target.name for target in targets], len(_SCORES_DRAWN)
    side_by_side = charts.labels_fit(names, n_panels) and len(names) * len(evaluations) <= 16
    legend = charts.methods_legend(evaluations)
    rows = [(2.4, n_panels)] if side_by_side else [(2.2, 1)] * n_panels
    figure, panels = charts.new_figure(rows, legend)
    for panel, score in zip(panels, _SCORES_DRAWN, strict=True):
        estimates = [
            [evaluation.scores[score].over(span) for span in targets.values()]
            for evaluation in evaluations.values()
        ]
        charts.draw_estimates(panel, names, np.array(estimates))
        charts.label(panel, SCORES[score].label, "target", "mean of coordinates")
    lowest = min(panel.get_ylim()[0] for panel in panels)
    for panel in panels:  # on one scale, up to the best that these scores can be
        panel.set_ylim(lowest, 1.05)
    return figure


def differences_figure(evaluations: Mapping[str, Evaluation]) -> Figure:
    """Draw each further method's r and R² minus the first's, with paired intervals."""
    comparison, (first, *others) = Comparison(evaluations), evaluations
    rows = [(2.2, 2)] if charts.labels_fit(others, n_panels=2) else [(2.2, 1)] * 2
    figure, panels = charts.new_figure(rows)
    for panel, score in zip(panels, ("r", "r2"), strict=True):
        for i, method in enumerate(others):
            value, low, high, _ = comparison.difference(method, first, score)
            panel.plot([i, i], [low, high], color=charts.colour(i + 1), solid_capstyle="butt")
            charts.draw_dots(panel, np.array([i]), np.array([value]), charts.colour(i + 1), size=7)
        panel.axhline(0, color=charts.RECORDED_COLOUR, linewidth=0.8)
        charts.name_groups(panel, others)
        charts.label(panel, f"{SCORES[score].label}, minus that of {first}", "method", "difference")
    return figure


def time_course_figure(evaluations: Mapping[str, Evaluation]) -> Figure:
    """Draw r, and how many frames were ok, in each of equal parts of the whole span."""
    first = next(iter(evaluations.values()))
    (start, stop), hop = first.span, first.model.features.hop_seconds
    n_parts = int(np.clip((stop - start) // _PART_SECONDS, 1, _MOST_PARTS))
    edges, length = np.linspace(start, stop, n_parts + 1), (stop - start) / n_parts
    parts = np.split(np.arange(len(first.seconds)), np.searchsorted(first.seconds, edges[1:-1]))
    is_scored = first.is_scored
    scored = [rows[is_scored[rows]] for rows in parts]
    legend = charts.methods_legend(evaluations)
    figure, (r_panel, ok_panel) = charts.new_figure([(2.2, 1), (1.6, 1)], legend)
    for i, evaluation in reversed(list(enumerate(evaluations.values()))):
        position, is_ok = evaluation.decoded.position, evaluation.decoded.status == "ok"
        r = [
            mean_r(position[rows], first.recorded[rows]) if len(rows) * hop > length / 4 else np.nan
            for rows in scored
        ]
        ok = [min(100, 100 * is_ok[rows].sum() * hop / length) for rows in parts]
        for panel, values in ((r_panel, r), (ok_panel, ok)):
            panel.stairs(values, edges, baseline=None, color=charts.colour(i), linewidth=1.4)
    charts.label(r_panel, f"r in each {length:.0f} s", "seconds", "mean of coordinates")
    charts.label(ok_panel, "Time with frames that were ok", "seconds", "%")
    r_panel.set(xlim=first.span, ylim=(min(0, r_panel.get_ylim()[0]), 1.03))
    ok_panel.set(xlim=first.span, ylim=(-4, 104))
    return figure


def traces_figure(evaluations: Mapping[str, Evaluation], target: Target) -> Figure:
    """Draw a close-up of one target, with a row for each method and a column for each coordinate.

    Parameters
    ----------
    evaluations : mapping of str to Evaluation
    target : Target

    Returns
    -------
    Figure
    """
    first = next(iter(evaluations.values()))
    columns = columns_of(first.model.target_spec.targets)[target]
    start = first.seconds[((first.decoded.status == "ok") & first.is_scored).argmax()]
    shown = slice(*np.searchsorted(first.seconds, [start, start + CLOSE_UP_SECONDS]))
    rows = [(1.5, len(target.coordinates))] * len(evaluations)
    figure, panels = charts.new_figure(rows, [("recorded", charts.RECORDED_COLOUR)])
    for i, (method, evaluation) in enumerate(evaluations.items()):
        for column, name in enumerate(target.coordinates, start=columns.start):
            values = {
                charts.colour(i): evaluation.decoded.position,
                charts.RECORDED_COLOUR: first.recorded,
            }
            lines = {c: (first.seconds[shown], v[shown, column]) for c, v in values.items()}
            charts.draw_lines(panel := panels.pop(0), lines)
            charts.label(panel, f"{method}: {name}", "seconds", target.unit)
    return figure


def trajectory_figure(evaluations: Mapping[str, Evaluation], target: Target) -> Figure:
    """Draw one target's decoded and recorded movement.

    Each coordinate is drawn over the whole span. If that is long, a close-up follows, from the
    first ok frame at which the movement is known. A marker's path is also drawn in three planes.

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
    names = list(evaluations) if len(evaluations) > 1 else ["decoded"]
    results = list(evaluations.values())
    first, hop = results[0], results[0].model.features.hop_seconds
    drawn = [0, *sorted(range(1, len(results)), key=lambda i: -results[i].r)[:1]]
    columns = columns_of(first.model.target_spec.targets)[target]
    tracks = {charts.colour(i): results[i].decoded.position[:, columns] for i in drawn[::-1]}
    tracks[charts.RECORDED_COLOUR] = first.recorded[:, columns]
    holes = np.flatnonzero(np.diff(first.seconds) > hop + HOLE_SECONDS) + 1  # lines break there
    seconds = np.insert(first.seconds, holes, first.seconds[holes])
    tracks = {colour: np.insert(values, holes, np.nan, axis=0) for colour, values in tracks.items()}

    start = first.seconds[((first.decoded.status == "ok") & first.is_scored).argmax()]
    spans = {"": first.span}
    if first.span[1] - first.span[0] > _LONGEST_WITHOUT_CLOSE_UP:
        spans[", close up"] = (start, min(start + CLOSE_UP_SECONDS, first.span[1]))
    rows = [(1.7, 1)] * len(target.coordinates) * len(spans)
    if target.is_marker:
        rows.append((3.0, len(PLANES)))
    legend = [("recorded", charts.RECORDED_COLOUR), *((names[i], charts.colour(i)) for i in drawn)]
    figure, panels = charts.new_figure(rows, legend)
    for title_ending, span in spans.items():
        shown = slice(*np.searchsorted(seconds, span))
        for axis, name in enumerate(target.coordinates):
            panel = panels.pop(0)
            charts.draw_lines(
                panel, {c: (seconds[shown], v[shown, axis]) for c, v in tracks.items()}
            )
            _shade_not_ok(panel, first, span)
            charts.label(panel, name + title_ending, "seconds", target.unit)
            panel.set_xlim(*span)
    stop = min(start + PATH_SECONDS, first.span[1])
    begin, end = np.searchsorted(seconds, [start, stop])
    shown = slice(begin, end, first.model.features.hops_per_bin)
    for panel, (a, b) in zip(panels, PLANES, strict=False):
        charts.draw_lines(panel, {c: (v[shown, a], v[shown, b]) for c, v in tracks.items()})
        charts.label(panel, f"From {start:.0f} to {stop:.0f} s", *plane_labels(target, (a, b)))
    return figure


def _shade_not_ok(panel: Axes, evaluation: Evaluation, span: tuple[float, float]) -> None:
    """Shade each sliver of the span that holds a frame that is not ok, or no frame at all."""
    seconds, hop = evaluation.seconds, evaluation.model.features.hop_seconds
    edges = np.linspace(*span, int(np.clip((span[1] - span[0]) / (2 * hop), 1, _MOST_SHADES)) + 1)

    def holds_any(times: Array) -> Array:
        return np.diff(np.searchsorted(times, edges)) > 0

    waits = np.diff(seconds, prepend=span[0], append=span[1])  # before each frame, and after all
    in_hole = ~holds_any(seconds) & (
        waits[np.searchsorted(seconds, edges[:-1])] > hop + HOLE_SECONDS
    )
    shaded = in_hole | holds_any(seconds[evaluation.decoded.status != "ok"])
    changes = edges[np.flatnonzero(np.diff(shaded, prepend=False, append=False))]
    outline = np.repeat(changes, 2), np.resize([0, 1, 1, 0], 2 * len(changes))
    across = panel.get_xaxis_transform()
    panel.fill(*outline, transform=across, color=_NOT_OK_COLOUR, linewidth=0, zorder=0)
