"""A second stage with memory: from the decoded pose and running means of it, to a better pose.

A tensor covers one second, but movement has a longer past that says what is likely now: a finger
that has been flexing goes on, and one that has long been still rarely twitches.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, require_array, require_shape
from rtdecode._core.errors import InputError, ModelError
from rtdecode._core.jit import compiled, in_place
from rtdecode._core.state import copy_into, doubles
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.layout import readout_of
from rtdecode.predictors.readout import Readout, read_out, take_bin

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


class Memory(NamedTuple):
    """Runs `Dynamics` one pose at a time. With no dynamics it has no `delays`.

    `means` is (delays, signals), and `afresh` holds whether the next pose follows a gap.
    """

    delays: Array
    mean: Array
    step_seconds: float
    readout: Readout
    signals: Array
    means: Array
    singles: Array
    afresh: Array

    @classmethod
    def of(
        cls, dynamics: Dynamics | None, step_seconds: float, earlier: "Memory | None" = None
    ) -> "Memory":
        """The past poses of an `earlier` one are as good for this."""
        delays = doubles(dynamics.delays_seconds if dynamics else [])
        mean = doubles(dynamics.mean if dynamics else [])
        readout = readout_of(dynamics.predictor if dynamics else None, len(delays))
        if dynamics and not len(readout.heads):
            raise ModelError("This model's second stage has a kernel that cannot run. Train again.")
        means, afresh = np.zeros((len(delays), len(mean))), np.ones(1, bool)
        if earlier and np.array_equal(earlier.delays, delays) and earlier.mean.shape == mean.shape:
            means, afresh = earlier.means, earlier.afresh
        room = np.zeros(len(mean)), means, np.zeros(len(mean), np.float32)
        return cls(delays, mean, float(step_seconds), readout, *room, afresh)


@in_place
def recall(memory: Memory, pose: Array, activity: Array) -> None:
    """Take the first stage's outputs. The better pose is then in `memory.readout.outputs`."""
    copy_into(memory.signals, pose)
    copy_into(memory.signals[len(pose) :], activity)
    delays, means = memory.delays, memory.means
    _remember(memory.signals, memory.afresh[0], delays, memory.mean, memory.step_seconds, means)
    memory.afresh[0] = False
    for d in range(len(delays)):
        copy_into(memory.singles, means[d])
        take_bin(memory.readout, memory.singles, d)
    read_out(memory.readout, len(delays) - 1, 1)


def running_means(
    poses: Array, afresh: Array, delays_seconds: Array, mean: Array, step_seconds: float
) -> Array:
    """What a `Memory` holds after each pose, (n, coordinates, delays). It forgets at `afresh`."""
    require_shape("the poses", poses, (len(afresh), len(mean)))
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


@in_place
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
