"""The correlations between channels, over the newest blocks.

Neighbouring electrodes share activity, so the correlations are a map of the array. Each channel is
first divided by its own level, which makes that map blind to gain.

Channels are compared within groups of consecutive ones, so that the cost grows in step with their
number. A correlation "matrix" is therefore (channels, the size of a group).
"""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, aligned_zeros
from rtdecode._core.jit import in_place
from rtdecode.features.median import count_of, medians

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


class CorrelationMeter(NamedTuple):
    """`products` and `traits` have a slot for each block. The means over them make `seen`."""

    products: Array
    traits: Array
    mean_products: Array
    mean_traits: Array
    by_channel: Array
    common: Array
    sums: Array
    local: Array

    @classmethod
    def of(cls, n_channels: int, n_blocks: int, longest: int) -> "CorrelationMeter":
        """`longest` is the most samples that a block can have."""
        width = min(n_channels, GROUP_SIZE)
        padded = -(-width // 4) * 4  # products are taken four at a time
        return cls(
            products=aligned_zeros(n_blocks, n_channels, padded),
            traits=aligned_zeros(n_blocks, 3, n_channels),
            mean_products=aligned_zeros(n_channels, padded),
            mean_traits=aligned_zeros(3, n_channels),
            by_channel=aligned_zeros(padded, -(-longest // 32) * 32),
            common=aligned_zeros(longest),
            sums=aligned_zeros(6, n_channels),
            local=aligned_zeros(n_channels, width),
        )

    @property
    def seen(self) -> Correlations:
        """Its arrays are overwritten by each block."""
        return Correlations(self.local, self.mean_traits[0], self.mean_traits[1:])


def groups(n_channels: int) -> list[slice]:
    return [slice(c, min(c + GROUP_SIZE, n_channels)) for c in range(0, n_channels, GROUP_SIZE)]


@in_place
def measure_correlations(
    meter: CorrelationMeter, steps: Array, levels: Array, left_out: Array, number: int
) -> None:
    """`steps` is (samples, channels), and is overwritten. `levels` are their mean sizes."""
    slot = number % len(meter.traits)
    _keep_local_parts(steps, levels, left_out, meter.common, meter.sums, meter.traits[slot])
    for first in range(0, len(levels), GROUP_SIZE):
        _add_up_products(steps, first, meter.by_channel, meter.products[slot, first:])
    mean_over_blocks(meter.traits, meter.mean_traits)
    mean_over_blocks(meter.products, meter.mean_products)
    _normalise(meter.mean_products, meter.sums[0], meter.local)


@in_place
def _keep_local_parts(
    z: Array, levels: Array, left_out: Array, common: Array, sums: Array, traits: Array
) -> None:
    """Each sample at unit length, so that an artefact counts no more than a quiet moment."""
    n_samples, n_channels = z.shape
    common[:], sums[:] = 0, 0
    cross, square, local, roughness = sums[0], sums[1], sums[2], sums[3]
    scale, used = sums[4], sums[5]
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


@in_place
def _add_up_products(z: Array, first: int, by_channel: Array, products: Array) -> None:
    """The lower triangle of zᵀz, for the group that begins with the channel `first`.

    BLAS would share this among threads, and on a busy computer wait milliseconds for them.
    """
    n = min(z.shape[1] - first, GROUP_SIZE)
    for c in range(n):
        own, column = by_channel[c], np.uint64(first + c)
        for i in range(len(z)):
            own[i] = z[i, column]
        own[len(z) :] = 0
    for c in range(n):
        own = by_channel[c]
        for j in range(0, c + 1, 4):
            a, b, d, e = by_channel[j], by_channel[j + 1], by_channel[j + 2], by_channel[j + 3]
            with_a = with_b = with_d = with_e = np.float32(0)
            for i in range(len(own)):
                with_a += own[i] * a[i]
                with_b += own[i] * b[i]
                with_d += own[i] * d[i]
                with_e += own[i] * e[i]
            products[c, j], products[c, j + 1] = with_a, with_b
            products[c, j + 2], products[c, j + 3] = with_d, with_e


@in_place
def mean_over_blocks(ring: Array, mean: Array) -> None:
    """Of (blocks, rows, columns)."""
    flat, blocks = mean.reshape(mean.size), ring.reshape(len(ring), mean.size)
    flat[:], share = 0, ring.dtype.type(1 / len(ring))
    for block in range(len(blocks)):
        for i in range(len(flat)):
            flat[i] += share * blocks[block, i]


@in_place
def _normalise(products: Array, scale: Array, correlations: Array) -> None:
    """From the lower triangles, to whole matrices."""
    for c in range(len(products)):
        place = c % GROUP_SIZE
        scale[c] = 1 / np.sqrt(products[c, place] + np.float32(1e-12))
        others, group = scale[c - place :], correlations[c - place :]
        for j in range(place + 1):
            group[place, j] = group[j, place] = products[c, j] * scale[c] * others[j]
