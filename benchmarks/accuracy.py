"""Mean test r of every method on real and semi-synthetic ECoG, with one set of defaults.

Every choice is made by blocked cross-validation on the training part. With --shifted, the
targets are moved by 30 s, and every method should fall to chance.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import loadmat, savemat
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import rtdecode
from common import make_hybrid, print_table, run_cli, shared_tool
from rtdecode._core.progress import no_progress, no_stages
from rtdecode._core.rows import Rows
from rtdecode._core.scores import chance_r, mean_r
from rtdecode.estimators.methods import METHODS, find_method
from rtdecode.estimators.tuning import blocked_folds, tune
from rtdecode.predictors.scaling import Scaler
from rtdecode.training.examples import collect_examples
from rtdecode.training.trainer import Options, Trainer

SHIFT_SECONDS = 30
HYBRID_TARGETS = ["RELB", "RWRI"]
GAP = 50  # rows, as in AutoKTPLS


def ridge(x, y, x_test):
    alphas = len(x) * np.logspace(-2, 3, 6)

    def score(alpha):
        held_out = [
            Ridge(alpha).fit(x[a], y[a]).predict(x[b]) for a, b in blocked_folds(len(x), 5, GAP)
        ]
        return mean_r(np.concatenate(held_out).reshape(y.shape), y)

    return Ridge(max(alphas, key=score)).fit(x, y).predict(x_test).reshape(len(x_test), -1)


def boosting(x, y, x_test):
    """scikit-learn's defaults, with a tenth of the features tried at each split."""
    model = HistGradientBoostingRegressor(max_features=0.1, early_stopping=False, random_state=0)
    return np.column_stack([model.fit(x, target).predict(x_test) for target in y.T])


PEERS = {"ridge": ridge, "boosting": boosting}


def on_arrays(method, X, Y, X_test, Y_test):
    """(r, the r that chance stays below)."""
    if method == "auto":
        predicted = rtdecode.AutoKTPLS().fit(X, Y).predict(X_test)
    elif method in METHODS:
        predicted = tune(find_method(method), Rows.of(X), Y, GAP).predictor.predict(X_test)
    else:
        scaler = Scaler.fit(Rows.of(X))
        x, x_test = (scaler(part).reshape(len(part), -1) for part in (X, X_test))
        predicted = PEERS[method](x, Y, x_test)
    return mean_r(predicted, Y_test), chance_r(predicted, Y_test)


def on_hybrid(method, folder):
    """Our methods go through the command line. The peers get the same tensors as arrays."""
    if method in PEERS:
        recording = rtdecode.read_recording(folder)
        trainer = Trainer.prepare(recording.crop(stop=600), Options(HYBRID_TARGETS), no_stages)
        train, alignment = trainer.examples, trainer.survey.alignment
        test = collect_examples(
            [recording.crop(start=600)], train.recipe, alignment, trainer.target_spec, no_progress
        )
        return on_arrays(method, train.X.collect(np.copy), train.Y, test.X.collect(np.copy), test.Y)
    model, targets = folder / f"{method}.rtd", ",".join(HYBRID_TARGETS)
    run_cli("train", folder, "-o", model, "--stop", 600, "--targets", targets, "--method", method)
    scores = json.loads(run_cli("evaluate", model, folder, "--start", 600, "--json"))
    return scores["r"], scores["chance_r"]


def shifted(task, rows_per_second):
    X, Y, X_test, Y_test = task
    targets = np.roll(np.vstack([Y, Y_test]), SHIFT_SECONDS * rows_per_second, axis=0)
    return X, targets[: len(Y)], X_test, targets[len(Y) :]


def shift_motion(folder):
    motion = loadmat(folder / "Motion.mat")
    for cell in motion["MotionData"]:
        cell[0] = np.roll(cell[0], SHIFT_SECONDS * 120, axis=0)
    savemat(folder / "Motion.mat", {name: motion[name] for name in ("MotionData", "MotionTime")})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", default=",".join([*METHODS, *PEERS]))
    parser.add_argument("--tasks", default="fingers1,fingers2,grip,hybrid")
    parser.add_argument("--shifted", action="store_true")
    arguments = parser.parse_args()

    real, names = shared_tool("real_tasks"), arguments.tasks.split(",")
    tasks = {
        "fingers1": (real.fingers(1), 20),
        "fingers2": (real.fingers(2), 20),
        "grip": (real.grip(), 10),
    }
    tasks = {name: shifted(*task) if arguments.shifted else task[0] for name, task in tasks.items()}
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        hybrid = make_hybrid(Path(temporary))
        if arguments.shifted:
            shift_motion(hybrid)
        for method in arguments.methods.split(","):
            results = {
                n: on_hybrid(method, hybrid) if n == "hybrid" else on_arrays(method, *tasks[n])
                for n in names
            }
            if {"fingers1", "fingers2"} <= set(names):
                results["fingers, mean"] = np.mean(
                    [results["fingers1"], results["fingers2"]], axis=0
                )
            cells = [
                f"{r:.3f}" + f" ({chance:.2f})" * arguments.shifted
                for r, chance in results.values()
            ]
            rows.append([method, *cells])
            print(*rows[-1], file=sys.stderr, flush=True)
    print_table(["Method", *results], rows)
    if arguments.shifted:
        print("In brackets: the r that 95% of time shifts of the test targets stay below.")


if __name__ == "__main__":
    main()
