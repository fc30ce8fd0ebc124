"""Subjects and dates, and one model over many days."""

import csv
import datetime
import json
from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from fakes import faked
from rtdecode import RtdecodeError
from rtdecode.evaluation.report.study_sections import study_figure
from rtdecode.recordings import bids
from rtdecode.recordings.subjects import distinct_names
from rtdecode.streaming.replay import RecordingPublisher, Replay
from rtdecode.streaming.session import Outputs, Session
from support import CHANNELS, RATE, changed


@pytest.fixture(scope="module")
def own(model):
    return changed(model, "training", subjects=("P1",))


@pytest.mark.parametrize(
    ("paths", "taken", "names"),
    [
        (["home/a/x.edf", "home/b/y.edf"], [], ["x.edf", "y.edf"]),
        (["Ann/mon/ieeg/x", "Ann/tue/ieeg/x"], [], ["mon/x", "tue/x"]),
        (["r/a/1/x", "r/a/2/x", "r/b/1/x"], [], ["a/1/x", "a/2/x", "b/1/x"]),
        (["a/x", "a/x"], [], ["x (1)", "x (2)"]),
        (["Ann/tue/x"], ["x"], ["tue/x"]),
    ],
)
def test_a_name_gets_only_the_folders_that_tell_it_apart(paths, taken, names):
    sources = [(parts[-1], tuple(parts[:-1])) for parts in (path.split("/") for path in paths)]
    assert distinct_names(sources, taken) == names


def test_bids_gives_the_subject_and_the_date(tmp_path):
    folder = tmp_path / "sub-P1" / "ses-2" / "ieeg"
    folder.mkdir(parents=True)
    path = folder / "sub-P1_ses-2_task-a_ieeg.edf"
    assert (bids.subject_of(path), bids.date_of(path)) == ("P1", "")
    (folder.parents[1] / "sub-P1_sessions.tsv").write_text(
        "session_id\tacq_time\nses-2\t2020-01-02"
    )
    scans = folder.parent / "sub-P1_ses-2_scans.tsv"
    for text, date in [("n/a", "2020-01-02"), ("2020-03-04T10:00:00", "2020-03-04")]:
        scans.write_text(f"filename\tacq_time\nieeg/{path.name}\t{text}")
        assert bids.date_of(path) == date


def test_no_name_is_taken_from_a_clinical_header(tmp_path):
    edfio = pytest.importorskip("edfio")
    noise = np.random.default_rng(0).standard_normal(2000)
    signals = [edfio.EdfSignal(noise, 1000, label="G1", physical_dimension="uV")]
    edfio.Edf(signals, patient=edfio.Patient(code="MRN1", name="Doe")).write(tmp_path / "a.edf")
    assert rtdecode.read_recording(tmp_path / "a.edf").subject == ""
    assert rtdecode.read_recording(tmp_path / "a.edf", subject=" sub-P1").subject == "P1"
    with pytest.raises(RtdecodeError, match="Write it as 2026-01-31"):
        rtdecode.read_recording(tmp_path / "a.edf", date="01/02/2026")


def test_subjects_are_mixed_only_on_request(own, calibration, daily_check):
    first = replace(calibration.crop(stop=15), subject="P1", name="ecog.edf", folders=("a", "mon"))
    second = replace(daily_check.crop(stop=15), subject="P2", name="ecog.edf", folders=("a", "tue"))
    for attempt in (lambda: rtdecode.train([first, second]), lambda: rtdecode.update(own, second)):
        with pytest.raises(RtdecodeError, match=r"different subjects: P1, P2.*`mix_subjects`"):
            attempt()
    both = [first, replace(second, date="2020-01-02")]
    training = rtdecode.train(both, "pls", mix_subjects=True, try_baseline=False).training
    assert (training.subjects, training.recorded_on) == (("P1", "P2"), ("2020-01-02",))
    assert training.recordings == ("mon/ecog.edf", "tue/ecog.edf")
    assert "is of the subject P2" in " ".join(rtdecode.decode(own, second).notes)
    assert not rtdecode.decode(own, replace(second, subject="p1")).notes


def test_a_session_refuses_another_subjects_model_and_its_recording_keeps_the_code(
    own, unseen, tmp_path
):

    with pytest.raises(RtdecodeError, match="P1, P2"):
        Session(own, Outputs(subject="P2"), print)
    with faked() as clock:
        stop, amplifier = (
            clock.Event(),
            RecordingPublisher(Replay(replace(unseen, subject="<P3>")), "amp"),
        )
        playing = clock.start(amplifier.run, stop)
        with (
            pytest.raises(RtdecodeError, match="P1, <P3>"),
            Session(own, Outputs(), print) as session,
        ):
            session.live("amp")
        with Session(own, Outputs(record=tmp_path / "a.xdf", mix_subjects=True), print) as session:
            session.live("amp").run(clock.Event(), 1)
        stop.set()
        playing.join()
        amplifier.close()
    read = rtdecode.read_recording(tmp_path / "a.xdf")
    assert read.subject == "<P3>"
    assert (datetime.date.today() - datetime.date.fromisoformat(read.date)).days in (0, 1)


def test_updates_go_by_date_and_both_models_are_scored_on_the_rest(
    own, calibration, daily_check, unseen
):
    days = [
        replace(unseen, name="c", date="2020-01-09"),
        replace(calibration.crop(stop=30), name="a", date="2020-01-01"),
        replace(daily_check, name="b", date="2020-01-02"),
    ]
    study = rtdecode.evaluate(own, days, update_seconds=20)
    first, second, third = study.days
    assert [day.recording for day in study.days] == ["a", "b", "c"]
    assert (first.update, first.updated.model) == ("", own)
    assert "a: The model was trained on about 100%" in " ".join(study.caveats)
    assert third.as_trained.span == third.updated.span == pytest.approx((20, 40))
    assert third.as_trained.r == rtdecode.evaluate(own, unseen.crop(20)).r
    assert [each.recordings for each in third.updated.model.training.history] == [("b",), ("c",)]
    assert second.update == second.updated.model.training.history[-1].kind
    drawn = study_figure(study).axes[0].lines[1]
    assert drawn.get_xydata().tolist() == [
        [0, first.updated.r],
        [1, second.updated.r],
        [8, third.updated.r],
    ]


def test_one_command_gives_the_rows_the_figure_and_every_caveat(cli, model_path, tmp_path):
    for folder, n_channels, seed in [("=mon", CHANNELS, 11), ("tue", 8, 12), ("wed", CHANNELS, 13)]:
        (tmp_path / folder).mkdir()
        rtdecode.Simulation(8, n_channels, RATE, seed=seed).write_xdf(
            tmp_path / folder / "ecog.xdf"
        )
    given = ("evaluate", model_path, "=mon/ecog.xdf", "tue/ecog.xdf", "wed/ecog.xdf")
    code, text, _ = cli(*given, "--export", "out", "--report", "a.html", "--subject", "P1")
    assert (code, "tue/ecog.xdf: It was not scored" in text) == (1, True)
    summary = json.loads(cli(*given, "--json", "--subject", "P1")[1])
    assert summary["model"]["name"] == model_path.name
    assert text.splitlines()[6:] == summary["caveats"]
    with (tmp_path / "out" / "recordings.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["recording"], row["subject"]) for row in rows[:1]] == [("'=mon/ecog.xdf", "P1")]
    assert (rows[1]["r"], float(rows[2]["r"])) == ("", summary["recordings"][2]["r"])
    assert (tmp_path / "out" / "days.pdf").stat().st_size > 5000


def test_a_day_that_the_update_would_use_up_names_the_setting(own, daily_check, unseen):
    study = rtdecode.evaluate(own, [unseen, daily_check.crop(stop=15)], update_seconds=20)
    assert "Lower `update_seconds`" in " ".join(study.caveats)
