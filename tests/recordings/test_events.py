"""Events and electrodes, and recordings that are made in Python."""

import datetime
import json
from dataclasses import replace

import mne
import numpy as np
import pynwb
import pytest

import motion_exports
import rtdecode
from amplifier_files import write_edf
from motion_exports import write_rows
from rtdecode import Event, RtdecodeError, read_recording, recording_from_arrays
from rtdecode.recordings.description import Channel, Description
from rtdecode.recordings.samples import Stretches
from rtdecode.recordings.signal_formats.nwb import events_in
from support import write_xdf

COUNTS = np.random.default_rng(0).integers(-2000, 2000, (3, 4, 500))
TIMES = 50 + np.arange(2000) / 500
QUICK = {"try_baseline": False, "features": rtdecode.FeatureSettings(blocks=("power",))}


def edf(path):
    return write_edf(path, [(f"POL G{n + 1}", "uV", counts) for n, counts in enumerate(COUNTS)])


@pytest.fixture
def xdf(tmp_path):
    def stream(name, kind, values, times, n=1, rate=0.0, **flags):
        text = isinstance(values[0][0], bytes)
        header = Description(
            name, kind, rate, (Channel(),) * n, "string" if text else "int32", **flags
        )
        return header, np.array(values, object if text else int), np.array(times)

    amplifier = Description("amp", "EEG", 500.0, (Channel("G1"), Channel("TRIG")))
    trigger = np.where((TIMES >= 53) & (TIMES < 53.5), 9, 0)
    return write_xdf(
        tmp_path / "a.xdf",
        (amplifier, np.c_[COUNTS[0].ravel(), trigger], TIMES),
        stream("cues", "Markers", [[b"go", b"left"], [b"\x1b[2Jstop", b""]], [51, 52.5], n=2),
        stream("codes", "Markers", [[12]], [52]),
        stream("rtdecode-log", "Markers", [[b"note: hello"]], [50.5], decoded=True),
        stream("cursor", "rtdecode.task", [[1], [2]], [50, 50.02], rate=50.0, decoded=True),
    )


def test_xdf_text_codes_and_triggers_are_events(xdf):
    recording = read_recording(xdf)
    assert recording.events == (
        Event(50.5, 0, "note: hello", "rtdecode-log"),
        Event(51, 0, "go left", "cues"),
        Event(52, 0, "12", "codes"),
        Event(52.5, 0, "\x1b[2Jstop", "cues"),
        Event(53, 0.5, "9", "TRIG"),
    )
    assert (recording.channels, recording.targets) == (("G1",), ("TRIG", "codes", "cursor"))
    assert [event.onset for event in recording.pick(["G1"]).crop(1, 2.5).events] == [51, 52]
    assert [event.onset for event in recording.crop(3.25).events] == [53]


def test_info_counts_events_and_shows_their_labels_as_text(xdf, cli, tmp_path):
    table = write_rows(
        tmp_path / "e.csv", [["Onset (ms)", "Duration (ms)", "Label"], [500, 400, "bad"]]
    )
    output = cli("info", xdf, "--events", table)[1]
    assert "2 in cues: 'go left' (1), '\\x1b[2Jstop' (1)" in output
    assert "0.4 s are marked bad" in output
    assert "TRIG (a trigger, by its name)" in output
    summary = json.loads(cli("info", xdf, "--json")[1])
    assert summary["events"]["codes"] == {"count": 1, "labels": {"12": 1}}


def test_bids_events_electrodes_and_the_start_of_its_motion(tmp_path):
    folder = tmp_path / "sub-1/ieeg"
    folder.mkdir(parents=True)
    edf(folder / "sub-1_task-reach_ieeg.edf")
    events = [["onset", "duration", "trial_type", "value"], [1.5, "n/a", "go", 1], [2, 1, "n/a", 7]]
    write_rows(folder / "sub-1_task-reach_events.tsv", events, "\t")
    write_rows(folder / "sub-1_task-other_events.tsv", events[:2], "\t")
    places = [
        ["name", "x", "y", "z"],
        ["G1", 1, 2, 3],
        ["G2", "n/a", "n/a", "n/a"],
        ["H1", 0, 0, 1],
    ]
    write_rows(folder / "sub-1_space-ACPC_electrodes.tsv", places, "\t")
    (folder / "sub-1_space-ACPC_coordsystem.json").write_text('{"iEEGCoordinateUnits": "cm"}')
    recording = read_recording(tmp_path)
    assert [(e.onset, e.duration, e.label) for e in recording.events] == [
        (1.5, 0, "go"),
        (2, 1, "7"),
    ]
    assert recording.electrodes == {"POL G1": (10, 20, 30)}

    motion, _ = motion_exports.bids_motion(tmp_path, {"wrist": np.ones((9, 3))})
    scans = [["filename", "acq_time"], ["ieeg/sub-1_task-reach_ieeg.edf", "2020-01-01T10:00:00"]]
    scans.append([f"motion/{motion.name}", "2020-01-01T10:00:01.250"])
    write_rows(tmp_path / "sub-1/sub-1_scans.tsv", scans, "\t")
    assert read_recording(tmp_path, motion=motion).track("wrist").timestamps[0] == 1.25


@pytest.mark.filterwarnings("ignore:AnnotationSeries is deprecated")
def test_nwb_trials_invalid_times_annotations_and_electrodes(tmp_path):
    file = pynwb.NWBFile("made up", "1", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    group = file.create_electrode_group("grid", "", "cortex", file.create_device("amplifier"))
    for location, x in (("finger area", 10_000.0), ("M1", np.nan), ("EKG", 0.0)):
        file.add_electrode(group=group, location=location, x=x, y=20_000.0, z=30_000.0)
    region = file.create_electrode_table_region([0, 1, 2], "all")
    file.add_acquisition(
        pynwb.ecephys.ElectricalSeries(
            name="ecog", data=COUNTS.reshape(3, -1).T, electrodes=region, timestamps=TIMES
        )
    )
    file.add_trial_column("side", "")
    file.add_trial_column("target", "")
    file.add_trial(start_time=51.0, stop_time=52.0, side="left", target=3)
    file.add_invalid_time_interval(start_time=52.0, stop_time=52.5, tags=["chewing"])
    file.add_acquisition(pynwb.misc.AnnotationSeries(name="notes", data=["hi"], timestamps=[53.0]))
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
        io.write(file)
    recording = read_recording(tmp_path / "a.nwb")
    assert recording.events == (
        Event(51, 1, "trial left target=3", "trials"),
        Event(52, 0.5, "bad chewing", "invalid_times"),
        Event(53, 0, "hi", "notes"),
    )
    assert (recording.electrodes, recording.left_out) == (
        {"ch1": (10, 20, 30)},
        {"ch3": "of type EKG"},
    )


def test_electrodes_from_mne_and_from_a_table(tmp_path):
    raw = mne.io.RawArray(
        np.ones((2, 99)), mne.create_info(["a", "b"], 500, "ecog"), verbose="error"
    )
    raw.info["chs"][1]["loc"][:3] = 0.01, 0.02, 0.04
    assert read_recording(raw).electrodes == {"b": (10, 20, 40)}

    (table := tmp_path / "grid.csv").write_text(
        "Left grid\nLabel;X (cm);Y (cm)\ng1;1,5;2\nG3;3;4\n"
    )
    recording = read_recording(edf(tmp_path / "a.edf"), electrodes=table)
    assert recording.electrodes == {"POL G1": (15, 20, 0), "POL G3": (30, 40, 0)}
    assert "no position for POL G2" in recording.notes[0]
    with pytest.raises(RtdecodeError, match="places none of the channels"):
        read_recording(raw, electrodes=table)
    table.write_text("name,x,y,z\nG1,1,2mm,3\n")
    with pytest.raises(RtdecodeError, match="y of G1 is '2mm'"):
        read_recording(raw, electrodes=table)


@pytest.fixture(scope="module")
def trial():
    return rtdecode.Simulation(40, 8, 500, seed=1).recording()


def test_nothing_in_a_bad_span_reaches_the_model(trial):
    marked = replace(trial, events=(Event(10, 8, "BAD_stimulation", "notes"),))
    samples, wrist = trial.samples.copy(), trial.track("wrist")
    samples[5000:9000] = samples[15000:19000, ::-1] * 1.5
    model = rtdecode.train(marked, "pls", targets=["wrist"], **QUICK)
    other = rtdecode.train(replace(marked, samples=samples, tracks=(wrist,)), "pls", **QUICK)
    assert model.training.cv_r == other.training.cv_r
    np.testing.assert_array_equal(model.alignment.centre, other.alignment.centre)
    assert model.training.seconds < 32
    assert "8.0 s of simulation 1 are marked bad (BAD_stimulation)" in " ".join(
        model.training.notes
    )
    with pytest.raises(RtdecodeError, match="All of simulation 1 is marked bad"):
        rtdecode.train(marked.crop(11, 17), "pls")


def test_arrays_with_units_pool_with_a_file_and_the_model_keeps_electrodes_and_up(trial, tmp_path):
    wrist, places = trial.track("wrist"), {"ch2": (1.0, 2.0, 3.0)}
    arrays = recording_from_arrays(
        trial.samples[10_000:] / 1e6,
        500,
        {"wrist": wrist.values / 1000},
        timestamps=trial.timestamps[10_000:],
        target_timestamps=wrist.timestamps,
        units="m",
        signal_unit="V",
        electrodes=places,
    )
    np.testing.assert_allclose(arrays.track("wrist").values, wrist.values)
    np.testing.assert_allclose(next(arrays.blocks())[0], trial.samples[10_000:], rtol=1e-6)
    first = replace(trial.crop(stop=20), up="y")
    model = rtdecode.train([first, arrays], "pls", targets=["wrist"], **QUICK)
    rtdecode.save_model(model, tmp_path / "m.rtd")
    updated = rtdecode.update(rtdecode.load_model(tmp_path / "m.rtd"), replace(trial, tracks=()))
    assert (updated.electrodes, updated.up) == (places, "y")


def test_after_crop_there_is_a_sample_for_each_timestamp(trial, tmp_path):
    for whole in (trial, read_recording(edf(tmp_path / "a.edf"))):
        part = whole.crop(1, 3).crop(0.5)
        assert len(part.samples) == len(part.timestamps) == 750
        np.testing.assert_array_equal(part.samples[:], whole.samples[750:1500])


def test_stretches_slice_like_the_array_that_they_stand_for():
    rng, whole = np.random.default_rng(0), np.arange(200).reshape(100, 2)
    parts = [slice(3, 10), slice(10, 10), slice(40, 41), slice(50, 99)]
    stretches = Stretches([(whole, rows) for rows in parts])
    expected = np.vstack([whole[rows] for rows in parts])
    for start, stop, step in rng.integers([-70, -70, -3], [70, 70, 4], (300, 3)):
        rows = slice(start, stop, step or None)
        np.testing.assert_array_equal(stretches[rows], expected[rows])


@pytest.mark.skipif(not hasattr(pynwb.NWBFile, "create_events_table"), reason="needs pynwb 4")
def test_nwb_tables_of_events_and_series_of_intervals():
    file = pynwb.NWBFile("made up", "1", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    table = file.create_events_table(name="rewards", description="")
    table.add_column("kind", "")
    table.add_row(timestamp=2.0, kind="juice")
    file.add_acquisition(
        pynwb.misc.IntervalSeries(name="hold", data=[1, -1], timestamps=[3.0, 4.5])
    )
    assert set(events_in(pynwb, file, [])) == {
        Event(2, 0, "juice", "rewards"),
        Event(3, 1.5, "hold", "hold"),
    }
