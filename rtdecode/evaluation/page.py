"""The report's HTML: scores, the paper's two figures, and what the model relies on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape

import matplotlib.style
import numpy as np

from rtdecode.evaluation.model_charts import factor_figures, importance_figure, importance_shares
from rtdecode.evaluation.movement_charts import moving_targets, scores_figure, trajectory_figure
from rtdecode.evaluation.scoring import Evaluation
from rtdecode.evaluation.svg import inline_svg
from rtdecode.evaluation.tables import Table, coordinates_table, methods_table
from rtdecode.model.model import Model

MOST_TARGETS_DRAWN = 12
MOST_CHANNELS_NAMED = 8

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 1000px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2em 0.7em; text-align: right; border-bottom: 1px solid #eee; }
th:first-child, td:first-child { text-align: left; }
svg { display: block; width: 100%; }
.caveat { background: #fff4d6; border-left: 4px solid #e69f00; padding: 0.5em 1em; }
"""


def html_page(evaluations: Mapping[str, Evaluation], reword: Callable[[str], str]) -> str:
    """The whole report, as described in `write_report`."""
    name, first = next(iter(evaluations.items()))
    title = escape(f"Decoding {first.recording}")
    caveats = first.data_caveats if len(evaluations) > 1 else first.caveats
    with matplotlib.style.context("default"):  # whatever the user's matplotlibrc says
        sections = [
            f"<h1>{title}</h1>",
            *(f'<p class="caveat">{escape(reword(caveat))}</p>' for caveat in caveats),
            *_scores(evaluations),
            *_trajectories(evaluations),
            *_importance(name, first.model),
        ]
        for evaluation in evaluations.values():
            sections += _factors(evaluation.model)
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style>{''.join(sections)}</html>"
    )


def _scores(evaluations: Mapping[str, Evaluation]) -> Iterator[str]:
    name, first = next(iter(evaluations.items()))
    yield "<h2>Scores</h2>"
    yield _table(methods_table(evaluations))
    yield (
        "<p>Means over the coordinates that move, with 95% block-bootstrap intervals. Chance is "
        "the r that 95% of time shifts of the targets stay below. Q² is not centred, so an "
        "offset in the coordinates inflates it. Frames that were not ok are scored with the "
        "position that they held.</p>"
    )
    if first.gate_effect and (effect := first.gate_effect.described(first.model.target_spec)):
        yield f"<p>With the gate, {escape(effect)}.</p>"
    yield "<h2>Each target</h2>"
    yield inline_svg(scores_figure(evaluations), "r and Q² for each target")
    yield f"<h3>Each coordinate: {escape(name)}</h3>"
    yield _table(coordinates_table(first))


def _trajectories(evaluations: Mapping[str, Evaluation]) -> Iterator[str]:
    yield "<h2>Decoded against recorded</h2>"
    if len(evaluations) > 2:
        yield "<p>The first method, and the best of the others.</p>"
    for target in list(moving_targets(next(iter(evaluations.values()))))[:MOST_TARGETS_DRAWN]:
        yield f"<h3>{escape(target.name)}</h3>"
        figure = trajectory_figure(evaluations, target)
        yield inline_svg(figure, f"Decoded and recorded movement of {target.name}")


def _importance(method: str, model: Model) -> Iterator[str]:
    shares = importance_shares(model)[0]
    order = np.argsort(-shares)[:MOST_CHANNELS_NAMED]
    leading = ", ".join(f"{model.channels[c]} ({shares[c]:.0%})" for c in order)
    yield f"<h2>What {escape(method)} relies on</h2>"
    yield "<p>How much the predictions change when each part of the tensor is taken away.</p>"
    yield inline_svg(importance_figure(model), "The importance of each channel, band and lag")
    yield f"<p>Leading channels: {escape(leading)}.</p>"
    yield f"<p>Chosen by cross-validation: {escape('; '.join(model.training.choices))}.</p>"


def _factors(model: Model) -> Iterator[str]:
    if figures := factor_figures(model):
        yield f"<h2>The factors of {escape(model.training.method)}</h2>"
        yield (
            "<p>Each factor has unit length and applies to standardised features. Factor 1 has "
            "the largest weight.</p>"
        )
    for coordinate, figure in figures.items():
        yield inline_svg(figure, f"The factors of {coordinate}")


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row('th', table[0])}{''.join(row('td', cells) for cells in table[1:])}</table>"
