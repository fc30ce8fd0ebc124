"""The slow signal, at one value a hop, and the signed slow potential that is made of it.

It is referenced here, after the steps between samples have been added up again. The median of
steps has a jitter of its own, which would add up to more than the slow potential.
"""

from collections.abc import Sequence

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import compiled
from rtdecode.features.cleaning import TINY
from rtdecode.features.design import FilterDesign
from rtdecode.features.settings import REFERENCES, FeatureSettings

_MEDIAN, _NONE = REFERENCES.index("median"), REFERENCES.index("none")
_POTENTIAL, _DRIFT, _HOPS, _LAST, _CORRECTION = range(5)  # rows of the state
_GAIN_JUMP = 0.1  # such a change of gain has left an offset, from before it was corrected


class SlowSignal:
    """`value` is the newest hop's mean potential in µV, and `change` its step, (1, channels)."""

    def __init__(self, design: FilterDesign, n_channels: int, hop_seconds: float) -> None:
        self.value, self.change = np.zeros(n_channels), aligned_zeros(1, n_channels)
        self._state = np.zeros((5, n_channels))
        self._decimation, self._reference = design.decimation, REFERENCES.index(design.reference)
        self._least_share = hop_seconds / design.drift_seconds

    def step(self, steps: Array, correction: Array, faulty: Array, masked: Array) -> None:
        _slow_signal(
            steps, correction, self._decimation, faulty, masked, self._least_share, self._reference,
            self._state, self.value, self.change,
        )  # fmt: skip


class SlowPotential:
    """The slow signal's mean over a bin, and running means of that with longer memories.

    Together they let a linear map undo an amplifier's high-pass, and so follow a held posture.
    """

    def __init__(
        self, delays_seconds: Sequence[float], settings: FeatureSettings, out: Array
    ) -> None:
        """`out` is (delays, channels), and is filled by each step."""
        self._kept = np.array([delay / (delay + settings.hop_seconds) for delay in delays_seconds])
        self._recent = np.zeros((settings.hops_per_bin, out.shape[1]))
        self._out, self._slot = out, 0

    def step(self, value: Array) -> None:
        self._slot = (self._slot + 1) % len(self._recent)
        _running_means(value, self._slot, self._kept, self._recent, self._out)


@compiled
def _slow_signal(
    steps: Array,
    correction: Array,
    decimation: int,
    faulty: Array,
    masked: Array,
    least_share: float,
    reference: int,
    state: Array,
    value: Array,
    change: Array,
) -> None:
    potential, drift, hops, last = state[_POTENTIAL], state[_DRIFT], state[_HOPS], state[_LAST]
    value[:] = 0
    for i in range(len(steps)):
        for c in range(len(value)):
            potential[c] += steps[i, c] * correction[c] * decimation
            value[c] += potential[c] / len(steps)
    for c in range(len(value)):
        # The drift starts as the plain mean, so that a new or recovered channel's offset goes fast.
        has_jumped = abs(state[_CORRECTION, c] / correction[c] - 1) > _GAIN_JUMP
        hops[c], state[_CORRECTION, c] = (
            1 if faulty[c] or has_jumped else hops[c] + 1,
            correction[c],
        )
        drift[c] += max(1 / hops[c], least_share) * (value[c] - drift[c])
        value[c] -= drift[c]

    sound = value[~masked]
    if reference != _NONE and len(sound) >= 2:
        common = np.median(sound) if reference == _MEDIAN else sound.mean()
        for c in range(len(value)):
            if faulty[c]:  # it resumes level with the others
                drift[c] -= common
                value[c] = common
            value[c] -= common
    for c in range(len(value)):
        change[0, c], last[c] = value[c] - last[c], value[c]


@compiled
def _running_means(value: Array, slot: int, kept: Array, recent: Array, out: Array) -> None:
    recent[slot] = value
    for c in range(len(value)):
        mean = 0.0
        for hop in range(len(recent)):
            mean += recent[hop, c] / len(recent)
        for row in range(len(kept)):
            out[row, c] = kept[row] * out[row, c] + (1 - kept[row]) * mean + TINY
