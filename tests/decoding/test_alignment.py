"""Alignment with no labels, on simulated days whose channels have gained or lost gamma power."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal as dsp

import rtdecode
from rtdecode import Decoder, Simulation
from rtdecode._core.progress import no_stages
from rtdecode._core.scores import centred_r2, mean_score
from rtdecode.checks.drift import UPDATE_DUE_ABOVE
from rtdecode.training.trainer import Options, Trainer
from support import CHANNELS, RATE, changed, columns


def on_another_day(recording, size=0.15, seed=0):
    local = recording.samples - np.median(recording.samples, axis=1, keepdims=True)
    gamma = dsp.sosfiltfilt(
        dsp.butter(2, (65, 180), "bandpass", fs=RATE, output="sos"), local, axis=0
    )
    change = np.expm1(np.random.default_rng(seed).normal(0, size, CHANNELS))
    return replace(recording, samples=(recording.samples + change * gamma).astype(np.float32))


@pytest.fixture(scope="module")
def model(model):
    """Gain correction would undo part of this change, since the simulation has no other gamma."""
    return changed(model, "alignment.rig", levels=None)


@pytest.fixture(scope="module")
def today():
    return Simulation(100, CHANNELS, RATE, seed=6).recording()


@pytest.fixture(scope="module")
def later(today):
    return on_another_day(today)


def r2(model, recording, first_seconds=40):
    found = rtdecode.evaluate(model, recording)
    rows = slice(first_seconds * 50, -5)
    return mean_score(centred_r2(found.decoded.position[rows], found.recorded[rows])), found.decoded


def unaligned(model):
    return changed(model, "mapping", drift=None)


def test_it_wins_back_most_of_what_another_day_costs_and_says_how_far_that_is(model, today, later):
    (own, at_home), (aligned, away), (plain, _) = (
        r2(model, today),
        r2(model, later),
        r2(unaligned(model), later),
    )
    assert plain < own - 0.15
    assert aligned > plain + 0.6 * (own - plain)
    assert own > r2(unaligned(model), today)[0] - 0.01
    assert at_home.drift < 0.3 < UPDATE_DUE_ABOVE < away.drift
    assert away.confidence[2000:].mean() < at_home.confidence[2000:].mean() - 0.1


@pytest.mark.parametrize("day", [lambda recording: recording, on_another_day], ids=["own", "later"])
def test_a_posture_held_for_a_minute_keeps_its_size(model, today, day):
    on_its_own_day = Simulation(64, CHANNELS, RATE, seed=5, hold_seconds=(70, 70)).recording()
    holding = day(on_its_own_day)
    decoder = Decoder(model)
    decoder.push(day(today).samples[:60_000], today.timestamps[:60_000])
    poses = columns(decoder.push(holding.samples, holding.timestamps + 60)).position
    # The decoder's own error wanders, so the posture's size is what it shows with no alignment.
    usual = rtdecode.decode(unaligned(model), on_its_own_day).position
    kept, size = (found[-1000:].mean(axis=0) - model.mapping.mean_pose for found in (poses, usual))
    assert np.linalg.norm(size) > 50
    assert kept @ size / (size @ size) > 0.85


def test_only_learning_from_movement_ends_the_advice_to_update(model, later):
    daily_check, rest_of_day = later.crop(stop=50), later.crop(start=50)
    aligned = rtdecode.update(model, replace(daily_check, tracks=()))
    assert rtdecode.decode(aligned, rest_of_day.crop(stop=3)).drift > UPDATE_DUE_ABOVE
    assert (
        rtdecode.decode(rtdecode.update(model, daily_check), rest_of_day).drift < UPDATE_DUE_ABOVE
    )


def test_large_drift_shows_even_if_the_pose_never_seems_to_move(model, later):
    flattened = changed(model, "mapping.drift", least_movement=100.0)
    resting = Simulation(40, CHANNELS, RATE, seed=5, hold_seconds=(70, 70)).recording()
    assert rtdecode.decode(flattened, later.crop(stop=40)).drift > UPDATE_DUE_ABOVE
    assert rtdecode.decode(model, resting).drift == 0


def test_a_minute_of_rest_at_the_start_does_not_mislead_it(model, later):
    resting = on_another_day(
        Simulation(60, CHANNELS, RATE, seed=5, hold_seconds=(70, 70)).recording()
    )
    fresh, rested = Decoder(model), Decoder(model)
    rested.push(resting.samples, resting.timestamps - 60)
    for decoder in (fresh, rested):
        decoder.push(later.samples[:40_000], later.timestamps[:40_000])
    assert np.linalg.norm(rested.shift - fresh.shift) < 0.3 * np.linalg.norm(fresh.shift)


def test_nothing_is_learned_from_input_that_fails_the_checks(model, later):
    decoder, hum = Decoder(model), 300 * np.sin(2 * np.pi * 130 * later.timestamps)[:, None]
    frames = decoder.push(later.samples + hum * np.linspace(0, 1, CHANNELS), later.timestamps)
    assert "ok" not in columns(frames).status
    assert not decoder.shift.any()


def test_nothing_is_learned_from_the_moments_before_a_fault_is_noticed(model, today):
    samples = np.array(today.samples[:30_000])
    samples[6000:9000] *= 1.6
    decoder = Decoder(model)
    assert "unfamiliar" in columns(decoder.push(samples, today.timestamps[:30_000])).status
    assert decoder.drift < 0.2


def test_training_aligns_each_recording_on_its_own(calibration, later):
    options = Options(
        ["wrist"], features=rtdecode.FeatureSettings(blocks=("power",)), try_baseline=False
    )
    examples = Trainer.prepare([later, calibration], options, no_stages).examples
    gamma = examples.X.collect(lambda tensors: tensors[:, :, -2, -1])
    apart = gamma[examples.sources == 0].mean(axis=0) - gamma[examples.sources == 1].mean(axis=0)
    assert apart.std() < 0.12  # the planted differences have a spread of over 0.2


def test_drift_that_stops_the_output_from_the_start_is_still_corrected(shared_tool):
    """On semi-synthetic days, five weeks apart."""
    days = shared_tool("days")
    samples, cursor, times = days.day(days.SESSIONS[0], 600)
    targets = {"x": cursor[:, 0], "y": cursor[:, 1]}
    first = rtdecode.recording_from_arrays(samples, 1000, targets, target_timestamps=times)
    power = rtdecode.FeatureSettings(blocks=("power",))
    decoder = Decoder(rtdecode.train(first, features=power, try_baseline=False))
    status = columns(
        decoder.push(days.day(days.SESSIONS[-1], 60)[0], np.arange(60_000) / 1000)
    ).status
    assert np.mean(status[100:400] == "unfamiliar") > 0.5
    assert np.mean(status[-400:] == "ok") > 0.9
