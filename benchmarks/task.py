"""Closed-loop calibration of a semi-synthetic participant, and a reach test of the frozen model.

    python benchmarks/task.py TOOLS [--seeds 0 1 2 3 4] [--rows 0 1]

TOOLS is the folder of participant.py, whose signal is real ECoG with a planted link.
"""

import argparse
import copy
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import rtdecode

ROWS = [  # depth, delay, and the seconds of calibration after which the model is tested
    (0.08, 0.25, (120, 300)),
    (0.05, 0.25, (300,)),
    (0.25, 0.25, (300,)),
    (0.08, 0.15, (300,)),
    (0.08, 0.45, (300,)),
    (0.25, 0.15, (300,)),
    (0.25, 0.45, (300,)),
    (0.0, 0.25, (300,)),
]
REST_SECONDS, N_RESTS = 10, 3
N_FURTHER_RESTS, TOLERATED_DRIFT = 10, 0.15


def drifts_at_rest(participant, person, decoder, n_rests):
    """How far the cursor gets in each rest. The first begins as the last reach ends."""
    drifts = []
    for _ in range(n_rests):
        cursor = np.zeros(3)
        for _ in range(round(REST_SECONDS / participant.HOP_SECONDS)):
            for frame in decoder.push(*person.step(cursor, None)):
                cursor = cursor + frame.velocity * participant.HOP_SECONDS
        drifts.append(np.linalg.norm(cursor))
    return drifts


def drifts_after_reaches(participant, person, decoder):
    """Each rest follows a reach out and back. A single one says little about how often it fails."""
    drifts = []
    for _ in range(N_FURTHER_RESTS):
        participant.reach_test(person, decoder.push, trials=2)
        drifts += drifts_at_rest(participant, person, decoder, 1)
    return np.array(drifts)


def run(participant, seed, depth, delay, lengths):
    """One result for each length. Each test gets a copy of the person, so calibration goes on."""
    person = participant.Participant(seed, depth, delay)
    task = rtdecode.ReachTask(participant.CHANNEL_NAMES, participant.RATE_HZ, seed=seed)
    scene = task.scene
    for hop in range(1, round(max(lengths) / participant.HOP_SECONDS) + 1):
        scene = task.push(*person.step(scene.cursor, scene.target))
        if (seconds := round(hop * participant.HOP_SECONDS, 6)) in lengths:
            tested, decoder = copy_of(person), rtdecode.Decoder(task.model)
            result = participant.reach_test(tested, decoder.push)
            drifts = drifts_at_rest(participant, tested, decoder, N_RESTS)
            further = drifts_after_reaches(participant, tested, decoder)
            yield seconds, task.model, result, drifts, further


def copy_of(person):
    shared = {id(v): v for v in vars(person).values() if getattr(v, "size", 0) > 1000}
    return copy.deepcopy(person, shared)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(ROWS)))
    arguments = parser.parse_args()
    sys.path.insert(0, arguments.tools)
    import participant

    threadpool_limits(1)
    for depth, delay, lengths in (ROWS[row] for row in arguments.rows):
        results = {}
        for seed in arguments.seeds:
            started = time.process_time()
            tests = run(participant, seed, depth, delay, lengths)
            for seconds, model, result, drifts, further in tests:
                training, steering = model.training, model.mapping.heads[0]
                scores = result["success"], result["seconds_a_trial"], training.beats_chance
                rests = drifts[0], np.mean(drifts[1:]), sum(further >= TOLERATED_DRIFT)
                results.setdefault(seconds, []).append((*scores, *rests, further.max()))
                print(
                    f"  seed {seed}, {seconds:g} s: {scores[0]:.0%}, {scores[1]:.2f} s a trial, "
                    f"drifts {np.round(drifts, 2)}, r {training.cv_r:.2f} against "
                    f"{training.chance_r:.2f}, gain {steering.gain:.2f}, "
                    f"delay {steering.delay_seconds:.1f} s; {time.process_time() - started:.0f} s",
                    flush=True,
                )
        for seconds, rows in results.items():
            success, trial, beats, first, later, n_over, furthest = np.transpose(rows)
            print(
                f"depth {depth}, delay {delay} s, {seconds:g} s: success {success.mean():.1%} "
                f"(worst {success.min():.0%}), {trial.mean():.2f} s a trial, "
                f"drift {first.mean():.3f} (worst {first.max():.3f}) after a reach "
                f"and {later.mean():.3f} (worst {later.max():.3f}) later, "
                f"{n_over.sum():.0f} of {N_FURTHER_RESTS * len(rows)} further rests after a reach "
                f"at {TOLERATED_DRIFT} or more (worst {furthest.max():.3f}), "
                f"{int(beats.sum())} of {len(beats)} models beat chance",
                flush=True,
            )


if __name__ == "__main__":
    main()
