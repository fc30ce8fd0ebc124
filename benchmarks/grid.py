"""Calibration of a cursor and a click on a semi-synthetic participant, and a frozen grid test.

    python benchmarks/grid.py TOOLS [--seeds 0 1 2 3 4] [--click-depths 0.35 0.22 0]

TOOLS is the folder of participant.py, whose signal is real ECoG with a planted link.
"""

import argparse
import sys

import numpy as np
from threadpoolctl import threadpool_limits

import rtdecode

CALIBRATION_SECONDS = 300
LONGEST_SQUEEZE_SECONDS = 1.2


def calibrated(participant, person, seed):
    task = rtdecode.ReachTask(
        participant.CHANNEL_NAMES, participant.RATE_HZ, dimensions=2, seed=seed, click=True
    )
    scene = task.scene
    for _ in range(round(CALIBRATION_SECONDS / participant.HOP_SECONDS)):
        scene = task.push(*person.step(scene.cursor, scene.target, scene.wants_click))
    return task.model


def drift_at_rest(participant, person, push):
    cursor = np.zeros(2)
    for _ in range(round(10 / participant.HOP_SECONDS)):
        for frame in push(*person.step(cursor, None)):
            cursor = cursor + frame.velocity * participant.HOP_SECONDS
    return np.linalg.norm(cursor)


def run(participant, seed, click_depth):
    person = participant.Participant(seed, click_depth=click_depth)
    decoder = rtdecode.Decoder(calibrated(participant, person, seed))
    n_earlier, presses = len(person.attempts), []

    def push(samples, timestamps):
        frames = decoder.push(samples, timestamps)
        presses.extend(frame.time for frame in frames if frame.presses > len(presses))
        return frames

    scores = participant.grid_test(person, push)
    attempts = np.array(person.attempts[n_earlier:])
    waits = np.append(presses, np.inf)[np.searchsorted(presses, attempts)] - attempts
    found = waits[waits < LONGEST_SQUEEZE_SECONDS]
    return scores | {
        "found": len(found) / max(len(attempts), 1),
        "latency": np.median(found) if len(found) else np.nan,
        "presses": len(presses),
        "drift_in_10_s": np.mean([drift_at_rest(participant, person, push) for _ in range(10)]),
    }


def line(scores):
    return ", ".join(f"{name} {value:.2f}" for name, value in scores.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--click-depths", type=float, nargs="+", default=[0.35, 0.22, 0.0])
    arguments = parser.parse_args()
    sys.path.insert(0, arguments.tools)
    import participant

    threadpool_limits(1)
    for depth in arguments.click_depths:
        rows = []
        for seed in arguments.seeds:
            rows.append(run(participant, seed, depth))
            print(f"  seed {seed}: {line(rows[-1])}", flush=True)
        means = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
        print(f"click depth {depth}: {line(means)}", flush=True)


if __name__ == "__main__":
    main()
