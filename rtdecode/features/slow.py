"""The slow signal, at one value a hop, and the signed slow potential that is made of it.

It is referenced here, after the steps between samples have been added up again. The median of
steps has a jitter of its own, which would add up to more than the slow potential.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place, inlined
from rtdecode._core.state import copy_into, doubles
from rtdecode.features.cleaning import TINY
from rtdecode.features.design import FilterDesign
from rtdecode.features.median import median_of
from rtdecode.features.settings import REFERENCES, FeatureSettings

_MEDIAN, _NONE = REFERENCES.index("median"), REFERENCES.index("none")
_POTENTIAL, _DRIFT, _HOPS, _LAST, _CORRECTION, _VALID = range(6)  # rows of the state


class SlowSignal(NamedTuple):
    """`value` is the newest hop's mean potential in µV, and `change` its step, (1, channels)."""

    value: Array
    change: Array
    state: Array
    decimation: int
    reference: int
    least_share: float
    restarting_gain_change: float

    @classmethod
    def of(cls, design: FilterDesign, n_channels: int, hop_seconds: float) -> "SlowSignal":
        return cls(
            np.zeros(n_channels),
            aligned_zeros(1, n_channels),
            np.zeros((6, n_channels)),
            design.decimation,
            REFERENCES.index(design.reference),
            hop_seconds / design.drift_seconds,
            float(design.restarting_gain_change),
        )


class SlowPotential(NamedTuple):
    """The slow signal's mean over a bin, and running `means` of that with longer memories.

    Together they let a linear map undo an amplifier's high-pass, and so follow a held posture.
    """

    kept: Array
    recent: Array
    means: Array

    @classmethod
    def of(
        cls, delays_seconds: Sequence[float], settings: FeatureSettings, out: Array
    ) -> "SlowPotential":
        """`out` is (delays, channels), and becomes `means`."""
        kept = doubles([delay / (delay + settings.hop_seconds) for delay in delays_seconds])
        return cls(kept, np.zeros((settings.hops_per_bin, out.shape[1])), out)


@in_place
def follow_slow_signal(
    slow: SlowSignal, steps: Array, correction: Array, faulty: Array, masked: Array
) -> None:
    """Take one hop's `steps` between samples, from before the gain correction and the reference."""
    value, state = slow.value, slow.state
    potential, drift, hops, last = state[_POTENTIAL], state[_DRIFT], state[_HOPS], state[_LAST]
    value[:] = 0
    for i in range(len(steps)):
        for c in range(len(value)):
            potential[c] += steps[i, c] * correction[c] * slow.decimation
            value[c] += potential[c] / len(steps)
    n_valid = 0
    for c in range(len(value)):
        # The drift starts as the plain mean, so that a new or recovered channel's offset goes fast.
        has_jumped = abs(state[_CORRECTION, c] / correction[c] - 1) > slow.restarting_gain_change
        hops[c] = 1 if faulty[c] or has_jumped else hops[c] + 1
        state[_CORRECTION, c] = correction[c]
        drift[c] += max(1 / hops[c], slow.least_share) * (value[c] - drift[c])
        value[c] -= drift[c]
        state[_VALID, n_valid] = value[c]
        n_valid += not masked[c]

    if slow.reference != _NONE and n_valid >= 2:
        valid = state[_VALID, :n_valid]
        common = median_of(valid) if slow.reference == _MEDIAN else _mean(valid)
        for c in range(len(value)):
            if faulty[c]:  # it resumes level with the others
                drift[c] -= common
                value[c] = common
            value[c] -= common
    for c in range(len(value)):
        slow.change[0, c], last[c] = value[c] - last[c], value[c]


@in_place
def average_potential(potential: SlowPotential, value: Array, hop: int) -> None:
    """Take the slow signal's `value` in the hop with that number."""
    kept, recent, means = potential
    copy_into(recent[hop % len(recent)], value)
    for c in range(len(value)):
        mean = _mean(recent[:, c])
        for row in range(len(kept)):
            means[row, c] = kept[row] * means[row, c] + (1 - kept[row]) * mean + TINY


@inlined
def _mean(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)
