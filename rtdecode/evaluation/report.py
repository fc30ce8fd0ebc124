"""One self-contained HTML page: the paper's two figures, and what the model relies on."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.files import PathLike, atomic_file
from rtdecode._core.scores import mean_score, moves
from rtdecode._core.targets import Target, columns_of
from rtdecode.evaluation.charts import RECORDED_COLOUR, bar_chart, colour, legend, line_chart
from rtdecode.evaluation.model_charts import factor_charts, importance_charts
from rtdecode.evaluation.scoring import SCORE_LABELS, Evaluation
from rtdecode.evaluation.tables import Table, coordinates_table, methods_table

TRACE_SECONDS = 60.0
PATH_SECONDS = 15.0
MOST_TARGETS_DRAWN = 12

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 1000px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2em 0.7em; text-align: right; border-bottom: 1px solid #eee; }
th:first-child, td:first-child { text-align: left; }
svg { font: 12px system-ui, sans-serif; max-width: 100%; }
.caveat { background: #fff4d6; border-left: 4px solid #e69f00; padding: 0.5em 1em; }
.legend span { margin-right: 1.2em; white-space: nowrap; }
.legend i { display: inline-block; width: 0.8em; height: 0.8em; margin-right: 0.3em; }
"""


def write_report(evaluations: Mapping[str, Evaluation], path: PathLike, force: bool) -> None:
    """The first method is drawn in detail, beside the best of the others if there are any."""
    (name, first), *others = evaluations.items()
    drawn = dict([(name, first), *sorted(others, key=lambda item: -item[1].r)[:1]])
    colours = {method: colour(i) for i, method in enumerate(evaluations)}
    title = f"Decoding {first.recording}"
    caveats = first.data_caveats if others else first.caveats
    gate = first.gate_effect and first.gate_effect.described(first.model.target_spec)
    sections = [
        f"<h1>{escape(title)}</h1>",
        *(f'<p class="caveat">{escape(caveat)}</p>' for caveat in caveats),
        "<h2>Scores</h2>",
        _table(methods_table(evaluations)),
        "<p>Means over the coordinates that move, with 95% block-bootstrap intervals. Chance is "
        "the r that 95% of time shifts of the targets stay below. Q² is not centred, so an "
        "offset in the coordinates inflates it. Frames that were not ok count as they were "
        "emitted.</p>",
        f"<p>With the gate, {escape(gate)}.</p>" if gate else "",
        "<h2>Each target</h2>",
        legend(colours),
        *(_scores_by_target(evaluations, score) for score in ("r", "q2")),
        f"<h3>Each coordinate: {escape(name)}</h3>",
        _table(coordinates_table(first)),
        "<h2>Decoded against recorded</h2>",
        "<p>The first method, and the best of the others.</p>" * (len(others) > 1),
        legend({"recorded": RECORDED_COLOUR} | {method: colours[method] for method in drawn}),
        *(
            _paths(target, columns, {colours[method]: e for method, e in drawn.items()})
            for target, columns in _moving_targets(first)[:MOST_TARGETS_DRAWN]
        ),
        f"<h2>What {escape(name)} relies on</h2>",
        "<p>How much the predictions change when each part of the tensor is taken away.</p>",
        importance_charts(first.model),
        f"<p>Chosen by cross-validation: {escape('; '.join(first.model.training.choices))}.</p>",
        *(factor_charts(evaluation.model) for evaluation in evaluations.values()),
    ]
    page = (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style>{''.join(sections)}</html>"
    )
    with atomic_file(path, force) as file:
        file.write(page.encode(errors="replace"))


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row('th', table[0])}{''.join(row('td', cells) for cells in table[1:])}</table>"


def _moving_targets(evaluation: Evaluation) -> list[tuple[Target, slice]]:
    moving = moves(evaluation.recorded[~np.isnan(evaluation.recorded).any(axis=1)])
    return [
        (t, c)
        for t, c in columns_of(evaluation.model.target_spec.targets).items()
        if moving[c].any()
    ]


def _scores_by_target(evaluations: Mapping[str, Evaluation], score: str) -> str:
    """The paper's figure 2."""
    targets = _moving_targets(next(iter(evaluations.values())))
    series = {
        method: np.array([mean_score(e.scores[score].values[columns]) for _, columns in targets])
        for method, e in evaluations.items()
    }
    label = SCORE_LABELS[score]
    return bar_chart(label, [target.name for target, _ in targets], series, "target", label)


def _paths(target: Target, columns: slice, by_colour: Mapping[str, Evaluation]) -> str:
    """The paper's figure 3, from the first ok frame at which the movement is known."""
    first = next(iter(by_colour.values()))
    hop = first.model.features.hop_seconds
    start = int(((first.decoded.status == "ok") & ~np.isnan(first.recorded).any(axis=1)).argmax())
    tracks: Sequence[tuple[Array, str]] = [
        *(
            (e.decoded.position[start:, columns], stroke)
            for stroke, e in list(by_colour.items())[::-1]
        ),
        (first.recorded[start:, columns], RECORDED_COLOUR),
    ]
    tracks = [(values[: round(TRACE_SECONDS / hop)], stroke) for values, stroke in tracks]
    seconds = (start + np.arange(len(tracks[0][0]))) * hop
    charts = [f"<h3>{escape(target.name)}</h3>"]
    for axis, name in enumerate(target.coordinates):
        lines = [(seconds, values[:, axis], stroke) for values, stroke in tracks]
        charts.append(line_chart(name, lines, "seconds", target.unit, (980, 170)))
    for a, b in [(0, 1), (0, 2), (1, 2)] * target.is_marker:
        shown = slice(0, round(PATH_SECONDS / hop), first.model.features.hops_per_bin)
        lines = [(values[shown, a], values[shown, b], stroke) for values, stroke in tracks]
        labels = [f"{'xyz'[axis]} {target.unit}" for axis in (a, b)]
        title = f"The first {min(PATH_SECONDS, len(seconds) * hop):.0f} s"
        charts.append(line_chart(title, lines, labels[0], labels[1], (326, 290)))
    return "".join(charts)
