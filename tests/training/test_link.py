import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import rtdecode
from rtdecode._core.progress import no_stages
from rtdecode._core.scores import chance_r, mean_r
from rtdecode.training.trainer import Options, Trainer


def notes(recordings, **options):
    options = Options(try_baseline=False, **options)
    return Trainer.prepare(recordings, options, no_stages).label_notes


def delayed(recording, seconds):
    tracks = tuple(replace(t, timestamps=t.timestamps + seconds) for t in recording.tracks)
    return replace(recording, tracks=tracks)


@pytest.mark.parametrize("lead", [0.0, 0.6])
def test_a_valid_recording_gets_no_note(calibration, lead):
    assert notes(calibration, lead_seconds=lead) == []


@pytest.mark.parametrize(("delay", "lead"), [(0.5, 0.0), (-0.5, 0.0), (0.5, 0.5), (-3.0, 0.0)])
def test_an_offset_is_named_with_the_value_that_undoes_it(calibration, unseen, delay, lead):
    found = notes([unseen, delayed(calibration, delay)], lead_seconds=lead)
    (note,) = [each for each in found if "Left out" not in each]
    assert calibration.name in note
    offset = float(re.search(r"`motion_offset` of (\S+) s", note)[1])
    assert offset == pytest.approx(-delay, abs=0.1)


def test_an_offset_applies_to_a_recordings_own_motion(unseen_path, unseen):
    shifted = rtdecode.read_recording(unseen_path, motion_offset=-0.5)
    np.testing.assert_allclose(shifted.tracks[0].timestamps, unseen.tracks[0].timestamps - 0.5)


@pytest.mark.parametrize(("pole", "n_affected"), [(0.0, 24), (0.9, 4)])
def test_broadband_noise_that_follows_speed_is_named_an_artefact(calibration, pole, n_affected):
    other = rtdecode.Simulation(80, seed=9).motion
    times, wrist = other[0], other[1][:, 2]
    speed = np.linalg.norm(np.gradient(wrist, times, axis=0), axis=1)
    noise = np.random.default_rng(0).normal(size=(len(calibration.samples), n_affected))
    size = np.interp(calibration.timestamps, times, speed / 30)[:, None]
    samples = calibration.samples.copy()
    samples[:, :n_affected] += size * signal.lfilter([1], [1, -pole], noise, axis=0)
    recording = rtdecode.recording_from_arrays(
        samples, calibration.rate, {"wrist": wrist}, target_timestamps=times
    )
    (note,) = notes(recording)
    assert "movement artefact" in note


def test_drifting_signals_seldom_beat_chance_unless_they_are_linked():
    rng = np.random.default_rng(0)
    unlinked = linked = 0
    for _ in range(200):
        a, b = (rng.normal(size=(2, 600, 1)) + 0.05).cumsum(axis=1)
        unlinked += mean_r(a, b) > chance_r(a, b)
        noisy = b + rng.normal(0, 2, b.shape)
        linked += mean_r(noisy, b) > chance_r(noisy, b)
    assert unlinked <= 16
    assert linked == 200
