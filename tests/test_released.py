"""Files that a release wrote open, and decode as they did then. See released/write_format1.py."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
import pyxdf

import released_input
import rtdecode
from rtdecode._core.scores import mean_r
from rtdecode.model.summary import model_warnings
from support import changed, decode, unlimited

FORMAT_1 = Path(__file__).parent / "released" / "format1"
with_faults = cache(released_input.with_faults)


def as_released(model):
    """Without the protections that later releases give to a model of format 1."""
    model = changed(unlimited(model), "alignment.rig", spectra=None)
    model = changed(model, "mapping", drift=None)
    model = changed(model, "recipe.rig_checks", follows_mains=False, repeat_memory_seconds=0)
    model = changed(model, "recipe.hysteresis", clears_below=1, longest_wait_seconds=0)
    model = changed(model, "recipe.channel_checks", most_lost_importance=0.15)
    return changed(model, "mapping.error_model", is_relative=False)


def stored(pattern):
    paths = sorted(FORMAT_1.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


@stored("*khz/*.rtd")
@pytest.mark.parametrize("saved_again", [False, True], ids=["as it is", "saved again"])
def test_positions_status_and_confidence_on_input_with_faults(path, saved_again, tmp_path):
    model = rtdecode.load_model(path)
    if saved_again:
        rtdecode.save_model(model, tmp_path / "again.rtd")
        model = rtdecode.load_model(tmp_path / "again.rtd")
    frames = decode(as_released(model), *with_faults(model.rate))
    # The release let its running baseline adapt to unfamiliar input, which begins at 15 s.
    rows = frames.time < (15 if model.features.baseline_seconds else np.inf)
    with np.load(path.with_suffix(".npz")) as then:
        np.testing.assert_array_equal(frames.status[rows], then["status"][rows])
        np.testing.assert_allclose(frames.position[rows], then["position"][rows], atol=0.02, rtol=0)
        np.testing.assert_allclose(
            frames.confidence[rows], then["confidence"][rows], atol=0.001, rtol=0
        )


@stored("1khz/*.rtd")
def test_with_todays_protections_it_still_follows_the_wrist_and_notices_wrong_gains(path):
    model, (samples, times) = rtdecode.load_model(path), released_input.clean(1000, 24, seed=3)
    now, then = (decode(m, samples, times) for m in (model, as_released(model)))
    assert (now.status == "ok").mean() > 0.97 * (then.status == "ok").mean()
    wrist = released_input.wrist(now.time)
    assert mean_r(now.position, wrist) > mean_r(then.position, wrist) - 0.03
    assert "ok" not in decode(model, samples * np.tile([0.5, 1.5], 6), times).status[100:]
    assert "Training it again would add" in " ".join(model_warnings(model))


def test_the_stored_frames_have_every_status_that_samples_could_cause():
    found = set()
    for path in FORMAT_1.glob("*/*.npz"):
        with np.load(path) as then:
            found.update(then["status"])
    assert found == {"ok", "warming_up", "gap", "artefact", "bad_channels", "unfamiliar"}


@stored("100hz/*.rtd")
def test_positions_at_a_low_rate(path):
    recording = rtdecode.read_recording(path.with_name("recording.xdf"))
    frames = rtdecode.decode(as_released(rtdecode.load_model(path)), recording)
    assert frames.status[-1] == "ok"
    np.testing.assert_allclose(
        frames.position[::10], np.loadtxt(path.with_suffix(".txt")), atol=0.1
    )


def test_a_live_recording_opens_whole_and_gives_the_frames_that_were_emitted():
    recording = rtdecode.read_recording(FORMAT_1 / "live.xdf")
    assert (len(recording.timestamps), recording.targets) == (4800, ("wrist",))
    assert (recording.simulated, recording.notes) == (True, ())

    streams = pyxdf.load_xdf(FORMAT_1 / "live.xdf", dejitter_timestamps=False)[0]
    emitted = next(s for s in streams if s["info"]["name"] == ["rtdecode"])["time_series"]
    status = np.array(list(rtdecode.Status))[emitted[:, -2].astype(int)]
    emitted, status = emitted[status != "stalled"], status[status != "stalled"]
    frames = rtdecode.decode(
        as_released(rtdecode.load_model(FORMAT_1 / "1khz" / "default.rtd")), recording
    )
    np.testing.assert_array_equal(frames.status, status)
    np.testing.assert_allclose(frames.position, emitted[:, :-2], atol=0.02, rtol=0)
    np.testing.assert_allclose(frames.confidence, emitted[:, -1], atol=0.001, rtol=0)
