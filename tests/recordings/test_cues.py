import numpy as np
import pytest

import rtdecode
from rtdecode._core.targets import TargetSpec
from rtdecode.recordings.description import Channel, Description, ecog_channels
from support import write_xdf

ECOG_TIMES = np.arange(6000) / 100


def through_an_irregular_stream(folder, times, values):
    ecog = Description("ECoG", "ECoG", 100.0, ecog_channels(("a",)))
    stream = Description("task", "Misc", 0.0, (Channel("goal"),), "double64")
    path = write_xdf(
        folder / "a.xdf", (ecog, np.zeros((6000, 1)), ECOG_TIMES), (stream, values[:, None], times)
    )
    recording = rtdecode.read_recording(path)
    return recording.positions(TargetSpec((recording.tracks[0].target,)), np.arange(6000))[:, 0]


@pytest.mark.parametrize("waits", [[2.0], [0.1, 3.0], [1.0, 1.0, 1.0, 9.0], [0.2]])
def test_a_cue_is_held_until_the_next(tmp_path, waits):
    times = 1.005 + np.append(0, np.cumsum(np.resize(waits, 400)))
    times = times[times < 60]
    values = np.random.default_rng(0).integers(0, 9, len(times)).astype(float)
    expected = np.full(6000, np.nan)
    for time, value in zip(times, values, strict=True):
        expected[time <= ECOG_TIMES] = value
    np.testing.assert_array_equal(through_an_irregular_stream(tmp_path, times, values), expected)


@pytest.mark.parametrize("rate", [2, 60])
def test_movement_without_a_rate_is_interpolated_and_keeps_its_holes(tmp_path, rate):
    times = (np.arange(60 * rate) + np.random.default_rng(0).uniform(0, 0.3, 60 * rate)) / rate
    times = times[(times < 20) | (times > 25)]
    found = through_an_irregular_stream(tmp_path, times, 3 * times)
    assert np.isnan(found[2000:2500]).all()
    np.testing.assert_allclose(found[2600:5900], 3 * ECOG_TIMES[2600:5900])
