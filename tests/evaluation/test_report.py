import csv
import datetime
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import rtdecode
from rtdecode.evaluation.report import charts
from rtdecode.evaluation.report.document import Chart, Section
from rtdecode.evaluation.report.export import inline_svg
from rtdecode.evaluation.report.model_charts import electrodes_figure
from rtdecode.evaluation.report.movement_charts import scores_figure, trajectory_figure
from rtdecode.evaluation.report.report import Report, write_report
from rtdecode.evaluation.report.trial_charts import average_paths_figure
from rtdecode.evaluation.scores.tables import Column, Table
from rtdecode.recordings.operator_log import LOG_STREAM, with_marks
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
    assert not attributes & {"src", "href"}
    assert not re.search(r'http|(url\(|href=")(?!#)', html)
    assert any("simulated" in text for text in texts)
    assert f"Decoding {name}" in texts

    differences, scores, _, *trajectories, traces, electrodes, importance = [
        parsed(s)[2] for s in re.findall("(?s)<svg.*?</svg>", html)
    ]
    assert name in differences
    assert any(name in text for text in traces)
    assert {"1", "24"} <= set(electrodes)  # without the long start that they share
    assert len(trajectories) == len(targets) - 1  # the shoulder never moves
    assert {name, name + "wrist"} <= set(scores)  # in the legend, and beneath a bar
    assert any(name + "wrist_x" in texts for texts in trajectories)
    assert set(channels) & set(importance)


def test_the_figures_show_the_evaluation(evaluation):
    worse = replace(
        evaluation,
        scores=evaluation.scores | {"r": replace(evaluation.scores["r"], values=np.zeros(12))},
    )
    evaluations = {"first": evaluation, "worse": worse, "better": evaluation}
    figure = trajectory_figure(evaluations, evaluation.model.target_spec.targets[1])
    assert [t.get_text() for t in figure.legends[0].get_texts()] == ["recorded", "first", "better"]
    _, decoded, recorded = figure.axes[2].lines
    frames = np.searchsorted(evaluation.seconds, decoded.get_xdata())
    assert len(frames) == len(evaluation.recorded)
    np.testing.assert_array_equal(decoded.get_ydata(), evaluation.decoded.position[frames, 5])
    np.testing.assert_array_equal(recorded.get_ydata(), evaluation.recorded[frames, 5])

    bars = scores_figure(evaluations).axes[0].patches[0].get_xy()[1::4, 1]
    np.testing.assert_allclose(bars, evaluation.scores["r"].values[3:].reshape(-1, 3).mean(axis=1))
    wrist = scores_figure(evaluations).axes[0].collections[0].get_segments()[1][:, 1]
    assert tuple(wrist) == evaluation.scores["r"].over(slice(6, 9))[1:]


def test_the_report_says_what_it_is_about(model, unseen):
    evaluation = rtdecode.evaluate(model, unseen.crop(start=5).crop(5, 25))
    facts = dict(rtdecode.make_report(evaluation, "arm.rtd").sections[0].parts[0].rows)
    assert facts["Model"].startswith("arm.rtd: method auto, trained on")
    assert facts["Recording"] == "simulation 4 (simulated)"
    assert facts["Span"].startswith("10.0 to 30.0 s")
    assert f"{evaluation.decoded.status_counts['warming_up']} warming_up" in facts["Frames"]
    assert facts["Report made"].startswith(str(datetime.date.today().year))


def with_a_mark(recording, channel):
    mark = rtdecode.Event(0.0, 0.0, f'marked bad: ["{channel}"]', LOG_STREAM)
    return with_marks(replace(recording, events=(mark,)))


def test_the_report_has_every_note_of_the_terminal(cli, model, model_path, unseen, monkeypatch):
    leading = model.channels[model.mapping.importance.channels.argmax()]
    samples = unseen.samples.copy()
    samples[round(15 * unseen.rate) : round(17 * unseen.rate)] = np.nan
    damaged = replace(unseen, samples=samples, notes=("The file is cut short.",)).crop(stop=20)
    recording = with_a_mark(damaged, leading)
    monkeypatch.setattr("rtdecode.read_recording", lambda *_, **__: recording)
    monkeypatch.setattr("rtdecode.evaluation.report.page.inline_svg", lambda *_: "")
    _, output, errors = cli("evaluate", model_path, "a.xdf", "--report", "a.html")

    notes = re.findall("Warning: (.*)", errors)
    notes += [line.strip() for line in output.partition("Frames:")[2].splitlines()[1:]]
    for expected in ("cut short", f"{leading} (marked bad by hand)", "not ok: ", "simulated"):
        assert any(expected in note for note in notes)
    texts = parsed(Path("a.html").read_text(encoding="utf-8"))[2]
    assert set(notes) <= set(texts)
    assert re.search(rf"Leading channels: {leading} \(\d+%, masked here\)", "".join(texts))
    assert texts[texts.index("Often masked here") + 1] == f"{leading} (marked bad by hand)"


def test_a_marked_channel_is_named_even_if_no_frame_is_ok(model, unseen):
    decoded = rtdecode.decode(model, with_a_mark(unseen, "ch2").crop(stop=0.5))
    assert "ok" not in decoded.status_counts
    assert decoded.often_masked == {"ch2": "marked bad by hand"}


def test_one_model_is_not_called_by_its_method_and_its_scores_share_a_scale(model, unseen):
    events = tuple(rtdecode.Event(3.0 + 2 * i, 1, "reach", "cues") for i in range(4))
    evaluation = rtdecode.evaluate(model, replace(unseen, events=events).crop(stop=12))
    wrist = model.target_spec.targets[2]

    def legend(figure):
        return [text.get_text() for text in figure.legends[0].get_texts()]

    assert not any("auto" in section.title for section in rtdecode.make_report(evaluation).sections)
    assert legend(trajectory_figure({"auto": evaluation}, wrist)) == ["recorded", "decoded"]
    assert legend(average_paths_figure(evaluation, wrist)) == ["reach", "decoded", "recorded"]
    assert len({panel.get_ylim() for panel in scores_figure({"auto": evaluation}).axes}) == 1


def test_importance_is_drawn_where_the_electrodes_are(model):
    electrodes = {name: (-10.0 * i, 0.0, 0.0) for i, name in enumerate(model.channels)}
    discs = electrodes_figure(replace(model, electrodes=electrodes)).axes[0].patches
    discs = discs[: len(model.channels)]
    assert (np.diff([disc.center[0] for disc in discs]) < 0).all()
    darkest = np.argmin([sum(disc.get_facecolor()) for disc in discs])
    assert darkest == model.mapping.importance.channels.argmax()


def test_a_long_line_keeps_its_peaks_and_its_breaks():
    y = np.zeros(100_001)
    y[[777, 50_001, 99_999]] = 5, np.nan, -3
    _, (panel,) = charts.new_figure([(2.2, 1)])
    charts.draw_lines(panel, {"black": (np.arange(len(y)), y)})
    assert len(x := panel.lines[0].get_xdata()) <= 3000
    assert {777, 50_001, 99_999} <= set(x)


def test_the_tables_are_saved_in_full_and_labels_stay_text(model, unseen, tmp_path):
    labels = ['=HYPERLINK("x")', "<script>a;=b", "$\\frac{$"]
    events = tuple(rtdecode.Event(3.0 + 2 * i, 1, labels[i % 3], "cues") for i in range(15))
    evaluation = rtdecode.evaluate(model, replace(unseen, events=events))
    report = rtdecode.make_report(evaluation)
    trials = replace(report, sections=[s for s in report.sections if s.title == "Trials"])
    trials.write(tmp_path / "report.html")
    tags, attributes, texts = parsed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "script" not in tags
    assert not attributes & {"src", "href"}
    assert set(labels) <= set(texts)

    trials.export(tmp_path / "out", "svg")
    drawing = ElementTree.parse(tmp_path / "out" / "average-paths-wrist.svg")
    assert set(labels) <= set(drawing.getroot().itertext())
    tables = {}
    for path in (tmp_path / "out").glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            tables[path.stem] = list(csv.DictReader(file))
        names = {row["condition"] for row in tables[path.stem]}
        assert names == {"'" + labels[0], "<script>a =b", labels[2]}
    assert set(tables) == {"conditions", "trials", "average-paths"}
    assert [float(row["RMSE, mm"]) for row in tables["trials"]] == [
        trial.scores["rmse"] for trial in evaluation.trials
    ]
    saved = [float(tables["conditions"][0][column]) for column in ("r", "r low", "r high")]
    assert tuple(saved) == evaluation.conditions[labels[2]].scores["r"].over()


@pytest.mark.parametrize(
    ("kind", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG"), ("svg", b"<?x")]
)
def test_saved_files_stay_in_their_folder_and_replace_nothing(kind, start, tmp_path):
    def draw():
        return charts.new_figure([(1.0, 1)])[0]

    parts = [Chart("../a", "", draw), Chart("A?", "", draw), Table("b", [Column("x")], [[1]])]
    report = Report("", [Section("", parts)])
    files = report.export(tmp_path, kind)
    assert files == [tmp_path / name for name in (f"a.{kind}", f"A-2.{kind}", "b.csv")]
    assert files[0].read_bytes().startswith(start)
    files[0].unlink()
    with pytest.raises(rtdecode.RtdecodeError, match="exists"):
        report.export(tmp_path, kind)
    with pytest.raises(rtdecode.RtdecodeError, match="in use as an input"):
        report.export(tmp_path, kind, force=True, keep=[files[2]])
    assert not files[0].exists()


def test_the_command_exports_into_an_empty_folder_only(cli, model_path, unseen_path, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "trials.csv").write_text("onset,duration,label\n2,1,a\n3,1,a\n")
    command = "evaluate", model_path, unseen_path, "--stop", 6, "--export", "out"
    assert "not empty" in cli(*command)[2]
    assert "in use as an input" in cli(*command, "--events", "out/trials.csv", "--force")[2]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["trials.csv"]


def test_a_thousand_bars_make_a_small_chart_whose_labels_do_not_collide():
    figure, (panel,) = charts.new_figure([(2.2, 1)])
    names = [f"ECOG_{i}" for i in range(1024)]
    charts.draw_bars(panel, names, np.random.default_rng(0).normal(0, 0.1, (3, 1024)))
    assert len(inline_svg(lambda: figure, "bars")) < 200_000
    figure.draw_without_rendering()
    boxes = np.array([text.get_window_extent().intervalx for text in panel.get_xticklabels()])
    assert len(boxes) > 5
    assert (boxes[1:, 0] > boxes[:-1, 1]).all()
    assert boxes[-1, 1] < figure.bbox.width


def test_matplotlib_is_not_imported_until_a_report_is_written():
    code = "import sys, rtdecode.evaluation.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
