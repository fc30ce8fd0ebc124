"""Finding two swapped channels that are much alike, such as neighbours.

Their rows of correlations then differ from training's by no more than they often do by chance. But
chance seldom changes each row towards the other, and never does so for long.
"""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode.checks.correlations import GROUP_SIZE, groups

NO_PAIR = -1

_PAIRS_A_CHANNEL = 4  # a swap of channels that are less alike shows plainly in the mismatch
_LEAST_SHARE = 0.3  # of a pair's mismatch, that the swap must explain
_CHANCE = 12.0  # over the length of a row: with few channels, chance explains a large share
_NEWS = 0.15  # the weight of each block in the running share


class SwapCheck(NamedTuple):
    """`explained` is the running share of each pair's mismatch that a swap would remove."""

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
def swapped_pair(check: SwapCheck, local: Array, trained: Array, used: Array) -> int:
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
        share = 1 - after / before if after < before else 0.0
        check.explained[pair] += _NEWS * (share - check.explained[pair])
        if check.explained[pair] > max(_LEAST_SHARE, _CHANCE / count, most):
            found, most = pair, check.explained[pair]
    return found
