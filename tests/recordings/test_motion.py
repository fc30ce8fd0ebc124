import ezc3d
import numpy as np
import pytest

from rtdecode import RtdecodeError, read_recording
from rtdecode.recordings.motion_formats.reading import read_motion

CLEAN = "time,wrist_x,wrist_y,wrist_z\n0.0,1.5,-2,1300\n0.01,,,\n0.02,4.5,5,6\n"
EXPECTED = [[1.5, -2, 1300], [np.nan] * 3, [4.5, 5, 6]]
BODY = CLEAN.split("\n", 1)[1]


def read(tmp_path, text, **options):
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_motion(tmp_path / "a.csv", **options).tracks


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "another case": "Time,WRIST_X,Wrist_y,wrist_Z\n" + BODY,
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "a title": "Session 3, left arm,,\nExported 2020\n120\n\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "words for missing": CLEAN.replace(",,,", ",NaN,n/a,#N/A"),
    "a column of notes": "".join(f"{line},note\n" for line in CLEAN.splitlines()),
    "an index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "a row of units": "time,wrist_x,wrist_y,wrist_z\ns,mm,mm,mm\n" + BODY,
    "axes beneath the name": ",wrist,,\ntime,X,Y,Z\n" + BODY,
    "one name for three": "time,wrist,wrist,wrist\n" + BODY,
    "thousands commas": CLEAN.replace("1300", '"1,300"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1300", "1.300"),
    "thousands and decimals": CLEAN.replace(",", ";").replace(".", ",").replace("1300", "1.300,0"),
    "thousands spaces": CLEAN.replace("1300", "1\N{NO-BREAK SPACE}300"),
    "Windows' NaN": CLEAN.replace(",,,", ",-1.#IND00,1.#QNAN,-nan(ind)"),
    "other units": "t (ms),wrist.x [cm],wrist_y_m,wrist z (mm)\n"
    "0,.15,-2e-3,1300\n10,,,\n20,.45,.005,6",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_tables_as_people_save_them(tmp_path, variant):
    (track,) = read(tmp_path, VARIANTS[variant], offset=2.0)
    assert (track.target.name.lower(), track.target.is_marker) == ("wrist", True)
    np.testing.assert_allclose(track.timestamps, [2, 2.01, 2.02])
    np.testing.assert_allclose(track.values, EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1300", '"1,3"'), r"point \(line 2\) and with a comma \(line 2\)"),
        (CLEAN.replace("4.5", "4.5mm"), r"line 4.*wrist_x is '4.5mm'"),
        (CLEAN.replace("4.5", "4,5"), "Line 4.*has 5 cells"),
        (CLEAN + "0.03,1", "Line 5.*has 2 cells"),
        (CLEAN.replace("0.02", "0.001"), "line 4.*goes back"),
        (CLEAN.replace("0.01", "10").replace("0.02", "20"), r"time \(ms\)"),
        (CLEAN.replace("time", "frame"), "`motion_rate`"),
        (CLEAN.replace("time", "Zeit (ms)"), r"'time \(ms\)' if milliseconds"),
        (CLEAN.replace("wrist_y", "wrist_x"), "several columns named wrist_x"),
        (CLEAN.replace("-2", "(2)").replace(",5,", ",(5),"), r"wrist_y is '\(2\)'"),
        (BODY, "no header"),
        (CLEAN.split("\n")[0], "no rows of numbers"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    with pytest.raises(RtdecodeError, match=message):
        read(tmp_path, text)


def test_frame_numbers_and_a_given_unit(tmp_path):
    (track,) = read(tmp_path, "Frame,x,y,z\n1,1,1,1\n2,1,1,1\n5,2,2,2", rate=100, unit="cm")
    assert (track.timestamps.tolist(), track.values[-1, 0]) == ([0, 0.01, 0.04], 20)
    with pytest.raises(RtdecodeError, match="in mm, not m"):
        read(tmp_path, VARIANTS["a row of units"], unit="m")


def test_c3d_with_occlusion_in_metres(tmp_path, unseen_path):
    file = ezc3d.c3d()
    for name, value in {"RATE": [100], "LABELS": ["Wrist"], "UNITS": ["m"]}.items():
        file["parameters"]["POINT"][name]["value"] = value
    file["data"]["points"] = np.vstack([np.transpose(EXPECTED) / 1000, np.ones(3)])[:, None]
    file.write(str(tmp_path / "a.c3d"))
    recording = read_recording(unseen_path, motion=tmp_path / "a.c3d", motion_offset=1.5)
    np.testing.assert_allclose(recording.track("wrist").values, EXPECTED, rtol=1e-6)
    np.testing.assert_allclose(recording.track("wrist").timestamps, [1.5, 1.51, 1.52])


def test_a_motion_file_on_its_own_clock_through_the_command_line(
    cli, model_path, unseen, unseen_path
):
    table = np.column_stack(
        [unseen.tracks[0].timestamps + 100, *(t.values / 10 for t in unseen.tracks)]
    )
    header = ",".join(
        ["TIME", *(f"{name.upper()}_{axis}" for name in unseen.targets for axis in "XYZ")]
    )
    np.savetxt("m.csv", table, delimiter=",", header=header, comments="")
    command = ("evaluate", model_path, unseen_path, "--motion", "m.csv", "--motion-unit", "cm")
    assert "--motion-offset" in cli(*command)[2]
    assert cli(*command, "--motion-offset", -100)[1] == cli(*command[:3])[1]


def test_a_jump_to_the_origin_is_an_occlusion_and_resting_there_is_not(tmp_path, unseen_path):
    times = np.arange(300) / 100
    resting = np.maximum(np.sin(5 * times), 0)[:, None] * np.ones(3)
    jumping = np.where((times > 2.5)[:, None], 0, 100 + resting)
    table = np.column_stack([times, resting, jumping, times])
    header = "time,a_x,a_y,a_z,b_x,b_y,b_z,likelihood"
    np.savetxt(tmp_path / "m.csv", table, delimiter=",", header=header, comments="")
    recording = read_recording(unseen_path, motion=tmp_path / "m.csv")
    assert [track.unseen for track in recording.tracks] == [0, 49 / 300]
