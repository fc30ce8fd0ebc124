"""Files that could be misread give the right values, or an error that names the cause."""

import inspect

import mne
import numpy as np
import pybv
import pytest

from amplifier_files import write_edf
from rtdecode import RtdecodeError, read_recording
from rtdecode.recordings.channel_kinds import Channel, inputs_among
from rtdecode.recordings.electrodes import read_electrodes
from rtdecode.recordings.motion_formats.reading import read_motion
from rtdecode.recordings.table import read_table

COUNTS = np.random.default_rng(0).integers(-2000, 2000, (2, 20, 100))


@pytest.fixture
def write(tmp_path):
    def write(text, name="a.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def edf(tmp_path):
    signals = [("G1", "uV", COUNTS[0]), ("G2", "uV", COUNTS[1])]
    return write_edf(tmp_path / "sub-1_task-a_ieeg.edf", signals)


@pytest.mark.parametrize(
    "text",
    [
        "frame;a\n0;999\n1;1.000\n",
        "frame\ta\n0\t-999\n1\t-1,001\n",
        'frame,a\n0,999\n1,"1,125"\n',
        "frame;a_x;a_y\n0;1.100;200\n1;1.101;201\n",
        "frame;grip;force\n0;1.100;200\n1;1.101;201\n",
        "frame;a_x;a_y\n0;1.100;1.200\n1;1.101;1.201\n",
        'frame,a\n0,"1,100"\n1,"1,125"\n',
        "time (ms);a_x;a_y\n0;28.100;26.250\n10;28.103;26.250\n",
        "frame\tX1\tY1\n0\t1.100\t200\n1\t1.101\t201\n",
    ],
)
def test_what_may_be_thousands_is_refused(write, text):
    with pytest.raises(RtdecodeError, match=r"in line \d .* may separate thousands"):
        read_table(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "frame,a\n0,999\n1,1.125\n",
        "frame;a\n0;0\n1;0,125\n2;1,125\n",
        "time\ta\n0\t999\n0.5\t1.125\n",
        "frame\ta\n0\t12.000\n1\t1.125\n",
        "frame;a\n0;1000\n1;1,125\n",
        "frame;a\n0;1,100\n1;1,125\n",
        "frame;a\n0;250.100\n1;1.125\n",
        "time;a\n0.000;1.100\n0.010;1.125\n",
        "time;a\n0.00;28.100\n0.01;1.125\n",
    ],
)
def test_three_decimals_are_still_decimals(write, text):
    assert read_table(write(text)).values[-1, 1] == 1.125


@pytest.mark.parametrize(
    "text",
    [
        "time;a\n0,00;1.100\n0,01;1.125\n",
        "frame;a;b\n0;1.100;1.234,5\n1;1.125;1.234,5\n",
        'time,a\n"0,00",1.100\n"0,01",1.125\n',
        "time\ta\n0.00\t1,100\n0.01\t1,125\n",
    ],
)
def test_the_mark_that_is_not_decimal_separates_thousands(write, text):
    assert read_table(write(text)).values[:, 1].tolist() == [1100, 1125]


@pytest.mark.parametrize(
    ("cell", "cause"), [("123.456", "with a point"), ("1.234.567", "not a plain number")]
)
def test_decimals_that_a_spreadsheet_took_for_thousands_are_refused(write, cell, cause):
    with pytest.raises(RtdecodeError, match=cause):
        read_table(write(f"time;a;b\n0,00;{cell};1\n0,01;{cell};2\n"))


def test_a_row_for_each_marker_is_refused_and_rounded_times_are_not(write):
    rows = [f"{n / 100},{name},{x + n},2,3" for n in range(9) for name, x in (("a", 0), ("b", 90))]
    with pytest.raises(RtdecodeError, match="2 rows for each time"):
        read_motion(write("\n".join(["time,marker,x,y,z", *rows])))
    rows = [f"{n // 2 / 100},{n},2,3" for n in range(18)]
    assert len(read_motion(write("\n".join(["time,x,y,z", *rows]))).tracks[0].values) == 18


def test_sidecars_in_latin_1_do_not_shut_the_recording(tmp_path):
    path = write_edf(tmp_path / "sub-1_task-a_ieeg.edf", [("G1", "", COUNTS[0])])
    (tmp_path / "sub-1_channels.tsv").write_text("name\ttype\tunits\nG1\tECOG\tµV\n", "latin-1")
    (tmp_path / "sub-1_events.tsv").write_text("onset\ttrial_type\n1\tmüde\n", "latin-1")
    recording = read_recording(path)
    assert (recording.scale.tolist(), recording.notes, recording.events[0].onset) == ([1], (), 1)


def test_a_channels_tsv_with_other_names_is_refused(write, edf):
    write("name\ttype\nG1\tECOG\nG02\tEMG\n", "sub-1_channels.tsv")
    with pytest.raises(RtdecodeError, match=r"rows for G02, .* its channels G2"):
        read_recording(edf)
    write("name\ttype\nG1\tECOG\nG2\tEMG\nG3\tECOG\n", "sub-1_channels.tsv")
    assert read_recording(edf).default_channels == ("G1",)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("onset,offset,label\n1.5,2.5,bad", (1.5, 1)),
        ("onset (ms),end,label\n1500,2500,bad", (1.5, 1)),
        ("onset,duration,offset\n1.5,1,7", (1.5, 1)),
        ("onset_ms,duration_ms,label\n1500,500,bad", (1.5, 0.5)),
        ("onset (ms),duration,label\n1500,500,bad", (1.5, 0.5)),
        ("onset (ms),duration,label\n1500,0,go", (1.5, 0)),
        ("onset (ms);duration (s)\n1.500;0,5", (1.5, 0.5)),
        ("onset (min),duration (s),label\n0.1,2,bad", (6, 2)),
        ("onset_sample,onset,duration\n150,1.5,1", (1.5, 1)),
        ("onset\tduration\tlabel\n1.125\t2\tbad", (1.125, 2)),
        ("onset,duration,label\n3,-1,go", (3, 0)),
    ],
)
def test_times_of_events(write, edf, text, expected):
    (event,) = read_recording(edf, events=write(text)).events
    assert (event.onset, event.duration) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("onset (ms);duration (ms)\n500;200\n1.500;200", "thousands"),
        ("onset (ms);duration (ms)\n1.500;200", "thousands"),
        ("onset (ms);duration (ms)\n1.500;1.200", "thousands"),
        ("onset (ms),duration\n1500,2", "up to 2, have no unit"),
        ("onset (min),duration\n0.1,2", "up to 2, have no unit"),
        ("onset,duration\n1500,500", "outside the 20.0 s"),
        ("onset,duration,label\n3,-1,bad", "duration -1"),
        ("onset,duration,label\n,1,bad", "no onset"),
        ("onset,duration,label\n3,-2,go", "duration -2"),
        ("onset,offset,label\n3,2,go", "offset 2"),
        ("onset (samples),duration\n10,2", "is in samples"),
        (
            "Sitzung 3, links\nBeginn (ms);Dauer (ms);Ereignis\n5000,5;1500,5;reach",
            r"named onset; it has 'Beginn \(ms\)', 'Dauer \(ms\)', 'Ereignis'\. .*duration \(ms\)",
        ),
        ("", "named onset; it has none"),
    ],
)
def test_doubtful_events_are_refused(write, edf, text, cause):
    with pytest.raises(RtdecodeError, match=cause):
        read_recording(edf, events=write(text))


@pytest.mark.parametrize(
    ("rows", "left_out"),
    [
        ("3,n/a,artefact", (2.5, 3.5)),
        ("3,0,BAD_cough", (2.5, 3.5)),
        ("3,0.001,Comment/BAD_cough", (2.5, 3.51)),
        ("3,0,bad_start\n4,0,go\n7,0,bad_end", (3, 7.5)),
        ("3,2,bad_start", (3, 5)),
        ("3,1,Artefakt\n4,1,artifacts\n5,1,Artefakte\n6,1,artefaktfrei\n7,1,badge", (3, 6)),
    ],
)
def test_a_bad_event_leaves_something_out_even_with_no_duration(write, edf, rows, left_out):
    recording = read_recording(edf, events=write("onset,duration,label\n" + rows))
    gone = np.setdiff1d(recording.timestamps, recording.without_bad_spans().timestamps)
    np.testing.assert_allclose(gone, np.arange(*np.round(np.multiply(left_out, 100))) / 100)


def test_some_events_outside_the_recording_are_noted(write, edf):
    (note,) = read_recording(edf, events=write("onset,label\n1,go\n99,go")).notes
    assert "1 of the 2 events" in note


def test_info_shows_where_it_cuts_a_label(cli, write, edf):
    label = "marked: " + " ".join(f"ch{n}" for n in range(21, 31))
    output = cli("info", edf, "--events", write(f"onset,label\n1,{label}\n2,{'a' * 50}\n3,go"))[1]
    assert f"ch25 ch26 ...' (1), '{'a' * 40}...' (1), 'go' (1)" in output


def test_bids_events_keep_their_decimal_point_and_their_own_columns(write, edf):
    write("onset\tduration\tstop\n1\tn/a\t0\n2.125\tn/a\t1\n", "sub-1_events.tsv")
    assert [(e.onset, e.duration) for e in read_recording(edf).events] == [(1, 0), (2.125, 0)]


def test_brainvision_with_a_greek_mu_and_ansi_markers(tmp_path):
    values = COUNTS.reshape(2, -1) / 10
    pybv.write_brainvision(
        data=values * 1e-6, sfreq=1000, ch_names=["G1", "G2"], fname_base="a", folder_out=tmp_path
    )
    header = tmp_path / "a.vhdr"
    text = header.read_text("utf-8").replace(",\N{MICRO SIGN}V", ",\N{GREEK SMALL LETTER MU}V", 1)
    assert "\N{GREEK SMALL LETTER MU}" in text
    header.write_text(text, "utf-8")
    recording = read_recording(header)
    assert recording.default_channels == ("G1", "G2")
    np.testing.assert_allclose(next(recording.blocks())[0], values.T, atol=1e-3)

    (tmp_path / "a.vmrk").write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Common Infos]\nCodepage=ANSI\n"
        "[Marker Infos]\nMk1=Comment,müde,501,1,0\n",
        "cp1252",
    )
    if "overrides" in inspect.signature(mne.io.read_raw_brainvision).parameters:
        assert [(e.onset, e.label) for e in read_recording(header).events] == [
            (0.5, "Comment/müde")
        ]
    else:
        with pytest.raises(RtdecodeError, match="This version of MNE"):
            read_recording(header)


def test_micromeds_sensors_are_not_brain():
    names = ["thor+", "abdo+", "xyz+", "PULS+", "EEG BEAT+-BEAT-", "THOR1", "G1+"]
    assert inputs_among([Channel(name) for name in names]).names == ("THOR1", "G1+")


def test_electrodes_in_inches_and_listed_twice(write):
    assert read_electrodes(write("name,x (in),y (in)\nG1,1,2\nG1,1,2")) == {"G1": (25.4, 50.8, 0)}
    with pytest.raises(RtdecodeError, match="G1 at more than one position"):
        read_electrodes(write("name,x,y\nG1,1,2\nG1,1,3"))


def test_a_note_says_which_space_is_used(write, edf):
    write("name\tx\ty\tz\nG1\t1\t2\t3\n", "sub-1_space-ACPC_electrodes.tsv")
    other = write("name\tx\ty\tz\nG1\t4\t5\t6\nG2\t7\t8\t9\n", "sub-1_space-MNI_electrodes.tsv")
    recording = read_recording(edf)
    assert recording.electrodes == {"G1": (1, 2, 3)}
    assert "those of sub-1_space-ACPC" in recording.notes[0]
    assert not read_recording(edf, electrodes=other).notes


def test_pixels_take_no_other_unit(write):
    path = write("scorer,a,a\nbodyparts,wrist,wrist\ncoords,x,y\n0,1,2\n1,3,4\n")
    with pytest.raises(RtdecodeError, match="in pixels, not cm"):
        read_motion(path, rate=30, unit="cm")


def test_a_workbook_is_called_one(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"PK\3\4\x14\0\xff\xfe" * 20)
    with pytest.raises(RtdecodeError, match="workbook"):
        read_motion(tmp_path / "a.xlsx")
