"""The checks that need about a second of signal: wiring, gain and spectra, in that order.

The wiring check is blind to gain, so it decides whether a change of level may be taken for one.
The spectra are those of the corrected signal, so they have the last word.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.findings import Finding
from rtdecode._core.frame import Status
from rtdecode._core.parts import Part
from rtdecode._core.state import Pinned
from rtdecode.checks.gain import GainTracker
from rtdecode.checks.latch import Latch, set_latch
from rtdecode.checks.levels import LevelModel
from rtdecode.checks.masking import Masks, mask_for_spectra, mask_for_wiring
from rtdecode.checks.rewirings import swap
from rtdecode.checks.samples import (
    BRIDGED,
    FAULTS,
    GAIN_CHANGED,
    UNLIKE_TRAINING,
    UNPLUGGED,
)
from rtdecode.checks.settings import Hysteresis, RigChecks
from rtdecode.checks.spectra import SpectraCheck, SpectraModel
from rtdecode.checks.swaps import NO_PAIR, SwapCheck
from rtdecode.checks.windows import Window
from rtdecode.checks.wiring import WiringCheck, WiringModel
from rtdecode.features.design import MIN_REFERENCE_CHANNELS

_RECOVERED_SECONDS = 1.0

_UNLIKE_THE_ELECTRODES = Finding("unlike_correlations")
_UNLIKE_THE_SPECTRA = Finding("unlike_spectra")
_GAINS_CHANGED = Finding("adjusting")


class Trouble(NamedTuple):
    """Why frames are not ok: the status, and the likely cause with its remedy."""

    status: Status
    reason: Finding


@dataclass(frozen=True, eq=False)
class RigModel(Part):
    """What training saw of the rig. A part is `None` where it could not be learned."""

    wiring: WiringModel | None = None
    levels: LevelModel | None = None
    spectra: SpectraModel | None = None


class RigMonitor:
    """Judges each window.

    Attributes
    ----------
    trouble : Trouble or None
        Why no frame can be ok, if so.
    fault : array of shape (n_channels,)
        For each channel that must be masked, an index into `FAULTS`.
    correction : array of shape (n_channels,)
        What each channel must be multiplied by.
    health : float
        1 while the spectra are like those of training, and 0 at their limit.
    """

    def __init__(
        self, names: Sequence[str], checks: RigChecks, hysteresis: Hysteresis, block_seconds: float
    ) -> None:
        """It needs `set_model` before its first step."""
        n = len(names)
        self.trouble: Trouble | None = None
        self.fault = np.zeros(n, np.int8)
        self.correction = np.ones(n, np.float32)
        self.health = 1.0
        self._names = names
        self._wiring: WiringCheck | None = None
        self._gains: GainTracker | None = None
        self._miswired = Latch.of(hysteresis, block_seconds)
        latches = (Latch.of(hysteresis, block_seconds, count) for count in (n, n, n, 1, 1))
        self._masks = Masks(self.fault, np.zeros(n, bool), *latches)
        self._rewiring = ""
        self._blocks_to_settle = np.zeros(n, int)  # until the spectra are of the new correction
        self._settle_blocks = checks.window_blocks + 1

    def set_model(
        self,
        model: RigModel,
        checks: RigChecks,
        hysteresis: Hysteresis,
        centre: Array,
        window: Window,
    ) -> None:
        """Keep what is known of the faults and gains, and judge by another model from now on.

        Each step judges what the arrays of `window` then hold.
        """
        self._checks, self._centre, self._window = checks, centre, window
        fault, judged, *latches = self._masks
        self._masks = Masks(fault, judged, *(latch.using(hysteresis) for latch in latches))
        self._miswired = self._miswired.using(hysteresis)
        before, self._wiring = self._wiring, WiringCheck.of(model.wiring) if model.wiring else None
        if self._wiring:
            if not (before and np.array_equal(before.correlations, self._wiring.correlations)):
                self._swaps = SwapCheck.of(self._wiring.correlations)
            wiring = self._wiring, self._swaps, window, self._masks
            self._mask_for_wiring = Pinned.of(mask_for_wiring, wiring)
        self._spectra = SpectraCheck.of(model.spectra) if model.spectra else None
        if self._spectra:
            state = self._spectra, window, self._masks
            self._mask_for_spectra = Pinned.of(mask_for_spectra, state, judged, 0.0)
        if not model.levels:
            self._gains, self.correction[:] = None, 1
        elif self._gains:
            self._gains.set_model(model.levels, checks)
        else:
            self._gains = GainTracker(model.levels, checks)
        if self._gains:
            self.correction[:] = self._gains.correction

    def step(self, off_level: Array, usable: Array) -> None:
        """`off_level` are the channels that the level check has masked in this window."""
        n_sound = int(np.count_nonzero(self._window.sound))
        if n_sound < np.count_nonzero(usable) / 2:
            return  # an artefact or a gap, which has its own status
        most_suspects = 0.0
        if n_sound >= MIN_REFERENCE_CHANNELS:
            most_suspects = max(1.0, self._checks.most_suspects * n_sound)
        self.fault.fill(0)
        wiring = self._check_wiring(n_sound)
        gain = self._check_gains(most_suspects, believable=wiring is None)
        spectra = self._check_spectra(most_suspects, off_level)
        had_trouble, self.trouble = self.trouble, wiring or gain or spectra
        if self.trouble:  # the channels are not to blame, and masks would hide their recovery
            self.fault.fill(0)
        elif had_trouble:
            self._unmask_recovered()

    def _unmask_recovered(self) -> None:
        """Channels that failed with the whole rig, and look sound again, need not wait longer.

        Masking many of them would move the reference, and make the others look unfamiliar.
        """
        masks = self._masks
        for latch, fault in (
            (masks.unplugged, UNPLUGGED),
            (masks.bridged, BRIDGED),
            (masks.odd, UNLIKE_TRAINING),
        ):
            latch.clear_calm(_RECOVERED_SECONDS)
            self.fault[(self.fault == fault) & ~latch.is_set] = 0

    def _check_wiring(self, n_sound: int) -> Trouble | None:
        window, rewiring, is_unlike = self._window, None, False
        if self._wiring:
            n_unusual, pair, is_unlike = self._mask_for_wiring()
            if n_unusual >= 2:
                rewiring = self._wiring.likeliest_rewiring(window.correlations.local)
            if not rewiring and pair != NO_PAIR:
                rewiring = swap(len(self.fault), *self._swaps.pairs[pair])
        if not rewiring and self._spectra and self.trouble and len(window.sound) >= 4:
            rewiring = self._spectra.likeliest_rewiring(window.spectra, self._centre, window.sound)
        if rewiring:
            self._rewiring = rewiring.described(self._names)
        if set_latch(self._miswired, 2.0 * bool(rewiring), 0):
            return Trouble(Status.MISWIRED, Finding("rewired", rewiring=self._rewiring))
        if np.count_nonzero(self.fault) > n_sound / 4:
            fault = np.bincount(self.fault[self.fault > 0]).argmax()
            names = tuple(compress(self._names, self.fault == fault))
            reason = Finding("many_faulty", channels=names, fault=FAULTS[fault])
            return Trouble(Status.MISWIRED, reason)
        return Trouble(Status.UNFAMILIAR, _UNLIKE_THE_ELECTRODES) if is_unlike else None

    def _check_gains(self, most_suspects: float, believable: bool) -> Trouble | None:
        if not self._gains:
            return None
        window, log_gains = self._window, self._gains.log_gains
        sound = window.sound & (self.fault == 0) if np.count_nonzero(self.fault) else window.sound
        verdict = self._gains.step(window.levels, window.correlations.texture, sound, believable)
        if self._gains.log_gains is not log_gains:
            self.correction[:] = self._gains.correction
        settling = verdict.suspects
        if verdict.changed is not None:
            self._blocks_to_settle[verdict.changed] = self._settle_blocks
        if np.count_nonzero(self._blocks_to_settle):
            settling = settling | (self._blocks_to_settle > 0)
            self._blocks_to_settle -= self._blocks_to_settle > 0
        n_settling = np.count_nonzero(settling)
        if verdict.unsettled or n_settling > most_suspects:
            if not verdict.believable:
                return Trouble(Status.UNFAMILIAR, _UNLIKE_THE_ELECTRODES)
            return Trouble(Status.ADJUSTING, _GAINS_CHANGED)
        if n_settling:
            self.fault[settling & (self.fault == 0)] = GAIN_CHANGED
        return None

    def _check_spectra(self, most_suspects: float, off_level: Array) -> Trouble | None:
        if not self._spectra:
            self.health = 1.0
            return None
        novelty, is_unfamiliar = self._mask_for_spectra(off_level, most_suspects)
        self.health = min(max((1 - novelty) / (1 - self._checks.usual_novelty), 0.0), 1.0)
        return Trouble(Status.UNFAMILIAR, _UNLIKE_THE_SPECTRA) if is_unfamiliar else None
