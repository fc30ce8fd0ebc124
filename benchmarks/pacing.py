"""Timing hops. As a script it times those of another environment's rtdecode, when asked to.

python pacing.py MODEL RECORDING
"""

import json
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import rtdecode

HOP = 20  # samples


def hops_of(path):
    samples, timestamps = zip(*rtdecode.read_recording(path).blocks(), strict=True)
    samples, timestamps = np.concatenate(samples), np.concatenate(timestamps)
    hops = samples.reshape(-1, HOP, samples.shape[1]), timestamps.reshape(-1, HOP)
    return list(zip(*hops, strict=True))


def seconds_for_each(step, hops, pause):
    """Each hop has just been copied, as if by an inlet."""
    seconds = []
    for samples, timestamps in hops:
        if pause:
            time.sleep(pause)
        hop = samples.copy(), timestamps.copy()
        start = time.perf_counter()
        step(*hop)
        seconds.append(time.perf_counter() - start)
    return seconds


if __name__ == "__main__":
    decoder, hops = rtdecode.Decoder(rtdecode.load_model(sys.argv[1])), hops_of(sys.argv[2])
    with threadpool_limits(1):
        for first, stop, pause in map(json.loads, sys.stdin):
            print(json.dumps(seconds_for_each(decoder.push, hops[first:stop], pause)), flush=True)
