"""Fitting a state head: KTPLS on the class labels, and the decision that follows its evidence."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import compiled, in_place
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
    """The quickest decision that keeps to the accepted false activations on held-out `evidence`.

    Each example counts by its weight, as it does in the fit.
    """
    states, step = examples.states, examples.settings.bin_seconds
    labels, known = indicators_of(states, len(head.names)), states != UNKNOWN
    pair = evidence[known], labels[known]
    if mean_r(*pair) <= abs(chance_r(*pair)):
        return replace(head, held_out=None)
    leads = (evidence.max(axis=1) + evidence.sum(axis=1) - 1)[states == 0]
    resting_lead = min(float(np.median(leads if len(leads) else -1)), -0.1)
    counted = _counter(evidence, examples, head.delay_seconds)
    # Having seen n false ones, we expect n + 1 in as many minutes more.
    weights = examples.weights / float(examples.weights.max())
    expected = head.accepted_false_a_minute * float(weights.sum()) * step / 60
    best, least_cost = None, math.inf
    for margin, dwell, lockout in product(_MARGINS, _DWELLS, _LOCKOUTS):
        for bias in _BIASES[_BIASES - margin > resting_lead][::-1].tolist():
            decision = Decision(bias, margin, dwell, lockout, resting_lead)
            counts, _ = counted(decision, weights)
            if counts[_FALSE] > max(expected - 1, 0.5):  # half of one is a forgotten one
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
        variance = np.cov(leads, aweights=weights[states == 0] + 1e-12, bias=True)
        higher = math.sqrt(height**2 - 2 * variance * math.log(expected))
        best = best._replace(rest_bias=min(best.rest_bias + higher - height, 10.0))
    counts, _ = counted(best, weights)
    works = counts[_FOUND] >= _LEAST_FOUND * counts[_ATTEMPTS]
    scores = _scores(*counted(best, np.ones(len(states))), step, len(states), head.delay_seconds)
    return replace(head, **best._asdict(), held_out=scores if works else None)


def score_states(decoded: Array, cued: Array, step_seconds: float) -> StateScores:
    """From the numbers of the states at consecutive frames."""
    counts, waits = _count(
        decoded, cued, np.ones(len(cued)), 0, round(_GRACE_SECONDS / step_seconds)
    )
    return _scores(counts, waits, step_seconds, len(cued), 0.0)


def _scores(counts: Array, waits: Array, step: float, n_rows: int, delay: float) -> StateScores:
    attempts, found, false = map(round, counts[: _FALSE + 1].tolist())
    latency = float(np.median(waits) * step + delay) if found else None
    return StateScores(attempts, found, false, n_rows * step / 60, latency)


def _counter(
    evidence: Array, examples: Examples, delay: float
) -> Callable[[Decision, Array], tuple[Array, Array]]:
    """The labels are later than their cues by `delay`, so a state may be entered before them."""
    step = examples.settings.bin_seconds
    early, grace = round(delay / step), round(max(_GRACE_SECONDS - delay, 0.5) / step)

    def counted(decision: Decision, weights: Array) -> tuple[Array, Array]:
        decoded = decoded_states(decision, evidence, examples)
        return _count(decoded, examples.states, weights.astype(float), early, grace)

    return counted


def decoded_states(decision: Decision, evidence: Array, examples: Examples) -> Array:
    """The number of the state that the output stage would be in at each example."""
    states, step = np.empty(len(evidence), int), examples.settings.bin_seconds
    evidence = np.ascontiguousarray(evidence, float)
    _decode(decision, Pressing.zeros(), evidence, examples.afresh, step, states)
    return states


@in_place
def _decode(
    decision: Decision, now: Pressing, evidence: Array, afresh: Array, step: float, states: Array
) -> None:
    for row in range(len(states)):
        if afresh[row]:
            interrupt(now)
        follow_states(decision, now, evidence[row], step)
        states[row] = now.state


@compiled
def _count(
    decoded: Array, cued: Array, weights: Array, early: int, grace: int
) -> tuple[Array, Array]:
    """The weighted counts, and for each attempt that was found the rows that this took.

    An attempt goes on through any unknown rows, which are negative.
    """
    counts, waits = np.zeros(5), np.empty(len(cued))
    attempt, began, is_found, n_found = 0, 0, False, 0
    for row in range(len(cued)):
        state, weight = decoded[row], weights[row]
        if cued[row] >= 0 and (cued[row] != attempt or cued[row - 1] < 0):
            attempt, began, is_found = cued[row], row, False
            counts[_ATTEMPTS] += weight * (attempt > 0)
        is_entered = state > 0 and (row == 0 or decoded[row - 1] != state)
        if attempt > 0 and state == attempt:
            counts[_REPEATS] += weight * (is_found and is_entered)
            if not is_found:
                waits[n_found], is_found = row - began, True
                n_found += 1
                counts[_FOUND] += weights[began]
        elif is_entered and cued[row] >= 0:
            is_near = False
            for near in range(max(row - grace, 0), min(row + early + 1, len(cued))):
                is_near |= cued[near] == state
            counts[_FALSE] += weight * (not is_near)
        counts[_WRONG_ROWS] += weight * (cued[row] >= 0 and state != cued[row])
    return counts, waits[:n_found]
