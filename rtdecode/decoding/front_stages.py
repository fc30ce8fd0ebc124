"""The compiled front end: from a hop's samples to a checked time bin, and a block's measures."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Status
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, copy_into, unpinned
from rtdecode.checks.clock import NO_BREAK, ClockMonitor, check_clock
from rtdecode.checks.repeats import RepeatDetector, is_repeated
from rtdecode.checks.samples import ChannelMonitor, check_samples
from rtdecode.checks.windows import WindowMeter, add_block
from rtdecode.features.alignment import Aligner, align, take_mean
from rtdecode.features.blocks import FeatureBlocks, compute_features
from rtdecode.features.mains import MainsTracker, follow_mains
from rtdecode.features.median import count_of
from rtdecode.features.rings import RingBuffer, SlidingTensor, fill

STATUSES = tuple(Status)  # compiled code knows a status by its index
OK = STATUSES.index(Status.OK)
WARMING_UP = STATUSES.index(Status.WARMING_UP)
GAP = STATUSES.index(Status.GAP)
ARTEFACT = STATUSES.index(Status.ARTEFACT)
REPEATING = STATUSES.index(Status.REPEATING)

# The slower checks take a step after each of a block's first hops, so that no hop takes long.
MEASURE, JUDGE, SHIFT = range(3)

EXAMPLE_INPUT = np.zeros((2, 2), np.float32), np.zeros(2)  # samples and timestamps


class Findings(Scalars):
    """What the checks make of the signal."""

    status: int  # of the newest hop
    n_failed: int  # its usable channels that are masked
    problem: int  # the status until the hop `clean_from`
    clean_from: int
    spoiled_at: int  # the hop from which the filters last rang
    rig_status: int  # from the slower checks, once a block
    is_shift_due: bool  # the centre is to be moved in this block
    may_adapt: bool  # false while later stages distrust the input, which stops the baseline


class FrontStages(NamedTuple):
    """The checks on the rig fill `imposed` with faults, `correction` with gains, and `harm`."""

    ring: RingBuffer
    channels: ChannelMonitor
    blocks: FeatureBlocks
    repeats: RepeatDetector
    clock: ClockMonitor
    aligner: Aligner
    sliding: SlidingTensor
    imposed: Array
    correction: Array
    harm: Array
    n_unusable: int
    most_failed: float
    settle_hops: int
    block_hops: int
    hops_between_steps: int
    found: Findings


@in_place
def make_bin(front: FrontStages, number: int, length: int) -> None:
    """From the `length` samples of the hop with that number."""
    channels, blocks, found = front.channels, front.blocks, front.found
    samples = front.ring.slots[number % len(front.ring.slots), :length]
    found.n_failed = check_samples(channels, samples, front.imposed) - front.n_unusable
    compute_features(blocks, samples, number, channels.faulty, channels.masked, front.correction)

    if is_repeated(front.repeats, samples, front.ring.now.n_samples - length):
        _spoil(found, REPEATING, number, len(front.sliding.bins), front.settle_hops)
    age = check_clock(front.clock, front.ring.now.time, length)
    if age != NO_BREAK:
        _spoil(found, GAP, number - age, len(front.sliding.bins), front.settle_hops)
    if found.n_failed > front.most_failed:  # they stay masked until the filters have settled
        _spoil(found, ARTEFACT, number, len(front.sliding.bins), 0)
    found.status = _status(found, number, front.clock.now.n_suspect > 0)

    slot, adapt = number % len(front.sliding.bins), found.may_adapt and found.status == OK
    align(front.aligner, blocks.values, channels.masked, adapt, front.sliding.bins[slot])
    copy_into(front.sliding.masked[slot], channels.masked)


@in_place
def _status(found: Findings, number: int, may_be_gap: bool) -> int:
    status = found.problem if number < found.clean_from else OK
    if found.rig_status != OK and status in (OK, ARTEFACT):
        status = found.rig_status
    return GAP if may_be_gap and status != WARMING_UP else status


@in_place
def _spoil(found: Findings, problem: int, hop: int, window_hops: int, ringing_hops: int) -> None:
    """No frame is ok until that hop, and the ringing after it, have left the window."""
    if ringing_hops:
        found.spoiled_at = hop
    if hop + ringing_hops + window_hops >= found.clean_from:
        found.problem, found.clean_from = problem, hop + ringing_hops + window_hops


@in_place
def is_check_due(front: FrontStages) -> bool:
    """Whether one of the steps of the slower checks follows the newest hop."""
    hops = front.ring.now.hops
    last = (SHIFT if front.found.is_shift_due else JUDGE) * front.hops_between_steps
    return hops >= front.block_hops and hops % front.block_hops <= last


@in_place
def run_front(
    kind: type[FrontStages],
    address: int,
    samples: Array,
    timestamps: Array,
    taken: int,
    every: int,
) -> tuple[int, int, int, int, bool]:
    """Take rows from `taken` on, until a hop needs Python or its number is a multiple of `every`.

    Returns the first row that is left, and that hop's number (or 0 if the rows ran out), the count
    of samples, its status, and whether it needs more than the slower checks.
    """
    front = unpinned(kind, address)
    now, found = front.ring.now, front.found
    while True:
        taken, length = fill(front.ring, samples, timestamps, taken)
        if not length:
            return taken, 0, now.n_samples, found.status, False
        make_bin(front, now.hops, length)
        needs_help = found.n_failed > 0 or front.clock.now.has_wrong_rate
        if needs_help or now.hops % every == 0 or is_check_due(front):
            return taken, now.hops, now.n_samples, found.status, needs_help


class Block(NamedTuple):
    """The newest block: its mean `features` before alignment, and masks of channels.

    Those `broken` were masked for their samples. The `valid` ones were not masked at all.
    """

    features: Array
    broken: Array
    valid: Array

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
    # No channel is valid while the filters ring from the start, a gap or a repeat.
    is_ringing = hops - front.block_hops < front.found.spoiled_at + front.settle_hops
    for c in range(len(block.valid)):
        block.broken[c] = channels.invalid[c] or is_ringing
        block.valid[c] = not (channels.invalid[c] or channels.masked[c])
    channels.invalid[:] = False

    number = hops // front.block_hops - 1
    take_mean(front.aligner, block.features, windows.spectra[number % len(windows.spectra)])
    n_samples, cleaner.now.n_tapped = cleaner.now.n_tapped, 0
    add_block(windows, number, cleaner.taps[1, :n_samples], block.broken)
    least_valid = len(block.valid) - front.n_unusable - front.most_failed
    has_moved = follows_mains and follow_mains(mains, cleaner.taps[0, :n_samples])
    return has_moved, count_of(windows.window.valid) >= least_valid
