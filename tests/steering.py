"""Helpers for the tests of closed-loop tasks."""

import numpy as np

import rtdecode
from rtdecode.tasks.protocol import Block, TaskProtocol

_CLICK_PROTOCOL = TaskProtocol(
    blocks=(Block("watch", 30), Block("shared", 70), Block("grid", 40)), update_seconds=25
)


def run_click_task(click_depth):
    person = rtdecode.SimulatedParticipant(n_channels=24, depth=0.4, click_depth=click_depth)
    task = rtdecode.ReachTask(person.channels, person.rate, click=True, protocol=_CLICK_PROTOCOL)
    scenes = [task.scene]
    while not task.is_finished:
        scene = scenes[-1]
        scenes.append(task.push(*person.step(scene.cursor, scene.target, scene.wants_click)))
    return task, [scene for scene in scenes if scene.block == "grid"]


def calibrate(task, person, seconds, damage=None):
    """The scenes of that long, or until the task ends."""
    scenes = []
    while len(scenes) < round(50 * seconds) and not task.is_finished:
        samples, timestamps = person.step(task.scene.cursor, task.scene.target)
        scenes.append(task.push(damage(samples) if damage else samples, timestamps))
    return scenes


def steer(decoder, person, target, seconds):
    """The frames of that long, while the person sees the decoder's own cursor."""
    frames, cursor = [], decoder.hold(0).position
    for _ in range(round(50 * seconds)):
        frames += decoder.push(*person.step(cursor, target))
        cursor = frames[-1].position
    return frames


def entries(task, kind):
    return [entry for _, entry in task.entries if isinstance(entry, kind)]


def distance(a, b):
    return float(np.linalg.norm(np.subtract(a, b)))
