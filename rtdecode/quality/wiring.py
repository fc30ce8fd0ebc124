"""Whether each electrode is on its own input, judged by the correlations between channels.

Neighbouring electrodes share activity, so the correlations are a map of the array. Each channel is
first divided by its own level, which makes that map blind to gain.

Channels are compared within groups of consecutive ones, so that the cost grows in step with their
number. A correlation "matrix" is therefore (channels, the size of a group).
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros, require_array
from rtdecode._core.jit import compiled
from rtdecode.features.median import count_of, medians
from rtdecode.quality.rewirings import Rewiring, likely_rewirings, swap

GROUP_SIZE = 128

_TINY = np.float32(1e-20)


class Correlations(NamedTuple):
    """Measures of a window that no gain changes.

    `local` is between channels, with the common signal removed, and `common` is each channel's
    correlation with that signal. `texture` is (2, channels): the logs of a channel's local part
    and of its roughness, both relative to its level.
    """

    local: Array
    common: Array
    texture: Array


@dataclass(frozen=True, eq=False)
class WiringModel:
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

    correlations: Array
    usual_mismatch: Array
    largest_mismatch: float
    least_common: Array
    bridged_above: Array
    explained_share: float

    def __post_init__(self) -> None:
        require_array("usual_mismatch", self.usual_mismatch, (None,))
        n = len(self.usual_mismatch)
        require_array("correlations", self.correlations, (n, min(n, GROUP_SIZE)))
        require_array("least_common", self.least_common, (n,))
        require_array("bridged_above", self.bridged_above, (n,))


class WiringVerdict(NamedTuple):
    """`mismatch` is a share of its limit. `unplugged` and `bridged` are masks of channels."""

    rewiring: Rewiring | None
    mismatch: float
    unplugged: Array
    bridged: Array


def groups(n_channels: int) -> list[slice]:
    return [slice(c, min(c + GROUP_SIZE, n_channels)) for c in range(0, n_channels, GROUP_SIZE)]


class CorrelationMeter:
    """The correlations over the newest blocks."""

    def __init__(self, n_channels: int, n_blocks: int) -> None:
        self._products = aligned_zeros(n_blocks, n_channels, min(n_channels, GROUP_SIZE))
        self._traits = aligned_zeros(n_blocks, 3, n_channels)
        self._groups, self._blocks = groups(n_channels), 0

    def step(self, steps: Array, levels: Array, left_out: Array) -> Correlations:
        """`steps` is (samples, channels), and is overwritten. `levels` are their mean sizes."""
        slot, self._blocks = self._blocks % len(self._traits), self._blocks + 1
        _keep_local_parts(steps, levels, left_out, self._traits[slot])
        for group in self._groups:
            local = steps[:, group]
            self._products[slot, group, : local.shape[1]] = local.T @ local
        traits = mean_over_blocks(self._traits)
        return Correlations(_normalised(mean_over_blocks(self._products)), traits[0], traits[1:])


def judge_wiring(model: WiringModel, now: Correlations, sound: Array) -> WiringVerdict:
    """Only channels that were `sound` throughout the window are judged."""
    unplugged = sound & (now.common < model.least_common)
    mismatch, closest = row_mismatch(now.local, model.correlations, sound & ~unplugged)
    # Unplugged channels all differ from the common signal in the same way, and so look bridged.
    bridged = closest > model.bridged_above
    judged = sound & ~unplugged & ~bridged
    if np.count_nonzero(bridged):
        mismatch, _ = row_mismatch(now.local, model.correlations, judged)
    rewiring = None
    if np.count_nonzero(mismatch > model.usual_mismatch) >= 2:
        rewiring = _likeliest_rewiring(model, now.local, mismatch, judged)
    n_judged = int(np.count_nonzero(judged))
    overall = float(mismatch.sum()) / max(n_judged, 1) / model.largest_mismatch
    return WiringVerdict(rewiring, overall, unplugged, bridged)


def _likeliest_rewiring(
    model: WiringModel, local: Array, mismatch: Array, judged: Array
) -> Rewiring | None:
    best, most = None, 0.0
    for group in groups(len(judged)):
        n, excess = group.stop - group.start, mismatch[group] - model.usual_mismatch[group]
        if np.count_nonzero(excess > 0) < 2:
            continue
        orders, pair = _orders(n).copy(), np.argsort(-excess)[:2]
        orders[-1, pair] = pair[::-1]
        gains = _improvements(
            local[group], model.correlations[group], orders, judged[group], excess,
            model.usual_mismatch[group], model.explained_share,
        )  # fmt: skip
        if gains.max() > most:
            best, most = [*likely_rewirings(n), swap(n, *pair)][gains.argmax()], gains.max()
            best = best._replace(places=tuple(group.start + place for place in best.places))
    return best


@cache
def _orders(n: int) -> Array:
    """Those of the likely rewirings, and last one that changes nothing."""
    return np.array([*(rewiring.order for rewiring in likely_rewirings(n)), range(n)], np.uint16)


@compiled
def _keep_local_parts(z: Array, levels: Array, left_out: Array, traits: Array) -> None:
    """Each sample at unit length, so that an artefact counts no more than a quiet moment."""
    n_samples, n_channels = z.shape
    common, sums = np.zeros(n_samples, np.float32), np.zeros((6, n_channels), np.float32)
    cross, square, local, roughness, scale, used = (
        sums[0],
        sums[1],
        sums[2],
        sums[3],
        sums[4],
        sums[5],
    )
    for c in range(n_channels):
        used[c] = not left_out[c]
        scale[c] = used[c] / (levels[c] + _TINY)
    for i in range(n_samples):
        for c in range(n_channels):
            z[i, c] *= scale[c]
    if count_of(left_out) < n_channels:
        medians(z, left_out, scale, common)

    for i in range(1, n_samples):
        for c in range(n_channels):
            roughness[c] += abs(z[i, c] - z[i - 1, c])
    common_square = np.float32(0)
    for i in range(n_samples):
        shared, length, row = common[i], _TINY, z[i]
        common_square += shared * shared
        for c in range(n_channels):
            cross[c] += row[c] * shared
            square[c] += row[c] * row[c]
        for c in range(n_channels):
            row[c] -= used[c] * shared
            length += row[c] * row[c]
        shrink = np.float32(1) / np.sqrt(length)
        for c in range(n_channels):
            local[c] += abs(row[c])
            row[c] *= shrink
    for c in range(n_channels):
        traits[0, c] = cross[c] / np.sqrt(square[c] * common_square + _TINY)
        traits[1, c] = np.log(local[c] / n_samples + 1e-3)
        traits[2, c] = np.log(roughness[c] / n_samples + 1e-3)


@compiled
def mean_over_blocks(ring: Array) -> Array:
    """Of (blocks, rows, columns)."""
    mean = np.zeros(ring.shape[1:], ring.dtype)
    flat, blocks = mean.reshape(mean.size), ring.reshape(len(ring), mean.size)
    share = ring.dtype.type(1 / len(ring))
    for block in range(len(blocks)):
        for i in range(len(flat)):
            flat[i] += share * blocks[block, i]
    return mean


@compiled
def _normalised(products: Array) -> Array:
    scale = np.zeros(len(products) + GROUP_SIZE, np.float32)
    for c in range(len(products)):
        scale[c] = 1 / np.sqrt(products[c, c % GROUP_SIZE] + np.float32(1e-12))
    for c in range(len(products)):
        own, others = scale[c], scale[c - c % GROUP_SIZE :]
        for j in range(products.shape[1]):
            products[c, j] *= own * others[j]
    return products


@compiled
def row_mismatch(local: Array, trained: Array, judged: Array) -> tuple[Array, Array]:
    """For each channel, its row's mean squared difference, and its highest correlation."""
    mismatch, closest = np.zeros(len(local)), np.zeros(len(local))
    used = np.zeros(len(local) + GROUP_SIZE, np.float32)
    for c in range(len(local)):
        used[c] = judged[c]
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
    return mismatch, closest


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
