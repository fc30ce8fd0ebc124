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
from rtdecode.features.median import LANES, medians, sorting_network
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
        self._products = np.zeros((n_blocks, n_channels, min(n_channels, GROUP_SIZE)), np.float32)
        self._traits = np.zeros((n_blocks, 3, n_channels), np.float32)
        self._network, self._lanes = sorting_network(n_channels), aligned_zeros(n_channels, LANES)
        self._blocks = 0

    def add(self, steps: Array, levels: Array, left_out: Array) -> None:
        """`steps` is (samples, channels), and `levels` their mean absolute values."""
        slot, self._blocks = self._blocks % len(self._traits), self._blocks + 1
        local = _local_parts(
            steps, levels, left_out, self._network, self._lanes, self._traits[slot]
        )
        for group in groups(len(levels)):
            self._products[slot, group, : group.stop - group.start] = (
                local[:, group].T @ local[:, group]
            )

    def read(self) -> Correlations:
        traits = self._traits.mean(axis=0)
        return Correlations(_normalised(self._products), traits[0], traits[1:])


def judge_wiring(model: WiringModel, now: Correlations, sound: Array) -> WiringVerdict:
    """Only channels that were `sound` throughout the window are judged."""
    unplugged = sound & (now.common < model.least_common)
    mismatch, closest = row_mismatch(now.local, model.correlations, sound & ~unplugged)
    # Unplugged channels all differ from the common signal in the same way, and so look bridged.
    bridged = closest > model.bridged_above
    judged = sound & ~unplugged & ~bridged
    if bridged.any():
        mismatch, _ = row_mismatch(now.local, model.correlations, judged)
    rewiring = None
    if (mismatch > model.usual_mismatch).sum() >= 2:
        rewiring = _likeliest_rewiring(model, now.local, mismatch, judged)
    overall = float(mismatch.sum()) / max(int(judged.sum()), 1) / model.largest_mismatch
    return WiringVerdict(rewiring, overall, unplugged, bridged)


def _likeliest_rewiring(
    model: WiringModel, local: Array, mismatch: Array, judged: Array
) -> Rewiring | None:
    best, most = None, 0.0
    for group in groups(len(judged)):
        n, excess = group.stop - group.start, mismatch[group] - model.usual_mismatch[group]
        if (excess > 0).sum() < 2:
            continue
        candidates = [*likely_rewirings(n), swap(n, *np.argsort(-excess)[:2])]
        orders = np.vstack([_orders(n), candidates[-1].order])
        gains = _improvements(
            local[group], model.correlations[group], orders, judged[group],
            model.usual_mismatch[group], model.explained_share,
        )  # fmt: skip
        if gains.max() > most:
            best, most = candidates[gains.argmax()], gains.max()
            best = best._replace(places=tuple(group.start + place for place in best.places))
    return best


@cache
def _orders(n: int) -> Array:
    return np.array([rewiring.order for rewiring in likely_rewirings(n)], np.int64).reshape(-1, n)


@compiled
def _local_parts(
    steps: Array, levels: Array, left_out: Array, network: Array, lanes: Array, traits: Array
) -> Array:
    """Each sample at unit length, so that an artefact counts no more than a quiet moment."""
    n_samples, n_channels = steps.shape
    z, common = np.empty_like(steps), np.zeros(n_samples, np.float32)
    scale = np.where(left_out, np.float32(0), np.float32(1) / (levels + _TINY))
    for i in range(n_samples):
        for c in range(n_channels):
            z[i, c] = steps[i, c] * scale[c]
    if not left_out.all():
        medians(z, left_out, network, lanes, common)

    sums = np.zeros((4, n_channels), np.float32)
    cross, square, local, roughness = sums[0], sums[1], sums[2], sums[3]
    for i in range(1, n_samples):
        for c in range(n_channels):
            roughness[c] += abs(z[i, c] - z[i - 1, c])
    for i in range(n_samples):
        shared, length = common[i], _TINY
        for c in range(n_channels):
            cross[c] += z[i, c] * shared
            square[c] += z[i, c] * z[i, c]
        for c in range(n_channels):
            z[i, c] -= np.float32(0) if left_out[c] else shared
            length += z[i, c] * z[i, c]
            local[c] += abs(z[i, c])
        shrink = np.float32(1) / np.sqrt(length)
        for c in range(n_channels):
            z[i, c] *= shrink
    traits[0] = cross / np.sqrt(square * (common * common).sum() + _TINY)
    traits[1:] = np.log(sums[2:] / n_samples + np.float32(1e-3))
    return z


@compiled
def _normalised(products: Array) -> Array:
    total: Array = products[0].copy()
    for block in range(1, len(products)):
        total += products[block]
    scale = np.zeros(len(total) + GROUP_SIZE, np.float32)
    for c in range(len(total)):
        scale[c] = 1 / np.sqrt(total[c, c % GROUP_SIZE] + np.float32(1e-12))
    for c in range(len(total)):
        others = scale[c - c % GROUP_SIZE :]
        for j in range(total.shape[1]):
            total[c, j] *= scale[c] * others[j]
    return total


@compiled
def row_mismatch(local: Array, trained: Array, judged: Array) -> tuple[Array, Array]:
    """For each channel, its row's mean squared difference, and its highest correlation."""
    mismatch, closest = np.zeros(len(local)), np.zeros(len(local))
    for c in range(len(local)):
        first, count = c - c % GROUP_SIZE, 0
        for other in range(first, min(first + GROUP_SIZE, len(local))):
            if judged[c] and judged[other] and other != c:
                mismatch[c] += (local[c, other - first] - trained[c, other - first]) ** 2
                closest[c] = max(closest[c], local[c, other - first])
                count += 1
        mismatch[c] /= max(count, 1)
    return mismatch, closest


@compiled
def _improvements(
    local: Array, trained: Array, orders: Array, judged: Array, usual: Array, share: float
) -> Array:
    """How much each order lowers the mismatch in the rows that it moves, or 0 if too little."""
    gains = np.zeros(len(orders))
    for h, order in enumerate(orders):
        used = (judged & judged[order]).astype(np.float32)
        before = after = allowance = 0.0
        for c in range(len(order)):
            if used[c] and order[c] != c:
                ours, theirs = local[c], local[order[c]]
                for j in range(len(order)):
                    before += used[j] * (ours[j] - trained[c, j]) ** 2
                    after += used[j] * (theirs[order[j]] - trained[c, j]) ** 2
                allowance += usual[c] * used.sum()
        if before - after > max(share * before, allowance):
            gains[h] = before - after
    return gains
