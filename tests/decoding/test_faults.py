"""Faults in the signal and its timestamps: a frame is right, or it says that it is not."""

import numpy as np
import pytest

from rtdecode import Decoder
from rtdecode._core.errors import MismatchError
from rtdecode.checks.clock import NO_BREAK, ClockMonitor, check_clock
from rtdecode.checks.settings import ClockChecks
from rtdecode.features.settings import FeatureSettings
from support import RATE, changed, columns, decode, statuses_between, unlimited


def distance(a, b, rows=slice(None)):
    return np.sqrt(np.mean((a.position[rows] - b.position[rows]) ** 2))


@pytest.mark.parametrize("missing", [15, 200, 3000])
def test_missing_samples_are_one_gap_until_the_window_is_clean(model, signal, missing):
    samples, timestamps = (np.delete(x, slice(4000, 4000 + missing), axis=0) for x in signal)
    decoder = Decoder(model)
    frames, resumed = columns(decoder.push(samples, timestamps)), 4 + missing / RATE
    assert decoder.gaps == 1
    assert statuses_between(frames, 2, 4) == {"ok"}
    assert statuses_between(frames, resumed, resumed + 1.2) <= {"gap", "artefact"}
    assert statuses_between(frames, resumed + 1.4, 12) == {"ok"}
    np.testing.assert_array_equal(frames.time, timestamps[19::20])


@pytest.mark.parametrize("burst", [10, 32, 100])
def test_timestamps_in_bursts_are_no_gap(model, signal, burst):
    samples, timestamps = signal
    index = np.arange(len(samples))
    bursty = decode(model, samples, index // burst * burst / RATE + index % burst * 1e-5)
    steady = decode(model, samples, timestamps)
    np.testing.assert_array_equal(bursty.status, steady.status)
    np.testing.assert_array_equal(bursty.position, steady.position)


def test_a_late_chunk_is_forgiven_once_the_timestamps_catch_up(model, signal):
    samples, timestamps = signal
    timestamps[5000:5040] += 0.06
    decoder = Decoder(model)
    frames = columns(decoder.push(samples, timestamps))
    assert decoder.gaps == 0
    assert (frames.status == "gap").sum() == 2


def test_jitter_does_not_hide_a_gap(model, signal):
    samples, timestamps = signal
    timestamps += np.repeat(np.random.default_rng(0).uniform(0, 0.03, 1200), 10)
    timestamps[8000:] += 0.2
    frames = decode(model, samples, timestamps)
    assert statuses_between(frames, 2, 7.9) == {"ok"}
    assert statuses_between(frames, 8.2, 9.3) == {"gap"}


def test_a_slightly_fast_clock_is_fine_for_an_hour_and_half_the_rate_is_refused():
    clock = ClockMonitor.of(ClockChecks(), FeatureSettings(), 1000.0)

    def is_troubled(time):
        age = check_clock(clock, time, 20)
        clock.require_rate()
        return age != NO_BREAK or clock.now.n_suspect

    times = (np.arange(180_000) * 20 / 1000.012).tolist()
    assert not any(map(is_troubled, times))

    def halve():
        for hop in range(1, 200):
            assert is_troubled(times[-1] + hop * 0.04)

    with pytest.raises(MismatchError, match="at 500 Hz, where 1000 Hz"):
        halve()


def test_frequent_gaps_are_not_a_wrong_rate(model, signal):
    samples, timestamps = signal
    frames = decode(model, samples, timestamps + np.arange(len(samples)) // 500 * 0.2)
    assert "ok" not in frames.status


@pytest.mark.parametrize(
    ("factor", "message"), [(1000, "at 1 Hz"), (0.5, "at 2000 Hz"), (0, "stand still")]
)
def test_timestamps_in_the_wrong_unit_are_refused(model, signal, factor, message):
    samples, timestamps = signal[0], signal[1] * factor
    assert "ok" not in decode(model, samples[:3000], timestamps[:3000]).status
    with pytest.raises(MismatchError, match=message):
        decode(model, samples, timestamps)


def test_clock_steps_start_a_new_segment(model, signal):
    samples, timestamps = signal
    timestamps[4000:] -= 100
    timestamps[8000:] += 200_000
    decoder = Decoder(model)
    status = columns(decoder.push(samples, timestamps)).status
    assert (len(status), decoder.gaps) == (600, 2)
    for hop in (200, 400):
        assert set(status[hop : hop + 60]) == {"gap"}
        assert set(status[hop + 65 : hop + 200]) == {"ok"}


def test_offsets_do_not_matter(model, signal):
    samples, timestamps = signal
    shifted = decode(model, samples - np.linspace(0, 5000, 24), timestamps)
    assert distance(shifted, decode(model, *signal)) < 0.01


@pytest.mark.parametrize("scale", [0.5, 2])
def test_a_small_change_of_scale_is_corrected(model, signal, scale):
    clean, frames = decode(model, *signal), decode(model, signal[0] * scale, signal[1])
    assert statuses_between(frames, 0, 2) == {"warming_up", "adjusting"}
    assert statuses_between(frames, 6, 12) == {"ok"}
    assert distance(frames, clean, slice(400, None)) < 0.1 * clean.position.std(axis=0).mean()


@pytest.mark.parametrize("scale", [1e-6, 0.1, 10, 1e6])
def test_an_undeclared_change_of_scale_is_flagged(model, signal, scale):
    assert "ok" not in decode(model, signal[0] * scale, signal[1]).status


@pytest.mark.parametrize("seed", range(25, 32))
def test_wrong_gains_are_not_taken_for_wrong_wiring_where_spectra_are_the_map(model, signal, seed):
    gains = np.random.default_rng(seed).uniform(0.6, 1.5, signal[0].shape[1])
    assert statuses_between(decode(model, signal[0] * gains, signal[1]), 7, 12) == {"ok"}


def test_other_signals_are_unfamiliar(model, signal):
    noise = np.random.default_rng(0).normal(0, signal[0].std(axis=0), signal[0].shape)
    assert "ok" not in decode(model, noise, signal[1]).status


FAULTS = {
    "NaN": lambda x: np.nan,
    "infinite": lambda x: np.inf,
    "huge": lambda x: 3e38 * np.sign(x - x.mean()),
    "dead": lambda x: 0,
    "railed": lambda x: 32767,
    "noisy": lambda x: x + np.random.default_rng(0).normal(0, 300, len(x)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_channel_is_masked_named_and_taken_back(model, signal, fault):
    model = unlimited(model)  # the steadying would remember the fault for longer
    clean, (samples, timestamps) = decode(model, *signal), signal
    channel = model.mapping.importance.channels.argmin()
    samples[3000:6000, channel] = FAULTS[fault](samples[3000:6000, channel])
    pushed = Decoder(model).push(samples, timestamps)
    frames = columns(pushed)
    assert statuses_between(frames, 1.3, 12) == {"ok"}
    assert {frame.masked for frame in pushed[152:300]} == {(model.channels[channel],)}
    assert not any(frame.masked for frame in pushed[350:])
    assert distance(frames, clean, slice(150, 400)) < 0.15 * clean.position[100:].std(axis=0).mean()
    assert distance(frames, clean, slice(500, None)) < 0.01


def test_losing_what_the_model_relies_on_shows(model, signal):
    clean, (samples, timestamps) = decode(model, *signal), signal
    order = np.argsort(-model.mapping.importance.channels)
    importance = np.zeros(len(order))
    importance[order[:4]] = 0.12
    model, minor = changed(model, "mapping.importance", channels=importance), order[3]
    samples[3000:, minor] = 0
    samples[6000:, order[:3]] = np.nan
    decoder = Decoder(model)
    frames = columns(decoder.push(samples, timestamps))
    kept = (np.exp(-2 * 0.12) - 0.135) / (1 - 0.135)
    expected = 0.135 + kept * (clean.confidence[151:300].mean() - 0.135)
    assert frames.confidence[151:300].mean() == pytest.approx(expected, abs=0.02)
    assert expected < clean.confidence[151:300].mean() - 0.04
    assert statuses_between(frames, 6, 12) == {"bad_channels"}
    assert sorted(decoder.faults.values()) == ["NaN", "NaN", "NaN", "flat or clipped"]


@pytest.mark.parametrize("value", [np.nan, -np.inf, 32767, 1e30])
def test_one_bad_sample_on_all_channels_spoils_one_window(model, signal, value):
    model = unlimited(model)
    clean, (samples, timestamps) = decode(model, *signal), signal
    samples[5005] = value
    frames = decode(model, samples, timestamps)
    assert statuses_between(frames, 5.005, 6.2) == {"artefact"}
    assert statuses_between(frames, 6.5, 12) == {"ok"}
    assert distance(frames, clean, slice(450, None)) < 0.01


def test_a_signal_that_all_but_vanishes_is_flagged_within_a_hop(model, signal):
    samples, timestamps = signal
    samples[5000:] *= 1e-6
    assert statuses_between(decode(model, samples, timestamps), 5, 12) == {"artefact"}


def test_a_channels_importance_is_what_its_loss_costs_on_new_data(model, unseen):
    model = unlimited(model)
    importance, intact = (
        model.mapping.importance.channels,
        decode(model, unseen.samples, unseen.timestamps),
    )
    leading, costs = np.argsort(-importance)[:4], []
    for channel in leading:
        samples = unseen.samples.copy()
        samples[:, channel] = np.nan
        masked = decode(model, samples, unseen.timestamps)
        ok = (masked.status == "ok") & (intact.status == "ok")
        change = np.square(masked.position - intact.position)[ok].mean(axis=0)
        costs.append(change.sum() / intact.position[ok].var(axis=0).sum())
    assert 0.6 < sum(costs) / importance[leading].sum() < 1.7
