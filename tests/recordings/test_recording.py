from dataclasses import replace

import numpy as np
import pytest

from rtdecode import read_recording
from rtdecode._core.channels import default_names
from rtdecode._core.errors import InputError, MismatchError, RecordingError
from rtdecode._core.targets import Target, TargetSpec
from rtdecode.decoding import offline
from rtdecode.recordings import clock
from rtdecode.recordings.recording import Track
from support import changed

RAMP = Target("ramp", is_marker=False)


def with_ramp(recording, times, values):
    return replace(recording, tracks=(Track(RAMP, times, values[:, None]),))


def test_motion_is_aligned_by_its_timestamps_not_its_nominal_rate(unseen):
    times = -3 + np.arange(6000) / 119.88
    rows = np.arange(0, 40_000, 777)
    found = with_ramp(unseen, times, times).positions(TargetSpec((RAMP,), lead_seconds=0.25), rows)
    np.testing.assert_allclose(found[:, 0], unseen.timestamps[rows] + 0.25)


def test_nothing_is_made_up_across_holes_and_occlusions():
    times = np.delete(np.arange(100) / 10, slice(30, 50))
    values = np.where(times == 7, np.nan, times)[:, None]
    found = clock.interpolate(times, values, np.array([-1, 1.05, 4, 6.95, 7.05, 7.15, 11]))
    np.testing.assert_allclose(found[:, 0], [np.nan, 1.05, np.nan, np.nan, np.nan, 7.15, np.nan])


def test_a_clock_that_steps_back_does_not_mix_up_the_two_passes(unseen):
    def stepped(seconds):
        return seconds - 15 * (seconds >= 20)

    true = np.arange(4000) / 100
    recording = replace(
        with_ramp(unseen, stepped(true), true), timestamps=stepped(unseen.timestamps)
    )
    found = recording.positions(TargetSpec((RAMP,)), np.array([10_000, 25_000]))
    np.testing.assert_allclose(found[:, 0], [10, 25])
    assert recording.crop(start=26).positions(TargetSpec((RAMP,)), np.array([0])) == pytest.approx(
        25, abs=0.01
    )
    with pytest.raises(RecordingError, match="cannot be aligned"):
        with_ramp(recording, true, true).positions(TargetSpec((RAMP,)), np.array([0]))


def test_cropping_counts_from_the_first_sample_and_shares_none(unseen):
    recording = replace(unseen, timestamps=unseen.timestamps + 1234.5)
    first, second = recording.crop(stop=10), recording.crop(start=10)
    assert (len(first.timestamps), len(second.timestamps)) == (10_000, 30_000)
    np.testing.assert_array_equal(
        next(second.crop(1, 2).blocks())[0], unseen.samples[11_000:12_000]
    )
    with pytest.raises(InputError, match=r"lasts 40\.0 s"):
        recording.crop(start=50)


def test_channels_are_matched_by_name(model, unseen):
    order = np.random.default_rng(0).permutation(24)
    names = (*(unseen.channels[c] for c in order), "extra")
    shuffled = replace(unseen, channels=names, columns=np.append(order, 0), scale=np.ones(25))
    assert offline.inputs_of(model, shuffled).columns.tolist() == list(range(24))
    with pytest.raises(MismatchError, match="lacks the channels ch1;"):
        offline.inputs_of(model, unseen.pick(unseen.channels[1:]))
    with pytest.raises(MismatchError, match="more than one channel named ch3"):
        offline.inputs_of(model, replace(shuffled, channels=(*names[:-1], "ch3")))


def test_position_decides_only_without_names_and_with_the_same_count(model):
    renamed = changed(model, "recipe.montage", channels=tuple("abcdefghijklmnopqrstuvwx"))
    assert renamed.recipe.montage.find_channels(
        default_names(24), False, 1000, "it"
    ).tolist() == list(range(24))
    with pytest.raises(MismatchError, match="25 channels with no names, and the model has 24"):
        model.recipe.montage.find_channels(default_names(25), False, 1000, "it")
    from_wider = changed(model, "recipe.montage", n_unnamed=25)
    assert len(from_wider.recipe.montage.find_channels(default_names(25), False, 1000, "it")) == 24


def test_a_file_can_be_cropped_as_it_is_read(unseen, unseen_path):
    part = read_recording(unseen_path, start=3, stop=5)
    np.testing.assert_array_equal(next(part.blocks())[0], unseen.samples[3000:5000])
