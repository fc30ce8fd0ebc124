"""A stand-in amplifier, written with pylsl alone. It sends samples.npy once it has a subscriber.

As a program, its argument is JSON with any of the keys in DEFAULTS, and it ends when its input is
closed. On the fake LSL, `run` is called on a thread.
"""

import json
import sys
import threading
import time
from functools import partial

import numpy as np

DEFAULTS = {
    "name": "amplifier",
    "source_id": "serial-1",
    "rate": 1000.0,
    "format": "float32",
    "unit": "microvolts",
    "gain": 1.0,
    "columns": None,  # which channels to send, in which order
    "labelled": True,
    "trigger": False,
    "skip": 0,  # seconds of samples.npy
    "seconds": 40,
    "speed": 1.0,
    "untimed": [],  # the samples that are stamped NaN
    "drop": [0, 0],  # a span, in seconds, whose samples are never sent
}


def run(pylsl, sleep, samples, settings, say):
    """It says "up" and "sent", and never returns, so that its outlet stays."""
    settings = DEFAULTS | settings
    rate = settings["rate"]
    samples = samples[round(settings["skip"] * rate) :][: round(settings["seconds"] * rate)]
    columns = settings["columns"] or list(range(samples.shape[1]))
    samples, labels = samples[:, columns] * settings["gain"], [f"ch{c + 1}" for c in columns]
    if settings["trigger"]:
        samples, labels = np.insert(samples, 0, 255, axis=1), ["TRIG", *labels]

    info = pylsl.StreamInfo(
        settings["name"], "EEG", len(labels), rate, settings["format"], settings["source_id"]
    )
    if settings["labelled"]:
        channels = info.desc().append_child("channels")
        for label in labels:
            channel = channels.append_child("channel")
            channel.append_child_value("label", label).append_child_value("unit", settings["unit"])
    outlet = pylsl.StreamOutlet(info)
    say("up")

    while not outlet.wait_for_consumers(0.1):
        pass
    start = pylsl.local_clock()
    for first in range(0, len(samples), 10):
        seconds = np.arange(first, min(first + 10, len(samples))) / rate
        sleep(max(0, start + seconds[-1] / settings["speed"] - pylsl.local_clock()))
        if not settings["drop"][0] <= seconds[0] < settings["drop"][1]:
            timestamps = start + seconds
            if settings["untimed"]:
                timestamps[np.isin(first + np.arange(len(seconds)), settings["untimed"])] = np.nan
            outlet.push_chunk(samples[first : first + 10], timestamps.tolist())
    say("sent")
    while True:
        sleep(60)


if __name__ == "__main__":
    import pylsl

    given = np.load("samples.npy"), json.loads(sys.argv[1]), partial(print, flush=True)
    threading.Thread(target=run, args=(pylsl, time.sleep, *given), daemon=True).start()
    sys.stdin.read()
