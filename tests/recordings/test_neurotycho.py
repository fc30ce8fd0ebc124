import numpy as np
import pytest

import rtdecode
from rtdecode import read_recording
from rtdecode._core.errors import RecordingError
from support import write_neurotycho

TIMES = 7.001 + np.arange(500) / 1000
SAMPLES = np.arange(500 * 11, dtype=np.int16).reshape(500, 11)
MOTION_TIMES = np.arange(900) / 119.88


def session(folder, n_markers=6):
    paths = [np.full((900, 3), float(marker)) for marker in range(n_markers)]
    return write_neurotycho(folder, SAMPLES, TIMES, paths, MOTION_TIMES)


def test_channels_sort_as_numbers_and_six_markers_have_names(tmp_path):
    recording = read_recording(session(tmp_path))
    assert (recording.rate, recording.channels[8:]) == (1000, ("ch9", "ch10", "ch11"))
    np.testing.assert_array_equal(next(recording.blocks())[0], SAMPLES)
    assert recording.targets == ("LSHO", "LELB", "LWRI", "RSHO", "RELB", "RWRI")
    assert recording.track("RELB").values[0, 0] == 4


def test_other_counts_are_numbered_and_a_nested_folder_is_found(tmp_path):
    session(tmp_path / "data", n_markers=7)
    assert read_recording(tmp_path).targets[::6] == ("marker1", "marker7")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "ECoG_time.mat").unlink(), "ECoG_time.mat is missing"),
        (lambda folder: (folder / "ECoG_ch3.mat").write_text("x"), "ECoG_ch3.mat is damaged"),
        (lambda folder: (folder / "Motion.mat").write_text(""), "Motion.mat is damaged"),
    ],
)
def test_damage_is_named(tmp_path, damage, message):
    damage(session(tmp_path))
    with pytest.raises(RecordingError, match=message):
        read_recording(tmp_path)


def test_real_ecog_without_motion_cannot_be_trained_on(data):
    recording = read_recording(data / "neurotycho-ecog")
    assert (len(recording.channels), round(recording.seconds)) == (64, 1046)
    with pytest.raises(RecordingError, match=r"Motion\.mat"):
        rtdecode.train(recording)
