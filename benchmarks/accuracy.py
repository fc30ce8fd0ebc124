"""Mean test r of every method on real and semi-synthetic recordings, with one set of defaults.

Every choice is made by blocked cross-validation on the training part, and all methods get the
features and the scaling that the default chose. With --shifted, the targets are moved by 30 s,
and every method should fall to chance.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

import rtdecode
from common import data_folder, make_hybrid, print_table, run_cli, shared_tool
from peers import GAP, PEERS
from rtdecode._core.progress import no_progress, no_stages
from rtdecode._core.rows import Rows
from rtdecode._core.scores import chance_r, mean_r
from rtdecode.estimators.methods import METHODS, find_method
from rtdecode.estimators.tuning import Split, tune
from rtdecode.predictors.scaling import CURVATURE, Scaler
from rtdecode.training.examples import collect_examples
from rtdecode.training.trainer import Options, Trainer

SHIFT_SECONDS = 30
HYBRID_TARGETS = ["RELB", "RWRI"]


def of_peer(method, X, Y, X_test, Y_test):
    """(r, the r that chance stays below)."""
    scaler = Scaler.fit(X, CURVATURE)
    predicted = PEERS[method](X.collect(scaler), Y, X_test.collect(scaler))
    return mean_r(predicted, Y_test), chance_r(predicted, Y_test)


class FeatureTask:
    """Given as tensors, so it tests the regression alone."""

    def __init__(self, arrays, rows_per_second, shifted):
        self.X, Y, self.X_test, Y_test = arrays
        targets = np.roll(np.vstack([Y, Y_test]), shifted * SHIFT_SECONDS * rows_per_second, axis=0)
        self.Y, self.Y_test = np.split(targets, [len(Y)])

    def score(self, method):
        if method in PEERS:
            return of_peer(method, Rows.of(self.X), self.Y, Rows.of(self.X_test), self.Y_test)
        if method == "auto":
            predictor = rtdecode.AutoKTPLS(sequential=True).fit(self.X, self.Y)
        else:
            predictor = tune(
                find_method(method), Rows.of(self.X), self.Y, Split.blocked(len(self.Y), GAP)
            ).predictor
        predicted = predictor.predict(self.X_test)
        return mean_r(predicted, self.Y_test), chance_r(predicted, self.Y_test)


class SignalTask:
    """Our methods are scored on every frame as it was emitted, and the peers on the valid ones."""

    def __init__(self, recording, split, shifted, targets=None, test=None):
        """A `test` of its own takes the place of what follows the `split`."""

        def moved(track):
            rows = np.searchsorted(track.timestamps, track.timestamps[0] + SHIFT_SECONDS)
            return replace(track, values=np.roll(track.values, shifted * rows, axis=0))

        recording = replace(recording, tracks=tuple(map(moved, recording.tracks)))
        self.training, self.test = recording.crop(stop=split), test or recording.crop(start=split)
        self.targets = targets

    @cached_property
    def trainer(self):
        return Trainer.prepare(self.training, Options(self.targets), no_stages)

    def score(self, method):
        trainer, train = self.trainer, self.trainer.examples
        if method in PEERS:
            test = collect_examples(
                [self.test],
                train.recipe,
                trainer.survey.alignment,
                trainer.target_spec,
                no_progress,
            )
            return of_peer(method, train.X, train.Y, test.X, test.Y)
        # Without its examples it cannot be refitted, which would be by the default method.
        model = replace(trainer.fit(method, no_stages).model, experience=None)
        evaluation = rtdecode.evaluate(model, self.test)
        return evaluation.r, evaluation.chance_r


class HybridTask(SignalTask):
    """The default takes it through the command line."""

    def __init__(self, folder, shifted):
        self.folder, self.shifted = make_hybrid(folder), shifted
        super().__init__(rtdecode.read_recording(folder), 600, shifted, HYBRID_TARGETS)

    def score(self, method):
        if method != "auto" or self.shifted:
            return super().score(method)
        model = self.folder / "auto.rtd"
        run_cli(
            "train", self.folder, "-o", model, "--stop", 600, "--targets", ",".join(self.targets)
        )
        scores = json.loads(run_cli("evaluate", model, self.folder, "--start", 600, "--json"))
        print(f"hybrid: lag {scores['lag_seconds']} s", file=sys.stderr)
        return scores["r"], scores["chance_r"]


class OtherRig:
    """The mean over the cases of real EEG or EMG whose names begin so."""

    def __init__(self, start, shifted):
        tool = shared_tool("real_signals")
        self.tasks = [
            SignalTask(tool.recording(case.train), None, shifted, test=tool.recording(case.test))
            for case in tool.cases()
            if case.name.startswith(start)
        ]

    def score(self, method):
        return np.mean([task.score(method) for task in self.tasks], axis=0)


def raw_task(task, shifted):
    samples, rate, targets, times = task
    recording = rtdecode.recording_from_arrays(samples, rate, targets, target_timestamps=times)
    return SignalTask(recording, 0.7 * recording.seconds, shifted)


def mouse(number, shifted):
    path = sorted((data_folder() / "rodent-lfp").glob("*.pos"))[number]
    return raw_task(shared_tool("raw_tasks").running_speed(path), shifted)


def cursor(shifted):
    samples, path, times = (days := shared_tool("days")).day(days.SESSIONS[0])
    targets = {"x": path[:, 0], "y": path[:, 1]}
    return SignalTask(
        rtdecode.recording_from_arrays(samples, 1000, targets, target_timestamps=times),
        600,
        shifted,
    )


def main(folder):
    real = shared_tool("real_tasks")
    tasks = {
        "fingers1": lambda shifted: FeatureTask(real.fingers(1), 20, shifted),
        "fingers2": lambda shifted: FeatureTask(real.fingers(2), 20, shifted),
        "grip": lambda shifted: FeatureTask(real.grip(), 10, shifted),
        "mouse1": partial(mouse, 0),
        "mouse2": partial(mouse, 1),
        "slow": lambda shifted: raw_task(shared_tool("raw_tasks").slow_potential(), shifted),
        "hybrid": partial(HybridTask, folder),
        "cursor": cursor,
        "eeg": partial(OtherRig, "eeg movement"),
        "3dc": partial(OtherRig, "3dc"),
        "myo": partial(OtherRig, "myo"),
        "emg": partial(OtherRig, "emg day"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", default=",".join([*METHODS, *PEERS]))
    parser.add_argument("--tasks", default=",".join(tasks))
    parser.add_argument("--shifted", action="store_true")
    arguments = parser.parse_args()

    rows = {method: [method] for method in arguments.methods.split(",")}
    for name in (names := arguments.tasks.split(",")):
        task = tasks[name](arguments.shifted)
        for method, row in rows.items():
            r, chance = task.score(method)
            row.append(f"{r:.3f} ({chance:.2f})" if arguments.shifted else f"{r:.3f}")
            print(name, method, row[-1], file=sys.stderr, flush=True)
    print_table(["Method", *names], rows.values())
    if arguments.shifted:
        print("In brackets: the r that chance stays below.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
