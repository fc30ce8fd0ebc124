"""Whether each electrode is on its own input, judged by the correlations between channels."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import compiled, in_place
from rtdecode._core.parts import Part, Positive, Shape, Share
from rtdecode._core.state import doubles, singles
from rtdecode.checks.correlations import GROUP_SIZE, groups
from rtdecode.checks.rewirings import Rewiring, likely_rewirings, swap


@dataclass(frozen=True, eq=False)
class WiringModel(Part):
    """The correlations of training, and how far they may stray.

    Attributes
    ----------
    correlations : array of shape (n_channels, group size)
    usual_mismatch : array of shape (n_channels,)
        The mean squared difference between a channel's row and its trained one, in most windows.
    largest_mismatch : float
        Beyond this, over all channels, the signal is not from these electrodes.
    least_common : array of shape (n_channels,)
        A channel that correlates less with the common signal is unplugged; −1 if unknown.
    bridged_above : array of shape (n_channels,)
        A channel that correlates more with another is bridged to it.
    explained_share : float
        A rewiring is believed if it explains this share of the mismatch in the rows that it moves.
    """

    correlations: Annotated[Array, Shape("channels", f"min(channels, {GROUP_SIZE})")]
    usual_mismatch: Annotated[Array, Shape("channels")]
    largest_mismatch: Positive
    least_common: Annotated[Array, Shape("channels")]
    bridged_above: Annotated[Array, Shape("channels")]
    explained_share: Share


class WiringCheck(NamedTuple):
    """A `WiringModel`, ready to run. `compare_wiring` fills the rest, a value for each channel.

    `used` is `judged` as numbers, with zeros after it.
    """

    correlations: Array
    usual_mismatch: Array
    largest_mismatch: float
    least_common: Array
    bridged_above: Array
    explained_share: float
    unplugged: Array
    bridged: Array
    judged: Array
    mismatch: Array
    closest: Array
    used: Array

    @classmethod
    def of(cls, model: WiringModel) -> "WiringCheck":
        n = len(model.usual_mismatch)
        return cls(
            singles(model.correlations),
            doubles(model.usual_mismatch),
            float(model.largest_mismatch),
            doubles(model.least_common),
            doubles(model.bridged_above),
            float(model.explained_share),
            unplugged=np.zeros(n, bool),
            bridged=np.zeros(n, bool),
            judged=np.zeros(n, bool),
            mismatch=np.zeros(n),
            closest=np.zeros(n),
            used=aligned_zeros(n + GROUP_SIZE),
        )

    def likeliest_rewiring(self, local: Array) -> Rewiring | None:
        """One that explains what `compare_wiring` has just found in these correlations."""
        best, most = None, 0.0
        for group in groups(len(self.judged)):
            n, excess = group.stop - group.start, self.mismatch[group] - self.usual_mismatch[group]
            if np.count_nonzero(excess > 0) < 2:
                continue
            orders, pair = _orders(n).copy(), np.argsort(-excess)[:2]
            orders[-1, pair] = pair[::-1]
            gains = _improvements(
                local[group], self.correlations[group], orders, self.judged[group], excess,
                self.usual_mismatch[group], self.explained_share,
            )  # fmt: skip
            if gains.max() > most:
                best, most = [*likely_rewirings(n), swap(n, *pair)][gains.argmax()], gains.max()
                best = best._replace(places=tuple(group.start + place for place in best.places))
        return best


@in_place
def compare_wiring(
    check: WiringCheck, local: Array, common: Array, sound: Array
) -> tuple[float, int]:
    """The mismatch as a share of its limit, and how many channels have more than their usual one.

    Only channels that were `sound` throughout the window are judged.
    """
    unplugged, bridged, judged = check.unplugged, check.bridged, check.judged
    for c in range(len(sound)):
        unplugged[c] = sound[c] and common[c] < check.least_common[c]
        # Unplugged channels all differ from the common signal in the same way, and so look bridged.
        judged[c] = sound[c] and not unplugged[c]
    _compare_rows(local, check.correlations, judged, check.used, check.mismatch, check.closest)
    is_any_bridged = False
    for c in range(len(sound)):
        bridged[c] = check.closest[c] > check.bridged_above[c]
        judged[c] &= not bridged[c]
        is_any_bridged |= bridged[c]
    if is_any_bridged:
        _compare_rows(local, check.correlations, judged, check.used, check.mismatch, check.closest)
    total, n_judged, n_unusual = 0.0, 0, 0
    for c in range(len(sound)):
        total += check.mismatch[c]
        n_judged += judged[c]
        n_unusual += check.mismatch[c] > check.usual_mismatch[c]
    return total / max(n_judged, 1) / check.largest_mismatch, n_unusual


def row_mismatch(local: Array, trained: Array, judged: Array) -> tuple[Array, Array]:
    """For each channel, its row's mean squared difference, and its highest correlation."""
    n = len(local)
    mismatch, closest, scratch = np.zeros(n), np.zeros(n), aligned_zeros(n + GROUP_SIZE)
    _compare_rows(local, trained, judged, scratch, mismatch, closest)
    return mismatch, closest


@in_place
def _compare_rows(
    local: Array, trained: Array, judged: Array, used: Array, mismatch: Array, closest: Array
) -> None:
    for c in range(len(local)):
        used[c], mismatch[c], closest[c] = judged[c], 0, 0
    for c in range(len(local)):
        if not judged[c]:
            continue
        others, used[c] = used[c - c % GROUP_SIZE :], 0
        total, count, highest = np.float32(0), np.float32(0), np.int32(0)
        for j in range(local.shape[1]):
            total += others[j] * np.float32(local[c, j] - trained[c, j]) ** 2
            count += others[j]
            # Positive floats sort as their bits do, and integers can be vectorised.
            highest = max(highest, np.float32(others[j] * local[c, j]).view(np.int32))
        mismatch[c], closest[c] = total / max(float(count), 1.0), np.int32(highest).view(np.float32)
        used[c] = 1


@cache
def _orders(n: int) -> Array:
    """Those of the likely rewirings, and last one that changes nothing."""
    return np.array([*(rewiring.order for rewiring in likely_rewirings(n)), range(n)], np.uint16)


@compiled
def _improvements(
    local: Array,
    trained: Array,
    orders: Array,
    judged: Array,
    excess: Array,
    usual: Array,
    share: float,
) -> Array:
    """How much each order lowers the mismatch in the rows that it moves, or 0 if too little."""
    gains, n = np.zeros(len(orders)), len(judged)
    used = np.zeros(n, np.float32)
    for h in range(len(orders)):
        order, moved_excess, n_used = orders[h], 0.0, 0.0
        for c in range(n):
            used[c] = judged[c] & judged[order[c]]
            n_used += used[c]
            moved_excess += used[c] * excess[c] * (order[c] != c)
        if moved_excess <= 0:  # those rows are as usual, so there is nothing to explain
            continue
        before = after = allowance = 0.0
        for c in range(n):
            if used[c] and order[c] != c:
                ours, theirs = local[c], local[order[c]]
                for j in range(n):
                    before += used[j] * (ours[j] - trained[c, j]) ** 2
                    after += used[j] * (theirs[order[j]] - trained[c, j]) ** 2
                allowance += usual[c] * n_used
        if before - after > max(share * before, allowance):
            gains[h] = before - after
    return gains
