"""Traces and quality without a model, and the event log's account of a session."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import rtdecode
from rtdecode.checks.quality import referenced
from rtdecode.checks.remedies import REMEDIES, in_runs
from rtdecode.checks.samples import FAULTS
from rtdecode.recordings.events import Event
from rtdecode.recordings.operator_log import LOG_STREAM, with_marks
from rtdecode.streaming.session.log import Journal
from rtdecode.streaming.signal_display import ScopeSettings
from rtdecode.streaming.signal_monitor import SignalAnalysis

NAMES = tuple(f"ch{n + 1}" for n in range(16))


def noise(rate, seconds=2.0):
    return 20 * np.random.default_rng(0).standard_normal((round(seconds * rate), 16), np.float32)


def wave(hz, rate, seconds=2.0):
    """Of 1 µV RMS."""
    return np.sqrt(2) * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


def measured(samples, rate, **settings):
    analysis = SignalAnalysis(NAMES, rate)
    analysis.configure(ScopeSettings(**settings))
    analysis.push(samples)
    return analysis.measure()


@pytest.mark.parametrize(("rate", "mains_hz"), [(512.0, 60), (1000.0, 50), (4800.0, 60)])
def test_each_fault_is_named_and_no_other(rate, mains_hz):
    samples = noise(rate)
    samples[:, 0] = np.nan
    samples[:, 2] = 5
    samples[:, 4] *= 8
    samples[:, 6] += 300 * wave(mains_hz, rate)
    samples[:, 9] = samples[:, 8]
    samples[-100:, 12] += 700 * (1000 / max(rate, 1000)) ** 0.5
    quality = measured(samples, rate)
    assert quality.faults == {
        "ch1": "NaN",
        "ch3": "flat or clipped",
        "ch5": "noisy",
        "ch7": "mains",
        "ch9": "bridged",
        "ch10": "bridged",
        "ch13": "jumping",
    }
    assert quality.mains_hz == mains_hz
    assert quality.mains[6] == pytest.approx(300, rel=0.05)


def test_a_valid_simulated_signal_has_no_faults(unseen):
    analysis, found = SignalAnalysis(unseen.channels, unseen.rate), []
    for samples, _ in unseen.blocks(seconds=0.5):
        analysis.push(samples)
        found += [bool(q.faults or q.advice) for q in [analysis.measure()] if q]
    assert np.mean(found) < 0.05  # it has an artefact now and then


def test_levels_and_spectra_are_in_microvolts():
    samples = noise(1000.0)
    samples[:, 3] = 50 * wave(30, 1000.0)
    quality = measured(samples, 1000.0, reference="As recorded")
    assert quality.level[3] == pytest.approx(50, rel=0.05)
    density = np.mean(10 ** (quality.spectra[5].astype(float) / 10))
    assert density == pytest.approx(20**2 / 500, rel=0.15)


def test_a_wrong_unit_and_a_hum_everywhere_are_advised_on():
    assert "unit" in measured(1e-6 * noise(1000.0), 1000.0).advice
    hum = 200 * wave(50, 1000.0)[:, None] * np.linspace(-1, 1, 16)
    assert "50 Hz hum" in measured((noise(1000.0) + hum).astype(np.float32), 1000.0).advice


@pytest.mark.parametrize("rate", [100.0, 1000.0, 4800.0])
def test_traces_do_not_depend_on_chunks_and_keep_a_spike(rate):
    samples = noise(rate)
    samples[round(rate), 3] = 5000
    whole = SignalAnalysis(NAMES, rate).push(samples)
    analysis = SignalAnalysis(NAMES, rate)
    cuts = np.sort(np.random.default_rng(1).integers(0, len(samples), 40))
    parts = [analysis.push(chunk) for chunk in np.split(samples, [0, *cuts])]
    np.testing.assert_allclose(np.concatenate([p.high for p in parts]), whole.high, atol=0.01)
    assert len(whole.high) / whole.n_columns * whole.seconds == pytest.approx(2, abs=0.02)
    assert whole.high[:, 3].max() > 1000


@pytest.mark.parametrize(
    ("settings", "hz", "passes"),
    [
        ({"notch": False}, 50, True),
        ({}, 50, False),
        ({"band": "1–40 Hz"}, 15, True),
        ({"band": "1–40 Hz"}, 170, False),
        ({"band": "70–200 Hz"}, 15, False),
    ],
)
def test_filters(settings, hz, passes):
    analysis = SignalAnalysis(NAMES, 1000.0)
    analysis.configure(ScopeSettings(reference="As recorded", **settings))
    samples = np.tile(5000 + 100 * wave(hz, 1000.0)[:, None], 16).astype(np.float32)
    peak = analysis.push(samples).high[-100:].max() / 141
    assert peak == pytest.approx(float(passes), abs=0.1)


def test_a_bad_channel_has_no_part_in_a_reference():
    samples = np.array([[1.0, 1e6, 2, 100, 4, 9]])
    channels = np.arange(6) != 1, np.arange(6) == 3  # which are valid, and which marked
    assert referenced(samples, *channels, "Mean").tolist() == [[-3, 1e6, -2, 96, 0, 5]]
    assert referenced(samples, *channels, "Median").tolist() == [[-2, 1e6, -1, 97, 1, 6]]
    assert referenced(samples, *channels, "Next channel").tolist() == [[-1, 1e6, -2, 96, -5, 5]]


def test_every_fault_has_a_remedy_and_many_channels_are_named_briefly():
    assert set(FAULTS[1:]) <= set(REMEDIES)
    names = ["G1", "G2", "G3", "H4", "H5", "ref", "G9", "G10", "G11"]
    assert in_runs(names) == "G1–G3, H4, H5, ref, G9–G11"
    assert in_runs(names, 2) == "G1–G3, H4 and 5 more"
    assert in_runs(["A1", "A3", "A5"], 2) == "A1, A3, A5"


def test_a_flickering_channel_does_not_flood_the_log(clock):
    entries, decoder = [], SimpleNamespace(faults={}, drift=0.0)
    loop = SimpleNamespace(decoder=decoder, control=SimpleNamespace(marked=()))
    journal = Journal(lambda kind, text: entries.append(f"{kind}: {text}"), loop)
    for hop in range(3000):
        status = rtdecode.Status("stalled" if 2000 <= hop < 2100 else "ok")
        decoder.faults = {"ch2": "jumping"} if hop < 1000 and hop % 100 < 25 else {}
        journal.send([SimpleNamespace(status=status, reason="Check it.", masked=decoder.faults)])
        clock.sleep(0.02)
    assert entries == [
        "fault: Masked. Jumping: ch2.",
        "status: Good again: ch2.",
        "fault: Stalled. Check it.",
        "status: The signal is ok again.",
    ]


def test_the_last_marks_count_and_an_update_drops_those_channels(model, unseen):
    least = model.channels[model.mapping.importance.channels.argmin()]
    labels = ['marked bad: ["ch1", "ch2"]', f'marked bad: ["{least}"]', "marked bad: 7"]
    events = tuple(Event(0.0, 0.0, label, LOG_STREAM) for label in labels)
    marked = with_marks(replace(unseen, events=events, tracks=()).crop(stop=15))
    assert set(marked.channels) - set(marked.default_channels) == {least}
    usable = rtdecode.update(model, marked).alignment.usable
    assert [model.channels[c] for c in np.flatnonzero(~usable)] == [least]
