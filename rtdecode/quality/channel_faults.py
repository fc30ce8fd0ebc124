"""Finding channels that have failed, and masking them until they have recovered."""

import math
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import compiled
from rtdecode.features.cleaning import LARGEST_SAMPLE
from rtdecode.quality.settings import ChannelChecks

FAULTS = (
    "",
    *("NaN", "flat or clipped", "jumping", "noisy or faint", "bad in training"),
    *("unplugged", "bridged", "gain changed", "unlike training"),
)
NOT_FINITE, FLAT, JUMPING, OFF_LEVEL, UNUSABLE = range(1, 6)
UNPLUGGED, BRIDGED, GAIN_CHANGED, UNLIKE_TRAINING = range(6, 10)

NO_LIMIT = np.float32(1e30)


class ChannelLimits(NamedTuple):
    """As in a model's `Alignment`, with the `centre` of the block "power" alone."""

    usable: Array
    jump_limit: Array
    centre: Array
    level_limit: Array


# Rows of the state: a channel's last sample, the step that counts as none, its current and its
# longest flat run, and its invalid samples.
_LAST, _STILL, _RUN, _LONGEST, _INVALID = range(5)


class ChannelMonitor:
    """`faulty` is true in the hop of a fault, and `masked` until the filters have forgotten it.

    `fault` is a masked channel's index into `FAULTS`, and `jump` each one's largest step in µV.
    """

    def __init__(self, n_channels: int) -> None:
        """Call `configure` before the first check."""
        self.faulty = np.zeros(n_channels, bool)
        self.masked = np.zeros(n_channels, bool)
        self.fault = np.zeros(n_channels, np.int8)
        self.jump = aligned_zeros(n_channels)
        self._unsound = np.zeros((2, n_channels), bool)
        self._hops_left = np.zeros(n_channels, np.int32)
        self._state = aligned_zeros(5, n_channels)
        self._state[_LAST] = np.nan
        self._levels = np.empty((2, n_channels), np.float32)

    def configure(
        self, checks: ChannelChecks, alignment: ChannelLimits, rate: float, recovery_hops: int
    ) -> None:
        """Set the limits. A channel stays masked for `recovery_hops` after its last fault."""
        self._checks, self._alignment, self._recovery_hops = checks, alignment, recovery_hops
        self._flat_samples = max(checks.flat_samples, math.ceil(checks.flat_seconds * rate))
        limit = alignment.jump_limit
        self._state[_STILL] = np.where(limit < NO_LIMIT, checks.still_share * limit, 0)

    def check_samples(self, block: Array, imposed: Array) -> None:
        """Look at a hop's raw samples, before they can reach a filter or the reference.

        `imposed` are the faults that slower checks have found.
        """
        _judge_samples(
            block, self._state, self.jump, self._alignment.usable, self._alignment.jump_limit,
            self._checks.common_jump_share, self._checks.common_jump_allowance,
            self._flat_samples, self._recovery_hops,
            imposed, self._hops_left, self.fault, self.faulty, self.masked, self._unsound,
        )  # fmt: skip

    def check_power(self, log_power: Array) -> int:
        """Look at the hop's band power, and return how many channels are now masked."""
        return _judge_power(
            log_power, self._alignment.centre, self._alignment.level_limit,
            self._checks.least_channels_to_compare, self._recovery_hops,
            self._levels, self._hops_left, self.fault, self.masked,
        )  # fmt: skip

    def take_unsound(self) -> tuple[Array, Array]:
        """Since the last call: the channels masked for their samples, and those for their level."""
        broken, off_level = self._unsound.copy()
        self._unsound[:] = False
        return broken, off_level


@compiled
def _measure(block: Array, state: Array, jump: Array) -> None:
    zero, one = np.float32(0), np.float32(1)
    jump[:] = 0
    state[_LONGEST:] = 0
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


@compiled
def _judge_samples(
    block: Array,
    state: Array,
    jump: Array,
    usable: Array,
    jump_limit: Array,
    common_share: float,
    common_allowance: float,
    flat_samples: int,
    recovery_hops: int,
    imposed: Array,
    hops_left: Array,
    fault: Array,
    faulty: Array,
    masked: Array,
    unsound: Array,
) -> None:
    _measure(block, state, jump)
    longest, invalid = state[_LONGEST], state[_INVALID]
    n_jumping = 0
    for c in range(len(jump)):
        n_jumping += usable[c] and jump[c] > jump_limit[c]
    allowance = common_allowance if n_jumping > common_share * len(jump) else 1.0
    for c in range(len(jump)):
        found = 0
        if not usable[c]:
            found = UNUSABLE
        elif invalid[c]:
            found = NOT_FINITE
        elif longest[c] >= flat_samples:
            found = FLAT
        elif jump[c] > allowance * jump_limit[c]:
            found = JUMPING
        hops_left[c] = recovery_hops if found else max(hops_left[c] - 1, 0)
        faulty[c], masked[c] = found > 0, hops_left[c] > 0 or imposed[c] > 0
        if found or not hops_left[c]:
            fault[c] = found or imposed[c]
        if hops_left[c]:
            unsound[int(fault[c] == OFF_LEVEL), c] = True


@compiled
def _judge_power(
    log_power: Array,
    centre: Array,
    level_limit: Array,
    least_channels: int,
    recovery_hops: int,
    scratch: Array,
    hops_left: Array,
    fault: Array,
    masked: Array,
) -> int:
    level, sound = scratch[0], scratch[1]
    level[:] = 0
    for band in range(len(centre)):
        for c in range(len(level)):
            level[c] += (log_power[band, c] - centre[band, c]) / np.float32(len(centre))
    n = 0
    for c in range(len(level)):
        sound[n] = level[c]
        n += not masked[c]
    if n >= least_channels:
        common = np.median(sound[:n])
        for c in range(len(level)):
            if abs(level[c] - common) > level_limit[c] and (
                fault[c] in (0, OFF_LEVEL) or hops_left[c] <= 1
            ):
                hops_left[c], fault[c], masked[c] = recovery_hops, OFF_LEVEL, True
    return int(masked.sum())
