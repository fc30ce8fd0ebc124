import struct
from dataclasses import replace

import numpy as np
import pytest
import pyxdf

from rtdecode import read_recording
from rtdecode._core.errors import RecordingError
from rtdecode.recordings.description import FORMATS, Channel, Description, ecog_channels
from rtdecode.recordings.signal_formats import xdf
from rtdecode.recordings.signal_formats.xdf_writer import XdfWriter
from support import write_xdf

TIMES = 50 + np.arange(2000) / 1000
VALUES = np.random.default_rng(0).normal(0, 50, (2000, 3)).astype(np.float32)
ECOG = Description("amp", "EEG", 1000.0, ecog_channels(("a", "b", "c")))


def samples_of(recording):
    return np.vstack([samples for samples, _ in recording.blocks()])


def test_pyxdf_reads_what_we_write(tmp_path):
    counts = Description("counts", "EEG", 1000.0, ECOG.channels, "int16")
    events = Description("<events>", "Markers", 0.0, (Channel(),), "string")
    texts = np.array([[b"go"], ["é".encode() * 200]], object)
    path = write_xdf(
        tmp_path / "a.xdf",
        (ECOG, VALUES, TIMES),
        (counts, VALUES, TIMES),
        (events, texts, TIMES[:2]),
    )
    floats, integers, strings = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    np.testing.assert_array_equal(floats["time_series"], VALUES)
    np.testing.assert_array_equal(floats["time_stamps"], TIMES)
    np.testing.assert_array_equal(integers["time_series"], VALUES.astype(np.int16))
    assert floats["footer"]["info"]["sample_count"] == ["2000"]
    assert (strings["info"]["name"], strings["time_series"]) == (
        ["<events>"],
        [["go"], ["é" * 200]],
    )


def test_a_gap_is_not_smoothed_away(tmp_path):
    times = TIMES + 0.4 * (TIMES > 51)
    found = read_recording(write_xdf(tmp_path / "a.xdf", (ECOG, VALUES, times))).timestamps
    np.testing.assert_array_equal(found, times)


@pytest.mark.parametrize(
    ("unit", "factor"),
    [
        ("V", 1e6),
        ("volts", 1e6),
        ("mV", 1e3),
        ("µV", 1),
        ("μV", 1),
        ("uV", 1),
        ("-6", 1),
        ("-3", 1e3),
        ("", 1),
    ],
)
def test_units_become_microvolts(tmp_path, unit, factor):
    description = Description("amp", "ECoG", 1000.0, tuple(Channel(n, unit=unit) for n in "abc"))
    recording = read_recording(write_xdf(tmp_path / "a.xdf", (description, VALUES, TIMES)))
    np.testing.assert_allclose(samples_of(recording), VALUES * factor, rtol=1e-6)
    assert not recording.notes


@pytest.mark.parametrize("on_disk", [False, True])
def test_inputs_and_targets_are_told_apart(tmp_path, monkeypatch, on_disk):
    monkeypatch.setattr(xdf, "IN_MEMORY_BYTES", 0 if on_disk else 2**30)
    mixed = (Channel("TRIG"), Channel("b", "ECoG"), Channel("grip", "Force", "N"))
    axes = tuple(
        Channel(f"m{i}", f"Position{axis}", "meters", "wrist") for i, axis in enumerate("ZXY")
    )
    labelled = tuple(Channel(f"hand_{axis}", unit="cm") for axis in "xyz")
    path = write_xdf(
        tmp_path / "a.xdf",
        (Description("amp", "EEG", 1000.0, mixed), VALUES, TIMES),
        (Description("vicon", "MoCap", 100.0, axes), VALUES[::10], TIMES[::10]),
        (Description("glove", "Other", 100.0, labelled), VALUES[::10], TIMES[::10]),
        (Description("ours", "MoCap", 50.0, axes, decoded=True), VALUES[::20], TIMES[::20]),
        chunk=130,
    )
    recording = read_recording(path)
    assert (recording.channels, recording.targets) == (("b",), ("TRIG", "grip", "wrist", "hand"))
    np.testing.assert_array_equal(samples_of(recording.crop(0.3, 1.7)), VALUES[300:1700, 1:2])
    np.testing.assert_array_equal(recording.track("grip").values, VALUES[:, 2:])
    np.testing.assert_allclose(recording.track("wrist").values, 1e3 * VALUES[::10, [1, 2, 0]], 1e-6)
    np.testing.assert_allclose(recording.track("hand").values, 10 * VALUES[::10], 1e-6)


def test_namesakes_are_listed_and_an_empty_twin_is_no_candidate(tmp_path):
    full, empty = (ECOG, VALUES, TIMES), (ECOG, VALUES[:0], TIMES[:0])
    assert read_recording(write_xdf(tmp_path / "a.xdf", empty, full)).seconds == pytest.approx(2)
    path = write_xdf(tmp_path / "b.xdf", full, (ECOG, 2 * VALUES, TIMES))
    for name in (None, "amp"):
        with pytest.raises(RecordingError, match=r"`stream`.*#1 amp.*#2 amp"):
            read_recording(path, stream=name)
    np.testing.assert_array_equal(samples_of(read_recording(path, stream="#2")), 2 * VALUES)


@pytest.mark.parametrize("tail", ["cut", "zeroed"])
def test_every_whole_chunk_of_a_broken_file_is_read(tmp_path, tail):
    path = write_xdf(tmp_path / "a.xdf", (ECOG, VALUES, TIMES), chunk=100)
    content = path.read_bytes()
    ends = [content.index(row.tobytes()) + 12 for row in VALUES[99::100]]
    for at in [
        *np.random.default_rng(0).integers(4, ends[-1], 60),
        *range(ends[3] + 1, ends[3] + 12),
        ends[5] - 1,
    ]:
        path.write_bytes(content[:at] + bytes(len(content) - at) * (tail == "zeroed"))
        if whole := 100 * sum(end <= at for end in ends):
            recording = read_recording(path)
            np.testing.assert_array_equal(samples_of(recording), VALUES[:whole])
            assert f"{whole / 1000:.1f} s were read" in recording.notes[0]
        else:
            with pytest.raises(RecordingError, match="cut short"):
                read_recording(path)


def test_seeded_damage_gives_a_recording_or_our_error(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", (ECOG, VALUES[:40], TIMES[:40]), chunk=4)
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(400):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(len(content), size=2)] = rng.integers(256, size=2)
        path.write_bytes(damaged)
        try:
            recording = read_recording(path)
        except RecordingError:
            refused += 1
        else:
            assert samples_of(recording).shape == (
                len(recording.timestamps),
                len(recording.channels),
            )
    assert 50 < refused < 350


def assert_read_as_pyxdf_does(path):
    recording = read_recording(path)
    streams = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    (stream,) = [s for s in streams if s["info"]["type"] == ["EEG"]]
    np.testing.assert_array_equal(recording.samples[0 : 10**6], stream["time_series"], strict=True)
    np.testing.assert_allclose(recording.timestamps, stream["time_stamps"], rtol=0, atol=1e-7)
    return recording


def labrecorder_chunk(values, times, stamped, stream=1):
    rows = [
        (struct.pack("<Bd", 8, time) if has_stamp else b"\0") + row.tobytes()
        for row, time, has_stamp in zip(values, times, stamped, strict=True)
    ]
    body = struct.pack("<HIBI", 3, stream, 4, len(rows)) + b"".join(rows)
    return struct.pack("<BI", 4, len(body)) + body


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(("seed", "format"), list(enumerate(FORMATS)))
def test_samples_with_and_without_timestamps_are_read_as_pyxdf_does(
    tmp_path, monkeypatch, seed, format, on_disk
):
    monkeypatch.setattr(xdf, "IN_MEMORY_BYTES", 0 if on_disk else 2**30)
    rng, values = np.random.default_rng(seed), VALUES.astype(int).astype(FORMATS[format])
    stamped = rng.random(len(values)) < seed / 5
    with (tmp_path / "a.xdf").open("wb") as file:
        writer = XdfWriter(file)
        writer.add_stream(replace(ECOG, format=format))
        for rows in np.split(np.arange(len(values)), np.sort(rng.integers(2000, size=20))):
            file.write(labrecorder_chunk(values[rows], TIMES[rows], stamped[rows]))
            writer.write_clock_offset(1, 50 + file.tell() / 1e4, 3 + rng.normal(0, 1e-4))
    assert_read_as_pyxdf_does(tmp_path / "a.xdf")


def test_a_chunk_with_a_damaged_timestamp_flag_is_left_out(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", (ECOG, VALUES, TIMES))
    sample = struct.pack("<d", TIMES[-1])
    path.write_bytes(path.read_bytes().replace(b"\x08" + sample, b"\0" + sample))
    recording = read_recording(path)
    np.testing.assert_array_equal(samples_of(recording), VALUES[:1500])
    assert "damaged after 1.5 s" in recording.notes[0]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300])
def test_samples_with_no_usable_timestamp_are_a_gap(tmp_path, bad):
    lost = np.isin(np.arange(2000), [0, 700, 701, 1999])
    times = np.where(lost, bad, TIMES)
    force = Description("force", "Force", 1000.0, (Channel("grip"),))
    path = write_xdf(tmp_path / "a.xdf", (ECOG, VALUES, times), (force, VALUES[:, :1], times))
    recording = read_recording(path)
    np.testing.assert_array_equal(samples_of(recording), VALUES[~lost])
    np.testing.assert_array_equal(recording.timestamps, TIMES[~lost])
    np.testing.assert_array_equal(recording.track("grip").values, VALUES[~lost, :1])
    assert ["4 of the samples" in note for note in recording.notes] == [True, True]


@pytest.mark.parametrize("stamp_every", [1, 150])
@pytest.mark.parametrize(
    ("n_lost", "filling"),
    [(4096, bytes(4096)), (512, b""), (21 * 8, b""), (3, b""), (0, bytes(512)), (900, b"\4" * 900)],
    ids=["zeroed", "missing", "whole rows missing", "three missing", "inserted", "overwritten"],
)
def test_reading_resumes_after_damage_in_the_middle(tmp_path, n_lost, filling, stamp_every):
    path, stamped = tmp_path / "a.xdf", np.arange(2000) % stamp_every == 0
    with path.open("wb") as file:
        writer = XdfWriter(file)
        writer.add_stream(ECOG)
        writer.add_stream(Description("force", "Force", 1000.0, tuple(map(Channel, "pqr"))))
        for rows in np.arange(2000).reshape(-1, 50):
            for stream in (1, 2):
                file.write(labrecorder_chunk(VALUES[rows], TIMES[rows], stamped[rows], stream))
            writer.write_clock_offset(1, TIMES[rows[0]], 0.0)
            if rows[0] % 500 == 0:
                writer.write_boundary()
        writer.finish()
    content = path.read_bytes()
    for at in np.random.default_rng(0).integers(len(content) // 4, len(content) // 2, 25):
        path.write_bytes(content[:at] + filling + content[at + n_lost :])
        recording = read_recording(path)
        track = recording.track("p")
        assert any("is damaged after" in note for note in recording.notes)
        for times, values in (
            (recording.timestamps, samples_of(recording)),
            (track.timestamps, track.values),
        ):
            rows = np.rint((times - 50) * 1000).astype(int)
            assert (len(rows) >= 1500, rows[-1]) == (True, 1999)
            np.testing.assert_array_equal(values, VALUES[rows, : values.shape[1]])


@pytest.mark.parametrize(("name", "shape"), [("minimal", (9, 3)), ("clock_resets", (27815, 8))])
def test_the_formats_own_samples(data, name, shape):
    recording = assert_read_as_pyxdf_does(data / "xdf" / f"{name}.xdf")
    assert samples_of(recording).shape == shape
    assert (np.diff(recording.timestamps) > -0.5).all()


def test_samples_on_disk_can_be_read_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(xdf, "IN_MEMORY_BYTES", 0)
    samples = read_recording(
        write_xdf(tmp_path / "a.xdf", (ECOG, VALUES, TIMES), chunk=130)
    ).samples
    rng, start = np.random.default_rng(0), 0
    for _ in range(200):
        stop = min(start + rng.integers(1, 300), 2000)
        np.testing.assert_array_equal(samples[start:stop], VALUES[start:stop], strict=True)
        start = stop % 2000 if rng.random() < 0.7 else rng.integers(2000)


def test_no_stream_is_lost_without_a_word(tmp_path):
    second = Description("aux", "EEG", 1000.0, (Channel("C3"), Channel("Force", unit="N")))
    codes = Description("codes", "Markers", 10_000.0, (Channel("code"),))
    late = Description("glove", "Glove", 1000.0, (Channel("thumb"),))
    path = write_xdf(
        tmp_path / "a.xdf",
        (ECOG, VALUES, TIMES),
        (second, VALUES[:, :2], TIMES),
        (codes, np.array([[1.0], [1], [2]]), TIMES[[100, 500, 900]]),
        (late, VALUES[:, :1], TIMES + 1.6e9),
    )
    path.write_bytes(path.read_bytes() + 2 * (b"\1\x08" + struct.pack("<HIH", 7, 1, 9)))
    recording = read_recording(path, stream=ECOG.name)
    np.testing.assert_array_equal(recording.track("Force").values, VALUES[:, 1:2])
    assert [event.label for event in recording.events] == ["1", "1", "2"]
    unused, other_clock = recording.notes
    assert "aux (1 channels) are not used" in unused
    assert "does not overlap in time with thumb" in other_clock
