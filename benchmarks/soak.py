"""Eight hours of simulated samples, unpaced and in random chunks, with a seeded fault every 20 s.

A fault is handled if each frame whose window holds it is not ok, or names its channels as masked
from the first frame on. Exits with an error if one is not, or if memory grows.
"""

import sys
from collections import Counter

import numpy as np
import psutil

import rtdecode

HOURS, RATE, CHANNELS = 8, 1000, 64
EPISODE = 20 * RATE
NOTICE = 10  # samples: one value in the normal range cannot show that a channel is dead or noisy


def inject(kind, samples, timestamps, rng):
    """The damaged arrays, the first and last row of the fault, and the channels that it is in."""
    start, length = rng.integers(3 * RATE, 10 * RATE), rng.integers(30, 3 * RATE)
    rows, everywhere = slice(start, start + length), np.arange(CHANNELS)
    channels = (
        rng.choice(CHANNELS, rng.integers(1, 5), replace=False)
        if rng.random() < 0.7
        else everywhere
    )
    if kind == "lost samples":
        return np.delete(samples, rows, 0), np.delete(timestamps, rows), start, start, None
    if kind == "clock step":
        timestamps[start:] += rng.choice([-100, -1, 3, 200_000])
        return samples, timestamps, start, start, None
    if kind == "gain":
        samples[rows] *= (gain := rng.choice([1e-6, 1e3]))
        return samples, timestamps, start + NOTICE * (gain < 1), start + length - 1, everywhere
    if kind == "spike":
        rows, length = slice(start, start + 1), 1
    values = {"NaN": np.nan, "infinite": np.inf, "dead": 0, "railed": 32767, "spike": -30_000}
    shape = (length, len(channels))
    samples[rows, channels] = rng.normal(0, 2000, shape) if kind == "noise" else values[kind]
    return (
        samples,
        timestamps,
        start + NOTICE * (kind in ("dead", "noise")),
        start + length - 1,
        channels,
    )


def main():
    model = rtdecode.train(rtdecode.Simulation(300).recording())
    clean = rtdecode.Simulation(600, seed=1).recording().samples
    clean = np.vstack([clean, clean[::-1]])  # there and back, so that going round makes no jump
    kinds = [
        "lost samples",
        "clock step",
        "gain",
        "NaN",
        "infinite",
        "dead",
        "railed",
        "spike",
        "noise",
    ]
    rng, decoder, process = np.random.default_rng(0), rtdecode.Decoder(model), psutil.Process()
    injected, unhandled, statuses, memory = Counter(), Counter(), Counter(), []
    now, pushed, not_finite, not_recovered = 0.0, 0, 0, 0
    while pushed < HOURS * 3600 * RATE:
        kind, at = kinds[rng.integers(len(kinds))], injected.total() * EPISODE % len(clean)
        timestamps = now + np.arange(1, EPISODE + 1) / RATE
        samples, timestamps, first, last, channels = inject(
            kind, clean[at : at + EPISODE].copy(), timestamps, rng
        )
        cuts = np.cumsum(rng.choice([0, 1, 10, 37, 500, 5000], 40))
        chunks = zip(np.split(samples, cuts), np.split(timestamps, cuts), strict=True)
        frames = [(row - pushed, frame) for chunk in chunks for row, frame in decoder.steps(*chunk)]

        names = set() if channels is None else {model.channels[c] for c in channels}
        for row, frame in frames:
            statuses[frame.status.value] += 1
            not_finite += not np.isfinite(frame.position).all()
            if frame.status == "ok" and first <= row < last + RATE:
                stood_in_for = 0 < len(names) < CHANNELS and (
                    row > last or names <= set(frame.masked)
                )
                unhandled[kind] += not stood_in_for
        not_recovered += all(frame.status != "ok" for _, frame in frames[-150:])
        injected[kind] += 1
        now, pushed = timestamps[-1], pushed + len(samples)
        memory.append(process.memory_info().rss / 1e6)

    growth = max(memory[-100:]) - max(memory[100:200])
    print(f"{pushed / RATE / 3600:.1f} hours, {injected.total()} faults: {dict(injected)}")
    print(f"Frames: {dict(statuses)}")
    print(
        f"Ok frames with an unhandled fault in their window: {unhandled.total()} {dict(+unhandled)}"
    )
    print(f"Positions that are not finite: {not_finite}. Faults with no recovery: {not_recovered}.")
    print(f"Memory: {max(memory[100:200]):.0f} MB in the first hour, {growth:+.1f} MB by the last.")
    sys.exit(bool(unhandled.total() or not_finite or not_recovered or growth > 10))


if __name__ == "__main__":
    main()
