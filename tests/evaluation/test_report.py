import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest

import rtdecode
from rtdecode.evaluation import charts
from rtdecode.evaluation.movement_charts import scores_figure, trajectory_figure
from rtdecode.evaluation.report import write_report
from rtdecode.evaluation.svg import inline_svg
from support import changed


@pytest.fixture(scope="module")
def evaluation(model, unseen):
    return rtdecode.evaluate(model, unseen)


def parsed(html):
    """The tags, the attributes' names and the texts."""
    tags, attributes, texts = [], set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, found: (tags.append(tag), attributes.update(dict(found)))
    parser.handle_data = texts.append
    parser.feed(html)
    return tags, attributes, texts


def test_the_report_is_self_contained_and_names_stay_text(evaluation, tmp_path):
    name, model = '_<script>&"$\\x$手ह', evaluation.model
    targets = tuple(replace(t, name=name + t.name, unit=name) for t in model.target_spec.targets)
    channels = tuple(name + channel for channel in model.channels)
    renamed = changed(
        changed(model, "mapping.target_spec", targets=targets), "recipe.montage", channels=channels
    )
    evaluation = replace(evaluation, model=renamed, recording=name)
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        write_report({"auto": evaluation, name: evaluation}, tmp_path / "report.html", False)

    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    tags, attributes, texts = parsed(html)
    assert "script" not in tags
    assert not attributes & {"src", "href", "xlink:href"}
    assert not re.search(r"http|url\((?!#)", html)
    assert any("simulated" in text for text in texts)
    assert f"Decoding {name}" in texts

    scores, *trajectories, importance = [
        parsed(s)[2] for s in re.findall("(?s)<svg.*?</svg>", html)
    ]
    assert len(trajectories) == len(targets) - 1  # the shoulder never moves
    assert {name, name + "wrist"} <= set(scores)  # in the legend, and beneath a bar
    assert any(name + "wrist_x" in texts for texts in trajectories)
    assert set(channels) & set(importance)


def test_the_figures_show_the_evaluation(evaluation, tmp_path):
    worse = replace(
        evaluation, scores=evaluation.scores | {"r": replace(evaluation.scores["r"], mean=0)}
    )
    evaluations = {"first": evaluation, "worse": worse, "better": evaluation}
    figure = trajectory_figure(evaluations, evaluation.model.target_spec.targets[1])
    assert [t.get_text() for t in figure.legends[0].get_texts()] == ["recorded", "first", "better"]
    _, decoded, recorded = figure.axes[2].lines
    frames = np.round(decoded.get_xdata() / evaluation.model.features.hop_seconds).astype(int)
    np.testing.assert_array_equal(decoded.get_ydata(), evaluation.decoded.position[frames, 5])
    np.testing.assert_array_equal(recorded.get_ydata(), evaluation.recorded[frames, 5])

    bars = scores_figure(evaluations).axes[0].patches[0].get_xy()[1::4, 1]
    np.testing.assert_allclose(bars, evaluation.scores["r"].values[3:].reshape(-1, 3).mean(axis=1))
    figure.savefig(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_thousand_bars_make_a_small_chart_whose_labels_do_not_collide():
    figure, (panel,) = charts.new_figure([(2.2, 1)])
    names = [f"ECOG_{i}" for i in range(1024)]
    charts.draw_bars(panel, names, np.random.default_rng(0).normal(0, 0.1, (3, 1024)))
    assert len(inline_svg(figure, "bars")) < 200_000
    figure.draw_without_rendering()
    boxes = np.array([text.get_window_extent().intervalx for text in panel.get_xticklabels()])
    assert len(boxes) > 5
    assert (boxes[1:, 0] > boxes[:-1, 1]).all()
    assert boxes[-1, 1] < figure.bbox.width


def test_matplotlib_is_not_imported_until_a_report_is_written():
    code = "import sys, rtdecode.evaluation.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
