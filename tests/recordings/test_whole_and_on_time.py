"""Amplifiers' files as labs have them: split, cut short, renamed, or faulty in one part."""

import datetime
import gc
import shutil
import struct

import h5py
import mne
import neo.rawio
import numpy as np
import pybv
import pynwb
import pytest
from scipy.io import savemat

import amplifier_files as files
from rtdecode import read_recording
from rtdecode._core.errors import RecordingError
from rtdecode.recordings.formats import files_of
from rtdecode.recordings.motion_formats.reading import read_motion

COUNTS = np.random.default_rng(1).integers(-2000, 2000, (3000, 3))
TIMES = np.arange(3000) / 1000
PAUSED = TIMES + 7 * (TIMES >= 2)
NAMES = ("G1", "G2", "G3")
FRONT_END = [(name, "uV", 8191) for name in NAMES]


def samples_of(recording):
    return np.vstack([samples for samples, _ in recording.blocks(seconds=0.37)])


def assert_holds(recording, microvolts, times, note=""):
    np.testing.assert_allclose(samples_of(recording), microvolts, atol=1e-3)
    np.testing.assert_allclose(recording.timestamps, times, atol=2e-6)
    assert note in " ".join(recording.notes) if note else not recording.notes


def events_of(recording):
    return [(round(e.onset, 4), round(e.duration, 4), e.label) for e in recording.events]


def cut(path, n_bytes):
    content = path.read_bytes()
    path.chmod(0o644)
    path.write_bytes(content[:-n_bytes])


def write_intan(path, rows, first_tick):
    amplifier = dict(zip(NAMES, COUNTS[rows].T + 32768, strict=True))
    ticks = first_tick + np.arange(rows.stop - rows.start)
    return files.write_intan(path, 1000, ticks, amplifier, ticks, 0 * ticks)


def test_intans_files_of_a_minute_are_one_recording(tmp_path):
    parts = [
        write_intan(tmp_path / f"run_200101_10000{n}.rhd", slice(600 * n, 600 * n + 600), 600 * n)
        for n in range(5)
    ]
    for named in (tmp_path, parts[0], parts[3]):
        recording = read_recording(named)
        assert_holds(recording, 0.195 * COUNTS, TIMES, "read as one")
        np.testing.assert_allclose(recording.track("ADC-00").timestamps, TIMES, atol=1e-9)
    assert set(parts) <= set(files_of(parts[3]))

    later = write_intan(tmp_path / "run_200101_110000.rhd", slice(0, 600), 0)
    assert_holds(read_recording(later), 0.195 * COUNTS[:600], TIMES[:600])
    with pytest.raises(RecordingError, match=r"several recordings.*100000.rhd, \S+110000.rhd\.$"):
        read_recording(tmp_path)

    del recording  # Windows does not rewrite a file that is mapped
    gc.collect()
    parts[1].write_bytes(b"rubbish")
    cut(parts[4], 100)
    kept = np.r_[:600, 1200:2940]
    assert_holds(read_recording(parts[0]), 0.195 * COUNTS[kept], TIMES[kept], "100001.rhd cannot")
    assert "100004.rhd is cut short" in " ".join(read_recording(parts[0]).notes)


def test_a_folder_with_recordings_of_two_formats_is_not_guessed(tmp_path):
    write_intan(tmp_path / "run.rhd", slice(0, 600), 0)
    (tmp_path / "motion.mat").touch()
    assert_holds(read_recording(tmp_path), 0.195 * COUNTS[:600], TIMES[:600])
    (tmp_path / "other.edf").touch()
    with pytest.raises(RecordingError, match=r"several recordings.*run.rhd, \S+other.edf"):
        read_recording(tmp_path)


def test_blackrocks_small_gaps_add_up(tmp_path):
    times = TIMES + 0.001 * (np.arange(3000) // 50)
    path = files.write_stamped_blackrock(tmp_path / "a.ns2", NAMES, times, COUNTS)
    assert_holds(read_recording(path), COUNTS / 4, times)
    cut(path, 3)
    assert_holds(read_recording(path), COUNTS[:-1] / 4, times[:-1], "cut short")


def test_a_blackrock_file_that_was_never_closed_or_is_cut_short(tmp_path):
    path = files.write_blackrock(tmp_path / "a.ns2", FRONT_END, [(0, COUNTS)])
    whole = path.read_bytes()
    path.write_bytes(whole.replace(struct.pack("<BII", 1, 0, 3000), struct.pack("<BII", 1, 0, 0)))
    assert_holds(read_recording(path), COUNTS / 4, TIMES, "never closed")
    path.write_bytes(whole[:-6000])
    assert_holds(read_recording(path), COUNTS[:2000] / 4, TIMES[:2000], "shorter than its header")


@pytest.mark.parametrize(
    ("packets", "codes", "onsets"),
    [
        ([(1, 2000), (10, 1000)], [(1.501, 1), (1.5, 2), (5, 3), (10.5, 4)], [0.5, 0.501, 4, 9.5]),
        ([(0, 2000), (0, 1000)], [(1.5, 1), (0.25, 2)], [1.5, 2.25]),  # the clock restarts
        ([(3, 1), (0, 2999)], [(1.5, 1)], [1.5]),  # it is synchronised after one sample
        ([(0, 500), (0, 2500)], [(1.5, 1)], [2.0]),  # only the second run is long enough
    ],
)
def test_blackrocks_events_keep_their_places(tmp_path, packets, codes, onsets):
    packets = [(seconds, COUNTS[:n]) for seconds, n in packets]
    path = files.write_blackrock(tmp_path / "a.ns2", FRONT_END, packets)
    files.write_blackrock_events(tmp_path / "a.nev", codes)
    assert [onset for onset, *_ in events_of(read_recording(path))] == onsets


def test_events_that_could_belong_to_either_run_of_the_clock_are_not_guessed(tmp_path):
    path = files.write_blackrock(tmp_path / "a.ns2", FRONT_END, [(0, COUNTS), (0, COUNTS)])
    files.write_blackrock_events(tmp_path / "a.nev", [(1, 1)])
    recording = read_recording(path)
    assert not recording.events
    assert "cannot be matched" in " ".join(recording.notes)


def test_blackrock_2_1_takes_its_gains_from_its_events(tmp_path):
    path = tmp_path / "a.ns2"
    header = b"NEURALSG" + struct.pack("<16xIII", 30, 1, 1)
    path.write_bytes(header + COUNTS[:, 0].astype("<i2").tobytes())
    assert_holds(read_recording(path), COUNTS[:, :1], TIMES, "a count is read as 1 µV")
    files.write_blackrock_events(tmp_path / "a.nev", [])
    assert_holds(read_recording(path), COUNTS[:, :1] / 4, TIMES)


def test_ripples_floats_and_events(tmp_path):
    path = files.write_ripple(
        tmp_path / "a.nf3", NAMES, [(1, COUNTS[:2000] / 7), (9, COUNTS[2000:] / 7)]
    )
    files.write_blackrock_events(tmp_path / "a.nev", [(9.25, 4)])
    recording = read_recording(path)
    assert_holds(recording, COUNTS / 7, TIMES / 2 + 7 * (TIMES >= 2))
    assert events_of(recording) == [(8.25, 0, "4")]


def test_open_ephys_with_a_gap_and_after_a_crash(tmp_path):
    ticks, edges = 500 + np.round(1000 * PAUSED), [(400, -1), (1000, 2), (1250, -2), (10000, 1)]
    folder = files.write_open_ephys(
        tmp_path, ["CH1", "CH2", "ADC1"], ticks, COUNTS, edges, [(600, "go")]
    )
    recording = read_recording(tmp_path)
    assert_holds(recording, 0.195 * COUNTS[:, :2], PAUSED)
    np.testing.assert_allclose(recording.track("ADC1").values[:, 0], 1e-4 * COUNTS[:, 2])
    np.testing.assert_allclose(recording.track("ADC1").timestamps, PAUSED, atol=1e-9)
    assert events_of(recording) == [(0.1, 0, "go"), (0.5, 0.25, "2"), (9.5, 0, "1")]
    assert folder / "continuous/Board/continuous.dat" in files_of(tmp_path)

    cut(folder / "continuous/Board/continuous.dat", 1)
    numbers = folder / "continuous/Board/sample_numbers.npy"
    numbers.write_bytes(numbers.read_bytes().replace(b"(3000,)", b"(0,)   "))
    (folder / "events/Board/TTL/states.npy").write_bytes(b"rubbish")
    recording = read_recording(folder)
    assert_holds(recording, 0.195 * COUNTS[:-1, :2], PAUSED[:-1], "Board/TTL/ cannot be read")
    assert events_of(recording) == [(0.1, 0, "go")]


def test_old_open_ephys_has_gaps_and_no_zeros(tmp_path):
    counts, times = np.tile(COUNTS[:1024], (5, 1)), np.arange(5120) / 1000
    times += 5.12 * (times >= 4.096)
    files.write_old_open_ephys(
        tmp_path, 100 + np.round(times[::1024] * 1000).astype(int), counts, [(600, 2), (700, -2)]
    )
    recording = read_recording(tmp_path)
    assert_holds(recording, 0.195 * counts, times)
    assert events_of(recording) == [(0.5, 0.1, "2")]
    del recording  # Windows does not rewrite a file that is mapped
    gc.collect()
    cut(tmp_path / "100_CH2.continuous", 50)
    assert_holds(
        read_recording(tmp_path), 0.195 * counts[:4096], times[:4096], "only some channels"
    )


def test_tdts_volts_stores_and_epocs(tmp_path):
    stores = {"Wav1": COUNTS[:, :1], "ECoG": 1e-6 * COUNTS}
    files.write_tdt(tmp_path, stores, 0.25 + PAUSED[::100], [(9.75, 3)])
    recording = read_recording(tmp_path)
    assert_holds(recording, COUNTS, PAUSED, "It also has 'Wav1'")
    assert events_of(recording) == [(9.5, 0, "3")]
    np.testing.assert_allclose(recording.track("Wav1 1").values, COUNTS[:, :1])
    assert read_recording(tmp_path / "block.tev", stream="Wav1").channels == ("Wav1 1",)
    with pytest.raises(RecordingError, match=r"stream named LFP1.*'ECoG'"):
        read_recording(tmp_path, stream="LFP1")
    cut(tmp_path / "block.tsq", 90)
    assert_holds(read_recording(tmp_path), COUNTS[:2900], PAUSED[:2900], "never closed")


def test_micromeds_cuts_and_notes(tmp_path):
    cuts, notes = [(5000, 0), (14000, 2000)], [(500, "go"), (2500, "stop")]
    path = files.write_micromed(tmp_path / "EEG_1.TRC", NAMES, COUNTS, cuts, notes)
    recording = read_recording(path)
    assert_holds(recording, COUNTS / 10, PAUSED)
    assert events_of(recording) == [(0.5, 0, "go"), (9.5, 0, "stop")]
    cut(path, 1)
    assert_holds(read_recording(path), COUNTS[:-1] / 10, PAUSED[:-1], "cut short")
    cut(path, path.stat().st_size - 200)
    with pytest.raises(RecordingError, match="Micromed"):
        read_recording(path)


def test_fieldtrips_trials_keep_their_places_and_units(tmp_path):
    trial, time = np.empty((2, 1, 2), object)
    trial[0, 0], trial[0, 1] = COUNTS[:2000].T / 1000, COUNTS[2000:].T / 1000
    time[0, 0], time[0, 1] = TIMES[None, :2000], TIMES[None, :1000]
    labels = np.array(NAMES, object)
    data = {"label": labels, "trial": trial, "time": time, "fsample": 1000.0}
    data |= {"sampleinfo": [[1, 2000], [9001, 10000]], "trialinfo": [[4], [5]]}
    data["hdr"] = {"label": labels, "chanunit": np.array(["mV"] * 3, object)}
    savemat(tmp_path / "a.mat", {"cleaned": data})
    recording = read_recording(tmp_path / "a.mat")
    assert_holds(recording, COUNTS, PAUSED)
    assert events_of(recording) == [(0, 2, "trial 4"), (9, 1, "trial 5")]


def write_edf(path, **settings):
    pairs = zip(NAMES, COUNTS.T, strict=True)
    return files.write_edf(path, [(name, "uV", c.reshape(3, -1)) for name, c in pairs], **settings)


def test_an_edf_that_is_longer_than_its_header_says(tmp_path):
    path = write_edf(tmp_path / "a.edf", n_declared=2)
    assert_holds(read_recording(path), COUNTS / 10, TIMES, "longer than its header")
    whole = write_edf(path).read_bytes()
    path.write_bytes(whole + b"trailer" * 1000)
    assert_holds(read_recording(path), COUNTS / 10, TIMES, "7,000 bytes after")
    path.write_bytes(whole.replace(b"\n", b"\r\n"))
    with pytest.raises(RecordingError, match=r"copied as text.*binary mode"):
        read_recording(path)


def test_edfs_onsets_are_pauses_only_if_it_is_not_continuous(tmp_path):
    path = write_edf(tmp_path / "a.edf", onsets=[0, 1.001, 2.002])
    assert_holds(read_recording(path), COUNTS / 10, TIMES + 0.002 * (TIMES >= 2))
    path.write_bytes(path.read_bytes().replace(b"EDF+D", b"EDF+C"))
    assert_holds(read_recording(path), COUNTS / 10, TIMES)


def test_edfs_spacers_are_no_inputs(tmp_path):
    signals = [(name, "uV", COUNTS[:, 0].reshape(3, -1)) for name in ("G1", "-", "G2", "-")]
    assert read_recording(files.write_edf(tmp_path / "a.edf", signals)).channels == ("G1", "G2")


@pytest.mark.skipif(
    mne.__version__.split(".")[1] in ("9", "10", "11", "12"), reason="needs MNE 1.13"
)
def test_brainvision_files_that_were_renamed_cut_or_lost(tmp_path):
    settings = {"sfreq": 1000, "ch_names": list(NAMES), "events": np.array([[500, 7]])}
    pybv.write_brainvision(data=1e-6 * COUNTS.T, fname_base="a", folder_out=tmp_path, **settings)
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_stem("b"))
    recording = read_recording(tmp_path / "b.vhdr")
    assert_holds(recording, COUNTS, TIMES)
    assert [event.onset for event in recording.events] == [0.5]
    cut(tmp_path / "b.eeg", 2)
    assert_holds(read_recording(tmp_path / "b.vhdr"), COUNTS[:-1], TIMES[:-1], "cut short")
    (tmp_path / "b.vmrk").unlink()
    assert_holds(read_recording(tmp_path / "b.vhdr"), COUNTS[:-1], TIMES[:-1], "markers of b.vhdr")


def test_faults_beside_an_nwb_files_ecog_are_only_notes(tmp_path):
    file = pynwb.NWBFile("", "x", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    group = file.create_electrode_group("grid", "", "cortex", file.create_device("amplifier"))
    for _ in NAMES:
        file.add_electrode(group=group, location="M1")
    region = file.create_electrode_table_region([0, 1, 2], "")
    ecog = {"data": COUNTS, "electrodes": region, "rate": 1000.0, "conversion": 1e-6}
    file.add_acquisition(pynwb.ecephys.ElectricalSeries(name="ECoG", **ecog))
    for name, more in {
        "pose": {"conversion": np.nan, "rate": 1000.0},
        "pupil": {"timestamps": TIMES},
        "late": {"timestamps": TIMES + 1.6e9},
    }.items():
        file.add_acquisition(pynwb.TimeSeries(name=name, data=TIMES, unit="m", **more))
    file.add_trial(start_time=1.0, stop_time=2.0)
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
        io.write(file)
    with h5py.File(tmp_path / "a.nwb", "r+") as stored:
        stored["acquisition/pupil"].pop("timestamps")
        stored["intervals/trials"].pop("stop_time")
    recording = read_recording(tmp_path / "a.nwb")
    for note in ("pupil cannot be read", "trials cannot be read", "with late, which may be on"):
        assert_holds(recording, COUNTS, TIMES, note)
    assert max(map(len, recording.notes)) < 300
    assert recording.track("pose").target.unit == ""
    np.testing.assert_array_equal(recording.track("pose").values[:, 0], TIMES)


@pytest.mark.parametrize(
    ("name", "beginning", "words"),
    [
        ("a.EEG", b"EEG-1200A V01.00", "Nihon Kohden.*EDF"),
        ("a.hdf5", b"\x89HDF", "g.tec.*recording_from_arrays"),
        ("a.pl2", b"", "Plexon.*NWB"),
        ("a.nev", b"NEURALEV", r"only events.*\.ns2"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_a_way_out(tmp_path, name, beginning, words):
    (tmp_path / name).write_bytes(beginning + bytes(999))
    with pytest.raises(RecordingError, match=words):
        read_recording(tmp_path / name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["neuralynx", "neuralynx-gaps"])
def test_real_neuralynx_has_the_values_and_times_that_neo_reads(data, name):
    folder = data / "amplifiers" / name
    recording = read_recording(folder)
    names = [file.name for file in folder.glob("LAHC[1-9]*.ncs")]
    other = neo.rawio.NeuralynxRawIO(folder, include_filenames=sorted(names), gap_tolerance_ms=0.4)
    other.parse_header()
    segments = range(other.segment_count(0))
    counts = [other.get_analogsignal_chunk(0, segment) for segment in segments]
    starts = np.array([other.get_signal_t_start(0, segment) for segment in segments])
    assert len(starts) == (4 if "gaps" in name else 1)
    # The header gives 0.305 µV a count, and says that the input was inverted.
    np.testing.assert_allclose(samples_of(recording), -0.30517578125 * np.vstack(counts), rtol=1e-6)
    first_rows = np.cumsum([0, *map(len, counts[:-1])])
    np.testing.assert_allclose(recording.timestamps[first_rows], starts - starts[0], atol=2e-6)


def test_neuralynx_files_that_are_cut_short_empty_or_continued(data, tmp_path):
    whole = read_recording(data / "amplifiers/neuralynx")
    assert whole.channels == ("LAHC1", "LAHC2", "LAHC3")
    assert [event.label for event in whole.events][::3] == [
        "Starting Recording",
        "Stopping Recording",
    ]
    assert read_recording(data / "amplifiers/neuralynx", stream="32000Hz").channels == ("LAHCu1",)
    for name in ("LAHC1.ncs", "LAHC2.ncs", "LAHC3.ncs"):
        shutil.copy(data / "amplifiers/neuralynx" / name, tmp_path)
    content, header, half = (tmp_path / "LAHC1.ncs").read_bytes(), 2**14, 2**14 + 10 * 1044
    cut(tmp_path / "LAHC1.ncs", len(content) - half)
    (tmp_path / "LAHC1_0001.ncs").write_bytes(content[:header] + content[half:])
    (tmp_path / "LAHC4.ncs").write_bytes(content[:header])
    cut(tmp_path / "LAHC3.ncs", 100)
    expected = samples_of(whole)
    expected[22 * 512 :, 2] = np.nan
    for note in ("LAHC4.ncs holds no samples", "LAHC3: not as long", "LAHC3.ncs is cut short"):
        assert_holds(read_recording(tmp_path / "LAHC2.ncs"), expected, whole.timestamps, note)


@pytest.mark.filterwarnings("ignore")
def test_real_samples_have_the_values_that_another_reader_gives(data):
    folder = data / "amplifiers"
    blackrock = neo.rawio.BlackrockRawIO(str(folder / "blackrock.ns2"))
    blackrock.parse_header()
    expected = blackrock.rescale_signal_raw_to_float(blackrock.get_analogsignal_chunk(), "float64")
    forces = np.hstack([track.values for track in read_motion(folder / "blackrock.ns2").tracks])
    np.testing.assert_allclose(forces, expected, rtol=1e-6, atol=1e-6)
    for file in blackrock._nsx_fids.values():
        file.close()

    # neo alone fails on this file. A block has 60 ticks, and 60 counts for each channel.
    intan, content = read_recording(folder / "intan.rhd"), (folder / "intan.rhd").read_bytes()
    first_tick = content.index(np.arange(60, 120, dtype="<i4").tobytes())
    counts = np.frombuffer(content, "<u2", 32 * 60, first_tick + 240).reshape(32, 60).T
    np.testing.assert_allclose(samples_of(intan)[60:120], 0.195 * (counts - 32768.0), atol=1e-3)

    eeglab = read_recording(folder / "eeglab_v73.set")
    with h5py.File(folder / "eeglab_v73.set") as file:
        stored = file["EEG/data" if "EEG" in file else "data"][:]
    np.testing.assert_allclose(samples_of(eeglab), stored[:, eeglab.columns], rtol=1e-5)

    nwb = read_recording(folder / "ecogvis.nwb", stream="raw")
    with h5py.File(folder / "ecogvis.nwb") as file:
        stored = file["acquisition/raw/data"]
        expected = 1e6 * stored.attrs["conversion"] * stored[:]
    np.testing.assert_allclose(samples_of(nwb), expected, rtol=1e-5)
