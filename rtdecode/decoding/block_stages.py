"""The compiled end of a block of hops: what the slower checks measure."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import unpinned
from rtdecode.checks.windows import WindowMeter, add_block
from rtdecode.decoding.front_stages import FrontStages
from rtdecode.features.alignment import take_mean
from rtdecode.features.mains import MainsTracker, follow_mains
from rtdecode.features.median import count_of


class Block(NamedTuple):
    """The newest block: its mean `features` before alignment, and masks of channels.

    Those `broken` were masked for their samples. The `sound` ones were not masked at all.
    """

    features: Array
    broken: Array
    sound: Array

    @classmethod
    def of(cls, n_features: int, n_channels: int) -> "Block":
        return cls(np.zeros((n_features, n_channels)), *np.zeros((2, n_channels), bool))


@in_place
def measure_block(
    kind: type[tuple[FrontStages, WindowMeter, MainsTracker, Block]],
    address: int,
    follows_mains: bool,
) -> tuple[bool, bool]:
    """Use up what the hops have collected.

    Returns whether the notches have to move, and whether the window has enough good channels.
    """
    front, windows, mains, block = unpinned(kind, address)
    cleaner, channels, hops = front.blocks.cleaner, front.channels, front.ring.now.hops
    # No channel is sound while the filters ring from the start, a gap or a repeat.
    is_ringing = hops - front.block_hops < front.found.spoiled_at + front.settle_hops
    for c in range(len(block.sound)):
        block.broken[c] = channels.unsound[c] or is_ringing
        block.sound[c] = not (channels.unsound[c] or channels.masked[c])
    channels.unsound[:] = False

    number = hops // front.block_hops - 1
    take_mean(front.aligner, block.features, windows.spectra[number % len(windows.spectra)])
    n_samples, cleaner.now.n_tapped = cleaner.now.n_tapped, 0
    add_block(windows, number, cleaner.taps[1, :n_samples], block.broken)
    least_sound = len(block.sound) - front.n_unusable - front.most_failed
    has_moved = follows_mains and follow_mains(mains, cleaner.taps[0, :n_samples])
    return has_moved, count_of(windows.window.sound) >= least_sound
