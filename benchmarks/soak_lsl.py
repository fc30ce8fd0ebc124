"""Ten minutes of `live --record` over real LSL, while the source is restarted every minute.

Afterwards the file must hold every sample that was pushed to the subscriber, and `decode` on it
must give the frames that were emitted.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyxdf

import rtdecode
from common import CLI
from rtdecode.streaming import lsl

RUNS, RUN_SECONDS, PAUSE_SECONDS = 10, 57, 3


def amplifier(recording, run, name):
    """Every other restart has a new source_id. Returns the samples that it sent."""
    pylsl = lsl.library()
    info = pylsl.StreamInfo(name, "ECoG", 64, 1000, "float32", f"serial-{run // 2}")
    info.set_channel_labels(list(recording.channels))
    outlet = pylsl.StreamOutlet(info)
    assert outlet.wait_for_consumers(30), "the decoder did not come back"
    time.sleep(0.5)  # liblsl's own recovery and ours may both connect, and one then leaves
    samples, start = recording.samples + np.float32(run), lsl.now()
    for first in range(0, len(samples), 10):
        timestamps = start + recording.timestamps[first : first + 10]
        time.sleep(max(0, timestamps[-1] - lsl.now()))
        outlet.push_chunk(samples[first : first + 10], timestamps.tolist())
    time.sleep(0.1)
    return samples


def main(folder):
    model = rtdecode.train(rtdecode.Simulation(120).recording(), try_baseline=False)
    rtdecode.save_model(model, folder / "model.rtd")
    recording, path = rtdecode.Simulation(RUN_SECONDS, seed=1).recording(), folder / "a.xdf"
    command = [*CLI, "live", folder / "model.rtd", "--stream", "soak", "--record", path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as live:
        sent = []
        for run in range(RUNS):
            sent.append(amplifier(recording, run, "soak"))
            time.sleep(PAUSE_SECONDS)
        live.terminate()

    ecog, frames, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    complete = np.array_equal(ecog["time_series"], np.vstack(sent))
    print(f"Sent {sum(map(len, sent)):,} samples, and recorded exactly those: {complete}.")
    status = np.array(list(rtdecode.Status))[frames["time_series"][:, -2].astype(int)]
    emitted, again = status != "stalled", rtdecode.decode(model, rtdecode.read_recording(path))
    at = np.searchsorted(again.time, frames["time_stamps"][emitted] - 1e-4)
    same = np.array_equal(again.position[at], frames["time_series"][emitted, :-2])
    same = same and np.array_equal(again.status[at], status[emitted])
    print(f"`decode` gives the same {emitted.sum():,} frames: {same}.")
    sys.exit(not (complete and same and live.returncode == 0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
