"""Helpers for the tests of closed-loop tasks."""

import numpy as np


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
