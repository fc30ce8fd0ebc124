import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import rtdecode
from rtdecode._core.progress import no_stages
from rtdecode.evaluation import extraction
from rtdecode.training.trainer import Options, Trainer


@pytest.fixture(scope="module")
def troubled(unseen):
    """With a dead channel, a stretch of nothing, an occlusion and a bad span."""
    samples, values = unseen.samples.copy(), unseen.tracks[2].values.copy()
    samples[:, 3], samples[20_000:21_000], values[1200:1300] = 0, 0, np.nan
    tracks = (*unseen.tracks[:2], replace(unseen.tracks[2], values=values))
    events = (rtdecode.Event(30, 2, "BAD_cough", "annotations"),)
    return replace(unseen, samples=samples, tracks=tracks, events=events)


def test_without_a_model_they_are_the_examples_of_training(troubled):
    settings = {"targets": ["wrist"], "relative_to": "elbow", "lead_seconds": 0.1}
    X, Y, times = rtdecode.tensors(troubled, **settings)
    options = Options(**settings, features=rtdecode.FeatureSettings(blocks=()), try_baseline=False)
    trainer = Trainer.prepare(troubled, options, no_stages)
    np.testing.assert_array_equal(X, trainer.examples.X.collect(lambda block: block))
    np.testing.assert_array_equal(Y, trainer.examples.Y)
    rows = np.searchsorted(troubled.timestamps, times)
    np.testing.assert_allclose(Y, troubled.positions(trainer.target_spec, rows))
    assert (np.diff(times) > 0.5).sum() >= 2


def test_with_a_model_they_are_what_its_decoder_predicts_from(drifted):
    model, drifted = drifted
    drifted = replace(drifted, events=(rtdecode.Event(20, 2, "BAD_cough", "annotations"),))
    X, Y, times = rtdecode.tensors(drifted, model, every=7)
    decoder, seen = rtdecode.Decoder(model), {}
    for row, frame in decoder.steps(drifted.samples, drifted.timestamps):
        if frame.status == "ok" and drifted.timestamps[row] in times:
            seen[drifted.timestamps[row]] = decoder.tensor.copy()
    np.testing.assert_array_equal(X, [seen[time] for time in times])
    assert not ((times > 20) & (times < 23)).any()
    assert decoder.shift.any()  # so alignment has taken part
    assert Y.shape == (len(X), len(model.coordinates))
    assert np.diff(times).min() == pytest.approx(0.7)


@pytest.mark.parametrize("with_model", [False, True])
def test_movement_is_not_needed(model, unseen, with_model):
    short, model = unseen.crop(stop=6), model if with_model else None
    X, Y, _ = rtdecode.tensors(replace(short, tracks=()), model)
    np.testing.assert_array_equal(X, rtdecode.tensors(short, model).X)
    assert Y.shape == (len(X), 0)


def test_many_tensors_are_never_all_in_memory(unseen, monkeypatch, tmp_path):
    found = extraction.extract(unseen.crop(stop=6), None, extraction.Settings(), 1, no_stages)
    many = found.X[np.arange(8000) % len(found.X)]
    monkeypatch.setattr(extraction, "MOST_BYTES_IN_MEMORY", 2**20)
    tracemalloc.start()
    X = extraction._as_array(many)
    replace(found, X=many).save(tmp_path / "a.npz", False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    np.testing.assert_array_equal(X[-3:], many.fetch(many.index[-3:]))
    with np.load(tmp_path / "a.npz") as saved:
        np.testing.assert_array_equal(saved["X"], X)


def test_the_command_saves_them_with_their_names(cli, model, model_path, unseen_path):
    assert cli("features", unseen_path, "--stop", 8, "--model", model_path, "-o", "a.npz")[0] == 0
    expected = rtdecode.tensors(rtdecode.read_recording(unseen_path, stop=8), model)
    with np.load("a.npz", allow_pickle=False) as file:
        saved = dict(file)
    for name, array in expected._asdict().items():
        np.testing.assert_array_equal(saved[name], array)
    assert (
        tuple(len(saved[name]) for name in ("channels", "features", "lags")) == model.tensor_shape
    )
    assert tuple(saved["coordinates"]) == model.coordinates

    assert "exists" in cli("features", unseen_path, "-o", "a.npz")[2]
    both = "--model", model_path, "--targets", "wrist"
    assert "has its own" in cli("features", unseen_path, *both, "-o", "b.npz")[2]
