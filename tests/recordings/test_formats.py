"""One simulated recording, written in each format by that format's own library."""

import datetime
import json
import shutil
import sys
from dataclasses import replace

import edfio
import mne
import numpy as np
import pybv
import pynwb
import pytest
from scipy.io import savemat

import rtdecode
from rtdecode import read_recording
from rtdecode._core.errors import InputError, RecordingError
from rtdecode._core.targets import TargetSpec
from rtdecode.training.recording_summary import recording_summary
from support import unlimited, write_neurotycho

WRIST = ["wrist_x", "wrist_y", "wrist_z"]


@pytest.fixture(scope="module")
def source(unseen):
    """Six seconds: the recording, its samples, and the wrist at each of them."""
    recording = unseen.crop(stop=6)
    wrist = recording.positions(TargetSpec((recording.track("wrist").target,)), np.arange(6000))
    return recording, unseen.samples[:6000], wrist


def raw_of(source):
    recording, samples, wrist = source
    info = mne.create_info(
        [*recording.channels, *WRIST, "STI"], 1000, ["ecog"] * 24 + ["misc"] * 3 + ["stim"]
    )
    return mne.io.RawArray(
        np.vstack([1e-6 * samples.T.astype(float), wrist.T, np.zeros(6000)]), info, verbose="error"
    )


def fif(folder, source):
    raw_of(source).save(folder / "a_raw.fif", verbose="error")
    return read_recording(folder / "a_raw.fif")


def brainvision(folder, source):
    raw = raw_of(source)
    with pytest.warns(UserWarning, match="non-voltage"):
        pybv.write_brainvision(
            data=raw.get_data()[:27], sfreq=1000, ch_names=raw.ch_names[:27], fname_base="a",
            folder_out=folder, unit=["µV"] * 24 + ["mm"] * 3,
        )  # fmt: skip
    return read_recording(folder / "a.eeg")


def edf(folder, source, kinds=(edfio.Edf, edfio.EdfSignal, "a.edf")):
    (recording, samples, wrist), (file, signal, name) = source, kinds
    columns = [*zip(recording.channels, samples.T, ["uV"] * 24, strict=True)]
    columns += zip(WRIST, wrist.T / 10, ["cm"] * 3, strict=True)
    signals = [signal(x.astype(float), 1000, label=n, physical_dimension=u) for n, x, u in columns]
    file(signals).write(folder / name)
    return read_recording(folder / name)


def bdf(folder, source):
    return edf(folder, source, (edfio.Bdf, edfio.BdfSignal, "a.bdf"))


def write_nwb(path, source, names=("ecog",)):
    _, samples, wrist = source
    file = pynwb.NWBFile("simulated", "1", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    group = file.create_electrode_group("grid", "", "cortex", file.create_device("amplifier"))
    for _ in range(24):
        file.add_electrode(group=group, location="cortex")
    gains = np.linspace(1, 2, 24)
    for name in names:
        electrodes = file.create_electrode_table_region(list(range(24)), "all")
        counts = np.rint(samples * 1000 / gains).astype(np.int32)
        file.add_acquisition(
            pynwb.ecephys.ElectricalSeries(
                name=name,
                data=counts,
                electrodes=electrodes,
                channel_conversion=gains,
                conversion=1e-9,
                rate=1000.0,
                starting_time=7.0,
            )
        )
    position = pynwb.behavior.Position()
    times = 7 + np.arange(6000) / 1000
    position.create_spatial_series(
        name="wrist",
        data=wrist - 100,
        reference_frame="table",
        conversion=1e-3,
        offset=0.1,
        timestamps=times,
    )
    file.create_processing_module("behavior", "").add(position)
    file.add_acquisition(pynwb.TimeSeries(name="force", data=wrist[:, 0], unit="N", rate=1000.0))
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path


def nwb(folder, source):
    return read_recording(write_nwb(folder / "a.nwb", source))


def neurotycho_zip(folder, source):
    recording, samples, wrist = source
    write_neurotycho(
        folder / "s/session/data", samples, recording.timestamps, [wrist], recording.timestamps
    )
    return read_recording(shutil.make_archive(folder / "a", "zip", folder / "s"), markers=["wrist"])


def neurotycho_csv(folder, source):
    recording, samples, wrist = source
    headers = (
        ["ECoG_time", *(f"ECoG_{c}" for c in recording.channels)],
        ["MotionTime", "wrist:X", "wrist:Y", "wrist:Z"],
    )
    for name, values, header in zip(
        ("ECoG.csv", "Motion.csv"), (samples, wrist), headers, strict=True
    ):
        table = np.column_stack([recording.timestamps, values])
        np.savetxt(folder / name, table, "%.5f", ",", header=",".join(header), comments="")
    return read_recording(folder)


def matlab_with_motion_table(folder, source):
    savemat(folder / "a.mat", {"data": source[1]})
    np.savetxt(
        folder / "a.tsv", source[2] / 1000, delimiter="\t", header="\t".join(WRIST), comments=""
    )
    return read_recording(
        folder / "a.mat", rate=1000, motion=folder / "a.tsv", motion_rate=1000, motion_unit="m"
    )


def mne_object(folder, source):
    return read_recording(raw_of(source))


def arrays(folder, source):
    return rtdecode.recording_from_arrays(source[1], 1000, {"wrist": source[2]})


@pytest.mark.parametrize(
    "written",
    [
        fif,
        brainvision,
        edf,
        bdf,
        nwb,
        neurotycho_zip,
        neurotycho_csv,
        matlab_with_motion_table,
        mne_object,
        arrays,
    ],
)
def test_every_format_gives_the_same_frames_and_movement(written, source, model, tmp_path):
    recording = written(tmp_path, source)
    assert (recording.default_channels, recording.default_targets) == (model.channels, ("wrist",))
    model = unlimited(model)  # the output stage has thresholds, which a format's rounding can tip
    found, expected = rtdecode.decode(model, recording), rtdecode.decode(model, source[0])
    np.testing.assert_array_equal(found.status, expected.status)
    millimetres = 3 if written is edf else 0.1  # EDF has 16 bits
    np.testing.assert_allclose(found.position, expected.position, atol=millimetres)
    wrist = recording.positions(TargetSpec((source[0].track("wrist").target,)), np.arange(1, 5999))
    np.testing.assert_allclose(wrist, source[2][1:-1], atol=0.02)


def test_bids_types_and_bad_marks_are_respected(source, model, tmp_path):
    folder = tmp_path / "sub-1" / "ieeg"
    folder.mkdir(parents=True)
    edf(folder, source, (edfio.Edf, edfio.EdfSignal, "sub-1_task-a_ieeg.edf"))
    changed = {"ch2": "ECOG\tbad", "ch3": "TRIG\tgood", "ch5": "SEEG\tgood"}
    rows = [f"{name}\t" + changed.get(name, "ECOG\tgood") for name in model.channels]
    (folder / "sub-1_task-a_channels.tsv").write_text("\n".join(["name\ttype\tstatus", *rows]))
    recording = read_recording(tmp_path)
    assert recording.default_channels[:3] == ("ch1", "ch4", "ch6")
    assert recording.left_out == {
        "ch2": "marked bad",
        "ch3": "of type TRIG",
        "ch5": "SEEG, not ECoG",
        **dict.fromkeys(WRIST, "measured in cm"),
    }
    assert "ch3" in recording.targets
    assert np.isnan(next(recording.pick(["ch2"]).blocks())[0]).all()

    shutil.copy(folder / "sub-1_task-a_ieeg.edf", folder / "sub-1_task-b_ieeg.edf")
    with pytest.raises(RecordingError, match=r"several recordings.*task-a.*task-b"):
        read_recording(tmp_path)


def test_several_electrical_series_are_listed(source, tmp_path):
    path = write_nwb(tmp_path / "a.nwb", source, names=("raw", "filtered"))
    with pytest.raises(RecordingError, match=r"`stream`.*filtered.*raw"):
        read_recording(path)
    assert set(read_recording(path, stream="raw").targets) == {"wrist", "force"}


@pytest.mark.parametrize(("ecog", "glove"), [("train_data", "train_dg"), ("data", "flex")])
def test_matlab_layouts(source, tmp_path, ecog, glove):
    variables = {
        ecog: source[1].astype(np.int32),
        glove: np.ones((6000, 5)),
        "test_data": source[1][:99],
    }
    savemat(tmp_path / "a.mat", variables)
    with pytest.raises(RecordingError, match="`rate`"):
        read_recording(tmp_path / "a.mat")
    recording = read_recording(tmp_path / "a.mat", rate=1000)
    assert recording.default_targets == tuple(f"finger{n}" for n in range(1, 6))
    assert read_recording(tmp_path / "a.mat", rate=1000, stream="test_data").seconds == 0.099
    savemat(tmp_path / "a.mat", variables | {"srate": 500})
    with pytest.raises(InputError, match="is at 500 Hz"):
        read_recording(tmp_path / "a.mat", rate=1000)


@pytest.mark.parametrize(
    ("name", "package"), [("a.fif", "mne"), ("a.rhd", "neo"), ("a.nwb", "pynwb")]
)
def test_a_missing_library_gets_its_install_command(tmp_path, monkeypatch, name, package):
    monkeypatch.setitem(sys.modules, package, None)
    (tmp_path / name).touch()
    with pytest.raises(RecordingError, match=f"-m pip install {package}$"):
        read_recording(tmp_path / name)


@pytest.mark.parametrize("suffix", ["edf", "vhdr", "fif", "nwb", "mat", "zip", "xdf", "txt"])
def test_rubbish_is_refused_by_name(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(b"rubbish" * 99)
    with pytest.raises(RecordingError, match=rf"a\.{suffix}"):
        read_recording(tmp_path / f"a.{suffix}")


def test_arrays_of_the_wrong_shape_are_refused(source):
    with pytest.raises(InputError, match=r"as \(n, channels\)"):
        rtdecode.recording_from_arrays(source[1].T, 1000)
    with pytest.raises(InputError, match="target_timestamps"):
        rtdecode.recording_from_arrays(source[1], 1000, {"wrist": source[2][::10]})


def test_info_finds_the_faults_that_signal_mode_shows(unseen):
    samples = unseen.samples[:10_000].copy()
    samples[:, 6] += 500 * np.sin(2 * np.pi * 50 * np.arange(10_000) / 1000)
    samples[:, 9] = samples[:, 8]
    summary = recording_summary(rtdecode.recording_from_arrays(samples, 1000))
    assert summary["suspect_channels"] == {"ch7": "mains", "ch9": "bridged", "ch10": "bridged"}


def test_info_counts_gaps_and_names_suspect_channels(unseen):
    samples = unseen.samples * 1e6
    samples[:, 3] = 0
    summary = recording_summary(
        replace(unseen, samples=samples, timestamps=unseen.timestamps + (unseen.timestamps > 9))
    )
    assert (summary["gaps"], summary["suspect_channels"]) == (1, {"ch4": "flat or clipped"})
    assert "implausible" in summary["notes"][0]


def test_real_grip_data_trains_with_an_honest_word(data, cli):
    code, output, errors = cli("train", data / "grip-bids", "-o", "m.rtd", "--targets", "MOV_RIGHT")
    assert code == 0, errors
    assert all(word in output for word in ("implausible", "unreliable"))
    assert rtdecode.load_model("m.rtd").channels == tuple(f"ECOG_RIGHT_{n}" for n in range(6))
    assert " ok" in cli("decode", "m.rtd", data / "grip-bids", "-o", "a.csv")[1]


@pytest.mark.parametrize("name", ["mne_test.edf", "mne_test.bdf"])
def test_real_edf_and_bdf_keep_their_status_channel_out(data, cli, name):
    summary = json.loads(cli("info", data / "edf" / name, "--json")[1])
    assert (summary["rate"], len(summary["channels"])) == (512, 136)
    assert "Status" in summary["targets"]
