"""An arm that reaches a given place, by inverse kinematics. Lengths are in millimetres."""

import numpy as np

from rtdecode._core.arrays import Array

JOINTS = ("shoulder", "elbow", "wrist", "hand")
UPPER_ARM, FOREARM, HAND = 300.0, 260.0, 90.0

# For a task's cube, with x to the right, y away from the body and z up. All of it is within reach.
MILLIMETRES_A_UNIT = 150.0
SHOULDER_IN_CUBE = np.array([0.8, -2.45, 0.4])


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def elbow_between(shoulder: Array, wrist: Array, hang: Array) -> Array:
    """For wrists of shape (n, 3). The elbow bends as far as it can towards `hang`."""
    length = np.linalg.norm(wrist - shoulder, axis=1, keepdims=True)
    along = unit(wrist - shoulder)
    forward = (UPPER_ARM**2 - FOREARM**2 + length**2) / (2 * length)
    sideways = np.sqrt(np.maximum(UPPER_ARM**2 - forward**2, 0))
    return np.asarray(
        shoulder + forward * along + sideways * unit(hang - (along @ hang)[:, None] * along)
    )


def reaching_arm(cursors: Array) -> Array:
    """The `JOINTS` of a right arm whose hand is at each cursor: (n, 4, 3), in the cube's units."""
    shoulder, hand = MILLIMETRES_A_UNIT * SHOULDER_IN_CUBE, MILLIMETRES_A_UNIT * cursors
    wrist = hand - HAND * unit(unit(hand - shoulder) + np.array([0.0, 0.3, 0.1]))
    elbow = elbow_between(shoulder, wrist, np.array([0.5, 0.0, -1.0]))
    joints = np.broadcast_to(shoulder, hand.shape), elbow, wrist, hand
    return np.stack(joints, axis=1) / MILLIMETRES_A_UNIT
