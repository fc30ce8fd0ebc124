"""The checks that need about a second of signal: wiring, gain and spectra, in that order.

The wiring check is blind to gain, so it decides whether a change of level may be taken for one.
The spectra are those of the corrected signal, so they have the last word.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array, require_array
from rtdecode._core.frame import Status
from rtdecode._core.words import listed
from rtdecode.features.design import MIN_REFERENCE_CHANNELS
from rtdecode.quality.channel_faults import (
    BRIDGED,
    FAULTS,
    GAIN_CHANGED,
    UNLIKE_TRAINING,
    UNPLUGGED,
)
from rtdecode.quality.gain import GainTracker, LevelModel
from rtdecode.quality.latch import Latch, set_latch, set_latches
from rtdecode.quality.settings import Hysteresis, RigChecks
from rtdecode.quality.spectra import SpectraCheck, SpectraModel
from rtdecode.quality.windows import Window
from rtdecode.quality.wiring import Correlations, WiringModel, judge_wiring

_USUAL_NOVELTY = 0.45  # of the limit; nine windows in ten stay below it on a sound rig

_CHECK_THE_CONNECTOR = ". Check the connector."
_UNLIKE_THE_ELECTRODES = (
    "The channels do not move together as they did in training. Check the connector and the "
    "reference, look for interference, and make sure that this is the right subject."
)
_UNLIKE_THE_SPECTRA = (
    "The channels' spectra differ from training. Look for mains, stimulation or muscle activity, "
    "and check the gains and the connector. If it stays, train again."
)
_GAINS_CHANGED = (
    "The channels' gains have changed, and are being measured. If this lasts, look for "
    "interference, and check the amplifier's range and units, or update the model."
)


class Trouble(NamedTuple):
    """Why frames are not ok: the status, and the likely cause with its remedy."""

    status: Status
    reason: str


@dataclass(frozen=True, eq=False)
class RigModel:
    """What training saw of the rig. A part is `None` where it could not be learned."""

    wiring: WiringModel | None = None
    levels: LevelModel | None = None
    spectra: SpectraModel | None = None

    def require_fit(self, n_bands: int, n_channels: int) -> None:
        if self.wiring:
            require_array("usual_mismatch", self.wiring.usual_mismatch, (n_channels,))
        if self.levels:
            require_array("the mean levels", self.levels.levels.mean, (n_channels,))
        if self.spectra:
            require_array("the mean spectra", self.spectra.features.mean, (n_bands * n_channels,))
            require_array("the spectra's limits", self.spectra.channel_limits, (n_channels,))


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
        self,
        model: RigModel,
        checks: RigChecks,
        hysteresis: Hysteresis,
        names: Sequence[str],
        centre: Array,
        block_seconds: float,
    ) -> None:
        n = len(names)
        self.trouble: Trouble | None = None
        self.fault = np.zeros(n, np.int8)
        self.correction = np.ones(n, np.float32)
        self.health = 1.0
        self._names = names
        self._gains: GainTracker | None = None
        self._miswired, self._unlike, self._unfamiliar = (
            Latch.of(hysteresis, block_seconds) for _ in range(3)
        )
        self._unplugged, self._bridged, self._odd = (
            Latch.of(hysteresis, block_seconds, n) for _ in range(3)
        )
        self._rewiring = ""
        self._blocks_to_settle = np.zeros(n, int)  # until the spectra are of the new correction
        self._settle_blocks = checks.window_blocks + 1
        self.set_model(model, checks, hysteresis, centre)

    def set_model(
        self, model: RigModel, checks: RigChecks, hysteresis: Hysteresis, centre: Array
    ) -> None:
        """Keep what is known of the faults and gains, and judge by another model from now on."""
        self._checks, self._centre, self._wiring = checks, centre, model.wiring
        for name in ("_miswired", "_unlike", "_unfamiliar", "_unplugged", "_bridged", "_odd"):
            setattr(self, name, getattr(self, name).using(hysteresis))
        self._spectra = SpectraCheck(model.spectra) if model.spectra else None
        if not model.levels:
            self._gains, self.correction[:] = None, 1
        elif self._gains:
            self._gains.set_model(model.levels, checks)
        else:
            self._gains = GainTracker(model.levels, checks)
        if self._gains:
            self.correction[:] = self._gains.correction

    def step(self, window: Window, off_level: Array, usable: Array) -> None:
        """`off_level` are the channels that the level check has masked in this window."""
        if np.count_nonzero(window.sound) < np.count_nonzero(usable) / 2:
            return  # an artefact or a gap, which has its own status
        self.fault[:] = 0
        wiring = self._check_wiring(window)
        gain = self._check_gains(window, believable=wiring is None)
        spectra = self._check_spectra(window, window.sound & ~off_level & (self.fault == 0))
        self.trouble = wiring or gain or spectra
        if (
            self.trouble
        ):  # the channels are not to blame, and masking them would hide their recovery
            self.fault[:] = 0

    def compile_kernels(self) -> None:
        """Run the code that only a faulty rig reaches, or only a later model with checks."""
        n = 4
        zeros, sound = np.zeros(n), np.ones(n, bool)
        unlike = Correlations(np.ones((n, n), np.float32), zeros, np.zeros((2, n)))
        for precision in (np.float32, np.float64):
            wiring = WiringModel(np.zeros((n, n), precision), zeros, 1.0, zeros, zeros + 2, 0.5)
            judge_wiring(wiring, unlike, sound)
        latch = Latch.of(Hysteresis(), 1.0, n)
        set_latches(latch, zeros)
        set_latch(latch, 0.0, 0)

    def _check_wiring(self, window: Window) -> Trouble | None:
        verdict = None
        if self._wiring:
            verdict = judge_wiring(self._wiring, window.correlations, window.sound)
            for latch, found, fault in (
                (self._unplugged, verdict.unplugged, UNPLUGGED),
                (self._bridged, verdict.bridged, BRIDGED),
            ):
                if set_latches(latch, 2.0 * found):
                    self.fault[latch.is_set] = fault
            set_latch(self._unlike, verdict.mismatch, 0)
        rewiring = verdict.rewiring if verdict else None
        if not rewiring and self._spectra and self.trouble and len(window.sound) >= 4:
            rewiring = self._spectra.likeliest_rewiring(window.spectra, self._centre, window.sound)
        if rewiring:
            self._rewiring = rewiring.described(self._names)
        if set_latch(self._miswired, 2.0 * bool(rewiring), 0):
            return Trouble(Status.MISWIRED, self._rewiring + _CHECK_THE_CONNECTOR)
        if self._wiring and (many := self._many_wiring_faults(window.sound)):
            return many
        return (
            Trouble(Status.UNFAMILIAR, _UNLIKE_THE_ELECTRODES)
            if self._wiring and self._unlike.is_set[0]
            else None
        )

    def _many_wiring_faults(self, sound: Array) -> Trouble | None:
        if np.count_nonzero(self.fault) <= np.count_nonzero(sound) / 4:
            return None
        fault = np.bincount(self.fault[self.fault > 0]).argmax()
        names = listed(list(compress(self._names, self.fault == fault)), 4)
        return Trouble(
            Status.MISWIRED, f"The channels {names} look {FAULTS[fault]}{_CHECK_THE_CONNECTOR}"
        )

    def _check_gains(self, window: Window, believable: bool) -> Trouble | None:
        if not self._gains:
            return None
        verdict = self._gains.step(
            window.levels, window.correlations.texture, window.sound & (self.fault == 0), believable
        )
        self.correction[:] = self._gains.correction
        self._blocks_to_settle = np.where(
            verdict.changed, self._settle_blocks, np.maximum(self._blocks_to_settle - 1, 0)
        )
        settling = verdict.suspects | (self._blocks_to_settle > 0)
        if verdict.unsettled or np.count_nonzero(settling) > self._most_suspects(window):
            if not verdict.believable:
                return Trouble(Status.UNFAMILIAR, _UNLIKE_THE_ELECTRODES)
            return Trouble(Status.ADJUSTING, _GAINS_CHANGED)
        self.fault[settling & (self.fault == 0)] = GAIN_CHANGED
        return None

    def _check_spectra(self, window: Window, judged: Array) -> Trouble | None:
        if not self._spectra:
            self.health = 1.0
            return None
        by_channel, novelty = self._spectra.scores(window.spectra, judged & ~self._odd.is_set)
        n_odd, most = set_latches(self._odd, by_channel * judged), self._most_suspects(window)
        if 0 < n_odd <= most:
            self.fault[self._odd.is_set & (self.fault == 0)] = UNLIKE_TRAINING
            novelty = self._spectra.scores(window.spectra, judged & ~self._odd.is_set)[1]
        self.health = min(max((1 - novelty) / (1 - _USUAL_NOVELTY), 0.0), 1.0)
        if set_latch(self._unfamiliar, novelty, 0) or n_odd > most:
            return Trouble(Status.UNFAMILIAR, _UNLIKE_THE_SPECTRA)
        return None

    def _most_suspects(self, window: Window) -> float:
        n_sound = np.count_nonzero(window.sound)
        return (
            max(1, self._checks.most_suspects * n_sound) if n_sound >= MIN_REFERENCE_CHANNELS else 0
        )
