"""Finding channels that have failed, masking them until they recover, and telling a lost one."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.state import singles
from rtdecode.checks.settings import ChannelChecks
from rtdecode.features.cleaning import LARGEST_SAMPLE, TINY
from rtdecode.features.median import count_of

FAULTS = (
    "",
    *("NaN", "flat or clipped", "jumping", "bad in training"),
    *("unplugged", "bridged", "unlike training"),
)
NOT_FINITE, FLAT, JUMPING, UNUSABLE, UNPLUGGED, BRIDGED, UNLIKE_TRAINING = range(1, 8)

NO_LIMIT = np.float32(1e30)

# A jump is sudden. Steps that stay large on many channels, as in a hum, are judged by their harm.
_SUDDEN = 3.0  # times the mean of the hops' largest steps
_MEMORY_HOPS = 50

# Rows of the state: a channel's last sample, the step that counts as none, its current and its
# longest flat run, its invalid samples, and that mean.
_LAST, _STILL, _RUN, _LONGEST, _INVALID, _LATELY = range(6)

# With these, a channel is lost after it has been masked for 3 s, and back after 9 s of good signal.
_MEMORY_SECONDS = 4.0
_LOST_ABOVE, _BACK_BELOW = 0.5, 0.1


class ChannelLimits(NamedTuple):
    """As in a model's `Alignment`."""

    usable: Array
    jump_limit: Array


class Thresholds(NamedTuple):
    """`ChannelChecks` at one rate. A channel stays masked for `recovery_hops` after a fault."""

    flat_samples: int
    common_jump_share: float
    common_jump_allowance: float
    recovery_hops: int


class ChannelMonitor(NamedTuple):
    """`faulty` is true in the hop of a fault, and `masked` until the filters have forgotten it.

    `fault` is a masked channel's index into `FAULTS`, and `jump` each one's largest step in µV.
    `invalid` are those that have been masked for their samples in this block.
    """

    faulty: Array
    masked: Array
    fault: Array
    jump: Array
    invalid: Array
    hops_left: Array
    state: Array
    limits: ChannelLimits
    thresholds: Thresholds

    @classmethod
    def of(
        cls,
        checks: ChannelChecks,
        limits: ChannelLimits,
        rate: float,
        recovery_hops: int,
        earlier: "ChannelMonitor | None" = None,
    ) -> "ChannelMonitor":
        """It goes on from the state of any `earlier` one."""
        n, jump_limit = len(limits.usable), limits.jump_limit
        limits = ChannelLimits(limits.usable.copy(), singles(jump_limit))
        thresholds = Thresholds(
            max(int(checks.flat_samples), math.ceil(checks.flat_seconds * rate)),
            float(checks.common_jump_share),
            float(checks.common_jump_allowance),
            recovery_hops,
        )
        if earlier is None:
            earlier = cls(
                faulty=np.zeros(n, bool),
                masked=np.zeros(n, bool),
                fault=np.zeros(n, np.int8),
                jump=aligned_zeros(n),
                invalid=np.zeros(n, bool),
                hops_left=np.zeros(n, np.int32),
                state=aligned_zeros(_LATELY + 1, n),
                limits=limits,
                thresholds=thresholds,
            )
            earlier.state[_LAST] = np.nan
        earlier.state[_STILL] = np.where(jump_limit < NO_LIMIT, checks.still_share * jump_limit, 0)
        return earlier._replace(limits=limits, thresholds=thresholds)


@in_place
def _measure(block: Array, state: Array, jump: Array) -> None:
    zero, one = np.float32(0), np.float32(1)
    jump[:] = 0
    state[_LONGEST : _INVALID + 1] = 0
    for i in range(len(block)):  # one loop over the channels would not be vectorised; three are
        for c in range(len(jump)):
            step = abs(block[i, c] - state[_LAST, c])
            jump[c] = max(jump[c], step if step < LARGEST_SAMPLE else zero)
        for c in range(len(jump)):
            run = (
                state[_RUN, c] * np.float32(abs(block[i, c] - state[_LAST, c]) <= state[_STILL, c])
                + one
            )
            state[_RUN, c], state[_LONGEST, c] = run, max(state[_LONGEST, c], run)
        for c in range(len(jump)):
            state[_INVALID, c] += zero if abs(block[i, c]) < LARGEST_SAMPLE / 2 else one
            state[_LAST, c] = block[i, c]


@in_place
def check_samples(monitor: ChannelMonitor, block: Array, imposed: Array) -> int:
    """Look at a hop's raw samples, before they can reach a filter or the reference.

    `imposed` are the faults that slower checks have found. Returns how many channels are masked.
    """
    faulty, masked, fault, jump, invalid, hops_left, state, limits, thresholds = monitor
    _measure(block, state, jump)
    n_jumping = n_raised = 0
    for c in range(len(jump)):
        n_jumping += limits.usable[c] & (jump[c] > limits.jump_limit[c])
        n_raised += _SUDDEN * state[_LATELY, c] > limits.jump_limit[c]
    is_common = n_jumping > thresholds.common_jump_share * len(jump)
    sudden = _SUDDEN * (n_raised > thresholds.common_jump_share * len(jump))
    allowance = thresholds.common_jump_allowance if is_common else 1.0
    for c in range(len(jump)):
        found = 0
        if not limits.usable[c]:
            found = UNUSABLE
        elif state[_INVALID, c]:
            found = NOT_FINITE
        elif state[_LONGEST, c] >= thresholds.flat_samples:
            found = FLAT
        elif jump[c] > max(allowance * limits.jump_limit[c], sudden * state[_LATELY, c]):
            found = JUMPING
        counted = min(jump[c], _SUDDEN * max(state[_LATELY, c], limits.jump_limit[c]))
        state[_LATELY, c] += (counted + TINY - state[_LATELY, c]) / _MEMORY_HOPS
        hops_left[c] = thresholds.recovery_hops if found else max(hops_left[c] - 1, 0)
        faulty[c], masked[c] = found > 0, hops_left[c] > 0 or imposed[c] > 0
        if found or not hops_left[c]:
            fault[c] = found or imposed[c]
        invalid[c] |= hops_left[c] > 0
    return count_of(masked)


class Losses:
    """`is_lost` marks the channels that have lately been masked for most of the time."""

    def __init__(self, is_lost: Array, block_seconds: float) -> None:
        self.is_lost, self._masked_share = is_lost.copy(), is_lost.astype(float)
        self._news = block_seconds / _MEMORY_SECONDS
        self.is_idle = not is_lost.any()

    def step(self, masked: Array, is_unusual: Array) -> None:
        """Take a block. It may be skipped while `is_idle` and nothing is masked.

        A lost channel that the model has given up does no harm, and so may no longer be masked.
        It counts as failing for as long as its spectrum `is_unusual`.
        """
        share = self._masked_share
        share += self._news * ((masked | (self.is_lost & is_unusual)) - share)
        self.is_lost = share > np.where(self.is_lost, _BACK_BELOW, _LOST_ABOVE)
        self.is_idle = bool(share.max() < _BACK_BELOW)
