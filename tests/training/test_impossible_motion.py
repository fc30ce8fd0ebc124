from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode.training.labels.cleaning import clean_motion
from rtdecode.training.recording_summary import recording_summary

HZ = 120
TIMES = np.arange(80 * HZ + 1) / HZ


def with_values(recording, **values):
    tracks = (replace(t, values=values.get(t.target.name, t.values)) for t in recording.tracks)
    return replace(recording, tracks=tuple(tracks))


def during(seconds, starts=(10.8, 31.3, 52.1)):
    return np.any([(start <= TIMES) & (start + seconds > TIMES) for start in starts], axis=0)


def left_out(recording):
    cleaned, notes = clean_motion(recording, recording.targets)
    return np.any([np.isnan(t.values).any(axis=1) for t in cleaned.tracks], axis=0), notes


def alone(values):
    ecog = np.zeros((8000, 1))
    return rtdecode.recording_from_arrays(ecog, 100, {"it": values}, target_timestamps=TIMES)


@pytest.fixture
def arm(calibration):
    rng = np.random.default_rng(0)
    return {t.target.name: rng.normal(t.values, 0.1) for t in calibration.tracks}


@pytest.mark.parametrize(
    ("marker", "seconds", "damage"),
    [
        ("wrist", 0.2, lambda v: 9999),
        ("wrist", 8, lambda v: -1),
        ("wrist", 2, lambda v: v * [1, 0, 1] + [0, -5000, 0]),
        ("wrist", 0.05, lambda v: v + 50),
        ("wrist", 3, lambda v: v + 200),
        ("shoulder", 0.05, lambda v: v + 100),
    ],
)
def test_a_markers_faults_are_left_out_and_little_else(calibration, arm, marker, seconds, damage):
    bad = during(seconds)
    arm[marker][bad] = damage(arm[marker][bad])
    found, notes = left_out(with_values(calibration, **arm))
    assert found[bad].all()
    assert found[~bad].sum() < 0.2 * HZ
    assert f"s of {marker} (at 10.8, 31.3, 52.1 s)" in notes[0]


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize(("start", "seconds"), [(20, 4), (60, 21)])
def test_swapped_markers_are_left_out(calibration, arm, start, seconds, hidden):
    bad, unseen = during(seconds, [start]), during(1, [start - 1, start + seconds]) & hidden
    arm["elbow"][bad], arm["wrist"][bad] = arm["wrist"][bad], arm["elbow"][bad]
    arm["elbow"][unseen] = arm["wrist"][unseen] = np.nan
    found, _ = left_out(with_values(calibration, **arm))
    assert found[bad].all()
    assert found[~bad & ~unseen].sum() < 0.2 * HZ


@pytest.mark.parametrize(("seconds", "value"), [(0.2, 9999), (5, -400), (0.05, 1500)])
def test_a_channels_faults_are_left_out(arm, seconds, value):
    bad = during(seconds)
    found, _ = left_out(alone(np.where(bad, value, arm["wrist"][:, 0])))
    assert found[bad].all()
    assert found[~bad].sum() < 0.2 * HZ


def test_abrupt_real_movement_is_kept(calibration, arm):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.01, len(TIMES))
    goals = rng.uniform(-100, 100, (41, 3))[(TIMES // 2).astype(int)]
    presses, button = 30 * during(0.1) + noise, 1000.0 * during(1)
    slow_sensor = arm["wrist"][np.arange(len(TIMES)) // 10 * 10]
    through_999 = np.round(arm["wrist"][:, 0] + 700)
    swing = arm["wrist"] + 100 * np.tanh((TIMES - 40) / 0.015)[:, None] * [1, 0, 0]
    for values in (goals, presses, button, slow_sensor, through_999, swing):
        assert not left_out(alone(values))[0].any()
    assert left_out(with_values(calibration, **arm))[1] == []


def test_trials_that_restart_from_one_place_lose_next_to_nothing():
    trial, phase = np.divmod(TIMES, 2)
    outwards = np.outer(50 * phase * (-1) ** trial, [1, 0.5, 0.2])
    assert left_out(alone(outwards))[0].mean() < 0.03


def test_training_evaluation_and_summary_all_leave_it_out_and_say_so(calibration):
    wrist = calibration.track("wrist").values
    damaged = with_values(calibration, wrist=np.where(during(0.2)[:, None], 9999, wrist))
    model = rtdecode.train(damaged, "pls", relative_to="wrist", try_baseline=False)
    assert np.abs(model.mapping.pose_range).max() < 600
    evaluation = rtdecode.evaluate(model, damaged)
    assert np.nanmax(np.abs(evaluation.recorded)) < 600
    for notes in (model.training.notes, evaluation.caveats, recording_summary(damaged)["notes"]):
        assert "impossible motion" in notes[0]
    assert recording_summary(damaged.crop(start=60))["notes"] == []


@pytest.mark.parametrize(
    ("factor", "finding"),
    [(1000, "m from the origin"), (10, "m apart"), (0.001, "fits into")],
)
def test_a_wrong_unit_is_named_and_costs_no_movement(calibration, arm, factor, finding):
    found, notes = left_out(with_values(calibration, **{n: factor * v for n, v in arm.items()}))
    assert not found.any()
    assert finding in notes[0]
