"""Choosing the gain, the smoothing and the threshold of rest, by simulating the person's reaches.

Regression cannot find these. It makes each frame's error small, whereas a person who sees the
cursor late overshoots if it is too quick. So a model of the person steers through the real output
stage, with the estimated delay and with the errors that the decoder made on held-out data.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode.decoding.cursor import Intent, Loop, Untuned, aim, fresh_intent, length_of, steer
from rtdecode.model.heads import CursorHead
from rtdecode.recordings.task_log import Rules
from rtdecode.training.intent.labels import seen_cursor

FIRST_GUESS = Loop(
    gain=0.4, exponent=1.4, smoothing_seconds=0.2, effort_share=0.6, rest_below=0.55,
    waking_seconds=0.35,
)  # fmt: skip

# For each setting: its lowest and highest value, and the search's first step as a share of it.
_SEARCHED = {
    "gain": (0.1, 1.5, 0.32),
    "exponent": (1.0, 2.5, 0.24),
    "smoothing_seconds": (0.03, 1.0, 0.48),
    "effort_share": (0.05, 0.8, 0.36),
    "rest_below": (0.1, 1.5, 0.22),
    "waking_seconds": (0.05, 2.0, 0.56),
}
_LOOP_SECONDS = 0.3  # about the time over which a closed loop averages the decoder's noise
_ROUNDS = 14
_PAIRS_A_ROUND, _KEPT_A_ROUND = 8, 4
_NARROWING = 0.9  # of the steps, in each round
_N_TRIALS = 240
_NOISE_STRIDE = 37  # steps, about the length of a trial
_SCREENS = 256  # more than the steps in any delay
_RIDGE_ON_PRODUCTS = 10.0  # rows; few directions are seen in a short calibration
_TRIALS_BETWEEN_RESTS = 2
_REST_SECONDS = 10.0
# A drift of this much in every rest is as bad as these seconds more for every trial. Half of that
# cost grows with its square, because one long drift does more harm than many short ones.
_TOLERATED_DRIFT, _SECONDS_A_DRIFT = 0.15, 7.0
# With a click, drift selects nothing, and reaches are as long as those between a grid's cells. The
# person squeezes on seeing the cursor arrive, so it must still be there by the time of the press.
_SECONDS_A_DRIFT_WITH_A_CLICK, _DISTANCE_WITH_A_CLICK = 0.3, 1.0
_SECONDS_TO_PRESS, _SECONDS_A_WRONG_CLICK = 0.3, 6.0
_SECONDS_A_MISS = 80.0  # beyond its timeout, so that stillness is never bought with misses


def as_the_loop_sees(values: Array, step_seconds: float) -> Array:
    """Smoothed along the first axis, which is time."""
    from scipy.signal import lfilter  # slow to import

    kept = _LOOP_SECONDS / (_LOOP_SECONDS + step_seconds)
    return np.asarray(lfilter([1 - kept], [1, -kept], values, axis=0), values.dtype)


class Response(NamedTuple):
    """How the decoded intent and effort follow the real intent: `_terms` @ `weights` + `noise`.

    `noise` is what that left of the held-out data, at consecutive steps.
    """

    weights: Array
    noise: Array

    @classmethod
    def of(cls, decoded: Array, intents: Array) -> "Response":
        n = intents.shape[1]
        terms = np.empty((len(intents), 2 + n + n * n))
        _all_terms(intents, terms)
        ridge = np.diag(np.arange(terms.shape[1]) > n + 1) * _RIDGE_ON_PRODUCTS
        system = terms.T @ terms + ridge + 1e-9 * np.eye(len(ridge))
        weights = np.linalg.solve(system, terms.T @ decoded)
        return cls(weights, decoded - terms @ weights)

    @property
    def resting(self) -> Array:
        return np.asarray(self.weights[0])


def tune_loop(
    head: CursorHead, response: Response, delay: int, rules: Rules, step: float, click: bool = False
) -> Loop:
    """`delay` is in steps."""
    distance = _DISTANCE_WITH_A_CLICK if click else rules.distance
    seconds_a_drift = _SECONDS_A_DRIFT_WITH_A_CLICK if click else _SECONDS_A_DRIFT
    directions = np.random.default_rng(0).standard_normal((_N_TRIALS, rules.dimensions))
    targets = distance * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    targets[1::2] = 0
    timeout, rest_length = round(rules.timeout_seconds / step), round(_REST_SECONDS / step)
    dwell, untuned = max(1, round(rules.dwell_seconds / step)), Untuned.of(head)
    if click:
        dwell = delay + round(_SECONDS_TO_PRESS / step)

    def cost(loop: Loop) -> float:
        n, n_terms = rules.dimensions, len(response.weights)
        sizes = (3, n), (n,), (n_terms,), (n + 1,)
        person = _Person(
            np.zeros((_SCREENS, n)), np.full(_SCREENS, -1), *(np.zeros(size) for size in sizes)
        )
        return _simulated_cost(
            loop, untuned, fresh_intent(n), person, response, targets, delay, step, rules.radius,
            dwell, timeout, rest_length, seconds_a_drift, click,
        )  # fmt: skip

    return cheapest_loop(cost)


def cheapest_loop(cost: Callable[[Loop], float]) -> Loop:
    """An evolution strategy: try settings around a centre, and move it to the mean of the best.

    All change at once, because they trade off: a higher gain needs a higher threshold of rest.
    The mean is also less swayed by the luck of a few trials than the single best would be.
    """
    lowest, highest, steps = np.transpose([_SEARCHED[name] for name in Loop._fields])
    best, random = np.array(FIRST_GUESS), np.random.default_rng(0)
    for round_ in range(_ROUNDS):
        moves = steps * _NARROWING**round_ * random.standard_normal((_PAIRS_A_ROUND, len(best)))
        tried = np.clip(best * np.exp(np.vstack([moves, -moves])), lowest, highest)
        order = np.argsort([cost(Loop(*settings)) for settings in tried.tolist()], kind="stable")
        best = np.exp(np.log(tried[order[:_KEPT_A_ROUND]]).mean(axis=0))
    return Loop(*np.clip(best, lowest, highest).tolist())


class _Person(NamedTuple):
    """Room for the simulation. The past cursors, and the trials that were `shown`, are rings."""

    screens: Array
    shown: Array
    places: Array
    wish: Array
    terms: Array
    decoded: Array


@in_place
def _simulated_cost(
    loop: Loop,
    untuned: Untuned,
    intent: Intent,
    person: _Person,
    response: Response,
    targets: Array,
    delay: int,
    step: float,
    radius: float,
    dwell: int,
    timeout: int,
    rest_length: int,
    seconds_a_drift: float,
    click: bool,
) -> float:
    """The mean seconds a trial, with misses and the drift at rest counted as time."""
    n, screens, shown = targets.shape[1], person.screens, person.shown
    cursor, start, velocity = person.places[0], person.places[1], person.places[2]
    seconds, now = 0.0, 0
    for trial in range(len(targets)):
        # Every setting meets the same noise in the same trial, which makes them comparable. A rest
        # goes on in that noise, since an error that lasts is what keeps the cursor moving.
        row = trial * _NOISE_STRIDE % len(response.noise)
        for is_rest in (False, True):
            if is_rest and (trial + 1) % _TRIALS_BETWEEN_RESTS:
                continue
            inside = 0
            for j in range(n):
                start[j] = cursor[j]
            for _ in range(rest_length if is_rest else timeout):
                now += 1
                row = row + 1 if row + 1 < len(response.noise) else 0
                shown[now % _SCREENS] = -1 if is_rest else trial
                for j in range(n):
                    screens[now % _SCREENS, j] = cursor[j]
                seen = shown[(now - delay) % _SCREENS]
                if seen < 0:
                    person.wish[:] = 0
                else:
                    seen_at = screens[seen_cursor(now, delay) % _SCREENS]
                    aim(seen_at, targets[seen], untuned.slowing_distance, person.wish)
                _respond(response, person.wish, row, person.terms, person.decoded)
                steer(loop, untuned, intent, person.decoded, step, velocity)
                for j in range(n):
                    cursor[j] = min(max(cursor[j] + velocity[j] * step, -1.0), 1.0)
                if not is_rest:
                    seconds += step
                    is_inside = _distance(cursor, targets[trial]) < radius
                    inside = inside + 1 if is_inside or (click and inside) else 0
                    if inside > dwell:
                        seconds += 0 if is_inside else _SECONDS_A_WRONG_CLICK
                        break
            if is_rest:
                drift = _distance(cursor, start) / _TOLERATED_DRIFT
                seconds += _TRIALS_BETWEEN_RESTS * seconds_a_drift * (drift + drift**2) / 2
            elif inside <= dwell:
                seconds += _SECONDS_A_MISS
                for j in range(n):
                    cursor[j] = targets[trial, j]
    return seconds / len(targets)


@in_place
def _distance(a: Array, b: Array) -> float:
    square = 0.0
    for j in range(len(a)):
        square += (a[j] - b[j]) ** 2
    return math.sqrt(square)


@in_place
def _terms(intent: Array, terms: Array) -> None:
    """1, the intent's length, the intent, and its products, by which some ways can be weaker."""
    n = len(intent)
    terms[0], terms[1] = 1.0, length_of(intent)
    for i in range(n):
        terms[2 + i] = intent[i]
        for j in range(n):
            terms[2 + n + n * i + j] = intent[i] * intent[j]


@in_place
def _all_terms(intents: Array, terms: Array) -> None:
    for row in range(len(intents)):
        _terms(intents[row], terms[row])


@in_place
def _respond(response: Response, intent: Array, row: int, terms: Array, decoded: Array) -> None:
    _terms(intent, terms)
    for j in range(len(decoded)):
        total = response.noise[row, j]
        for term in range(len(terms)):
            total += terms[term] * response.weights[term, j]
        decoded[j] = total
