"""From the scores of a window's wiring and spectra, through latches, to masked channels."""

from typing import NamedTuple

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import unpinned
from rtdecode.checks.latch import Latch, set_latch
from rtdecode.checks.samples import BRIDGED, UNLIKE_TRAINING, UNPLUGGED
from rtdecode.checks.spectra import SpectraCheck, score_spectra
from rtdecode.checks.swaps import SwapCheck, swapped_pair
from rtdecode.checks.windows import Window
from rtdecode.checks.wiring import WiringCheck, compare_wiring


class Masks(NamedTuple):
    """`fault` is each channel's index into `FAULTS`, and `judged` is room to work in.

    The first three latches are for each channel, and the last two for the rig as a whole.
    """

    fault: Array
    judged: Array
    unplugged: Latch
    bridged: Latch
    odd: Latch
    unlike: Latch
    unfamiliar: Latch


@in_place
def mask_for_wiring(
    kind: type[tuple[WiringCheck, SwapCheck, Window, Masks]], address: int
) -> tuple[int, int, bool]:
    """Mask unplugged and bridged channels.

    Returns how many channels have an unusual mismatch, any `swapped_pair`, and whether all
    channels together have too much mismatch.
    """
    check, swaps, window, masks = unpinned(kind, address)
    seen = window.correlations
    mismatch, n_unusual = compare_wiring(check, seen.local, seen.common, window.sound)
    for c in range(len(masks.fault)):
        if set_latch(masks.unplugged, 2.0 * check.unplugged[c], c):
            masks.fault[c] = UNPLUGGED
        if set_latch(masks.bridged, 2.0 * check.bridged[c], c):
            masks.fault[c] = BRIDGED
    pair = swapped_pair(swaps, seen.local, check.correlations, check.used)
    return n_unusual, pair, set_latch(masks.unlike, mismatch, 0)


@in_place
def mask_for_spectra(
    kind: type[tuple[SpectraCheck, Window, Masks]], address: int, off_level: Array, most: float
) -> tuple[float, bool]:
    """Mask odd channels, if there are at `most` so many.

    Returns the novelty of the others as a share of its limit, and whether the rig is unfamiliar.
    """
    check, window, masks = unpinned(kind, address)
    fault, judged, is_odd = masks.fault, masks.judged, masks.odd.is_set
    for c in range(len(fault)):
        judged[c] = window.sound[c] and not (off_level[c] or fault[c] or is_odd[c])
    novelty, n_odd = score_spectra(check, window.spectra, judged), 0
    for c in range(len(fault)):
        is_judged = window.sound[c] and not (off_level[c] or fault[c])
        n_odd += set_latch(masks.odd, check.by_channel[c] * is_judged, c)
        judged[c] = is_judged and not is_odd[c]
    if 0 < n_odd <= most:
        for c in range(len(fault)):
            if is_odd[c] and not fault[c]:
                fault[c] = UNLIKE_TRAINING
        novelty = score_spectra(check, window.spectra, judged)
    return novelty, set_latch(masks.unfamiliar, novelty, 0) or n_odd > most
