"""Trackers' own exports."""

import re
from dataclasses import replace

import ezc3d
import h5py
import numpy as np
import pytest
from scipy.io import savemat

import motion_exports as exports
import rtdecode
from motion_exports import LAYOUTS, RATE, write_rows
from rtdecode import Event, RtdecodeError, read_recording
from rtdecode._core.targets import TargetSpec
from rtdecode.recordings.motion_formats.reading import read_motion

TIMES = np.arange(300) / RATE
WRIST = [300, 150, 900] + 50 * np.sin(TIMES[:, None] * [1, 2, 3])
WRIST[100:130] = np.nan
MARKERS = {"elbow": np.nan_to_num(WRIST, nan=400) / 2 + 10, "wrist": WRIST}
TEXTS = [each for each in LAYOUTS if each not in (exports.c3d, exports.deeplabcut_hdf5)]


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    path = tmp_path_factory.mktemp("brain") / "brain.mat"
    savemat(path, {"data": np.zeros((1500, 2)), "srate": 500})
    return path


def assert_is_the_trial(recording):
    assert [name.split(":")[-1] for name in recording.default_targets] == list(MARKERS)
    for name, expected in MARKERS.items():
        track = recording.track(name)
        assert (track.target.is_marker, track.target.unit) == (True, "mm")
        np.testing.assert_allclose(track.timestamps, TIMES, atol=1e-9)
        np.testing.assert_allclose(track.values, expected, atol=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_tracks(layout, brain, tmp_path):
    path, options = layout(tmp_path, MARKERS)
    assert_is_the_trial(read_recording(brain, motion=path, **options))


@pytest.mark.parametrize("layout", TEXTS)
def test_an_export_that_a_german_spreadsheet_saved_again(layout, brain, tmp_path):
    path, options = layout(tmp_path, MARKERS)
    delimiter = "," if path.suffix == ".csv" else "\t"
    rows = [
        line.replace(delimiter, ";").replace(".", ",") for line in path.read_text().splitlines()
    ]
    width = max(row.count(";") for row in rows)
    padded = "".join(row + ";" * (width - row.count(";")) + "\r\n" for row in rows)
    path.write_bytes(padded.encode("utf-8-sig"))
    assert_is_the_trial(read_recording(brain, motion=path, **options))


def test_one_simulated_trial_trains_to_the_same_score_in_every_layout(tmp_path):
    trial = rtdecode.Simulation(24, 8, 500, seed=1).recording()
    savemat(tmp_path / "brain.mat", {"data": trial.samples, "srate": trial.rate})
    spec = TargetSpec((trial.track("elbow").target, trial.track("wrist").target))
    poses = trial.positions(spec, np.arange(0, len(trial.timestamps), 500 // RATE))
    poses[500:540, 3:] = np.nan
    settings = {"try_baseline": False, "features": rtdecode.FeatureSettings(blocks=("power",))}
    scores = []
    for layout in LAYOUTS:
        path, options = layout(tmp_path, {"elbow": poses[:, :3], "wrist": poses[:, 3:]})
        recording = read_recording(tmp_path / "brain.mat", motion=path, **options)
        scores.append(rtdecode.train(recording, "pls", **settings).training.cv_r)
    assert scores[0] > 0.2
    np.testing.assert_allclose(scores, scores[0], atol=1e-4)


@pytest.mark.parametrize(
    ("layout", "up"),
    [("motive", "y"), ("vicon", "z"), ("qualisys", "z"), ("bids_motion", "y"), ("plain", "")],
)
def test_the_up_axis_is_the_vendors_unless_it_is_given(layout, up, brain, tmp_path):
    path, _ = getattr(exports, layout)(tmp_path, MARKERS)
    assert read_recording(brain, motion=path).up == up
    assert read_recording(brain, motion=path, up="-Y").up == "-y"
    with pytest.raises(RtdecodeError, match="`up` is 'north'"):
        read_recording(brain, motion=path, up="north")


@pytest.mark.parametrize("layout", ["motive", "vicon", "qualisys", "trc", "bids_motion", "c3d"])
def test_a_rate_or_a_unit_that_contradicts_the_file_is_refused(layout, tmp_path):
    path, _ = getattr(exports, layout)(tmp_path, MARKERS)
    with pytest.raises(RtdecodeError, match="another rate, 100 Hz"):
        read_motion(path, rate=120)
    with pytest.raises(RtdecodeError, match="not cm"):
        read_motion(path, unit="cm")


@pytest.mark.parametrize("layout", ["motive", "qualisys", "trc", "c3d"])
def test_an_export_that_is_cut_short_says_so_and_has_no_wrong_value(layout, tmp_path):
    path, _ = getattr(exports, layout)(tmp_path, MARKERS)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 3 // 4])
    motion = read_motion(path)
    assert "shorter than its header says" in motion.notes[0]
    (wrist,) = (track.values for track in motion.tracks if track.target.name == "wrist")
    np.testing.assert_allclose(wrist, WRIST[: len(wrist)], atol=1e-3)


def test_motive_keeps_rotations_and_a_bodys_markers_but_does_not_decode_them(brain, tmp_path):
    recording = read_recording(brain, motion=exports.motive(tmp_path, MARKERS)[0])
    assert recording.track("elbow_rotation_w").values[0] == 0.8
    np.testing.assert_allclose(recording.track("elbow:Marker1").values, MARKERS["elbow"] + 20)
    assert "1 unlabelled points" in recording.notes[0]


def test_vicon_sections_each_have_their_own_times(brain, tmp_path):
    path, _ = exports.vicon(tmp_path, MARKERS, first=101)
    recording = read_recording(brain, motion=path, motion_offset=-0.5)
    np.testing.assert_allclose(recording.track("wrist").timestamps, TIMES + 0.5)
    force = recording.track("Plate - Force_Fz")
    np.testing.assert_allclose(force.timestamps, 0.5 + np.arange(40) / 200)
    assert (force.target.unit, force.values[1, 0]) == ("N", 253.5)
    assert recording.track("LElbowAngles_Y").target.unit == "deg"
    assert recording.track("LEJC").set_aside
    assert recording.events == (Event(0.75, 0, "Left Grasp", "Events"),)


def test_qualisys_events(tmp_path):
    motion = read_motion(exports.qualisys(tmp_path, MARKERS)[0])
    assert motion.events == (Event(1.25, 0, "Grasp", "EVENT"),)


def test_opensim_angles_and_translations_are_no_markers(tmp_path):
    header = [["Coordinates"], ["version=1"], ["nRows=2"], ["inDegrees=yes"], [], ["endheader"]]
    names = ["time", "pelvis_tx", "pelvis_ty", "pelvis_tz", "arm_x", "arm_y", "arm_z"]
    rows = [*header, names, [0, *range(6)], [0.01, *range(6)]]
    tracks = read_motion(write_rows(tmp_path / "ik.mot", rows, "\t")).tracks
    assert [(t.target.name, t.target.unit) for t in tracks] == list(
        zip(names[1:], ["m"] * 3 + ["deg"] * 3, strict=True)
    )


def test_deeplabcut_in_one_picture_with_several_animals(tmp_path):
    rows = [
        ["scorer", *["net"] * 6],
        ["individuals", *["ann"] * 3, *["bob"] * 3],
        ["bodyparts", *["paw"] * 6],
        ["coords", *["x", "y", "likelihood"] * 2],
        [10, 1, 2, 0.9, 3, 4, 0.5],
        [11, 5, 6, 0.1, 7, 8, 0.9],
    ]
    path = write_rows(tmp_path / "a.csv", rows)
    with pytest.raises(RtdecodeError, match="`motion_rate`"):
        read_motion(path)
    tracks = read_motion(path, rate=50).tracks
    assert [t.target.name for t in tracks] == ["ann:paw_x", "ann:paw_y", "bob:paw_x", "bob:paw_y"]
    assert (tracks[0].target.unit, tracks[0].timestamps.tolist()) == ("px", [0.2, 0.22])
    nan = np.nan
    np.testing.assert_equal(
        np.hstack([t.values for t in tracks]), [[1, 2, nan, nan], [nan, nan, 7, 8]]
    )
    assert read_motion(path, rate=50, least_likelihood=0.3).tracks[2].values[0] == 3


def test_deeplabcut_in_pandas_fixed_format(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        group = file.create_group("df_with_missing")
        group.attrs.update(pandas_type=b"frame", nblocks=1, block0_items_nlevels=3)
        levels = ([b"net"], [0] * 3), ([b"paw"], [0] * 3), ([b"z", b"y", b"x"], [2, 1, 0])
        for n, (names, codes) in enumerate(levels):
            group[f"block0_items_level{n}"], group[f"block0_items_label{n}"] = (
                np.array(names),
                codes,
            )
        group["axis1"], group["block0_values"] = np.arange(300), WRIST
    np.testing.assert_array_equal(read_motion(tmp_path / "a.h5", rate=100).tracks[0].values, WRIST)


class Runs:
    def __reduce__(self):
        return print, ("ran",)


def test_nothing_that_is_pickled_in_an_hdf5_file_runs(tmp_path, capsys):
    path, _ = exports.deeplabcut_hdf5(tmp_path, MARKERS, pickled=[Runs()])
    with pytest.raises(RtdecodeError, match=r"refer to .*print"):
        read_motion(path, rate=100)
    assert not capsys.readouterr().out


def test_bids_motion_follows_its_latency_channel(tmp_path):
    rows = [["name", "component", "type", "tracked_point", "units"]]
    rows += [["t", "n/a", "LATENCY", "n/a", "s"], ["a", "x", "JNTANG", "elbow", "deg"]]
    write_rows(tmp_path / "sub-1_task-a_channels.tsv", rows, "\t")
    path = write_rows(tmp_path / "sub-1_task-a_motion.tsv", [[0.0, 5], [0.03, 6]], "\t")
    (track,) = read_motion(path).tracks
    assert (track.timestamps.tolist(), track.target.unit) == ([0, 0.03], "deg")


def test_c3d_point_types_events_analog_channels_and_over_255_points(brain, tmp_path):
    stray = np.where(TIMES[:, None] < 0.1, MARKERS["elbow"], np.nan)
    many = {f"M{n}": MARKERS["elbow"] + n for n in range(260)}
    points = many | {"*261": stray, "LElbowAngles": WRIST, "LWristForce": WRIST, "wrist": WRIST}

    def describe(file):
        file.add_parameter("POINT", "ANGLES", ["LElbowAngles"])
        file.add_parameter("POINT", "FORCES", ["LWristForce"])
        file.add_parameter("POINT", "FORCE_UNITS", "N/kg")
        file.add_parameter("POINT", "Y_SCREEN", "+Y")
        file.add_event([1, 1.5], "Left", "Grasp")
        file["parameters"]["ANALOG"]["RATE"]["value"] = [2 * RATE]
        file["parameters"]["ANALOG"]["LABELS"]["value"] = ["grip"]
        file["data"]["analogs"] = np.arange(600.0)[None, None]

    path, _ = exports.c3d(tmp_path, points, describe)
    assert "LABELS2" in ezc3d.c3d(str(path))["parameters"]["POINT"]
    recording = read_recording(brain, motion=path)
    assert recording.default_targets == (*many, "wrist")
    np.testing.assert_allclose(recording.track("wrist").values, WRIST, atol=1e-3)
    units = [recording.track(name).target.unit for name in ("LElbowAngles_x", "LWristForce_z")]
    assert (units, recording.up) == (["deg", "N/kg"], "y")
    assert recording.events == (Event(61.5, 0, "Left Grasp", "EVENT"),)
    grip = recording.track("grip")
    np.testing.assert_allclose(grip.values[:, 0], 200 * grip.timestamps)


@pytest.mark.parametrize(
    ("header", "cells", "defaults", "n_seen"),
    [
        ("a_x,a_y,a_z,a_likelihood", "1,2,3,{}", ("a",), 1),
        ("x,y,z,confidence", "1,2,3,{}", ("marker",), 1),
        ("a_x,a_y,a_z,likelihood,b_x,b_y,b_z,likelihood", "1,2,3,{},1,2,3,1", ("a", "b"), 1),
        ("a_x,a_y,a_z,q_x,q_y,q_z,q_w,rot_x,rot_y,rot_z", "1,2,3,0,0,0,1,0,0,{}", ("a",), 2),
        ("a_x（cm）,a_y（cm）,a_z（cm）,b_x (deg),b_y (deg),b_z (deg)", "1,2,3,0,0,{}", ("a",), 2),  # noqa: RUF001
        ("frame_idx,grip", "7,{}", ("grip",), 2),
        ("grip,note,target", "{},,T1", ("grip",), 2),
    ],
)
def test_what_is_no_movement_in_a_plain_table(header, cells, defaults, n_seen, brain, tmp_path):
    text = f"time,{header}\n0,{cells.format(0.9)}\n0.01,{cells.format(0.05)}\n"
    (tmp_path / "a.csv").write_text(text, "utf-8")
    recording = read_recording(brain, motion=tmp_path / "a.csv")
    assert recording.default_targets == defaults
    assert np.isfinite(recording.track(defaults[0]).values[:, 0]).sum() == n_seen


def test_an_unseen_frame_keeps_its_place_in_a_table_without_times(tmp_path):
    (tmp_path / "a.csv").write_text("a_x,a_y,a_z\n,,\n1,1,1\n,,\n\n2,2,2\n")
    motion = read_motion(tmp_path / "a.csv", rate=100)
    assert motion.tracks[0].timestamps.tolist() == [0.01, 0.03]
    assert "2 rows of empty cells" in motion.notes[0]


def test_a_model_finds_its_marker_whichever_subject_is_named(unseen):
    wrist = unseen.track("wrist")
    named = replace(wrist, target=replace(wrist.target, name="Anna:wrist"))
    recording = replace(unseen, tracks=(named,))
    assert recording.track("Bob:wrist") is named
    assert recording.with_tracks(["wrist"]).tracks == (named,)


def test_real_motive_and_trc_exports(data):
    path = data / "motion/motive_rigid_body.csv"
    body, expected = read_motion(path).tracks[0], np.genfromtxt(path, delimiter=",", skip_header=7)
    np.testing.assert_allclose(
        np.c_[body.timestamps, body.values / 1000], expected[:, [1, 6, 7, 8]]
    )
    path = data / "motion/pose2sim.trc"
    tracks, expected = read_motion(path).tracks, np.loadtxt(path, skiprows=5)
    np.testing.assert_allclose(np.hstack([t.values for t in tracks]), 1000 * expected[:, 2:])
    assert tracks[17].target.name == "RWrist"


def test_real_bids_motion_and_deeplabcut_exports(data):
    (path,) = (data / "motion/bids").glob("*_motion.tsv")
    tracks = read_motion(path).tracks
    assert ([t.target.name for t in tracks], tracks[0].timestamps[1]) == (
        ["sacrum", "head"],
        1 / 256,
    )
    np.testing.assert_array_equal(np.hstack([t.values for t in tracks]), np.loadtxt(path))
    tracks = read_motion(data / "motion/deeplabcut_3d.h5", rate=100).tracks
    assert (len(tracks), tracks[1].target.name, tracks[1].values.shape) == (
        33,
        "Left_wrist",
        (800, 3),
    )


def test_a_remark_inside_a_header_does_not_shift_what_is_read(brain, tmp_path):
    path, _ = exports.motive(tmp_path, MARKERS)
    path.write_text(path.read_text().replace(",Type,", "Checked by Anna\n,Type,"))
    assert_is_the_trial(read_recording(brain, motion=path))
    path, _ = exports.vicon(tmp_path, MARKERS)
    path.write_text(path.read_text().replace(",,Anna:elbow", "Checked by Anna\n,,Anna:elbow"))
    with pytest.raises(RtdecodeError, match="'checked by anna', which begins no section"):
        read_motion(path)


def test_a_vicon_device_with_neither_a_name_nor_a_unit(tmp_path):
    rows = [["Devices"], [100], [""] * 3, ["Frame", "Sub Frame", "lever"], [""] * 3]
    path = write_rows(tmp_path / "a.csv", [*rows, [1, 0, 5], [2, 0, 6], [3, 0, 7]])
    (track,) = read_motion(path).tracks
    assert (track.target.name, track.values.tolist()) == ("lever", [[5], [6], [7]])


@pytest.mark.parametrize("layout", [exports.vicon, exports.vicon_tracker])
@pytest.mark.parametrize("unit", ["[mm]", "\u339c", "Â\xa0mm", "mm.1", "\ufffd\ufffd", "??", ""])
def test_vicons_markers_survive_a_mangled_unit(layout, unit, brain, tmp_path):
    path, _ = layout(tmp_path, MARKERS)
    text = path.read_text().replace(",mm", f",{unit}").replace(",deg", ",\ufffd")
    path.write_text(text, "utf-8")
    recording = read_recording(brain, motion=path)
    assert_is_the_trial(recording)
    assert "Anna:LElbowAngles" not in recording.targets


def test_vicon_positions_in_an_unknown_unit_need_it_given(brain, tmp_path):
    path, _ = exports.vicon_tracker(tmp_path, MARKERS)
    path.write_text(path.read_text().replace(",mm", ",#NAME?", 1))
    assert_is_the_trial(read_recording(brain, motion=path))
    path.write_text(path.read_text().replace(",mm", ",#NAME?"))
    with pytest.raises(RtdecodeError, match=r"'#NAME\?'.*`motion_unit`"):
        read_motion(path)
    assert_is_the_trial(read_recording(brain, motion=path, motion_unit="mm"))


@pytest.mark.parametrize(
    "names",
    [
        "elbow_X\telbow_Y\telbow_Z\twrist_X\twrist_Y\twrist_Z",
        "elbow\telbow\telbow\twrist\twrist\twrist",
        "elbow\twrist",
        "\t\t\twrist",
    ],
)
def test_trc_names_as_other_programs_write_them(names, tmp_path):
    path, _ = exports.trc(tmp_path, MARKERS)
    path.write_text(path.read_text().replace("elbow\t\t\twrist\t\t", names))
    _, wrist = read_motion(path).tracks
    assert wrist.target.name == "wrist"
    np.testing.assert_allclose(wrist.values, WRIST, atol=1e-3)


@pytest.mark.parametrize("n_rows", [3, 300])
@pytest.mark.parametrize("in_header", ["\t", " "])
def test_trc_rows_with_spaces(n_rows, in_header, tmp_path):
    path, _ = exports.trc(tmp_path, MARKERS)
    header = path.read_text().split("\n\n")[0].replace("\t", in_header)
    rows = "".join(f" {n + 1}  {n / 100} 1 2 3 4 5 {n} \n" for n in range(n_rows))
    path.write_text(f"{header}\n\n{rows}")
    elbow, wrist = read_motion(path).tracks
    assert elbow.values[0].tolist() == [1000, 2000, 3000]
    assert wrist.values[:, 2].tolist() == [1000 * n for n in range(n_rows)]
    path.write_text(f"{header}\n\n{rows.replace(' 1 2 3 4', ' 4', 1)}")
    with pytest.raises(RtdecodeError, match=r"Line 7 .* 5 of its 8 values"):
        read_motion(path)


def test_trc_rows_that_are_out_of_line_with_their_names_are_refused(tmp_path):
    path, _ = exports.trc(tmp_path, MARKERS)
    header, body = path.read_text().split("\n\n")
    path.write_text(header + "\n" + re.sub(r"(?m)^(\S+\t\S+)", r"\1\t", body))
    with pytest.raises(RtdecodeError, match="three columns of elbow"):
        read_motion(path)


def test_qualisys_columns_without_headings_are_counted(brain, tmp_path):
    path, _ = exports.qualisys_bare_bodies(tmp_path, MARKERS)
    path.write_text(path.read_text().replace("\t\t", "\t"))
    assert_is_the_trial(read_recording(brain, motion=path))
    path, _ = exports.qualisys_bare(tmp_path, MARKERS)
    header, body = path.read_text().split("wrist\n")
    path.write_text(header + "wrist\n" + "".join(f"7\t{row}\n" for row in body.splitlines()))
    with pytest.raises(RtdecodeError, match="7 columns with no headings"):
        read_motion(path)


def test_qualisys_with_an_axis_deleted_is_refused(tmp_path):
    path, _ = exports.qualisys(tmp_path, MARKERS)
    path.write_text(path.read_text().replace("elbow Y\t", ""))
    with pytest.raises(RtdecodeError, match="'elbow x' is not followed by Y and Z"):
        read_motion(path)


def test_qualisys_on_an_external_trigger(brain, tmp_path):
    path, _ = exports.qualisys(tmp_path, MARKERS)
    path.write_text(path.read_text().replace("FREQUENCY\t100", "FREQUENCY\tEXT"))
    with pytest.raises(RtdecodeError, match=r"external trigger.*`motion_rate`"):
        read_motion(path)
    assert_is_the_trial(read_recording(brain, motion=path, motion_rate=RATE))


@pytest.mark.parametrize("n_markers", [0, 3])
def test_a_rigid_body_that_motive_has_lost_is_unseen(n_markers, tmp_path):
    is_lost = (TIMES < 0.2) | np.isnan(WRIST[:, 0])
    pose = np.c_[np.sin(TIMES[:, None] * [1, 2, 3]), WRIST]
    pose[:20], pose[100:130] = 0, pose[99]
    markers = np.tile(np.where(is_lost[:, None], np.nan, WRIST), n_markers)
    rows = [
        ["Format Version", "1.24", "Rotation Type", "XYZ", "Length Units", "Millimeters"],
        ["", "Type", *["Rigid Body"] * 6, *["Marker"] * 3 * n_markers],
        ["", "Name", *["hand"] * 6, *(f"hand:Marker 00{n // 3}" for n in range(3 * n_markers))],
        ["", "", *["Rotation"] * 3, *["Position"] * 3 * (1 + n_markers)],
        ["Frame", "Time (Seconds)", *"XYZ" * (2 + n_markers)],
        *np.c_[np.arange(300), TIMES, pose, markers],
    ]
    tracks = {t.target.name: t for t in read_motion(write_rows(tmp_path / "a.csv", rows)).tracks}
    np.testing.assert_allclose(tracks["hand"].values, np.where(is_lost[:, None], np.nan, WRIST))
    np.testing.assert_array_equal(np.isnan(tracks["hand_rotation_x"].values[:, 0]), is_lost)


def test_a_point_that_anipose_filled_in_is_unseen(tmp_path):
    rows = [["a_x", "a_y", "a_z", "a_ncams", "fnum"], [1, 2, 3, 2, 0], [1, 2, 3, np.nan, 1]]
    assert read_motion(write_rows(tmp_path / "a.csv", rows), rate=100).tracks[0].unseen == 0.5
