"""Eight hours of simulated samples, unpaced and in random chunks, with a seeded fault every 30 s.

A fault of the samples or the clock is handled if each frame whose window holds it is not ok, or
names its channels as masked. A fault of the rig is handled if, from 2 s on, under 2% of its frames
are both ok and further from the clean run's pose than that run's standard deviation. Exits with an
error if a kind of fault is not handled, or if memory grows.
"""

import sys
from collections import Counter

import numpy as np
import psutil

import rtdecode
from faults import FAULTS

HOURS, RATE, CHANNELS = 8, 1000, 64
EPISODE = 30 * RATE
NOTICE = 10  # samples: one value in the normal range cannot show that a channel is dead or noisy
SAMPLE_FAULTS = (
    "lost samples",
    "clock step",
    "gain",
    "NaN",
    "infinite",
    "dead",
    "railed",
    "spike",
    "noise",
)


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


def frames_of(decoder, samples, timestamps, rng):
    cuts = np.cumsum(rng.choice([0, 1, 10, 37, 500, 5000], 40))
    chunks = zip(np.split(samples, cuts), np.split(timestamps, cuts), strict=True)
    return [step for chunk in chunks for step in decoder.steps(*chunk)]


def unnoticed(frames, first, last, names):
    """Ok frames with the fault in their window, unless its channels were masked."""
    return sum(
        frame.status == "ok"
        and first <= row < last + RATE
        and not (0 < len(names) < CHANNELS and (row > last or names <= set(frame.masked)))
        for row, frame in frames
    )


def main():
    model = rtdecode.train(rtdecode.Simulation(300).recording())
    clean = rtdecode.Simulation(600, seed=1).recording().samples
    clean = np.vstack([clean, clean[::-1]])  # there and back, so that going round makes no jump
    poses = rtdecode.decode(model, rtdecode.recording_from_arrays(clean, RATE)).position
    spread, important = (
        np.linalg.norm(poses.std(axis=0)),
        np.argsort(-model.mapping.importance.channels),
    )
    kinds = [*SAMPLE_FAULTS, *FAULTS]
    rng, decoder, process = np.random.default_rng(0), rtdecode.Decoder(model), psutil.Process()
    injected, unhandled, judged, statuses, memory = Counter(), Counter(), Counter(), Counter(), []
    now, pushed, not_finite, not_recovered = 0.0, 0, 0, 0
    while pushed < HOURS * 3600 * RATE:
        kind, at = kinds[rng.integers(len(kinds))], injected.total() * EPISODE % len(clean)
        samples, timestamps = (
            clean[at : at + EPISODE].copy(),
            now + np.arange(1, EPISODE + 1) / RATE,
        )
        if kind in FAULTS:
            first, last = 3 * RATE, rng.integers(8 * RATE, 16 * RATE)
            samples[first:last] = FAULTS[kind](samples[first:last], RATE, important, rng)
        else:
            samples, timestamps, first, last, channels = inject(kind, samples, timestamps, rng)
        frames = [
            (row - pushed, frame) for row, frame in frames_of(decoder, samples, timestamps, rng)
        ]

        if kind in FAULTS:
            for row, frame in frames:
                if first + 2 * RATE <= row < last:
                    is_far = np.linalg.norm(frame.position - poses[(at + row) // 20]) > spread
                    unhandled[kind] += frame.status == "ok" and is_far
                    judged[kind] += 1
        else:
            names = set() if channels is None else {model.channels[c] for c in channels}
            unhandled[kind] += unnoticed(frames, first, last, names)
        statuses.update(frame.status.value for _, frame in frames)
        not_finite += sum(not np.isfinite(frame.position).all() for _, frame in frames)
        not_recovered += all(frame.status != "ok" for _, frame in frames[-150:])
        injected[kind] += 1
        now, pushed = timestamps[-1], pushed + len(samples)
        memory.append(process.memory_info().rss / 1e6)

    growth = max(memory[-100:]) - max(memory[100:200])
    shares = {kind: unhandled[kind] / judged[kind] for kind in judged}
    missed = sum(unhandled[kind] for kind in SAMPLE_FAULTS)
    print(f"{pushed / RATE / 3600:.1f} hours, {injected.total()} faults of {len(injected)} kinds")
    print(f"Frames: {dict(statuses)}")
    print(f"Ok frames with an unmasked fault of the samples or the clock: {missed}")
    print("Ok and wrong, in faults of the rig:")
    for kind in sorted(shares, key=shares.get, reverse=True)[:5]:
        print(f"  {kind}: {shares[kind]:.1%}")
    print(f"Positions that are not finite: {not_finite}. Faults with no recovery: {not_recovered}.")
    print(f"Memory: {max(memory[100:200]):.0f} MB in the first hour, {growth:+.1f} MB by the last.")
    sys.exit(
        bool(missed or max(shares.values()) >= 0.02 or not_finite or not_recovered or growth > 10)
    )


if __name__ == "__main__":
    main()
