"""A stand-in amplifier, written with pylsl alone. It sends samples.npy once it has a subscriber.

Its argument is JSON with any of the keys in DEFAULTS. It ends when its input is closed.
"""

import json
import sys
import threading
import time

import numpy as np
import pylsl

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

settings = DEFAULTS | json.loads(sys.argv[1])
rate = settings["rate"]
samples = np.load("samples.npy")[round(settings["skip"] * rate) :][
    : round(settings["seconds"] * rate)
]
columns = settings["columns"] or list(range(samples.shape[1]))
samples, labels = samples[:, columns] * settings["gain"], [f"ch{c + 1}" for c in columns]
if settings["trigger"]:
    samples, labels = np.insert(samples, 0, 255, axis=1), ["TRIG", *labels]

info = pylsl.StreamInfo(
    settings["name"], "EEG", len(labels), rate, settings["format"], settings["source_id"]
)
if settings["labelled"]:
    info.set_channel_labels(labels)
    info.set_channel_units(settings["unit"])
outlet = pylsl.StreamOutlet(info)


def send():
    while not outlet.wait_for_consumers(0.1):
        pass
    start = pylsl.local_clock()
    for first in range(0, len(samples), 10):
        seconds = np.arange(first, min(first + 10, len(samples))) / rate
        time.sleep(max(0, start + seconds[-1] / settings["speed"] - pylsl.local_clock()))
        if not settings["drop"][0] <= seconds[0] < settings["drop"][1]:
            untimed = np.isin(first + np.arange(len(seconds)), settings["untimed"])
            timestamps = np.where(untimed, np.nan, start + seconds)
            outlet.push_chunk(samples[first : first + 10], timestamps.tolist())
    print("sent", flush=True)


threading.Thread(target=send, daemon=True).start()
print("up", flush=True)
sys.stdin.read()
