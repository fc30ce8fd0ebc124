"""A second stage with memory: from the decoded pose and running means of it, to a better pose.

A tensor covers one second, but movement has a longer past that says what is likely now: a finger
that has been flexing goes on, and one that has long been still rarely twitches.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, require_shape
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part, Range, Seconds, Shape, Sizes
from rtdecode._core.state import copy_into, doubles
from rtdecode.predictors.base import Predictor
from rtdecode.predictors.layout import readout_of
from rtdecode.predictors.readout import Readout, read_out, take_bin


@dataclass(frozen=True, eq=False)
class Dynamics(Part):
    """`predictor` takes (signals, delays): each signal's running mean with each time constant.

    The signals are the decoded pose, and then what `activity` makes of the tensor, if there is
    one: how much the targets are moving. `mean` is their mean, at which long memories start.
    After a gap, those much shorter than `restart_seconds` start at the pose instead.
    """

    delays_seconds: Annotated[Array, Shape("delays"), Range(0)]
    mean: Annotated[Array, Shape("signals")]
    activity: Annotated[Predictor | None, Shape("*tensor", "signals - coordinates")]
    predictor: Annotated[Predictor, Shape("signals", "delays", "coordinates")]
    restart_seconds: Seconds = 2.0

    def given_sizes(self) -> Sizes:
        return {} if self.activity else {"signals": self.predictor.n_outputs}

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
            running_means(
                signals, afresh, self.delays_seconds, self.mean, step_seconds, self.restart_seconds
            )
        )


class Memory(NamedTuple):
    """Runs `Dynamics` one pose at a time. With no dynamics it has no `delays`.

    `means` is (delays, signals), and `afresh` holds whether the next pose follows a gap.
    """

    delays: Array
    mean: Array
    step_seconds: float
    restart_seconds: float
    readout: Readout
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
        readout = readout_of([dynamics.predictor] if dynamics else [], len(delays))
        means, afresh = np.zeros((len(delays), len(mean))), np.ones(1, bool)
        if earlier and np.array_equal(earlier.delays, delays) and earlier.mean.shape == mean.shape:
            means, afresh = earlier.means, earlier.afresh
        seconds = float(step_seconds), float(dynamics.restart_seconds if dynamics else 0)
        return cls(delays, mean, *seconds, readout, means, np.zeros(len(mean), np.float32), afresh)


@in_place
def recall(memory: Memory, signals: Array) -> None:
    """Take the first stage's outputs. The better pose is then in `memory.readout.outputs`."""
    delays, mean, step, restart, readout, means, singles, afresh = memory
    _remember(signals, afresh[0], delays, mean, step, restart, means)
    afresh[0] = False
    for d in range(len(delays)):
        copy_into(singles, means[d])
        take_bin(readout, singles, d)
    read_out(readout, len(delays) - 1, 1)


def running_means(
    poses: Array,
    afresh: Array,
    delays_seconds: Array,
    mean: Array,
    step_seconds: float,
    restart_seconds: float = Dynamics.restart_seconds,
) -> Array:
    """What a `Memory` holds after each pose, (n, coordinates, delays). It forgets at `afresh`."""
    require_shape("the poses", poses, (len(afresh), len(mean)))
    means = np.zeros((len(poses), len(delays_seconds), len(mean)))
    settings = doubles(delays_seconds), doubles(mean), step_seconds, restart_seconds
    _remember_all(doubles(poses), afresh, *settings, means)
    return means.mT


@in_place
def _remember_all(
    poses: Array, afresh: Array, delays: Array, mean: Array, step: float, restart: float, out: Array
) -> None:
    for i in range(len(poses)):
        for d in range(len(delays)):
            copy_into(out[i, d], out[i - 1, d])
        _remember(poses[i], afresh[i], delays, mean, step, restart, out[i])


@in_place
def _remember(
    pose: Array, afresh: bool, delays: Array, mean: Array, step: float, restart: float, means: Array
) -> None:
    """The weights give each mean the same delay at any step, so hops and training's rows agree."""
    for d in range(len(delays)):
        kept = 1 - math.exp(-delays[d] / restart) if afresh else delays[d] / (delays[d] + step)
        for j in range(len(pose)):
            means[d, j] = kept * (mean[j] if afresh else means[d, j]) + (1 - kept) * pose[j]
