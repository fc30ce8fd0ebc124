"""The cursor's output stage and its tuning, on made-up intents."""

import numpy as np
import pytest

from rtdecode.decoding.cursor import (
    CursorStage,
    Untuned,
    fresh_intent,
    move_cursor,
    share_for_quality,
    steer,
)
from rtdecode.model.recipe import Montage
from rtdecode.tasks.protocol import TaskProtocol
from rtdecode.training.blank import blank_cursor_model
from rtdecode.training.intent.fitting import as_the_final_fit_decodes, slope_of
from rtdecode.training.intent.loop_tuning import FIRST_GUESS, Response, cheapest_loop, tune_loop

BLANK = blank_cursor_model(Montage(("a", "b"), 1000.0, 0), 2)
UNTUNED = Untuned.of(BLANK.mapping.heads[0])


def test_the_speed_falls_with_the_effort_while_the_cursor_is_still_awake():
    always_awake = FIRST_GUESS._replace(rest_below=-1.0)

    def speed(effort):
        intent, velocity = fresh_intent(2), np.zeros(2)
        for _ in range(200):
            steer(always_awake, UNTUNED, intent, np.array([0.5, 0.0, effort]), 0.02, velocity)
        return velocity[0]

    assert speed(0.5) == pytest.approx(always_awake.gain * 0.5**always_awake.exponent)
    assert 0 < speed(0.0) < speed(0.5) / 3
    assert speed(-1.0) == 0


def test_doubtful_input_slows_the_model_and_not_the_assistance():
    def speed(quality, assistance=0.0):
        stage, velocity = CursorStage.of(BLANK.mapping, BLANK.output, 0.02), np.zeros(2)
        stage.guide((1.0, 0.0), assistance)
        share = share_for_quality(stage, quality)
        for _ in range(100):
            move_cursor(stage, np.array([1.0, 0.0, 1.0]), share, np.zeros(2), velocity)
        return velocity[0]

    assert speed(0.85) == speed(1.0) > 0.3
    assert speed(0.4) == pytest.approx(speed(1.0) / 2)
    assert speed(0.1, assistance=1.0) == pytest.approx(speed(1.0, assistance=1.0))


def test_a_steady_push_keeps_its_speed_for_four_minutes():
    stage, velocity = CursorStage.of(BLANK.mapping, BLANK.output, 0.02), np.zeros(2)
    speeds = []
    for _ in range(240 * 50):
        move_cursor(stage, np.array([1.2, 0.0, 1.2]), 1.0, np.zeros(2), velocity)
        speeds.append(velocity[0])
    assert speeds[-1] == pytest.approx(speeds[250], rel=0.01)
    assert speeds[-1] > 0.3


def test_the_slope_of_the_final_fit_is_foreseen():
    random, slopes = np.random.default_rng(0), []

    def ridge(X, labels):
        return np.linalg.solve(X.T @ X + 60 * np.eye(60), X.T @ labels)

    for _ in range(150):
        labels = random.standard_normal((120, 1))
        X = 0.12 * labels + random.standard_normal((120, 60))
        held_out, fold_slope, weights = np.empty_like(labels), 0, ridge(X, labels)
        for is_test in np.arange(120) % 4 == np.arange(4)[:, None]:
            decoded = X @ ridge(X[~is_test], labels[~is_test])
            held_out[is_test] = decoded[is_test]
            fold_slope += slope_of(decoded[~is_test], labels[~is_test]) / 4
        final_slope = slope_of(X @ weights, labels)
        expected = as_the_final_fit_decodes(held_out, labels, fold_slope, final_slope, 1 / 4)
        measured = [slope_of(each, labels).item() for each in (held_out, expected)]
        slopes.append([*measured, 0.12 * weights.sum()])
    held_out, expected, real = np.mean(slopes, axis=0)
    assert held_out < 0.92 * real
    assert abs(expected - real) < abs(held_out - real) / 2


def test_the_search_follows_settings_that_trade_off():
    def cost(loop):
        ridge = np.log(loop.gain / loop.rest_below / 0.8)
        return 30 * ridge**2 + np.log(loop.gain / 0.9) ** 2

    best = cheapest_loop(cost)
    assert 0.65 < best.gain < 1.1  # changing one at a time would hardly leave the first guess
    assert best.gain / best.rest_below == pytest.approx(0.8, rel=0.1)


def test_a_tuned_cursor_follows_an_effort_and_then_stops():
    random, weights = np.random.default_rng(0), np.zeros((8, 3))
    weights[1, 2] = weights[2, 0] = weights[3, 1] = 1  # the decoder gives the intent, with noise
    response = Response(weights, 0.5 * random.standard_normal((2000, 3)))
    loop = tune_loop(BLANK.mapping.heads[0], response, 3, TaskProtocol().rules(2, 0.02), 0.1)

    def moved(intent, decoded, seconds):
        velocity, way = np.zeros(2), np.zeros(2)
        for noise in 0.5 * random.standard_normal((10 * seconds, 3)):
            steer(loop, UNTUNED, intent, decoded + noise, 0.1, velocity)
            way += 0.1 * velocity
        return np.linalg.norm(way)

    intent = fresh_intent(2)
    ways = [(moved(intent, [1, 0, 1], 2), moved(intent, [0, 0, 0], 10)) for _ in range(30)]
    reach, drift = np.mean(ways, axis=0)
    assert reach > 0.6
    assert drift < 0.08
