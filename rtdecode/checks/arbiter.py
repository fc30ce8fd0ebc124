"""The verdict of the checks that need about a second of signal.

Wrong wiring stops the output, and a changed gain is corrected. Whatever else is unusual is judged
by its harm: a channel that does too much is masked, and if the others still do, the output stops.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.findings import Finding
from rtdecode._core.frame import Status
from rtdecode._core.jit import in_place
from rtdecode._core.parts import Part
from rtdecode._core.state import Pinned, unpinned
from rtdecode.checks.gain import GainTracker, LevelModel
from rtdecode.checks.harm import MOST_HARM, HarmCheck, SpectraModel, judge_harm
from rtdecode.checks.latch import SURE, Latch, set_latch
from rtdecode.checks.rewirings import Rewiring, swap
from rtdecode.checks.samples import BRIDGED, UNLIKE_TRAINING, UNPLUGGED
from rtdecode.checks.settings import RigChecks
from rtdecode.checks.windows import Window
from rtdecode.checks.wiring import (
    NO_PAIR,
    SpectralMap,
    SwapCheck,
    WiringCheck,
    WiringModel,
    compare_wiring,
    is_map_lost,
    likeliest_order,
    swapped_pair,
)
from rtdecode.features.median import count_of

# What leaks past the reference moves neighbouring bands together, and so does more harm.
_WITH_A_KNOWN_CAUSE = 3.0
_REWIRED, _MAP_LOST, _HARMED = range(3)  # the first latches, which are for the whole rig


class Problem(NamedTuple):
    """Why frames are not ok: the status, and the likely cause with its remedy."""

    status: Status
    reason: Finding


@dataclass(frozen=True, eq=False)
class RigModel(Part):
    """What training saw of the rig. A part is `None` where it could not be learned."""

    wiring: WiringModel | None = None
    levels: LevelModel | None = None
    spectra: SpectraModel | None = None

    def shows_order(self, centre: Array) -> bool:
        """Whether a shuffle of the channels can be seen, in their correlations or their spectra."""
        if self.wiring and self.wiring.has_map:
            return True
        return bool(self.spectra and SpectralMap(self.spectra, centre).is_clear)


class Arbiter:
    """Judges each window.

    Attributes
    ----------
    problem : Problem or None
        Why no frame can be ok, if so.
    fault : array of shape (n_channels,)
        For each channel that must be masked, an index into `FAULTS`.
    correction : array of shape (n_channels,)
        What each channel must be multiplied by.
    harm : array of shape (1,)
        What the channels that are not masked are expected to add to the error.
    """

    def __init__(self, names: Sequence[str]) -> None:
        """It needs `set_model` before its first step."""
        n = len(names)
        self.problem: Problem | None = None
        self.fault, self.correction = np.zeros(n, np.int8), np.ones(n, np.float32)
        self.harm = np.zeros(1)
        self._names, self._n_unjudged = names, 0
        self._rewiring: Rewiring | None = None
        self._wiring: WiringCheck | None = None
        self._gains: GainTracker | None = None
        self._latches = Latch.of(3 + 2 * n)
        self._rig, self._bridged, self._harmful = self._latches.split([3, 3 + n])
        self._was_latched = self._has_known_cause = False
        self._valid = np.zeros(n, bool)  # in the window, and not bridged

    def set_model(
        self,
        model: RigModel,
        checks: RigChecks,
        centre: Array,
        reliance: Array | None,
        window: Window,
    ) -> None:
        """Keep what is known of the faults and gains, and judge by another model from now on.

        Each step judges what the arrays of `window` then hold. `reliance` is as in `HarmCheck`.
        """
        self._window, before = window, self._wiring
        self._wiring = WiringCheck.of(model.wiring) if model.wiring else None
        self._judge_harm: Pinned | None = None
        self._harm: HarmCheck | None = None
        self._window_blocks = checks.window_blocks
        state: object = self._latches, self._rig, self._bridged, window.valid, self._valid
        self._latch_wiring = Pinned.of(_latch_wiring, state, True, True)
        if self._wiring:
            if not (before and np.array_equal(before.correlations, self._wiring.correlations)):
                self._swaps = SwapCheck.of(self._wiring.correlations)
            state = self._wiring, self._swaps, window, self._bridged
            self._judge_wiring = Pinned.of(_judge_wiring, state)
        else:
            self._bridged.is_set[:] = False
        self._has_map = bool(model.wiring and model.wiring.has_map)
        marks = SpectralMap(model.spectra, centre) if model.spectra and not self._has_map else None
        self._spectral_map = marks if marks and marks.is_clear else None
        if model.spectra:
            suspect = self._wiring.unplugged if self._wiring else np.zeros_like(self._valid)
            self._harm = check = HarmCheck.of(model.spectra, len(self._names), reliance)
            state = check, window, self._valid, suspect, self._harmful, self._latches, self.harm
            self._judge_harm = Pinned.of(_judge_harm, state, 1.0)
        else:
            self._rig.is_set[_HARMED] = self._harmful.is_set[:] = self.harm[0] = False
        if not (model.levels and model.levels.shows_gains):
            self._gains = None
            self.correction[:] = np.exp(-model.levels.log_gains) if model.levels else 1
            return
        if self._gains:
            self._gains.set_model(model.levels, checks)
        else:
            self._gains = GainTracker(model.levels, checks)
        self.correction[:] = self._gains.correction

    @property
    def is_unusual(self) -> Array:
        """Which channels' spectra stand out, whether that does harm or not."""
        return self._harm.stands_out if self._harm else np.zeros_like(self._valid)

    @property
    def may_be_drift(self) -> bool:
        """Whether harm alone stops the output, while the electrodes and sources are training's."""
        is_harmed = self.problem is not None and self.problem.status is Status.UNFAMILIAR
        return (
            is_harmed
            and self._has_map
            and not (self._gains is None or self._gains.now.sees_another_source)
        )

    def step(self, has_enough_channels: bool) -> None:
        """With too few good channels it is an artefact or a gap, which has its own status.

        While all is well it calls no numpy: with cold caches, each call costs as much as a check.
        """
        window, wiring, gains = self._window, self._wiring, self._gains
        if not has_enough_channels:
            self._latches.start_afresh()
            self._n_unjudged += 1
            # In so long a time a connector may have been changed, so the next verdict is awaited.
            if self._n_unjudged > self._window_blocks + 2 and not self.problem:
                self.problem = Problem(Status.ARTEFACT, Finding("artefact"))
            return
        self._n_unjudged = 0
        is_rewired, is_lost, is_latched = self._latch_wiring(*self._check_wiring())
        # The correlations are blind to gain, so they decide whether a level may be taken for one.
        if gains and not (is_rewired or (is_lost and self._has_map)):
            plugged_in, texture = (
                wiring.judged if wiring else window.valid,
                window.correlations.texture,
            )
            is_due, self._has_known_cause = gains.follow(window.levels, texture, plugged_in)
            if is_due:
                gains.estimate(plugged_in)
                self.correction[:] = gains.correction
        if self._judge_harm:
            weight = _WITH_A_KNOWN_CAUSE if gains and self._has_known_cause else 1.0
            is_latched = self._judge_harm(weight)
        if is_latched or self._was_latched or self.problem:
            self._give_verdict()
        self._was_latched = is_latched

    def _check_wiring(self) -> tuple[bool, bool]:
        """Whether this window looks rewired, and whether its map looks lost."""
        window, wiring, rewiring, is_lost = self._window, self._wiring, None, False
        if wiring:
            first, row, pair, is_unlike = self._judge_wiring()
            is_lost = is_unlike and self._has_map
            rewiring = wiring.rewiring(first, row)
            if not rewiring and pair != NO_PAIR:
                rewiring = swap(len(self.fault), *self._swaps.pairs[pair])
        if self._spectral_map and not rewiring:
            is_lost, rewiring = self._spectral_map.judge(window.spectra, window.valid)
        if rewiring:
            earlier = self._rewiring if self._rig.is_set[_REWIRED] else None
            if not (rewiring.is_one_pair and earlier and not earlier.is_one_pair):
                self._rewiring = rewiring if not wiring or wiring.is_clear(rewiring) else None
        return rewiring is not None, is_lost

    def _give_verdict(self) -> None:
        fault, harmful, is_set = self.fault, self._harmful.is_set, self._rig.is_set
        fault[:] = 0
        fault[harmful] = UNLIKE_TRAINING
        if self._wiring:  # alpha can look the same, so this is only a name for what does harm
            fault[self._wiring.unplugged & (harmful | is_set[_MAP_LOST])] = UNPLUGGED
        fault[self._bridged.is_set] = BRIDGED
        is_stopped = np.count_nonzero(is_set) or np.count_nonzero(fault) > len(fault) / 4
        self.problem = self._named_problem() if is_stopped else None
        if self.problem:  # single channels are not to blame, and masks would move the reference
            fault[:] = 0

    def _named_problem(self) -> Problem:
        if self._rig.is_set[_REWIRED] and self._rewiring:
            return Problem(
                Status.MISWIRED, Finding("rewired", rewiring=self._rewiring.described(self._names))
            )
        if (
            len(names := tuple(compress(self._names, self.fault == UNPLUGGED)))
            > len(self.fault) / 4
        ):
            return Problem(Status.MISWIRED, Finding("unplugged", channels=names))
        is_measuring = self._gains and self._gains.now.is_measuring
        if self._rig.is_set[_MAP_LOST] and (self._has_map or not is_measuring):
            return Problem(Status.MISWIRED, Finding("unlike_correlations"))
        if is_measuring:
            return Problem(Status.ADJUSTING, Finding("adjusting"))
        return Problem(Status.UNFAMILIAR, Finding("unfamiliar"))


@in_place
def _latch_wiring(
    kind: type[tuple[Latch, Latch, Latch, Array, Array]],
    address: int,
    is_rewired: bool,
    is_lost: bool,
) -> tuple[bool, bool, bool]:
    """Returns those two verdicts, and whether any latch at all is set."""
    latches, rig, bridged, valid, valid_and_not_bridged = unpinned(kind, address)
    for c in range(len(valid)):
        valid_and_not_bridged[c] = valid[c] and not bridged.is_set[c]
    is_rewired = set_latch(rig, SURE * is_rewired, _REWIRED)
    is_lost = set_latch(rig, SURE * is_lost, _MAP_LOST)
    return is_rewired, is_lost, count_of(latches.is_set) > 0


@in_place
def _judge_wiring(
    kind: type[tuple[WiringCheck, SwapCheck, Window, Latch]], address: int
) -> tuple[int, int, int, bool]:
    """Returns the two numbers of `likeliest_order`, any `swapped_pair`, and `is_map_lost`."""
    check, swaps, window, bridged = unpinned(kind, address)
    seen = window.correlations
    is_lost = is_map_lost(check, seen.local, window.valid)
    compare_wiring(check, seen.local, seen.common, window.valid)
    for c in range(len(window.valid)):
        set_latch(bridged, SURE * check.bridged[c], c)
    pair = swapped_pair(swaps, seen.local, check.correlations, check.usual_mismatch, check.used)
    first, row = likeliest_order(check, seen.local)
    return first, row, pair, is_lost


@in_place
def _judge_harm(
    kind: type[tuple[HarmCheck, Window, Array, Array, Latch, Latch, Array]],
    address: int,
    weight: float,
) -> bool:
    """Returns whether any latch at all is set."""
    check, window, valid, suspect, harmful, latches, harm = unpinned(kind, address)
    score = weight * judge_harm(check, window.spectra, valid, suspect, harmful) / MOST_HARM
    set_latch(latches, score, _HARMED)
    harm[0] = latches.mean[_HARMED] * MOST_HARM
    return count_of(latches.is_set) > 0
