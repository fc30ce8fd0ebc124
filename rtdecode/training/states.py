"""Fitting a state head: KTPLS on the class labels, and the decision that follows its evidence."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.scores import chance_r, mean_r
from rtdecode._core.words import listed
from rtdecode.decoding.state import Decision, Pressing, follow_states, interrupt
from rtdecode.estimators.tuning import Tunable, Tuned, tune
from rtdecode.model.heads import StateHead, StateScores
from rtdecode.training.examples import UNKNOWN, Examples
from rtdecode.training.labels.cues import indicators_of

FALSE_A_MINUTE = 1.0

_GRACE_SECONDS = 1.0  # after a cue, in which its state is not false
_LEAST_ATTEMPTS, _ENOUGH_OF_EACH = 3, 5
_BIASES = np.arange(-0.95, 1, 0.05)
_MARGINS, _DWELLS, _LOCKOUTS = (0.05, 0.15, 0.3, 0.5), (0.06, 0.16, 0.26, 0.46), (0.5, 1.0)
# A decision costs the seconds that it spends in a wrong state, and these more.
_SECONDS_A_MISS, _SECONDS_A_REPEAT = 2.0, 1.0
_LEAST_FOUND = 0.3  # of the attempts. A task asks at every refit, which gives chance many tries.
_ATTEMPTS, _FOUND, _FALSE, _REPEATS, _WRONG_ROWS = range(5)


def has_attempts(states: Array) -> bool:
    """Enough to cross-validate on."""
    return bool(len(_attempts(states)) >= _LEAST_ATTEMPTS and (states == 0).any())


def few_attempts_notes(states: Array, names: Sequence[str]) -> list[str]:
    counts = np.bincount(_attempts(states), minlength=len(names) + 1)[1:]
    few = [f"{name} ({n})" for name, n in zip(names, counts, strict=True) if n < _ENOUGH_OF_EACH]
    note = f"Too few attempts were recorded to trust the scores of {listed(few)}. Record five."
    return [note] if few else []


def _attempts(states: Array) -> Array:
    """The state of each."""
    return np.asarray(states[(states > 0) & (states != np.append(0, states[:-1]))])


def fit_evidence(examples: Examples, n_names: int, method: Tunable) -> Tuned:
    """Rows whose state is unknown are predicted, and not learned from."""
    known = replace(examples, weights=examples.weights * (examples.states != UNKNOWN))
    return tune(method, examples.X, indicators_of(examples.states, n_names), known.split)


def with_decision(head: StateHead, evidence: Array, examples: Examples) -> StateHead:
    """The quickest decision that keeps to the accepted false activations on held-out `evidence`."""
    states, step = examples.states, examples.settings.bin_seconds
    labels, known = indicators_of(states, len(head.names)), states != UNKNOWN
    pair = evidence[known], labels[known]
    if mean_r(*pair) <= abs(chance_r(*pair)):
        return replace(head, held_out=None)
    leads = (evidence.max(axis=1) + evidence.sum(axis=1) - 1)[states == 0]
    resting_lead = min(float(np.median(leads if len(leads) else -1)), -0.1)
    counted = _counter(evidence, examples, head.delay_seconds)
    # Having seen n false ones, we expect n + 1 in as many minutes more.
    expected = head.accepted_false_a_minute * examples.seconds / 60
    best, least_cost = None, math.inf
    for margin, dwell, lockout in product(_MARGINS, _DWELLS, _LOCKOUTS):
        for bias in _BIASES[_BIASES - margin > resting_lead][::-1].tolist():
            decision = Decision(bias, margin, dwell, lockout, resting_lead)
            counts, _ = counted(decision)
            if counts[_FALSE] > max(expected - 1, 0):
                break
            cost = step * counts[_WRONG_ROWS] + _SECONDS_A_REPEAT * counts[_REPEATS]
            cost += _SECONDS_A_MISS * (counts[_ATTEMPTS] - counts[_FOUND])
            if cost < least_cost:
                best, least_cost = decision, cost
    if best is None:
        return replace(head, held_out=None)
    if expected < 1 and len(leads):
        # The data cannot show so low a rate, so the threshold is moved along a Gaussian's tail.
        height = best.rest_bias + best.margin - resting_lead
        higher = math.sqrt(height**2 - 2 * leads.var() * math.log(expected))
        best = best._replace(rest_bias=min(best.rest_bias + higher - height, 10.0))
    scores = _scores(*counted(best), step, len(states), head.delay_seconds)
    works = scores.n_found >= _LEAST_FOUND * scores.n_attempts
    return replace(head, **best._asdict(), held_out=scores if works else None)


def score_states(decoded: Array, cued: Array, step_seconds: float) -> StateScores:
    """From the numbers of the states at consecutive frames."""
    counts, waits = np.zeros(5, int), np.empty(len(cued), int)
    _count(decoded, cued, 0, round(_GRACE_SECONDS / step_seconds), counts, waits)
    return _scores(counts, waits, step_seconds, len(cued), 0.0)


def _scores(counts: Array, waits: Array, step: float, n_rows: int, delay: float) -> StateScores:
    attempts, found, false = counts[: _FALSE + 1].tolist()
    latency = float(np.median(waits[:found]) * step + delay) if found else None
    return StateScores(attempts, found, false, n_rows * step / 60, latency)


def _counter(
    evidence: Array, examples: Examples, delay: float
) -> Callable[[Decision], tuple[Array, Array]]:
    """The labels are later than their cues by `delay`, so a state may be entered before them."""
    step, states, afresh = examples.settings.bin_seconds, examples.states, examples.afresh
    evidence = np.ascontiguousarray(evidence, float)
    decoded, waits = np.empty((2, len(states)), int)
    early, grace = round(delay / step), round(max(_GRACE_SECONDS - delay, 0.5) / step)

    def counted(decision: Decision) -> tuple[Array, Array]:
        counts = np.zeros(5, int)
        _decode(decision, Pressing.zeros(), evidence, afresh, step, decoded)
        _count(decoded, states, early, grace, counts, waits)
        return counts, waits

    return counted


@in_place
def _decode(
    decision: Decision, now: Pressing, evidence: Array, afresh: Array, step: float, states: Array
) -> None:
    for row in range(len(states)):
        if afresh[row]:
            interrupt(now)
        follow_states(decision, now, evidence[row], step)
        states[row] = now.state


@in_place
def _count(
    decoded: Array, cued: Array, early: int, grace: int, counts: Array, waits: Array
) -> None:
    """An attempt goes on through any unknown rows, which are negative. `waits` are in rows."""
    attempt, began, is_found = 0, 0, False
    for row in range(len(cued)):
        if cued[row] >= 0 and (cued[row] != attempt or cued[row - 1] < 0):
            attempt, began, is_found = cued[row], row, False
            counts[_ATTEMPTS] += attempt > 0
        state = decoded[row]
        is_entered = state > 0 and (row == 0 or decoded[row - 1] != state)
        if attempt > 0 and state == attempt:
            counts[_REPEATS] += is_found and is_entered
            if not is_found:
                waits[counts[_FOUND]], is_found = row - began, True
                counts[_FOUND] += 1
        elif is_entered and cued[row] >= 0:
            is_near = False
            for near in range(max(row - grace, 0), min(row + early + 1, len(cued))):
                is_near |= cued[near] == state
            counts[_FALSE] += not is_near
        counts[_WRONG_ROWS] += cued[row] >= 0 and state != cued[row]
