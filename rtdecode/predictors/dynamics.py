"""A second stage with memory: from the decoded pose and running means of it, to a better pose.

A tensor covers one second, but movement has a longer past that says what is likely now: a finger
that has been flexing goes on, and one that has long been still rarely twitches.
"""

import math
from dataclasses import dataclass

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.errors import InputError
from rtdecode._core.jit import compiled
from rtdecode.predictors.base import Predictor

_RESTART_SECONDS = 2.0  # after a gap, a shorter memory starts at the pose, and a longer at the mean


@dataclass(frozen=True, eq=False)
class Dynamics:
    """`predictor` takes (signals, delays): each signal's running mean with each time constant.

    The signals are the decoded pose, and then what `activity` makes of the tensor, if there is
    one: how much the targets are moving. `mean` is their mean, at which long memories start.
    """

    delays_seconds: Array
    mean: Array
    activity: Predictor | None
    predictor: Predictor

    def __post_init__(self) -> None:
        n_signals = self.predictor.n_outputs + (self.activity.n_outputs if self.activity else 0)
        require_array("mean", self.mean, (n_signals,))
        require_array("delays_seconds", self.delays_seconds, (None,))
        if (
            self.predictor.shape != (n_signals, len(self.delays_seconds))
            or self.delays_seconds.min() < 0
        ):
            raise InputError("the second stage does not fit its memory")

    def predict(self, poses: Array, tensors: Array, step_seconds: float) -> Array:
        """For consecutive poses, (n, coordinates), and the tensors that they were decoded from."""
        activity = self.activity.predict(tensors) if self.activity else None
        return self.refine(poses, activity, np.arange(len(poses)) == 0, step_seconds)

    def refine(
        self, poses: Array, activity: Array | None, afresh: Array, step_seconds: float
    ) -> Array:
        """The same from the activity as decoded already, and forgetting at the rows `afresh`."""
        signals = poses if activity is None else np.hstack([poses, activity])
        return self.predictor.predict(
            running_means(signals, afresh, self.delays_seconds, self.mean, step_seconds)
        )


class Memory:
    """Runs `Dynamics` one pose at a time."""

    def __init__(self, dynamics: Dynamics, step_seconds: float) -> None:
        self._dynamics, self._step_seconds = dynamics, step_seconds
        self._means = np.zeros(dynamics.predictor.shape[::-1])
        self._afresh = True

    def step(self, pose: Array, tensor: Array) -> Array:
        dynamics = self._dynamics
        if dynamics.activity:
            pose = np.concatenate([pose, dynamics.activity.predict_one(tensor)])
        _remember(
            pose,
            self._afresh,
            dynamics.delays_seconds,
            dynamics.mean,
            self._step_seconds,
            self._means,
        )
        self._afresh = False
        return dynamics.predictor.predict_one(self._means.T)

    def forget(self) -> None:
        self._afresh = True

    def go_on_from(self, other: "Memory") -> None:
        same_delays = np.array_equal(other._dynamics.delays_seconds, self._dynamics.delays_seconds)
        if same_delays and other._means.shape == self._means.shape:
            self._means, self._afresh = other._means, other._afresh


def running_means(
    poses: Array, afresh: Array, delays_seconds: Array, mean: Array, step_seconds: float
) -> Array:
    """What a `Memory` holds after each pose, (n, coordinates, delays). It forgets at `afresh`."""
    means = np.zeros((len(poses), len(delays_seconds), len(mean)))
    _remember_all(
        np.ascontiguousarray(poses, float), afresh, delays_seconds, mean, step_seconds, means
    )
    return means.mT


@compiled
def _remember_all(
    poses: Array, afresh: Array, delays: Array, mean: Array, step: float, out: Array
) -> None:
    for i in range(len(poses)):
        out[i] = out[i - 1]
        _remember(poses[i], afresh[i], delays, mean, step, out[i])


@compiled
def _remember(
    pose: Array, afresh: bool, delays: Array, mean: Array, step: float, means: Array
) -> None:
    """The weights give each mean the same delay at any step, so hops and training's rows agree."""
    for d in range(len(delays)):
        kept = (
            1 - math.exp(-delays[d] / _RESTART_SECONDS)
            if afresh
            else delays[d] / (delays[d] + step)
        )
        for j in range(len(pose)):
            means[d, j] = kept * (mean[j] if afresh else means[d, j]) + (1 - kept) * pose[j]
