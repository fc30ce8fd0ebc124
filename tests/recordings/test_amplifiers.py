"""Amplifiers' own formats, their pauses and their units."""

import gzip

import edfio
import h5py
import mne
import numpy as np
import pybv
import pytest
from scipy.io import savemat

from amplifier_files import (
    write_bci2000,
    write_blackrock,
    write_blackrock_events,
    write_edf,
    write_intan,
    write_intan_stimulator,
)
from rtdecode import Event, read_recording
from rtdecode._core.errors import InputError, RecordingError
from rtdecode.recordings.formats import files_of
from rtdecode.recordings.signal_formats import xdf

COUNTS = np.random.default_rng(0).integers(-2000, 2000, (3000, 3))
TIMES = np.arange(3000) / 1000
PAUSED = TIMES + 7 * (TIMES >= 2)
NAMES = ("G1", "G2", "G3")


def samples_of(recording):
    return np.vstack([samples for samples, _ in recording.blocks(seconds=0.37)])


def grid(unit="uV"):
    return [
        (name, unit, counts.reshape(3, -1)) for name, counts in zip(NAMES, COUNTS.T, strict=True)
    ]


def test_edf_pauses_move_samples_and_slower_signals_but_not_annotations(tmp_path):
    force = ("Force", "N", np.arange(30).reshape(3, 10))
    notes = "+9.75\x150.25\x14BAD_chewing\x14Bewegung ü\x14\0".encode()
    recording = read_recording(
        write_edf(tmp_path / "a.edf", [*grid(), force], [0.5, 1.5, 9.5], notes)
    )
    np.testing.assert_allclose(recording.timestamps, PAUSED)
    np.testing.assert_allclose(samples_of(recording), COUNTS / 10, atol=1e-4)
    np.testing.assert_allclose(recording.track("Force").timestamps, PAUSED[::100])
    np.testing.assert_allclose(recording.track("Force").values[:, 0], np.arange(30) / 10, atol=1e-9)
    labels = ("BAD_chewing", "Bewegung ü")
    assert recording.events == tuple(Event(9.25, 0.25, label, "annotations") for label in labels)


def test_an_edf_with_mixed_rates_is_at_the_rate_of_its_ecog(tmp_path):
    faster = [(name, "uV", np.arange(12000).reshape(3, -1)) for name in ("Audio", "Depth1")]
    path = write_edf(tmp_path / "a.edf", [*faster, *grid()])
    recording = read_recording(path)
    assert (recording.rate, recording.channels) == (1000, NAMES)
    assert recording.left_out["Depth1"] == "sampled at 4000 Hz"
    assert "1 at 4000 Hz" in recording.notes[0]
    np.testing.assert_allclose(samples_of(recording), COUNTS / 10, atol=1e-4)
    assert len(recording.track("Audio").timestamps) == 12000
    assert read_recording(path, rate=4000).channels == ("Depth1",)


@pytest.mark.parametrize(
    ("unit", "factor"),
    [
        *((unit, 1) for unit in ("uV", "UV", "uv", "µV", "\x83\xcaV", "Âµ" + "V", "microV", "")),
        *(("mV", 1e3), ("mv", 1e3), ("V", 1e6), ("nV", 1e-3)),
    ],
)
def test_edf_units_as_they_are_spelled(tmp_path, unit, factor):
    recording = read_recording(write_edf(tmp_path / "a.edf", grid(unit)))
    np.testing.assert_allclose(samples_of(recording) / factor, COUNTS / 10, atol=1e-4)
    assert not recording.notes


def test_an_edf_that_is_cut_short_or_was_never_closed(tmp_path):
    path = write_edf(tmp_path / "a.edf", grid())
    path.write_bytes(path.read_bytes()[:-9])
    assert "2.0 of 3.0 s were read" in read_recording(path).notes[0]
    assert read_recording(write_edf(path, grid(), n_declared=-1)).seconds == pytest.approx(3)


def test_bdf_status_codes_become_events(tmp_path):
    codes = np.where((TIMES >= 1) & (TIMES < 1.5), 7, 0) + 2**20
    signals = [edfio.BdfSignal(COUNTS[:, 0] / 10, 1000, label="G1", physical_dimension="uV")]
    signals.append(edfio.BdfSignal.from_digital(codes.astype(np.int32), 1000, label="Status"))
    edfio.Bdf(signals).write(tmp_path / "a.bdf")
    assert read_recording(tmp_path / "a.bdf").events == (Event(1, 0.5, "7", "Status"),)


def write_brainvision(folder, *marks):
    data = COUNTS.T * 1e-6
    pybv.write_brainvision(data=data, sfreq=1000, ch_names=NAMES, fname_base="a", folder_out=folder)
    lines = ["Brain Vision Data Exchange Marker File, Version 1.0", "[Marker Infos]"]
    lines += [f"Mk{n}={mark}" for n, mark in enumerate(marks, start=1)]
    (folder / "a.vmrk").write_text("\n".join(lines) + "\n")
    return folder / "a.vhdr"


def test_brainvision_segments_begin_at_their_own_times(tmp_path):
    path = write_brainvision(
        tmp_path,
        "New Segment,,1,1,0,20191231235958000000",
        "New Segment,,2001,1,0,20200101000007000000",
        "Bad Interval,Userdefined,2501,100,0",
    )
    recording = read_recording(path)
    np.testing.assert_allclose(recording.timestamps, PAUSED)
    (bad,) = (event for event in recording.events if event.is_bad)
    assert (bad.onset, bad.duration, recording.notes) == (
        pytest.approx(9.5),
        pytest.approx(0.1),
        (),
    )


def test_a_pause_of_unknown_length_is_named(tmp_path):
    path = write_brainvision(tmp_path, "New Segment,,1,1,0", "New Segment,,2001,1,0")
    assert "paused or joined at 2.0 s" in read_recording(path).notes[0]


def test_the_zeros_that_mne_puts_in_a_pause_are_a_gap():
    info = mne.create_info(list(NAMES), 1000, "ecog")
    raw = mne.io.RawArray(COUNTS.T * 1e-6, info, first_samp=500, verbose="error")
    raw.set_annotations(mne.Annotations([1, 2.5], [0.5, 0], ["BAD_ACQ_SKIP", "go"]))
    recording, kept = read_recording(raw), (TIMES < 1) | (TIMES >= 1.5)
    np.testing.assert_allclose(recording.timestamps, TIMES[kept])
    np.testing.assert_allclose(samples_of(recording), COUNTS[kept], atol=1e-3)
    assert recording.events == (Event(2.5, 0, "go", "annotations"),)


def test_what_eeglab_cut_out_is_a_gap(tmp_path):
    fields = [("type", object), ("latency", object), ("duration", object)]
    eeg = {"data": COUNTS.T.astype(np.float32), "srate": 1000.0, "nbchan": 3, "pnts": 3000}
    eeg |= {
        "trials": 1,
        "xmin": 0.0,
        "chanlocs": np.array([(n,) for n in NAMES], [("labels", "O")]),
    }
    eeg["event"] = np.array([("boundary", 2000.5, 7000.0), ("go", 2501.0, 0.0)], fields)
    savemat(tmp_path / "a.set", {"EEG": eeg}, appendmat=False)
    recording = read_recording(tmp_path / "a.set")
    np.testing.assert_allclose(recording.timestamps, PAUSED)
    assert recording.events[-1].onset == pytest.approx(9.5)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_bci2000_gains_offsets_names_states_and_pauses(tmp_path, dtype):
    arrivals = np.repeat(np.round(1000 * PAUSED[::50]).astype(int), 50)
    arrivals[500:1200] = np.maximum(arrivals[500:1200], 1200)  # late, and then caught up
    states = {
        "Running": (1, np.ones(3000, int)),
        "SourceTime": (16, (arrivals + 64_000) % 2**16),
        "StimulusCode": (5, np.where((TIMES >= 2.25) & (TIMES < 2.5), 19, 0)),
        "JoystickXpos": (15, np.arange(3000) * 10),
    }
    parameters = [
        "float SamplingRate= 1kHz",
        "floatlist SourceChGain= 3 0.25 0.5muV 2e-3mV",
        "floatlist SourceChOffset= { a b c } 10 -20 0",
        "list ChannelNames= 3 Grid%201 % EMG",
    ]
    recording = read_recording(write_bci2000(tmp_path / "a.dat", COUNTS, states, parameters, dtype))
    assert (recording.channels, recording.default_targets) == (("Grid 1", "ch2"), ("JoystickXpos",))
    np.testing.assert_allclose(samples_of(recording), (COUNTS[:, :2] - [10, -20]) * [0.25, 0.5])
    np.testing.assert_allclose(recording.track("EMG").values[:, 0], 2 * COUNTS[:, 2])
    np.testing.assert_allclose(recording.timestamps, PAUSED)
    np.testing.assert_array_equal(
        recording.track("JoystickXpos").values[:, 0], states["JoystickXpos"][1]
    )
    (event,) = recording.events
    assert (event.onset, event.label) == (pytest.approx(9.25), "StimulusCode 19")


def test_blackrock_pauses_events_and_the_analog_inputs_of_its_other_file(tmp_path):
    channels = [("G1", "uV", 8191), ("G2", "uV", 8191), ("lever", "mV", 5000)]
    path = write_blackrock(tmp_path / "a.ns2", channels, [(1, COUNTS[:2000]), (10, COUNTS[2000:])])
    slower = [(1, COUNTS[:1000, :1]), (10, COUNTS[1000:1500, :1])]
    write_blackrock(tmp_path / "a.ns1", [("handle", "mV", 5000)], slower, period=60)
    recording = read_recording(path)
    assert (recording.channels, recording.targets) == (("G1", "G2"), ("lever", "handle"))
    np.testing.assert_allclose(samples_of(recording), COUNTS[:, :2] / 4, atol=1e-3)
    np.testing.assert_allclose(recording.timestamps, PAUSED)
    np.testing.assert_allclose(recording.track("handle").timestamps, PAUSED[::2])

    nev = write_blackrock_events(tmp_path / "a.nev", [(1.5, 3), (10.25, 4)])
    events = read_recording(path).events
    assert [(round(event.onset, 6), event.label) for event in events] == [(0.5, "3"), (9.25, "4")]
    assert nev in files_of(path)
    nev.write_bytes(b"rubbish" * 99)
    assert "events in a.nev were not read" in read_recording(path).notes[0]


def test_intan_amplifier_analog_and_digital_channels_across_a_gap(tmp_path):
    amplifier = dict(zip(("G1", "G2", "EMG"), COUNTS.T + 32768, strict=True))
    ticks, pulse = np.round(1000 * PAUSED) - 120, (TIMES >= 2.5) & (TIMES < 2.75)
    path = write_intan(tmp_path / "a.rhd", 1000, ticks, amplifier, np.arange(3000), pulse)
    recording = read_recording(path)
    assert (recording.channels, recording.targets) == (("G1", "G2"), ("EMG", "ADC-00", "DIN-00"))
    np.testing.assert_allclose(samples_of(recording), 0.195 * COUNTS[:, :2], atol=1e-3)
    np.testing.assert_allclose(recording.timestamps, PAUSED)
    np.testing.assert_allclose(recording.track("ADC-00").values[:, 0], 50.354e-6 * np.arange(3000))
    (event,) = recording.events
    assert (event.onset, event.source) == (pytest.approx(9.5), "DIN-00")


@pytest.mark.parametrize("layout", ["one file", "one file with DC", "a folder"])
def test_intans_stimulator(tmp_path, layout):
    counts, times = COUNTS[:2944], PAUSED[:2944]
    ticks, analog = np.round(1000 * times) - 120, 32768 + counts[:, 0]
    digital = np.where((times >= 9.5) & (times < 9.75), 0b100, 0)
    amplifier = dict(zip(NAMES, counts.T + 32768, strict=True))
    path, in_header = (
        (tmp_path / "info.rhs", 0) if layout == "a folder" else (tmp_path / "a.rhs", None)
    )
    write_intan_stimulator(
        path, 1000, ticks[:in_header], amplifier, analog, digital, "DC" in layout
    )
    if layout == "a folder":
        files = {"time": ticks.astype("<i4"), "amplifier": counts.astype("<i2")}
        words = {"analogin": analog, "analogout": analog, "digitalin": digital}
        words |= {"digitalout": 0 * digital, "stim": 0 * counts}
        for name, values in (files | {k: v.astype("<u2") for k, v in words.items()}).items():
            values.tofile(tmp_path / f"{name}.dat")
    recording = read_recording(tmp_path if layout == "a folder" else path)
    assert (recording.rate, recording.channels) == (1000, NAMES)
    assert recording.targets == ("lever", "DIGITAL-IN-03", "DIGITAL-OUT-01")
    np.testing.assert_allclose(samples_of(recording), 0.195 * counts, atol=1e-3)
    np.testing.assert_allclose(recording.timestamps, times)
    lever = recording.track("lever")
    assert lever.target.unit == "V"
    np.testing.assert_allclose(lever.values[:, 0], 312.5e-6 * counts[:, 0], atol=1e-9)
    (event,) = recording.events
    assert (event.onset, event.duration) == pytest.approx((9.5, 0.25))


def save_as_hdf5(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file[name] = np.atleast_2d(value).T
        file["subject"] = np.array([[98], [112]], np.uint16)
        file["subject"].attrs["MATLAB_class"] = np.bytes_(b"char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("save", [savemat, save_as_hdf5])
def test_millers_counts_cues_and_electrodes_in_both_matlab_formats(tmp_path, save):
    cue, places = np.where(TIMES >= 2, 4, 0)[:, None], np.arange(9.0).reshape(3, 3) + 20
    variables = {
        "data": COUNTS,
        "flex": np.ones((3000, 5)),
        "cue": cue,
        "locs": places,
        "srate": 1000,
    }
    save(tmp_path / "a.mat", variables)
    recording = read_recording(tmp_path / "a.mat")
    np.testing.assert_allclose(samples_of(recording), 0.0298 * COUNTS, rtol=1e-6)
    assert (len(recording.default_targets), recording.electrodes["ch2"]) == (5, (23, 24, 25))
    assert [(event.onset, event.label) for event in recording.events] == [(2, "4")]
    save(tmp_path / "a.mat", variables | {"data": COUNTS / 8})
    np.testing.assert_allclose(samples_of(read_recording(tmp_path / "a.mat")), COUNTS / 8)


def test_the_competitions_test_labels_go_with_its_test_part(tmp_path):
    path, labels = tmp_path / "sub1_comp.mat", tmp_path / "sub1_testlabels.mat"
    savemat(path, {"train_data": COUNTS, "train_dg": np.ones((3000, 5)), "test_data": COUNTS[:99]})
    savemat(labels, {"test_dg": np.full((99, 5), 2.0)})
    for options in ({"stream": "test_data"}, {"motion": labels}):
        recording = read_recording(path, rate=1000, **options)
        assert len(recording.timestamps) == 99
        assert recording.track("finger5").values.tolist() == [[2]] * 99
    with pytest.raises(InputError, match="belongs to test_data"):
        read_recording(path, rate=1000, stream="train_data", motion=labels)


@pytest.mark.parametrize("in_memory_bytes", [0, 2**30])
def test_gzipped_xdf_leaves_no_file_behind(
    tmp_path, monkeypatch, unseen, unseen_path, in_memory_bytes
):
    monkeypatch.setattr(xdf, "IN_MEMORY_BYTES", in_memory_bytes)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "a.xdfz").write_bytes(gzip.compress(unseen_path.read_bytes(), 1)[:-200_000])
    recording = read_recording(tmp_path / "a.xdfz", start=1, stop=3)
    assert "cut short" in recording.notes[-1]
    np.testing.assert_array_equal(samples_of(recording), unseen.samples[1000:3000])
    del recording
    assert [path.name for path in tmp_path.iterdir()] == ["a.xdfz"]


@pytest.mark.parametrize("suffix", ["ns3", "rhd", "rhs", "xdfz", "bdf", "dat"])
def test_rubbish_is_refused_by_name(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(b"HeaderLen= rubbish" * 99)
    with pytest.raises(RecordingError, match=rf"a\.{suffix}"):
        read_recording(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("name", ["mne_test.edf", "mne_test.bdf"])
def test_real_edf_and_bdf_have_the_values_that_edfio_reads(data, name):
    recording = read_recording(data / "edf" / name)
    other = (edfio.read_edf if name.endswith("edf") else edfio.read_bdf)(data / "edf" / name)
    expected = np.column_stack([other.get_signal(label).data for label in recording.channels])
    np.testing.assert_allclose(samples_of(recording), expected, rtol=1e-6, atol=1e-4)


def test_real_amplifier_files(data):
    recording = read_recording(data / "amplifiers/bci2000.dat")
    assert (recording.rate, len(recording.channels), recording.named) == (160, 64, False)
    assert 5 < samples_of(recording).std() < 100
    assert len(read_recording(data / "amplifiers/intan.rhd").channels) > 1
    with pytest.raises(RecordingError, match=r"no brain channels.*ForceHandle1"):
        read_recording(data / "amplifiers/blackrock.ns2")


def test_intans_folder_with_a_file_for_each_kind_of_signal(tmp_path):
    nothing = np.empty(0)
    write_intan(tmp_path / "info.rhd", 1000, nothing, dict.fromkeys(NAMES), nothing, nothing, 0)
    np.arange(3000, dtype="<i4").tofile(tmp_path / "time.dat")
    COUNTS.astype("<i2").tofile(tmp_path / "amplifier.dat")
    for name in ("analogin.dat", "digitalin.dat"):
        (TIMES >= 2).astype("<u2").tofile(tmp_path / name)
    recording = read_recording(tmp_path)
    np.testing.assert_allclose(samples_of(recording), 0.195 * COUNTS, atol=1e-3)
    assert [event.onset for event in recording.events] == [2]
    assert tmp_path / "amplifier.dat" in files_of(tmp_path)
