"""Faults of the rig, the output stage and confidence, on semi-synthetic and real recordings.

Each hybrid trains on 600 s with default settings, and is tested on the other 300 s. The real
signals of other rigs are decoded as they are, and the EEG also with each fault planted on it.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import rtdecode
from common import data_folder, make_hybrid, print_table, shared_tool
from faults import FAULTS, GAIN_FAULTS
from rtdecode._core.scores import mean_r
from rtdecode.training.gating import recorded_speed

RATE, FPS = 1000, 50
START, STOP, END = 20, 80, 120  # of each fault, and of the run, in seconds
ELBOW, WRIST = slice(0, 3), slice(3, 6)
REST_BELOW = 0.15  # of the wrist's 95th percentile of speed, as for the gate


class Hybrid:
    def __init__(self, folder, seed):
        self.recording = rtdecode.read_recording(make_hybrid(folder / str(seed), seed))
        self.model = rtdecode.train(self.recording.crop(stop=600), targets=["RELB", "RWRI"])
        self.test, self.seed = self.recording.crop(start=600), seed
        self.samples = np.vstack([block for block, _ in self.test.blocks()])
        self.clean = rtdecode.evaluate(self.model, self.test)
        self.important = np.argsort(-self.model.mapping.importance.channels)

    def decode(self, samples):
        return rtdecode.decode(self.model, rtdecode.recording_from_arrays(samples, RATE))

    def with_fault(self, name):
        samples, rows = self.samples[: END * RATE].copy(), slice(START * RATE, STOP * RATE)
        samples[rows] = FAULTS[name](
            samples[rows], RATE, self.important, np.random.default_rng(self.seed)
        )
        return self.decode(samples)

    def r(self, position, first=0):
        known = ~np.isnan(self.clean.recorded).any(axis=1) & (np.arange(len(position)) >= first)
        return mean_r(position[known], self.clean.recorded[known])


def outcome(decoded, clean, start, stop):
    """The share of a fault's frames that are ok, and ok and wrong, and the seconds to recover."""
    n, during = len(decoded.status), slice((start + 2) * FPS, stop * FPS)
    distance = np.linalg.norm(decoded.position - clean.position[:n], axis=1)
    is_ok, is_far = decoded.status == "ok", distance > np.linalg.norm(clean.position.std(axis=0))
    late = np.flatnonzero((~is_ok & (clean.status[:n] == "ok"))[stop * FPS :])
    return is_ok[during].mean(), (is_ok & is_far)[during].mean(), late.max(initial=0) / FPS


def fault_table(hybrids, runs, on_eeg):
    rows = []
    for name in FAULTS:
        ok, wrong, recovery = np.transpose(
            [outcome(runs[name, each.seed], each.clean.decoded, START, STOP) for each in hybrids]
        )
        eeg_ok, eeg_wrong, _ = np.transpose(on_eeg[name])
        own = [f"{ok.mean():.0%}", f"{wrong.max():.1%}", f"{recovery.max():.1f}"]
        rows.append([name, *own, f"{eeg_ok.mean():.0%}", f"{eeg_wrong.max():.1%}"])
    header = ["Ok", "Ok and wrong, at worst"]
    print_table(["Fault", *header, "Recovery, s", "EEG: ok", "EEG: ok and wrong"], rows)


def other_rigs():
    """Prints a row for each case, and returns the outcomes of each fault on the EEG."""
    tool, rows, on_eeg, ranked = shared_tool("real_signals"), [], {name: [] for name in FAULTS}, []
    for case in tool.cases():
        model = rtdecode.train(tool.recording(case.train))
        scores = tool.score_poses(model, case.test)
        rows.append([case.name, f"{scores['ok']:.0%}", f"{scores['r2']:.2f}", ""])
        if case.minute:
            updated = rtdecode.update(model, tool.recording(case.minute))
            rows[-1][-1] = f"{tool.score_poses(updated, case.test)['r2']:.2f}"
        if case.test[0].labels is None:
            ranked.append(plant_faults(model, case.test[0], on_eeg))
    means = [f"{np.mean([max(float(row[n]), 0) for row in rows if row[n]]):.3f}" for n in (2, 3)]
    print_table(
        ["Case", "Frames ok", "R²", "After `update`"],
        [*rows, ["Mean, with negatives as 0", "", *means]],
    )
    print_table(
        ["On EEG: rank correlation of confidence and error", "Clean", "During faults"],
        [
            [
                "Each case",
                *(", ".join(f"{r:.2f}" for r in each) for each in zip(*ranked, strict=True)),
            ]
        ],
    )
    return on_eeg


def plant_faults(model, run, outcomes, start=10, stop=45):
    """Adds to `outcomes`. Returns how confidence ranks the error, without and with faults."""

    def decode(samples):
        return rtdecode.decode(model, rtdecode.recording_from_arrays(samples, run.rate))

    def rank_correlation(runs, frames):
        pairs = []
        for each in runs:
            errors = np.linalg.norm(each.position - run.targets[each.rows], axis=1)
            pairs.append(
                np.column_stack([each.confidence, errors])[frames][each.status[frames] == "ok"]
            )
        return spearmanr(np.vstack(pairs)).statistic

    clean, faulty = decode(run.samples), []
    rows = slice(round(start * run.rate), round(stop * run.rate))
    important = np.argsort(-model.mapping.importance.channels)
    for name, fault in FAULTS.items():
        samples = run.samples[: round((stop + 10) * run.rate)].copy()
        samples[rows] = fault(samples[rows], run.rate, important, np.random.default_rng(0))
        faulty.append(decode(samples))
        outcomes[name].append(outcome(faulty[-1], clean, start, stop))
    return rank_correlation([clean], slice(None)), rank_correlation(
        faulty, slice(start * FPS, stop * FPS)
    )


def summary_column(hybrid, runs):
    clean, rng = hybrid.clean, np.random.default_rng(hybrid.seed)
    samples = GAIN_FAULTS["Every gain off by 20 to 50%"](hybrid.samples, RATE, None, rng)
    samples[:, rng.choice(64, 2, replace=False)] = 0
    regained = hybrid.decode(samples)
    broken = hybrid.samples.copy()
    broken[:, hybrid.important[:3]] = 0
    minute = rtdecode.recording_from_arrays(broken[: 60 * RATE], RATE)
    refitted = rtdecode.decode(
        rtdecode.update(hybrid.model, minute), rtdecode.recording_from_arrays(broken, RATE)
    )
    plain = rtdecode.evaluate(
        replace(hybrid.model, output=rtdecode.OutputPolicy.unlimited()), hybrid.test
    )

    speed = recorded_speed(np.nan_to_num(clean.recorded[:, WRIST]), 1 / FPS)
    resting = (speed < REST_BELOW * np.quantile(speed, 0.95))[1:]
    poses = [clean.decoded.position, *(runs[name, hybrid.seed].position for name in FAULTS)]
    trained = hybrid.recording.positions(
        hybrid.model.target_spec, np.arange(0, 600 * RATE, RATE // FPS)
    )
    forearms = np.concatenate([np.linalg.norm(p[:, WRIST] - p[:, ELBOW], axis=1) for p in poses])

    def steps(position, marker):
        return np.linalg.norm(np.diff(position[:, marker], axis=0), axis=1)

    def at_rest(evaluation):
        return FPS * steps(evaluation.decoded.position, WRIST)[resting].mean()

    largest = max(
        steps(p, m).max() / np.nanmax(steps(trained, m)) for p in poses for m in (ELBOW, WRIST)
    )
    return {
        "Clean: frames ok": f"{(clean.decoded.status == 'ok').mean():.1%}",
        "Clean: r from 30 s on": f"{hybrid.r(clean.decoded.position, 30 * FPS):.3f}",
        "Gains off, two dead: r from 30 s on": f"{hybrid.r(regained.position, 30 * FPS):.3f}",
        "The same: frames ok": f"{(regained.status[30 * FPS :] == 'ok').mean():.1%}",
        "The three most important dead, updated with no labels: r, frames ok": (
            f"{hybrid.r(refitted.position, 30 * FPS):.3f}, {(refitted.status == 'ok').mean():.1%}"
        ),
        "Largest step in any run, over the largest of training": f"{largest:.2f}",
        "Largest error of the forearm's length": f"{np.abs(forearms / 200 - 1).max():.1%}",
        "Wrist at rest, mm/s: plain, steadied": f"{at_rest(plain):.0f}, {at_rest(clean):.0f}",
        "r: plain, steadied": f"{plain.r:.3f}, {clean.r:.3f}",
        "Lag, s: plain, steadied": f"{plain.lag_seconds:.2f}, {clean.lag_seconds:.2f}",
    }


def confidence_table(hybrids, runs):
    """Ok frames by confidence: of the clean runs, and of the minutes with a fault."""
    edges, during = [0, 0.3, 0.5, 0.7, 0.85, 1], slice(START * FPS, STOP * FPS)
    groups = {
        "Clean": [(h.clean.decoded, h, slice(None)) for h in hybrids],
        "During faults": [(runs[name, h.seed], h, during) for h in hybrids for name in FAULTS],
    }
    rows = []
    for label, members in groups.items():
        confidence = np.concatenate([decoded.confidence[rows] for decoded, _, rows in members])
        errors = np.concatenate(
            [d.position[rows] - h.clean.recorded[rows] for d, h, rows in members]
        )
        bins = np.digitize(confidence, edges, right=True)
        squares = [errors[bins == b] ** 2 for b in range(1, 6)]
        rows.append(
            [label, *(f"{np.nanmean(s) ** 0.5:.0f}" if len(s) else "none" for s in squares)]
        )
    print_table(["RMSE in mm, at a confidence up to", *map(str, edges[1:])], rows)


def real_recordings(model):
    decoded = rtdecode.decode(model, rtdecode.read_recording(data_folder() / "neurotycho-ecog"))
    rows = [["Monkey ECoG, 1046 s, with the first hybrid's model", decoded.status]]
    for path in sorted((data_folder() / "rodent-lfp").glob("*.pos")):
        samples, rate, targets, times = shared_tool("raw_tasks").running_speed(path)
        recording = rtdecode.recording_from_arrays(samples, rate, targets, target_timestamps=times)
        cut = 0.7 * recording.seconds
        decoded = rtdecode.decode(
            rtdecode.train(recording.crop(stop=cut)), recording.crop(start=cut)
        )
        rows.append([f"Mouse {path.stem}, the last 30%", decoded.status])
    print_table(
        ["Real recording", "Frames ok"], [[n, f"{(s == 'ok').mean():.1%}"] for n, s in rows]
    )


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="13,14,15")
    hybrids = [Hybrid(folder, int(seed)) for seed in parser.parse_args().seeds.split(",")]
    runs = {(name, hybrid.seed): hybrid.with_fault(name) for hybrid in hybrids for name in FAULTS}
    fault_table(hybrids, runs, other_rigs())
    columns = [summary_column(hybrid, runs) for hybrid in hybrids]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table(["Hybrid", *(f"Seed {hybrid.seed}" for hybrid in hybrids)], rows)
    confidence_table(hybrids, runs)
    real_recordings(hybrids[0].model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
