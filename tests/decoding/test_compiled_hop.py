"""The flat, compiled hop against the plain predictors, and its guards."""

import copy
from pathlib import Path

import numpy as np
import pytest

import rtdecode
from rtdecode._core.rows import Rows
from rtdecode.decoding.back_stages import run_hops
from rtdecode.kernels import make_kernel
from rtdecode.predictors.base import Sum
from rtdecode.predictors.expansion import KernelExpansion
from rtdecode.predictors.layout import is_flat, readout_of
from rtdecode.predictors.linear import LinearMap
from rtdecode.predictors.projection import ProjectedExpansion, Projection
from rtdecode.predictors.readout import read_out, take_bin
from rtdecode.predictors.scaling import Scaled, Scaler
from support import assert_same_frames, columns, decode, r2_of, unlimited

SHAPE, STRIDE = (5, 3, 4), 2


def random_predictor(rng):
    def expansion(shape):
        kernel = make_kernel(rng.choice(["linear", "gaussian", "exponential"]), shape)
        points = rng.normal(0, 0.3, (rng.integers(1, 40), kernel.size))
        return KernelExpansion(
            kernel, points, rng.normal(size=(len(points), 2)), rng.normal(size=2)
        )

    def member():
        features = np.sort(rng.choice(15, 6, replace=False))
        spatial = rng.normal(0, 0.2, (4, 6)) if rng.random() < 0.5 else np.diag(rng.random(6))
        projection = Projection(
            SHAPE, features, spatial, rng.normal(0, 0.3, (rng.integers(1, 4), 4))
        )
        return rng.choice(
            [
                LinearMap(rng.normal(size=(*SHAPE, 2)), rng.normal(size=2)),
                expansion(SHAPE),
                Sum(
                    tuple(
                        ProjectedExpansion(projection, expansion(projection.projected_shape))
                        for _ in "ab"
                    )
                ),
            ]
        )

    scaler = Scaler.fit(Rows.of(rng.normal(1, 0.5, (50, *SHAPE))), 0.1)
    return Sum((Scaled(scaler, Sum((member(), member()))), member()))


@pytest.mark.parametrize("seed", range(20))
def test_a_readout_predicts_as_its_predictors_do(seed):
    rng = np.random.default_rng(seed)
    predictors = [random_predictor(rng) for _ in range(1 + seed % 3)]
    bins = rng.normal(size=(21, 3, 5)).astype(np.float32)
    readout, n_slots = readout_of(predictors, 4 * STRIDE), 4 * STRIDE
    for hop, values in enumerate(bins):
        take_bin(readout, values.ravel(), hop % n_slots)
        if hop >= n_slots:
            read_out(readout, hop % n_slots, STRIDE)
            tensor = bins[hop - 3 * STRIDE : hop + 1 : STRIDE].T
            expected = np.hstack([each.predict(tensor[None])[0] for each in predictors])
            np.testing.assert_allclose(readout.outputs, expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("method", ["ktpls-skl", "ktpls-chordal"])
def test_the_papers_kernels_run_in_the_hop_as_their_predictors_do(calibration, unseen, method):
    model = rtdecode.train(calibration, method, try_baseline=False)
    decoder = rtdecode.Decoder(unlimited(model))
    assert is_flat(model.mapping.predictor)
    for samples, timestamps in unseen.crop(0, 8).blocks(seconds=2):
        frame = decoder.push(samples, timestamps)[-1]
        expected = model.mapping.predictor.predict(decoder.tensor[None])[0]
        np.testing.assert_allclose(frame.position, expected, atol=0.5)  # mm
    assert r2_of(model, unseen) > 0.5


def test_every_model_runs_in_the_same_compiled_code(model):
    released = Path(__file__).parents[1] / "released"
    models = [
        model,
        rtdecode.ReachTask(3, 512).model,
        *map(rtdecode.load_model, released.rglob("*.rtd")),
    ]
    for each in models:
        rtdecode.Decoder(each).set_model(each)
    assert len(run_hops.func.signatures) == 1


def test_frames_are_the_same_one_by_one_and_however_the_arrays_lie(model, signal):
    samples, timestamps = signal
    samples[3000:4000, 1] = 0
    whole, decoder, frames = decode(model, samples, timestamps), rtdecode.Decoder(model), []
    spaced = np.repeat(timestamps, 2)[::2]
    for rows in np.split(np.arange(len(samples)), 200):
        rows = slice(rows[0], rows[-1] + 1)
        frames += [f for _, f in decoder.steps(np.asfortranarray(samples[rows]), spaced[rows])]
        if rows.start % 7:
            decoder.catch_up()
    assert_same_frames(columns(frames), whole)
    pushed = rtdecode.Decoder(model).push(samples, timestamps)
    assert [frame.masked for frame in frames] == [frame.masked for frame in pushed]
    assert {frame.masked for frame in pushed} == {(), ("ch2",)}


def test_a_decoder_refuses_to_be_copied(model):
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(rtdecode.Decoder(model))
