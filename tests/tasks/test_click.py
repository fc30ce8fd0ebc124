"""A cursor and a click, calibrated together on a simulated participant."""

import math

import numpy as np
import pytest

import rtdecode
from steering import run_click_task


def test_the_grid_is_scored_and_a_click_does_not_move_the_cursor(click_task):
    task, scenes = click_task
    grid = task.scores.grid
    assert grid.n_right >= 6
    assert grid.n_wrong <= grid.n_right / 5
    assert grid.bits_a_second == pytest.approx(
        math.log2(35) * (grid.n_right - grid.n_wrong) / grid.seconds
    )
    assert "bits a second" in task.scores.verdict
    presses = np.flatnonzero(np.diff([1 * scene.is_pressed for scene in scenes[:-15]]) > 0) + 1
    assert len(presses) >= 5
    for at in presses:
        assert np.array_equal(scenes[at].cursor, scenes[at + 15].cursor)


def test_with_no_link_it_says_so_and_never_presses():
    task, scenes = run_click_task(0.0)
    assert not any(scene.is_pressed for scene in scenes)
    assert task.scores.grid.bits_a_second == 0
    assert "not told from rest" in task.model.mapping.heads[1].described


def test_a_click_needs_two_dimensions():
    with pytest.raises(rtdecode.RtdecodeError, match="two dimensions"):
        rtdecode.ReachTask(8, 500, dimensions=3, click=True)
