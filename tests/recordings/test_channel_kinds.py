"""What is a brain channel, in every format and on a live stream."""

import datetime
from dataclasses import replace
from types import SimpleNamespace

import mne
import numpy as np
import pynwb
import pytest

import rtdecode
from amplifier_files import write_edf
from motion_exports import write_rows
from rtdecode import read_recording
from rtdecode._core.channels import BAD
from rtdecode.model.summary import model_warnings
from rtdecode.recordings.channel_kinds import Channel, inputs_among
from rtdecode.recordings.description import Description
from rtdecode.streaming.sources import LslSource
from support import assert_same_frames, changed, write_xdf

BRAIN = [
    "ECoG_finger1",
    "POL G1", "EEG Fp1-Ref", "POL LACC1", "POL ACC2", "RAMG3", "LOC4", "Temp5", "ECOG_RIGHT_0",
    "A-000", "chan12", "elec1", "LFP 3", "POL E1", "POL X2", "Cz", "PR3", "HR2", "G1-G2", "A'1",
    "LPost2", "RMar1", "EEG DCG1", "MIC1", "Orb3", "Hand2", "Wrist1", "ECoG_eye2",
]  # fmt: skip
NOT_BRAIN = [
    "POL E", "ECoG_trigger", "POL STIM", "RLEG+",
    "POL EMGL1", "POL LEMG", "EEG EKG1-REF", "ECGL", "R_EOG", "chinEMG2", "POL DC01", "DC12",
    "SaO2 X9", "POL SpO2", "POL $A1", "Left Deltoid", "LOC", "EEG ROC-REF", "PR", "OSAT", "Pleth",
    "TRIG", "POL Mark1", "Status", "STI 014", "MOV_LEFT", "wrist_x", "ForceHandle1", "Left grip",
    "AccX", "SampleCounter", "Battery Level", "ainp1", "EXG3", "ANALOG-IN-1", "POL EtCO2",
    "Lever", "LoadCell", "SQUARED_ROTATION", "Wrist", "Eye_L", "orb+", "Button2", "PhotoSensor",
    "Sound", "Flow", "Effort THO", "GND", "Sawtooth",
]  # fmt: skip
LABELS = ("POL G1", "POL EMGL1", "POL G2", "POL DC01")
VALUES = np.random.default_rng(0).normal(0, 20, (1000, 4)).round(1)
TIMES = np.arange(1000) / 1000


def inputs(*channels):
    found = inputs_among([Channel(*channel) for channel in channels])
    return [name for name in found.names if name not in found.left_out]


@pytest.mark.parametrize("kind", ["", "EEG"])
def test_names_decide_where_the_type_says_nothing(kind):
    assert inputs(*((name, kind) for name in (*NOT_BRAIN, *BRAIN))) == BRAIN


def test_a_declared_type_comes_before_a_name():
    assert inputs(("ACC1", "ECoG"), ("STI1", "ECoG"), ("G1", "EMG")) == ["ACC1", "STI1"]
    assert inputs(("G1", "EEG"), ("A1", "LinkLevel"), ("A2", "EXG"), ("A3", "")) == ["G1", "A3"]
    assert inputs(("G1", "ECoG"), ("D1", "sEEG"), ("G2", "ECoG", "mm")) == ["G1"]


def test_an_unknown_type_or_a_spare_socket_is_brain_where_there_is_nothing_else():
    assert inputs(("a", "Voltage"), ("b", "Voltage"), ("c", "Trigger")) == ["a", "b"]
    assert inputs(("EXG 1", "EXG"), ("EXG 2", "EXG"), ("EKG", "EXG")) == ["EXG 1", "EXG 2"]


def xdf(folder):
    stream = Description("ripple", "EPhys", 1000.0, tuple(map(Channel, LABELS)))
    return write_xdf(folder / "a.xdf", (stream, VALUES, TIMES))


def edf(folder, name="a.edf", unit="uV"):
    counts = np.round(10 * VALUES.T[:, None])
    return write_edf(folder / name, [(c, unit, x) for c, x in zip(LABELS, counts, strict=True)])


def mne_raw(folder):
    return mne.io.RawArray(
        VALUES.T / 1e6, mne.create_info(list(LABELS), 1000, "eeg"), verbose="error"
    )


def nwb(folder, name="a.nwb"):
    """In unsigned counts, beside a series of muscle."""
    file = pynwb.NWBFile("made up", "1", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    group = file.create_electrode_group("grid", "", "cortex", file.create_device("amplifier"))
    file.add_electrode_column("label", "")
    for label in LABELS:
        file.add_electrode(group=group, location="cortex", label=label)
    for series in ("ElectricalSeries", "EMG"):
        file.add_acquisition(
            pynwb.ecephys.ElectricalSeries(
                name=series,
                data=np.round(10 * VALUES + 32768).astype(np.uint16),
                electrodes=file.create_electrode_table_region([0, 1, 2, 3], "all"),
                conversion=1e-7,
                offset=-32768e-7,
                rate=1000.0,
            )
        )
    with pynwb.NWBHDF5IO(folder / name, "w") as io:
        io.write(file)
    return folder / name


def neurotycho(folder):
    write_rows(folder / "ECoG.csv", [["time", *LABELS], *np.c_[TIMES, VALUES]])
    return folder


@pytest.mark.parametrize("written", [xdf, edf, mne_raw, nwb, neurotycho])
def test_every_format_leaves_out_the_same_channels_and_says_why(written, tmp_path):
    recording = read_recording(written(tmp_path))
    assert recording.channels == ("POL G1", "POL G2")
    assert recording.left_out == {
        "POL EMGL1": "muscle, by its name",
        "POL DC01": "an auxiliary input, by its name",
    }
    assert {"POL EMGL1", "POL DC01"} <= set(recording.targets)
    np.testing.assert_allclose(next(recording.pick(LABELS).blocks())[0], VALUES, atol=1e-3)


@pytest.mark.parametrize("suffix", ["edf", "nwb"])
def test_bids_types_overrule_names_and_its_units_fill_in(suffix, tmp_path):
    name = f"sub-1_task-a_ieeg.{suffix}"
    path, factor = (edf(tmp_path, name, ""), 1e3) if suffix == "edf" else (nwb(tmp_path, name), 1)
    kinds = zip(LABELS, ("ECOG", "EMG", "ECG", "ECOG"), ["mV"] * 4, strict=True)
    write_rows(tmp_path / "sub-1_channels.tsv", [["name", "type", "units"], *kinds], "\t")
    recording = read_recording(path)
    assert recording.left_out == {"POL EMGL1": "of type EMG", "POL G2": "of type ECG"}
    np.testing.assert_allclose(next(recording.blocks())[0] / factor, VALUES[:, [0, 3]], atol=1e-3)


def test_a_streams_scaling_factor_confidence_and_maker(tmp_path):
    counts = tuple(Channel(name, "EEG", "microvolts", scaling_factor=0.1) for name in "abcd")
    point = [Channel(f"p{axis}", f"Position{axis}", "meters", "wrist") for axis in "XYZ"]
    point.append(Channel("quality", "Confidence", marker="wrist"))
    path = write_xdf(
        tmp_path / "a.xdf",
        (Description("amp", "EEG", 1000.0, counts), 10 * VALUES, TIMES),
        (Description("OptiTrack", "Mocap", 0.0, tuple(point), "double64"), VALUES, TIMES),
        (Description("glove", "Mocap", 60.0, tuple(point)), VALUES[:0], TIMES[:0]),
    )
    recording = read_recording(path)
    np.testing.assert_allclose(next(recording.blocks())[0], VALUES, rtol=1e-6)
    expected = np.where(VALUES[:, 3:] > 0, 1000 * VALUES[:, :3], np.nan)
    np.testing.assert_allclose(recording.track("wrist").values, expected)
    assert recording.up == "y"
    assert "glove was recorded, but has no samples" in recording.notes[0]


@pytest.mark.parametrize("named", [True, False])
def test_an_earlier_model_with_a_muscle_among_its_inputs_runs_and_says_so(
    named, model, unseen, tmp_path
):
    if named:
        names = tuple("POL EMGL1" if name == "ch3" else name for name in model.channels)
        earlier, channels = changed(model, "recipe.montage", channels=names), map(Channel, names)
        assert "POL EMGL1 (muscle" in " ".join(model_warnings(earlier))
    else:
        earlier = changed(model, "recipe.montage", n_unnamed=24)
        channels = (Channel(type="EXG" if n == 2 else "EEG") for n in range(24))
    stream, part = Description("amp", "EEG", 1000.0, tuple(channels)), unseen.crop(stop=3)
    recording = read_recording(
        write_xdf(tmp_path / "a.xdf", (stream, part.samples, part.timestamps))
    )
    assert len(recording.default_channels) == 23

    decoded = rtdecode.decode(earlier, recording)
    assert_same_frames(decoded, rtdecode.decode(model, part))
    inlet = SimpleNamespace(description=stream, uid="", offset=0.0)
    inlet.pull = lambda *_: (part.samples, part.timestamps)
    live = LslSource(inlet, earlier)
    np.testing.assert_array_equal(live.pull(0, 1).samples, part.samples)
    for notes in (decoded.notes, live.notes):
        assert f"reads {earlier.channels[2]} (" in notes[0]
    assert not rtdecode.decode(model, replace(part, left_out={"ch3": BAD})).notes
