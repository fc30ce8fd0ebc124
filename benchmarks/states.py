"""States on real signal: cued gestures in EMG and EEG, and movement against rest in human ECoG.

The ECoG comes as features, so it tests the evidence and the decision, and not our filter bank.
"""

from types import SimpleNamespace

import numpy as np
from scipy import ndimage

from common import print_table, shared_tool
from peers import GAP
from rtdecode._core.rows import Rows
from rtdecode.decoding.state import Decision, Pressing, follow_states
from rtdecode.estimators.projected import AUTO
from rtdecode.estimators.tuning import Split, tune
from rtdecode.model.heads import StateHead
from rtdecode.training.states import FALSE_A_MINUTE, score_states, with_decision

MOVING_SHARE = 0.3  # of the way from a target's median to its 99th percentile, in training


def is_moving(targets, training, rate):
    """Any finger is flexed, or the grip is closed. Pauses under a second do not count as rest."""
    low, high = np.quantile(training, [0.5, 0.99], axis=0)
    is_raised = (targets > low + MOVING_SHARE * (high - low)).any(axis=1)
    return 1 * ndimage.binary_closing(is_raised, np.ones(rate))


def movement_against_rest(arrays, rate):
    X, Y, X_test, Y_test = arrays
    labels, cued = is_moving(Y, Y, rate), is_moving(Y_test, Y, rate)
    tuned = tune(AUTO, Rows.of(X), 1.0 * labels[:, None], Split.blocked(len(Y), GAP))
    examples = SimpleNamespace(
        states=labels,
        weights=np.ones(len(Y)),
        afresh=np.arange(len(Y)) == 0,
        seconds=len(Y) / rate,
        settings=SimpleNamespace(bin_seconds=1 / rate),
    )
    head = with_decision(StateHead(None, ("moving",), FALSE_A_MINUTE), tuned.held_out, examples)
    decision, now, states = Decision.of(head), Pressing.zeros(), np.zeros(len(cued), int)
    for row, evidence in enumerate(tuned.predictor.predict(X_test).astype(float)):
        follow_states(decision, now, evidence, 1 / rate)
        states[row] = now.state
    scores = score_states(states, cued, 1 / rate)
    accuracy = np.mean([np.mean(states[cued == state] == state) for state in (0, 1)])
    return accuracy, scores.found, scores.false_a_minute, scores.latency_seconds or np.nan


def row(name, scores):
    accuracy, found, false, latency = scores
    return [name, f"{accuracy:.2f}", f"{found:.0%}", f"{false:.2f}", f"{latency:.2f}"]


def main():
    header = ["Case", "Accuracy", "Found", "False a minute", "Latency, s"]
    real, signals = shared_tool("real_tasks"), shared_tool("real_signals")
    ecog = {"Fingers 1": (real.fingers(1), 20), "Fingers 2": (real.fingers(2), 20)}
    ecog["Grip"] = real.grip(), 10
    print_table(header, [row(name, movement_against_rest(*task)) for name, task in ecog.items()])
    cases = [case for case in signals.cases() if case.train[0].labels is not None]
    scores = [list(signals.states(case).values()) for case in cases]
    rows = [row(case.name, own) for case, own in zip(cases, scores, strict=True)]
    print_table(header, [*rows, row("Mean", np.mean(scores, axis=0))])


if __name__ == "__main__":
    main()
