"""A cursor and a click, calibrated together on a simulated participant."""

import math

import numpy as np
import pytest

import rtdecode
from rtdecode.tasks.protocol import Block, TaskProtocol

PROTOCOL = TaskProtocol(
    blocks=(Block("watch", 30), Block("shared", 70), Block("grid", 40)), update_seconds=25
)


def run(click_depth):
    person = rtdecode.SimulatedParticipant(n_channels=24, depth=0.4, click_depth=click_depth)
    task = rtdecode.ReachTask(person.channels, person.rate, click=True, protocol=PROTOCOL)
    scenes = [task.scene]
    while not task.is_finished:
        scene = scenes[-1]
        scenes.append(task.push(*person.step(scene.cursor, scene.target, scene.wants_click)))
    return task, [scene for scene in scenes if scene.block == "grid"]


def test_the_grid_is_scored_and_a_click_does_not_move_the_cursor():
    task, scenes = run(0.8)
    grid = task.scores.grid
    assert grid.n_right >= 6
    assert grid.n_wrong <= 1
    assert grid.bits_a_second == pytest.approx(
        math.log2(35) * (grid.n_right - grid.n_wrong) / grid.seconds
    )
    assert "bits a second" in task.scores.verdict
    presses = np.flatnonzero(np.diff([1 * scene.is_pressed for scene in scenes[:-15]]) > 0) + 1
    assert len(presses) >= 5
    for at in presses:
        assert np.array_equal(scenes[at].cursor, scenes[at + 15].cursor)


def test_with_no_link_it_says_so_and_never_presses():
    task, scenes = run(0.0)
    assert not any(scene.is_pressed for scene in scenes)
    assert task.scores.grid.bits_a_second == 0
    assert "not told from rest" in task.model.mapping.heads[1].described


def test_a_click_needs_two_dimensions():
    with pytest.raises(rtdecode.RtdecodeError, match="two dimensions"):
        rtdecode.ReachTask(8, 500, dimensions=3, click=True)
