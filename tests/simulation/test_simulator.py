import numpy as np
import pytest
from scipy import signal as dsp

from rtdecode import Simulation, read_recording
from rtdecode._core.errors import InputError


def test_the_arm_keeps_its_lengths_and_both_reaches_and_rests():
    times, joints = Simulation(60).motion
    lengths = np.linalg.norm(np.diff(joints, axis=1), axis=2)
    np.testing.assert_allclose(lengths, np.tile([300, 260, 90], (len(times), 1)), atol=0.01)
    speed = np.linalg.norm(np.diff(joints[:, 2], axis=0), axis=1) * 120
    assert 0.2 < (speed < 1).mean() < 0.8
    assert speed.max() < 1500


def test_the_ecog_is_not_white_and_has_hum_and_a_common_mode(calibration):
    samples = calibration.samples[:]
    power = np.median(dsp.welch(samples, 1000, nperseg=1000, axis=0)[1], axis=1)
    assert power[4] > 100 * power[80]
    assert power[50] > 10 * power[45]
    assert np.corrcoef(samples[:, 0], samples[:, 1])[0, 1] > 0.7


def test_the_file_holds_the_same_as_the_arrays(unseen, unseen_path):
    stored = read_recording(unseen_path)
    assert (stored.simulated, stored.channels, stored.targets) == (
        True,
        unseen.channels,
        unseen.targets,
    )
    np.testing.assert_array_equal(stored.samples[:], unseen.samples[:])
    np.testing.assert_allclose(stored.timestamps, unseen.timestamps, atol=1e-9)
    np.testing.assert_array_equal(stored.track("hand").values, unseen.track("hand").values)


def test_bad_sizes_are_refused():
    with pytest.raises(InputError, match="from 1 to 86400 seconds"):
        Simulation(seconds=1e9)
