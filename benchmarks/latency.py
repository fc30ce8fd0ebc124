"""From pushing ECoG to LSL until its frame is pulled from LSL, with the decoder in another process.

The yardstick is a relay that only pulls whole hops and pushes. The window needs a display.
"""

import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

import rtdecode
from common import CLI, milliseconds, print_table, usual_model
from rtdecode._core.targets import TargetSpec
from rtdecode.recordings.description import Description, ecog_channels, motion_channels
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.discovery import find_stream
from rtdecode.streaming.lsl.outlet import Outlet

SECONDS, HOP = 34, 20  # long enough for the learner to fit twice


def relay(source, name):
    pylsl = lsl.library()
    inlet = pylsl.StreamInlet(find_stream(source).info)
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo(name, "MoCap", 14, 50, "double64", name))
    pending = 0
    while True:
        samples, timestamps = inlet.pull_chunk(0.1, HOP - pending, as_numpy=True)
        if len(timestamps) and not (pending := (pending + len(timestamps)) % HOP):
            outlet.push_sample(samples[-1, :14].tolist(), timestamps[-1])


def measure(command, name, recording):
    """Latencies after two seconds, seconds until it subscribed, and its share of a core."""
    amplifier = Outlet(Description(name, "ECoG", 1000.0, ecog_channels(recording.channels)))
    targets = tuple(track.target for track in recording.tracks)
    mocap = Outlet(Description(f"{name}-motion", "MoCap", 50.0, motion_channels(targets)))
    poses = recording.positions(TargetSpec(targets), np.arange(HOP - 1, SECONDS * 1000, HOP))
    started = time.monotonic()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not amplifier.has_subscribers:
        assert process.poll() is None, f"{command} failed"
        time.sleep(0.005)
    start_up = time.monotonic() - started
    frames = lsl.library().StreamInlet(find_stream(f"{name}-out").info)
    frames.open_stream(5)
    pushed, pulled = {}, {}

    def pull():
        while len(pushed) < SECONDS * 50:
            stamp = frames.pull_sample(0.1)[1]
            pulled[stamp] = lsl.now()

    (puller := threading.Thread(target=pull)).start()
    process.cpu_percent()
    origin = lsl.now()
    for hop in range(SECONDS * 50):
        rows = slice(hop * HOP, (hop + 1) * HOP)
        timestamps = origin + recording.timestamps[rows]
        time.sleep(max(0, timestamps[-1] - lsl.now()))
        pushed[timestamps[-1]] = lsl.now()
        amplifier.push(recording.samples[rows], timestamps)
        mocap.push(poses[hop : hop + 1], timestamps[-1:])
    load = process.cpu_percent()
    puller.join()
    process.terminate()
    process.wait()
    amplifier.close()
    mocap.close()
    return [pulled[stamp] - at for stamp, at in list(pushed.items())[100:-5]], start_up, load


def main(folder):
    rtdecode.save_model(usual_model(), model := folder / "model.rtd")
    recording = rtdecode.Simulation(SECONDS, seed=1).recording()
    live = [*CLI, "live", model, "--stream", "NAME", "--publish", "NAME-out", "--force"]
    learning = ["--motion", "NAME-motion", "--learn", "--save", folder / "new.rtd"]
    commands = {
        "Relay": [sys.executable, __file__, "NAME", "NAME-out"],
        "`live`": live,
        "`live --record`": [*live, "--record", folder / "a.xdf"],
        "`live --view`": [*live, "--view"],
        "`live --learn --save`": [*live, *learning],
    }
    rows, medians = [], []
    for i, (label, command) in enumerate(commands.items()):
        name = f"latency-{i}"
        latencies, start_up, load = measure(
            [str(c).replace("NAME", name) for c in command], name, recording
        )
        started = f"{start_up:.1f}" if label != "Relay" else ""
        medians.append(np.median(latencies))
        above = f"{1000 * (medians[-1] - medians[0]):.2f}"
        rows.append([label, *milliseconds(latencies), above, f"{load:.0f}%", started])
    header = ["Median, ms", "p99, ms", "Median above the relay's", "Of one core", "Start-up, s"]
    print_table(["Push to pull", *header], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        relay(*sys.argv[1:])
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
