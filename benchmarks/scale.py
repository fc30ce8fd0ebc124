"""Training and offline decoding through the command line: at the usual size, ten times as long,
and with the largest arrays. Needs 5 GB of temporary disk space and a quarter of an hour."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold
from threadpoolctl import threadpool_limits

import rtdecode
from common import CLI, print_table, run_cli, timed
from rtdecode._core.progress import no_stages
from rtdecode.training.trainer import Options, Trainer

SIZES = {  # channels, rate, seconds
    "usual": (64, 1000, 600),
    "long": (64, 1000, 6000),
    "wide": (1024, 2000, 600),
    "fast": (256, 30000, 120),
}


def cost(*arguments):
    """The command's seconds, and its peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*CLI, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, f"{arguments} failed"
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def share_of_a_core(model):
    recording = rtdecode.Simulation(12, len(model.channels), model.rate, seed=1).recording()
    hops = zip(np.split(recording.samples, 600), np.split(recording.timestamps, 600), strict=True)
    decoder, frames = rtdecode.Decoder(model), []
    with threadpool_limits(1):
        seconds = timed(lambda hop: frames.extend(decoder.push(*hop)), hops)[100:]
    assert np.mean([frame.status == "ok" for frame in frames[100:]]) > 0.7
    return seconds.mean() / 0.02


def grid_search_seconds(path):
    options = Options(try_baseline=False)
    examples = Trainer.prepare(rtdecode.read_recording(path), options, no_stages).examples
    X = examples.X.collect(lambda tensors: tensors.reshape(len(tensors), -1))
    grid = {"n_components": [3, 6, 9, 12, 20]}
    search = GridSearchCV(PLSRegression(scale=False), grid, cv=KFold(5), n_jobs=-1)
    return timed(lambda _: search.fit(X, examples.Y), [0])[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default=",".join(SIZES))
    rows, notes = [], []
    for size in parser.parse_args().sizes.split(","):
        channels, rate, seconds = SIZES[size]
        with tempfile.TemporaryDirectory() as folder:
            recording, model, table = (Path(folder) / name for name in ("a.xdf", "a.rtd", "a.csv"))
            run_cli(
                "simulate", recording, "--channels", channels, "--rate", rate, "--seconds", seconds
            )
            training, memory = cost("train", recording, "-o", model)
            decoding, _ = cost("decode", model, recording, "-o", table)
            load = share_of_a_core(rtdecode.load_model(model))
            name = f"{channels} channels, {rate / 1000:g} kHz, {seconds // 60} min"
            rows.append(
                [
                    name,
                    f"{training:.0f}",
                    f"{memory:.1f}",
                    f"{seconds / decoding:.3g}",
                    f"{load:.1%}",
                ]
            )
            print(*rows[-1], file=sys.stderr, flush=True)
            if size == "usual":
                notes.append(
                    f"GridSearchCV over PLS, usual size: {grid_search_seconds(recording):.0f} s"
                )
    header = [
        "Recording",
        "`train`, s",
        "`train`, GB",
        "`decode`, times real time",
        "`push`, of one core",
    ]
    print_table(header, rows)
    print(*notes, f"--help: {np.median([cost('--help')[0] for _ in range(9)]):.2f} s", sep="\n")


if __name__ == "__main__":
    main()
