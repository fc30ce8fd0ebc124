"""How often training and evaluation beat chance, without a link to movement and with one.

Unlinked recordings are noise whose gains drift by 15%, beside a target that wanders on its own.
About one in twenty should beat chance. Every simulated subject should.
"""

import argparse

import numpy as np
from scipy import ndimage

import rtdecode
from common import print_table

CHANNELS, RATE, MOTION_RATE = 8, 250, 50
LINKED_SEEDS = 10


def unlinked(seed, seconds):
    """Even seeds drift along straight lines, and odd ones along slow waves."""
    rng = np.random.default_rng(seed)
    phase = np.linspace(0, 1, seconds * RATE)[:, None]
    if seed % 2:
        drift = np.sin(2 * np.pi * (rng.uniform(0.3, 4, CHANNELS) * phase + rng.random(CHANNELS)))
    else:
        drift = (2 * phase - 1) * rng.uniform(-1, 1, CHANNELS)
    samples = rng.normal(0, 20, drift.shape) * (1 + 0.15 * drift)
    walk = rng.normal(size=seconds * MOTION_RATE).cumsum()
    if seed % 4 > 1:
        walk = ndimage.gaussian_filter1d(walk, MOTION_RATE)
    times = np.arange(len(walk)) / MOTION_RATE
    return rtdecode.recording_from_arrays(samples, RATE, {"walk": walk}, target_timestamps=times)


def linked(seed, seconds):
    return rtdecode.Simulation(seconds, CHANNELS, RATE, seed).recording()


def beat_chance(recording, seconds):
    """(in training on the first `seconds`, in evaluating on the rest)."""
    model = rtdecode.train(recording.crop(stop=seconds))
    evaluation = rtdecode.evaluate(model, recording.crop(start=seconds))
    return model.training.beats_chance, evaluation.r > evaluation.chance_r


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=40, help="of unlinked recordings")
    parser.add_argument("--seconds", type=int, default=60, help="to train on, and to evaluate on")
    arguments = parser.parse_args()
    seconds = arguments.seconds
    rows = []
    for make, seeds in ((unlinked, range(arguments.seeds)), (linked, range(LINKED_SEEDS))):
        counts = np.sum([beat_chance(make(seed, 2 * seconds), seconds) for seed in seeds], axis=0)
        rows.append([make.__name__, *(f"{count} of {len(seeds)}" for count in counts)])
    print_table(["Recordings", "Beat chance in training", "In evaluation"], rows)


if __name__ == "__main__":
    main()
