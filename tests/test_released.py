"""Files that a release wrote open, and decode as they did then.

The scripts in released/ say how each was written.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import pyxdf

import released_input
import rtdecode
from rtdecode._core.scores import mean_r
from rtdecode.model.file import model_ids
from rtdecode.model.summary import model_warnings
from rtdecode.recordings.task_log import read_task_log
from rtdecode.tasks.scores import score_task
from support import changed, decode, unlimited

RELEASED = Path(__file__).parent / "released"
FORMAT_1, FORMAT_2 = RELEASED / "format1", RELEASED / "format2"
with_faults = cache(released_input.with_faults)


def as_released(model):
    """Without the protections that later releases give to a model of format 1."""
    model = changed(unlimited(model), "alignment.rig", spectra=None)
    model = changed(model, "mapping", drift=None)
    model = changed(model, "recipe.rig_checks", follows_mains=False, repeat_memory_seconds=0)
    return changed(model, "mapping.error_model", is_relative=False)


def stored(pattern, folder=FORMAT_1):
    paths = sorted(folder.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


@pytest.fixture(params=["as it is", "saved again"])
def load(request, tmp_path):
    def load(path):
        if request.param == "saved again":
            rtdecode.save_model(
                rtdecode.load_model(path), path := tmp_path / "again.rtd", force=True
            )
        return rtdecode.load_model(path)

    return load


def emitted_in(path):
    """The statuses, positions and confidences of the frames that a live session made of samples."""
    streams = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    frames = next(s for s in streams if s["info"]["name"] == ["rtdecode"])["time_series"]
    status = np.array(list(rtdecode.Status))[frames[:, -2].astype(int)]
    frames, status = frames[status != "stalled"], status[status != "stalled"]
    return status, frames[:, :-2], frames[:, -1]


@stored("*khz/*.rtd")
def test_positions_status_and_confidence_on_input_with_faults(path, load):
    model = load(path)
    frames = decode(as_released(model), *with_faults(model.rate))
    # From 15 s the signal is faint a while, and at 22 s channels fail. Today's checks differ there.
    rows = (frames.time < 15) | ((frames.time > 19.1) & (frames.time < 22))
    with np.load(path.with_suffix(".npz")) as then:
        np.testing.assert_array_equal(frames.status[rows], then["status"][rows])
        rows = frames.time < 15
        np.testing.assert_allclose(frames.position[rows], then["position"][rows], atol=0.02, rtol=0)
        rows = frames.time < 3  # before any channel is masked
        np.testing.assert_allclose(frames.confidence[rows], then["confidence"][rows], 0, 0.001)


@stored("1khz/*.rtd")
def test_with_todays_protections_it_still_follows_the_wrist_and_notices_wrong_gains(path):
    model, (samples, times) = rtdecode.load_model(path), released_input.clean(1000, 24, seed=3)
    now, then = (decode(m, samples, times) for m in (model, as_released(model)))
    assert (now.status == "ok").mean() > 0.97 * (then.status == "ok").mean()
    wrist = released_input.wrist(now.time)
    assert mean_r(now.position, wrist) > mean_r(then.position, wrist) - 0.03
    assert (decode(model, samples * np.tile([0.5, 1.5], 6), times).status == "ok").mean() < 0.05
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
    rows = np.r_[:4, 7:10]  # in between, the release masked a channel for its level
    then = np.loadtxt(path.with_suffix(".txt"))
    np.testing.assert_allclose(frames.position[::10][rows], then[rows], atol=0.1)


def test_a_live_recording_opens_whole_and_gives_the_frames_that_were_emitted():
    recording = rtdecode.read_recording(FORMAT_1 / "live.xdf")
    assert (len(recording.timestamps), recording.targets) == (4800, ("wrist",))
    assert (recording.simulated, recording.notes) == (True, ())

    status, position, confidence = emitted_in(FORMAT_1 / "live.xdf")
    frames = rtdecode.decode(
        as_released(rtdecode.load_model(FORMAT_1 / "1khz" / "default.rtd")), recording
    )
    np.testing.assert_array_equal(frames.status, status)
    np.testing.assert_allclose(frames.position, position, atol=0.02, rtol=0)
    np.testing.assert_allclose(frames.confidence, confidence, atol=0.001, rtol=0)


@cache
def pinned_signal(name):
    samples, timestamps = getattr(released_input, name)(1000)
    return rtdecode.recording_from_arrays(samples, 1000, timestamps=timestamps)


@stored("*.npz", FORMAT_2)
def test_the_frames_of_format_2(path, load):
    """To a thousandth of the movement's range: each numba rounds float32 in its own order.

    That is for the seconds in which the release's checks and today's have done the same.
    """
    name, signal = path.stem.split("-")
    model = load(FORMAT_2 / f"{name}.rtd")
    frames, tolerance = rtdecode.decode(model, pinned_signal(signal)), 1e-3
    size = np.ptp(model.mapping.pose_range, axis=0).max()
    with np.load(path) as then:
        assert (then["status"] == "ok").mean() > 0.4
        start, stop = {"with_faults": (0, 6), "on_a_later_day": (5, 12), "steered": (0, 40)}[signal]
        rows = (start <= frames.time) & (frames.time < stop)
        np.testing.assert_array_equal(frames.status[rows], then["status"][rows])
        for column, atol in [("position", size), ("velocity", 50 * size)]:
            now = getattr(frames, column)
            np.testing.assert_allclose(now[rows], then[column][rows], 0, tolerance * atol)
        is_ok = (frames.status == "ok") & (then["status"] == "ok")
        assert is_ok.sum() > 0.95 * (then["status"] == "ok").sum()
        is_ok &= frames.time < 25  # later, the release corrected gains that this rig cannot show
        assert mean_r(frames.position[is_ok], then["position"][is_ok]) > 0.95
        assert np.median(np.abs(frames.confidence - then["confidence"])[is_ok]) < 0.05


@pytest.mark.parametrize("name", ["learning", "task"])
def test_a_session_of_format_2_replays_with_its_updates_and_holds(name, load):
    recording = rtdecode.read_recording(FORMAT_2 / f"{name}.xdf")
    assert (recording.simulated, recording.notes) == (True, ())
    assert sum(bool(each.update or each.task_model) for each in recording.controls) >= 2
    status, position, confidence = emitted_in(FORMAT_2 / f"{name}.xdf")
    assert ("held" in status) == (name == "learning")

    frames, n = rtdecode.decode(load(FORMAT_2 / f"{name}.rtd"), recording), len(status)
    np.testing.assert_array_equal(frames.status[:n], status)
    np.testing.assert_allclose(frames.position[:n], position, 0, 1e-4 * np.ptp(position))
    assert np.median(np.abs(frames.confidence[:n] - confidence)) < 0.001


def test_a_task_of_format_2_is_scored_as_it_was_and_can_be_learned_from():
    recording = rtdecode.read_recording(FORMAT_2 / "task.xdf")
    model = rtdecode.load_model(FORMAT_2 / "task.rtd")
    assert score_task(read_task_log(recording)).verdict in model.training.notes
    assert rtdecode.update(model, recording).training.beats_chance


def test_an_updated_model_of_format_2_keeps_its_history_and_can_be_updated_again():
    model = rtdecode.load_model(FORMAT_2 / "updated.rtd")
    assert [revision.kind for revision in model.training.history] == ["learned"]
    assert model.training.bad_channels == ("ch11 (found by an update)",)
    samples, times = released_input.clean(1000, 30, seed=11)
    wrist = released_input.wrist(times)
    targets = {"wrist": wrist, "elbow": wrist + np.array([0, 250, 0])}
    again = rtdecode.update(model, rtdecode.recording_from_arrays(samples, 1000, targets))
    assert again.training.history[-1].r2_after > 0.7


def test_a_recording_of_format_2_recognises_its_model_in_either_format(load):
    # A format 1 model has two: 5255fff derived its bands with numpy, whose last bit depends on
    # whether the processor has AVX-512. Each was taken from that release on such a processor.
    for name, identities in json.loads((FORMAT_2 / "identities.json").read_text()).items():
        model = load(RELEASED / name)
        assert model_ids(model) & set(identities), name
    assert not model_ids(changed(model, "mapping.head", steady_within=0.123)) & set(identities)
