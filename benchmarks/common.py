"""What the benchmarks share: the real data, the command line, and tables."""

import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import rtdecode

CLI = [sys.executable, "-m", "rtdecode_cli"]
KEPT = Path(__file__).parents[1] / "build" / "benchmarks"


def data_folder():
    if not (folder := os.environ.get("RTDECODE_DATA")):
        sys.exit("Set RTDECODE_DATA to the real recordings; see recordings/README.md.")
    return Path(folder).resolve()


def shared_tool(name):
    """One of the modules, kept beside the data, that turn it into tasks."""
    if (folder := str(data_folder().parent / "tools")) != sys.path[0]:
        sys.path.insert(0, folder)  # first, because a benchmark may have the same name
    return importlib.import_module(name)


def make_hybrid(folder, seed=0):
    """Write a semi-synthetic recording: real ECoG, a real wrist path, and a planted link.

    The seed picks the link, and how far into the ECoG the recording starts.
    """
    script = data_folder().parent / "tools" / "make_hybrid.py"
    options = ["--seed", str(seed), "--skip", str(23 * seed % 145)]
    subprocess.run([sys.executable, script, folder, *options], check=True)
    return folder


def run_cli(*arguments):
    done = subprocess.run([*CLI, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def cost(command, **options):
    """Its seconds, and its peak memory in GB."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet, **options)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, f"{command} failed"
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def usual_model(method="auto"):
    """Trained on ten simulated minutes of 64 channels at 1 kHz."""
    return rtdecode.train(rtdecode.read_recording(simulated()), method)


def simulated(channels=64, rate=1000, seconds=600, seed=0):
    """The path of a simulated recording, which is kept for other benchmarks."""
    KEPT.mkdir(parents=True, exist_ok=True)
    if not (path := KEPT / f"{channels}-{rate}-{seconds}-{seed}.xdf").exists():
        rtdecode.Simulation(seconds, channels, rate, seed=seed).write_xdf(path)
    return path


def first_release():
    """The Python of an environment that holds release 0.1.0, which `first-release` makes."""
    if not (python := KEPT / "0.1.0" / "bin" / "python").exists():
        sys.exit("Run benchmarks/first-release first, to install the baseline.")
    return [python, "-I"]


def timed(step, items):
    """The seconds that `step` took on each item."""
    seconds = []
    for item in items:
        start = time.perf_counter()
        step(item)
        seconds.append(time.perf_counter() - start)
    return np.array(seconds)


def milliseconds(seconds):
    """The median and the 99th percentile."""
    return [f"{1000 * value:.3g}" for value in np.percentile(seconds, [50, 99])]
