from dataclasses import replace

import numpy as np
import pytest
from scipy import signal as dsp

from rtdecode._core import elementary
from rtdecode._core.channels import default_names
from rtdecode._core.errors import InputError
from rtdecode.checks.factor_model import FactorModel, conditional_mean
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.features import filterbank, median
from rtdecode.features.design import Bands
from rtdecode.features.rings import RingBuffer, fill
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.recipe import Montage, Recipe

DEFAULT = FeatureSettings()


def recipe(n_channels, rate, settings=DEFAULT):
    return Recipe.of(Montage(default_names(n_channels), rate), settings)


def tensors(samples, rate, settings=DEFAULT):
    stream = FrontEnd(recipe(samples.shape[1], rate, settings))
    hops = stream.push(samples, np.arange(len(samples)) / rate)
    return np.array([stream.tensor for _ in hops])


def slow_tensor(samples, rate, settings):
    """The last hop's tensor, from whole signals in float64, with filters that SciPy designs."""
    x = np.diff(samples.astype(float), axis=0, prepend=samples[:1])
    index = np.arange(len(x))
    design = recipe(x.shape[1], rate, settings).filters
    if (q := design.decimation) > 1:
        x = dsp.sosfilt(dsp.butter(8, rate / q / 4, fs=rate, output="sos"), x, axis=0)
        x, index = x[q - 1 :: q], index[q - 1 :: q]
    for hz in {k * mains for mains in settings.mains_hz for k in range(1, 5)}:
        if hz <= min(225, rate / q / 2 - 2):
            x = dsp.lfilter(*dsp.iirnotch(hz, hz / 2, rate / q), x, axis=0)
    if settings.reference != "none" and x.shape[1] >= 4:
        x = x - getattr(np, settings.reference)(x, axis=1, keepdims=True)
    edges = np.ceil(len(samples) - rate + np.arange(11) * rate / 10 - 1e-6)
    tensor = np.empty((x.shape[1], 10, 10))
    for band, (pole, gain) in enumerate(
        zip(
            *filterbank.poles_and_gains(Bands(design.centres_hz, design.half_widths_hz), rate, q),
            strict=True,
        )
    ):
        z = gain * x
        for _ in range(4):
            z = dsp.lfilter([1], [1, -pole], z, axis=0)
        for b in range(10):
            power = np.abs(z[(edges[b] <= index) & (index < edges[b + 1])]) ** 2
            tensor[:, band, b] = np.log(power.mean(axis=0))
    return tensor


@pytest.mark.parametrize(
    ("rate", "n_channels", "changes"),
    [
        (1000, 19, {}),
        (1000, 64, {}),
        (1000, 130, {}),
        (1000, 8, {"reference": "mean", "mains_hz": (60.0,)}),
        (1000, 8, {"reference": "none", "mains_hz": ()}),
        (512, 5, {}),
        (586, 1, {}),
        (1375, 4, {}),
        (2048, 7, {}),
        (30000, 4, {}),
        (200, 6, {}),
    ],
)
def test_matches_the_slow_computation(rate, n_channels, changes):
    rng = np.random.default_rng(rate)
    samples = (rng.normal(size=(2 * rate, n_channels)).cumsum(axis=0) + 100).astype(np.float32)
    settings = replace(DEFAULT, **changes)
    found = tensors(samples, rate, settings)
    assert len(found) == 100
    np.testing.assert_allclose(found[-1], slow_tensor(samples, rate, settings), atol=0.01)


def sine(hz, rate, amplitude=10.0):
    noise = np.random.default_rng(0).normal(0, 1e-3, (3 * rate, 1))
    return amplitude * np.sin(2 * np.pi * hz * np.arange(3 * rate)[:, None] / rate) + noise


@pytest.mark.parametrize("rate", [512, 1000, 2048, 30000])
@pytest.mark.parametrize("band", [0, 3, 7])
def test_a_sine_has_its_power_in_its_band(rate, band):
    power = np.exp(
        tensors(sine(recipe(1, rate).filters.centres_hz[band], rate), rate)[-1, 0, :, -1]
    )
    assert power.argmax() == band
    assert power[band] == pytest.approx(10**2 / 2, rel=0.05)


@pytest.mark.parametrize("hz", [50, 60, 100, 120, 150, 180])
def test_mains_is_rejected(hz):
    unfiltered = tensors(sine(hz, 1000), 1000, replace(DEFAULT, mains_hz=()))[-1].max()
    assert tensors(sine(hz, 1000), 1000)[-1].max() < unfiltered - np.log(1e4)


def test_decimation_lets_nothing_fold_into_the_bands():
    direct, folded = (tensors(sine(hz, 30000), 30000)[-1].max() for hz in (82, 1082))
    assert folded < direct - np.log(1e6)


def test_bands_fit_below_nyquist():
    assert recipe(1, 200).filters.centres_hz[::9] == (10, 80)


def test_the_baseline_is_a_running_mean():
    samples = np.random.default_rng(0).normal(size=(12_000, 2))
    plain = tensors(samples, 1000)[..., -1]
    steadied = tensors(samples, 1000, replace(DEFAULT, baseline_seconds=2))[..., -1]
    baseline = np.zeros_like(plain[0])
    for hop in range(61, len(plain)):  # it moves from the first ok hop on
        np.testing.assert_allclose(steadied[hop], plain[hop] - baseline, atol=1e-4)
        baseline += (plain[hop] - baseline) * 0.02 / 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hop_seconds": 0.03}, "whole number of hops"),
        ({"n_bands": 0}, "`n_bands` is 0"),
        ({"reference": "laplacian"}, "median, mean, none"),
        ({"mains_hz": (55,)}, "50, 60"),
        ({"baseline_seconds": float("nan")}, "`baseline_seconds` is nan"),
    ],
)
def test_bad_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        FeatureSettings(**changes)


@pytest.mark.parametrize(
    ("n_channels", "rate", "message"), [(10**6, 1000, "8192"), (4, 1e9, "100000")]
)
def test_limits(n_channels, rate, message):
    with pytest.raises(InputError, match=message):
        recipe(n_channels, rate)


@pytest.mark.parametrize("seed", range(5))
def test_the_ring_is_a_queue(seed):
    rng, ring = np.random.default_rng(seed), RingBuffer.of(3, 10.24, 1)
    numbers, hops = np.arange(2048.0), []
    for chunk in np.split(numbers, np.cumsum(rng.integers(30, size=100))):
        taken = 0
        while taken < len(chunk):
            taken, length = fill(ring, chunk[:, None], chunk, taken)
            if length:
                hops.append(ring.hop(ring.now.hops)[:, 0].copy())
                assert (len(hops[-1]), hops[-1][-1]) == (length, ring.now.time)
    assert (len(hops), set(map(len, hops))) == (200, {10, 11})
    np.testing.assert_array_equal(np.concatenate(hops), numbers)


@pytest.mark.parametrize("n_channels", [*range(1, 20), 63, 64, 65, 1000])
def test_counting_finds_numpys_median(n_channels):
    rng = np.random.default_rng(n_channels)
    size = 40, n_channels
    kinds = rng.integers(-3, 3, size), rng.normal(size=size), rng.standard_cauchy(size) + 1e4
    x = np.vstack([*kinds, np.zeros(size)], dtype=np.float32)
    for share in (0, 0.3):
        left_out = (rng.random(n_channels) < share) & (np.arange(n_channels) > 0)
        scratch, found = np.zeros(n_channels, np.float32), np.zeros(len(x), np.float32)
        median.medians(x, left_out, scratch, found)
        np.testing.assert_array_equal(found, np.median(x[:, ~left_out], axis=1))


def test_the_vectorised_logarithm_and_exponential_are_as_exact_as_float32():
    x = np.geomspace(1e-20, 1e30, 2001, dtype=np.float32)
    np.testing.assert_allclose(list(map(elementary.log, x)), np.log(x, dtype=float), 2e-7, 2e-7)
    x = np.linspace(-20, 0, 2001, dtype=np.float32)
    np.testing.assert_allclose(list(map(elementary.exp, x)), np.exp(x, dtype=float), 2e-6)


def test_imputed_values_are_the_gaussian_conditional_mean():
    rng = np.random.default_rng(0)
    model = FactorModel(rng.normal(size=15), rng.normal(size=(4, 15)), rng.uniform(0.1, 1, 15))
    masked, x = np.array([False, True, False, False, True]), rng.normal(size=(3, 5))
    loadings, gone = model.loadings.reshape(4, -1), np.tile(masked, 3)
    covariance = loadings.T @ loadings + np.diag(model.noise.ravel())
    expected = model.mean[gone] + covariance[gone][:, ~gone] @ np.linalg.solve(
        covariance[~gone][:, ~gone], (x.ravel() - model.mean)[~gone]
    )
    np.testing.assert_allclose(conditional_mean(model, masked)(x).ravel(), expected)
