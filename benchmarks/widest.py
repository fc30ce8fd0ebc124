"""4096 channels at 2 kHz: training on a minute, and the share of a core that paced decoding takes.

The recording takes 2 GB under build/.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import rtdecode
from common import CLI, cost, simulated

CHANNELS, RATE, HOPS, WARM_UP = 4096, 2000, 600, 100

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "a.rtd"
    seconds, memory = cost([*CLI, "train", simulated(CHANNELS, RATE, 60), "-o", path])
    decoder = rtdecode.Decoder(rtdecode.load_model(path))
unseen = rtdecode.Simulation(HOPS / 50, CHANNELS, RATE, seed=1).recording()
hops = zip(np.split(unseen.samples, HOPS), np.split(unseen.timestamps, HOPS), strict=True)
frames, busy = [], []
with threadpool_limits(1):
    for hop in hops:
        started = time.perf_counter()
        frames += decoder.push(*hop)
        busy.append(time.perf_counter() - started)
        time.sleep(max(0.02 - busy[-1], 0))
busy, ok = np.array(busy[WARM_UP:]), np.mean([frame.status == "ok" for frame in frames[WARM_UP:]])
print(
    f"`train`: {seconds:.0f} s and {memory:.1f} GB. Paced: {busy.mean() / 0.02:.0%} of a core, "
    f"median {1000 * np.median(busy):.1f} ms, longest {1000 * busy.max():.0f} ms, {ok:.0%} ok."
)
