"""The compiled first half of a hop: from its samples to a checked time bin."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Status
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, copy_into, unpinned
from rtdecode.checks.clock import NO_BREAK, ClockMonitor, check_clock
from rtdecode.checks.repeats import RepeatDetector, is_repeated
from rtdecode.checks.samples import ChannelMonitor, check_samples
from rtdecode.features.alignment import Aligner, align
from rtdecode.features.blocks import FeatureBlocks, compute_features
from rtdecode.features.ring import RingBuffer, fill
from rtdecode.features.sliding import SlidingTensor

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
    trouble: int  # the status until the hop `clean_from`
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
    status = found.trouble if number < found.clean_from else OK
    if found.rig_status != OK and status in (OK, ARTEFACT):
        status = found.rig_status
    return GAP if may_be_gap and status != WARMING_UP else status


@in_place
def _spoil(found: Findings, trouble: int, hop: int, window_hops: int, ringing_hops: int) -> None:
    """No frame is ok until that hop, and the ringing after it, have left the window."""
    if ringing_hops:
        found.spoiled_at = hop
    if hop + ringing_hops + window_hops >= found.clean_from:
        found.trouble, found.clean_from = trouble, hop + ringing_hops + window_hops


@in_place
def is_check_due(front: FrontStages) -> bool:
    """Whether one of the steps of the slower checks follows the newest hop."""
    hops = front.ring.now.hops
    return hops >= front.block_hops and hops % front.block_hops <= JUDGE + front.found.is_shift_due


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
