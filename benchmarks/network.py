"""The guide's PyTorch GRU and its pipeline, on simulated data: their agreement, and a paced hop."""

import contextlib
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import rtdecode
from common import print_table, run_cli, simulated
from pacing import hops_of, seconds_for_each

GUIDE = Path(__file__).resolve().parents[1] / "docs" / "guides" / "own-decoder.md"
TRAINING_SECONDS, PACED_HOPS = 240, 1000


def guides_gru(path):
    """The network, and the model that it has been attached to."""
    run_cli("train", path, "--stop", TRAINING_SECONDS, "-o", "base.rtd")
    run_cli(
        "features", path, "--stop", TRAINING_SECONDS, "--model", "base.rtd", "-o", "features.npz"
    )
    torch.manual_seed(0)
    exec(re.search(r"```py\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1], own := {})
    run_cli("attach", "base.rtd", "gru.onnx", path, "--start", TRAINING_SECONDS, "-o", "gru.rtd")
    return own["network"], rtdecode.load_model("gru.rtd")


def largest_difference(network, model, recording):
    """Between the frames that end a bin and PyTorch, in standard deviations of the pose."""
    model = replace(model, output=rtdecode.OutputPolicy.unlimited())
    X, _, times = rtdecode.tensors(recording, model)
    frames = rtdecode.decode(model, recording)
    assert np.ptp(np.diff(times)) < 1e-6, "some frame was not ok, and so reset the state"
    with torch.no_grad():
        expected = network(torch.tensor(X[..., -1]).flatten(1)[:, None])[0][:, 0].numpy()
    errors = np.abs(frames.position[np.searchsorted(frames.time, times)] - expected)
    return (errors / np.maximum(network.deviation.numpy(), 1e-9)).max()


def main():
    rows = []
    for n_channels in (64, 256):
        path, later = simulated(n_channels, seconds=300), simulated(n_channels, seconds=60, seed=1)
        training = rtdecode.read_recording(path).crop(stop=TRAINING_SECONDS)
        unseen, hops = rtdecode.read_recording(later), hops_of(later)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            network, attached = guides_gru(path)
            models = {"The default": rtdecode.load_model("base.rtd"), "A GRU of 64 units": attached}
        print(
            f"The GRU differs from PyTorch by {largest_difference(network, attached, unseen):.1e}."
        )
        models["PCA and ridge"] = rtdecode.train(training, make_pipeline(PCA(40), Ridge()))
        pipeline = make_pipeline(PCA(40), MLPRegressor(alpha=10, max_iter=1000))
        models["PCA and a neural network"] = rtdecode.train(training, pipeline)
        for name, model in models.items():
            with threadpool_limits(1):
                push = rtdecode.Decoder(model).push
                seconds_for_each(push, hops[:200], 0)
                times = 1e6 * np.array(seconds_for_each(push, hops[200:][:PACED_HOPS], 0.02))
            figures = np.median(times), times.mean(), np.percentile(times, 99)
            r = rtdecode.evaluate(model, unseen).r
            rows.append([name, n_channels, *(f"{each:.0f}" for each in figures), f"{r:.2f}"])
    print_table(["Paced", "Channels", "Median, µs", "Mean", "p99", "r"], rows)


if __name__ == "__main__":
    main()
