"""Faults of gain, wiring and interference, on simulated ECoG whose neighbours share activity."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import rtdecode
from faults import FAULTS, GAIN_FAULTS
from rtdecode import Decoder
from rtdecode._core.errors import RecordingError
from rtdecode._core.scores import mean_r
from rtdecode.checks.latch import Latch, set_latch
from rtdecode.checks.wiring import SwapCheck
from support import changed, columns, decode, statuses_between

N, RATE = 32, 1000


def on_a_grid(seconds, seed):
    """The simulated subject, with a smooth field over a 4 × 8 grid."""
    recording = rtdecode.Simulation(seconds, N, RATE, seed).recording()
    white = np.random.default_rng(seed).standard_normal((len(recording.timestamps), 12), np.float32)
    patterns = ndimage.gaussian_filter(
        np.random.default_rng(7).normal(size=(12, 4, 8)), (0, 0.8, 0.8)
    )
    field = ndimage.uniform_filter1d(white, 20, axis=0) @ patterns.reshape(12, N)
    return replace(recording, samples=(recording.samples + 60 * field).astype(np.float32))


@pytest.fixture(scope="module")
def training():
    return on_a_grid(120, seed=0)


@pytest.fixture(scope="module")
def model(training):
    return rtdecode.train(training, "pls", targets=["wrist"], try_baseline=False)


@pytest.fixture(scope="module")
def later():
    return on_a_grid(45, seed=1)


@pytest.fixture(scope="module")
def clean(model, later):
    return decode(model, later.samples, later.timestamps)


def with_fault(name, model, recording, start=5, stop=30):
    samples, rows = recording.samples.copy(), slice(start * RATE, stop * RATE)
    important = np.argsort(-model.mapping.importance.channels)
    samples[rows] = FAULTS[name](samples[rows], RATE, important, np.random.default_rng(0))
    return samples, recording.timestamps


def test_a_valid_rig_is_ok_as_soon_as_the_window_is_full_and_is_not_corrected(model, later, clean):
    assert (clean.status == "ok").argmax() == 61
    assert (clean.status[61:] == "ok").mean() > 0.98
    uncorrected = decode(
        changed(model, "alignment.rig", levels=None), later.samples, later.timestamps
    )
    np.testing.assert_array_equal(clean.position, uncorrected.position)


@pytest.mark.parametrize("name", FAULTS)
def test_no_fault_leaves_wrong_poses_marked_ok_and_decoding_recovers(model, later, clean, name):
    frames = decode(model, *with_fault(name, model, later))
    far = np.linalg.norm(frames.position - clean.position, axis=1) > np.linalg.norm(
        clean.position.std(axis=0)
    )
    assert (far & (frames.status == "ok"))[7 * 50 : 30 * 50].mean() < 0.02
    assert (frames.status == clean.status)[40 * 50 :].all()
    assert not far[41 * 50 :].any()


@pytest.mark.parametrize("name", [*GAIN_FAULTS, "Mains at 49.8 Hz, 0.2 mV"])
def test_what_can_be_corrected_is(model, later, clean, name):
    frames, rows = decode(model, *with_fault(name, model, later, 0, 45)), slice(15 * 50, None)
    assert (frames.status[rows] == "ok").mean() > 0.9
    assert mean_r(frames.position[rows], clean.position[rows]) > 0.93


def test_gains_that_are_off_from_the_start_are_never_ok_before_they_are_measured(model, later):
    frames = decode(model, *with_fault("Every gain off by 20 to 50%", model, later, 0, 45))
    assert statuses_between(frames, 0, 3) == {"warming_up", "adjusting"}


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("All channels reversed", "Channels 1 to 32 look reversed. Check the connector."),
        ("Half of them reversed", "Channels 1 to 16 look reversed"),
        ("Shifted by one", "Channels 1 to 32 look shifted by one"),
        ("Banks swapped", "Channels 1 to 16 look swapped with 17 to 32"),
        ("All unplugged", "look unplugged"),
    ],
)
@pytest.mark.parametrize("gains", [1, np.linspace(0.7, 1.3, N)], ids=["", "and other gains"])
def test_wrong_wiring_is_named_within_two_seconds(model, later, name, reason, gains):
    samples, times = with_fault(name, model, later)
    frames = Decoder(model).push(samples[: 12 * RATE] * gains, times[: 12 * RATE])[7 * 50 :]
    assert {frame.status for frame in frames} == {"miswired"}
    assert all(reason in frame.reason for frame in frames)


def test_two_swapped_channels_are_named_although_their_rows_are_hardly_unusual(model, later):
    usual = 100 * model.alignment.rig.wiring.usual_mismatch
    model = changed(
        changed(model, "alignment.rig", spectra=None), "alignment.rig.wiring", usual_mismatch=usual
    )
    a, b = SwapCheck.of(model.alignment.rig.wiring.correlations).pairs[N]
    samples = later.samples[:15_000].copy()
    samples[5000:, [a, b]] = samples[5000:, [b, a]]
    frames = Decoder(model).push(samples, later.timestamps[:15_000])
    assert {frame.status for frame in frames[100:250]} == {"ok"}
    assert all(f"{a + 1} and {b + 1} look swapped" in frame.reason for frame in frames[8 * 50 :])


def test_the_spectra_alone_name_wrong_wiring_for_a_model_that_has_no_correlations(model, later):
    model = changed(model, "alignment.rig", wiring=None, levels=None)
    samples, times = with_fault("All channels reversed", model, later)
    assert "1 to 32 look reversed" in Decoder(model).push(samples[:9000], times[:9000])[-1].reason


def test_a_dead_bank_is_not_taken_for_wrong_wiring():
    model = rtdecode.train(rtdecode.Simulation(14).recording(), "pls", try_baseline=False)
    later = rtdecode.Simulation(15, seed=4).recording()
    later.samples[3000:, :30] = np.nan
    frames = decode(model, later.samples, later.timestamps)
    assert not {"ok", "miswired"} & statuses_between(frames, 3, 15)


@pytest.mark.parametrize("n_channels", [1, 3, 5, 9, 24])
def test_few_or_uncorrelated_channels_raise_no_alarm(n_channels):
    rng, force = np.random.default_rng(n_channels), np.abs(np.sin(np.arange(60_000) / 170))
    samples = rng.normal(size=(60_000, n_channels)) * 10
    samples[:, 0] *= 1 + force
    recording = rtdecode.recording_from_arrays(samples, 250, {"force": force})
    model = rtdecode.train(recording.crop(stop=40), "pls", try_baseline=False)
    status = rtdecode.decode(model, recording.crop(start=40)).status
    assert not {"miswired", "adjusting", "repeating"} & set(status)
    assert (status == "ok").mean() > 0.95


def test_nothing_adapts_to_another_signal_however_long_it_lasts(model, later, clean):
    model = changed(model, "recipe.features", baseline_seconds=10)
    other = 0.8 * rtdecode.Simulation(100, N, RATE, seed=3).recording().samples[:, ::-1]
    decoder = Decoder(model)
    assert "ok" not in columns(decoder.push(other, np.arange(len(other)) / RATE - 100)).status
    after, fresh = (
        columns(decoder.push(later.samples, later.timestamps)),
        decode(model, later.samples, later.timestamps),
    )
    assert statuses_between(after, 10, 20) == {"ok"}
    assert mean_r(after.position[500:1000], fresh.position[500:1000]) > 0.97


@pytest.mark.parametrize("length", [7, 100, 333, 1000, 4000])
def test_a_repeated_buffer_is_not_ok_from_its_first_repeat(model, later, length):
    samples = later.samples[:12_000].copy()
    samples[6000:] = samples[6000 - length + np.arange(6000) % length]
    frames = decode(model, samples, later.timestamps[:12_000])
    assert statuses_between(frames, 2, 6) == {"ok"}
    assert statuses_between(frames, 6, 12) == {"repeating"}


@pytest.mark.parametrize("size", [20, 100, 300, 2000])
@pytest.mark.parametrize("order", [[0, 1, 1, 2, 3], [0, 2, 1, 3]], ids=["twice", "swapped"])
def test_time_never_goes_back_between_ok_frames(model, later, size, order):
    chunks = np.split(np.arange(20_000), [6000, 6000 + size, 6000 + 2 * size])
    rows = np.concatenate([chunks[i] for i in order])
    frames = decode(model, later.samples[rows], later.timestamps[rows])
    assert np.diff(frames.time[frames.status == "ok"]).min() > 0
    assert frames.status[-1] == "ok"


def test_input_at_the_edge_of_a_check_does_not_flicker(model, later):
    model, brief, mixed = changed(model, "alignment.rig", levels=None), 0, 0
    for spread in np.linspace(0.1, 0.25, 7):
        gains = np.tile([1 - spread, 1 + spread], N // 2)
        is_ok = decode(model, gains * later.samples, later.timestamps).status == "ok"
        runs = np.diff(np.flatnonzero(np.diff(is_ok, prepend=False, append=False)))[::2]
        brief, mixed = brief + (runs <= 5).sum(), mixed + (0.05 < is_ok.mean() < 0.9)
    assert mixed
    assert brief <= 1


@pytest.mark.parametrize("n_raised", [2, 10, 1000])
def test_a_stop_lasts_about_as_long_as_its_cause(n_raised):
    latch, scores = Latch.of(), [0.0] + [1e9] * n_raised + [0.0] * 20 + [1.5, 0.0] * 50
    assert sum(set_latch(latch, score, 0) for score in scores) - n_raised <= 6


def test_what_the_model_does_not_use_cannot_stop_it(model, later):
    order = np.argsort(model.mapping.importance.channels)
    confidences = []
    for channels in (order[:6], order[-6:]):
        samples = later.samples.copy()
        samples[5000:, channels] += np.random.default_rng(0).normal(0, 25, (40_000, 6))
        frames = decode(model, samples, later.timestamps)
        confidences.append(frames.confidence[400:])
    unused, used = confidences
    assert (unused > 0).mean() > 0.95
    assert used.mean() < 0.8 * unused.mean()


def test_no_gain_is_corrected_where_it_cannot_be_told_from_a_muscle():
    rng, force = np.random.default_rng(0), np.abs(np.sin(np.arange(40_000) / 170))
    samples = 10 * rng.normal(size=(40_000, 16)) * np.where(np.arange(16), 1, 1 + force[:, None])
    samples[:20_000, 5:8] *= 3  # tense in training, and then relaxed
    recording = rtdecode.recording_from_arrays(samples, 250, {"force": force})
    decoder = Decoder(rtdecode.train(recording.crop(stop=80), "pls", try_baseline=False))
    frames = decoder.push(samples[20_000:], recording.timestamps[20_000:])
    assert (decoder.gain_correction == 1).all()
    assert (columns(frames).status == "ok").mean() > 0.95


def test_channels_that_recover_with_the_rig_are_not_masked_for_longer(model, later):
    samples, times = with_fault("Stimulation at 130 Hz, pulses", model, later)
    frames = Decoder(model).push(samples, times)[30 * 50 :]
    first_ok = next(frame for frame in frames if frame.status == "ok")
    assert first_ok.masked == ()


def test_confidence_falls_with_a_fault_that_is_too_small_to_stop_for(model, later, clean):
    model = changed(model, "alignment.rig", levels=None)
    frames = decode(model, later.samples * np.tile([0.9, 1.1], N // 2), later.timestamps)
    is_ok = frames.status == "ok"
    assert is_ok.mean() > 0.5
    assert np.exp(-2) < frames.confidence[is_ok].min()
    assert frames.confidence[is_ok].mean() < clean.confidence[is_ok].mean() - 0.05


def score(recordings, later, features):
    model = rtdecode.train(
        recordings, "pls", targets=["wrist"], features=features, try_baseline=False
    )
    return rtdecode.evaluate(model, later).r, " ".join(model.training.notes), model


def test_training_leaves_out_a_stretch_of_noise(model, training, later):
    samples, _ = with_fault("All unplugged", model, training, 40, 60)
    r, notes, trained = score(replace(training, samples=samples), later, model.features)
    assert r > rtdecode.evaluate(model, later).r - 0.03
    assert "are unlike the rest and were left out" in notes
    assert 90 < trained.training.seconds < 100


def test_training_brings_each_recording_to_the_gains_of_the_last(model, training, later):
    first, second = training.crop(stop=60), training.crop(start=60)
    samples, _ = with_fault("Every gain off by 20 to 50%", model, training, 0, 60)
    r, notes, trained = score([replace(first, samples=samples), second], later, model.features)
    assert r > rtdecode.evaluate(model, later).r - 0.03
    assert "were corrected" in notes
    assert trained.training.seconds > 110
    with pytest.raises(RecordingError, match="1 to 32 look reversed"):
        score([replace(first, samples=training.samples[:, ::-1]), second], later, model.features)
