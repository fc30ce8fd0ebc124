"""Whether each electrode is on its own input, judged by the correlations between channels.

A change of state makes those stronger or weaker. It does not move one electrode's neighbours to
another, make two channels the same, or erase the whole map.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part, Shape, Share
from rtdecode._core.state import Pinned, doubles, singles, unpinned
from rtdecode.checks.correlations import GROUP_SIZE, groups
from rtdecode.checks.factor_model import Residuals, distance_of
from rtdecode.checks.harm import USUAL_SQUARE, SpectraModel
from rtdecode.checks.rewirings import Rewiring, likely_rewirings, swap
from rtdecode.checks.windows import LEAST_WINDOWS, NEARLY_ALL, caution
from rtdecode.features.design import MIN_REFERENCE_CHANNELS
from rtdecode.features.median import medians

NO_PAIR, NO_ORDER = -1, -1

_LEAST_USUAL_MISMATCH = 0.004  # the square of a difference in correlation
_CLEARLY_COMMON = 0.3  # a channel that ever correlates less cannot be seen to be unplugged
_BRIDGED_CLOSER = 5.0  # times nearer to a correlation of 1 than the channel ever came
_LEAST_BRIDGED, _ALREADY_BRIDGED = 0.95, 0.999
_EXPLAINED_SHARE = 0.6
_MOST_LEFT = 6.0  # times the usual mismatch. If undoing a rewiring leaves more, it is interference.
_LEAST_FOR_A_MAP = 16  # channels. With fewer, one muscle can redraw it.
_MAP_LOST, _MAP_DOUBTFUL = 0.35, 0.8  # its correlation with that of training

_PAIRS_A_CHANNEL = 4  # a swap of channels that are less alike shows plainly in the mismatch
_LEAST_SHARE = 0.3  # of a pair's mismatch, that the swap must explain
_CHANCE = 12.0  # over the length of a row: with few channels, chance explains a large share
_NEWS = 0.15  # the weight of each block in the running share


@dataclass(frozen=True, eq=False)
class WiringModel(Part):
    """The correlations of training, and how far they may stray.

    Attributes
    ----------
    correlations : array of shape (n_channels, group size)
    usual_mismatch : array of shape (n_channels,)
        The mean squared difference between a channel's row and its trained one, in most windows.
    least_common : array of shape (n_channels,)
        A channel that correlates less with the common signal is unplugged; −1 if unknown.
    bridged_above : array of shape (n_channels,)
        A channel that correlates more with another is bridged to it.
    explained_share : float
        A rewiring is believed if it explains this share of the mismatch in the rows that it moves.
    """

    correlations: Annotated[Array, Shape("channels", f"min(channels, {GROUP_SIZE})")]
    usual_mismatch: Annotated[Array, Shape("channels")]
    least_common: Annotated[Array, Shape("channels")]
    bridged_above: Annotated[Array, Shape("channels")]
    explained_share: Share

    @property
    def has_map(self) -> bool:
        """Whether the correlations differ from pair to pair by more than from window to window."""
        between = self.correlations[
            (self.correlations != 0) & (self.correlations < _ALREADY_BRIDGED)
        ]
        is_large = len(self.correlations) >= _LEAST_FOR_A_MAP and len(between)
        return bool(is_large and between.var() > self.usual_mismatch.mean())


def fit_wiring_model(local: Sequence[Array], common: Array, usable: Array) -> WiringModel | None:
    """From training's windows. With few channels any pattern could arise by chance."""
    if usable.sum() < 2 * MIN_REFERENCE_CHANNELS or len(local) < LEAST_WINDOWS:
        return None
    trained = np.mean(local, axis=0)
    mismatch, closest = np.swapaxes([row_mismatch(now, trained, usable) for now in local], 0, 1)
    usual = np.maximum(np.quantile(mismatch, 0.9, axis=0), _LEAST_USUAL_MISMATCH)
    lowest = np.quantile(common, 1 - NEARLY_ALL, axis=0)
    highest = np.quantile(closest, NEARLY_ALL, axis=0)
    bridged_above = np.maximum(1 - (1 - highest) / _BRIDGED_CLOSER, _LEAST_BRIDGED)
    return WiringModel(
        correlations=trained,
        usual_mismatch=usual * caution(len(local)),
        least_common=np.where(lowest > _CLEARLY_COMMON, lowest / 2, -1.0),
        bridged_above=np.where(highest < _ALREADY_BRIDGED, bridged_above, 2.0),
        explained_share=_EXPLAINED_SHARE,
    )


class WiringCheck(NamedTuple):
    """A `WiringModel`, ready to run. `compare_wiring` fills the rest, a value for each channel.

    `used` is `judged` as numbers, with zeros after it. `orders` has the likely rewirings of a
    group, and of the last group, which may be smaller.
    """

    correlations: Array
    usual_mismatch: Array
    least_common: Array
    bridged_above: Array
    explained_share: float
    unplugged: Array
    bridged: Array
    judged: Array
    mismatch: Array
    closest: Array
    used: Array
    orders: tuple[Array, Array]

    @classmethod
    def of(cls, model: WiringModel) -> "WiringCheck":
        n = len(model.usual_mismatch)
        return cls(
            singles(model.correlations),
            doubles(model.usual_mismatch),
            doubles(model.least_common),
            doubles(model.bridged_above),
            float(model.explained_share),
            unplugged=np.zeros(n, bool),
            bridged=np.zeros(n, bool),
            judged=np.zeros(n, bool),
            mismatch=np.zeros(n),
            closest=np.zeros(n),
            used=aligned_zeros(n + GROUP_SIZE),
            orders=(_orders(min(n, GROUP_SIZE)), _orders((n - 1) % GROUP_SIZE + 1)),
        )

    def rewiring(self, first: int, row: int) -> Rewiring | None:
        """The one that `likeliest_order` has found."""
        if row == NO_ORDER:
            return None
        n = min(len(self.judged) - first, GROUP_SIZE)
        excess = (self.mismatch - self.usual_mismatch)[first : first + n]
        found = [*likely_rewirings(n), swap(n, *np.argsort(-excess)[:2])][row]
        return found._replace(places=tuple(first + place for place in found.places))

    def is_clear(self, rewiring: Rewiring) -> bool:
        """Interference disturbs every row, and then some two of them fit each other by chance."""
        is_calm = self.mismatch < _MOST_LEFT / 2 * self.usual_mismatch
        return bool(not rewiring.is_one_pair or is_calm.mean() > 0.5)


@in_place
def compare_wiring(check: WiringCheck, local: Array, common: Array, valid: Array) -> None:
    """Only channels that were `valid` throughout the window are judged."""
    unplugged, bridged, judged = check.unplugged, check.bridged, check.judged
    for c in range(len(valid)):
        unplugged[c] = valid[c] and common[c] < check.least_common[c]
        # Unplugged channels all differ from the common signal in the same way, and so look bridged.
        judged[c] = valid[c] and not unplugged[c]
    _compare_rows(local, check.correlations, judged, check.used, check.mismatch, check.closest)
    is_any_bridged = False
    for c in range(len(valid)):
        bridged[c] = check.closest[c] > check.bridged_above[c]
        judged[c] &= not bridged[c]
        is_any_bridged |= bridged[c]
    if is_any_bridged:
        _compare_rows(local, check.correlations, judged, check.used, check.mismatch, check.closest)


@in_place
def is_map_lost(check: WiringCheck, local: Array, valid: Array) -> bool:
    """As with shuffled or unplugged electrodes, and with those of another subject."""
    used = check.used
    for c in range(len(valid)):
        used[c] = valid[c]
    n = now = then = now_square = then_square = product = 0.0
    for c in range(len(valid)):
        if not valid[c]:
            continue
        others, used[c] = used[c - c % GROUP_SIZE :], 0
        for j in range(local.shape[1]):
            a, b = others[j] * local[c, j], others[j] * check.correlations[c, j]
            n, now, then, product = n + others[j], now + a, then + b, product + a * b
            now_square, then_square = now_square + a * a, then_square + b * b
        used[c] = 1
    n = max(n, 1.0)
    variances = (now_square - now * now / n) * (then_square - then * then / n)
    return bool(product - now * then / n < _MAP_LOST * np.sqrt(variances))


class SpectralMap:
    """Where neighbours share too little for a map, each channel's own spectrum is its mark."""

    def __init__(self, model: SpectraModel, centre: Array) -> None:
        self._centre = doubles(centre)
        self._powers = slice(len(centre) - model.n_signed)
        self._usual = centre + model.features.mean.reshape(centre.shape)
        self._residuals = Residuals.of(model.features)
        noise = model.features.noise.reshape(centre.shape)[self._powers]
        self._marks = _about_the_median(self._usual[self._powers])
        self._spread = float(np.median(np.square(self._marks)))
        self.is_clear = centre.shape[1] >= _LEAST_FOR_A_MAP and self._spread > np.median(noise)
        marks = singles(self._marks)
        room = 0 * marks, singles(marks[:, 0]), np.zeros(marks.size, bool), marks.flatten()
        self._typical_change = Pinned.of(
            _typical_change, (self._centre, marks, *room), np.zeros((2, 2)), np.zeros(1, bool)
        )

    def judge(self, spectra: Array, valid: Array) -> tuple[bool, Rewiring | None]:
        """Whether the map is lost, and any rewiring whose undoing makes the spectra usual.

        Their likeness is a correlation made of medians, so that a few muscles cannot lower it.
        """
        likeness = 1 - self._typical_change(spectra, valid) / (2 * self._spread)
        if likeness > _MAP_DOUBTFUL:
            return False, None
        unaligned = spectra + self._centre

        def distance(order: Array) -> float:
            deviation = np.zeros(unaligned.shape)
            deviation[self._powers] = (unaligned[:, order] - self._usual)[self._powers]
            return distance_of(self._residuals, deviation.ravel(), valid & valid[order])

        is_lost, as_wired = bool(likeness < _MAP_LOST), distance(np.arange(len(valid)))
        if as_wired < USUAL_SQUARE:  # there is nothing for a rewiring to explain
            return is_lost, None
        best = min(likely_rewirings(len(valid)), key=lambda each: distance(each.order))
        is_undone = distance(best.order) < (1 - _EXPLAINED_SHARE) * as_wired
        return is_lost, best if is_undone else None


@in_place
def _typical_change(
    kind: type[tuple[Array, Array, Array, Array, Array, Array]],
    address: int,
    spectra: Array,
    valid: Array,
) -> float:
    """The median square of what `_about_the_median` would give, less the marks."""
    centre, marks, powers, levels, none_left_out, scratch = unpinned(kind, address)
    for band in range(len(marks)):
        for c in range(len(valid)):
            powers[band, c] = spectra[band, c] + centre[band, c]
    medians(powers, none_left_out[: len(valid)], scratch, levels)
    sizes, n = powers.reshape(1, powers.size), 0
    for band in range(len(marks)):
        for c in range(len(valid)):
            sizes[0, n] = abs(powers[band, c] - levels[band] - marks[band, c])
            n += valid[c]
    if n:
        medians(sizes[0, :n].reshape(1, n), none_left_out[:n], scratch, levels)
    return float(levels[0]) ** 2 if n else 0.0


def _about_the_median(values: Array) -> Array:
    return np.asarray(values - np.median(values, axis=1, keepdims=True))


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


def _orders(n: int) -> Array:
    """Those of the likely rewirings, and last a row for the swap of the two worst channels."""
    return np.array([*(rewiring.order for rewiring in likely_rewirings(n)), range(n)], np.uint16)


@in_place
def likeliest_order(check: WiringCheck, local: Array) -> tuple[int, int]:
    """The rewiring that best explains what `compare_wiring` has just found, if any does.

    Returns the first channel of its group, and its row of `orders` or `NO_ORDER`.
    """
    best_first, best_row, most = 0, NO_ORDER, 0.0
    for first in range(0, len(local), GROUP_SIZE):
        orders = check.orders[0] if first + GROUP_SIZE < len(local) else check.orders[1]
        worst, second, highest, next_highest = 0, 0, 0.0, 0.0
        for c in range(orders.shape[1]):
            orders[-1, c], excess = c, check.mismatch[first + c] - check.usual_mismatch[first + c]
            if excess > highest:
                worst, second, highest, next_highest = c, worst, excess, highest
            elif excess > next_highest:
                second, next_highest = c, excess
        orders[-1, worst], orders[-1, second] = second, worst
        for row in range(len(orders) if next_highest > 0 else 0):
            gain = _improvement(check, local, first, orders[row])
            if gain > most:
                best_first, best_row, most = first, row, gain
    return best_first, best_row


@in_place
def _improvement(check: WiringCheck, local: Array, first: int, order: Array) -> float:
    """How much an order lowers the mismatch in the rows that it moves, or 0 if too little."""
    judged, usual, mismatch = (
        check.judged[first:],
        check.usual_mismatch[first:],
        check.mismatch[first:],
    )
    used, moved_excess, n_used = check.used, 0.0, 0.0
    for c in range(len(order)):
        used[c] = judged[c] & judged[order[c]]
        n_used += used[c]
        moved_excess += used[c] * (mismatch[c] - usual[c]) * (order[c] != c)
    if moved_excess <= 0:  # those rows are as usual, so there is nothing to explain
        return 0.0
    before = after = allowance = 0.0
    for c in range(len(order)):
        if used[c] and order[c] != c:
            ours, theirs, trained = (
                local[first + c],
                local[first + order[c]],
                check.correlations[first + c],
            )
            for j in range(len(order)):
                before += used[j] * (ours[j] - trained[j]) ** 2
                after += used[j] * (theirs[order[j]] - trained[j]) ** 2
            allowance += usual[c] * n_used
    is_explained = before - after > max(check.explained_share * before, allowance)
    return before - after if is_explained and after < _MOST_LEFT * allowance else 0.0


class SwapCheck(NamedTuple):
    """Two swapped channels that are much alike have rows that differ no more than by chance.

    But chance seldom changes each row towards the other, and never does so for long. `explained` is
    the running share of each pair's mismatch that a swap would remove.
    """

    pairs: Array
    explained: Array

    @classmethod
    def of(cls, trained: Array) -> "SwapCheck":
        """For the pairs whose `trained` rows are most alike."""
        pairs = []
        for group in groups(len(trained)):
            n = group.stop - group.start
            rows = trained[group, :n] * (1 - np.eye(n))
            squares = np.square(rows).sum(axis=1, keepdims=True) - np.square(rows)
            distances = squares + squares.T - 2 * np.einsum("aj,bj->ab", rows, rows)
            a, b = np.triu_indices(n, 1)
            nearest = np.argsort(distances[a, b], kind="stable")[: _PAIRS_A_CHANNEL * n]
            pairs.append(group.start + np.column_stack([a[nearest], b[nearest]]))
        return cls(np.vstack(pairs), np.zeros(sum(map(len, pairs))))


@in_place
def swapped_pair(check: SwapCheck, local: Array, trained: Array, usual: Array, used: Array) -> int:
    """The row of `pairs` that looks swapped, or `NO_PAIR`.

    `used` is 1 for the channels that are judged and otherwise 0, up to the end of the last group.
    """
    found, most = NO_PAIR, 0.0
    for pair in range(len(check.pairs)):
        a, b = check.pairs[pair, 0], check.pairs[pair, 1]
        if not (used[a] and used[b]):
            check.explained[pair] = 0
            continue
        others, used[a], used[b] = used[a - a % GROUP_SIZE :], 0, 0
        before = after = count = np.float32(0)
        for j in range(local.shape[1]):
            now_a, now_b, then_a, then_b = local[a, j], local[b, j], trained[a, j], trained[b, j]
            before += others[j] * (np.square(now_a - then_a) + np.square(now_b - then_b))
            after += others[j] * (np.square(now_b - then_a) + np.square(now_a - then_b))
            count += others[j]
        used[a] = used[b] = 1
        is_restored = after < min(before, _MOST_LEFT * count * (usual[a] + usual[b]))
        share = 1 - after / before if is_restored else 0.0
        check.explained[pair] += _NEWS * (share - check.explained[pair])
        if check.explained[pair] > max(_LEAST_SHARE, _CHANCE / count, most):
            found, most = pair, check.explained[pair]
    return found
