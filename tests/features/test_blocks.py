"""The blocks beside the usual band power: low and high bands, and the slow potential."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal as dsp

import rtdecode
from rtdecode._core.channels import default_names
from rtdecode._core.errors import InputError
from rtdecode.checks.arbiter import RigModel
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.evaluation.report.report import write_report
from rtdecode.features.settings import BLOCKS, FeatureSettings
from rtdecode.model.recipe import Montage, Recipe
from support import columns, decode, unlimited


def newest_bins(samples, rate, **settings):
    """(hops, channels, features), and the filters' design."""
    recipe = Recipe.of(
        Montage(default_names(samples.shape[1]), rate),
        FeatureSettings(**{"blocks": BLOCKS} | settings),
    )
    hops = FrontEnd(recipe).push(samples.astype(np.float32), np.arange(len(samples)) / rate)
    return np.array([hop.newest.T.copy() for hop in hops]), recipe.filters


def sine(hz, rate, seconds=6):
    times = np.arange(seconds * rate)[:, None] / rate
    return 10 * np.sin(2 * np.pi * hz * times) + np.random.default_rng(0).normal(
        0, 1e-2, times.shape
    )


@pytest.mark.parametrize("rate", [1000, 2048])
@pytest.mark.parametrize("hz", [3.5, 6.5, 8.2, 195.0])
def test_a_sine_has_its_power_in_its_band(rate, hz):
    bins, design = newest_bins(sine(hz, rate), rate)
    power = np.exp(bins[-50:, 0, : len(design.power_centres_hz)]).mean(axis=0)
    assert design.power_centres_hz[power.argmax()] == hz
    assert power.max() == pytest.approx(10**2 / 2, rel=0.25)


def test_the_high_bands_have_notches_of_their_own():
    with_notch, without = (
        newest_bins(sine(250, 1000), 1000, mains_hz=m)[0][-1, 0] for m in ((50,), ())
    )
    assert with_notch[-4] < without[-4] - np.log(1e4)


@pytest.mark.parametrize("reference", ["median", "mean", "none"])
def test_the_slow_potential_matches_the_slow_computation(reference):
    samples = np.random.default_rng(0).normal(size=(30_000, 7)).cumsum(axis=0) + 500
    bins, design = newest_bins(samples, 1000, reference=reference, mains_hz=())
    hops = samples.reshape(-1, 20, 7).mean(axis=1)
    drift = hops[0].copy()
    for n, hop in enumerate(hops, start=1):
        drift += max(1 / n, 0.02 / 20) * (hop - drift)
        hop -= drift
    if reference != "none":
        hops -= getattr(np, reference)(hops, axis=1, keepdims=True)
    means = dsp.lfilter(np.ones(5) / 5, 1, hops, axis=0)
    for row, delay in enumerate(
        design.potential_delays_seconds, design.rows["slow_potential"].start
    ):
        kept = delay / (delay + 0.02)
        np.testing.assert_allclose(
            bins[..., row], dsp.lfilter([1 - kept], [1, -kept], means, axis=0), atol=0.02
        )


def test_the_usual_bands_do_not_depend_on_the_other_blocks(signal):
    every, design = newest_bins(signal[0], 1000)
    np.testing.assert_array_equal(
        every[..., design.rows["power"]], newest_bins(signal[0], 1000, blocks="power")[0]
    )


def test_blocks_are_cut_to_the_rate_and_checked():
    assert list(newest_bins(sine(5, 250, 1), 250)[1].rows) == [
        "low_power",
        "power",
        "slow_potential",
    ]
    with pytest.raises(InputError, match=r"no block 'gamma'.*low_power"):
        FeatureSettings(blocks=["gamma"])


@pytest.fixture(scope="module")
def planted():
    """A simulation whose only link to its target is a signed potential on three channels."""
    recording = rtdecode.Simulation(130, 12, 250.0).recording()
    path = dsp.sosfiltfilt(
        dsp.butter(2, 0.8, fs=250, output="sos"), np.random.default_rng(1).normal(size=32_500)
    )
    samples = recording.samples.copy()
    samples[:, [1, 4, 7]] += np.float32([50, -50, 40]) * (path / path.std())[:, None].astype(
        np.float32
    )
    return rtdecode.recording_from_arrays(samples, 250, {"force": path})


@pytest.fixture(scope="module")
def slow_model(planted):
    return rtdecode.train(planted.crop(stop=100), try_baseline=False)


def test_training_picks_the_block_that_carries_the_movement_and_no_other(
    slow_model, planted, model, tmp_path
):
    assert slow_model.features.blocks == ("power", "slow_potential")
    assert "slow_potential" not in model.features.blocks
    evaluation = rtdecode.evaluate(slow_model, planted.crop(start=100))
    assert evaluation.r > 0.7
    importance = slow_model.mapping.importance
    assert set(np.argsort(-importance.channels)[:3]) == {1, 4, 7}
    assert importance.bands[-3:].sum() > 0.8 * importance.bands.sum()
    write_report({"auto": evaluation}, tmp_path / "a.html", False)
    assert "slow" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_slow_potential_survives_gains_a_dead_channel_and_an_artefact(slow_model, planted):
    samples, times = planted.samples[25_000:].copy(), planted.timestamps[25_000:]
    clean = decode(slow_model, samples, times)
    samples *= np.tile(np.float32([0.75, 1.25]), 6)
    samples[1000:, 0] = 0
    samples[2000:2050] = 32_767
    frames = decode(slow_model, samples, times)
    assert (frames.status[700:] == "ok").mean() > 0.9
    assert np.corrcoef(frames.position[700:, 0], clean.position[700:, 0])[0, 1] > 0.85


def test_a_step_of_gain_leaves_no_offset_in_the_slow_potential(slow_model, planted):
    samples, times = planted.samples[25_000:].copy(), planted.timestamps[25_000:]
    samples += np.linspace(-2000, 2000, samples.shape[1], dtype=np.float32)
    clean = decode(slow_model, samples, times)
    samples[1000:] *= 1.5
    frames = decode(slow_model, samples, times)
    assert (frames.status[700:] == "ok").mean() > 0.9
    assert np.corrcoef(frames.position[700:, 0], clean.position[700:, 0])[0, 1] > 0.85


def test_a_large_slow_swing_of_one_electrode_is_not_decoded(slow_model, planted):
    samples, times = planted.samples[25_000:].copy(), planted.timestamps[25_000:]
    samples[2500:, 1] += 1500 * np.sin(times[2500:] - times[2500]).astype(np.float32)
    frames = rtdecode.Decoder(slow_model).push(samples, times)[600:]
    assert all(frame.status != "ok" or "ch2" in frame.masked for frame in frames)


@pytest.mark.parametrize("blocks", [("power",), ("low_power", "high_power")])
def test_a_model_with_other_blocks_takes_over_at_the_next_hop(calibration, signal, blocks):
    first, second = (
        unlimited(
            rtdecode.train(
                calibration.crop(stop=30),
                "pls",
                features=FeatureSettings(blocks=b),
                try_baseline=False,
            )
        )
        for b in (("slow_potential",), blocks)
    )
    first, second = (
        replace(m, alignment=replace(m.alignment, rig=RigModel())) for m in (first, second)
    )
    decoder, (samples, times) = rtdecode.Decoder(first), signal
    decoder.push(samples[:8010], times[:8010])
    decoder.set_model(second)
    frames, expected = (
        columns(decoder.push(samples[8010:], times[8010:])),
        decode(second, *signal).position[400:],
    )
    assert set(frames.status) == {"ok"}
    assert np.abs(frames.position - expected).max() < (1 if blocks == ("power",) else 15)
